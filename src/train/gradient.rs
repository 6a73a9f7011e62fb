//! The loss on a batch, and its gradient by burn's backpropagation.

use burn::tensor::Tensor;

use super::Loss;
use super::batches::Batch;
use super::tensors::{Constants, TensorOperations};
use crate::net::Architecture;

/// The degrees of freedom of [`Loss::StudentT`].
const FREEDOM: f32 = 6.0;
/// Keeps one over the square of a scale finite.
const LARGEST_LOG_PRECISION: f32 = 30.0;

fn mean_loss(kind: Loss, outputs: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    let width = outputs.dims()[1];
    let column = |index: usize| targets.clone().narrow(1, index, 1);
    match kind {
        Loss::MeanSquared => (outputs - targets).square().mean(),
        Loss::WeightedHuber(knee) => {
            let error = outputs - column(0);
            let distance = (error.square() + knee * knee).sqrt();
            let weight = column(1);
            (distance * weight).mean()
        }
        Loss::StudentT => {
            let prediction = (outputs.clone() * targets.clone().narrow(1, 0, width)).sum_dim(1);
            let error = prediction - column(width);
            let log_scale = outputs.narrow(1, width - 1, 1) * std::f32::consts::LN_2;
            let floored = error.square() + column(width + 1);
            let log_precision = (log_scale.clone() * -2.0).clamp_max(LARGEST_LOG_PRECISION);
            let standardised = floored * log_precision.exp();
            let misfit = (standardised / FREEDOM + 1.0).log() * (0.5 * (FREEDOM + 1.0));
            (log_scale + misfit).mean()
        }
    }
}

/// Works on one part of every batch.
pub struct Backpropagation<'a> {
    pub architecture: &'a Architecture,
    pub loss: Loss,
    pub is_cpu: bool,
    pub constants: Constants,
}

impl Backpropagation<'_> {
    /// The loss on `part` and its gradient for each of `matrices`, times the part's `share` of its batch.
    pub fn run(
        &mut self,
        matrices: &[Tensor<2>],
        part: Batch,
        share: f32,
    ) -> (Tensor<1>, Vec<Tensor<2>>) {
        let leaves: Vec<_> = matrices
            .iter()
            .map(|matrix| Tensor::from_inner(matrix.clone()).require_grad())
            .collect();
        let mut operations = TensorOperations {
            matrices: leaves.iter(),
            constants: self.constants.rewound(),
            is_cpu: self.is_cpu,
            lookup: None,
        };
        let outputs = self.architecture.forward(&mut operations, &part.inputs);
        let loss = mean_loss(self.loss, outputs, part.targets) * share;
        let mut gradients = loss.backward();
        let mut of_table = operations.lookup.and_then(|lookup| {
            let of_entries = lookup.entries.grad_remove(&mut gradients)?;
            Some(lookup.spread(of_entries))
        });
        let of_leaf = |leaf: Tensor<2>| {
            leaf.grad_remove(&mut gradients)
                .or_else(|| of_table.take())
                .expect("every matrix is used")
        };
        (loss.inner(), leaves.into_iter().map(of_leaf).collect())
    }
}
