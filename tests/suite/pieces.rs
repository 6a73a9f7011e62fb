//! The pieces of a step are one track, and come back as they were.

use std::collections::HashMap;

use nrf::{Archive, Array, Options, Place, Step};

use crate::common::*;

/// The part of a unit cube between these layers of its 8, moved along x by `shift`.
fn slab(first: usize, last: usize, shift: f64, number: i64) -> Step {
    let position = |[x, y, z]: [f64; 3]| [x / 8.0 + shift, y / 8.0, (z + first as f64) / 8.0];
    flow(&hexahedra([9, 9, last - first + 1], position), number)
}

fn write_pieces(scratch: &Scratch, number: i64, pieces: &[Step]) {
    let mut index = String::from("<VTKFile type='PUnstructuredGrid'><PUnstructuredGrid>");
    for (rank, piece) in pieces.iter().enumerate() {
        let name = format!("u_{number}/u_{number}_{rank}.vtu");
        scratch.write_step(&format!("in/{name}"), piece);
        index += &format!("<Piece Source='{name}'/>");
    }
    index += "</PUnstructuredGrid></VTKFile>";
    scratch.write(&format!("in/u_{number}.pvtu"), index);
}

/// Four steps in three pieces, whose points move by `speed` at each.
fn run_in_pieces(speed: f64) -> Scratch {
    let scratch = Scratch::new();
    for number in 0..4 {
        let piece = |(first, last)| slab(first, last, speed * number as f64, number);
        write_pieces(&scratch, number, &[(0, 2), (2, 7), (7, 8)].map(piece));
    }
    scratch
}

fn assert_shared_nodes_are_equal(steps: &[Step]) {
    let mut seen = HashMap::new();
    let mut shared = 0;
    for step in steps {
        let pressure = step.array("Pressure", Place::Point).unwrap().to_f64();
        for (position, value) in step.mesh.points().positions().into_iter().zip(pressure) {
            if let Some(other) = seen.insert(position.map(f64::to_bits), value) {
                assert_eq!(value, other, "{position:?}");
                shared += 1;
            }
        }
    }
    assert!(shared > 0);
}

#[test]
fn pieces_are_one_track_whether_or_not_they_move() {
    for speed in [0.0, 0.01] {
        let scratch = run_in_pieces(speed);
        let archive = scratch.round_trip("");
        assert_eq!(track_names(&archive), ["u"]);
        assert_eq!(step_at(&archive, 3).unwrap().mesh.points().count(), 81 * 11);
        let restored = [0, 1, 2].map(|rank| scratch.step(&format!("out/u_3/u_3_{rank}.vtu")));
        assert_eq!(restored[1].mesh, scratch.step("in/u_3/u_3_1.vtu").mesh);
        assert_shared_nodes_are_equal(&restored);
    }
}

#[test]
fn no_value_leaves_the_extremes_of_its_own_piece() {
    let extremes = |step: &Step| {
        let values = step.arrays[0].1.to_f64();
        [f64::min, f64::max].map(|outer| values.iter().copied().reduce(outer).unwrap())
    };
    // The last piece has no range at all, and the one before it far less than the bound.
    let pressure = |[x, y, z]: [f64; 3]| [0.3 + (0.75 - z).max(0.0).powi(8) * 1e4 * (1.0 + x * y)];
    for bound in ["5", "1%", "pointwise:5%"] {
        let scratch = Scratch::new();
        let pieces = [(0, 3), (3, 5), (5, 6), (6, 8)].map(|(first, last)| {
            let mesh = slab(first, last, 0.0, 0).mesh;
            Step::new(0, None, mesh.clone()).with(
                "Pressure",
                Place::Point,
                sampled(&mesh, pressure),
            )
        });
        write_pieces(&scratch, 0, &pieces);
        scratch.round_trip(&format!("--bound {bound}"));
        let restored = [0, 1, 2, 3].map(|rank| scratch.step(&format!("out/u_0/u_0_{rank}.vtu")));
        assert_ne!(restored[0].arrays, pieces[0].arrays);
        assert_shared_nodes_are_equal(&restored);
        for (restored, piece) in restored.iter().zip(&pieces) {
            let ([low, high], [least, most]) = (extremes(restored), extremes(piece));
            assert!(least <= low && high <= most, "{bound}: {low} to {high}");
        }
    }
}

#[test]
fn shared_nodes_stay_equal_where_the_mesh_is_cut_into_blocks() {
    // Blocks are cut across the long side, in the very plane that the two pieces share.
    let half = |start: f64| {
        hexahedra([25, 25, 31], |[x, y, z]| {
            [x / 24.0, y / 24.0, start + z / 15.0]
        })
    };
    let scratch = Scratch::new();
    write_pieces(&scratch, 1, &[0.0, 2.0].map(|start| flow(&half(start), 1)));
    let options = with!(Options::default(), effort = nrf::options::Effort::Fast);
    nrf::compress_files(&[scratch.path("in")], &scratch.path("a.nrf"), &options).unwrap();
    let archive = Archive::open(scratch.path("a.nrf")).unwrap();
    assert_shared_nodes_are_equal(&[step_at(&archive, 1).unwrap()]);
}

