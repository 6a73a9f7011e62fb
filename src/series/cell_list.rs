//! The cells of any mesh as one list of VTK types and points.

use std::ops::Range;

use super::cell_kind::{CellKind, vtk_type};
use super::topology::{CellGroup, Topology};
use crate::error::{Result, error};

/// Every cell of a mesh, in VTK's order.
#[derive(Clone, Debug)]
pub struct CellList {
    /// VTK's number for each cell's type.
    pub types: Vec<u8>,
    /// Cell `i` has the points `nodes[starts[i]..starts[i + 1]]`.
    pub starts: Vec<usize>,
    /// The points of one cell after another.
    pub nodes: Vec<u32>,
}

impl CellList {
    pub(crate) fn empty() -> Self {
        Self {
            types: Vec::new(),
            starts: vec![0],
            nodes: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, cell_type: u8, nodes: impl IntoIterator<Item = u32>) {
        self.types.push(cell_type);
        self.nodes.extend(nodes);
        self.starts.push(self.nodes.len());
    }

    pub(super) fn new(topology: &Topology) -> Self {
        let mut list = Self::empty();
        let cells = 0..topology.cell_count();
        let visited = visit_cells(topology, cells, |_, cell_type, nodes| {
            list.push(cell_type, nodes.iter().map(|&node| node as u32));
            Ok(())
        });
        debug_assert!(visited.is_ok(), "a mesh is validated when it is made");
        list
    }

    /// The type and points of a cell.
    ///
    /// # Panics
    /// If there is no such cell.
    pub fn get(&self, cell: usize) -> (u8, &[u32]) {
        (
            self.types[cell],
            &self.nodes[self.starts[cell]..self.starts[cell + 1]],
        )
    }

    /// The type and points of each cell in turn.
    pub fn iter(&self) -> impl Iterator<Item = (u8, &[u32])> {
        (0..self.types.len()).map(|cell| self.get(cell))
    }
}

/// Calls `visit` with the index, type and points of each `wanted` cell.
pub fn visit_cells(
    topology: &Topology,
    wanted: Range<usize>,
    mut visit: impl FnMut(usize, u8, &[i64]) -> Result<()>,
) -> Result<()> {
    if let Some(counts) = topology.grid() {
        return visit_grid(counts, wanted, visit);
    }
    let mut first = 0;
    let mut nodes = Vec::new();
    for group in CellGroup::ALL {
        let cells = topology.group(group);
        let in_group = |cell: usize| cell.saturating_sub(first).min(cells.ends.len());
        let own = in_group(wanted.start)..in_group(wanted.end);
        for (cell, range) in (first + own.start..).zip(cells.ranges_of(own)) {
            let cell_type = match group {
                CellGroup::Cells => topology.types.get(cell).unwrap_or_default() as u8,
                CellGroup::Verts => vtk_type::POLY_VERTEX,
                CellGroup::Lines => vtk_type::POLY_LINE,
                CellGroup::Polys => vtk_type::POLYGON,
                CellGroup::Strips => vtk_type::STRIP,
            };
            nodes.clear();
            nodes.extend(cells.nodes.within(range));
            if cell_type == vtk_type::POLYHEDRON && !topology.polyhedra.are_apart_from_cells() {
                nodes = points_of_stream(&nodes)?;
            }
            visit(cell, cell_type, &nodes)?;
        }
        first += cells.ends.len();
    }
    Ok(())
}

/// The distinct points of a polyhedron's stream: a count of faces, then each face's size and points.
fn points_of_stream(stream: &[i64]) -> Result<Vec<i64>> {
    let too_long = || error!(Input, "a polyhedron's face is longer than its cell");
    let mut points = Vec::new();
    let mut rest = stream.get(1..).unwrap_or_default();
    while let Some(&size) = rest.split_off_first() {
        points.extend(rest.split_off(..size as usize).ok_or_else(too_long)?);
    }
    points.sort_unstable();
    points.dedup();
    Ok(points)
}

fn visit_grid(
    counts: [usize; 3],
    cells: Range<usize>,
    mut visit: impl FnMut(usize, u8, &[i64]) -> Result<()>,
) -> Result<()> {
    let strides = [1, counts[0], counts[0].saturating_mul(counts[1])];
    // Each axis along which the grid extends doubles a cell's corners.
    let mut corners = vec![0];
    for axis in (0..3).filter(|&axis| counts[axis] > 1) {
        let far_side: Vec<_> = corners
            .iter()
            .map(|corner| corner + strides[axis])
            .collect();
        corners.extend(far_side);
    }
    let cell_type = match corners.len() {
        1 => CellKind::Vertex as u8,
        2 => CellKind::Line as u8,
        4 => vtk_type::PIXEL,
        _ => vtk_type::VOXEL,
    };
    let [along_x, along_y, _] = counts.map(|count| count.max(2) - 1);
    let mut nodes = Vec::new();
    for cell in cells {
        let row = cell / along_x;
        let first = cell % along_x + row % along_y * strides[1] + row / along_y * strides[2];
        nodes.clear();
        nodes.extend(corners.iter().map(|corner| (first + corner) as i64));
        visit(cell, cell_type, &nodes)?;
    }
    Ok(())
}
