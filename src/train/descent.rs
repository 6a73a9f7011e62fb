//! The training loop. Samples are uploaded once, and the host waits only to report the loss.

use burn::optim::momentum::MomentumConfig;
use burn::optim::{AdamConfig, Optimizer, SgdConfig};
use burn::tensor::{Device, Tensor};

use super::tensors::{Constants, TensorOperations, upload};
use super::{Loss, LossObserver, Optimiser, Plan, Samples};
use crate::error::{Result, ensure, error};
use crate::net::{Matrix, Network};

/// Values per uploaded tensor, well under the size of buffer that any adapter allows.
const SHARD_VALUES: usize = 1 << 24;
const REPORT_EVERY: usize = 50;
/// The degrees of freedom of [`Loss::StudentT`].
const FREEDOM: f32 = 6.0;

pub fn fit(
    device: &Device,
    network: &Network,
    samples: &Samples,
    plan: &Plan,
    observer: LossObserver,
) -> Result<Network> {
    match plan.optimiser {
        Optimiser::Adam => descend(
            &AdamConfig::new().with_beta_2(0.99).with_epsilon(1e-12).build(),
            device,
            network,
            samples,
            plan,
            observer,
        ),
        Optimiser::Momentum(momentum) => {
            let momentum = MomentumConfig::new().with_momentum(momentum).with_dampening(0.0);
            descend(&SgdConfig::new().with_momentum(Some(momentum)).build(), device, network, samples, plan, observer)
        }
    }
}

/// Serves consecutive rows as batches of inputs and targets.
struct Batches {
    shards: Vec<(Tensor<2>, Tensor<2>)>,
    shard: usize,
    row: usize,
    epoch: usize,
}

impl Batches {
    fn new(samples: &Samples, inputs: usize, device: &Device) -> Self {
        let shard_rows = samples.rows().div_ceil(samples.values.len().div_ceil(SHARD_VALUES));
        let shard = |values: &[f32]| {
            let part = |columns: std::ops::Range<usize>| {
                let mut part = Vec::with_capacity(values.len() / samples.width * columns.len());
                values.chunks(samples.width).for_each(|row| part.extend_from_slice(&row[columns.clone()]));
                upload(part, values.len() / samples.width, device)
            };
            (part(0..inputs), part(inputs..samples.width))
        };
        Self {
            shards: samples.values.chunks(shard_rows * samples.width).map(shard).collect(),
            shard: 0,
            row: 0,
            epoch: 0,
        }
    }

    fn next(&mut self, size: usize) -> (Tensor<2>, Tensor<2>) {
        let (inputs, targets) = self.shards[self.shard].clone();
        let rows = inputs.dims()[0];
        let size = size.min(rows);
        let start = self.row.min(rows - size);
        self.row = start + size;
        if self.row == rows {
            self.shard = (self.shard + 1) % self.shards.len();
            self.epoch += usize::from(self.shard == 0);
            // Every other pass cuts the batches in new places.
            self.row = self.epoch % 2 * (self.epoch * 7919 % size);
        }
        (inputs.narrow(0, start, size), targets.narrow(0, start, size))
    }
}

fn loss(kind: Loss, outputs: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    let width = outputs.dims()[1];
    let column = |index: usize| targets.clone().narrow(1, index, 1);
    match kind {
        Loss::MeanSquared => (outputs - targets).square().mean(),
        Loss::WeightedHuber(knee) => (((outputs - column(0)).square() + knee * knee).sqrt() * column(1)).mean(),
        Loss::StudentT => {
            let error = (outputs.clone() * targets.clone().narrow(1, 0, width)).sum_dim(1) - column(width);
            let log_scale = outputs.narrow(1, width - 1, 1) * std::f32::consts::LN_2;
            let standardised = (error.square() + column(width + 1)) * (log_scale.clone() * -2.0).clamp_max(30.0).exp();
            (log_scale + (standardised / FREEDOM + 1.0).log() * (0.5 * (FREEDOM + 1.0))).mean()
        }
    }
}

