//! Trains a coordinate network on every component of some fields.

use std::sync::Arc;

use rand::{SeedableRng, rngs::StdRng};
use rayon::prelude::*;

use super::choices::Fitter;
use super::field::fences;
use super::settings::{Settings, Shape};
use crate::cache::Cache;
use crate::codec::field::{CoordinateMap, CoordinateNetwork, Frame, NetworkGuide, RecentOutputs};
use crate::error::Result;
use crate::net::{Model, Network};
use crate::numeric::Cube;
use crate::series::Array;
use crate::train::Samples;

/// Training data is capped at this many values.
const MOST_SAMPLE_VALUES: usize = 1 << 26;
/// Rows that one thread fills at a time.
const ROWS_AT_ONCE: usize = 1024;

/// One field at every step.
pub struct Target<'a> {
    pub arrays: &'a [Arc<Array>],
    pub frames: &'a [Frame],
}

/// Fields that share their places and steps, and so can share a network.
pub struct Group<'a> {
    pub fields: Vec<Target<'a>>,
    pub coordinates: &'a [[f64; 3]],
    pub numbers: &'a [i64],
}

/// How far training has come.
pub struct Progress {
    pub iteration: usize,
    pub iterations: usize,
    pub loss: f32,
}

pub struct Trained {
    pub network: CoordinateNetwork,
    /// For each of the group's fields.
    pub guides: Vec<NetworkGuide>,
}

/// One component of one field, at every step.
struct Column<'a> {
    arrays: &'a [Arc<Array>],
    component: usize,
    /// At each step, the range outside which values are outliers.
    fences: Vec<[f64; 2]>,
}

impl<'a> Column<'a> {
    fn new(field: &Target<'a>, component: usize) -> Self {
        let fences = field.frames.iter().map(|frame| fences(frame)[component]);
        Self {
            arrays: field.arrays,
            component,
            fences: fences.collect(),
        }
    }

    /// Nothing for a value that will be stored exactly, which the network should not chase.
    fn value(&self, step: usize, node: usize) -> Option<f64> {
        let array = &self.arrays[step];
        let value = array.value(node * array.components() + self.component);
        let [low, high] = self.fences[step];
        (low <= value && value <= high).then_some(value)
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        let nodes = self.arrays[0].tuples();
        let at_step = move |step: usize| (0..nodes).filter_map(move |node| self.value(step, node));
        (0..self.arrays.len()).flat_map(at_step)
    }

    /// The mean and standard deviation.
    fn moments(&self) -> [f64; 2] {
        let count = self.values().count().max(1) as f64;
        // In units of the largest value, so that no square overflows or vanishes.
        let unit = self
            .values()
            .map(f64::abs)
            .fold(f64::MIN_POSITIVE, f64::max);
        let mean = self.values().map(|value| value / unit).sum::<f64>() / count;
        let squares = self.values().map(|value| (value / unit - mean).powi(2));
        let variance = squares.sum::<f64>() / count;
        [mean * unit, variance.sqrt() * unit]
    }
}

/// What the network is to learn, in its own inputs and outputs.
struct Task<'a> {
    coordinates: &'a [[f64; 3]],
    columns: Vec<Column<'a>>,
    map: CoordinateMap,
    times: Vec<f32>,
}

impl<'a> Task<'a> {
    fn new(group: &Group<'a>, model: Model) -> Self {
        let mut columns = Vec::new();
        for field in &group.fields {
            let components = 0..field.arrays[0].components();
            columns.extend(components.map(|component| Column::new(field, component)));
        }
        let mut cube = Cube::around(group.coordinates);
        let mut start = -1.0;
        // Cosines cannot tell x from −x, so their inputs run from 0 to 1 instead of from −1.
        if model == Model::MlpPe {
            start = 0.0;
            cube.centre = [0, 1, 2].map(|axis| cube.centre[axis] - cube.reach[axis]);
            cube.reach = cube.reach.map(|reach| reach * 2.0);
        }
        let numbers = group.numbers;
        let elapsed = |number: i64| number.abs_diff(numbers[0]);
        let span = elapsed(numbers[numbers.len() - 1]).max(1) as f64;
        let time = |&number: &i64| (elapsed(number) as f64 / span * (1.0 - start) + start) as f32;
        Self {
            coordinates: group.coordinates,
            map: CoordinateMap {
                cube,
                has_time: numbers.len() > 1,
                outputs: columns.par_iter().map(Column::moments).collect(),
            },
            columns,
            times: numbers.iter().map(time).collect(),
        }
    }

