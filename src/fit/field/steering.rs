//! Chooses the parameters for a segment, and trains its two networks.
//!
//! Every choice is judged by coding patches of the real data, and a network is kept only if it
//! saves more than it weighs.

use super::budget::{Budget, Sampling};
use super::draft::{Draft, Steering};
use super::guiding::Chosen;
use super::metric::metric_samples;
use super::moves::{self, LAST_MOVES, MOVES, Move, Start};
use super::patch::Guiding;
use super::patches::Patches;
use crate::cancel::Cancel;
use crate::codec::StoredNetwork;
use crate::codec::field::{CONTEXT_INPUTS, CONTEXT_OUTPUTS, METRIC_OUTPUTS, SAMPLE_WIDTH, Tuning};
use crate::error::{ErrorKind, Result};
use crate::fit::choices::{Effort, Fitter, SteeringNetwork};
use crate::fit::cube::placement;
use crate::format::record;
use crate::net::{Activation, Architecture, Network};
use crate::train::{DeviceChoice, Loss, Plan, Samples, Trainer};

const BATCH: usize = 512;
/// A network that saves a twelfth needs about this many bytes of latents per weight to pay.
const BYTES_PER_WEIGHT: f64 = 25.0;
/// A move is taken if it leaves less than this share of the bytes.
const WORTHWHILE: f64 = 0.998;
/// A warp must do better, since patches that are compact under it favour it.
const WORTH_A_WARP: f64 = 0.95;
/// A context network that leaves less than this share trains in full, however small its segment.
const WORTH_FULL_TRAINING: f64 = 0.92;
const METRIC_OMEGA: f32 = 30.0;
const METRIC_RATE: f64 = 0.004;
/// In the first round. Each later one takes less.
const CONTEXT_RATE: f64 = 0.012;
const MOST_CONTEXT_ROWS: usize = 600_000;
const DAMPING: f32 = 0.75;
const OTHER_DAMPINGS: [f32; 3] = [0.6, 0.9, 1.0];
/// Coarser weights cost more in latents than they save.
const WEIGHT_BITS: Option<u8> = Some(8);

/// The parameters to start from, with no networks.
pub fn untrained(draft: &Draft, effort: Effort) -> Steering {
    Steering {
        tuning: Some(moves::start(effort, draft.components(), false)),
        ..Steering::default()
    }
}

/// Whether the draft codes clearly smaller than it would with its nodes where they really are.
pub fn gains_from_its_warp(draft: &Draft, effort: Effort) -> Result<bool> {
    let tuning = moves::start(Effort::Fast, draft.components(), draft.can_anchor());
    let unwarped = placement(None, &draft.coordinates).positions(&draft.coordinates);
    let mut patches = Patches::new(draft, Budget::of(effort).trial, None, None)?;
    let with_warp = patches.estimate(&tuning);
    patches.move_to(&unwarped);
    Ok(with_warp < WORTH_A_WARP * patches.estimate(&tuning))
}

/// The parameters that a search with no networks finds on a `sampling` of the draft.
pub(super) fn tuned(draft: &Draft, sampling: Sampling) -> Result<Tuning> {
    let fitter = Fitter {
        effort: Effort::Default,
        disabled: &[],
        seed: 0,
        trainer: &Trainer::new(DeviceChoice::Cpu, false)?,
        cancel: &Cancel::default(),
    };
    let mut search = Search::start(draft, fitter, sampling, None)?;
    search.tune()?;
    Ok(search.tuning)
}

pub fn trained(draft: &Draft, fitter: Fitter, chosen: Option<&Chosen>) -> Result<Steering> {
    let mut search = Search::start(draft, fitter, Budget::of(fitter.effort).trial, chosen)?;
    let is_light = chosen.is_some_and(|chosen| chosen.start != Start::Hinted);
    let metric = if is_light { None } else { search.metric()? };
    search.tune()?;
    let metric = metric.filter(|metric| search.still_needs(metric));
    let context = search.context(metric.as_ref())?;
    Ok(Steering {
        tuning: Some(search.tuning),
        metric,
        context,
    })
}

fn stored_bytes(network: &StoredNetwork) -> f64 {
    record::to_bytes(network).len() as f64
}

/// The context network with its changes to the prediction scaled down. It was trained without
/// seeing them fed back, and at full strength they can ring.
fn damped(network: &Network, damping: f32) -> StoredNetwork {
    let mut network = network.clone();
    for matrix in network.matrices.iter_mut().rev().take(2) {
        let mixing = matrix.values.len() / CONTEXT_OUTPUTS * (CONTEXT_OUTPUTS - 1);
        for weight in &mut matrix.values[..mixing] {
            *weight *= damping;
        }
    }
    StoredNetwork::new(&network, WEIGHT_BITS)
}

