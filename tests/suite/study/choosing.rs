//! `decompress --only` gives back the paths that are named.

use serde_json::json;

use super::{sh, snapshot, study, write_steps};
use crate::common::{Scratch, cube, flow};

#[test]
fn only_the_paths_named_come_back() {
    let scratch = study();
    scratch.run("compress in -o a.nrf");
    let restored = |options: &str| {
        sh(&scratch, "rm -rf out");
        scratch.run(&format!("decompress a.nrf -o out --only {options}"));
        scratch.list("out").join(" ")
    };
    assert!(!restored("./P01/").contains("P010"));
    assert_eq!(snapshot(&scratch, "out/P01"), snapshot(&scratch, "in/P01"));
    assert_eq!(
        restored("P01/flow.pvd"),
        "P01/flow.pvd P01/raw/f_0.vtu P01/raw/f_1.vtu P01/raw/f_2.vtu"
    );
    assert_eq!(
        restored("P01/raw/f_1.vtu P010/solver.log"),
        "P01/raw/f_1.vtu P010/solver.log"
    );
    assert_eq!(
        restored("P01 --steps 1:1 --fields Pressure"),
        "P01/flow.pvd P01/raw/f_1.vtu"
    );
    assert_eq!(scratch.step("out/P01/raw/f_1.vtu").arrays.len(), 1);
    assert_eq!(restored("P01/solver.log --steps 1:1"), "P01/solver.log");
    for path in ["P0", "../in/P01", "/P01", "''"] {
        scratch.fails(
            &format!("decompress a.nrf -o none --only P01 {path}"),
            2,
            &["no file or folder"],
        );
    }
    scratch.fails(
        "decompress a.nrf -o none --only P01/raw/f_0.vtu --steps 1:2",
        2,
        &["range"],
    );
    assert!(!scratch.path("none").exists());
}

#[test]
fn a_chosen_file_of_many_steps_can_be_split() {
    let scratch = Scratch::with_folder("svpost-static-array");
    let name = scratch.list("in").remove(0);
    write_steps(&scratch, "in/other");
    scratch.run("compress in -o a.nrf");
    scratch.run(&format!(
        "decompress a.nrf -o out --layout series --only {name}"
    ));
    assert_eq!(scratch.list("out").len(), 3);
}

#[test]
fn every_listed_path_can_be_given_to_only() {
    let scratch = Scratch::new();
    scratch.write_series(0..1);
    for name in ["-dash", "a b/caf\u{e9}, *", "two\nlines", "x\ty", "x\ty\nz"] {
        scratch.write(&format!("in/{name}"), name);
    }
    sh(&scratch, "cd in && mkdir -p deep/empty && ln -s deep link");
    scratch.run("compress in -o a.nrf");
    assert_eq!(
        scratch.json("info a.nrf --files")["paths"],
        json!([
            "-dash",
            "a b/caf\u{e9}, *",
            "deep/empty/",
            "link",
            "result_000.vtu",
            "two\nlines",
            "x\ty",
            "x\ty\nz"
        ])
    );
    sh(
        &scratch,
        "nrf info a.nrf --files | xargs -d '\\n' -n 1 \"$NRF\" decompress a.nrf -o out --only",
    );
    assert_eq!(scratch.list("out"), scratch.list("in"));
    assert!(scratch.path("out/deep/empty").is_dir());
    assert!(scratch.run("info a.nrf --files").contains("\nx\ty\n"));
}

#[test]
fn a_choice_that_matches_nothing_says_why() {
    let scratch = study();
    scratch.write_step("in/P01/wall.vtu", &flow(&cube(4), 0));
    scratch.write("in/notes/today", "text");
    scratch.run("compress in -o a.nrf");
    for (options, cause) in [
        ("P01 --steps 500:600", "is in the range"),
        ("P01/raw P01/solver.log --steps 500:600", "is in the range"),
        ("P01 --track P010/flow", "no file of the track P010/flow"),
        ("notes --fields Pressure", "no results"),
    ] {
        scratch.fails(
            &format!("decompress a.nrf -o out --only {options}"),
            2,
            &[cause],
        );
    }
    scratch
        .run("decompress a.nrf -o out --only P01/wall.vtu notes/today P01/empty --steps 500:600");
    assert_eq!(scratch.list("out"), ["P01/wall.vtu", "notes/today"]);
    assert!(scratch.path("out/P01/empty").is_dir());
}