    /// A row for each node at each step.
    fn rows(&self) -> usize {
        self.coordinates.len() * self.times.len()
    }

    /// Fills `values` with the inputs and then the outputs of each of `rows`.
    fn fill(&self, rows: &[usize], values: &mut [f32]) {
        let nodes = self.coordinates.len();
        let places = rows
            .iter()
            .map(|row| (self.coordinates[row % nodes], self.times[row / nodes]));
        let inputs = self.map.inputs(places);
        let input_width = inputs.len() / rows.len();
        for (at, sample) in values
            .chunks_mut(input_width + self.columns.len())
            .enumerate()
        {
            let (own_inputs, outputs) = sample.split_at_mut(input_width);
            own_inputs.copy_from_slice(&inputs[at * input_width..][..input_width]);
            for (output, column) in self.columns.iter().enumerate() {
                let [mean, deviation] = self.map.outputs[output];
                let value = column.value(rows[at] / nodes, rows[at] % nodes);
                let standard = (value.unwrap_or(mean) - mean) / deviation;
                outputs[output] = if standard.is_finite() {
                    standard as f32
                } else {
                    0.0
                };
            }
        }
    }

    /// Up to `most` rows of `width` values, at random.
    fn samples(&self, width: usize, most: usize, seed: u64) -> Samples {
        let count = self.rows().min(most).min(MOST_SAMPLE_VALUES / width);
        let mut random = StdRng::seed_from_u64(seed);
        let chosen = rand::seq::index::sample(&mut random, self.rows(), count).into_vec();
        let mut values = vec![0.0; count * width];
        let batches = values
            .par_chunks_mut(ROWS_AT_ONCE * width)
            .zip(chosen.par_chunks(ROWS_AT_ONCE));
        batches.for_each(|(values, rows)| self.fill(rows, values));
        Samples { width, values }
    }
}

pub fn train(
    group: &Group,
    model: Model,
    settings: &Settings,
    fitter: Fitter,
    observer: impl Fn(Progress) + Sync,
) -> Result<Trained> {
    let task = Task::new(group, model);
    let outputs = task.columns.len();
    let shape = Shape {
        space: task.map.axes().len(),
        has_time: task.map.has_time,
        outputs,
        values: task.rows() * outputs,
    };
    let mut network = Network::random(
        settings.architecture(model, shape, fitter.seed),
        fitter.seed,
    )?;
    let plan = settings.plan(
        model,
        &network.architecture,
        task.rows(),
        fitter.trainer.is_gpu(),
    );
    let width = network.architecture.inputs + outputs;
    let samples = task.samples(
        width,
        plan.iterations.saturating_mul(plan.batch),
        fitter.seed,
    );
    let observer = |iteration: usize, loss: f32| {
        observer(Progress {
            iteration,
            iterations: plan.iterations.max(iteration),
            loss,
        });
        fitter.cancel.check()
    };
    fitter
        .trainer
        .fit(&mut network, &samples, &plan, &observer)?;
    let weights = settings.finish(fitter.trainer, network, &samples, &plan, &observer)?;

    let network = CoordinateNetwork {
        map: task.map,
        weights,
    };
    Ok(Trained {
        guides: guides(&network, task.times, group)?,
        network,
    })
}

/// Each field's share of the network, as a decoder will see it.
fn guides(stored: &CoordinateNetwork, times: Vec<f32>, group: &Group) -> Result<Vec<NetworkGuide>> {
    let mut guide = NetworkGuide {
        map: stored.map.clone(),
        network: Arc::new(stored.weights.load()?),
        first_output: 0,
        times,
        // This cache needs no limit: it holds an output for each pending value, and goes with them.
        recent: RecentOutputs {
            cache: Arc::new(Cache::new(usize::MAX >> 1)),
            network: 0,
        },
    };
    let mut guides = Vec::new();
    for field in &group.fields {
        guides.push(guide.clone());
        guide.first_output += field.arrays[0].components();
    }
    Ok(guides)
}
