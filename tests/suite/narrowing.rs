//! Restoring a part of an archive gives files that are whole in themselves, and harms none that exist.

use nrf::{Array, Place, Step};

use crate::common::{Scratch, cloud, cube, flow, track};

fn collection(files: impl IntoIterator<Item = String>) -> String {
    let entries: String = (0..)
        .zip(files)
        .map(|(time, file)| format!("<DataSet timestep='{time}' file='{file}'/>\n"))
        .collect();
    format!("<VTKFile type='Collection'><Collection>\n{entries}</Collection></VTKFile>")
}

fn contents(scratch: &Scratch, folder: &str) -> Vec<(Vec<u8>, String)> {
    scratch
        .list(folder)
        .into_iter()
        .map(|name| (scratch.read(&format!("{folder}/{name}")), name))
        .collect()
}

#[test]
fn a_narrowed_file_or_index_never_replaces_one_that_exists() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.write(
        "in/run.pvd",
        collection((0..4).map(|step| format!("result_00{step}.vtu"))),
    );
    scratch.run("compress in -o a.nrf");
    scratch.run("compress in -o part.nrf --steps 1:2");
    let before = contents(&scratch, "in");
    scratch.fails(
        "decompress a.nrf -o in --force --fields Pressure",
        1,
        &["result_000.vtu", "some of its arrays"],
    );
    assert!(contents(&scratch, "in") == before);

    // Whole steps may come back beside the index that they belong to.
    for source in ["a.nrf --steps 1:2", "part.nrf"] {
        scratch.shell("rm in/result_001.vtu");
        assert!(
            scratch
                .run(&format!("decompress {source} -o in --force"))
                .contains("in/run.pvd")
        );
        assert_eq!(
            (scratch.list("in").len(), scratch.read("in/run.pvd")),
            (5, before[4].0.clone())
        );
    }
}

#[test]
fn some_steps_of_a_combined_file_or_a_made_index_never_replace_all() {
    let scratch = Scratch::with_folder("svpost-static-array");
    scratch.run("compress in -o a.nrf");
    scratch.fails(
        "decompress a.nrf -o in --force --steps 100:110",
        1,
        &["all_results.vtu", "some of its arrays"],
    );
    scratch.run("decompress a.nrf -o series --layout series");
    let index = scratch.read("series/all_results.pvd");
    scratch.run("decompress a.nrf -o series --layout series --steps 100:110 --force");
    assert_eq!(scratch.read("series/all_results.pvd"), index);
}

#[test]
fn a_parallel_index_lists_only_the_arrays_of_its_pieces_and_keeps_its_time() {
    let scratch = Scratch::with_folder("pvtu-with-strings");
    scratch.round_trip("");
    scratch.run("decompress a.nrf -o some --fields p");
    let index = scratch.text("some/a.pvtu");
    let names: Vec<_> = index
        .split(" Name=\"")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
        .collect();
    assert_eq!(names, ["TimeValue", "p", "Points"]);
    assert!(
        index.contains(">AQAAAACAAAAIAAAADQAAAA==eJxjYACBC/YAAecBEA==<"),
        "{index}"
    );
}

#[test]
fn a_static_part_comes_with_any_steps() {
    let scratch = Scratch::with_folder("static-part");
    scratch.write_step("in/wall.vtu", &flow(&cube(2), 0));
    scratch.round_trip("");
    scratch.run("decompress a.nrf -o some --steps 1:2");
    assert_eq!(
        scratch.list("some"),
        ["f_1.vtu", "f_2.vtu", "run.pvd", "stent.vtp", "wall.vtu"]
    );
    let index = scratch.text("some/run.pvd");
    assert!(
        index.matches("stent.vtp").count() == 2 && !index.contains("timestep=\"0.0\""),
        "{index}"
    );
    assert_eq!(
        scratch.read("some/stent.vtp"),
        scratch.read("out/stent.vtp")
    );
    scratch.fails("decompress a.nrf -o none --steps 7:9", 2, &["range"]);
}

#[test]
fn a_block_that_every_step_lists_comes_with_any_of_them() {
    let scratch = Scratch::new();
    scratch.write_series(1..4);
    scratch.write_step("in/stent_7.vtu", &flow(&cube(2), 0));
    for step in 1..4 {
        let blocks = format!(
            "<DataSet name='flow' file='result_00{step}.vtu'/><DataSet name='stent' file='stent_7.vtu'/>"
        );
        scratch.write(
            &format!("in/case_{step}.vtm"),
            format!("<VTKFile><vtkMultiBlockDataSet>{blocks}</vtkMultiBlockDataSet></VTKFile>"),
        );
    }
    scratch.round_trip("");
    scratch.run("decompress a.nrf -o some --steps 3");
    assert_eq!(
        scratch.list("some"),
        ["case_3.vtm", "result_003.vtu", "stent_7.vtu"]
    );
    assert_eq!(
        scratch.read("some/case_3.vtm"),
        scratch.read("in/case_3.vtm")
    );
    assert_eq!(
        scratch.json("compress in -o part.nrf --steps 3")["left_out"],
        serde_json::json!(["result_001.vtu", "result_002.vtu"])
    );
}

