//! Compressing in parts, and merging them.

use crate::common::{Scratch, cube, fixture, flow};

#[test]
fn parts_merge_in_any_order_and_keep_one_mesh() {
    let scratch = Scratch::new();
    scratch.write_series(0..30);
    let parts =
        ["20:", ":9", "10:19"].map(|steps| scratch.json(&format!("compress in --steps {steps} -o part{steps}.nrf")));
    assert_eq!(parts[0]["left_out"].as_array().unwrap().len(), 20);
    let merged = scratch.json("merge part20:.nrf part:9.nrf part10:19.nrf -o all.nrf");
    assert_eq!((&merged["bytes"]["mesh"], &merged["tracks"][0]["steps"]), (&parts[0]["bytes"]["mesh"], &30.into()));
    scratch.run("verify all.nrf --against in");
    scratch.run("decompress all.nrf -o all");
    scratch.run("decompress part10:19.nrf -o part");
    assert_eq!(
        (scratch.list("all").len(), scratch.read("all/result_015.vtu")),
        (31, scratch.read("part/result_015.vtu"))
    );
    assert!(scratch.run("merge part20:.nrf part:9.nrf -o gap.nrf").contains("from 9 to 20"));
}

#[test]
fn parts_of_a_combined_file_merge_into_the_whole_file() {
    let (scratch, file) = (Scratch::new(), fixture("stenosis/all_results.vtu").display().to_string());
    for steps in [":299", "300:"] {
        scratch.run(&format!("compress '{file}' --steps {steps} --effort fast -o {steps}.nrf"));
    }
    scratch.fails(&format!("verify 300:.nrf --against '{file}'"), 1, &["300:.nrf"]);
    scratch.run("merge :299.nrf 300:.nrf -o all.nrf");
    scratch.run(&format!("verify all.nrf --against '{file}'"));
}

#[test]
fn overlapping_or_mismatched_parts_are_refused() {
    let scratch = Scratch::new();
    scratch.write_series(0..6);
    scratch.write_step("other/result_009.vtu", &flow(&cube(4), 9));
    for arguments in
        ["in --steps 0:3 -o a.nrf", "in --steps 3:5 -o b.nrf", "in --steps 4:5 --bound 1% -o c.nrf", "other -o d.nrf"]
    {
        scratch.run(&format!("compress {arguments}"));
    }
    scratch.fails("merge a.nrf b.nrf -o all.nrf", 1, &["b.nrf", "overlaps", "step 3"]);
    scratch.fails("merge a.nrf c.nrf -o all.nrf", 1, &["c.nrf", "bound on Pressure"]);
    scratch.fails("merge a.nrf d.nrf -o all.nrf", 1, &["d.nrf", "mesh"]);
    scratch.fails("merge a.nrf c.nrf -o a.nrf --force", 2, &["replace an input"]);
    assert!(!scratch.path("all.nrf").exists());
}

#[test]
fn a_run_longer_than_memory_is_cut_into_segments() {
    let scratch = Scratch::new();
    scratch.write_series(0..210);
    let archive = scratch.round_trip("--memory 1 --effort fast");
    assert_eq!(archive.field_steps(archive.field(None, "Velocity").unwrap()).len(), 210);
}
