//! Training data for the coordinate network of the `field` model.
//!
//! Flow is far smoother along streamlines than across them. The target says so as the traceless
//! logarithm of the field's structure tensor.

use glamx::{DMat3 as Matrix, DSymmetricEigen3 as SymmetricEigen, DVec3 as Vector};
use rayon::prelude::*;

use super::Draft;
use super::blocks::ZERO;
use super::frame::Scale;
use crate::numeric::{KdTree, Neighbour, Position, vectorised};

/// The entries xx, yy, xy, xz and yz.
pub const METRIC_OUTPUTS: usize = 5;
const GRADIENT_NEIGHBOURS: usize = 14;
const SMOOTHING_NEIGHBOURS: usize = 8;
const SAMPLED_STEPS: usize = 16;
/// No direction counts for less than this share, which bounds the anisotropy.
const FLOOR: f64 = 1e-3;

fn outer(a: Vector, b: Vector) -> Matrix {
    Matrix::from_cols(a * b.x, a * b.y, a * b.z)
}

fn trace(matrix: Matrix) -> f64 {
    matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z
}

fn nearest<const N: usize>(
    tree: &KdTree,
    position: Position,
) -> impl Iterator<Item = usize> + Clone {
    let mut nearest = [Neighbour::NONE; N];
    vectorised(
        #[inline(always)]
        || tree.nearest(position, u32::MAX, &mut nearest),
    );
    nearest
        .into_iter()
        .filter(|&neighbour| neighbour != Neighbour::NONE)
        .map(|neighbour| neighbour.index() as usize)
}

fn traceless_logarithm(tensor: Matrix) -> [f32; METRIC_OUTPUTS] {
    let eigen = SymmetricEigen::new(tensor * (1.0 / trace(tensor)) + Matrix::IDENTITY * FLOOR);
    let logarithms = eigen.eigenvalues.map(f64::ln);
    let result = eigen.eigenvectors
        * Matrix::from_diagonal(logarithms - logarithms.element_sum() / 3.0)
        * eigen.eigenvectors.transpose();
    [
        result.x_axis.x,
        result.y_axis.y,
        result.x_axis.y,
        result.x_axis.z,
        result.y_axis.z,
    ]
    .map(|entry| entry as f32)
}

impl Draft {
    /// Rows of a position and its target, for up to `most` nodes.
    pub fn metric_samples(&self, most: usize, anchored: bool) -> Vec<f32> {
        let coded = self.coded_nodes();
        let known: Vec<usize> = (0..self.roles.len())
            .filter(|&node| anchored && self.roles[node] == ZERO)
            .chain(coded.iter().map(|&node| node as usize))
            .collect();
        let tree = KdTree::new(
            &known
                .iter()
                .map(|&node| self.positions[node])
                .collect::<Vec<_>>(),
        );
        let steps: Vec<_> = self
            .steps
            .iter()
            .zip(&self.frames)
            .step_by(self.steps.len().div_ceil(SAMPLED_STEPS))
            .map(|(step, frame)| (step, Scale::new(frame, step.scalar(), true)))
            .collect();
        let components = self.components();
        let history = |&node: &usize| {
            steps.iter().flat_map(move |(step, scale)| {
                (0..components).map(move |component| {
                    scale.target(step.value(node * components + component), component)
                })
            })
        };
        let histories: Vec<f32> = known.par_iter().flat_map_iter(history).collect();
        let width = steps.len() * components;

        // Σ ∇u ∇uᵀ / |∇u|, with gradients by weighted least squares.
        let structure = |&at: &usize| {
            let origin = self.positions[known[at]];
            let offset = |other: usize| {
                Vector::from_array(
                    [0, 1, 2]
                        .map(|axis| f64::from(self.positions[known[other]][axis] - origin[axis])),
                )
            };
            let others = nearest::<GRADIENT_NEIGHBOURS>(&tree, origin)
                .filter(|&other| offset(other) != Vector::ZERO);
            let weighted = |other: usize| offset(other) / offset(other).length_squared();
            let inverse = others
                .clone()
                .fold(Matrix::IDENTITY * 1e-3, |sum, other| {
                    sum + outer(weighted(other), offset(other))
                })
                .inverse();
            let mut gradients = vec![Vector::ZERO; width];
            for other in others {
                let weight = inverse * weighted(other);
                for ((gradient, there), here) in gradients
                    .iter_mut()
                    .zip(&histories[other * width..])
                    .zip(&histories[at * width..])
                {
                    *gradient += weight * f64::from(there - here);
                }
            }
            gradients
                .into_iter()
                .filter_map(|gradient| Some(outer(gradient, gradient.try_normalize()?)))
                .fold(Matrix::ZERO, |sum, part| sum + part)
        };
        let sampled: Vec<usize> = (known.len() - coded.len()..known.len())
            .step_by(coded.len().div_ceil(most).max(1))
            .collect();
        let tensors: Vec<_> = sampled.par_iter().map(structure).collect();
        let positions: Vec<_> = sampled
            .iter()
            .map(|&at| self.positions[known[at]])
            .collect();
        let tree = KdTree::new(&positions);
        let smoothed = |&position: &Position| {
            nearest::<SMOOTHING_NEIGHBOURS>(&tree, position)
                .fold(Matrix::ZERO, |sum, other| sum + tensors[other])
        };
        let tensors: Vec<_> = positions.par_iter().map(smoothed).collect();
        let rows = positions
            .iter()
            .zip(tensors)
            .filter(|(_, tensor)| trace(*tensor).is_normal())
            .map(|(position, tensor)| (position, traceless_logarithm(tensor)));
        rows.filter(|(_, target)| target.iter().all(|entry| entry.is_finite()))
            .flat_map(|(position, target)| position.iter().copied().chain(target))
            .collect()
    }
}
