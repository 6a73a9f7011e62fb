//! Untidy folders: stale indexes, restarts, killed runs, names in doubt, and studies of many runs.

use std::sync::Arc;

use nrf::{Archive, Array, Mesh, Place, Step};

use crate::common::{Scratch, cloud, cube, flow, hexahedra, track};

/// What compressing a folder gave.
struct Found {
    archive: Archive,
    warnings: Vec<String>,
}

impl Found {
    /// Also checks that `in` comes back whole in `out`, with its indexes as they were.
    #[track_caller]
    fn of(scratch: &Scratch) -> Self {
        let report = scratch.json("compress in -o a.nrf --force --effort fast");
        let warnings = serde_json::from_value(report["warnings"].clone()).unwrap();
        scratch.run("verify a.nrf --against in");
        scratch.shell("rm -rf out");
        scratch.run("decompress a.nrf -o out");
        let restored = scratch.json("verify a.nrf --against out");
        for name in &scratch.list("in") {
            let status = &restored["against"]["files"][name]["status"];
            assert_eq!(status, "exact", "{name}: {restored}");
        }
        let archive = Archive::open(scratch.path("a.nrf")).unwrap();
        Self { archive, warnings }
    }

    /// Each track's name and its number of steps, by name.
    fn tracks(&self) -> Vec<(&str, usize)> {
        let tracks = self.archive.tracks();
        let mut tracks = Vec::from_iter(tracks.map(|track| (track.name(), track.steps().len())));
        tracks.sort_unstable();
        tracks
    }

    fn times(&self) -> Vec<Option<f64>> {
        let steps = track(&self.archive, 0).steps();
        steps.iter().map(|step| step.time).collect()
    }

    #[track_caller]
    fn has_times(&self, times: &[f64]) {
        assert_eq!(
            self.times(),
            Vec::from_iter(times.iter().copied().map(Some))
        );
    }

    #[track_caller]
    fn warns_once(&self, words: &str) {
        let is_so = matches!(&self.warnings[..], [only] if only.contains(words));
        assert!(is_so, "{:?}", self.warnings);
    }
}

fn new_files(scratch: &Scratch) -> Vec<String> {
    let originals = scratch.list("in");
    let mut files = scratch.list("out");
    files.retain(|name| !originals.contains(name));
    files
}

/// A unit cube, `rank` places along.
fn piece(rank: usize, side: usize) -> Arc<Mesh> {
    hexahedra([side; 3], |at| {
        let [x, y, z] = at.map(|k| k / (side - 1) as f64);
        [x + rank as f64, y, z]
    })
}

fn timed(mesh: &Arc<Mesh>, time: f64) -> Step {
    flow(mesh, 0).with("TimeValue", Place::Field, Array::new(1, &[time]).unwrap())
}

/// A folder `in` with the same mesh in each of the files.
fn with_one_mesh(names: &[impl AsRef<str>]) -> Scratch {
    with_meshes(names, |_| cube(3))
}

/// With a mesh for each name's place in the list.
fn with_meshes(names: &[impl AsRef<str>], mesh: impl Fn(usize) -> Arc<Mesh>) -> Scratch {
    let scratch = Scratch::new();
    for (at, name) in names.iter().enumerate() {
        let name = name.as_ref();
        scratch.write_step(&format!("in/{name}"), &flow(&mesh(at), at as i64));
    }
    scratch
}

/// The `pattern` with each step for `S` and each rank for `R`, step by step.
fn names(pattern: &str, steps: usize, ranks: usize) -> Vec<String> {
    let name = |at: usize| {
        let with_step = pattern.replace('S', &(at / ranks).to_string());
        with_step.replace('R', &(at % ranks).to_string())
    };
    (0..steps * ranks).map(name).collect()
}

fn pvd(listings: &[(f64, &str)]) -> String {
    let line = |(time, file): &(f64, &str)| format!("<DataSet timestep='{time}' file='{file}'/>\n");
    let lines: String = listings.iter().map(line).collect();
    format!("<VTKFile type='Collection'><Collection>\n{lines}</Collection></VTKFile>")
}

/// Lists the first of the `files`, one at each of the `times`.
fn pvd_at(times: &[f64], files: &[impl AsRef<str>]) -> String {
    let files = files.iter().map(AsRef::as_ref);
    pvd(&Vec::from_iter(times.iter().copied().zip(files)))
}