#[test]
fn svposts_static_array_is_no_step_and_comes_with_any() {
    let scratch = Scratch::with_folder("svpost-static-array");
    assert_eq!(
        Vec::from_iter(
            track(&scratch.round_trip(""), 0)
                .steps()
                .iter()
                .map(|step| step.number)
        ),
        [100, 110, 120]
    );
    scratch.run("decompress a.nrf -o some --steps 110:120");
    scratch.run("decompress a.nrf -o some --steps 120 --layout series");
    let property = |file: &str| {
        scratch
            .step(file)
            .array("wallproperty_00000", Place::Point)
            .cloned()
    };
    assert!(property("out/all_results.vtu").is_some());
    assert_eq!(
        property("some/all_results.vtu"),
        property("out/all_results.vtu")
    );
    assert_eq!(
        property("some/all_results_00120.vtu"),
        property("out/all_results.vtu")
    );
}

#[test]
fn an_index_that_pointed_at_the_originals_points_at_the_restored_files() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.shell("ln -s in alias");
    let files =
        |folder: &str| Vec::from_iter((0..3).map(|step| format!("{folder}/result_00{step}.vtu")));
    let absolute = |folder: &str| files(&scratch.path(folder).to_string_lossy());
    scratch.write("in/indexes/absolute.pvd", collection(absolute("in")));
    scratch.write("in/indexes/linked.pvd", collection(absolute("alias")));
    scratch.write("in/indexes/around.pvd", collection(files("../../in")));
    let entries = Vec::from_iter(
        absolute("in")
            .iter()
            .map(|name| serde_json::json!({"name": name})),
    );
    scratch.write(
        "in/indexes/run.vtu.series",
        serde_json::json!({"files": entries}).to_string(),
    );
    assert_eq!(scratch.json("compress in -o a.nrf")["files"], 3);
    scratch.run("verify a.nrf --against in");
    for (options, count) in [("", 3), ("--steps 1:2", 2)] {
        scratch.run(&format!("decompress a.nrf -o out{count} {options}"));
        for index in ["absolute.pvd", "linked.pvd", "around.pvd", "run.vtu.series"] {
            let text = scratch.text(&format!("out{count}/indexes/{index}"));
            assert_eq!(
                (
                    text.matches("\"../result_00").count(),
                    text.matches(".vtu").count()
                ),
                (count, count),
                "{text}"
            );
        }
    }
}

#[test]
fn indexes_take_their_names_after_all_that_they_list() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.write(
        "in/a.pvd",
        collection((0..3).map(|step| format!("b_{step}.vtm"))),
    );
    for step in 0..3 {
        scratch.write(
            &format!("in/b_{step}.vtm"),
            format!("<VTKFile><DataSet file='result_00{step}.vtu'/></VTKFile>"),
        );
    }
    scratch.run("compress in -o a.nrf");
    let archive = nrf::Archive::open(scratch.path("a.nrf")).unwrap();
    // Something in the way at the last moment stops the renames there, as a kill would.
    for (folder, obstacle, absent) in [
        ("x", "result_002.vtu", "b_2.vtm"),
        ("y", "b_2.vtm", "a.pvd"),
    ] {
        let obstacle = scratch.path(folder).join(obstacle);
        let observer = move |_, _| std::fs::create_dir_all(&obstacle).unwrap();
        let options = with!(
            nrf::options::RestoreOptions::default(),
            observer = Some(std::sync::Arc::new(observer))
        );
        assert!(nrf::restore(&archive, &scratch.path(folder), &options).is_err());
        assert!(
            !scratch
                .list(folder)
                .iter()
                .any(|name| name == absent || name == "a.pvd")
        );
    }
    assert_eq!(scratch.list("x"), ["result_000.vtu", "result_001.vtu"]);
}

#[test]
fn an_array_with_negative_infinity_is_not_turned_into_text() {
    let scratch = Scratch::new();
    let step = |value: f64| {
        let values = |first| Array::new(1, &[first, 0.5]).unwrap();
        Step::new(0, None, cloud(&[[0.0; 3], [1.0; 3]]))
            .with("low", Place::Point, values(value))
            .with("high", Place::Point, values(f64::INFINITY))
    };
    scratch.write_step("in/u_0.vtu", &step(f64::NEG_INFINITY));
    scratch.write_step("in/u_1.vtu", &step(-1.5));
    scratch.run("compress in -o a.nrf --bound 0");
    scratch.run("decompress a.nrf -o out --encoding ascii");
    let binary_arrays = |name| -> Vec<_> {
        let text = scratch.text(name);
        let lines = text
            .lines()
            .filter(|line| line.contains("format=\"binary\""));
        lines.map(|line| line.contains("\"low\"")).collect()
    };
    assert_eq!(binary_arrays("out/u_0.vtu"), [true]);
    assert!(binary_arrays("out/u_1.vtu").is_empty());
    scratch.run("verify a.nrf --against out");
}
