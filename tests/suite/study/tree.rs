//! Modes, times, folders and links come back, and no new file takes their names.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::sync::Arc;

use nrf::Archive;
use nrf::options::RestoreOptions;

use super::{LONG_AGO, collection, metadata, sh, snapshot, study, write_steps};
use crate::common::{Scratch, cube, flow, track};

#[test]
fn modes_times_folders_and_links_come_back_even_where_they_are_read_only() {
    let scratch = study();
    sh(
        &scratch,
        "cd in && ln -s nowhere dead && ln -s round round && ln -s .. up && ln -s P01 latest",
    );
    sh(
        &scratch,
        "cd in && ln -s /dev/null quiet && ln -s \"$PWD/P01/solver.log\" absolute",
    );
    sh(
        &scratch,
        "cd in/P01 && chmod 750 solver.log && chmod 400 raw/* flow.pvd && chmod 2770 empty",
    );
    sh(
        &scratch,
        "cd in/P01 && touch -d @-86400.5 solver.log && chmod 555 raw . ..",
    );
    let archive = scratch.round_trip("");
    assert_eq!(archive.tracks().len(), 2);
    assert_eq!(snapshot(&scratch, "out"), snapshot(&scratch, "in"));

    sh(&scratch, "chmod 644 out/P01/flow.pvd && touch out/P01/raw");
    scratch.run("decompress a.nrf -o out --force");
    assert_eq!(snapshot(&scratch, "out"), snapshot(&scratch, "in"));
    sh(&scratch, "chmod -R u+w in out");
}

#[test]
fn setuid_is_dropped_and_what_is_narrowed_or_new_has_a_new_time() {
    let scratch = study();
    sh(
        &scratch,
        "cd in/P01 && chmod 6755 solver.log && chmod 600 raw/* && rm ../P010/flow.pvd",
    );
    scratch.round_trip("");
    assert_eq!(
        metadata(&scratch, "out/P01/solver.log").mode() & 0o7777,
        0o755
    );
    scratch.run("decompress a.nrf -o steps --steps 1:2");
    scratch.run("decompress a.nrf -o fields --fields Pressure");
    let is_old = |name| metadata(&scratch, name).mtime() == LONG_AGO;
    assert!(is_old("steps/P01/raw/f_1.vtu"));
    for name in [
        "steps/P01/flow.pvd",
        "steps/P01/raw",
        "fields/P01/raw/f_1.vtu",
        "out/P010/raw/f.pvd",
    ] {
        assert!(!is_old(name), "{name}");
    }
    assert_eq!(
        metadata(&scratch, "fields/P01/raw/f_1.vtu").mode() & 0o777,
        0o600
    );
}

#[test]
fn a_link_to_data_that_is_not_stored_otherwise_is_followed() {
    let scratch = Scratch::new();
    write_steps(&scratch, "scratch/run");
    scratch.write("in/private/notes", "notes");
    scratch.write("beside.txt", "beside");
    sh(
        &scratch,
        "cd scratch/run && ln -s f_2.vtu last.vtu && ln -s \"$PWD\" again",
    );
    sh(
        &scratch,
        "cd in && ln -s ../scratch/run results && ln -s results/f_0.vtu first.vtu",
    );
    sh(
        &scratch,
        "cd in && ln -s private/notes notes && ln -s .. up && ln -s up/beside.txt beside",
    );
    scratch.run("compress in -o a.nrf --exclude private");
    scratch.run("verify a.nrf --against in --exclude private");
    sh(&scratch, "rm -r in scratch beside.txt");
    scratch.run("decompress a.nrf -o out");
    assert_eq!(
        sh(&scratch, "cd out && find . -type l | sort"),
        "./first.vtu\n./results/again\n./results/last.vtu\n./up\n"
    );
    assert_eq!(
        [scratch.text("out/notes"), scratch.text("out/beside")],
        ["notes", "beside"]
    );
    assert!(scratch.read("out/first.vtu") == scratch.read("out/results/f_0.vtu"));
}