#[test]
fn a_stale_or_cut_index_gives_its_times_and_comes_back_as_it_was() {
    for (folder, index, times, warning) in [
        (
            "index-wrong-prefix",
            "u.pvd",
            &[0.0, 0.1, 0.2][..],
            "taken to be",
        ),
        (
            "index-absolute-paths",
            "s_1.pvtu",
            &[0.0, 1.0, 2.0],
            "2 more",
        ),
        (
            "index-wrong-names",
            "c.pvd",
            &[0.5, 1.5, 2.5],
            "taken to be",
        ),
        ("index-unclosed", "u.pvd", &[0.0, 0.1, 0.2, 0.3], "cut off"),
        ("index-steps-deleted", "u.pvd", &[0.3, 0.4, 0.5], "missing"),
    ] {
        let scratch = Scratch::with_folder(folder);
        let found = Found::of(&scratch);
        assert_eq!(found.tracks().len(), 1, "{folder}");
        found.has_times(times);
        found.warns_once(warning);
        assert_eq!(scratch.list("in"), scratch.list("out"));
        assert_eq!(
            scratch.read(&format!("in/{index}")),
            scratch.read(&format!("out/{index}"))
        );

        // What a narrowed restore writes is tidy.
        let last = track(&found.archive, 0).steps().last().unwrap().number;
        scratch.shell("rm -r in");
        scratch.run(&format!("decompress a.nrf -o in --steps {last}"));
        let narrowed = Found::of(&scratch);
        narrowed.has_times(&times[times.len() - 1..]);
        assert!(narrowed.warnings.is_empty(), "{:?}", narrowed.warnings);
    }
}

#[test]
fn paths_may_be_those_of_windows_or_of_a_renamed_folder_or_padded_otherwise() {
    for (files, listed) in [
        (
            ["u_1.vtu", "u_2.vtu"],
            [r"D:\runs\a\u_1.vtu", r"D:\runs\a\u_2.vtu"],
        ),
        (["u_1.vtu", "u_2.vtu"], ["u_1.vtu", "../old/u_2.vtu"]),
        (["u_001.vtu", "u_002.vtu"], ["U_1.vtu", "U_2.vtu"]),
        (
            ["vtu/u_1.vtu", "vtu/u_2.vtu"],
            ["results/u_1.vtu", "results/u_2.vtu"],
        ),
    ] {
        let scratch = with_one_mesh(&files);
        scratch.write("in/u.pvd", pvd(&[(0.5, listed[0]), (1.5, listed[1])]));
        let found = Found::of(&scratch);
        found.has_times(&[0.5, 1.5]);
        found.warns_once("taken to be");
    }
}

#[test]
fn an_index_may_be_cut_off_anywhere() {
    let scratch = with_one_mesh(&["u_1.vtu", "u_2.vtu", "u_3.vtu"]);
    let xml = pvd(&[(0.5, "u_1.vtu"), (1.5, "u_2.vtu"), (2.5, "u_3.vtu")]);
    let json = r#"{"files": [{"name": "u_1.vtu", "time": 0.5}, {"name": "u_2.vtu", "time": 1.5}, {"name": "u_3"#;
    for (name, text) in [
        ("in/u.pvd", &xml[..xml.find("u_3").unwrap()]),
        ("in/u.vtu.series", json),
    ] {
        scratch.write(name, text);
        let found = Found::of(&scratch);
        assert_eq!(found.times(), [Some(0.5), Some(1.5), None]);
        found.warns_once("cut off");
        scratch.shell(&format!("rm {name}"));
    }
}

#[test]
fn a_listing_is_never_matched_to_another_runs_file() {
    let scratch = with_one_mesh(&["P01/u_1.vtu", "P01/u_2.vtu", "P02/u_1.vtu", "u_2.vtu"]);
    let listings = [(0.5, "/old/P01/u_1.vtu"), (1.5, "/old/P01/u_2.vtu")];
    scratch.write("in/P02/u.pvd", pvd(&listings));
    let found = Found::of(&scratch);
    assert_eq!(found.tracks(), [("P01/u", 2), ("P02/u", 1), ("u", 1)]);
    found.warns_once("/old/P01/u_2.vtu, which is missing");

    scratch.shell("rm in/P02/u.pvd");
    scratch.write(
        "in/all.pvd",
        pvd(&[(0.5, "P01/u_1.vtu"), (1.5, "P03/u_2.vtu")]),
    );
    Found::of(&scratch).warns_once("P03/u_2.vtu, which is missing");
}

