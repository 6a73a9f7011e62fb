//! Trains a distance field on a surface.

use std::path::Path;
use std::sync::Arc;

use parry3d_f64::math::Vector;
use rayon::prelude::*;

use super::anatomy::{Details, Frame, GAIN, GRID_CELLS};
use super::measure::{Distances, compare};
use super::sampling::Sampler;
use super::{Anatomy, AnatomySummary, Repairs, Sampling, Surface, SurfaceError, extract};
use crate::archive::{ArchiveKind, Event, ModelFile};
use crate::error::{Context, Result, bail, ensure};
use crate::net::{Network, StoredNetwork};
use crate::numeric::in_default_mode;
use crate::train::{DeviceChoice, Loss, Model, Plan, Samples, Settings, Trainer};

/// Each stage's share of the iterations, and of the peak learning rate.
const STAGES: [(f64, f64); 3] = [(0.55, 1.0), (0.3, 0.3), (0.15, 0.08)];
/// How many times the network may grow to meet a tolerance.
const GROWTHS: usize = 2;
/// How many times it may train on at each size.
const EXTENSIONS: usize = 2;

#[derive(Clone)]
pub struct FitOptions {
    /// Any but [`Model::Field`].
    pub model: Model,
    pub settings: Settings,
    pub sampling: Sampling,
    /// The largest two-way distance to accept, in the file's units.
    pub tolerance: Option<f64>,
    /// Cells along the longest side of the grid on which the surface is extracted and measured.
    pub grid: Option<usize>,
    pub device: DeviceChoice,
    pub seed: u64,
    pub overwrite: bool,
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            model: Model::Siren,
            settings: Settings::default(),
            sampling: Sampling::Adaptive,
            tolerance: None,
            grid: None,
            device: DeviceChoice::Auto,
            seed: 0,
            overwrite: false,
            observer: None,
        }
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Fitted {
    #[serde(flatten)]
    pub summary: AnatomySummary,
    pub repairs: Repairs,
    pub device: String,
}

struct Fitter<'a> {
    options: &'a FitOptions,
    surface: &'a Surface,
    distances: Distances,
    sampler: Sampler<'a>,
    trainer: Trainer,
    frame: Frame,
    grid: usize,
    /// Points that are trained on throughout, with their distances.
    samples: Vec<(Vector, f64)>,
    /// Points where earlier stages erred most.
    hard: Vec<(Vector, f64)>,
}

/// Fits the surface in the file `input`, and writes the archive `output`.
pub fn fit(input: &Path, output: &Path, options: &FitOptions) -> Result<Fitted> {
    in_default_mode(|| fit_file(input, output, options))
}

fn fit_file(input: &Path, output: &Path, options: &FitOptions) -> Result<Fitted> {
    ensure!(
        options.model != Model::Field,
        Usage,
        "a distance field needs a coordinate network, such as siren"
    );
    ensure!(
        options.tolerance.is_none_or(|tolerance| tolerance > 0.0),
        Usage,
        "the tolerance must be above zero"
    );
    ensure!(
        options.grid.is_none_or(|grid| GRID_CELLS.contains(&grid)),
        Usage,
        "the grid must have {} to {} cells",
        GRID_CELLS.start(),
        GRID_CELLS.end()
    );
    let file = ModelFile::create(output, options.overwrite, &[input])?;
    let (surface, repairs) = Surface::read(input)?.mended().in_file(input)?;
    let frame = Frame::around(&surface);
    // Fine enough for the tolerance, and for about 200,000 vertices.
    let area: f64 = surface
        .triangles
        .iter()
        .map(|&triangle| surface.area_vector(triangle).length())
        .sum();
    let spacing = (area / 1.5e5)
        .sqrt()
        .min(options.tolerance.map_or(f64::INFINITY, |tolerance| {
            (tolerance / 2.0).max((area / 1.5e6).sqrt())
        }));
    let grid = options
        .grid
        .unwrap_or(((2.0 * frame.cube.radius() / spacing) as usize).clamp(64, *GRID_CELLS.end()));
    let (distances, sampler) = (
        Distances::new(&surface, true)?,
        Sampler::new(&surface, frame, options.seed),
    );
    let mut fitter = Fitter {
        options,
        surface: &surface,
        distances,
        sampler,
        trainer: Trainer::new(options.device, true)?,
        frame,
        grid,
        samples: Vec::new(),
        hard: Vec::new(),
    };
    let (stored, error) = fitter.run().in_file(input)?;
    let details = Details {
        model: options.model,
        frame,
        grid,
        error,
        fingerprint: frame.fingerprint(&stored.load()?),
    };
    file.write(ArchiveKind::Anatomy, stored, &details)?;
    Ok(Fitted {
        summary: Anatomy::open(output, false)?.summary(),
        repairs,
        device: fitter.trainer.device_name(),
    })
}

