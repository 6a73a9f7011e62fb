//! `compress && verify --against && rm -r` loses nothing, or stops before the `rm`.

use std::os::unix::fs::symlink;

use nrf::Step;
use nrf::results::Summary;
use serde_json::json;

use crate::common::{Scratch, cube, fixture, flow, track, track_names};

const ALL_CLEAR: &str = "Every file is in the archive";

/// `verify` must fail in every way that a script might ask, and name the cause.
#[track_caller]
fn assert_unsafe(scratch: &Scratch, arguments: &str, words: &[&str]) {
    let command = format!("verify {arguments}");
    scratch.fails(&command, 1, words);
    assert!(
        !scratch
            .shell(&format!("nrf {command}"))
            .out
            .contains(ALL_CLEAR)
    );
    assert_eq!(scratch.json(&command)["ok"], false);
}

fn run_folder() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.write("in/logs/histor.dat", b"\x00\xffiterations");
    scratch.write("in/restart/stFile_001.bin", vec![7; 5000]);
    scratch.write("in/.hidden", "");
    scratch
}

#[test]
fn the_rest_of_a_folder_is_attached_and_the_summary_says_so() {
    let scratch = run_folder();
    let summary = scratch.run("compress in -o b.nrf");
    assert!(
        summary
            .contains("3 file(s) attached. The largest is restart/stFile_001.bin, of 5,000 bytes"),
        "{summary}"
    );
    assert!(scratch.run("verify b.nrf --against in").contains(ALL_CLEAR));
    scratch.round_trip("--attach-rest");
    assert_eq!(
        scratch.read("out/logs/histor.dat"),
        scratch.read("in/logs/histor.dat")
    );
    // A shell's wildcard, a folder within, and one that holds it.
    scratch.run("compress in/* -o c.nrf");
    scratch.run("verify c.nrf --against in/*");
    scratch.run("verify b.nrf --against in/logs");
    scratch.shell("mkdir parent && mv in parent");
    scratch.run("verify b.nrf --against parent");
    scratch.shell("cp -r parent/in parent/twin");
    assert_unsafe(&scratch, "b.nrf --against parent", &["does not hold"]);
}

#[test]
fn attachments_of_many_chunks_come_back_in_order() {
    let scratch = run_folder();
    scratch.write(
        "in/big.bin",
        (0..9_000_000u32)
            .flat_map(|at| (at / 1000).to_le_bytes())
            .collect::<Vec<_>>(),
    );
    scratch.round_trip("");
    assert!(scratch.read("out/big.bin") == scratch.read("in/big.bin"));
}

#[test]
fn files_that_are_left_out_fail_the_check_unless_it_excludes_them_too() {
    let scratch = run_folder();
    let left_out = |options: &str| {
        scratch.json(&format!("compress in -o a.nrf --force {options}"))["left_out"].clone()
    };
    assert_eq!(
        left_out("--attach-rest=no"),
        json!([".hidden", "logs/histor.dat", "restart/stFile_001.bin"])
    );
    assert_unsafe(&scratch, "a.nrf --against in", &[".hidden"]);
    for pattern in [
        "'*.bin'",
        "'stFile_???.*'",
        "'restart/*'",
        "'**/*.bin'",
        "./in/restart/stFile_001.bin",
    ] {
        assert_eq!(
            left_out(&format!("--exclude {pattern}")),
            json!(["restart/stFile_001.bin"]),
            "{pattern}"
        );
    }
    assert_eq!(
        left_out("--exclude restart/ --exclude result_002.vtu"),
        json!(["restart", "result_002.vtu"])
    );
    assert_unsafe(
        &scratch,
        "a.nrf --against in --exclude restart",
        &["result_002.vtu"],
    );
    let checked = scratch.run("verify a.nrf --against in --exclude restart --exclude '*2.vtu'");
    assert!(
        checked.contains("except those that you excluded"),
        "{checked}"
    );
    scratch.fails("compress in -o b.nrf --exclude '[a'", 2, &["not a pattern"]);
}

