//! Adding to an archive while a solver writes, and a job empties its folder.

use std::fs;

use nrf::options::Effort;
use nrf::{Archive, Array, Options, Place, Step};
use serde_json::{Value, json};

use crate::common::{Scratch, cube, fixture, flow, headers, step_at, track, track_names};

const APPEND: &str = "compress in -o a.nrf --append --effort fast";

fn numbers(scratch: &Scratch, index: usize) -> Vec<i64> {
    let archive = Archive::open(scratch.path("a.nrf")).unwrap();
    let steps = track(&archive, index).steps();
    steps.iter().map(|step| step.number).collect()
}

/// Makes the files old enough to be taken without a pause, but not to be given up on.
fn let_a_moment_pass(scratch: &Scratch) {
    scratch.shell("find in -type f -newermt '-3 seconds' -exec touch -d '-4 seconds' {} +");
}

/// Appends, and moves the files that may be deleted to `gone`. Returns what the command said.
#[track_caller]
fn append_and_empty(scratch: &Scratch) -> Value {
    let_a_moment_pass(scratch);
    let outcome = scratch.shell(&format!("nrf {APPEND} --json"));
    assert_eq!(outcome.code, 0, "{}", outcome.err);
    let result: Value = serde_json::from_str(&outcome.out).unwrap();
    fs::create_dir_all(scratch.path("gone")).unwrap();
    for path in result["append"]["deletable"].as_array().unwrap() {
        let path = std::path::Path::new(path.as_str().unwrap());
        fs::rename(path, scratch.path("gone").join(path.file_name().unwrap())).unwrap();
    }
    result
}

fn write_index(scratch: &Scratch, listed: &[(f64, String)]) {
    let line =
        |(time, name): &(f64, String)| format!("<DataSet timestep='{time}' file='{name}'/>\n");
    let lines: String = listed.iter().map(line).collect();
    let index =
        format!("<VTKFile type='Collection'><Collection>\n{lines}</Collection></VTKFile>\n");
    scratch.write("in/run.pvd", index);
}

fn listed_steps(count: i32) -> Vec<(f64, String)> {
    let listed = |number| (f64::from(number), format!("result_{number:03}.vtu"));
    (0..count).map(listed).collect()
}

#[test]
fn batches_make_one_track_and_the_earlier_ones_are_not_coded_again() {
    let scratch = Scratch::new();
    scratch.write_step("in/wall.vtu", &flow(&cube(3), 0));
    scratch.write_series(0..12);
    scratch.write("in/solver.log", "one\n");
    scratch.run(&format!("{APPEND} --bound Pressure=0.01 --dt 0.5"));
    let first = Archive::open(scratch.path("a.nrf")).unwrap();
    let mesh_bytes = scratch.json("info a.nrf")["bytes"]["mesh"].clone();
    assert_eq!(append_and_empty(&scratch)["append"]["added"], 0);
    assert_eq!(
        scratch.list("in"),
        ["result_011.vtu", "solver.log", "wall.vtu"]
    );

    for (batch, log) in [(12..13, "one\ntwo\n"), (13..30, "one\ntwo\nthree\n")] {
        scratch.write_series(batch.clone());
        scratch.write("in/solver.log", log);
        let result = append_and_empty(&scratch);
        assert_eq!(result["append"]["added"], batch.count() + 1);
        assert_eq!(result["left_out"], json!([]));
        assert_eq!(result["bytes"]["mesh"], mesh_bytes);
    }
    let summary = scratch.json("info a.nrf");
    assert_eq!(summary["attachments"], json!(["solver.log"]));
    assert_eq!(summary["tracks"][0]["last_time"], 14.5);
    assert_eq!(numbers(&scratch, 0), Vec::from_iter(0..30));
    let last = Archive::open(scratch.path("a.nrf")).unwrap();
    assert_eq!(track_names(&last), ["result", "wall"]);
    assert_eq!(
        step_at(&last, 5).unwrap().arrays,
        step_at(&first, 5).unwrap().arrays
    );
    let errors = last
        .field(Some(track(&last, 0)), "Pressure")
        .unwrap()
        .errors()
        .unwrap();
    assert!(
        errors
            .iter()
            .all(|step| step.bound > 0.009 && step.bound <= 0.01)
    );
    scratch.run("verify a.nrf --against gone");
    scratch.run("verify a.nrf --against in");
}

