//! What a parser gives for each piece of a file.

use std::sync::Arc;

use super::xml::Encoded;
use crate::error::{Result, bail};
use crate::series::{Array, Lattice, Topology};

/// Where an array's values are.
pub enum Payload {
    Ready(Arc<Array>),
    Encoded(Encoded),
}

/// What a file declares about one piece, apart from its arrays.
#[derive(Default)]
pub struct Piece {
    pub points: usize,
    pub cells: usize,
    pub extent: Option<[i64; 6]>,
    /// The points of an image, which has no array of them.
    pub lattice: Option<Lattice>,
    /// Geometry and data, each with its node in the outline. A document keeps them sorted by step.
    pub arrays: Vec<(usize, Payload)>,
    /// The cells of a legacy file, which are not laid out as arrays.
    pub lists: Topology,
}

impl Piece {
    pub fn set_extent(&mut self, extent: [i64; 6]) {
        let grid = Topology::of_grid(extent);
        self.extent = Some(extent);
        self.points = grid.grid_points().unwrap_or_default();
        self.cells = grid.cell_count();
    }
}

/// Fails for the kinds of dataset, by their XML or legacy names, that hold no fields on a mesh.
pub fn ensure_has_mesh(kind: &str) -> Result<()> {
    let contents = match kind {
        "Table" | "TABLE" => "a table",
        "DIRECTED_GRAPH" | "UNDIRECTED_GRAPH" | "MOLECULE" | "TREE" => "a graph",
        _ => return Ok(()),
    };
    bail!(Input, "it holds {contents}, and no fields on a mesh")
}