#[test]
fn an_index_that_lists_files_through_a_link_keeps_its_times_and_resolves() {
    for (text, is_respelled) in [("raw", false), ("$PWD/raw", true), ("../in/raw", true)] {
        let scratch = Scratch::new();
        write_steps(&scratch, "in/raw");
        scratch.write("in/flow.pvd", collection("data/"));
        sh(&scratch, &format!("cd in && ln -s \"{text}\" data"));
        scratch.run("compress in -o a.nrf");
        scratch.run("verify a.nrf --against in");
        let archive = Archive::open(scratch.path("a.nrf")).unwrap();
        assert_eq!(archive.tracks().len(), 1);
        assert_eq!(track(&archive, 0).steps()[2].time, Some(1.0));
        sh(&scratch, "rm -r in");
        scratch.run("decompress a.nrf -o out");
        assert_eq!(
            scratch.text("out/flow.pvd") != collection("data/"),
            is_respelled
        );
        let reread = scratch.json("compress out/flow.pvd -o b.nrf");
        assert_eq!(reread["tracks"][0]["last_time"], 1.0);
        scratch.run("decompress a.nrf -o alone --only flow.pvd --steps 2:2");
        assert_eq!(scratch.list("alone"), ["flow.pvd", "raw/f_2.vtu"]);
        assert!(scratch.text("alone/flow.pvd").contains("raw/f_2.vtu"));
    }
}

#[test]
fn nothing_is_written_or_changed_through_a_link_in_the_output_folder() {
    let scratch = study();
    scratch.run("compress in -o a.nrf");
    scratch.write("elsewhere/file", "mine");
    let before = snapshot(&scratch, "elsewhere");
    for folder in ["P01/raw", "P01/empty"] {
        sh(
            &scratch,
            &format!("rm -rf out && mkdir -p out/P01 && ln -s ../../elsewhere out/{folder}"),
        );
        for force in ["", "--force"] {
            scratch.fails(
                &format!("decompress a.nrf -o out {force}"),
                1,
                &[folder, "where a folder must go"],
            );
        }
    }
    sh(
        &scratch,
        "cd out/P01 && rm empty && ln -s ../../elsewhere/file solver.log && ln -s ../../elsewhere last.vtu",
    );
    scratch.fails("decompress a.nrf -o out", 1, &["already exists"]);
    scratch.run("decompress a.nrf -o out --force");
    assert_eq!(snapshot(&scratch, "out/P01"), snapshot(&scratch, "in/P01"));
    assert_eq!(snapshot(&scratch, "elsewhere"), before);
    assert_eq!(scratch.text("elsewhere/file"), "mine");
}

#[test]
fn an_archive_that_puts_a_file_beneath_its_own_link_is_refused() {
    let scratch = study();
    symlink("../elsewhere", scratch.path("in/door")).unwrap();
    scratch.write("in/door_file", "text");
    scratch.run("compress in -o a.nrf");
    let mut sections = nrf::fuzzing::disassemble(scratch.read("a.nrf")).unwrap();
    let name = memchr::memmem::rfind(&sections, b"door_file").unwrap();
    sections[name + "door".len()] = b'/';
    scratch.write("b.nrf", nrf::fuzzing::assemble(&sections, 2));
    fs::create_dir(scratch.path("elsewhere")).unwrap();
    scratch.fails(
        "decompress b.nrf -o out --force",
        1,
        &["door", "a folder too"],
    );
    assert!(scratch.list("elsewhere").is_empty() && !scratch.path("out").exists());
}