#[test]
fn a_copied_folder_uses_its_own_files() {
    let scratch = with_one_mesh(&["u_1.vtu", "u_2.vtu", "u_3.vtu"]);
    let paths = [1, 2, 3].map(|step| scratch.path(&format!("first/u_{step}.vtu")));
    let [a, b, c] = paths.each_ref().map(|path| path.to_str().unwrap());
    scratch.write("in/u.pvd", pvd(&[(0.5, a), (1.5, b), (2.5, c)]));
    scratch.shell("cp -r in first && rm in/u_3.vtu");
    Found::of(&scratch).has_times(&[0.5, 1.5]);
    assert_eq!(scratch.list("out"), ["u.pvd", "u_1.vtu", "u_2.vtu"]);
}

#[test]
fn what_an_index_leaves_out_joins_its_series_without_a_time() {
    let scratch = Scratch::with_folder("index-lists-part");
    let found = Found::of(&scratch);
    assert_eq!(found.tracks(), [("u", 6)]);
    assert_eq!(
        found.times(),
        [None, None, None, Some(0.3), Some(0.4), Some(0.5)]
    );
    found.warns_once("3 more file(s)");

    scratch.write("in/u.pvd", pvd(&[(0.5, "u_005.vtu")]));
    assert_eq!(Found::of(&scratch).tracks(), [("u", 6)]);

    let scratch = with_one_mesh(&["r_1/u_1.vtu", "r_1/u_2.vtu", "r_2/u_3.vtu"]);
    scratch.write("in/r_1/all.pvd", pvd(&[(0.5, "u_1.vtu")]));
    assert_eq!(Found::of(&scratch).tracks(), [("r_1/all", 2), ("r_2/u", 1)]);
    assert!(new_files(&scratch).is_empty());
}

#[test]
fn times_that_repeat_or_go_back_are_one_track() {
    let found = Found::of(&Scratch::with_folder("restart-repeats-times"));
    found.has_times(&[0.0, 0.1, 0.2, 0.3, 0.4, 0.3, 0.4, 0.5]);
    found.warns_once("at step 5, as after a restart");
    assert_eq!(
        Found::of(&Scratch::with_folder("rounded-times")).tracks(),
        [("sol", 5)]
    );

    for (files, times) in [
        (
            ["u_1.vtu", "u_2.vtu", "u_3.vtu", "u_4.vtu"],
            [1.0, 2.0, 1.0, 2.0],
        ),
        (
            ["u_1.vtu", "u_2.vtu", "u_3.vtu", "u_4.vtu"],
            [1.0, 1.0, 2.0, 2.0],
        ),
        (
            ["u_1.vtu", "u_2.vtu", "u_3.vtu", "u_4.vtu"],
            [1.0, 2.0, 1.5, 2.5],
        ),
        (
            ["u_1.vtu", "u_2.vtu", "again_1.vtu", "again_2.vtu"],
            [1.0, 2.0, 2.0, 3.0],
        ),
    ] {
        let scratch = with_one_mesh(&files);
        scratch.write(
            "in/u.pvd",
            pvd(&Vec::from_iter(times.into_iter().zip(files))),
        );
        Found::of(&scratch).has_times(&times);
    }
}

#[test]
fn some_steps_of_a_restarted_run_come_without_their_namesakes_in_time() {
    let scratch = Scratch::with_folder("restart-repeats-times");
    scratch.run("compress in -o a.nrf");
    scratch.run("decompress a.nrf -o some --steps 4:5");
    assert_eq!(scratch.list("some"), ["u.pvd", "u_004.vtu", "u_005.vtu"]);
    assert_eq!(scratch.text("some/u.pvd").matches(".vtu").count(), 2);
}

#[test]
fn an_index_in_the_order_of_the_alphabet_is_no_restart() {
    let scratch = with_one_mesh(&["u_1.vtu", "u_10.vtu", "u_2.vtu"]);
    scratch.write(
        "in/u.pvd",
        pvd(&[(1.0, "u_1.vtu"), (10.0, "u_10.vtu"), (2.0, "u_2.vtu")]),
    );
    Found::of(&scratch).has_times(&[1.0, 2.0, 10.0]);
}

#[test]
fn a_new_index_lists_only_the_later_of_a_restarts_files() {
    let scratch = Scratch::new();
    for (step, time) in [1.0, 2.0, 3.0, 2.0, 3.5].into_iter().enumerate() {
        scratch.write_step(&format!("in/u_{step}.vtu"), &timed(&cube(3), time));
    }
    let found = Found::of(&scratch);
    assert_eq!(found.tracks(), [("u", 5)]);
    found.warns_once("at step 3, as after a restart");
    let index = scratch.text("out/u.pvd");
    let is_listed = [0, 1, 2, 3, 4].map(|step| index.contains(&format!("u_{step}.vtu")));
    assert_eq!(is_listed, [true, false, false, true, true]);
}

