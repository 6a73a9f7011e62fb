//! A mesh's cells of fewer than three dimensions, and the corners of curved ones.

use crate::series::{CellKind, CellList, vtk_type};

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
