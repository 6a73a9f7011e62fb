//! What an index says counts, even where it is stale, cut off or restarted.

use nrf::{Array, Place, Step};

use super::{Found, names, new_files, piece, pvd, pvd_at, timed, with_meshes, with_one_mesh};
use crate::common::{Scratch, cube, track};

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