#[test]
fn two_files_at_every_time_are_parts_or_ranks() {
    for (files, tracks) in [
        (
            ["a_1.vtu", "b_1.vtu", "a_2.vtu", "b_2.vtu"],
            &[("u", 2), ("u/1", 2)][..],
        ),
        (
            ["cap1_1.vtu", "cap2_1.vtu", "cap1_2.vtu", "cap2_2.vtu"],
            &[("u", 2), ("u/1", 2)],
        ),
        (
            ["a_1_0.vtu", "a_1_1.vtu", "a_2_0.vtu", "a_2_1.vtu"],
            &[("u", 2)],
        ),
    ] {
        let scratch = with_meshes(&files, |at| piece(at % 2, 3));
        let listings = Vec::from_iter([1.0, 1.0, 2.0, 2.0].into_iter().zip(files));
        scratch.write("in/u.pvd", pvd(&listings));
        let found = Found::of(&scratch);
        assert_eq!(found.tracks(), tracks);
        assert!(found.warnings.is_empty(), "{:?}", found.warnings);
    }
}

#[test]
fn a_killed_run_keeps_all_that_it_wrote() {
    for (folder, tracks, warning) in [
        (
            "killed-last-file-cut",
            &[("result", 4)][..],
            "result_050.vtu",
        ),
        (
            "killed-no-last-index",
            &[("solution", 3)],
            "solution-00002.0000.vtu",
        ),
        (
            "killed-piece-missing",
            &[("M", 2), ("M~2", 1)],
            "M_000000002_1.vtu",
        ),
        ("csv-named-vtk", &[("flow", 2)], "history_00001.vtk"),
    ] {
        let found = Found::of(&Scratch::with_folder(folder));
        assert_eq!(found.tracks(), tracks);
        found.warns_once(warning);
    }
}

#[test]
fn times_in_names_are_settled_by_the_files() {
    let found = Found::of(&Scratch::with_folder("time-folders"));
    assert_eq!(found.tracks(), [("postProcessing/surfaces/plane", 6)]);
    found.has_times(&[0.05f32, 0.1, 0.15, 0.2, 1.0, 1.05].map(f64::from));
    Found::of(&Scratch::with_folder("time-in-name")).has_times(&[0.0, 0.25, 0.5, 0.75]);

    let names = [
        "u_-0.5.vtu",
        "u_0.vtu",
        "u_1e-05.vtu",
        "u_0.25.vtu",
        "u_2.vtu",
    ];
    let moving = |at: usize| hexahedra([3; 3], |point| point.map(|k| k + 0.01 * at as f64));
    let found = Found::of(&with_meshes(&names, moving));
    assert_eq!(found.tracks(), [("u", 5)]);
    found.has_times(&[-0.5, 0.0, 1e-5, 0.25, 2.0]);

    for (files, name) in [
        (["u_t_0_000.vtu", "u_t_0_500.vtu", "u_t_1_000.vtu"], "u_t"),
        (["u_00_t0.0.vtu", "u_10_t0.5.vtu", "u_20_t1.0.vtu"], "u_t"),
    ] {
        let found = Found::of(&with_one_mesh(&files));
        assert_eq!(found.tracks(), [(name, 3)]);
        found.has_times(&[0.0, 0.5, 1.0]);
    }
    let found = Found::of(&with_one_mesh(&["u_1_t0.25.vtu", "u_2_t0.5.vtu"]));
    assert_eq!(found.tracks(), [("u_t", 2)]);

    let found = Found::of(&with_one_mesh(&["t0.00.vtu", "t0.25.vtu", "t0.50.vtu"]));
    found.has_times(&[0.0, 0.25, 0.5]);
}

