//! Trains a distance field on a surface.

use parry3d_f64::math::Vector;
use rayon::prelude::*;

use super::extract::zero_level;
use super::frame::{Frame, GAIN};
use super::measure::{Comparison, Distances, SurfaceError, compare};
use super::options::FitOptions;
use super::sampling::{Sampler, Sampling};
use super::surface::Surface;
use crate::archive::Event;
use crate::codec::StoredNetwork;
use crate::error::{Result, bail};
use crate::fit::{Settings, Shape};
use crate::net::{Architecture, Network};
use crate::train::{Loss, Plan, Samples, Trainer};

/// A distance has a value at every point of space.
const SHAPE: Shape = Shape {
    space: 3,
    has_time: false,
    outputs: 1,
    values: usize::MAX,
};

/// A part of the training.
struct Stage {
    /// Its share of the iterations.
    share: f64,
    /// Its share of the peak learning rate.
    rate: f64,
}

impl Stage {
    const fn new(share: f64, rate: f64) -> Self {
        Self { share, rate }
    }
}

const STAGES: [Stage; 3] = [
    Stage::new(0.55, 1.0),
    Stage::new(0.3, 0.3),
    Stage::new(0.15, 0.08),
];
/// The paper's mixes gain no points, so they need no stages.
const ONE_STAGE: [Stage; 1] = [Stage::new(1.0, 1.0)];
/// How many times the network may grow to meet a tolerance.
const GROWTHS: usize = 2;
/// How many times it may train on at each size.
const EXTENSIONS: usize = 2;

/// A point, and its true distance from the surface.
struct Sample {
    point: Vector,
    distance: f64,
}

pub struct Fitter<'a> {
    options: &'a FitOptions,
    surface: &'a Surface,
    distances: Distances,
    sampler: Sampler<'a>,
    trainer: Trainer,
    frame: Frame,
    grid: usize,
    /// Points that are trained on throughout.
    samples: Vec<Sample>,
    /// Points where earlier stages erred most.
    hard: Vec<Sample>,
}

impl<'a> Fitter<'a> {
    pub fn new(
        surface: &'a Surface,
        frame: Frame,
        grid: usize,
        options: &'a FitOptions,
    ) -> Result<Self> {
        Ok(Self {
            options,
            surface,
            distances: Distances::signed(surface)?,
            sampler: Sampler::new(surface, frame, options.seed),
            trainer: Trainer::new(options.device, true)?,
            frame,
            grid,
            samples: Vec::new(),
            hard: Vec::new(),
        })
    }

    pub fn device_name(&self) -> String {
        self.trainer.device_name()
    }

    /// Trains, trains on, and grows the network, until it meets the tolerance.
    pub fn run(&mut self) -> Result<(StoredNetwork, SurfaceError)> {
        let options = self.options;
        let mut settings = options.settings.for_distances(options.model);
        let mut closest = f64::INFINITY;
        for _ in 0..=GROWTHS {
            let architecture = settings.architecture(options.model, SHAPE, options.seed);
            let plan = self.plan(&settings, &architecture);
            self.draw_samples(&plan);
            let mut network = Network::random(architecture, options.seed)?;
            let width = network.architecture.hidden[0];
            let mut stages: &[Stage] = match options.sampling {
                Sampling::Adaptive => &STAGES,
                _ => &ONE_STAGE,
            };
            for _ in 0..=EXTENSIONS {
                let stored = self.train(&mut network, &settings, &plan, stages)?;
                let Comparison { error, worst } = self.measure(&stored.load()?, self.grid)?;
                let is_too_far = options.tolerance.is_some_and(|most| error.maximum > most);
                if !is_too_far {
                    return Ok((stored, error));
                }
                closest = closest.min(error.maximum);
                options.tell(Event::Found(format!(
                    "with {width} units a layer, the largest distance is still {:.4}",
                    error.maximum
                )));
                self.add_hard(&worst, self.samples.len() / 20);
                stages = &STAGES[1..];
            }
            settings.width = Some(width * 3 / 2);
        }
        bail!(
            Training,
            "the tolerance was not met: the largest distance came down to {closest:.4}; allow more, or raise --width and --iterations"
        )
    }

    fn plan(&self, settings: &Settings, architecture: &Architecture) -> Plan {
        let is_gpu = self.trainer.is_gpu();
        Plan {
            loss: Loss::WeightedHuber(0.004),
            ..settings.plan(self.options.model, architecture, usize::MAX, is_gpu)
        }
    }

