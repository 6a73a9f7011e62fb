//! Trains a coordinate network on every component of some fields.

use std::sync::Arc;

use rand::{SeedableRng, rngs::StdRng};
use rayon::prelude::*;

use super::flush::Job;
use super::{Event, Options};
use crate::cache::Cache;
use crate::codec::Cube;
use crate::codec::field::{Base, CoordinateMap, RecentOutputs};
use crate::error::Result;
use crate::net::{Network, StoredNetwork};
use crate::series::Array;
use crate::train::{Model, Samples, Trainer};

/// Training data is capped at this many values.
const MOST_SAMPLE_VALUES: usize = 1 << 26;

/// One component of one field, at every step.
struct Column<'a> {
    arrays: &'a [Arc<Array>],
    component: usize,
    /// At each step, the range outside which values are outliers.
    fences: Vec<[f64; 2]>,
}

impl<'a> Column<'a> {
    fn new(job: &'a Job, component: usize) -> Self {
        let fences = job
            .open
            .frames
            .iter()
            .map(|frame| frame.fences()[component])
            .collect();
        Self {
            arrays: &job.open.arrays,
            component,
            fences,
        }
    }

    /// Nothing for a value that will be stored exactly, which the network should not chase.
    fn value(&self, step: usize, node: usize) -> Option<f64> {
        let value = self.arrays[step].value(node * self.arrays[step].components() + self.component);
        let [low, high] = self.fences[step];
        (low <= value && value <= high).then_some(value)
    }
}

/// The mean and standard deviation.
fn moments(column: &Column) -> [f64; 2] {
    let at_step = |step: usize| {
        (0..column.arrays[step].tuples()).filter_map(move |node| column.value(step, node))
    };
    let values = || (0..column.arrays.len()).flat_map(at_step);
    // In units of the largest value, so that no square overflows or vanishes.
    let (count, unit) = values().fold(
        (0.0, f64::MIN_POSITIVE),
        |(count, largest): (f64, f64), value| (count + 1.0, largest.max(value.abs())),
    );
    let mean = values().map(|value| value / unit).sum::<f64>() / count.max(1.0);
    let variance = values()
        .map(|value| (value / unit - mean).powi(2))
        .sum::<f64>()
        / count.max(1.0);
    [mean * unit, variance.sqrt() * unit]
}

/// `jobs` share their coordinates and steps. The base returned is the first one's.
pub fn train(jobs: &[&Job], options: &Options, trainer: &Trainer) -> Result<(StoredNetwork, Base)> {
    let (coordinates, numbers) = (&jobs[0].coordinates, &jobs[0].open.numbers);
    let columns: Vec<_> = jobs
        .iter()
        .flat_map(|job| {
            (0..job.open.arrays[0].components()).map(|component| Column::new(job, component))
        })
        .collect();
    let outputs = columns.par_iter().map(moments).collect();
    // Cosines cannot tell x from −x, so their inputs run from 0 to 1 instead of from −1.
    let (mut cube, start) = (
        Cube::around(coordinates),
        if options.model == Model::MlpPe {
            0.0
        } else {
            -1.0
        },
    );
    if start == 0.0 {
        cube = Cube {
            centre: [0, 1, 2].map(|axis| cube.centre[axis] - cube.reach[axis]),
            reach: cube.reach.map(|reach| reach * 2.0),
        };
    }
    let map = CoordinateMap {
        cube,
        has_time: numbers.len() > 1,
        outputs,
    };
    let span = numbers[numbers.len() - 1].abs_diff(numbers[0]).max(1) as f64;
    let times: Vec<_> = numbers
        .iter()
        .map(|number| (number.abs_diff(numbers[0]) as f64 / span * (1.0 - start) + start) as f32)
        .collect();

    let rows = coordinates.len() * numbers.len();
    let settings = if jobs[0].is_image {
        options.settings.for_image(coordinates.len())
    } else {
        options.settings.clone()
    };
    let architecture = settings.architecture(
        options.model,
        map.axes().len(),
        map.has_time,
        columns.len(),
        rows * columns.len(),
        options.seed,
    );
    let mut network = Network::random(architecture, options.seed)?;
    let plan = settings.plan(options.model, &network.architecture, rows, trainer.is_gpu());
    let width = network.architecture.inputs + columns.len();

    let count = rows
        .min(plan.iterations.saturating_mul(plan.batch))
        .min(MOST_SAMPLE_VALUES / width);
    let chosen =
        rand::seq::index::sample(&mut StdRng::seed_from_u64(options.seed), rows, count).into_vec();
    let mut samples = Samples {
        width,
        values: vec![0.0; count * width],
    };
    samples
        .values
        .par_chunks_mut(1024 * width)
        .zip(chosen.par_chunks(1024))
        .for_each(|(values, chosen)| {
            let places = || {
                chosen
                    .iter()
                    .map(|row| (row % coordinates.len(), row / coordinates.len()))
            };
            let inputs = map.inputs(places().map(|(node, step)| (coordinates[node], times[step])));
            for ((row, inputs), (node, step)) in values
                .chunks_mut(width)
                .zip(inputs.chunks(width - columns.len()))
                .zip(places())
            {
                row[..inputs.len()].copy_from_slice(inputs);
                for ((target, column), [mean, deviation]) in row[inputs.len()..]
                    .iter_mut()
                    .zip(&columns)
                    .zip(&map.outputs)
                {
                    let standard = (column.value(step, node).unwrap_or(*mean) - mean) / deviation;
                    *target = if standard.is_finite() {
                        standard as f32
                    } else {
                        0.0
                    };
                }
            }
        });

    let observer = |iteration: usize, loss: f32| {
        options.tell(Event::Loss {
            iteration,
            iterations: plan.iterations.max(iteration),
            loss,
        })
    };
    trainer.fit(&mut network, &samples, &plan, &observer)?;
    let stored = settings.finish(trainer, network, &samples, &plan, &observer)?;
    let network = Arc::new(stored.load()?);
    // This cache needs no limit: it holds an output for each pending value, and goes with them.
    let recent = RecentOutputs {
        cache: Arc::new(Cache::new(usize::MAX)),
        network: 0,
    };
    Ok((
        stored,
        Base {
            map,
            network,
            first_output: 0,
            times,
            recent,
        },
    ))
}