#[test]
fn nothing_new_leaves_the_file_alone_and_a_gap_can_be_filled() {
    let scratch = Scratch::new();
    scratch.write_series(0..12);
    scratch.run("compress in -o a.nrf --effort fast --steps 4:7");
    scratch.run(APPEND);
    assert_eq!(numbers(&scratch, 0), Vec::from_iter(0..12));
    let before = scratch
        .path("a.nrf")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    scratch.shell("touch in/result_003.vtu");
    assert!(scratch.run(APPEND).contains("no file to add"));
    assert_eq!(
        scratch
            .path("a.nrf")
            .metadata()
            .unwrap()
            .modified()
            .unwrap(),
        before
    );
    scratch.run("verify a.nrf --against in");
}

#[test]
fn a_file_that_is_half_written_waits_and_one_that_stays_so_is_attached() {
    let scratch = Scratch::new();
    scratch.write_series(0..6);
    let whole = scratch.read("in/result_005.vtu");
    scratch.write("in/result_005.vtu", &whole[..whole.len() / 2]);
    let result = append_and_empty(&scratch);
    assert_eq!(result["append"]["unfinished"], json!(["result_005.vtu"]));
    assert_eq!(
        (&result["attachments"], &result["left_out"]),
        (&json!([]), &json!([]))
    );
    assert_eq!(scratch.list("in"), ["result_004.vtu", "result_005.vtu"]);

    scratch.shell("touch -d '-1 hour' in/result_005.vtu");
    assert_eq!(
        append_and_empty(&scratch)["attachments"],
        json!(["result_005.vtu"])
    );
    scratch.run("verify a.nrf --against in");

    // The solver had only paused.
    scratch.write("in/result_005.vtu", &whole);
    assert_eq!(append_and_empty(&scratch)["attachments"], json!([]));
    assert_eq!(numbers(&scratch, 0), Vec::from_iter(0..6));
    scratch.run("verify a.nrf --against gone");
}

#[test]
fn a_step_waits_for_its_last_array_its_last_piece_and_its_time() {
    let short = Scratch::new();
    short.write_series(0..4);
    let mut step = flow(&cube(7), 4);
    step.arrays.pop();
    short.write_step("in/result_004.vtu", &step);
    assert_eq!(
        append_and_empty(&short)["append"]["unfinished"],
        json!(["result_004.vtu"])
    );
    assert_eq!(
        append_and_empty(&short)["append"]["unfinished"],
        json!(["result_004.vtu"])
    );

    let pieces = Scratch::with_folder("killed-piece-missing");
    let unfinished = pieces.json(APPEND)["append"]["unfinished"].clone();
    assert_eq!(unfinished, json!(["M_000000002/M_000000002_0.vtu"]));

    let unlisted = Scratch::new();
    unlisted.write_series(0..3);
    write_index(&unlisted, &listed_steps(2));
    for _ in 0..2 {
        let result = append_and_empty(&unlisted);
        assert_eq!(result["append"]["unfinished"], json!(["result_002.vtu"]));
    }
    write_index(&unlisted, &listed_steps(3));
    assert_eq!(append_and_empty(&unlisted)["tracks"][0]["last_time"], 2.0);
}