#[test]
fn the_check_blames_only_the_piece_that_differs_and_takes_any_of_them() {
    let scratch = run_in_pieces(0.0);
    scratch.run("compress in -o a.nrf");
    scratch.shell("rm in/u_0/u_0_0.vtu in/u_0/u_0_2.vtu in/u_1/u_1_1.vtu");
    scratch.run("verify a.nrf --against in");

    scratch.write_step("in/u_2/u_2_1.vtu", &slab(2, 7, 0.0, 3));
    scratch.write_step("in/u_3/u_3_2.vtu", &slab(6, 7, 0.0, 3));
    let report = scratch.json("verify a.nrf --against in");
    let files = report["against"]["files"].as_object().unwrap();
    let differing = files.iter().filter(|(_, file)| file["status"] == "differs");
    let names: Vec<_> = differing.map(|(name, _)| name).collect();
    assert_eq!(names, ["u_2/u_2_1.vtu", "u_3/u_3_2.vtu"]);
}

#[test]
fn pieces_are_restored_in_part_and_merged() {
    let scratch = run_in_pieces(0.0);
    scratch.run("compress in -o first.nrf --steps 0:1");
    scratch.run("compress in -o second.nrf --steps 2:3");
    scratch.run("merge first.nrf second.nrf -o a.nrf");
    scratch.run("verify a.nrf --against in");
    scratch.run("decompress a.nrf -o out --steps 2:2 --fields Pressure");
    let written = [
        "u_2/u_2_0.vtu",
        "u_2/u_2_1.vtu",
        "u_2/u_2_2.vtu",
        "u_2.pvtu",
    ];
    assert_eq!(scratch.list("out"), written);
    let piece = scratch.step("out/u_2/u_2_2.vtu");
    let [(_, restored)] = &piece.arrays[..] else {
        panic!("{:?}", piece.arrays);
    };
    assert!(worst_error(restored, &slab(7, 8, 0.0, 2).arrays[0].1) < 0.003);
}

#[test]
fn pieces_with_other_fields_stay_apart() {
    let scratch = Scratch::new();
    let mut bare = slab(4, 8, 0.0, 0);
    bare.arrays.pop();
    write_pieces(&scratch, 0, &[slab(0, 4, 0.0, 0), bare]);
    assert_eq!(track_names(&scratch.round_trip("")), ["u", "u#2"]);
}

/// Steady flow through the layers `first..=last` of a duct, which are `shift` out of place.
fn duct(first: usize, last: usize, shift: f64) -> Step {
    let position = |[x, y, z]: [f64; 3]| [x / 4.0, y / 4.0, z + first as f64 + shift];
    let mesh = hexahedra([5, 5, last - first + 1], position);
    let velocity = sampled(&mesh, |[x, y, _]| [0.0, 0.0, x * (1.0 - x) * y * (1.0 - y)]);
    let pressure = sampled(&mesh, |[_, _, z]| [100.5 - z]);
    Step::new(0, None, mesh)
        .with("Velocity", Place::Point, velocity)
        .with("Pressure", Place::Point, pressure)
}

/// The halves of the duct. The first has a layer of ghost cells, whose far nodes were never filled.
fn with_empty_ghosts() -> [Step; 2] {
    let flags = |owned: usize, ghosts: usize| {
        Array::new(1, &[vec![0u8; 16 * owned], vec![1; 16 * ghosts]].concat()).unwrap()
    };
    let mut near = duct(0, 5, 0.0);
    for (_, array) in &mut near.arrays {
        let mut values = array.to_f64();
        values[5 * 25 * array.components()..].fill(0.0);
        *array = Array::new(array.components(), &values).unwrap().into();
    }
    [
        near.with("vtkGhostType", Place::Cell, flags(4, 1)),
        duct(4, 8, 0.0).with("vtkGhostType", Place::Cell, flags(4, 0)),
    ]
}

fn stored_exactly(pieces: &[Step]) -> Scratch {
    let scratch = Scratch::new();
    write_pieces(&scratch, 0, pieces);
    scratch.run("compress in -o a.nrf --bound 0");
    scratch
}

#[test]
fn a_report_on_pieces_is_that_on_the_whole() {
    let report =
        |pieces: &[Step]| stored_exactly(pieces).json("report a.nrf -o a.html --viscosity 0.04");
    let whole = report(&[duct(0, 8, 0.0)]);
    assert_eq!(whole["caps"].as_array().unwrap().len(), 2);
    let abutting = [duct(0, 4, 0.0), duct(4, 8, 0.0)];
    let overlapping = [duct(0, 5, 0.0), duct(3, 8, 0.0)];
    for pieces in [abutting, overlapping, with_empty_ghosts()] {
        let pieced = report(&pieces);
        for figure in ["notes", "caps", "wall"] {
            assert_eq!(pieced[figure], whole[figure]);
        }
    }
    let rounded = report(&[duct(0, 4, 0.0), duct(4, 8, 5e-7)]);
    assert_eq!(rounded["caps"].as_array().unwrap().len(), 2);
    assert_eq!(rounded["notes"], whole["notes"]);
}

#[test]
fn ghost_cells_are_not_probed_and_stay_marked() {
    let scratch = stored_exactly(&with_empty_ghosts());
    scratch.run("probe a.nrf --point 0.5,0.5,4.5 --fields Pressure -o p.csv");
    assert!(
        scratch.text("p.csv").trim_end().ends_with(",96"),
        "{}",
        scratch.text("p.csv")
    );
    scratch.run("decompress a.nrf -o out --fields Pressure");
    assert!(
        scratch
            .step("out/u_0/u_0_0.vtu")
            .array("vtkGhostType", Place::Cell)
            .is_some()
    );
}