fn descend<O: Optimizer>(
    optimiser: &O,
    device: &Device,
    network: &Network,
    samples: &Samples,
    plan: &Plan,
    observer: LossObserver,
) -> Result<Network> {
    let diverged = |done: usize| {
        error!(
            Training,
            "training diverged within {done} iterations; lower the learning rate from {}", plan.learning_rate
        )
    };
    let device = device.clone().autodiff();
    let mut batches = Batches::new(samples, network.architecture.inputs, &device);
    let mut weights: Vec<_> =
        network.matrices.iter().map(|matrix| upload(matrix.values.clone(), matrix.rows, &device).inner()).collect();
    let spacings: Vec<_> = network.matrices.iter().map(|matrix| matrix.spacing(plan.weight_bits)).collect();
    // Holding weights to their span keeps the spacing that they will be stored at.
    let levels = plan.weight_bits.map_or(0.0, |bits| ((1 << (bits - 1)) - 1) as f32);
    let rounded = |weights: &Tensor<2>, spacing: &Option<f32>| {
        spacing.map_or(weights.clone(), |spacing| (weights.clone() / spacing).round().clamp(-levels, levels) * spacing)
    };
    let mut states: Vec<Option<O::State<2>>> = weights.iter().map(|_| None).collect();
    let mut constants = Constants::default();
    let mut losses = Vec::new();
    let mut first_loss = None;
    for iteration in 0..plan.iterations {
        // The gradient at the rounded weights moves the unrounded ones.
        let leaves: Vec<_> = weights
            .iter()
            .zip(&spacings)
            .map(|(weights, spacing)| Tensor::from_inner(rounded(weights, spacing)).require_grad())
            .collect();
        let (inputs, targets) = batches.next(plan.batch);
        let outputs = network
            .architecture
            .forward(&mut TensorOperations { matrices: leaves.iter(), constants: constants.rewound() }, &inputs);
        let loss = loss(plan.loss, outputs, targets);
        let mut gradients = loss.backward();
        let gradients: Vec<_> =
            leaves.into_iter().map(|leaf| leaf.grad_remove(&mut gradients).expect("every matrix is used")).collect();
        let step = |((weights, gradient), state): ((Tensor<2>, Tensor<2>), &mut Option<O::State<2>>)| {
            let moved;
            (moved, *state) = optimiser.step(plan.rate_at(iteration), weights, gradient, state.take());
            moved
        };
        weights = weights.into_iter().zip(gradients).zip(&mut states).map(step).collect();

        losses.push(loss.inner());
        if iteration == 0 || (iteration + 1) % REPORT_EVERY == 0 || iteration + 1 == plan.iterations {
            let mean: f32 = Tensor::cat(std::mem::take(&mut losses), 0).mean().into_scalar();
            let first: f32 = *first_loss.get_or_insert(mean);
            let allowed = first.abs().max(1.0) * if iteration + 1 == plan.iterations { 10.0 } else { 1e6 };
            if mean.is_nan() || mean > allowed {
                return Err(diverged(iteration + 1));
            }
            observer(iteration + 1, mean);
        }
    }
    let download = |((matrix, weights), spacing): ((&Matrix, &Tensor<2>), &Option<f32>)| Matrix {
        values: rounded(weights, spacing).into_data().iter::<f32>().collect(),
        ..*matrix
    };
    let trained = Network {
        architecture: network.architecture.clone(),
        matrices: network.matrices.iter().zip(&weights).zip(&spacings).map(download).collect(),
    };
    ensure!(trained.is_finite(), Training, "{}", diverged(plan.iterations));
    Ok(trained)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::train::{Model, Settings};

    #[test]
    fn every_exact_forward_pass_agrees_with_burns() {
        let device = Device::flex().autodiff();
        let inputs: Vec<f32> = (0..37 * 4).map(|i| (i as f32 * 1.3).sin()).collect();
        let settings = Settings { width: Some(22), layers: Some(3), table_bits: Some(10), ..Settings::default() };
        for model in Model::value_variants().iter().filter(|&&model| model != Model::Field) {
            let mut network = Network::random(settings.architecture(*model, 3, true, 2, 1000, 1), 1).unwrap();
            network
                .matrices
                .iter_mut()
                .flat_map(|matrix| &mut matrix.values)
                .zip(0..)
                .for_each(|(value, i)| *value += 0.01 * (i as f32).sin());
            let matrices: Vec<_> =
                network.matrices.iter().map(|matrix| upload(matrix.values.clone(), matrix.rows, &device)).collect();
            let mut operations = TensorOperations { matrices: matrices.iter(), constants: &mut Constants::default() };
            let theirs =
                network.architecture.forward(&mut operations, &upload(inputs.clone(), 37, &device)).into_data();
            for (ours, theirs) in network.predict(&inputs).iter().zip(theirs.iter::<f32>()) {
                assert!((ours - theirs).abs() < 2e-4, "{model}: {ours} against {theirs}");
            }
        }
    }
}