#[test]
fn files_that_are_new_or_changed_fail_the_check() {
    let scratch = run_folder();
    scratch.run("compress in -o a.nrf");
    scratch.write_series(3..4);
    scratch.write_step("in/result_001.vtu", &flow(&cube(7), 30));
    scratch.write(
        "in/result_002.vtu",
        [scratch.read("in/result_002.vtu"), b"more".into()].concat(),
    );
    scratch.write("in/logs/histor.dat", "another run");
    assert_unsafe(&scratch, "a.nrf --against in", &["a.nrf"]);
    let against = &scratch.json("verify a.nrf --against in")["against"];
    let names = [
        "result_000.vtu",
        "result_001.vtu",
        "result_002.vtu",
        "result_003.vtu",
        "logs/histor.dat",
    ];
    let statuses = names.map(|name| against["files"][name]["status"].as_str().unwrap());
    assert_eq!(
        statuses,
        ["bounded", "differs", "differs", "not_in_archive", "differs"]
    );
    assert_eq!(against["fields"][0]["step"], 1);
}

#[test]
fn a_file_that_is_no_readable_result_is_stored_byte_for_byte() {
    let scratch = Scratch::new();
    scratch.write_series(0..9);
    let whole = scratch.read("in/result_000.vtu");
    let inline = std::fs::read(fixture("folders/static-part/f_0.vtu")).unwrap();
    let legacy = std::fs::read(fixture("folders/csv-named-vtk/flow_00001.vtk")).unwrap();
    let cases: [(&str, Vec<u8>, &str); 12] = [
        ("result_000.vtu", Vec::new(), "empty"),
        (
            "result_002.vtu",
            [&whole[..], b"restart at step 3\n"].concat(),
            "after the end",
        ),
        (
            "result_003.vtu",
            [&whole[..], &[0; 100_000]].concat(),
            "after the end",
        ),
        ("result_004.vtu", whole.repeat(2), "after the end"),
        ("result_008.vtu", whole[..5000].into(), "cut off"),
        ("inline.vtu", inline.repeat(2), "after the end"),
        (
            "noted.vtu",
            [b"a note\n", &inline[..]].concat(),
            "not a VTK XML file",
        ),
        (
            "legacy.vtk",
            [&legacy[..], b"\ndone\n"].concat(),
            "follow the end",
        ),
        (
            "history.vtk",
            b"iteration,residual\n1,0.5\n".into(),
            "not a legacy VTK file",
        ),
        ("run.xdmf", b"<Xdmf/>".into(), "it holds no mesh"),
        ("run.cgns", b"CGNS".into(), "CGNS is not supported"),
        ("cut.pvd", b"<VTKFile><Collection>".into(), "cut off"),
    ];
    cases
        .iter()
        .for_each(|(name, bytes, _)| scratch.write(&format!("in/{name}"), bytes));
    let archive = scratch.round_trip("--exact-steps last");
    let said = scratch.run("compress in -o b.nrf");
    for (name, bytes, cause) in cases {
        assert!(scratch.read(&format!("out/{name}")) == bytes, "{name}");
        let warns =
            |line: &str| line.starts_with("warning") && line.contains(name) && line.contains(cause);
        assert!(said.lines().any(warns), "{name}: {said}");
    }
    assert_eq!(
        Vec::from_iter(track(&archive, 0).steps().iter().map(|step| step.number)),
        [1, 5, 6, 7]
    );
    assert_eq!(
        scratch.step("out/result_007.vtu").arrays,
        scratch.step("in/result_007.vtu").arrays
    );
}

