//! Which of VTK's datasets a mesh is.

use super::array::Array;
use super::mesh::Mesh;
use super::points::{Lattice, Points};
use super::scalar::Scalar;
use super::topology::{CellGroup, extent_counts};
use crate::error::{Result, ensure};
use crate::limits::MAX_IMAGE_SIDE;

/// The kinds of mesh, by VTK's names for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DatasetKind {
    /// An evenly spaced grid.
    ImageData(Placement),
    /// A grid with coordinates along each axis.
    RectilinearGrid,
    /// A grid with a position for each point.
    StructuredGrid,
    /// Vertices, lines, polygons and strips.
    PolyData,
    /// Cells of any type.
    UnstructuredGrid,
}

/// An image's points are `origin + direction × (spacing × index)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The point at index zero.
    pub origin: [f64; 3],
    /// Between neighbours along each axis.
    pub spacing: [f64; 3],
    /// A matrix, row after row.
    pub direction: [f64; 9],
}

fn indices(first: i64, count: usize) -> Array {
    let indices: Vec<_> = (0..count).map(|at| (first + at as i64) as f64).collect();
    Array::from_f64(Scalar::Float64, 1, &indices)
}

impl Placement {
    pub(crate) const PLAIN: Self = Self {
        origin: [0.0; 3],
        spacing: [1.0; 3],
        direction: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
    };

    /// The points for the indices within `extent`.
    pub(crate) fn lattice(&self, extent: [i64; 6]) -> Result<Lattice> {
        let counts = extent_counts(extent);
        ensure!(
            counts.iter().all(|&count| count <= MAX_IMAGE_SIDE),
            Input,
            "the extent {extent:?} is too large"
        );
        let frame_row = |row: usize| {
            let [x, y, z] =
                [0, 1, 2].map(|axis| self.direction[3 * row + axis] * self.spacing[axis]);
            [x, y, z, self.origin[row]]
        };
        Ok(Lattice {
            axes: [0, 1, 2].map(|axis| indices(extent[2 * axis], counts[axis])),
            frame: [0, 1, 2].map(frame_row),
        })
    }

    /// That of a lattice whose axes are just the indices in its `extent`.
    fn of_lattice(lattice: &Lattice, extent: [i64; 6]) -> Option<Self> {
        let counts = extent_counts(extent);
        let is_indices = |axis: usize| {
            let values = &lattice.axes[axis];
            values.len() == counts[axis] && *values == indices(extent[2 * axis], counts[axis])
        };
        if !(0..3).all(is_indices) {
            return None;
        }
        let frame = lattice.frame;
        let spacing =
            [0, 1, 2].map(|axis| frame[0][axis].hypot(frame[1][axis]).hypot(frame[2][axis]));
        let cosine = |at: usize| match spacing[at % 3] {
            0.0 => Self::PLAIN.direction[at],
            length => frame[at / 3][at % 3] / length,
        };
        Some(Self {
            origin: frame.map(|row| row[3]),
            spacing,
            direction: std::array::from_fn(cosine),
        })
    }
}

impl DatasetKind {
    /// The kind that holds a mesh which came from no file.
    pub fn of_mesh(mesh: &Mesh) -> Self {
        let topology = mesh.topology();
        let has_cells = |&group: &CellGroup| !topology.group(group).ends.is_empty();
        match (topology.extent(), mesh.points()) {
            (Some(extent), Points::Lattice(lattice)) => Placement::of_lattice(lattice, extent)
                .map_or(Self::RectilinearGrid, Self::ImageData),
            (Some(_), Points::Listed(_)) => Self::StructuredGrid,
            _ if CellGroup::OF_POLYDATA.iter().any(has_cells) => Self::PolyData,
            _ => Self::UnstructuredGrid,
        }
    }

    /// VTK's name for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ImageData(_) => "ImageData",
            Self::RectilinearGrid => "RectilinearGrid",
            Self::StructuredGrid => "StructuredGrid",
            Self::PolyData => "PolyData",
            Self::UnstructuredGrid => "UnstructuredGrid",
        }
    }
}
