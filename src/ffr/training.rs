//! Trains the FFR network on synthetic trees.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::features::FEATURES;
use super::model::{Details, Moments, standardised};
use super::{Agreement, FfrModel, Tree};
use crate::archive::{ArchiveKind, Event, ModelFile};
use crate::error::{Result, ensure};
use crate::net::{Activation, Architecture, Matrix, Network};
use crate::numeric::in_default_mode;
use crate::train::{DeviceChoice, Loss, Optimiser, Plan, Samples, Trainer};

const HIDDEN: [usize; 4] = [256, 64, 16, 4];
/// Neighbouring points say nearly the same, so only some of each tree are trained on.
const POINTS_PER_TREE: usize = 24;
const AUTOENCODER_ROWS: usize = 20_000;

#[derive(Clone)]
pub struct TrainOptions {
    /// Five sixths are trained on, and the rest judge the result.
    pub trees: usize,
    pub iterations: usize,
    pub seed: u64,
    pub device: DeviceChoice,
    pub overwrite: bool,
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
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
        }
    }
}

fn descent(iterations: usize, rate: f64) -> Plan {
    Plan {
        optimiser: Optimiser::Momentum(0.97),
        ..Plan::new(Loss::MeanSquared, iterations, 128, rate)
    }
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
        trainer.fit(
            &mut autoencoder,
            &pairs,
            &descent(options.iterations.div_ceil(100), 0.05),
            &|_, _| {},
        )?;
        network.matrices[2 * layer..][..2].clone_from_slice(&autoencoder.matrices[..2]);
        // With the identity in place of its decoder, it gives the next layer's inputs.
        autoencoder.architecture.outputs = units;
        autoencoder.matrices[2] = Matrix {
            rows: units,
            columns: units,
            values: (0..units * units)
                .map(|at| f32::from(at % (units + 1) == 0))
                .collect(),
        };
        autoencoder.matrices[3] = Matrix {
            rows: 1,
            columns: units,
            values: vec![0.0; units],
        };
        (inputs, width) = (autoencoder.predict(&inputs), units);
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
    let tree = |index: usize| {
        Tree::synthetic(
            options
                .seed
                .wrapping_mul(1 << 32)
                .wrapping_add(index as u64),
        )
    };
    let training = options.trees * 5 / 6;
    let label = |index: usize| {
        let tree = tree(index);
        let (features, ffr) = (tree.features(), tree.physics_ffr());
        let picks = (0..POINTS_PER_TREE)
            .map(|pick| (pick * ffr.len() + index * 7 % ffr.len()) / POINTS_PER_TREE);
        (
            picks
                .flat_map(|at| features[at].into_iter().chain([ffr[at] as f32]))
                .collect::<Vec<_>>(),
            tree.measures(),
        )
    };
    let (rows, measures): (Vec<_>, Vec<_>) = (0..training).into_par_iter().map(label).unzip();
    let values = rows.concat();
    let moments: Moments = std::array::from_fn(|column| {
        let mean = |of: &dyn Fn(f64) -> f64| {
            values[column..]
                .iter()
                .step_by(FEATURES + 1)
                .map(|&value| of(value.into()))
                .sum::<f64>()
                / (training * POINTS_PER_TREE) as f64
        };
        let centre = mean(&|value| value);
        [
            centre as f32,
            mean(&|value| (value - centre).powi(2)).sqrt().max(1e-6) as f32,
        ]
    });
    let ranges = std::array::from_fn(|at| {
        measures
            .iter()
            .fold([f64::INFINITY, 0.0], |[low, high], measures| {
                [low.min(measures[at]), high.max(measures[at])]
            })
    });
    let samples = Samples {
        width: FEATURES + 1,
        values: values
            .chunks(FEATURES + 1)
            .flat_map(|row| standardised(row, &moments))
            .collect(),
    }
    .shuffled(options.seed);

    let mut network = Network::random(
        Architecture::perceptron(Activation::Sigmoid, FEATURES, &HIDDEN, 1),
        options.seed,
    )?;
    pretrain(&mut network, &samples, &trainer, options)?;
    let observer = |iteration, loss| {
        options.observer.iter().for_each(|observer| {
            observer(Event::Loss {
                iteration,
                iterations: options.iterations,
                loss,
            })
        })
    };
    trainer.fit(
        &mut network,
        &samples,
        &descent(options.iterations, 0.05),
        &observer,
    )?;

    let stored = network.store(None);
    let mut model = FfrModel {
        network: stored.load()?,
        details: Details {
            moments,
            ranges,
            trees: options.trees,
            agreement: Default::default(),
        },
        bytes: Default::default(),
    };
    let judge = |index: usize| {
        let tree = tree(index);
        model
            .predict_anyway(&tree)
            .into_iter()
            .zip(tree.physics_ffr())
    };
    let mut pairs: Vec<_> = (training..options.trees)
        .into_par_iter()
        .flat_map_iter(judge)
        .collect();
    model.details.agreement[0] = Agreement::of(&pairs);
    pairs.retain(|(_, physics)| (0.7..=0.9).contains(physics));
    model.details.agreement[1] = Agreement::of(&pairs);
    file.write(ArchiveKind::Ffr, stored, &model.details)?;
    Ok((FfrModel::open(output)?, trainer.device_name()))
}