    fn draw_samples(&mut self, plan: &Plan) {
        let visits = plan.iterations.saturating_mul(plan.batch);
        let count = (visits / 20).clamp(20_000, 700_000);
        let points = self.sampler.draw(self.options.sampling, count);
        self.samples = self.labelled(points);
    }

    fn labelled(&self, points: Vec<Vector>) -> Vec<Sample> {
        let low = Vector::from_array(self.frame.low);
        let high = Vector::from_array(self.frame.high);
        let label = |point: Vector| {
            let point = point.clamp(low, high);
            let distance = self.distances.to(point);
            Sample { point, distance }
        };
        points.into_par_iter().map(label).collect()
    }

    fn add_hard(&mut self, centres: &[Vector], count: usize) {
        let mut points = self.sampler.around(centres, count * 2 / 3, 0.002);
        points.extend(self.sampler.around(centres, count / 3, 0.008));
        self.hard.extend(self.labelled(points));
    }

    fn measure(&self, network: &Network, grid: usize) -> Result<Comparison> {
        let notable = match self.options.tolerance {
            Some(tolerance) => 0.7 * tolerance,
            None => 0.004 * self.frame.cube.radius(),
        };
        let extracted = zero_level(&self.frame, network, grid);
        compare(self.surface, &self.distances, &extracted, notable)
    }

    /// Errors count less the farther a point is from the surface.
    fn weight(&self, distance: f64) -> f64 {
        1.0 / (1.0 + distance.abs() / (0.01 * self.frame.cube.radius()))
    }

    fn rows(&self) -> Samples {
        let cube = self.frame.cube;
        let row = |sample: &Sample| {
            let inputs = cube.enter(sample.point.to_array());
            let target = (sample.distance / cube.radius() * GAIN) as f32;
            let weight = self.weight(sample.distance) as f32;
            inputs.into_iter().chain([target, weight])
        };
        let all = self.samples.iter().chain(&self.hard);
        let rows = Samples {
            width: 5,
            values: all.flat_map(row).collect(),
        };
        rows.shuffled(self.options.seed)
    }

    /// The hundredth of the samples on which `network` errs most.
    fn worst_samples(&self, network: &Network) -> Vec<Vector> {
        let points: Vec<_> = self
            .samples
            .iter()
            .map(|sample| sample.point.to_array())
            .collect();
        let predicted = self.frame.distances(network, &points);
        let mut errors = Vec::new();
        for (&Sample { point, distance }, predicted) in self.samples.iter().zip(predicted) {
            let error = (distance - predicted).abs() * self.weight(distance).powi(2);
            errors.push((error, point));
        }
        let count = errors.len() / 100;
        errors.select_nth_unstable_by(count, |(a, _), (b, _)| b.total_cmp(a));
        errors[..count].iter().map(|(_, point)| *point).collect()
    }

    /// Adds points where `network` errs most.
    fn adapt(&mut self, network: &Network) {
        let worst = self.worst_samples(network);
        self.add_hard(&worst, self.samples.len() / 12);
        // Only an extracted surface shows stray blobs.
        let coarse_grid = (self.grid / 2).max(8);
        if let Ok(comparison) = self.measure(network, coarse_grid) {
            self.add_hard(&comparison.worst, self.samples.len() / 40);
        }
    }

    fn train(
        &mut self,
        network: &mut Network,
        settings: &Settings,
        plan: &Plan,
        stages: &[Stage],
    ) -> Result<StoredNetwork> {
        let options = self.options;
        let iterations = |stage: &Stage| (plan.iterations as f64 * stage.share).ceil() as usize;
        let total = stages.iter().map(iterations).sum();
        let mut done = 0;
        for (index, stage) in stages.iter().enumerate() {
            if index > 0 && options.sampling == Sampling::Adaptive {
                self.adapt(network);
            }
            let rate = if plan.decays { stage.rate } else { 1.0 };
            let plan = Plan {
                iterations: iterations(stage),
                learning_rate: plan.learning_rate * rate,
                ..*plan
            };
            let observer = |iteration: usize, loss: f32| {
                options.tell(Event::Loss {
                    iteration: done + iteration,
                    iterations: total,
                    loss,
                });
                options.cancel.check()
            };
            self.trainer.fit(network, &self.rows(), &plan, &observer)?;
            done += plan.iterations;
        }
        let rows = self.rows();
        settings.finish(&self.trainer, network.clone(), &rows, plan, &|_, _| {
            options.cancel.check()
        })
    }
}
