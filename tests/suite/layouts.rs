//! How solvers spread results over files.

use nrf::results::Summary;
use nrf::{Array, Place, Step};

use crate::common::{Scratch, cube, fixture, flow, hexahedra, track, track_names, worst_error};

fn numbers(archive: &nrf::Archive, index: usize) -> Vec<i64> {
    let steps = track(archive, index).steps();
    steps.iter().map(|step| step.number).collect()
}

#[test]
fn a_series_sorts_by_number_and_gains_an_index() {
    let scratch = Scratch::new();
    scratch.write_series([998, 999, 1000, 1001, 1005]);
    assert!(
        scratch
            .run("compress in -o b.nrf")
            .contains("gap(s), the first from 1001 to 1005")
    );
    assert_eq!(
        numbers(&scratch.round_trip("--dt 0.5"), 0),
        [998, 999, 1000, 1001, 1005]
    );
    assert!(
        scratch
            .text("out/result.pvd")
            .contains("timestep=\"499.5\" part=\"0\" file=\"result_999.vtu\"")
    );
    scratch.run("decompress a.nrf -o some --steps 999:1001:2 --fields Velocity");
    assert_eq!(
        scratch.list("some"),
        ["result.pvd", "result_1001.vtu", "result_999.vtu"]
    );
    assert_eq!(scratch.step("some/result_999.vtu").arrays.len(), 1);
}

#[test]
fn the_stenosis_goes_in_combined_and_comes_out_either_way() {
    let scratch = Scratch::new();
    scratch.write(
        "in/all_results.vtu",
        std::fs::read(fixture("stenosis/all_results.vtu")).unwrap(),
    );
    let archive = scratch.round_trip("--bound velocity=0.5 --exact-steps last");
    assert_eq!(
        (track(&archive, 0).steps().len(), scratch.list("out")),
        (48, vec!["all_results.vtu".into()])
    );
    assert!(Summary::of(&archive).bytes.total < 260_000);
    scratch.run("decompress a.nrf -o series --layout series --steps 380:");
    assert_eq!(
        scratch.list("series"),
        [
            "all_results.pvd",
            "all_results_00380.vtu",
            "all_results_00384.vtu"
        ]
    );
    let original = scratch.step("in/all_results.vtu");
    let error = |step: i32| {
        worst_error(
            original
                .array(&format!("velocity_00{step}"), Place::Point)
                .unwrap(),
            scratch
                .step(&format!("series/all_results_00{step}.vtu"))
                .array("velocity", Place::Point)
                .unwrap(),
        )
    };
    assert!(error(380) > 0.0 && error(380) <= 0.5 && error(384) == 0.0);
    assert!(
        scratch
            .text("series/all_results_00380.vtu")
            .contains("Vectors=\"velocity\"")
    );
}

#[test]
fn a_suffix_is_a_step_only_with_padding_and_in_a_lone_file() {
    let scratch = Scratch::new();
    let values = || Array::new(1, &[0.5; 8]).unwrap();
    let named = |names: &[&str]| {
        names
            .iter()
            .fold(Step::new(0, None, cube(2)), |step, name| {
                step.with(name, Place::Point, values())
            })
    };
    let fields = || {
        Summary::of(&scratch.round_trip("")).tracks[0]
            .fields
            .iter()
            .map(|field| field.label.clone())
            .collect::<Vec<_>>()
    };
    scratch.write_step("in/a_1.vtu", &named(&["Stress_11", "Stress_22", "f_13288"]));
    assert_eq!(fields(), ["Stress_11", "Stress_22", "f_13288"]);
    scratch.write_step("in/a_1.vtu", &named(&["p_00010", "p_00020", "p_avg"]));
    assert_eq!(fields(), ["p", "p_avg"]);
    scratch.write_step("in/a_2.vtu", &named(&["p_00010"]));
    assert_eq!(fields(), ["p_00010", "p_00020", "p_avg"]);
}

#[test]
fn indexes_outrank_names_and_come_back_whole_or_narrowed() {
    let scratch = Scratch::new();
    let mut collection = String::new();
    for (time, name) in [("0.25", "z"), ("0.5", "a")] {
        (0..2).for_each(|rank| {
            scratch.write_step(
                &format!("in/{name}/part_0.{rank}.vtu"),
                &flow(&cube(3 + rank), 1),
            )
        });
        let pieces: String = (0..2)
            .map(|rank| format!("<Piece Source='{name}\\part_0.{rank}.vtu'/>"))
            .collect();
        scratch.write(&format!("in/{name}.pvtu"), format!("<VTKFile><PUnstructuredGrid><PPointData><PDataArray Name='Pressure'/><PDataArray Name='Velocity'/></PPointData>{pieces}</PUnstructuredGrid></VTKFile>"));
        collection += &format!("<DataSet timestep='{time}' file='{name}.pvtu'/>");
    }
    scratch.write(
        "in/run.pvd",
        format!("<VTKFile><Collection>{collection}</Collection></VTKFile>"),
    );
    let archive = scratch.round_trip("");
    assert_eq!(
        (track_names(&archive), track(&archive, 0).steps()[1].time),
        (vec!["run"], Some(0.5))
    );
    assert_eq!(
        (scratch.list("in"), scratch.read("in/run.pvd")),
        (scratch.list("out"), scratch.read("out/run.pvd"))
    );

    scratch.run("decompress a.nrf -o some --steps 1:1 --fields Pressure");
    assert_eq!(
        scratch.list("some"),
        ["a/part_0.0.vtu", "a/part_0.1.vtu", "a.pvtu", "run.pvd"]
    );
    assert!(
        !scratch.text("some/run.pvd").contains("z.pvtu")
            && !scratch.text("some/a.pvtu").contains("Velocity")
    );
    let unindexed = scratch.run("compress in/a -o b.nrf");
    assert!(
        unindexed.contains("two ways: as time 0.0") && unindexed.contains("separate tracks"),
        "{unindexed}"
    );
    std::fs::remove_file(scratch.path("in/z/part_0.1.vtu")).unwrap();
    assert!(
        scratch
            .run("compress in -o c.nrf")
            .contains("z.pvtu: it lists z/part_0.1.vtu, which is missing")
    );
    scratch.round_trip("");
}