#[test]
fn comments_after_a_document_are_kept() {
    let scratch = Scratch::new();
    scratch.write_series(0..1);
    scratch.write(
        "in/result_000.vtu",
        [
            scratch.read("in/result_000.vtu"),
            b"<!-- took 3 s -->\r\n".into(),
        ]
        .concat(),
    );
    let legacy = std::fs::read(fixture("folders/csv-named-vtk/flow_00001.vtk")).unwrap();
    scratch.write("in/a.vtk", [&legacy[..], b"\n# took 4 s\n"].concat());
    let inline = std::fs::read_to_string(fixture("folders/static-part/f_0.vtu")).unwrap();
    scratch.write(
        "in/b.vtu",
        inline.replacen("</DataArray>", "<!-- in cm --></DataArray><?solver v2?>", 1),
    );
    assert_eq!(Summary::of(&scratch.round_trip("")).files, 3);
    assert!(
        ["in cm", "solver v2"]
            .iter()
            .all(|text| scratch.text("out/b.vtu").contains(text))
    );
    assert!(
        scratch
            .text("out/result_000.vtu")
            .contains("<!-- took 3 s -->")
    );
    assert!(scratch.text("out/a.vtk").ends_with("# took 4 s\n"));
}

#[test]
fn killed_runs_come_back_whole() {
    for folder in [
        "killed-last-file-cut",
        "killed-piece-missing",
        "index-unclosed",
        "csv-named-vtk",
    ] {
        let scratch = Scratch::with_folder(folder);
        assert!(
            scratch.run("compress in -o b.nrf").contains("warning"),
            "{folder}"
        );
        assert!(
            track(&scratch.round_trip(""), 0).steps().len() > 1,
            "{folder}"
        );
    }
}

#[test]
fn damage_late_in_a_file_of_many_steps_stores_all_of_it() {
    let scratch = Scratch::new();
    let mut bytes = std::fs::read(fixture("stenosis/all_results.vtu")).unwrap();
    bytes[2_500_000..2_500_100].fill(0x55);
    scratch.write("in/all_results.vtu", &bytes);
    assert!(track_names(&scratch.round_trip("--effort fast --bound velocity=0.5")).is_empty());
    assert_eq!(scratch.list("out"), ["all_results.vtu"]);
    assert!(scratch.read("out/all_results.vtu") == bytes);
}

#[test]
fn pipes_are_never_opened_and_fail_the_check() {
    let scratch = run_folder();
    scratch.write("secret.txt", "of another study");
    scratch.shell("mkfifo in/pipe in/result_009.vtu in/run.pvd");
    for (target, link) in [
        ("/dev/zero", "in/zero.vtk"),
        ("nowhere", "in/dead"),
        ("..", "in/up"),
        (".hidden", "in/link"),
    ] {
        symlink(target, scratch.path(link)).unwrap();
    }
    let compressed = scratch.json("compress in -o a.nrf");
    assert_eq!(
        compressed["left_out"],
        json!(["pipe", "result_009.vtu", "run.pvd"])
    );
    assert_eq!(compressed["attachments"].as_array().unwrap().len(), 3);
    assert_unsafe(&scratch, "a.nrf --against in", &["pipe"]);
    scratch.fails(
        "compress in -o b.nrf --attach in/pipe",
        1,
        &["pipe", "not a file"],
    );
    scratch.fails("info in/pipe", 1, &["not a file"]);
}

