//! What finished nodes have learnt about their stencils, from which later ones start.
//!
//! This is frozen. See "At the start of a node" in `spec/field.md`.

use super::Tuning;
use super::order::Batch;
use crate::numeric::Lanes;

/// So that one wild node does not mislead all after it.
const LARGEST_WEIGHT: f32 = 2.0;

/// Only the weights of a hint and of other stencils are passed on. Those of single neighbours mean
/// something else at each node.
pub struct Heritage {
    share: f32,
    /// The weights of each node.
    width: usize,
    coded: usize,
    /// By rank. One more node, all zero, stands for every anchor.
    weights: Vec<f32>,
}

impl Heritage {
    pub fn new(tuning: &Tuning, coded: usize) -> Self {
        let is_used = tuning.inheritance > 0.0;
        let width = usize::from(is_used) * (tuning.regressors() - tuning.tracked);
        Self {
            share: tuning.inheritance,
            width,
            coded,
            weights: vec![0.0; (coded + 1) * width],
        }
    }

    /// Sets the first of a batch's `weights` from those of its nearest neighbours, by their `shares`.
    #[inline(always)]
    pub fn hand_down(&self, batch: &Batch, shares: &[Lanes], weights: &mut [Lanes]) {
        for (regressor, weight) in weights[..self.width].iter_mut().enumerate() {
            let mut mean = Lanes::ZERO;
            for (neighbours, &share) in batch.neighbours.iter().zip(shares) {
                let theirs = Lanes::from_fn(
                    #[inline(always)]
                    |lane| {
                        let rank = self.coded.min(neighbours[lane] as usize);
                        self.weights[rank * self.width + regressor]
                    },
                );
                mean = mean.plus_product(theirs, share);
            }
            *weight = (mean * self.share).within(LARGEST_WEIGHT);
        }
    }

    #[inline(always)]
    pub fn keep(&mut self, batch: &Batch, weights: &[Lanes]) {
        for (lane, rank) in batch.ranks.clone().enumerate() {
            let kept = &mut self.weights[rank * self.width..][..self.width];
            for (kept, weight) in kept.iter_mut().zip(weights) {
                *kept = weight[lane];
            }
        }
    }
}