#[test]
fn the_check_covers_links_and_empty_folders_but_not_times_or_modes() {
    let scratch = study();
    sh(
        &scratch,
        "cd in/P01 && ln -s ../../unmounted dead && ln -s ../P010 twin && ln -s P01 ../latest",
    );
    scratch.run("compress in -o a.nrf");
    sh(
        &scratch,
        "touch in/P01/* && chmod 600 in/P01/solver.log && rm -f unmounted",
    );
    for inputs in ["in", "in/P01", "in/*"] {
        scratch.run(&format!("verify a.nrf --against {inputs}"));
    }
    scratch.run("compress in/* -o b.nrf");
    scratch.run("verify b.nrf --against in");
    scratch.write("unmounted/data", "never stored");
    sh(
        &scratch,
        "cd in/P01 && mkdir new && ln -s raw link && ln -sf raw/f_1.vtu last.vtu",
    );
    let files = &scratch.json("verify a.nrf --against in/P01")["against"]["files"];
    let statuses =
        ["empty/", "new/", "link", "last.vtu", "dead/data"].map(|name| &files[name]["status"]);
    assert_eq!(
        statuses,
        ["exact", "left_out", "left_out", "differs", "left_out"]
    );
}

#[test]
fn a_merge_carries_the_tree_and_holds_each_attachment_once() {
    let scratch = study();
    scratch.run("compress in -o 1.nrf --steps 0:0");
    sh(
        &scratch,
        "cd in/P01 && echo more >> solver.log && ln -sf raw/f_1.vtu last.vtu && mkdir later",
    );
    scratch.run("compress in -o 2.nrf --steps 1:2");
    let merged = scratch.json("merge 2.nrf 1.nrf -o a.nrf");
    assert_eq!(merged["attachments"].as_array().unwrap().len(), 4);
    scratch.run("verify a.nrf --against in");
    scratch.run("decompress a.nrf -o out");
    assert_eq!(snapshot(&scratch, "out"), snapshot(&scratch, "in"));
}

#[test]
fn a_new_index_takes_no_stored_name_and_stops_no_restore() {
    let scratch = Scratch::new();
    for run in ["plain", "linked", "dead", "empty", "filled"] {
        write_steps(&scratch, &format!("in/{run}"));
    }
    scratch.write("in/filled/f.pvd/notes", "notes");
    sh(
        &scratch,
        "cd in && ln -s ../plain/f.pvd linked/f.pvd && ln -s gone dead/f.pvd && mkdir empty/f.pvd",
    );
    // Its index's name would be too long for the file system.
    let long = "n".repeat(200);
    for step in 0..3 {
        scratch.write_step(
            &format!("in/long/{long}_{step}/{long}.vtu"),
            &flow(&cube(3), step),
        );
    }
    scratch.round_trip("");
    for force in ["", "--force"] {
        scratch.run(&format!("decompress a.nrf -o again {force}"));
        for run in ["linked", "dead", "empty", "filled", "long"] {
            let [restored, original] =
                ["again", "in"].map(|top| snapshot(&scratch, &format!("{top}/{run}")));
            assert_eq!(restored, original);
        }
        assert!(metadata(&scratch, "again/plain/f.pvd").is_file());
    }

    scratch.write("mine/plain/f.pvd", "mine");
    assert!(
        scratch
            .run("decompress a.nrf -o mine")
            .contains("mine/plain/f.pvd")
    );
    assert_eq!(scratch.text("mine/plain/f.pvd"), "mine");
    sh(&scratch, "mkdir -p blocked/plain/f.pvd");
    scratch.run("decompress a.nrf -o blocked --force");
    assert_eq!(scratch.list("blocked/plain").len(), 3);
}

#[test]
fn the_files_of_a_split_series_take_no_stored_name() {
    let scratch = Scratch::with_folder("svpost-static-array");
    sh(
        &scratch,
        "cd in && ln -s gone all_results_00110.vtu && mkdir all_results~2_00100.vtu",
    );
    scratch.run("compress in -o a.nrf");
    scratch.run("decompress a.nrf -o out --layout series --force");
    assert!(metadata(&scratch, "out/all_results_00110.vtu").is_symlink());
    assert!(metadata(&scratch, "out/all_results~2_00100.vtu").is_dir());
    for step in [100, 110, 120] {
        let name = format!("all_results~3_00{step}.vtu");
        assert!(scratch.text("out/all_results.pvd").contains(&name));
        assert_eq!(metadata(&scratch, &format!("out/{name}")).mode() & 0o111, 0);
    }
}

