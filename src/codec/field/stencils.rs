//! What the walk knows of each node before it sees a value: neighbours, weights and precision.
//!
//! The constants are frozen. See "Stencils" in `spec/field.md`.

use rayon::prelude::*;

use super::kriging::{Kernel, Matrix, Solver};
use super::order::{Batch, Order};
use crate::net::{Evaluator, Network};
use crate::numeric::{Lanes, vectorised};

/// The largest entry of a metric's logarithm.
const METRIC_LIMIT: f32 = 5.0;
const LEAST_VARIANCE: f32 = 1e-6;
const LARGEST_VARIANCE: f32 = 16.0;
/// A floor under the sum of a stencil's squared weights, by which its influence is divided.
const LEAST_TOTAL: f32 = 1e-3;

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
    let scratch = || (Solver::default(), metric.map(Evaluator::new));
    let batches = order.batches.par_iter();
    let stencils = batches.map_init(scratch, |(solver, network), batch| {
        let positions = positions_of(order, batch);
        let metric = metric_at(network.as_mut(), &positions);
        vectorised(
            #[inline(always)]
            || {
                let offsets = neighbour_offsets(order, batch, &positions);
                solve_batch(solver, kernels, &offsets, &metric)
            },
        )
    });
    let mut stencils: Vec<_> = stencils.collect();
    spread_influence(order, kernels[0].coupled(), &mut stencils);
    stencils
}

fn positions_of(order: &Order, batch: &Batch) -> [Lanes; 3] {
    let mut axes = [Lanes::ZERO; 3];
    for (lane, position) in order.positions[batch.ranks.clone()].iter().enumerate() {
        for (axis, &coordinate) in axes.iter_mut().zip(position) {
            axis[lane] = coordinate;
        }
    }
    axes
}

/// The logarithm of the metric: symmetric, and with no trace, so that it keeps volumes.
fn metric_at(network: Option<&mut Evaluator>, positions: &[Lanes; 3]) -> Matrix {
    let outputs = match network {
        Some(network) => network.run(positions),
        None => &[Lanes::ZERO; 5],
    };
    let [xx, yy, xy, xz, yz] = std::array::from_fn(|entry| outputs[entry].within(METRIC_LIMIT));
    [[xx, xy, xz], [xy, yy, yz], [xz, yz, -(xx + yy)]]
}

/// Where each neighbour lies from its node.
#[inline(always)]
fn neighbour_offsets(order: &Order, batch: &Batch, positions: &[Lanes; 3]) -> Vec<[Lanes; 3]> {
    let mut offsets = vec![[Lanes::ZERO; 3]; batch.neighbours.len()];
    for (offset, neighbours) in offsets.iter_mut().zip(&batch.neighbours) {
        for (axis, offset) in offset.iter_mut().enumerate() {
            let coordinates = Lanes::from_fn(
                #[inline(always)]
                |lane| order.positions[neighbours[lane] as usize][axis],
            );
            *offset = coordinates - positions[axis];
        }
    }
    offsets
}

/// A stencil that as yet has no influence.
#[inline(always)]
fn solve_batch(
    solver: &mut Solver,
    kernels: &[Kernel],
    offsets: &[[Lanes; 3]],
    metric: &Matrix,
) -> Stencil {
    let mut stencil = Stencil {
        weights: vec![Vec::new(); kernels.len()],
        variance: Lanes::ZERO,
        influence: Lanes::ZERO,
    };
    // Backwards, so that the first kernel's variance is the one that stays.
    for (kernel, weights) in kernels.iter().zip(&mut stencil.weights).rev() {
        let variance = solver.solve(kernel, offsets, metric, weights);
        stencil.variance = variance.at_least(LEAST_VARIANCE).at_most(LARGEST_VARIANCE);
    }
    stencil
}

/// Passes each node's influence back to its neighbours, in proportion to their weights.
fn spread_influence(order: &Order, coupled: usize, stencils: &mut [Stencil]) {
    let mut influence = vec![0.0f32; order.positions.len()];
    for (batch, stencil) in order.batches.iter().zip(stencils).rev() {
        stencil.influence.0[..batch.ranks.len()].copy_from_slice(&influence[batch.ranks.clone()]);
        let mut shares = Vec::with_capacity(batch.neighbours.len());
        let mut total = Lanes::ZERO;
        for block in stencil.weights[0].chunks(coupled * coupled) {
            let diagonal = block.iter().step_by(coupled + 1);
            let trace = diagonal.fold(Lanes::ZERO, |sum, &weight| sum + weight);
            let share = trace * trace;
            shares.push(share);
            total += share;
        }
        let passed = (stencil.influence + 1.0) / total.at_least(LEAST_TOTAL);
        for (neighbours, share) in batch.neighbours.iter().zip(shares) {
            for lane in 0..batch.ranks.len() {
                influence[neighbours[lane] as usize] += share[lane] * passed[lane];
            }
        }
    }
}