#[test]
fn a_step_waits_while_it_is_open_or_changes_and_so_does_a_lone_piece() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    let open = fs::File::options()
        .append(true)
        .open(scratch.path("in/result_003.vtu"));
    assert_eq!(
        append_and_empty(&scratch)["append"]["unfinished"],
        json!(["result_003.vtu"])
    );
    drop(open);
    assert_eq!(append_and_empty(&scratch)["append"]["added"], 1);

    // Its writer goes on until the command has ended.
    scratch.write_series(4..6);
    let script = format!(
        "(while [ ! -e over ]; do touch in/result_005.vtu; sleep 0.01; done) & nrf {APPEND}; touch over; wait"
    );
    assert!(scratch.shell(&script).out.contains("left for next time"));
    assert_eq!(numbers(&scratch, 0), Vec::from_iter(0..5));

    let pieces = Scratch::with_folder("killed-no-last-index");
    pieces.shell("rm in/solution-00002.0001.vtu in/solution.pvd");
    let result = append_and_empty(&pieces);
    assert_eq!(
        result["append"]["unfinished"],
        json!(["solution-00002.0000.vtu"])
    );
    assert_eq!(result["tracks"].as_array().unwrap().len(), 1);
}

#[test]
fn text_that_may_go_on_is_not_taken_for_whole() {
    let scratch = Scratch::new();
    let write = |number: i32, end: &str| {
        let start =
            "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 2 float\n0 0 0 1 0 0\n";
        scratch.write(&format!("in/r_{number}.vtk"), format!("{start}{end}"));
    };
    let values = "POINT_DATA 2\nSCALARS p float\nLOOKUP_TABLE default\n1.5 1.0224";
    write(0, "");
    assert_eq!(
        append_and_empty(&scratch)["append"]["unfinished"],
        json!(["r_0.vtk"])
    );
    write(0, &format!("{values}e+02\n"));
    write(1, values);
    assert_eq!(
        append_and_empty(&scratch)["append"]["unfinished"],
        json!(["r_1.vtk"])
    );
    write(1, &format!("{values}e+02\n"));
    append_and_empty(&scratch);
    assert_eq!(numbers(&scratch, 0), [0, 1]);
    scratch.run("verify a.nrf --against in");
}

#[test]
fn steps_that_only_have_times_count_on_from_the_archive() {
    let scratch = Scratch::new();
    let mesh = cube(6);
    let mut listed = Vec::new();
    for batch in [0..4, 4..5, 5..11] {
        for number in batch {
            let time = 0.25 * number as f64;
            let name = format!("flow-{time:.2}.vtu");
            scratch.write_step(&format!("in/{name}"), &flow(&mesh, number));
            listed.push((time, name));
        }
        write_index(&scratch, &listed);
        assert_eq!(append_and_empty(&scratch)["warnings"], json!([]));
        scratch.shell("mv in/*.vtu gone");
    }
    let archive = Archive::open(scratch.path("a.nrf")).unwrap();
    let times = track(&archive, 0)
        .steps()
        .iter()
        .map(|step| step.time.unwrap());
    assert!(times.eq(listed.iter().map(|(time, _)| *time)));
    assert_eq!(numbers(&scratch, 0), Vec::from_iter(0..11));
    assert_eq!(
        scratch.json("info a.nrf")["attachments"],
        json!(["run.pvd"])
    );
    scratch.run("verify a.nrf --against gone");
    scratch.run("decompress a.nrf -o out");
    assert_eq!(scratch.read("out/run.pvd"), scratch.read("in/run.pvd"));
    assert_eq!(scratch.list("out").len(), 12);
}

#[test]
fn names_with_times_count_on_where_the_files_have_times_too() {
    let scratch = Scratch::new();
    let mesh = cube(6);
    for batch in [0..2, 2..3, 3..4, 4..7] {
        for number in batch {
            let time = 0.5 * number as f64;
            let own_time = Array::new(1, &[time]).unwrap();
            let step = flow(&mesh, number).with("TimeValue", Place::Field, own_time);
            scratch.write_step(&format!("in/c_{time:.2}.vtu"), &step);
        }
        assert_eq!(
            append_and_empty(&scratch)["append"]["unfinished"],
            json!([])
        );
    }
    assert_eq!(numbers(&scratch, 0), Vec::from_iter(0..7));
    scratch.run("verify a.nrf --against gone");
}

