//! The box around a mesh.

use std::sync::Arc;

use crate::series::{Array, Lattice, Mesh, Points};

/// The share of their size by which two boxes may differ, and still be the same.
const SLACK: f64 = 0.02;
const AXES: [usize; 3] = [0, 1, 2];

#[derive(Clone, Copy)]
pub struct Bounds {
    least: [f64; 3],
    most: [f64; 3],
}

fn corners(lattice: &Lattice) -> Option<Vec<[f64; 3]>> {
    let ends = |axis: &Array| Array::new(1, &[axis.value(0), axis.value(axis.len() - 1)]).ok();
    let [x, y, z] = lattice.axes.each_ref().map(ends);
    let corners = Lattice {
        axes: [x?, y?, z?],
        frame: lattice.frame,
    };
    Some(Points::Lattice(Arc::new(corners)).positions())
}

impl Bounds {
    /// Nothing if the mesh is empty.
    pub fn of(mesh: &Mesh) -> Option<Self> {
        let positions = match mesh.points() {
            _ if mesh.points().count() == 0 => return None,
            Points::Lattice(lattice) => corners(lattice)?,
            listed => listed.positions(),
        };
        positions.into_iter().map(Self::at).reduce(Self::with)
    }

    pub fn at(position: [f64; 3]) -> Self {
        Self {
            least: position,
            most: position,
        }
    }

    /// The box around both.
    pub fn with(self, other: Self) -> Self {
        Self {
            least: AXES.map(|axis| self.least[axis].min(other.least[axis])),
            most: AXES.map(|axis| self.most[axis].max(other.most[axis])),
        }
    }

    pub fn widths(self) -> [f64; 3] {
        AXES.map(|axis| self.most[axis] - self.least[axis])
    }

    pub fn size(self) -> f64 {
        self.widths().into_iter().fold(0.0, f64::max)
    }

    /// Whether they are no further apart than the `gaps` along each axis.
    pub fn meets(self, other: Self, gaps: [f64; 3]) -> bool {
        let joint = self.with(other).widths();
        let gap = |axis: usize| joint[axis] - self.widths()[axis] - other.widths()[axis];
        AXES.into_iter().all(|axis| gap(axis) <= gaps[axis])
    }

    /// Whether it is about as wide as `whole` along every axis.
    pub fn spans(self, whole: Self) -> bool {
        let is_as_wide = |axis: usize| self.widths()[axis] >= (1.0 - SLACK) * whole.widths()[axis];
        AXES.into_iter().all(is_as_wide)
    }

    /// Whether the centre of the smaller lies within the larger, along every axis.
    pub fn is_in_place_of(self, other: Self) -> bool {
        AXES.into_iter().all(|axis| {
            let centre = |bounds: Self| bounds.least[axis].midpoint(bounds.most[axis]);
            let width = self.widths()[axis].max(other.widths()[axis]);
            // A flat mesh has no width to lie within.
            (centre(self) - centre(other)).abs() <= width / 2.0 + SLACK * self.size()
        })
    }
}
