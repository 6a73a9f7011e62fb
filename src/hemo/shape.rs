//! Finds where a point is in a linear cell.

use parry3d_f64::math::{Matrix, Vector};

use crate::geometry::{Element, Station, corner_weights};
use crate::series::{CellKind, CellList};

/// How far outside a cell, as a share of its size, a point still counts as on it. Single-precision
/// coordinates put a point of the boundary that far off.
pub const SLACK: f64 = 1e-5;

/// A linear cell, placed in space.
pub struct Cell {
    element: Element,
    first_corner: Vector,
}

impl Cell {
    /// None unless the cell is a linear surface or solid.
    pub fn new(cells: &CellList, cell: usize, positions: &[[f64; 3]]) -> Option<Self> {
        let (vtk_type, nodes) = cells.get(cell);
        let position = |node: u32| Vector::from_array(positions[node as usize]);
        let element = Element::new(vtk_type, nodes, position)?;
        Some(Self {
            first_corner: position(element.nodes[0]),
            element,
        })
    }

    pub fn into_nodes(self) -> Vec<u32> {
        self.element.nodes
    }

    /// A surface takes its normal, as long as the cell is wide, for a third direction.
    fn jacobian(&self, station: &Station) -> Matrix {
        let [by_r, by_s, mut by_t] = self.element.tangents(station);
        if !self.element.is_solid() {
            by_t *= by_r.cross(by_s).length().sqrt();
        }
        Matrix::from_cols(by_r, by_s, by_t)
    }

    /// The reference coordinates of `point`, by Newton's method.
    fn invert(&self, point: Vector) -> Option<Vector> {
        let kind = self.element.kind;
        let is_solid = self.element.is_solid();
        let mut at = Vector::new(0.3, 0.3, if is_solid { 0.3 } else { 0.0 });
        for _ in 0..30 {
            let station = Station::new(kind, at);
            let miss = point - self.first_corner - self.element.offset_of(&station);
            let mut step = self.jacobian(&station).inverse() * miss;
            let height = if is_solid {
                0.0
            } else {
                std::mem::take(&mut step.z)
            };
            at += step;
            // A pyramid's apex has no unique coordinates, so stop just short of it.
            if kind == CellKind::Pyramid && (at.z - 1.0).abs() < 1e-10 {
                at.z = 1.0 - 1e-10;
            }
            if step.length() < 1e-9 {
                return (height.abs() < SLACK).then_some(at);
            }
        }
        None
    }

    /// Each node's weight at `point`, if the cell holds it.
    pub fn weights_at(&self, point: Vector) -> Option<Vec<f64>> {
        let weights = corner_weights(self.element.kind, self.invert(point)?);
        let weights = &weights[..self.element.nodes.len()];
        let total: f64 = weights.iter().map(|weight| weight.max(0.0)).sum();
        let is_inside = weights.iter().all(|&weight| weight >= -SLACK);
        let normalised = weights.iter().map(|weight| weight.max(0.0) / total);
        is_inside.then(|| normalised.collect())
    }

    /// The gradient in space of each node's weight at `point`.
    pub fn gradients_at(&self, point: Vector) -> Option<Vec<Vector>> {
        let station = Station::new(self.element.kind, self.invert(point)?);
        let (_, gradients) = self.element.gradients(&station)?;
        Some(gradients[..self.element.nodes.len()].into())
    }
}