#[test]
fn an_index_that_appears_at_the_end_and_a_new_mesh_go_on_with_the_series() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    append_and_empty(&scratch);
    for number in 4..7 {
        scratch.write_step(
            &format!("in/result_{number:03}.vtu"),
            &flow(&cube(5), number),
        );
    }
    write_index(&scratch, &listed_steps(7));
    append_and_empty(&scratch);
    let archive = Archive::open(scratch.path("a.nrf")).unwrap();
    assert_eq!(track_names(&archive), ["result", "result~2"]);
    scratch.run("verify a.nrf --against gone");
}

#[test]
fn what_does_not_fit_is_refused_and_the_archive_stays_as_it_was() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.run(APPEND);
    let before = scratch.read("a.nrf");
    scratch.write_series(4..6);
    scratch.fails(
        &format!("{APPEND} --bound 5%"),
        1,
        &["to be appended", "5%", "0.1%"],
    );
    scratch.fails(&format!("{APPEND} --bound Presure=1"), 2, &["Presure"]);
    scratch.fails(&format!("{APPEND} --dt 0.1"), 2, &["without --dt"]);
    scratch.write_step("in/result_002.vtu", &flow(&cube(7), 50));
    scratch.fails(APPEND, 1, &["result_002.vtu", "has changed"]);

    let locked = fs::File::open(scratch.path("a.nrf")).unwrap();
    locked.lock().unwrap();
    scratch.fails(APPEND, 1, &["another nrf"]);
    scratch.fails("annotate a.nrf --name x", 1, &["another nrf"]);
    assert_eq!(scratch.read("a.nrf"), before);
    assert_eq!(scratch.list("").len(), 7);
}

#[test]
fn nothing_may_be_deleted_on_the_word_of_a_damaged_archive() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.run(APPEND);
    let mut bytes = scratch.read("a.nrf");
    let (unit, _) = *headers(&bytes).iter().find(|(_, kind)| *kind == 5).unwrap();
    bytes[unit + 40] ^= 1;
    scratch.write("a.nrf", bytes);
    scratch.fails(APPEND, 1, &["damaged"]);
    scratch.write_series(4..5);
    scratch.fails(APPEND, 1, &["damaged"]);
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_archive() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.run(APPEND);
    scratch.write_series(4..40);
    let_a_moment_pass(&scratch);
    for milliseconds in [1, 5, 10, 20, 40, 80, 160] {
        scratch.shell(&format!(
            "timeout -s KILL 0.{milliseconds:03} \"$NRF\" {APPEND}"
        ));
        scratch.run("verify a.nrf");
        assert!([4, 40].contains(&numbers(&scratch, 0).len()));
    }
    scratch.run(APPEND);
    scratch.run("verify a.nrf --against in");
}

#[test]
fn a_version_1_archive_and_steps_from_memory_can_be_added_to() {
    let scratch = Scratch::new();
    fs::copy(fixture("golden/field.nrf"), scratch.path("a.nrf")).unwrap();
    scratch.shell("chmod u+w a.nrf");
    let old = Archive::open(fixture("golden/field.nrf")).unwrap();
    let options = with!(Options::default(), append = true, effort = Effort::Fast);
    let mesh = cube(6);
    let append = |numbers: std::ops::Range<i64>| {
        let step = |number| Ok(Step::in_series(flow(&mesh, number), "added"));
        nrf::compress_steps(numbers.map(step), &scratch.path("a.nrf"), &options)
    };
    append(0..3).unwrap();
    append(3..5).unwrap();
    assert!(append(4..6).unwrap_err().to_string().contains("step 4"));
    assert_eq!(numbers(&scratch, old.tracks().len()), [0, 1, 2, 3, 4]);
    let new = Archive::open(scratch.path("a.nrf")).unwrap();
    let number = track(&old, 0).steps()[0].number;
    assert_eq!(
        step_at(&new, number).unwrap().arrays,
        step_at(&old, number).unwrap().arrays
    );
    assert!(nrf::verify(&new).unwrap().is_empty());
}
