//! Where a mesh's points are.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::array::Array;
use super::scalar::Scalar;

/// The points of a rectilinear grid, x fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Lattice {
    /// The coordinates along each axis.
    pub axes: [Array; 3],
    /// Maps (x, y, z, 1) on the axes to space.
    pub frame: [[f64; 4]; 3],
}

impl Lattice {
    pub(crate) const UPRIGHT: [[f64; 4]; 3] = [
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
    ];

    fn count(&self) -> usize {
        self.axes
            .iter()
            .map(Array::len)
            .fold(1, usize::saturating_mul)
    }

    fn position(&self, point: usize) -> [f64; 3] {
        let [xs, ys, zs] = &self.axes;
        let row = point / xs.len();
        let x = xs.value(point % xs.len());
        let y = ys.value(row % ys.len());
        let z = zs.value(row / ys.len());
        self.frame
            .map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
    }
}

/// A mesh's points, in the type that they came in.
#[derive(Clone, Debug, PartialEq)]
pub enum Points {
    /// A tuple for each point.
    Listed(Arc<Array>),
    /// Those of an image or a rectilinear grid.
    Lattice(Arc<Lattice>),
}

impl Points {
    /// The number of points.
    pub fn count(&self) -> usize {
        match self {
            Self::Listed(array) => array.tuples(),
            Self::Lattice(lattice) => lattice.count(),
        }
    }

    /// Each point in space. Missing coordinates are zero.
    pub fn positions(&self) -> Vec<[f64; 3]> {
        (0..self.count())
            .map(|point| self.position(point))
            .collect()
    }

    pub(crate) fn position(&self, point: usize) -> [f64; 3] {
        match self {
            Self::Listed(array) => array.position(point),
            Self::Lattice(lattice) => lattice.position(point),
        }
    }

    /// The type of listed points, or of each axis.
    pub(crate) fn scalars(&self) -> Vec<Scalar> {
        match self {
            Self::Listed(array) => vec![array.scalar()],
            Self::Lattice(lattice) => lattice.axes.iter().map(Array::scalar).collect(),
        }
    }

    /// Names the coordinates, whatever their type.
    pub fn hash(&self) -> u128 {
        const CHUNK: usize = 4096;
        let mut hash = Xxh3::new();
        let arrays = match self {
            Self::Listed(array) => std::slice::from_ref(&**array),
            Self::Lattice(lattice) => {
                hash.update(bytemuck::cast_slice(&lattice.frame));
                &lattice.axes
            }
        };
        for array in arrays {
            hash.update(&(array.tuples() as u64).to_le_bytes());
            for start in (0..array.len()).step_by(CHUNK) {
                let places = start..array.len().min(start + CHUNK);
                let values = Vec::from_iter(places.map(|at| array.value(at)));
                hash.update(bytemuck::cast_slice(&values));
            }
        }
        hash.digest128()
    }
}
