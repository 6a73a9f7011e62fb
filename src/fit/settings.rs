//! The sizes and schedules that suit each coordinate network.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

use crate::choice::choice;
use crate::codec::StoredNetwork;
use crate::error::{Result, ensure};
use crate::net::{Activation, Architecture, Encoding, Family, HashGrid, Model, Network};
use crate::train::{Loss, LossObserver, Plan, Samples, Trainer};

/// Wider networks get a lower learning rate.
const FULL_RATE_WIDTH: f64 = 96.0;

choice! {
    /// A published set of settings.
    pub enum Preset {
        /// 5 layers of 512, 10,000 iterations, batch 1024, a constant learning rate of 0.0001.
        /// The weights of the last 5% of the iterations are averaged.
        Paper = "paper",
    }
}

/// Settings of the coordinate networks. Whatever is left out is chosen to suit the data.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Published settings to start from.
    pub preset: Option<Preset>,
    /// Units per hidden layer.
    pub width: Option<usize>,
    /// Hidden layers.
    pub layers: Option<usize>,
    /// Training steps.
    pub iterations: Option<usize>,
    /// Samples per training step.
    pub batch: Option<usize>,
    /// Adam's learning rate, at its peak.
    pub learning_rate: Option<f64>,
    /// Rounds weights to this many bits, from 2 to 15, instead of `f16`.
    pub weight_bits: Option<u8>,
    /// For `mlp-pe` and its kin: frequencies per coordinate.
    pub frequencies: Option<u8>,
    /// For `mlp-pe`: the standard deviation of the frequencies.
    pub bandwidth: Option<f32>,
    /// For `siren`: the factor inside every sine.
    pub omega: Option<f32>,
    /// For filter networks: the scale of the starting frequencies.
    pub input_scale: Option<f32>,
    /// For `mhe`: levels.
    pub levels: Option<u8>,
    /// For `mhe`: features per level.
    pub features: Option<usize>,
    /// For `mhe`: log₂ of the entries per level.
    pub table_bits: Option<u8>,
    /// For `mhe`: cells along an axis at the coarsest level.
    pub coarsest: Option<u32>,
    /// For `mhe`: cells along an axis at the finest level.
    pub finest: Option<u32>,
}

/// What a network maps, and how much it has to hold.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The coordinates in space.
    pub space: usize,
    pub has_time: bool,
    pub outputs: usize,
    pub values: usize,
}

impl Shape {
    fn inputs(self) -> usize {
        self.space + usize::from(self.has_time)
    }
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<()> {
        let has_bits = self.weight_bits.is_none_or(|bits| (2..=15).contains(&bits));
        ensure!(has_bits, Usage, "weights can be rounded to 2 to 15 bits");
        let has_layers = self.layers.is_none_or(|layers| (1..=32).contains(&layers));
        ensure!(
            has_layers,
            Usage,
            "a network can have 1 to 32 hidden layers"
        );
        Ok(())
    }

    fn is_paper(&self) -> bool {
        self.preset == Some(Preset::Paper)
    }

    pub(crate) fn architecture(&self, model: Model, shape: Shape, seed: u64) -> Architecture {
        // About one weight for every twenty values.
        let suited_width = (shape.values / 60)
            .isqrt()
            .next_multiple_of(16)
            .clamp(16, 128);
        let (layers, width) = if self.is_paper() {
            (5, 512)
        } else {
            (4, suited_width)
        };
        let layers = self.layers.unwrap_or(layers);
        Architecture {
            family: self.family(model, shape, layers, seed),
            inputs: shape.inputs(),
            hidden: vec![self.width.unwrap_or(width); layers],
            outputs: shape.outputs,
        }
    }

    fn family(&self, model: Model, shape: Shape, layers: usize, seed: u64) -> Family {
        let octaves = self.frequencies.unwrap_or(6);
        let in_space = |encoding: Encoding| {
            let mut encodings = vec![encoding; shape.space];
            encodings.resize(shape.inputs(), Encoding::Octaves(octaves));
            Family::Encoded(encodings)
        };
        match model {
            Model::Mlp => Family::Perceptron(Activation::Tanh),
            Model::MlpPe => Family::Encoded(self.random_cosines(shape.inputs(), seed)),
            Model::MlpPe2l => in_space(Encoding::Octaves(octaves)),
            Model::MlpPe2lId => in_space(Encoding::Repeated(octaves)),
            Model::MlpPe2lLin => in_space(Encoding::Linear(octaves)),
            Model::Siren | Model::Field => {
                Family::Perceptron(Activation::Sine(self.omega.unwrap_or(30.0)))
            }
            Model::MfnFourier | Model::MfnGabor => Family::Filters {
                gabor: model == Model::MfnGabor,
                scale: self.input_scale.unwrap_or(10.0) * TAU / (layers as f32 + 1.0).sqrt(),
            },
            Model::Mhe => Family::Hashed(self.hash_grid(shape.values)),
        }
    }

