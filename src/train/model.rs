//! The choice of model, and the sizes and schedules that suit each.

use std::f32::consts::TAU;

use clap::ValueEnum;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

use super::{Loss, LossObserver, Plan, Samples, Trainer};
use crate::error::Result;
use crate::net::{Activation, Architecture, Encoding, Family, HashGrid, Network, StoredNetwork};

/// Wider networks get a lower learning rate.
const FULL_RATE_WIDTH: f64 = 96.0;

/// What represents a field.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, bincode::Encode, bincode::Decode,
)]
pub enum Model {
    /// Latents on the mesh's nodes, steered by two small networks. By far the smallest.
    #[default]
    Field,
    /// A tanh perceptron.
    Mlp,
    /// `mlp` behind cosines of random frequencies.
    MlpPe,
    /// `mlp` behind sines and cosines of octaves.
    #[value(name = "mlp-pe-2l")]
    MlpPe2l,
    /// Octaves of time; space is repeated as it is.
    #[value(name = "mlp-pe-2l-id")]
    MlpPe2lId,
    /// Octaves of time; space goes through trained linear functions.
    #[value(name = "mlp-pe-2l-lin")]
    MlpPe2lLin,
    /// A perceptron of sines.
    Siren,
    /// A multiplicative filter network of sines.
    MfnFourier,
    /// A multiplicative filter network of Gabor wavelets.
    MfnGabor,
    /// A SiLU perceptron behind a multi-resolution hash encoding.
    Mhe,
}

impl std::fmt::Display for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(
            self.to_possible_value()
                .as_ref()
                .map_or("", |value| value.get_name()),
        )
    }
}

/// A published set of settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Preset {
    /// 5 layers of 512, 10,000 iterations, batch 1024, a constant learning rate of 0.0001. The weights of the last 5%
    /// of the iterations are averaged.
    Paper,
}

/// Settings of the coordinate networks. Whatever is left out is chosen to suit the data.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Coordinate networks")]
pub struct Settings {
    /// Start from published settings
    #[arg(long)]
    pub preset: Option<Preset>,
    /// Units per hidden layer
    #[arg(long, value_name = "N")]
    pub width: Option<usize>,
    /// Hidden layers
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=32))]
    pub layers: Option<usize>,
    /// Training steps
    #[arg(long, value_name = "N")]
    pub iterations: Option<usize>,
    /// Samples per training step
    #[arg(long, value_name = "N")]
    pub batch: Option<usize>,
    /// Adam's learning rate, at its peak [default: to suit the model and its width]
    #[arg(long, value_name = "RATE")]
    pub learning_rate: Option<f64>,
    /// Round weights to this many bits instead of f16, after a short fine-tune
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=15))]
    pub weight_bits: Option<u8>,
    /// mlp-pe and its kin: frequencies per coordinate [default: 32 random, or 6 octaves]
    #[arg(long, value_name = "N")]
    pub frequencies: Option<u8>,
    /// mlp-pe: standard deviation of the frequencies [default: 100]
    #[arg(long, value_name = "X")]
    pub bandwidth: Option<f32>,
    /// siren: the factor inside every sine [default: 30]
    #[arg(long, value_name = "X")]
    pub omega: Option<f32>,
    /// mfn: scale of the starting frequencies, before 2π/√(layers + 1) [default: 10, up to 40 for an image]
    #[arg(long, value_name = "X")]
    pub input_scale: Option<f32>,
    /// mhe: levels [default: 16]
    #[arg(long, value_name = "N")]
    pub levels: Option<u8>,
    /// mhe: features per level [default: 2]
    #[arg(long, value_name = "N")]
    pub features: Option<usize>,
    /// mhe: log₂ of the entries per level
    #[arg(long, value_name = "N")]
    pub table_bits: Option<u8>,
    /// mhe: cells along an axis at the coarsest level [default: 2]
    #[arg(long, value_name = "N")]
    pub coarsest: Option<u32>,
    /// mhe: cells along an axis at the finest level [default: 32, up to 256 for an image]
    #[arg(long, value_name = "N")]
    pub finest: Option<u32>,
}

