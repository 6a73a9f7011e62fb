//! Trains the FFR network on synthetic trees.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::features::{FEATURES, MEASURES};
use super::model::{Agreement, Details, FfrModel, Moments, standardised};
use super::tree::Tree;
use crate::archive::{ArchiveKind, Event, ModelFile};
use crate::cancel::Cancel;
use crate::codec::StoredNetwork;
use crate::error::{Result, ensure};
use crate::format::Version;
use crate::net::{Activation, Architecture, Matrix, Network};
use crate::numeric::in_default_mode;
use crate::train::{DeviceChoice, Loss, Optimiser, Plan, Samples, Trainer};

const HIDDEN: [usize; 4] = [256, 64, 16, 4];
/// Neighbouring points say nearly the same, so only some of each tree are trained on.
const POINTS_PER_TREE: usize = 24;
const AUTOENCODER_ROWS: usize = 20_000;
/// A row to train on has the features, and then FFR.
const ROW_WIDTH: usize = FEATURES + 1;
/// Where an error can change a decision to treat.
const GREY_ZONE: std::ops::RangeInclusive<f64> = 0.7..=0.9;

/// What a caller can choose about training.
#[derive(Clone)]
#[non_exhaustive]
pub struct TrainOptions {
    /// Five sixths are trained on, and the rest judge the result.
    pub trees: usize,
    /// Training steps.
    pub iterations: usize,
    /// For the trees and for training.
    pub seed: u64,
    /// Where to train.
    pub device: DeviceChoice,
    /// Whether to replace an output that exists.
    pub overwrite: bool,
    /// Is told how training goes.
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    /// Stops the training.
    pub cancel: Cancel,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            trees: 30_000,
            iterations: 60_000,
            seed: 0,
            device: DeviceChoice::Auto,
            overwrite: false,
            observer: None,
            cancel: Cancel::default(),
        }
    }
}

impl TrainOptions {
    fn tree(&self, index: usize) -> Tree {
        let first_seed = self.seed.wrapping_mul(1 << 32);
        Tree::synthetic(first_seed.wrapping_add(index as u64))
    }

    /// The trees before this index are trained on.
    fn first_held_out(&self) -> usize {
        self.trees * 5 / 6
    }
}

fn descent(iterations: usize) -> Plan {
    Plan {
        optimiser: Optimiser::Momentum(0.97),
        ..Plan::new(Loss::MeanSquared, iterations, 128, 0.05)
    }
}

/// With the identity in place of its decoder, an autoencoder gives its `units` hidden values.
fn encoder_of(mut autoencoder: Network, units: usize) -> Network {
    let is_diagonal = |at: usize| at.is_multiple_of(units + 1);
    let identity = (0..units * units).map(|at| f32::from(is_diagonal(at)));
    autoencoder.architecture.outputs = units;
    autoencoder.matrices[2] = Matrix {
        rows: units,
        columns: units,
        values: identity.collect(),
    };
    autoencoder.matrices[3] = Matrix {
        rows: 1,
        columns: units,
        values: vec![0.0; units],
    };
    autoencoder
}

/// Trains each hidden layer to reproduce the one before it, and starts `network` from those.
fn pretrain(
    network: &mut Network,
    samples: &Samples,
    trainer: &Trainer,
    options: &TrainOptions,
) -> Result<()> {
    let mut inputs: Vec<f32> = samples
        .values
        .chunks(samples.width)
        .take(AUTOENCODER_ROWS)
        .flat_map(|row| &row[..FEATURES])
        .copied()
        .collect();
    let mut width = FEATURES;
    for (layer, units) in HIDDEN.into_iter().enumerate() {
        let mut autoencoder = Network::random(
            Architecture::perceptron(Activation::Sigmoid, width, &[units], width),
            options.seed,
        )?;
        autoencoder.matrices[..2].clone_from_slice(&network.matrices[2 * layer..][..2]);
        let pairs = Samples {
            width: 2 * width,
            values: inputs.chunks(width).flat_map(|row| row.repeat(2)).collect(),
        };
        let plan = descent(options.iterations.div_ceil(100));
        trainer.fit(&mut autoencoder, &pairs, &plan, &|_, _| {
            options.cancel.check()
        })?;
        network.matrices[2 * layer..][..2].clone_from_slice(&autoencoder.matrices[..2]);
        inputs = encoder_of(autoencoder, units).predict(&inputs);
        width = units;
    }
    Ok(())
}

