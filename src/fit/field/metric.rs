//! Training data for the coordinate network of the `field` model.
//!
//! Flow is far smoother along streamlines than across them. The target says so as the traceless
//! logarithm of the field's structure tensor.

use glamx::{DMat3 as Matrix, DSymmetricEigen3 as SymmetricEigen, DVec3 as Vector};
use rayon::prelude::*;

use super::draft::Draft;
use super::targets::Aim;
use crate::codec::field::blocks::{CODED, ZERO};
use crate::codec::field::{METRIC_OUTPUTS, Scale};
use crate::error::Result;
use crate::fit::original::gather;
use crate::geometry::{outer, trace};
use crate::numeric::{KdTree, Nearest, Position};

const GRADIENT_NEIGHBOURS: usize = 14;
const SMOOTHING_NEIGHBOURS: usize = 8;
const SAMPLED_STEPS: usize = 16;
/// No direction counts for less than this share, which bounds the anisotropy.
const FLOOR: f64 = 1e-3;

fn indices(nearest: &Nearest, place: usize) -> impl Iterator<Item = usize> + Clone {
    nearest
        .to(place)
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

/// The nodes whose values are known, and some steps of those values around the sampled ones.
struct Known {
    positions: Vec<Position>,
    /// To each of the sampled ones.
    nearest: Nearest,
    /// For each node, the index of its history, if it has one.
    rows: Vec<u32>,
    histories: Vec<f32>,
    /// The values in each history.
    width: usize,
}

/// A few steps of each of the `nodes`, node after node.
fn histories(draft: &Draft, nodes: &[u32]) -> Result<Vec<f32>> {
    let components = draft.components();
    let stride = draft.steps.len().div_ceil(SAMPLED_STEPS);
    let frames: Vec<_> = draft.frames.iter().step_by(stride).cloned().collect();
    let scale = |frame| Scale::new(frame, draft.scalar(), true);
    let scales: Vec<_> = frames.iter().map(scale).collect();
    let aims = Aim::all(&frames, &scales);
    let steps = gather(draft.steps.iter().step_by(stride), nodes)?;
    let history = |place: usize| {
        let first = place * components;
        steps.iter().zip(&aims).flat_map(move |(step, aim)| {
            (0..components).map(move |at| aim.target(step.value(first + at), at))
        })
    };
    Ok((0..nodes.len())
        .into_par_iter()
        .flat_map_iter(history)
        .collect())
}

impl Known {
    /// `sampled` are indices into `nodes`.
    fn new(draft: &Draft, nodes: &[u32], sampled: &[usize]) -> Result<Self> {
        let positions: Vec<_> = nodes
            .iter()
            .map(|&node| draft.positions[node as usize])
            .collect();
        let places = KdTree::new(&Vec::from_iter(sampled.iter().map(|&node| positions[node])));
        let nearest = Nearest::find(&KdTree::new(&positions), &places, GRADIENT_NEIGHBOURS);
        let around = |(sample, &node): (usize, &usize)| indices(&nearest, sample).chain([node]);
        let mut needed: Vec<_> = sampled.iter().enumerate().flat_map(around).collect();
        needed.par_sort_unstable();
        needed.dedup();
        let mut rows = vec![u32::MAX; nodes.len()];
        for (row, &node) in (0..).zip(&needed) {
            rows[node] = row;
        }
        let histories = histories(draft, &Vec::from_iter(needed.iter().map(|&at| nodes[at])))?;
        Ok(Self {
            width: histories.len() / needed.len().max(1),
            nearest,
            positions,
            rows,
            histories,
        })
    }

    fn history(&self, node: usize) -> &[f32] {
        &self.histories[self.rows[node] as usize * self.width..][..self.width]
    }

    /// Σ ∇u ∇uᵀ / |∇u|, with gradients by weighted least squares.
    fn structure_tensor(&self, sample: usize, node: usize) -> Matrix {
        let origin = self.positions[node];
        let offset = |other: usize| {
            let there = self.positions[other];
            Vector::from_array([0, 1, 2].map(|axis| f64::from(there[axis] - origin[axis])))
        };
        let weighted = |other: usize| offset(other) / offset(other).length_squared();
        let others = indices(&self.nearest, sample).filter(|&other| offset(other) != Vector::ZERO);
        let add = |sum: Matrix, other: usize| sum + outer(weighted(other), offset(other));
        let inverse = others.clone().fold(Matrix::IDENTITY * 1e-3, add).inverse();
        let mut gradients = vec![Vector::ZERO; self.width];
        for other in others {
            let weight = inverse * weighted(other);
            let pairs = self.history(other).iter().zip(self.history(node));
            for (gradient, (there, here)) in gradients.iter_mut().zip(pairs) {
                *gradient += weight * f64::from(there - here);
            }
        }
        let parts = gradients
            .into_iter()
            .filter_map(|gradient| Some(outer(gradient, gradient.try_normalize()?)));
        parts.fold(Matrix::ZERO, |sum, part| sum + part)
    }
}

/// Rows of a position and its target, for up to `most` nodes.
pub fn metric_samples(draft: &Draft, most: usize, anchored: bool) -> Result<Vec<f32>> {
    let mut nodes: Vec<_> = draft.nodes_in_role(ZERO).filter(|_| anchored).collect();
    let anchors = nodes.len();
    nodes.extend(draft.nodes_in_role(CODED));
    let stride = (nodes.len() - anchors).div_ceil(most).max(1);
    let sampled: Vec<_> = (anchors..nodes.len()).step_by(stride).collect();
    let known = Known::new(draft, &nodes, &sampled)?;
    let tensors: Vec<_> = sampled
        .par_iter()
        .enumerate()
        .map(|(sample, &node)| known.structure_tensor(sample, node))
        .collect();

    let positions: Vec<_> = sampled.iter().map(|&node| known.positions[node]).collect();
    let tree = KdTree::new(&positions);
    let nearest = Nearest::find(&tree, &tree, SMOOTHING_NEIGHBOURS);
    let smoothed = |sample: usize| {
        let others = indices(&nearest, sample);
        others.fold(Matrix::ZERO, |sum, other| sum + tensors[other])
    };
    let tensors: Vec<_> = (0..positions.len()).into_par_iter().map(smoothed).collect();
    let mut rows = Vec::new();
    for (position, tensor) in positions.iter().zip(tensors) {
        if !trace(tensor).is_normal() {
            continue;
        }
        let target = traceless_logarithm(tensor);
        if target.iter().all(|entry| entry.is_finite()) {
            rows.extend(position);
            rows.extend(target);
        }
    }
    Ok(rows)
}
