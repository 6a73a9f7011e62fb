//! Works cells out from the faces that OpenFOAM keeps in their place.

use itertools::Itertools;

use super::poly_mesh::RankMesh;
use crate::series::{CellKind, CellWriter};

/// The point that an edge joins to a `corner` of the `base`, and that is not in it.
fn above(corner: i64, base: &[i64], faces: &[Vec<i64>]) -> Option<i64> {
    let edges = faces
        .iter()
        .flat_map(|face| face.iter().circular_tuple_windows());
    let mut leaving = edges.filter(|&(&from, to)| from == corner && !base.contains(to));
    leaving.next().map(|(_, &to)| to)
}

/// The corners of a linear cell with these `faces`, which are wound outwards.
fn linear(faces: &[Vec<i64>]) -> Option<(CellKind, Vec<i64>)> {
    let having = |points: usize| faces.iter().filter(|face| face.len() == points).count();
    let (kind, base_size) = match (faces.len(), having(3), having(4)) {
        (4, 4, 0) => (CellKind::Tetrahedron, 3),
        (5, 4, 1) => (CellKind::Pyramid, 4),
        (5, 2, 3) => (CellKind::Wedge, 3),
        (6, 0, 6) => (CellKind::Hexahedron, 4),
        _ => return None,
    };
    let mut corners = faces.iter().find(|face| face.len() == base_size)?.clone();
    corners[1..].reverse();
    for at in 0..kind.corners() - base_size {
        corners.push(above(corners[at], &corners[..base_size], faces)?);
    }
    let is_face = |own: &&[usize]| {
        let has_corners = |face: &Vec<i64>| {
            face.len() == own.len() && own.iter().all(|&at| face.contains(&corners[at]))
        };
        faces.iter().any(has_corners)
    };
    let is_it = kind.faces().iter().all(is_face)
        && corners.iter().array_combinations().all(|[a, b]| a != b);
    is_it.then_some((kind, corners))
}

/// Adds those of a `rank`, whose points have these numbers in the whole mesh.
pub fn add_cells(rank: &RankMesh, points: &[u32], cells: &mut CellWriter) {
    // Each side of each face: its cell, the face, and whether the face is wound into the cell.
    let owned = rank
        .owners
        .iter()
        .zip(0u32..)
        .map(|(&cell, face)| (cell as u32, face, false));
    let faced = rank
        .neighbours
        .iter()
        .zip(0u32..)
        .map(|(&cell, face)| (cell as u32, face, true));
    let sides = owned.chain(faced).sorted_unstable().collect_vec();
    let mut rest = &sides[..];
    for cell in 0..rank.cells as u32 {
        let count = rest.iter().take_while(|(own, ..)| *own == cell).count();
        let outwards = |&(_, face, is_inwards): &(u32, u32, bool)| {
            let mut face = rank
                .face(face as usize)
                .iter()
                .map(|&point| points[point as usize].into())
                .collect_vec();
            if is_inwards {
                face.reverse();
            }
            face
        };
        let faces = rest
            .split_off(..count)
            .unwrap_or_default()
            .iter()
            .map(outwards)
            .collect_vec();
        match linear(&faces) {
            Some((kind, corners)) => cells.push(kind as u8, corners),
            None => cells.push_polyhedron(&faces),
        }
    }
}