/// Trains a model, writes it to `output`, and returns it with the name of the device.
pub fn train(output: &Path, options: &TrainOptions) -> Result<(FfrModel, String)> {
    in_default_mode(|| train_and_write(output, options))
}

fn train_and_write(output: &Path, options: &TrainOptions) -> Result<(FfrModel, String)> {
    ensure!(options.trees >= 12, Usage, "at least 12 trees are needed");
    let file = ModelFile::create(output, options.overwrite, &[])?;
    let trainer = Trainer::new(options.device, true)?;
    let data = TrainingData::generate(options);

    let architecture = Architecture::perceptron(Activation::Sigmoid, FEATURES, &HIDDEN, 1);
    let mut network = Network::random(architecture, options.seed)?;
    pretrain(&mut network, &data.samples, &trainer, options)?;
    let iterations = options.iterations;
    let observer = |iteration, loss| {
        if let Some(observer) = &options.observer {
            observer(Event::Loss {
                iteration,
                iterations,
                loss,
            });
        }
        options.cancel.check()
    };
    trainer.fit(&mut network, &data.samples, &descent(iterations), &observer)?;

    let stored = StoredNetwork::new(&network, None);
    let details = Details {
        moments: data.moments,
        ranges: data.ranges,
        trees: options.trees,
        agreement: Default::default(),
    };
    let mut model = FfrModel {
        network: stored.load()?,
        details,
        bytes: Default::default(),
        format_version: Version::CURRENT.number(),
    };
    model.details.agreement = judge(&model, options);
    file.write(ArchiveKind::Ffr, stored, &model.details)?;
    Ok((FfrModel::open(output)?, trainer.device_name()))
}

/// On the trees held out: at all their points, and in the grey zone.
fn judge(model: &FfrModel, options: &TrainOptions) -> [Agreement; 2] {
    let answers = |index: usize| {
        let tree = options.tree(index);
        let predicted = model.predict_anyway(&tree);
        predicted.into_iter().zip(tree.physics_ffr())
    };
    let held_out = options.first_held_out()..options.trees;
    let mut pairs: Vec<_> = held_out.into_par_iter().flat_map_iter(answers).collect();
    let all_points = Agreement::of(&pairs);
    pairs.retain(|(_, physics)| GREY_ZONE.contains(physics));
    [all_points, Agreement::of(&pairs)]
}

struct TrainingData {
    /// Standardised and shuffled.
    samples: Samples,
    moments: Moments,
    ranges: [[f64; 2]; MEASURES.len()],
}

impl TrainingData {
    fn generate(options: &TrainOptions) -> Self {
        let label = |index: usize| {
            let tree = options.tree(index);
            (labelled_rows(&tree, index), tree.measures())
        };
        let indices = 0..options.first_held_out();
        let (rows, measures): (Vec<_>, Vec<_>) = indices.into_par_iter().map(label).unzip();
        let values = rows.concat();
        let moments: Moments = std::array::from_fn(|column| moments_of(&values, column));
        let ranges = std::array::from_fn(|at| {
            let of_each_tree = || measures.iter().map(|measures| measures[at]);
            let low = of_each_tree().fold(f64::INFINITY, f64::min);
            let high = of_each_tree().fold(0.0, f64::max);
            [low, high]
        });
        let samples = Samples {
            width: ROW_WIDTH,
            values: values
                .chunks(ROW_WIDTH)
                .flat_map(|row| standardised(row, &moments))
                .collect(),
        };
        Self {
            samples: samples.shuffled(options.seed),
            moments,
            ranges,
        }
    }
}

/// Rows for evenly spaced nodes, which start at a different place for each `index`.
fn labelled_rows(tree: &Tree, index: usize) -> Vec<f32> {
    let features = tree.features();
    let ffr = tree.physics_ffr();
    let shift = index * 7 % ffr.len();
    let mut rows = Vec::with_capacity(POINTS_PER_TREE * ROW_WIDTH);
    for pick in 0..POINTS_PER_TREE {
        let at = (pick * ffr.len() + shift) / POINTS_PER_TREE;
        rows.extend(features[at]);
        rows.push(ffr[at] as f32);
    }
    rows
}

/// The mean and standard deviation of a column of `rows`.
fn moments_of(rows: &[f32], column: usize) -> [f32; 2] {
    let values = || rows.chunks(ROW_WIDTH).map(|row| f64::from(row[column]));
    let count = (rows.len() / ROW_WIDTH) as f64;
    let mean = values().sum::<f64>() / count;
    let variance = values().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    let deviation = variance.sqrt().max(1e-6);
    [mean as f32, deviation as f32]
}