    fn random_cosines(&self, inputs: usize, seed: u64) -> Vec<Encoding> {
        let bandwidth = self.bandwidth.unwrap_or(100.0);
        let count = self.frequencies.unwrap_or(32);
        let mut random = StdRng::seed_from_u64(seed);
        let mut frequency = |_| bandwidth * random.sample::<f32, _>(StandardNormal);
        let cosines = |_| Encoding::Cosines((0..count).map(&mut frequency).collect());
        (0..inputs).map(cosines).collect()
    }

    fn hash_grid(&self, values: usize) -> HashGrid {
        let suited_bits = (values / 1000).clamp(256, 1 << 14).ilog2() as u8;
        let table_bits = if self.is_paper() { 19 } else { suited_bits };
        HashGrid::spanning(
            self.levels.unwrap_or(16).into(),
            self.coarsest.unwrap_or(2),
            self.finest.unwrap_or(32),
            self.features.unwrap_or(2),
            self.table_bits.unwrap_or(table_bits),
        )
    }

    /// The schedule for about `rows` samples. A GPU gains nothing from small batches.
    pub(crate) fn plan(
        &self,
        model: Model,
        architecture: &Architecture,
        rows: usize,
        on_gpu: bool,
    ) -> Plan {
        let mut plan = if self.is_paper() {
            Plan::new(Loss::MeanSquared, 10_000, 1024, 1e-4)
        } else {
            let iterations = (rows / 16).clamp(1000, 10_000);
            let batch = if on_gpu { 4096 } else { 1024 };
            Plan::new(
                Loss::MeanSquared,
                iterations,
                batch,
                suited_rate(model, architecture),
            )
        };
        plan.iterations = self.iterations.unwrap_or(plan.iterations);
        plan.batch = self.batch.unwrap_or(plan.batch);
        plan.learning_rate = self.learning_rate.unwrap_or(plan.learning_rate);
        plan.decays = !self.is_paper();
        plan.discounts_omega = self.is_paper();
        plan
    }

    /// The same with the gaps filled for a distance field: about 28,000 weights, which fit in 64 kB.
    #[cfg(feature = "analysis")]
    pub(crate) fn for_distances(&self, model: Model) -> Self {
        let mut settings = self.clone();
        if self.preset.is_none() {
            let (layers, width) = if model == Model::Mhe {
                (2, 32)
            } else {
                (4, 96)
            };
            settings.width.get_or_insert(width);
            settings.layers.get_or_insert(layers);
            settings.iterations.get_or_insert(20_000);
            settings.table_bits.get_or_insert(10);
            settings.finest.get_or_insert(128);
        }
        settings
    }

    /// The same with the gaps filled for a picture, which has detail down to its `pixels`.
    pub(crate) fn for_image(&self, pixels: usize) -> Self {
        let mut settings = self.clone();
        if self.preset.is_none() {
            let side = pixels.isqrt();
            settings
                .input_scale
                .get_or_insert((side as f32 / 3.0).clamp(10.0, 40.0));
            settings.finest.get_or_insert(side.clamp(32, 256) as u32);
        }
        settings
    }

    /// Rounds a trained network for storage. Coarse rounding is trained for first.
    pub(crate) fn finish(
        &self,
        trainer: &Trainer,
        mut network: Network,
        samples: &Samples,
        plan: &Plan,
        observer: LossObserver,
    ) -> Result<StoredNetwork> {
        if self.weight_bits.is_some() {
            let short = Plan {
                iterations: plan.iterations.div_ceil(5),
                learning_rate: plan.learning_rate / 10.0,
                decays: true,
                weight_bits: self.weight_bits,
                ..*plan
            };
            let carry_on = |done, loss| observer(plan.iterations + done, loss);
            trainer.fit(&mut network, samples, &short, &carry_on)?;
        }
        Ok(StoredNetwork::new(&network, self.weight_bits))
    }
}

fn suited_rate(model: Model, architecture: &Architecture) -> f64 {
    let rate = match model {
        Model::Siren | Model::Field => 6e-4,
        Model::MlpPe | Model::MfnFourier | Model::MfnGabor => 4e-3,
        _ => 1e-2,
    };
    // A step changes a unit's sum in proportion to the number of its terms.
    let widths = architecture.hidden.iter().map(|&width| width as f64);
    rate * (FULL_RATE_WIDTH / widths.fold(FULL_RATE_WIDTH, f64::max))
}
