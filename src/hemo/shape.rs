//! Shape functions of the linear cells.

use parry3d_f64::math::{Matrix, Vector};

use crate::series::{CellKind, CellList};

/// How far outside a cell, as a share of its size, a point still counts as on it. Single-precision
/// coordinates put a point of the boundary that far off.
pub const SLACK: f64 = 1e-5;

/// Each corner's weight at the reference coordinates `at`.
fn weights(kind: CellKind, at: Vector) -> Vec<f64> {
    let Vector { x: r, y: s, z: t } = at;
    let triangle = [1.0 - r - s, r, s];
    let square = [(1.0 - r) * (1.0 - s), r * (1.0 - s), r * s, (1.0 - r) * s];
    let extruded = |base: &[f64]| {
        [1.0 - t, t]
            .into_iter()
            .flat_map(|height| base.iter().map(move |weight| weight * height))
            .collect()
    };
    match kind {
        CellKind::Vertex => vec![1.0],
        CellKind::Line => vec![1.0 - r, r],
        CellKind::Triangle => triangle.into(),
        CellKind::Quad => square.into(),
        CellKind::Tetrahedron => vec![1.0 - r - s - t, r, s, t],
        CellKind::Hexahedron => extruded(&square),
        CellKind::Wedge => extruded(&triangle),
        CellKind::Pyramid => square
            .iter()
            .map(|weight| weight * (1.0 - t))
            .chain([t])
            .collect(),
    }
}

/// A linear cell, placed in space.
pub struct Cell {
    kind: CellKind,
    pub nodes: Vec<u32>,
    corners: Vec<Vector>,
}

impl Cell {
    /// None unless the cell is a linear surface or solid.
    pub fn new(cells: &CellList, cell: usize, positions: &[[f64; 3]]) -> Option<Self> {
        let (vtk_type, nodes) = cells.get(cell);
        let (kind, nodes) = CellKind::of(vtk_type, nodes).filter(|(kind, _)| kind.corners() > 2)?;
        let corners = nodes
            .iter()
            .map(|&node| Vector::from_array(positions[node as usize]))
            .collect();
        Some(Self {
            kind,
            nodes,
            corners,
        })
    }

    fn is_solid(&self) -> bool {
        !self.kind.faces().is_empty()
    }

    fn blend(&self, weights: &[f64]) -> Vector {
        self.corners
            .iter()
            .zip(weights)
            .map(|(&corner, &weight)| (corner - self.corners[0]) * weight)
            .sum()
    }

    /// The weights are linear in each coordinate alone, so a difference is their exact derivative.
    fn slopes(&self, at: Vector) -> [Vec<f64>; 3] {
        Vector::AXES.map(|axis| {
            weights(self.kind, at + axis)
                .iter()
                .zip(weights(self.kind, at))
                .map(|(after, before)| after - before)
                .collect()
        })
    }

    /// A surface takes its normal, as long as the cell is wide, for a third direction.
    fn jacobian(&self, at: Vector) -> Matrix {
        let [r, s, t] = self.slopes(at).map(|slopes| self.blend(&slopes));
        if self.is_solid() {
            return Matrix::from_cols(r, s, t);
        }
        let normal = r.cross(s);
        Matrix::from_cols(r, s, normal / normal.length().sqrt())
    }

    /// The reference coordinates of `point`, by Newton's method.
    fn invert(&self, point: Vector) -> Option<Vector> {
        let mut at = Vector::new(0.3, 0.3, if self.is_solid() { 0.3 } else { 0.0 });
        for _ in 0..30 {
            let miss = point - self.corners[0] - self.blend(&weights(self.kind, at));
            let mut step = self.jacobian(at).inverse() * miss;
            let height = if self.is_solid() {
                0.0
            } else {
                std::mem::take(&mut step.z)
            };
            at += step;
            // A pyramid's apex has no unique coordinates, so stop just short of it.
            if self.kind == CellKind::Pyramid && (at.z - 1.0).abs() < 1e-10 {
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
        let weights = weights(self.kind, self.invert(point)?);
        let total: f64 = weights.iter().map(|weight| weight.max(0.0)).sum();
        let is_inside = weights.iter().all(|&weight| weight >= -SLACK);
        let normalised = weights.iter().map(|weight| weight.max(0.0) / total);
        is_inside.then(|| normalised.collect())
    }

    /// The gradient in space of each node's weight at `point`.
    pub fn gradients_at(&self, point: Vector) -> Option<Vec<Vector>> {
        let at = self.invert(point)?;
        let [by_r, by_s, by_t] = self.slopes(at);
        let to_space = self.jacobian(at).inverse().transpose();
        let gradient = |node: usize| to_space * Vector::new(by_r[node], by_s[node], by_t[node]);
        Some((0..self.nodes.len()).map(gradient).collect())
    }
}
