//! The numbers in names are steps, times, ranks or labels, as the files bear out.

use std::sync::Arc;

use nrf::Mesh;

use super::{Found, names, new_files, piece, pvd_at, timed, with_meshes, with_one_mesh};
use crate::common::{Scratch, cloud, cube, hexahedra, track};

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