#[test]
fn a_private_folder_is_never_open_to_others_even_if_the_restore_fails() {
    let scratch = study();
    sh(&scratch, "chmod 700 in in/P01 in/P010");
    scratch.run("compress in -o a.nrf");
    let archive = Archive::open(scratch.path("a.nrf")).unwrap();
    for (folder, overwrite) in [("new", false), ("forced", true)] {
        // This comes after the checks, and stops the restore once it has made the folders before it.
        let obstacle = scratch.path(&format!("{folder}/P010/empty"));
        let obstruct = move |done, total| {
            if done == total {
                fs::create_dir_all(obstacle.parent().unwrap()).unwrap();
                fs::write(&obstacle, "").unwrap();
            }
        };
        let options = with!(
            RestoreOptions::default(),
            overwrite = overwrite,
            observer = Some(Arc::new(obstruct))
        );
        nrf::restore(&archive, &scratch.path(folder), &options).unwrap_err();
    }
    for name in ["new", "new/P01", "forced/P01", "forced/P010"] {
        assert_eq!(metadata(&scratch, name).mode() & 0o777, 0o700, "{name}");
    }
}

#[test]
fn a_path_that_changes_kind_between_parts_is_kept_as_a_backup() {
    let makers = [
        "echo text > $name && chmod 640 $name",
        "ln -s gone $name",
        "mkdir -m 700 $name && echo log > $name/log && ln -s log $name/link",
        "mkdir -m 750 $name",
    ];
    let pairs = (0..4).flat_map(|early| (0..4).map(move |late| (early, late)));
    // The last two are both folders.
    let changes: Vec<_> = pairs
        .filter(|&(early, late)| early != late && early.min(late) < 2)
        .collect();
    let scratch = Scratch::new();
    scratch.write_series(0..2);
    sh(&scratch, "mkdir in/d early && ln -s taken in/d/0to1.~1~");
    for (early, late) in &changes {
        sh(
            &scratch,
            &format!("name=in/d/{early}to{late}; {}", makers[*early]),
        );
    }
    scratch.run("compress in -o 1.nrf --steps 0:0");
    for (early, late) in &changes {
        let number = if (*early, *late) == (0, 1) { 2 } else { 1 };
        let set_aside = format!("mv $name early/{early}to{late}.~{number}~");
        sh(
            &scratch,
            &format!(
                "name=in/d/{early}to{late}; {set_aside} && {}",
                makers[*late]
            ),
        );
    }
    scratch.run("compress in -o 2.nrf --steps 1:1");
    scratch.run("merge 2.nrf 1.nrf -o a.nrf");
    scratch.run("verify a.nrf --against in");
    scratch.run("decompress a.nrf -o out");
    sh(&scratch, "mv early/* in/d && touch -r in/d out/d");
    assert_eq!(snapshot(&scratch, "out/d"), snapshot(&scratch, "in/d"));
    scratch.run("verify a.nrf --against in");
}

#[test]
fn results_whose_folder_became_a_link_are_not_merged() {
    let scratch = study();
    scratch.run("compress in -o 1.nrf --steps 0:0");
    sh(&scratch, "cd in/P01 && mv raw moved && ln -s moved raw");
    scratch.run("compress in -o 2.nrf --steps 1:2");
    scratch.fails(
        "merge 1.nrf 2.nrf -o a.nrf",
        1,
        &["1.nrf", "P01/raw/f_0.vtu", "P01/raw is a link in 2.nrf"],
    );
    assert!(!scratch.path("a.nrf").exists());
}