#[test]
fn ranks_are_told_from_steps_by_their_meshes() {
    // Its two meshes fill the same cube.
    let scratch = Scratch::with_folder("rank-then-step");
    assert_eq!(
        Found::of(&scratch).tracks(),
        [("Fluid_0", 4), ("Fluid_1", 4)]
    );
    assert_eq!(
        new_files(&scratch),
        ["Fluid_0.vtk.series", "Fluid_1.vtk.series"]
    );

    // Its two meshes do not touch, and its indexes list nothing.
    let scratch = Scratch::with_folder("step-then-rank");
    assert_eq!(
        Found::of(&scratch).tracks(),
        [("M-Fluid.dt_r1", 3), ("M-Fluid.dt_r5", 3)]
    );

    for (pattern, name) in [
        ("out_S.0R.vtu", "out"),
        ("out.R.000S.vtu", "out"),
        ("out_S_R.vtu", "out"),
        ("u_pR_00000S.vtu", "u"),
        ("processorR/u_S.vtu", "u"),
        ("Cycle00000S/proc00000R.vtu", "Cycle"),
        ("M_S/M_S_R.vtu", "M/M"),
        ("u_R_0.S5.vtu", "u"),
        ("case_2npR_t000S.vtu", "case_2np_t"),
        ("u_t_S_R.vtu", "u_t"),
    ] {
        let scratch = with_meshes(&names(pattern, 3, 2), |at| piece(at % 2, 3));
        let found = Found::of(&scratch);
        assert_eq!(found.tracks(), [(name, 3)], "{pattern}");
        assert!(found.warnings.is_empty(), "{:?}", found.warnings);
        let index = scratch.text(&format!("out/{}", new_files(&scratch)[0]));
        assert_eq!(index.matches("part=\"1\"").count(), 3, "{index}");
    }
}

#[test]
fn names_that_nothing_settles_are_separate_tracks() {
    let scratch = with_one_mesh(&["u_0_0.vtu", "u_0_1.vtu", "u_1_0.vtu", "u_1_1.vtu"]);
    let found = Found::of(&scratch);
    assert_eq!(found.tracks().len(), 4);
    found.warns_once("two ways");
    assert!(new_files(&scratch).is_empty());

    let found = Found::of(&with_meshes(&["a_0.25.vtu", "a_0.5.vtu"], |at| {
        cube(3 + at)
    }));
    assert_eq!(found.tracks(), [("a_0.25", 1), ("a_0.5", 1)]);
    found.warns_once("may be a time");
}

#[test]
fn plain_names_give_the_series_its_name_and_steps() {
    for (files, name, numbers) in [
        (
            ["4-procs/r_999.VTU", "4-procs/r_1000.vtu"],
            "4-procs/r",
            [999, 1000],
        ),
        (
            ["case_20/internal.vtu", "case_100/internal.vtu"],
            "case/internal",
            [20, 100],
        ),
        (["a_ts_1_t_0.5.vtu", "a_ts_2_t_1.0.vtu"], "a_ts_t", [1, 2]),
        (["outlet1_10.vtu", "outlet1_20.vtu"], "outlet1", [10, 20]),
        (["mesh2.0001.vtu", "mesh2.0002.vtu"], "mesh2", [1, 2]),
        (["u1.vtu", "u2.vtu"], "u", [1, 2]),
        (["cuts/1/p.vtu", "cuts/2/p.vtu"], "cuts/p", [1, 2]),
        (["out.vtu.9", "out.vtu.10"], "out", [9, 10]),
    ] {
        let found = Found::of(&with_one_mesh(&files));
        assert_eq!(found.tracks(), [(name, 2)]);
        let steps = track(&found.archive, 0).steps();
        assert_eq!([steps[0].number, steps[1].number], numbers);
    }
    let scratch = Scratch::with_folder("step-after-extension");
    assert_eq!(Found::of(&scratch).tracks(), [("out", 3)]);
    assert_eq!(new_files(&scratch), ["out.vtk.series"]);
}

#[test]
fn partitions_are_pieces_and_blocks_are_tracks() {
    assert_eq!(
        Found::of(&Scratch::with_folder("vtpd-series")).tracks(),
        [("run", 3)]
    );
    assert_eq!(
        Found::of(&Scratch::with_folder("vtpc")).tracks(),
        [("run/0", 1), ("run/1", 1)]
    );

    let scratch = with_meshes(&["a/x.vtu", "a/y.vtu", "a/z.vtu"], |at| piece(at, 3));
    let [x, y, z] = [(0, "x"), (1, "y"), (0, "z")]
        .map(|(index, name)| format!("<DataSet index='{index}' file='a/{name}.vtu'/>"));
    scratch.write(
        "in/a.vtm",
        format!("<VTKFile><vtkMultiBlockDataSet><Piece name='fluid'>{x}{y}</Piece>{z}</vtkMultiBlockDataSet></VTKFile>"),
    );
    assert_eq!(Found::of(&scratch).tracks(), [("a/0", 1), ("a/fluid", 1)]);
    scratch.shell("rm in/a.vtm");
    scratch.write(
        "in/a.vthb",
        format!("<VTKFile><vtkOverlappingAMR><Block level='0'>{x}{y}</Block><Block level='1'>{z}</Block></vtkOverlappingAMR></VTKFile>"),
    );
    assert_eq!(
        Found::of(&scratch).tracks(),
        [("a/0/0", 1), ("a/0/1", 1), ("a/1/0", 1)]
    );
}

