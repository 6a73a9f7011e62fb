//! The manual's Slurm script, with a stand-in for `sbatch` that runs each job at once.

use crate::common::{Outcome, Scratch};

const SBATCH: &str = r#"#!/usr/bin/env bash
last=0
while [[ $1 == --* ]]; do
  case $1 in
    --array=*) last=${1#*-*-*-} is_array=1 ;;
    --dependency=afterok:*) if [ -e failed ]; then echo "waits for good" >&2; exit 99; fi ;;
  esac
  shift
done
job=$(cat "$1")
shift
[ "$is_array" ] || exec sh -c "$job" job "$@"
for task in $(seq 0 "$last"); do
  SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=2 sh -c "$job" job "$@" >&2 || touch failed
done
echo 17
"#;

fn submit(arguments: &str) -> (Scratch, Outcome) {
    let scratch = Scratch::new();
    scratch.write_series([10, 11, 12, 13, 30, 31]);
    scratch.write("in/solver.log", "converged");
    scratch.write("bin/sbatch", SBATCH);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/slurm.sh");
    let set_up = "chmod +x bin/sbatch && ln -s \"$NRF\" bin/nrf && PATH=\"$PWD/bin:$PATH\"";
    let outcome = scratch.shell(&format!("{set_up} bash '{script}' in run.nrf {arguments}"));
    (scratch, outcome)
}

#[test]
fn parts_without_steps_are_passed_over() {
    let (scratch, outcome) = submit("0 39 4");
    assert!(
        outcome.code == 0 && outcome.out.contains("Every file is in the archive"),
        "{}",
        outcome.err
    );
    assert_eq!(
        scratch.json("info run.nrf")["attachments"],
        serde_json::json!(["solver.log"])
    );
}

#[test]
fn a_range_within_the_run_passes_its_check_but_gets_no_all_clear() {
    let (scratch, outcome) = submit("11 30 3 --exclude '*.log'");
    assert!(
        outcome.code == 0 && !outcome.out.contains("Every file"),
        "{}{}",
        outcome.out,
        outcome.err
    );
    assert_eq!(scratch.json("info run.nrf")["tracks"][0]["steps"], 4);
}

#[test]
fn a_part_that_fails_ends_the_last_job_too() {
    let (scratch, outcome) = submit("10 39 2 --bound Speed=1");
    assert!(
        outcome.code == 1 && outcome.err.contains("part 0 failed"),
        "{}",
        outcome.err
    );
    assert!(!scratch.path("run.nrf").exists());
}
