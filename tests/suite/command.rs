//! Bad input gets one clear line, the right status, and leaves nothing behind.

use std::sync::Arc;

use nrf::options::Event;
use nrf::{Options, Step};

use crate::common::{Scratch, cloud};

#[test]
fn bad_input_names_the_file_and_the_cause() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.write("xdmf/run.xdmf", "<Xdmf/>");
    scratch.write("notes/readme.txt", "nothing");
    scratch.write_step("empty.vtu", &Step::new(0, None, cloud(&[])));
    scratch.fails(
        "compress in -o a.nrf --bound Speed=1",
        2,
        &["Speed", "Pressure, Velocity"],
    );
    scratch.fails("compress in -o a.nrf --bound -1%", 2, &[]);
    scratch.fails("compress in -o a.nrf --bound none", 2, &["--model"]);
    scratch.fails("compress in -o a.nrf --steps 50:60", 2, &["range"]);
    scratch.fails("compress nowhere -o a.nrf", 1, &["nowhere", "No such file"]);
    scratch.fails(
        "compress xdmf/run.xdmf -o a.nrf",
        1,
        &["run.xdmf", "it holds no mesh"],
    );
    scratch.fails("compress notes -o a.nrf", 1, &["notes", "no results"]);
    scratch.fails(
        "compress empty.vtu -o a.nrf",
        1,
        &["empty.vtu", "no arrays"],
    );
    scratch.fails(
        "info in/result_000.vtu",
        1,
        &["result_000.vtu", "not an .nrf"],
    );
    scratch.write(
        "in/result_001.vtu",
        &scratch.read("in/result_001.vtu")[..5000],
    );
    scratch.fails(
        "compress in/result_001.vtu -o a.nrf",
        1,
        &["result_001.vtu", "cut off"],
    );
    assert!(scratch.list("").iter().all(|name| !name.contains("nrf")));
}

#[test]
fn nothing_is_overwritten_without_force_and_no_input_ever() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.run("compress in -o a.nrf");
    let (archive, input) = (scratch.read("a.nrf"), scratch.read("in/result_001.vtu"));
    scratch.fails("compress in -o a.nrf --bound 1%", 1, &["a.nrf", "--force"]);
    scratch.fails(
        "compress in -o in/result_001.vtu --force",
        2,
        &["replace an input"],
    );
    scratch.fails("decompress a.nrf -o in", 1, &["result_000.vtu", "--force"]);
    scratch.fails(
        "probe a.nrf --node 0 -o a.nrf --force",
        2,
        &["replace an input"],
    );
    assert_eq!(
        (
            scratch.read("a.nrf"),
            scratch.read("in/result_001.vtu"),
            scratch.list("in").len()
        ),
        (archive, input, 3)
    );
    let bytes = &scratch.json("info a.nrf")["bytes"];
    assert!(
        bytes["total"] == scratch.read("a.nrf").len()
            && bytes["mesh"].as_u64() > Some(0)
            && bytes["weights"].is_u64()
    );
    assert!(scratch.run("completions bash").contains("decompress"));
}

#[test]
fn a_full_disk_or_a_kill_leaves_no_file_that_looks_whole() {
    let scratch = Scratch::new();
    scratch.write_series(0..20);
    scratch.run("compress in -o a.nrf");
    scratch.run("decompress a.nrf -o out");
    let contents = || {
        scratch
            .list("")
            .into_iter()
            .filter(|name| !name.ends_with(".partial"))
            .map(|name| (scratch.read(&name), name))
            .collect::<Vec<_>>()
    };
    let before = contents();
    // Past the limit on a file's size a write fails, or, unless the signal is ignored, the process dies.
    for trap in ["trap '' XFSZ;", ""] {
        for command in [
            "compress in --bound 0 -o a.nrf",
            "decompress a.nrf -o out",
            "decompress a.nrf -o new",
            "merge a.nrf -o b.nrf",
            "probe a.nrf --node 9 -o p.csv",
        ] {
            let outcome = scratch.shell(&format!(
                "ulimit -c 0; ulimit -f 1; {trap} nrf {command} --force"
            ));
            assert!(
                if trap.is_empty() {
                    outcome.code != 0
                } else {
                    outcome.code == 1 && outcome.err.contains("too large")
                },
                "{command}: {}",
                outcome.err
            );
            assert!(
                contents() == before && (trap.is_empty() || scratch.list("").len() == before.len()),
                "{command}"
            );
        }
    }
}

#[test]
fn an_input_that_changes_while_it_is_read_is_an_error() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    let first = scratch.path("in/result_000.vtu");
    let rewrite = move |event: Event| {
        if let Event::Advanced { .. } = event {
            std::fs::write(&first, "the solver started again").unwrap();
        }
    };
    let result = nrf::compress_files(
        &[scratch.path("in")],
        &scratch.path("a.nrf"),
        &with!(Options::default(), observer = Some(Arc::new(rewrite))),
    );
    assert!(
        result
            .unwrap_err()
            .to_string()
            .contains("result_000.vtu: it changed while it was read")
    );
    assert!(!scratch.path("a.nrf").exists());
}

#[test]
fn a_log_that_grows_meanwhile_does_not_stop_the_work() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.write("in/job.log", "started");
    let log = scratch.path("in/job.log");
    let append =
        move |_| std::fs::write(&log, std::fs::read_to_string(&log).unwrap() + ".").unwrap();
    let options = with!(Options::default(), observer = Some(Arc::new(append)));
    let compressed =
        nrf::compress_files(&[scratch.path("in")], &scratch.path("a.nrf"), &options).unwrap();
    assert_eq!(compressed.summary.attachments, ["job.log"]);
}

#[test]
fn a_finished_archive_that_cannot_take_its_name_is_kept() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    let output = scratch.path("a.nrf");
    let take_the_name = move |event: Event| {
        if let Event::Advanced { .. } = event {
            std::fs::write(&output, "another job's").unwrap();
        }
    };
    let options = with!(Options::default(), observer = Some(Arc::new(take_the_name)));
    let message = nrf::compress_files(&[scratch.path("in")], &scratch.path("a.nrf"), &options)
        .unwrap_err()
        .to_string();
    assert_eq!(scratch.text("a.nrf"), "another job's");
    scratch.run(&format!(
        "verify '{}' --against in",
        message.split_once("kept as ").unwrap().1
    ));
}

#[cfg(feature = "train")]
#[test]
fn an_interrupt_leaves_nothing_behind() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    let before = scratch.list("");
    for (signal, number) in [("INT", 2), ("TERM", 15)] {
        let outcome = scratch.shell(&format!(
            "\"$NRF\" compress in -o a.nrf --model siren --iterations 100000000 --loss-log loss.csv &
             while kill -0 $! && [ $(ls -A | grep -c partial) -lt 2 ]; do sleep 0.02; done
             kill -{signal} $!; wait $!"
        ));
        assert_eq!(
            (outcome.code, scratch.list("")),
            (128 + number, before.clone()),
            "{}",
            outcome.err
        );
    }
}

#[test]
fn usage_lines_put_paths_before_the_options_that_would_swallow_them() {
    let scratch = Scratch::new();
    for command in ["compress", "decompress", "verify", "report"] {
        let help = scratch.run(&format!("{command} --help"));
        let usage = help
            .lines()
            .find(|line| line.starts_with("Usage:"))
            .unwrap();
        assert!(
            usage.starts_with(&format!("Usage: nrf {command} <")),
            "{usage}"
        );
    }
}
