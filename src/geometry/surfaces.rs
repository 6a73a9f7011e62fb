//! The boundary of a mesh's solid cells, and its cells of fewer dimensions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Result, bail};
use crate::series::{CellKind, CellList, vtk_type};

/// A face that only one solid cell has.
pub struct BoundaryFace {
    pub nodes: Vec<u32>,
    pub cell: usize,
}

/// The linear kind that the corners of a quadratic or Lagrange cell form.
fn kind_beneath(cell_type: u8) -> Option<CellKind> {
    match cell_type {
        22 | 34 | 69 => Some(CellKind::Triangle),
        23 | 28 | 70 => Some(CellKind::Quad),
        24 | 71 => Some(CellKind::Tetrahedron),
        25 | 29 | 33 | 72 => Some(CellKind::Hexahedron),
        26 | 32 | 73 => Some(CellKind::Wedge),
        27 | 37 => Some(CellKind::Pyramid),
        _ => None,
    }
}

pub(super) fn straightened(cell_type: u8, nodes: &[u32]) -> Option<(CellKind, Vec<u32>)> {
    match kind_beneath(cell_type) {
        Some(kind) => Some((kind, nodes.get(..kind.corners())?.to_vec())),
        None => CellKind::of(cell_type, nodes),
    }
}

/// Whether a cell is a linear solid.
pub fn is_volume(cell_type: u8, nodes: &[u32]) -> bool {
    CellKind::of(cell_type, nodes).is_some_and(|(kind, _)| !kind.faces().is_empty())
}

/// A face's corners. A triangle's last is [`NO_CORNER`].
type Corners = [u32; 4];
const NO_CORNER: u32 = u32::MAX;

fn faces_of(cells: &CellList, cell: usize) -> impl Iterator<Item = Corners> {
    let (cell_type, nodes) = cells.get(cell);
    let solid = straightened(cell_type, nodes).into_iter();
    solid.flat_map(|(kind, corners)| {
        kind.faces().iter().map(move |face| {
            [0, 1, 2, 3].map(|at| face.get(at).map_or(NO_CORNER, |&corner| corners[corner]))
        })
    })
}

fn sorted(mut corners: Corners) -> Corners {
    corners.sort_unstable();
    corners
}

/// For each node, whether it is the lowest corner of a face of the boundary. The hashes of a face
/// that two cells share cancel, so no table of all faces is needed.
fn leads_an_open_face(cells: &CellList) -> Vec<bool> {
    let nodes = cells
        .nodes
        .par_iter()
        .max()
        .map_or(0, |&last| last as usize + 1);
    let sums = Vec::from_iter((0..nodes).map(|_| AtomicU64::new(0)));
    (0..cells.types.len()).into_par_iter().for_each(|cell| {
        for face in faces_of(cells, cell).map(sorted) {
            let hash = xxh3_64(bytemuck::cast_slice(&face));
            sums[face[0] as usize].fetch_xor(hash, Ordering::Relaxed);
        }
    });
    sums.into_iter().map(|sum| sum.into_inner() != 0).collect()
}

/// The faces that only one solid cell has, by cell. Curved cells count by their corners.
pub fn boundary(cells: &CellList) -> Result<Vec<BoundaryFace>> {
    let mut types = cells.types.iter();
    if let Some(cell) = types.position(|&own| own == vtk_type::POLYHEDRON) {
        bail!(
            Input,
            "cell {cell} is a polyhedron, whose boundary is not supported"
        );
    }
    let is_leading = leads_an_open_face(cells);
    let may_be_open = |&(_, face): &(usize, Corners)| is_leading[sorted(face)[0] as usize];
    let candidates: Vec<_> = (0..cells.types.len())
        .into_par_iter()
        .flat_map_iter(|cell| faces_of(cells, cell).map(move |face| (cell, face)))
        .filter(may_be_open)
        .collect();
    // A face's second cell takes it out again.
    let mut open = HashMap::new();
    for (cell, wound) in candidates {
        if open.remove(&sorted(wound)).is_none() {
            open.insert(sorted(wound), (cell, wound));
        }
    }
    let mut faces: Vec<_> = open.into_values().collect();
    faces.sort_unstable();
    let face = |(cell, wound): (usize, Corners)| BoundaryFace {
        nodes: wound
            .into_iter()
            .filter(|&node| node != NO_CORNER)
            .collect(),
        cell,
    };
    Ok(faces.into_iter().map(face).collect())
}

/// The surface cells as polygons. Strips are cut into triangles.
pub fn polygons(cells: &CellList) -> Vec<Vec<u32>> {
    let mut polygons = Vec::new();
    for (cell_type, nodes) in cells.iter() {
        match straightened(cell_type, nodes) {
            Some((CellKind::Triangle | CellKind::Quad, corners)) => polygons.push(corners),
            _ if cell_type == vtk_type::POLYGON && nodes.len() > 4 => polygons.push(nodes.to_vec()),
            _ if cell_type == vtk_type::STRIP => polygons.extend(triangles_of_strip(nodes)),
            _ => {}
        }
    }
    polygons
}

/// Every other triangle is turned over, so that all face one way.
fn triangles_of_strip(nodes: &[u32]) -> impl Iterator<Item = Vec<u32>> {
    let triangles = nodes.windows(3).enumerate();
    triangles.map(|(at, three)| vec![three[at % 2], three[1 - at % 2], three[2]])
}

/// The points of each line or polyline.
pub fn polylines(cells: &CellList) -> impl Iterator<Item = &[u32]> {
    let is_line =
        |cell_type: u8| cell_type == vtk_type::POLY_LINE || cell_type == CellKind::Line as u8;
    cells
        .iter()
        .filter(move |&(cell_type, _)| is_line(cell_type))
        .map(|(_, nodes)| nodes)
}

/// A polygon as triangles that share its first corner.
pub fn fan(polygon: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    polygon
        .windows(2)
        .skip(1)
        .map(|edge| [polygon[0], edge[0], edge[1]])
}