impl Fitter<'_> {
    fn run(&mut self) -> Result<(StoredNetwork, SurfaceError)> {
        let options = self.options;
        let mut settings = options.settings.for_distances(options.model);
        let mut closest = f64::INFINITY;
        for growth in 0..=GROWTHS {
            let architecture =
                settings.architecture(options.model, 3, false, 1, usize::MAX, options.seed);
            let plan = Plan {
                loss: Loss::WeightedHuber(0.004),
                ..settings.plan(
                    options.model,
                    &architecture,
                    usize::MAX,
                    self.trainer.is_gpu(),
                )
            };
            let points = self.sampler.draw(
                options.sampling,
                (plan.iterations.saturating_mul(plan.batch) / 20).clamp(20_000, 700_000),
            );
            self.samples = self.labelled(points);
            let mut network = Network::random(architecture, options.seed)?;
            let mut stages = if options.sampling == Sampling::Adaptive {
                &STAGES[..]
            } else {
                &[(1.0, 1.0)]
            };
            for _ in 0..=EXTENSIONS {
                let stored = self.train(&mut network, &settings, &plan, stages)?;
                let (error, worst) = self.measure(&stored.load()?, self.grid)?;
                closest = closest.min(error.maximum);
                match options.tolerance {
                    Some(tolerance) if error.maximum > tolerance => {
                        self.tell(Event::Found(format!(
                            "with {} units a layer, the largest distance is still {:.4}",
                            network.architecture.hidden[0], error.maximum
                        )))
                    }
                    _ => return Ok((stored, error)),
                }
                self.add_hard(&worst, self.samples.len() / 20);
                stages = &STAGES[1..];
            }
            if growth < GROWTHS {
                settings.width = Some(network.architecture.hidden[0] * 3 / 2);
            }
        }
        bail!(
            Training,
            "the tolerance was not met: the largest distance came down to {closest:.4}; allow more, or raise --width and --iterations"
        )
    }

    fn tell(&self, event: Event) {
        self.options
            .observer
            .iter()
            .for_each(|observer| observer(event.clone()));
    }

    fn labelled(&self, points: Vec<Vector>) -> Vec<(Vector, f64)> {
        let (low, high) = (
            Vector::from_array(self.frame.low),
            Vector::from_array(self.frame.high),
        );
        points
            .into_par_iter()
            .map(|point| point.clamp(low, high))
            .map(|point| (point, self.distances.to(point)))
            .collect()
    }

    fn add_hard(&mut self, centres: &[Vector], count: usize) {
        let points = [
            self.sampler.around(centres, count * 2 / 3, 0.002),
            self.sampler.around(centres, count / 3, 0.008),
        ]
        .concat();
        self.hard.extend(self.labelled(points));
    }

    fn measure(&self, network: &Network, grid: usize) -> Result<(SurfaceError, Vec<Vector>)> {
        let notable = self
            .options
            .tolerance
            .map_or(0.004 * self.frame.cube.radius(), |tolerance| {
                0.7 * tolerance
            });
        compare(
            self.surface,
            &self.distances,
            &extract::zero_level(&self.frame, network, grid),
            notable,
        )
    }

    /// Errors count less the farther a point is from the surface.
    fn weight(&self, distance: f64) -> f64 {
        1.0 / (1.0 + distance.abs() / (0.01 * self.frame.cube.radius()))
    }

    fn rows(&self) -> Samples {
        let cube = self.frame.cube;
        let row = |(point, distance): &(Vector, f64)| {
            cube.enter(point.to_array()).into_iter().chain([
                (distance / cube.radius() * GAIN) as f32,
                self.weight(*distance) as f32,
            ])
        };
        Samples {
            width: 5,
            values: self
                .samples
                .iter()
                .chain(&self.hard)
                .flat_map(row)
                .collect(),
        }
        .shuffled(self.options.seed)
    }

    /// The hundredth of the samples on which `network` errs most.
    fn worst_samples(&self, network: &Network) -> Vec<Vector> {
        let predicted = self.frame.distances(
            network,
            &self
                .samples
                .iter()
                .map(|(point, _)| point.to_array())
                .collect::<Vec<_>>(),
        );
        let mut errors: Vec<_> = self
            .samples
            .iter()
            .zip(predicted)
            .map(|(&(point, distance), predicted)| {
                (
                    (distance - predicted).abs() * self.weight(distance).powi(2),
                    point,
                )
            })
            .collect();
        let count = errors.len() / 100;
        errors.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0));
        errors[..count].iter().map(|(_, point)| *point).collect()
    }

    fn train(
        &mut self,
        network: &mut Network,
        settings: &Settings,
        plan: &Plan,
        stages: &[(f64, f64)],
    ) -> Result<StoredNetwork> {
        let iterations = |share: f64| (plan.iterations as f64 * share).ceil() as usize;
        let (total, mut done) = (stages.iter().map(|(share, _)| iterations(*share)).sum(), 0);
        for (stage, &(share, rate)) in stages.iter().enumerate() {
            if stage > 0 && self.options.sampling == Sampling::Adaptive {
                self.add_hard(&self.worst_samples(network), self.samples.len() / 12);
                // Only an extracted surface shows stray blobs.
                let strays = self
                    .measure(network, (self.grid / 2).max(8))
                    .map_or(Vec::new(), |(_, worst)| worst);
                self.add_hard(&strays, self.samples.len() / 40);
            }
            let plan = Plan {
                iterations: iterations(share),
                learning_rate: plan.learning_rate * if plan.decays { rate } else { 1.0 },
                ..*plan
            };
            let observer = self.options.observer.as_ref();
            self.trainer
                .fit(network, &self.rows(), &plan, &|iteration, loss| {
                    observer.iter().for_each(|observer| {
                        observer(Event::Loss {
                            iteration: done + iteration,
                            iterations: total,
                            loss,
                        })
                    })
                })?;
            done += plan.iterations;
        }
        settings.finish(
            &self.trainer,
            network.clone(),
            &self.rows(),
            plan,
            &|_, _| {},
        )
    }
}