#[test]
fn an_archive_among_its_originals_fails_the_check() {
    let scratch = run_folder();
    scratch.run("compress in -o in/a.nrf");
    assert_eq!(
        scratch.json("compress in -o in/a.nrf --force")["attachments"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    symlink("in/a.nrf", scratch.path("link.nrf")).unwrap();
    symlink("in", scratch.path("alias")).unwrap();
    for arguments in [
        "in/a.nrf --against in",
        "link.nrf --against in",
        "in/a.nrf --against alias",
        "in/a.nrf --against in --exclude '*.nrf'",
    ] {
        assert_unsafe(&scratch, arguments, &["itself among these files"]);
    }
    scratch.shell("mkdir safe && mv in/a.nrf safe");
    scratch.run("verify safe/a.nrf --against in");
    symlink("../safe", scratch.path("in/archives")).unwrap();
    assert_unsafe(
        &scratch,
        "safe/a.nrf --against in",
        &["itself among these files"],
    );
}

#[test]
fn a_mesh_among_the_inputs_is_embedded_and_one_that_is_not_fails_the_check() {
    let scratch = run_folder();
    for mesh in ["in/result_000.vtu", "link.vtu"] {
        scratch.shell("ln -s in/result_000.vtu link.vtu");
        assert!(
            scratch
                .round_trip(&format!("--mesh {mesh}"))
                .mesh_files()
                .is_empty()
        );
    }
    scratch.write_step("mesh.vtu", &Step::new(0, None, cube(7)));
    scratch.run("compress in -o b.nrf --mesh mesh.vtu");
    scratch.run("verify b.nrf --against in");
    scratch.fails(
        "probe b.nrf --node 0 -o mesh.vtu --force",
        2,
        &["replace an input"],
    );
    assert_unsafe(
        &scratch,
        "b.nrf --against in --mesh in/result_001.vtu",
        &["needs the mesh"],
    );
    scratch.shell("mv mesh.vtu in && ln -s in/mesh.vtu .");
    assert_unsafe(
        &scratch,
        "b.nrf --against in --exclude mesh.vtu",
        &["needs the mesh"],
    );
}

#[test]
fn a_field_with_no_bound_fails_the_check() {
    let scratch = run_folder();
    scratch.run("compress in -o a.nrf --model mlp --iterations 5 --bound Velocity=none");
    assert_unsafe(
        &scratch,
        "a.nrf --against in",
        &["result_000.vtu", "no bound"],
    );
}

#[test]
fn a_step_that_is_written_during_the_check_fails_it() {
    let scratch = run_folder();
    scratch.run("compress in -o a.nrf");
    let archive = nrf::Archive::open(scratch.path("a.nrf")).unwrap();
    for late_file in ["in/result_003.vtu", "in/result_000.vtu"] {
        let (path, bytes) = (scratch.path(late_file), scratch.read("in/result_002.vtu"));
        let write_at_the_end = move |done: usize, total: usize| {
            if done == total {
                std::fs::write(&path, &bytes).unwrap();
            }
        };
        let options = with!(
            nrf::options::CompareOptions::default(),
            observer = Some(std::sync::Arc::new(write_at_the_end))
        );
        let comparison = nrf::compare(&archive, &[scratch.path("in")], &options).unwrap();
        assert!(
            comparison
                .files
                .values()
                .all(nrf::results::FileStatus::is_safe)
                && !comparison.passed()
        );
        assert!(
            comparison.hazards[0].contains(&format!("{late_file} was written during the check"))
        );
        std::fs::remove_file(scratch.path(late_file)).unwrap();
    }
}

#[test]
fn a_restored_folder_passes_with_the_indexes_that_the_restore_made_but_no_others() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.write_step("in/listed/u_1.vtu", &flow(&cube(3), 1));
    let file = scratch.path("in/listed/u_1.vtu");
    let listing = format!(r#"<DataSet timestep="1" file="{}"/>"#, file.display());
    let index =
        format!(r#"<VTKFile type="Collection"><Collection>{listing}</Collection></VTKFile>"#);
    scratch.write("in/listed/u.pvd", &index);
    scratch.run("compress in -o a.nrf");
    scratch.run("decompress a.nrf -o out");
    assert_ne!(scratch.text("out/listed/u.pvd"), index);
    assert!(
        scratch
            .run("verify a.nrf --against out")
            .contains(ALL_CLEAR)
    );
    for name in ["result.pvd", "listed/u.pvd"] {
        let path = format!("out/{name}");
        let made = scratch.text(&path);
        scratch.write(&path, made.replace("timestep=\"1\"", "timestep=\"7\""));
        assert_unsafe(&scratch, "a.nrf --against out", &[name]);
        scratch.write(&path, made);
    }
}