#[test]
fn an_index_of_parts_may_have_a_time() {
    let scratch = Scratch::with_folder("vtm-with-time");
    let found = Found::of(&scratch);
    assert_eq!(found.tracks(), [("r/a", 3), ("r/b", 3)]);
    found.has_times(&[0.1, 0.2, 0.1 + 0.2]);
    scratch.write("in/r.pvd", pvd(&[(5.0, "r_0.vtm"), (6.0, "r_1.vtm")]));
    Found::of(&scratch).has_times(&[5.0, 6.0, 0.1 + 0.2]);
    Found::of(&Scratch::with_folder("pvtu-with-strings")).has_times(&[0.25]);
}

#[test]
fn a_table_stays_in_its_index() {
    let scratch = Scratch::with_folder("table-in-vtm");
    let found = Found::of(&scratch);
    assert_eq!((found.tracks(), found.warnings.len()), (vec![("a", 1)], 0));
    scratch.run("decompress a.nrf -o some --track a");
    for name in ["a.vtm", "a/a_1.vtt"] {
        assert_eq!(
            scratch.read(&format!("some/{name}")),
            scratch.read(&format!("in/{name}"))
        );
    }
}

#[test]
fn patients_and_outlets_are_not_steps() {
    for (files, shares_mesh, names) in [
        (
            ["P01/result_100.vtu", "P02/result_100.vtu"],
            true,
            ["P01/result", "P02/result"],
        ),
        (
            ["patient_1/a.vtu", "patient_2/a.vtu"],
            true,
            ["patient_1/a", "patient_2/a"],
        ),
        (
            ["case3/a_10.vtu", "case4/a_20.vtu"],
            true,
            ["case3/a", "case4/a"],
        ),
        (["P01.vtu", "P02.vtu"], true, ["P01", "P02"]),
        (["1/a.vtu", "2/a.vtu"], false, ["1/a", "2/a"]),
        (["a_001.vtu", "a_002.vtu"], false, ["a_001", "a_002"]),
        (
            ["job_50/a.vtu", "job_60/a.vtu"],
            false,
            ["job_50/a", "job_60/a"],
        ),
        (
            ["patient_0047.vtu", "patient_2213.vtu"],
            false,
            ["patient_0047", "patient_2213"],
        ),
        (
            ["outlet1.vtu", "outlet2.vtu"],
            false,
            ["outlet1", "outlet2"],
        ),
        (
            ["outlet_1.vtu", "outlet_2.vtu"],
            false,
            ["outlet_1", "outlet_2"],
        ),
    ] {
        let scratch = with_meshes(&files, |at| cube(if shares_mesh { 3 } else { 3 + at }));
        let found = Found::of(&scratch);
        assert_eq!(found.tracks(), names.map(|name| (name, 1)));
        assert!(
            found.warnings.is_empty() && new_files(&scratch).is_empty(),
            "{files:?}"
        );
    }
}

#[test]
fn outlets_come_with_any_steps_of_their_run() {
    let files = ["u_1.vtu", "u_2.vtu", "outlet1.vtu", "outlet2.vtu"];
    let scratch = with_meshes(&files, |at| piece(at.max(1), 3));
    Found::of(&scratch);
    scratch.run("decompress a.nrf -o some --steps 2");
    assert_eq!(
        scratch.list("some"),
        ["outlet1.vtu", "outlet2.vtu", "u.pvd", "u_2.vtu"]
    );
}

#[test]
fn a_run_that_remeshes_at_every_step_is_one_series() {
    for files in [
        &names("iso_S.vtu", 6, 1),
        &names("iso_1S0.vtu", 6, 1),
        &names("iso000S.vtu", 2, 1),
        &names("step_S/iso.vtu", 2, 1),
    ] {
        let scratch = with_meshes(files, |at| cube(3 + at));
        assert!(Found::of(&scratch).tracks()[1].0.ends_with("iso~2"));
        assert_eq!(new_files(&scratch).len(), 1);
    }
    let scratch = Scratch::new();
    for step in 1..3 {
        scratch.write_step(
            &format!("in/iso{step}.vtu"),
            &timed(&cube(3 + step), step as f64),
        );
    }
    assert_eq!(Found::of(&scratch).tracks(), [("iso", 1), ("iso~2", 1)]);
}