struct Search<'a> {
    draft: &'a Draft,
    guiding: Option<&'a Guiding<'a>>,
    fitter: Fitter<'a>,
    budget: &'static Budget,
    patches: Patches<'a>,
    tuning: Tuning,
    /// The estimated size with `tuning`.
    bytes: f64,
}

impl<'a> Search<'a> {
    fn start(
        draft: &'a Draft,
        fitter: Fitter<'a>,
        sampling: Sampling,
        chosen: Option<&'a Chosen>,
    ) -> Result<Self> {
        let guiding = chosen.map(|chosen| &chosen.guiding);
        let mut patches = Patches::new(draft, sampling, None, guiding)?;
        let mut tuning = moves::start(fitter.effort, draft.components(), draft.can_anchor());
        if let Some(chosen) = chosen {
            tuning = chosen.start.applied_to(tuning);
        }
        Ok(Self {
            draft,
            guiding,
            fitter,
            budget: Budget::of(fitter.effort),
            bytes: patches.estimate(&tuning),
            patches,
            tuning,
        })
    }

    /// The largest network of the kind that the latents could pay for, untrained.
    fn affordable(&self, kind: SteeringNetwork) -> Result<Option<Network>> {
        if self.fitter.disabled.contains(&kind) {
            return Ok(None);
        }
        let shapes = match kind {
            SteeringNetwork::Coordinate => self.budget.metric_shapes,
            SteeringNetwork::Context => self.budget.context_shapes,
        };
        let architecture = |shape: &&[usize]| match kind {
            SteeringNetwork::Coordinate => {
                Architecture::perceptron(Activation::Sine(METRIC_OMEGA), 3, shape, METRIC_OUTPUTS)
            }
            SteeringNetwork::Context => {
                Architecture::perceptron(Activation::Relu, CONTEXT_INPUTS, shape, CONTEXT_OUTPUTS)
            }
        };
        let pays = |architecture: &Architecture| {
            let weights = architecture.weight_count();
            weights.is_ok_and(|weights| weights as f64 * BYTES_PER_WEIGHT < self.bytes)
        };
        let largest = shapes.iter().map(architecture).find(pays);
        largest
            .map(|architecture| Network::random(architecture, self.fitter.seed))
            .transpose()
    }

    /// This segment's share of the `most` iterations or rounds.
    fn scaled(&self, most: usize) -> usize {
        let share = (self.bytes / self.budget.full_training_bytes)
            .sqrt()
            .min(1.0);
        ((most as f64 * share).round() as usize).max(1)
    }

    /// Whether training converged. If not, we do without: it costs bytes, never the bound.
    fn train(&self, network: &mut Network, samples: Samples, plan: &Plan) -> Result<bool> {
        let samples = samples.shuffled(self.fitter.seed);
        let go_on = |_, _| self.fitter.cancel.check();
        match self.fitter.trainer.fit(network, &samples, plan, &go_on) {
            Err(cause) if matches!(cause.kind(), ErrorKind::Device | ErrorKind::Cancelled) => {
                Err(cause)
            }
            result => Ok(result.is_ok()),
        }
    }

    /// Takes the move if that pays, and says whether it did.
    fn try_move(&mut self, change: Move) -> bool {
        let mut tuning = self.tuning.clone();
        change(&mut tuning);
        let is_valid = tuning != self.tuning
            && tuning.validate(self.draft.components()).is_ok()
            && (!tuning.anchored || self.draft.can_anchor());
        if !is_valid {
            return false;
        }
        let bytes = self.patches.estimate(&tuning);
        let pays = bytes < WORTHWHILE * self.bytes;
        if pays {
            self.tuning = tuning;
            self.bytes = bytes;
        }
        pays
    }

    /// Descends along the first move that pays in each group.
    fn tune(&mut self) -> Result<()> {
        for alternatives in MOVES.iter().take(self.budget.moves) {
            self.fitter.cancel.check()?;
            // A move with no alternative is a switch, which a second try would turn back.
            let repeats = if alternatives.len() > 1 {
                self.budget.repeats
            } else {
                1
            };
            for &change in *alternatives {
                let taken = (0..repeats).take_while(|_| self.try_move(change)).count();
                if taken > 0 {
                    break;
                }
            }
        }
        Ok(())
    }

