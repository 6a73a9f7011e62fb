use std::sync::Arc;

use super::Joiner;
use super::join::Joined;
use crate::series::{
    Array, CellArray, CellGroup, Mesh, Place, Placement, Points, Polyhedra, Scalar, Step, Topology,
};

fn step(points: Points, topology: Topology) -> Step {
    Step::new(0, None, Arc::new(Mesh::new(points, topology).unwrap()))
}

/// A piece on `count` points along a line, with these lists.
fn listed(count: usize, lists: &[(&str, &[i64])]) -> Step {
    let mut topology = Topology::default();
    for (name, list) in lists {
        topology.set_named_list(name, list.to_vec().into());
    }
    let points = Vec::from_iter((0..3 * count).map(|at| at as f64));
    step(Points::Listed(Arc::new(array(3, &points))), topology)
}

fn array(components: usize, values: &[f64]) -> Array {
    Array::new(components, values).unwrap()
}

/// Joins them, and checks that each is cut out again as it was.
fn joined(pieces: &[Step]) -> Option<Step> {
    let Joined { step, cuts } = Joiner::default().join(&Vec::from_iter(pieces))?;
    for (piece, cut) in pieces.iter().zip(cuts) {
        assert!(cut.region.holds(&step.mesh, &piece.mesh));
        for (key, original) in &piece.arrays {
            let mut arrays = step.arrays.iter();
            let (_, whole) = arrays
                .find(|(other, _)| other == cut.joined_key(key))
                .unwrap();
            assert_eq!(cut.array(key, whole).unwrap(), *original);
        }
    }
    Some(step)
}

fn tetrahedron() -> Step {
    listed(
        4,
        &[
            ("Cells/connectivity", &[0, 1, 2, 3]),
            ("Cells/offsets", &[4]),
            ("Cells/types", &[10]),
        ],
    )
}

#[test]
fn polydata_numbers_its_cells_group_by_group() {
    let piece = |values: [f64; 2]| {
        let lists: [(_, &[i64]); 4] = [
            ("Lines/connectivity", &[0, 1]),
            ("Lines/offsets", &[2]),
            ("Polys/connectivity", &[0, 1, 2]),
            ("Polys/offsets", &[3]),
        ];
        listed(3, &lists).with("c", Place::Cell, array(1, &values))
    };
    let whole = joined(&[piece([1.0, 2.0]), listed(0, &[]), piece([3.0, 4.0])]).unwrap();
    assert_eq!(whole.arrays[0].1.to_f64(), [1.0, 3.0, 2.0, 4.0]);
    let polygons = CellArray {
        ends: vec![3, 6].into(),
        nodes: (0..6).collect(),
    };
    assert_eq!(*whole.mesh.topology().group(CellGroup::Polys), polygons);
}

#[test]
fn polyhedra_keep_their_faces_beside_pieces_without_any() {
    const STREAM: &[i64] = &[2, 3, 0, 1, 2, 3, 1, 2, 3];
    let cell: [(_, &[i64]); 3] = [
        ("Cells/connectivity", &[0, 1, 2, 3]),
        ("Cells/offsets", &[4]),
        ("Cells/types", &[42]),
    ];
    let spellings: [&[(_, &[i64])]; 3] = [
        &[("Cells/faces", STREAM), ("Cells/faceoffsets", &[9])],
        &[("Cells/connectivity", STREAM), ("Cells/offsets", &[9])],
        &[
            ("Cells/face_connectivity", &[0, 1, 2, 1, 2, 3]),
            ("Cells/face_offsets", &[3, 6]),
            ("Cells/polyhedron_to_faces", &[0, 1]),
            ("Cells/polyhedron_offsets", &[2]),
        ],
    ];
    let pieces = spellings.map(|faces| listed(4, &[&cell, faces].concat()));
    for piece in &pieces {
        let whole = joined(&[piece.clone(), tetrahedron(), piece.clone()]).unwrap();
        let polyhedra = Polyhedra::of(&whole.mesh).unwrap().unwrap();
        assert_eq!(polyhedra.cell_starts, [0, 2, 2, 4]);
        assert_eq!(polyhedra.nodes, [0, 1, 2, 1, 2, 3, 8, 9, 10, 9, 10, 11]);
    }
    assert!(joined(&pieces).is_none());
}

#[test]
fn the_pieces_of_a_grid_fill_its_extent_or_stay_apart() {
    let piece = |first: i64, values: [f64; 4], ghosts: [u8; 4]| {
        let extent = [first, first + 1, 0, 1, 0, 0];
        let lattice = Placement::PLAIN.lattice(extent).unwrap();
        step(
            Points::Lattice(Arc::new(lattice)),
            Topology::of_grid(extent),
        )
        .with("p", Place::Point, array(1, &values))
        .with("ghost", Place::Point, Array::new(1, &ghosts).unwrap())
    };
    let left = piece(0, [1.0, 2.0, 4.0, 5.0], [0; 4]);
    let whole = joined(&[left.clone(), piece(1, [2.0, 3.0, 5.0, 6.0], [1, 0, 1, 0])]).unwrap();
    assert_eq!(whole.mesh.topology().extent(), Some([0, 2, 0, 1, 0, 0]));
    assert_eq!(whole.arrays[0].1.to_f64(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(whole.arrays[1].0.place, Place::Field);

    let disagreeing = piece(1, [2.5, 3.0, 5.0, 6.0], [0; 4]);
    let beyond_a_gap = piece(2, [0.0; 4], [0; 4]);
    assert!(joined(&[left.clone(), disagreeing]).is_none());
    assert!(joined(&[left, beyond_a_gap]).is_none());
}

#[test]
fn arrays_that_do_not_follow_the_mesh_are_kept_for_each_piece() {
    let piece = |rank: f64, names: &str| {
        let names = Array::from_bytes(Scalar::String, 1, names.into()).unwrap();
        tetrahedron()
            .with("time", Place::Field, array(1, &[0.5]))
            .with("rank", Place::Field, array(1, &[rank]))
            .with("name", Place::Cell, names)
    };
    let whole = joined(&[piece(0.0, "a\0"), piece(1.0, "bc\0")]).unwrap();
    assert_eq!(whole.array("time", Place::Field).unwrap().to_f64(), [0.5]);
    assert_eq!(
        whole.array("rank", Place::Field).unwrap().to_f64(),
        [0.0, 1.0]
    );
    assert_eq!(
        whole.array("name", Place::Cell).unwrap().bytes(),
        b"a\0bc\0"
    );

    let with_a_field = tetrahedron().with("p", Place::Cell, array(1, &[0.5]));
    assert!(joined(&[with_a_field, tetrahedron()]).is_none());
}