#[test]
fn a_run_that_remeshes_now_and_then_is_one_series() {
    let scratch = with_meshes(&names("u_S.vtu", 4, 1), |at| cube([3, 4, 4, 5][at]));
    assert_eq!(
        Found::of(&scratch).tracks(),
        [("u", 1), ("u~2", 2), ("u~3", 1)]
    );
}

#[test]
fn only_meshes_that_fit_together_are_ranks() {
    type Body = fn(usize) -> Arc<Mesh>;
    fn row(rank: usize, stride: f64) -> Arc<Mesh> {
        hexahedra([5, 3, 3], |[x, y, z]| [x + stride * rank as f64, y, z])
    }
    let bodies: [(&str, Body, usize); 7] = [
        ("rounded", |rank| row(rank, 4.0 + 1e-7), 1),
        ("ghosts", |rank| row(rank, 3.0), 1),
        ("apart", |rank| row(rank, 5.0), 3),
        ("one apart", |rank| piece([0, 1, 3][rank], 3), 3),
        ("crossing", |rank| row(rank, 3.3), 3),
        ("refined", |rank| cube(3 + rank), 3),
        ("nested", |rank| hexahedra([3 + rank, 3, 3], |at| at), 3),
    ];
    let files = names("aorta_R_001S0.vtu", 2, 3);
    for (kind, body, count) in bodies {
        let scratch = with_meshes(&files, |at| body(at % 3));
        let steps = |found: Found| Vec::from_iter(found.tracks().iter().map(|track| track.1));
        assert_eq!(steps(Found::of(&scratch)), vec![2; count], "{kind}");
        scratch.write("in/u.pvd", pvd_at(&[1.0, 1.0, 1.0, 2.0, 2.0, 2.0], &files));
        assert_eq!(steps(Found::of(&scratch)), vec![2; count], "{kind}");
    }
}

#[test]
fn images_are_ranks_if_they_abut_or_have_ghost_layers() {
    for (stride, count) in [(4, 1), (5, 1), (3, 1), (1, 2), (7, 2)] {
        let scratch = Scratch::new();
        for (at, name) in names("in/u_R_0S0.vtk", 2, 2).iter().enumerate() {
            let origin = at % 2 * stride;
            let grid = format!(
                "DIMENSIONS {} 2 2\nORIGIN {origin} 0 0\nSPACING 1 1 1",
                5 + at % 2
            );
            let head = "# vtk DataFile Version 3.0\nu\nASCII\nDATASET STRUCTURED_POINTS";
            scratch.write(name, format!("{head}\n{grid}\n"));
        }
        let found = Found::of(&scratch);
        let is_apart = found.tracks().iter().any(|track| track.0 == "u_1");
        assert_eq!(1 + usize::from(is_apart), count, "{stride}");
    }
}

#[test]
fn particles_are_ranks_only_by_a_word() {
    let particles = |at: usize| cloud(&vec![[(at % 2) as f64, 0.0, 0.0]; 2 + at % 2]);
    for (pattern, count) in [("rankR/u_S.vtu", 1), ("u_R_S.vtu", 2)] {
        let scratch = with_meshes(&names(pattern, 2, 2), particles);
        assert_eq!(Found::of(&scratch).tracks().len(), count, "{pattern}");
    }
}

#[test]
fn meshes_of_one_time_are_never_steps() {
    for (stride, count) in [(1, 1), (2, 3)] {
        let scratch = Scratch::new();
        for (rank, name) in names("in/mesh_000R.vtu", 1, 3).iter().enumerate() {
            scratch.write_step(name, &timed(&piece(stride * rank, 3), 0.5));
        }
        let found = Found::of(&scratch);
        assert_eq!(found.tracks().len(), count);
        assert!(found.warnings.is_empty() && new_files(&scratch).is_empty());
    }
}

#[test]
fn a_number_on_a_word_is_a_label_beside_a_padded_counter() {
    let found = Found::of(&with_one_mesh(&names("re1R0_000S.vtu", 4, 2)));
    assert_eq!(found.tracks(), [("re100", 4), ("re110", 4)]);
    Found::of(&with_one_mesh(&names("u_1R0_000S.vtu", 4, 2))).warns_once("two ways");
}

