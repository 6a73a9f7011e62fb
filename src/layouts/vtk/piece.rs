//! What a parser gives for each piece of a file.

use std::sync::Arc;

use super::xml::Encoded;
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
    /// Geometry and data, each with its node in the outline.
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
