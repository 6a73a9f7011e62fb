//! The options of the commands that train a coordinate network.

use super::choices::one_of;
use crate::options::{Preset, Settings};

/// Settings of the coordinate networks. Whatever is left out is chosen to suit the data.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Coordinate networks")]
pub struct NetworkArguments {
    /// Start from published settings
    #[arg(long, value_parser = one_of::<Preset>())]
    preset: Option<Preset>,
    /// Units per hidden layer
    #[arg(long, value_name = "N")]
    width: Option<usize>,
    /// Hidden layers
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=32))]
    layers: Option<usize>,
    /// Training steps
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// Samples per training step
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Adam's learning rate, at its peak [default: to suit the model and its width]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Round weights to this many bits instead of f16, after a short fine-tune
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=15))]
    weight_bits: Option<u8>,
    /// mlp-pe and its kin: frequencies per coordinate [default: 32 random, or 6 octaves]
    #[arg(long, value_name = "N")]
    frequencies: Option<u8>,
    /// mlp-pe: standard deviation of the frequencies [default: 100]
    #[arg(long, value_name = "X")]
    bandwidth: Option<f32>,
    /// siren: the factor inside every sine [default: 30]
    #[arg(long, value_name = "X")]
    omega: Option<f32>,
    /// mfn: scale of the starting frequencies, before 2π/√(layers + 1) [default: 10, up to 40 for an image]
    #[arg(long, value_name = "X")]
    input_scale: Option<f32>,
    /// mhe: levels [default: 16]
    #[arg(long, value_name = "N")]
    levels: Option<u8>,
    /// mhe: features per level [default: 2]
    #[arg(long, value_name = "N")]
    features: Option<usize>,
    /// mhe: log₂ of the entries per level
    #[arg(long, value_name = "N")]
    table_bits: Option<u8>,
    /// mhe: cells along an axis at the coarsest level [default: 2]
    #[arg(long, value_name = "N")]
    coarsest: Option<u32>,
    /// mhe: cells along an axis at the finest level [default: 32, up to 256 for an image]
    #[arg(long, value_name = "N")]
    finest: Option<u32>,
}

impl From<NetworkArguments> for Settings {
    fn from(arguments: NetworkArguments) -> Self {
        Self {
            preset: arguments.preset,
            width: arguments.width,
            layers: arguments.layers,
            iterations: arguments.iterations,
            batch: arguments.batch,
            learning_rate: arguments.learning_rate,
            weight_bits: arguments.weight_bits,
            frequencies: arguments.frequencies,
            bandwidth: arguments.bandwidth,
            omega: arguments.omega,
            input_scale: arguments.input_scale,
            levels: arguments.levels,
            features: arguments.features,
            table_bits: arguments.table_bits,
            coarsest: arguments.coarsest,
            finest: arguments.finest,
        }
    }
}
