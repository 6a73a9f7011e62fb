//! The boundary of a mesh's solid cells, and its cells of fewer dimensions.

use std::collections::HashMap;

use crate::error::{Result, ensure};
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

/// The faces that only one solid cell has, by cell. Curved cells count by their corners.
pub fn boundary(cells: &CellList) -> Result<Vec<BoundaryFace>> {
    const NO_CORNER: u32 = u32::MAX;
    // By their sorted corners. A face's second cell takes it out again.
    let mut open = HashMap::new();
    for (cell, (cell_type, nodes)) in cells.iter().enumerate() {
        ensure!(
            cell_type != vtk_type::POLYHEDRON,
            Input,
            "cell {cell} is a polyhedron, whose boundary is not supported"
        );
        let Some((kind, corners)) = straightened(cell_type, nodes) else {
            continue;
        };
        for face in kind.faces() {
            let wound =
                [0, 1, 2, 3].map(|at| face.get(at).map_or(NO_CORNER, |&corner| corners[corner]));
            let mut sorted = wound;
            sorted.sort_unstable();
            if open.remove(&sorted).is_none() {
                open.insert(sorted, (cell, wound));
            }
        }
    }
    let mut faces: Vec<_> = open.into_values().collect();
    faces.sort_unstable();
    let face = |(cell, wound): (usize, [u32; 4])| BoundaryFace {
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