#[test]
fn a_file_that_a_restart_overwrote_has_the_later_time() {
    let scratch = with_one_mesh(&names("u_S.vtu", 3, 1));
    let files = [0, 1, 2, 0].map(|step| format!("u_{step}.vtu"));
    scratch.write("in/u.pvd", pvd_at(&[0.0, 1.0, 2.0, 3.0], &files));
    let found = Found::of(&scratch);
    found.has_times(&[1.0, 2.0, 3.0]);
    found.warns_once("1 file(s), such as u_0.vtu, are listed again");
}

#[test]
fn pieces_stay_together_in_an_index_that_is_restarted_or_cut() {
    let files = names("u_R_S.vtu", 4, 2);
    let scratch = with_meshes(&files, |at| piece(at % 2, 3));
    let index = |times: [f64; 4]| pvd_at(times.map(|time| [time; 2]).as_flattened(), &files);
    for times in [[1.0, 2.0, 1.0, 2.0], [1.0, 2.0, 2.0, 3.0]] {
        scratch.write("in/u.pvd", index(times));
        let found = Found::of(&scratch);
        assert_eq!(found.tracks(), [("u", 4)]);
        found.has_times(&times);
    }
    let whole = index([1.0, 2.0, 3.0, 4.0]);
    scratch.write("in/u.pvd", &whole[..whole.find("u_1_3").unwrap()]);
    let found = Found::of(&scratch);
    assert_eq!(found.tracks(), [("u", 4)]);
    found.has_times(&[1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn a_restart_with_its_own_index_continues_the_track() {
    let files = names("u_S.vtu", 4, 1);
    let scratch = with_one_mesh(&files);
    scratch.write("in/u.pvd", pvd_at(&[1.0, 2.0], &files));
    for first in [1, 2] {
        let times = [1.0, 2.0, 3.0, 4.0];
        scratch.write("in/again.pvd", pvd_at(&times[first..], &files[first..]));
        let found = Found::of(&scratch);
        assert_eq!((found.tracks(), found.warnings.len()), (vec![("u", 4)], 0));
        found.has_times(&times);
    }
    scratch.write("in/again.pvd", pvd_at(&[1.0, 2.0], &files[2..]));
    assert_eq!(Found::of(&scratch).tracks(), [("again", 2), ("u", 2)]);
}

#[test]
fn files_with_different_arrays_at_every_time_are_parts() {
    let scratch = Scratch::new();
    let files = names("u00000S.vtu", 4, 1);
    for (at, name) in files.iter().enumerate() {
        let values = Array::new(1, &[1.0; 27]).unwrap();
        let step = Step::new(0, None, cube(3)).with(["u", "p"][at % 2], Place::Point, values);
        scratch.write_step(&format!("in/{name}"), &step);
    }
    scratch.write("in/u.pvd", pvd_at(&[1.0, 1.0, 2.0, 2.0], &files));
    let found = Found::of(&scratch);
    assert_eq!(found.tracks(), [("u", 2), ("u/1", 2)]);
    assert!(found.warnings.is_empty(), "{:?}", found.warnings);
}

#[test]
fn warnings_count_the_files_of_all_parts() {
    let files = [
        "a_1.vtu", "b_1.vtu", "a_2.vtu", "b_2.vtu", "a_3.vtu", "b_3.vtu",
    ];
    let scratch = with_one_mesh(&files);
    scratch.write("in/u.pvd", pvd_at(&[1.0, 1.0, 2.0, 2.0], &files));
    Found::of(&scratch).warns_once("2 more file(s)");
    scratch.shell("rm in/*_1.vtu");
    Found::of(&scratch).warns_once("a_1.vtu, which is missing; 2 of its files are");
}

#[test]
fn indexes_of_pieces_are_steps_however_the_mesh_is_shared_out() {
    let scratch = with_meshes(&names("u_S_R.vtu", 2, 2), |at| piece([0, 1, 1, 0][at], 3));
    for step in 0..2 {
        let pieces = format!("<Piece Source='u_{step}_0.vtu'/><Piece Source='u_{step}_1.vtu'/>");
        scratch.write(
            &format!("in/u_{step}.pvtu"),
            format!("<VTKFile>{pieces}</VTKFile>"),
        );
    }
    let found = Found::of(&scratch);
    assert_eq!(found.tracks().iter().map(|track| track.1).sum::<usize>(), 2);
}