impl Settings {
    /// A network from `space` coordinates, and perhaps time, sized for about `values` values.
    pub(crate) fn architecture(
        &self,
        model: Model,
        space: usize,
        has_time: bool,
        outputs: usize,
        values: usize,
        seed: u64,
    ) -> Architecture {
        let is_paper = self.preset == Some(Preset::Paper);
        let layers = self.layers.unwrap_or(if is_paper { 5 } else { 4 });
        // About one weight for every twenty values.
        let width = self.width.unwrap_or(if is_paper {
            512
        } else {
            ((values / 60).isqrt().next_multiple_of(16)).clamp(16, 128)
        });
        let inputs = space + usize::from(has_time);
        let octaves = self.frequencies.unwrap_or(6);
        let in_space = |encoding: Encoding| {
            Family::Encoded(
                (0..inputs)
                    .map(|axis| {
                        if axis < space {
                            encoding.clone()
                        } else {
                            Encoding::Octaves(octaves)
                        }
                    })
                    .collect(),
            )
        };
        let scale = self.input_scale.unwrap_or(10.0) * TAU / (layers as f32 + 1.0).sqrt();
        let family = match model {
            Model::Mlp => Family::Perceptron(Activation::Tanh),
            Model::MlpPe => {
                let mut random = StdRng::seed_from_u64(seed);
                let mut frequency =
                    || self.bandwidth.unwrap_or(100.0) * random.sample::<f32, _>(StandardNormal);
                Family::Encoded(
                    (0..inputs)
                        .map(|_| {
                            Encoding::Cosines(
                                (0..self.frequencies.unwrap_or(32))
                                    .map(|_| frequency())
                                    .collect(),
                            )
                        })
                        .collect(),
                )
            }
            Model::MlpPe2l => in_space(Encoding::Octaves(octaves)),
            Model::MlpPe2lId => in_space(Encoding::Repeated(octaves)),
            Model::MlpPe2lLin => in_space(Encoding::Linear(octaves)),
            Model::Siren | Model::Field => {
                Family::Perceptron(Activation::Sine(self.omega.unwrap_or(30.0)))
            }
            Model::MfnFourier | Model::MfnGabor => Family::Filters {
                gabor: model == Model::MfnGabor,
                scale,
            },
            Model::Mhe => {
                let table_bits = self.table_bits.unwrap_or(if is_paper {
                    19
                } else {
                    (values / 1000).clamp(256, 1 << 14).ilog2() as u8
                });
                Family::Hashed(HashGrid::spanning(
                    self.levels.unwrap_or(16).into(),
                    self.coarsest.unwrap_or(2),
                    self.finest.unwrap_or(32),
                    self.features.unwrap_or(2),
                    table_bits,
                ))
            }
        };
        Architecture {
            family,
            inputs,
            hidden: vec![width; layers],
            outputs,
        }
    }

    /// The schedule for about `rows` samples. A GPU gains nothing from small batches.
    pub(crate) fn plan(
        &self,
        model: Model,
        architecture: &Architecture,
        rows: usize,
        on_gpu: bool,
    ) -> Plan {
        let (iterations, batch, learning_rate) = match (self.preset, model) {
            (Some(Preset::Paper), _) => (10_000, 1024, 1e-4),
            (None, _) => {
                let rate = match model {
                    Model::Siren | Model::Field => 6e-4,
                    Model::MlpPe | Model::MfnFourier | Model::MfnGabor => 4e-3,
                    _ => 1e-2,
                };
                // A step changes a unit's sum in proportion to the number of its terms.
                let width = architecture
                    .hidden
                    .iter()
                    .fold(FULL_RATE_WIDTH, |widest, &width| widest.max(width as f64));
                let rate = rate * (FULL_RATE_WIDTH / width);
                (
                    (rows / 16).clamp(1000, 10_000),
                    if on_gpu { 4096 } else { 1024 },
                    rate,
                )
            }
        };
        let plan = Plan::new(
            Loss::MeanSquared,
            self.iterations.unwrap_or(iterations),
            self.batch.unwrap_or(batch),
            self.learning_rate.unwrap_or(learning_rate),
        );
        Plan {
            decays: self.preset.is_none(),
            discounts_omega: self.preset.is_some(),
            ..plan
        }
    }

    /// The same with the gaps filled for a distance field: about 28,000 weights, which fit in 64 kB.
    pub(crate) fn for_distances(&self, model: Model) -> Self {
        let mut settings = self.clone();
        if self.preset.is_none() {
            settings
                .width
                .get_or_insert(if model == Model::Mhe { 32 } else { 96 });
            settings
                .layers
                .get_or_insert(if model == Model::Mhe { 2 } else { 4 });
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
            trainer.fit(&mut network, samples, &short, &|done, loss| {
                observer(plan.iterations + done, loss)
            })?;
        }
        Ok(network.store(self.weight_bits))
    }
}