#[test]
fn blocks_under_a_series_index_become_tracks() {
    let scratch = Scratch::new();
    for step in [100, 200] {
        for block in ["internal", "wall"] {
            scratch.write_step(
                &format!("in/case_{step}/{block}.vtu"),
                &flow(&cube(block.len()), step),
            );
        }
        let blocks = format!(
            "<DataSet name='internal' file='case_{step}/internal.vtu'/><Block name='boundary'><DataSet name='wall' file='case_{step}/wall.vtu'/></Block>"
        );
        scratch.write(
            &format!("in/case_{step}.vtm"),
            format!("<VTKFile><vtkMultiBlockDataSet>{blocks}</vtkMultiBlockDataSet></VTKFile>"),
        );
    }
    scratch.write(
        "in/case.vtm.series",
        r#"{"files": [{"name": "case_100.vtm", "time": 1}, {"name": "case_200.vtm", "time": 2}]}"#,
    );
    let archive = scratch.round_trip("");
    assert_eq!(
        (track_names(&archive), numbers(&archive, 0)),
        (vec!["case/boundary/wall", "case/internal"], vec![100, 200])
    );
    scratch.fails(
        "probe a.nrf --node 0 --fields Pressure -o p.csv",
        2,
        &[
            "Pressure in track case/boundary/wall",
            "Pressure in track case/internal",
        ],
    );
    scratch.run("decompress a.nrf -o some --track case/internal");
    assert_eq!(scratch.list("some").len(), 5);
}

#[test]
fn points_may_move_a_run_may_remesh_and_arrays_may_come_and_go() {
    let scratch = Scratch::new();
    for number in 0..6 {
        let side = if number < 4 { 5 } else { 6 };
        let step = flow(
            &hexahedra([side; 3], |at| at.map(|k| k * 0.2 + 0.01 * number as f64)),
            number,
        )
        .with(
            "TimeValue",
            Place::Field,
            Array::new(1, &[number as f64 / 4.0]).unwrap(),
        );
        scratch.write_step(
            &format!("in/r_{number}.vtu"),
            &if number == 0 {
                step.with(
                    "Domain_ID",
                    Place::Cell,
                    Array::new(1, &[7i32; 64]).unwrap(),
                )
            } else {
                step
            },
        );
    }
    let archive = scratch.round_trip("");
    assert_eq!(
        (track_names(&archive), track(&archive, 1).steps()[1].time),
        (vec!["r", "r~2"], Some(1.25))
    );
    assert_eq!(
        archive.mesh(track(&archive, 0), 3).unwrap(),
        scratch.step("in/r_3.vtu").mesh
    );
    assert_eq!(archive.field(None, "Domain_ID").unwrap().steps(), [0]);
}

#[test]
fn a_referred_mesh_is_found_or_asked_for() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    scratch.write_step("meshes/m.vtu", &Step::new(0, None, cube(7)));
    scratch.write_step("other.vtu", &Step::new(0, None, cube(3)));
    scratch.fails(
        "compress in -o a.nrf --mesh other.vtu",
        2,
        &["other.vtu", "343 points"],
    );
    assert_eq!(
        Summary::of(&scratch.round_trip("--mesh meshes/m.vtu"))
            .bytes
            .mesh,
        0
    );
    std::fs::rename(scratch.path("meshes"), scratch.path("moved")).unwrap();
    scratch.fails(
        "decompress a.nrf -o back",
        1,
        &["meshes/m.vtu", "343 points", "--mesh"],
    );
    scratch.fails(
        "verify a.nrf --mesh other.vtu",
        1,
        &["another mesh", "343 points"],
    );
    scratch.run("compress in -o whole.nrf");
    for mesh in ["moved/m.vtu", "whole.nrf"] {
        scratch.run(&format!("verify a.nrf --against in --mesh {mesh}"));
    }
}

#[test]
fn a_grid_may_be_offered_as_the_mesh_of_its_own_results() {
    let scratch = Scratch::new();
    let image = "# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 1 1\n\
                 POINT_DATA 2\nSCALARS p float\nLOOKUP_TABLE default\n0.5 1.5\n";
    scratch.write("in/a.vtk", image);
    scratch.run("compress in -o first.nrf");
    scratch.run("compress in -o second.nrf --mesh first.nrf");
    scratch.run("verify second.nrf --against in");
}
