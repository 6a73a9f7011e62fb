//! The options of `compress`.

use std::path::PathBuf;

use nrf::Options;
use nrf::options::{Choice, Settings};
use pyo3::prelude::*;

use crate::convert::{chosen, parsed};
use crate::description::Facts;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Network {
    preset: Option<String>,
    width: Option<usize>,
    layers: Option<usize>,
    iterations: Option<usize>,
    batch: Option<usize>,
    learning_rate: Option<f64>,
    weight_bits: Option<u8>,
    frequencies: Option<u8>,
    bandwidth: Option<f32>,
    omega: Option<f32>,
    input_scale: Option<f32>,
    levels: Option<u8>,
    features: Option<usize>,
    table_bits: Option<u8>,
    coarsest: Option<u32>,
    finest: Option<u32>,
}

impl Network {
    fn into_settings(self) -> nrf::Result<Settings> {
        let mut settings = Settings::default();
        settings.preset = chosen(self.preset)?;
        settings.width = self.width;
        settings.layers = self.layers;
        settings.iterations = self.iterations;
        settings.batch = self.batch;
        settings.learning_rate = self.learning_rate;
        settings.weight_bits = self.weight_bits;
        settings.frequencies = self.frequencies;
        settings.bandwidth = self.bandwidth;
        settings.omega = self.omega;
        settings.input_scale = self.input_scale;
        settings.levels = self.levels;
        settings.features = self.features;
        settings.table_bits = self.table_bits;
        settings.coarsest = self.coarsest;
        settings.finest = self.finest;
        Ok(settings)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Choices {
    bounds: Vec<String>,
    exact_steps: Option<String>,
    solver_steps: Option<String>,
    dt: Option<f64>,
    description: Facts,
    model: String,
    network: Network,
    effort: String,
    guides: bool,
    disable: Vec<String>,
    device: String,
    seed: u64,
    faces: Option<PathBuf>,
    mesh: Option<PathBuf>,
    attach: Vec<PathBuf>,
    attach_rest: bool,
    exclude: Vec<String>,
    memory: usize,
    scratch: Option<PathBuf>,
    overwrite: bool,
    append: bool,
}

impl Choices {
    pub fn into_options(self) -> nrf::Result<Options> {
        let mut options = Options::default();
        options.exact_steps = parsed(self.exact_steps)?;
        options.steps = parsed(self.solver_steps)?.unwrap_or_default();
        options.dt = self.dt;
        options.description = self.description.into_description()?;
        options.model = Choice::from_name(&self.model)?;
        options.settings = self.network.into_settings()?;
        options.effort = Choice::from_name(&self.effort)?;
        options.guides = self.guides;
        for name in self.disable {
            options.disabled.push(Choice::from_name(&name)?);
        }
        options.device = Choice::from_name(&self.device)?;
        options.seed = self.seed;
        options.faces = self.faces;
        options.mesh = self.mesh;
        options.attach = self.attach;
        options.attach_rest = self.attach_rest;
        options.exclude = self.exclude;
        options.memory = self.memory;
        options.scratch = self.scratch;
        options.overwrite = self.overwrite;
        options.append = self.append;
        self.bounds
            .iter()
            .try_fold(options, |options, bound| options.with_bound(bound))
    }
}
