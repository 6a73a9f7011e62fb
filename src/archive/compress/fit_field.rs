//! Chooses the `field` model's parameters for a segment, and trains its two networks.
//!
//! Every choice is judged by coding patches of the real data, and a network is kept only if it
//! saves more than it weighs.

use super::{Options, SteeringNetwork};
use crate::codec::field::{
    CONTEXT_INPUTS, CONTEXT_OUTPUTS, Draft, Effort, METRIC_OUTPUTS, Patches, Tuning,
};
use crate::error::{ErrorKind, Result};
use crate::net::{Activation, Architecture, Network, StoredNetwork};
use crate::train::{Loss, Plan, Samples, Trainer};

const BATCH: usize = 512;
/// A network that saves a twelfth needs about this many bytes of latents per weight to pay.
const BYTES_PER_WEIGHT: f64 = 25.0;

/// How much work an effort allows on one large segment. Smaller ones take less.
struct Budget {
    /// Patches, and nodes in each, for comparing parameters and for sampling.
    trial: (usize, usize),
    pilot: (usize, usize),
    metric_nodes: usize,
    metric_iterations: usize,
    /// Hidden layers to choose from, largest first.
    metric_shapes: &'static [&'static [usize]],
    context_shapes: &'static [&'static [usize]],
    /// Rounds of sampling and training, and the iterations in each.
    rounds: usize,
    context_iterations: usize,
}

impl Budget {
    fn of(effort: Effort) -> Self {
        match effort {
            Effort::Fast => Self {
                trial: (4, 1500),
                pilot: (0, 0),
                metric_nodes: 6000,
                metric_iterations: 200,
                metric_shapes: &[&[24, 24], &[12, 12]],
                context_shapes: &[],
                rounds: 0,
                context_iterations: 0,
            },
            Effort::Default => Self {
                trial: (6, 1500),
                pilot: (8, 1500),
                metric_nodes: 12_000,
                metric_iterations: 500,
                metric_shapes: &[&[32, 32], &[20, 20], &[12, 12]],
                context_shapes: &[&[12], &[8]],
                rounds: 3,
                context_iterations: 350,
            },
            Effort::Max => Self {
                trial: (8, 1500),
                pilot: (8, 6000),
                metric_nodes: 100_000,
                metric_iterations: 6000,
                metric_shapes: &[
                    &[64, 64, 64],
                    &[40, 40, 40],
                    &[32, 32],
                    &[20, 20],
                    &[12, 12],
                ],
                context_shapes: &[&[48, 32], &[32, 16], &[16], &[8]],
                rounds: 4,
                context_iterations: 5000,
            },
        }
    }
}

/// The parameters to start from.
pub fn untrained(draft: &Draft, effort: Effort) -> Tuning {
    Tuning {
        anchored: false,
        ..Tuning::new(effort, draft.components())
    }
}

/// The largest of `shapes` that `bytes` of latents could pay for.
fn affordable(
    shapes: &[&[usize]],
    bytes: f64,
    architecture: impl Fn(&[usize]) -> Architecture,
) -> Option<Architecture> {
    shapes
        .iter()
        .map(|shape| architecture(shape))
        .find(|architecture| {
            architecture
                .weight_count()
                .is_ok_and(|weights| weights as f64 * BYTES_PER_WEIGHT < bytes)
        })
}

/// The context network with its changes to the prediction scaled down. It was trained without
/// seeing them fed back, and at full strength they can ring.
fn damped(network: &Network) -> Network {
    let mut network = network.clone();
    for matrix in network.matrices.iter_mut().rev().take(2) {
        let mixing = matrix.values.len() / CONTEXT_OUTPUTS * (CONTEXT_OUTPUTS - 1);
        matrix.values[..mixing]
            .iter_mut()
            .for_each(|weight| *weight *= 0.75);
    }
    network
}

struct Fit<'a> {
    draft: &'a Draft,
    options: &'a Options,
    trainer: &'a Trainer,
    budget: Budget,
    tuning: Tuning,
    /// The estimated size with `tuning`.
    bytes: f64,
}

/// Returns the parameters, the coordinate network and the context network.
pub fn train(
    draft: &Draft,
    options: &Options,
    trainer: &Trainer,
) -> Result<(Tuning, [Option<StoredNetwork>; 2])> {
    let budget = Budget::of(options.effort);
    let mut patches = Patches::new(draft, budget.trial.0, budget.trial.1, None);
    let tuning = Tuning {
        anchored: draft.can_anchor(),
        ..untrained(draft, options.effort)
    };
    let mut fit = Fit {
        draft,
        options,
        trainer,
        budget,
        bytes: patches.estimate(&tuning, None),
        tuning,
    };
    let metric = fit.metric(&mut patches)?;
    fit.tune(&mut patches, None);
    let context = fit.context(metric.as_ref())?;
    Ok((fit.tuning, [metric, context]))
}

