//! One of a network's matrices while it is trained.

use burn::optim::Optimizer;
use burn::tensor::{Device, Tensor};

use super::Plan;
use super::tensors::{download_matrix, upload_matrix};
use crate::error::Result;
use crate::net::{Matrix, Pace};

pub struct Parameter<O: Optimizer> {
    /// Taken during a step, so that burn can work in place.
    weights: Option<Tensor<2>>,
    state: Option<O::State<2>>,
    /// Of the weights after each iteration that the plan averages.
    mean: Option<Tensor<2>>,
    pace: Pace,
    grid: Option<Grid>,
}

/// The values that a matrix will be stored at.
#[derive(Clone, Copy)]
struct Grid {
    spacing: f32,
    /// The largest multiple of the spacing.
    levels: f32,
}

impl<O: Optimizer> Parameter<O> {
    pub fn new(matrix: &Matrix, pace: Pace, weight_bits: Option<u8>, device: &Device) -> Self {
        let levels = weight_bits.map(|bits| ((1 << (bits - 1)) - 1) as f32);
        let grid = matrix
            .spacing(weight_bits)
            .zip(levels)
            .map(|(spacing, levels)| Grid { spacing, levels });
        Self {
            weights: Some(upload_matrix(matrix, device)),
            state: None,
            mean: None,
            pace,
            grid,
        }
    }

    /// The weights as they will be stored. Holding them to their span keeps the spacing.
    pub fn rounded(&self) -> Tensor<2> {
        let weights = self.weights.clone().expect("no step is under way");
        match self.grid {
            Some(Grid { spacing, levels }) => {
                (weights / spacing).round().clamp(-levels, levels) * spacing
            }
            None => weights,
        }
    }

    /// The gradient at the rounded weights moves the unrounded ones.
    pub fn step(&mut self, optimiser: &O, gradient: Tensor<2>, plan: &Plan, iteration: usize) {
        let mut weights = self.weights.take().expect("no step is under way");
        let discount = if plan.discounts_omega {
            self.pace.omega.max(1.0)
        } else {
            1.0
        };
        let rate = plan.rate_at(iteration) * f64::from(self.pace.rate / discount);
        if plan.decays && self.pace.decay > 0.0 {
            weights = weights * (-rate * f64::from(self.pace.decay)).exp();
        }
        let (moved, state) = optimiser.step(rate, weights, gradient, self.state.take());
        let averaged = plan.averaged_at(iteration);
        if averaged > 0 {
            let mean = self.mean.take().unwrap_or_else(|| moved.clone());
            self.mean = Some(mean.clone() + (moved.clone() - mean) / averaged as f32);
        }
        self.weights = Some(moved);
        self.state = state;
    }

    pub fn into_matrix(mut self) -> Result<Matrix> {
        self.weights = self.mean.take().or(self.weights);
        download_matrix(self.rounded())
    }
}
