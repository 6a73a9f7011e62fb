//! What the walk knows of each node before it sees a value: neighbours, weights and precision.

use rayon::prelude::*;

use super::kriging::{Kernel, Matrix, Solver};
use super::order::Order;
use crate::net::{Evaluator, Network};
use crate::numeric::{Lanes, vectorised};

/// The largest entry of a metric's logarithm.
const METRIC_LIMIT: f32 = 5.0;

/// The stencils of one batch of nodes.
pub struct Stencil {
    /// For each kernel, `[neighbour][from component][to component]`.
    pub weights: Vec<Vec<Lanes>>,
    /// The first kernel's estimate of its own error.
    pub variance: Lanes,
    /// How strongly an error at this node carries into the predictions of later ones.
    pub influence: Lanes,
}

pub fn solve(order: &Order, kernels: &[Kernel], metric: Option<&Network>) -> Vec<Stencil> {
    let mut stencils: Vec<_> = order
        .batches
        .par_iter()
        .map_init(
            || (Solver::default(), metric.map(Evaluator::new)),
            |(solver, metric), batch| {
                let mut positions = [Lanes::ZERO; 3];
                for (lane, position) in order.positions[batch.ranks.clone()].iter().enumerate() {
                    (0..3).for_each(|axis| positions[axis][lane] = position[axis]);
                }
                let outputs = metric
                    .as_mut()
                    .map_or(&[Lanes::ZERO; 5][..], |metric| metric.run(&positions));
                let [a, b, c, d, e] =
                    [0, 1, 2, 3, 4].map(|entry| outputs[entry].within(METRIC_LIMIT));
                vectorised(
                    #[inline(always)]
                    || {
                        let metric: Matrix = [[a, c, d], [c, b, e], [d, e, -(a + b)]];
                        let mut offsets = vec![[Lanes::ZERO; 3]; batch.neighbours.len()];
                        for (offset, neighbours) in offsets.iter_mut().zip(&batch.neighbours) {
                            for (axis, offset) in offset.iter_mut().enumerate() {
                                *offset = Lanes::from_fn(
                                    #[inline(always)]
                                    |lane| order.positions[neighbours[lane] as usize][axis],
                                ) - positions[axis];
                            }
                        }
                        let mut stencil = Stencil {
                            weights: vec![Vec::new(); kernels.len()],
                            variance: Lanes::ZERO,
                            influence: Lanes::ZERO,
                        };
                        for (kernel, weights) in kernels.iter().zip(&mut stencil.weights).rev() {
                            stencil.variance = solver
                                .solve(kernel, &offsets, &metric, weights)
                                .at_least(1e-6)
                                .at_most(16.0);
                        }
                        stencil
                    },
                )
            },
        )
        .collect();
    spread_influence(order, kernels[0].coupled(), &mut stencils);
    stencils
}

/// Passes each node's influence back to its neighbours, in proportion to their weights.
fn spread_influence(order: &Order, coupled: usize, stencils: &mut [Stencil]) {
    let mut influence = vec![0.0f32; order.positions.len()];
    for (batch, stencil) in order.batches.iter().zip(stencils).rev() {
        stencil.influence.0[..batch.ranks.len()].copy_from_slice(&influence[batch.ranks.clone()]);
        let mut shares = Vec::with_capacity(batch.neighbours.len());
        let mut total = Lanes::ZERO;
        for block in stencil.weights[0].chunks(coupled * coupled) {
            let trace = block
                .iter()
                .step_by(coupled + 1)
                .fold(Lanes::ZERO, |sum, &weight| sum + weight);
            shares.push(trace * trace);
            total += trace * trace;
        }
        let passed = (stencil.influence + 1.0) / total.at_least(1e-3);
        for (neighbours, share) in batch.neighbours.iter().zip(shares) {
            for lane in 0..batch.ranks.len() {
                influence[neighbours[lane] as usize] += share[lane] * passed[lane];
            }
        }
    }
}