impl Fit<'_> {
    /// Whether training converged. If not, we do without: it costs bytes, never the bound.
    fn fit(
        &self,
        network: &mut Network,
        samples: Samples,
        loss: Loss,
        iterations: usize,
        rate: f64,
    ) -> Result<bool> {
        let plan = Plan::new(loss, iterations, BATCH, rate);
        match self.trainer.fit(
            network,
            &samples.shuffled(self.options.seed),
            &plan,
            &|_, _| {},
        ) {
            Err(cause) if cause.kind() == ErrorKind::Device => Err(cause),
            result => Ok(result.is_ok()),
        }
    }

    /// Descends along each of the effort's moves in turn.
    fn tune(&mut self, patches: &mut Patches, context: Option<&Network>) {
        let repeats = if self.options.effort == Effort::Max {
            4
        } else {
            2
        };
        for alternatives in self.options.effort.moves() {
            for change in *alternatives {
                let before = self.bytes;
                for _ in 0..if alternatives.len() > 1 { repeats } else { 1 } {
                    let mut tuning = self.tuning.clone();
                    change(&mut tuning);
                    let is_valid = tuning != self.tuning
                        && tuning.validate(self.draft.components()).is_ok()
                        && (!tuning.anchored || self.draft.can_anchor());
                    let Some(bytes) = is_valid
                        .then(|| patches.estimate(&tuning, context))
                        .filter(|&bytes| bytes < 0.998 * self.bytes)
                    else {
                        break;
                    };
                    (self.tuning, self.bytes) = (tuning, bytes);
                }
                if self.bytes < before {
                    break;
                }
            }
        }
    }

    fn metric(&mut self, patches: &mut Patches) -> Result<Option<StoredNetwork>> {
        let siren = |shape: &[usize]| {
            Architecture::perceptron(Activation::Sine(30.0), 3, shape, METRIC_OUTPUTS)
        };
        let Some(architecture) = affordable(self.budget.metric_shapes, self.bytes, siren)
            .filter(|_| !self.options.disabled.contains(&SteeringNetwork::Coordinate))
        else {
            return Ok(None);
        };
        let mut network = Network::random(architecture, self.options.seed)?;
        let samples = Samples {
            width: 3 + METRIC_OUTPUTS,
            values: self
                .draft
                .metric_samples(self.budget.metric_nodes, self.tuning.anchored),
        };
        if !self.fit(
            &mut network,
            samples,
            Loss::MeanSquared,
            self.budget.metric_iterations,
            0.004,
        )? {
            return Ok(None);
        }
        let stored = network.store(None);
        patches.set_metric(Some(stored.load()?));
        let bytes = patches.estimate(&self.tuning, None);
        if bytes + stored.bytes() as f64 >= self.bytes {
            patches.set_metric(None);
            return Ok(None);
        }
        self.bytes = bytes;
        Ok(Some(stored))
    }

    /// The network changes the values that it later sees, so each round samples with the one before.
    fn context(&mut self, metric: Option<&StoredNetwork>) -> Result<Option<StoredNetwork>> {
        let perceptron = |shape: &[usize]| {
            Architecture::perceptron(Activation::Relu, CONTEXT_INPUTS, shape, CONTEXT_OUTPUTS)
        };
        let Some(architecture) = affordable(self.budget.context_shapes, self.bytes, perceptron)
            .filter(|_| !self.options.disabled.contains(&SteeringNetwork::Context))
        else {
            return Ok(None);
        };
        let mut patches = Patches::new(
            self.draft,
            self.budget.pilot.0,
            self.budget.pilot.1,
            metric.map(StoredNetwork::load).transpose()?,
        );
        let mut network = Network::random(architecture, self.options.seed)?;
        let rows = (self.budget.context_iterations * BATCH / 2).min(600_000);
        let (mut best, mut sampled, width) =
            patches.code(&self.tuning, None, rows, self.options.seed);
        let (mut kept, mut earlier) = (None, Vec::new());
        for round in 1..=self.budget.rounds {
            // Some rows from the round before keep it from swinging between two habits.
            let values = earlier
                .chunks(width)
                .step_by(3)
                .flatten()
                .chain(&sampled)
                .copied()
                .collect();
            if !self.fit(
                &mut network,
                Samples { width, values },
                Loss::StudentT,
                self.budget.context_iterations,
                0.012 / round as f64,
            )? {
                break;
            }
            let stored = damped(&network).store(None);
            let (bytes, fresh, _) = patches.code(
                &self.tuning,
                Some(&stored.load()?),
                if round < self.budget.rounds { rows } else { 0 },
                self.options.seed.wrapping_add(round as u64 * 1000),
            );
            earlier = std::mem::replace(&mut sampled, fresh);
            if bytes + (stored.bytes() as f64) < best {
                (best, kept) = (bytes + stored.bytes() as f64, Some(stored));
            }
        }
        Ok(kept)
    }
}