    fn metric(&mut self) -> Result<Option<StoredNetwork>> {
        let Some(mut network) = self.affordable(SteeringNetwork::Coordinate)? else {
            return Ok(None);
        };
        let samples = Samples {
            width: 3 + METRIC_OUTPUTS,
            values: metric_samples(self.draft, self.budget.metric_nodes, self.tuning.anchored)?,
        };
        let plan = Plan::new(
            Loss::MeanSquared,
            self.scaled(self.budget.metric_iterations),
            BATCH,
            METRIC_RATE,
        );
        if !self.train(&mut network, samples, &plan)? {
            return Ok(None);
        }
        let stored = StoredNetwork::new(&network, WEIGHT_BITS);
        self.patches.set_metric(Some(stored.load()?));
        let bytes = self.patches.estimate(&self.tuning);
        if bytes + stored_bytes(&stored) >= self.bytes {
            self.patches.set_metric(None);
            return Ok(None);
        }
        self.bytes = bytes;
        Ok(Some(stored))
    }

    /// Whether the `metric` pays with the tuned parameters too, which may have made up for it.
    fn still_needs(&mut self, metric: &StoredNetwork) -> bool {
        self.patches.set_metric(None);
        self.bytes + stored_bytes(metric) < self.patches.estimate(&self.tuning)
    }

    /// The network changes the values that it later sees, so each round samples with the one before.
    fn context(&mut self, metric: Option<&StoredNetwork>) -> Result<Option<StoredNetwork>> {
        let Some(mut network) = self.affordable(SteeringNetwork::Context)? else {
            return Ok(None);
        };
        let Budget {
            pilot,
            rounds,
            context_iterations,
            ..
        } = *self.budget;
        let mut iterations = self.scaled(context_iterations);
        let metric = metric.map(StoredNetwork::load).transpose()?;
        let mut patches = Patches::new(self.draft, pilot, metric, self.guiding)?;
        let rows = |iterations: usize| (iterations * BATCH / 2).min(MOST_CONTEXT_ROWS);
        let mut trial = patches.code(&self.tuning, None, rows(iterations), self.fitter.seed);
        let plain_bytes = trial.bytes;
        let mut least_bytes = trial.bytes;
        let mut kept = None;
        let mut earlier = Vec::new();
        for round in 1..=rounds {
            // Some rows from the round before keep it from swinging between two habits.
            let old_rows = earlier.chunks(SAMPLE_WIDTH).step_by(3).flatten();
            let samples = Samples {
                width: SAMPLE_WIDTH,
                values: old_rows.chain(&trial.samples).copied().collect(),
            };
            let plan = Plan::new(
                Loss::StudentT,
                iterations,
                BATCH,
                CONTEXT_RATE / round as f64,
            );
            if !self.train(&mut network, samples, &plan)? {
                break;
            }
            let stored = damped(&network, DAMPING);
            let next_rows = if round < rounds { rows(iterations) } else { 0 };
            let seed = self.fitter.seed.wrapping_add(round as u64 * 1000);
            earlier = trial.samples;
            trial = patches.code(&self.tuning, Some(&stored.load()?), next_rows, seed);
            let bytes = trial.bytes + stored_bytes(&stored);
            if bytes < least_bytes {
                least_bytes = bytes;
                kept = Some(network.clone());
            }
            if least_bytes < WORTH_FULL_TRAINING * plain_bytes {
                iterations = context_iterations;
            } else if round >= self.scaled(rounds) {
                break;
            }
        }
        let Some(network) = kept else {
            return Ok(None);
        };
        if !self.budget.polishes {
            return Ok(Some(damped(&network, DAMPING)));
        }
        self.polish(&network, &mut patches, least_bytes).map(Some)
    }

    /// Tries other strengths of the context `network`, and then moves with it at work. The `patches`
    /// take `least_bytes` so far.
    fn polish(
        &mut self,
        network: &Network,
        patches: &mut Patches,
        mut least_bytes: f64,
    ) -> Result<StoredNetwork> {
        let cancel = self.fitter.cancel;
        let mut pays = |tuning: &Tuning, context: &StoredNetwork| -> Result<bool> {
            cancel.check()?;
            let trial = patches.code(tuning, Some(&context.load()?), 0, 0);
            let bytes = trial.bytes + stored_bytes(context);
            let is_less = bytes < least_bytes;
            least_bytes = least_bytes.min(bytes);
            Ok(is_less)
        };
        let mut best = damped(network, DAMPING);
        for other in OTHER_DAMPINGS.map(|damping| damped(network, damping)) {
            if pays(&self.tuning, &other)? {
                best = other;
            }
        }
        for alternatives in LAST_MOVES {
            for change in *alternatives {
                let mut tuning = self.tuning.clone();
                change(&mut tuning);
                if tuning.validate(self.draft.components()).is_ok() && pays(&tuning, &best)? {
                    self.tuning = tuning;
                    break;
                }
            }
        }
        Ok(best)
    }
}
