//! Integrates each step over the caps, and sums shear over time.

use rayon::prelude::*;

use super::inexact::Inexact;
use super::patch::Shares;
use super::readings::{Instant, PER_VECTOR, Reading, Tap};
use super::results::Figure;
use super::rig::{Opening, Rig};
use super::shear::{Gauge, Shear, Stress};
use crate::error::Result;
use crate::hemo::motion::Pose;

/// The weights of every patch in one pose.
struct Placed {
    openings: Vec<Shares>,
    wall: Shares,
    gauges: Vec<Gauge>,
    is_at_rest: bool,
}

impl Placed {
    fn new(rig: &Rig, pose: &Pose) -> Result<Self> {
        let wall = &rig.wall.patch;
        let gauges = match &rig.wall.shear {
            Ok(Shear::Derived(gradient)) => gradient.gauges(wall, pose)?,
            _ => Vec::new(),
        };
        let openings = rig.openings.iter();
        Ok(Self {
            openings: openings.map(|own| own.patch.shares(pose)).collect(),
            wall: wall.shares(pose),
            gauges,
            is_at_rest: pose.is_at_rest(),
        })
    }
}

/// One opening at one step.
#[derive(Clone, Copy)]
pub struct Passage {
    /// Positive outward.
    pub flow: Inexact,
    pub pressure: Inexact,
    pub area: f64,
    /// The integral of the speed.
    pub stirring: f64,
}

/// One step of the interval.
pub struct Moment {
    /// Its share of a time average.
    pub weight: f64,
    pub openings: Vec<Passage>,
    /// The flow that a wall which moves makes room for.
    pub swelling: Inexact,
    /// The highest anywhere in the fluid.
    pub speed: Inexact,
}

/// Time averages at one node or face of the wall.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub area: Inexact,
    pub tawss: Inexact,
    pub shear: Stress,
}

/// The wall's pressure at the moment when the openings' differ most.
#[derive(Default)]
pub struct Climax {
    spread: f64,
    /// Its place among the moments.
    pub moment: usize,
    pub pressures: Vec<f64>,
}

/// Fed by an archive or by the original files alike.
pub struct Tally<'a> {
    rig: &'a Rig<'a>,
    placed: Option<Placed>,
    pub moments: Vec<Moment>,
    /// The openings at every step, in the interval or not.
    pub history: Vec<Vec<Passage>>,
    /// Empty without shear.
    pub spots: Vec<Spot>,
    pub climax: Climax,
}

fn flow(velocity: &Reading, shares: &Shares, instant: &Instant) -> Inexact {
    let parts = velocity.taps.iter().zip(shares.at(velocity.place));
    let flows = parts.map(|(&tap, share)| {
        let velocity = instant.vector(tap);
        let bound = instant.bound(tap);
        let by_values = bound * share.outward.abs().element_sum();
        let by_shape = (velocity.length() + PER_VECTOR * bound) * share.area.slack;
        Inexact::new(velocity.dot(share.outward), by_values + by_shape)
    });
    flows.sum()
}

impl<'a> Tally<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        Self {
            rig,
            placed: None,
            moments: Vec::new(),
            history: Vec::new(),
            spots: Vec::new(),
            climax: Climax::default(),
        }
    }

    fn passage(&self, opening: &Opening, shares: &Shares, instant: &Instant) -> Passage {
        let Opening {
            velocity, pressure, ..
        } = opening;
        let areas = |reading: &Reading| shares.at(reading.place).iter().map(|own| own.area);
        let pressures = pressure.taps.iter().map(|&tap| instant.scalar(tap));
        let speeds = velocity
            .taps
            .iter()
            .map(|&tap| instant.vector(tap).length());
        let stirred = speeds.zip(areas(velocity));
        Passage {
            flow: flow(velocity, shares, instant),
            pressure: Inexact::mean(pressures.zip(areas(pressure))) * self.rig.pressure_factor,
            area: shares.area().value,
            stirring: stirred.map(|(speed, area)| speed * area.value).sum(),
        }
    }

    fn highest_speed(&self, instant: &Instant) -> Inexact {
        let source = self.rig.velocity;
        let values = instant.arrays[source].as_f64();
        let tuples = values.as_chunks().0.par_iter().zip(&self.rig.is_counted);
        let square = |(&[x, y, z], &is_counted): (&[f64; 3], &bool)| {
            if is_counted {
                x * x + y * y + z * z
            } else {
                0.0
            }
        };
        let largest = tuples
            .with_min_len(1 << 15)
            .map(square)
            .reduce(|| 0.0, f64::max);
        Inexact::new(largest.sqrt(), PER_VECTOR * instant.bounds[source])
    }

    fn add_shear(&mut self, placed: &Placed, instant: &Instant, weight: f64) {
        let Ok(shear) = &self.rig.wall.shear else {
            return;
        };
        let stresses = shear.read(&self.rig.wall.patch, &placed.gauges, instant);
        let shares = placed.wall.at(shear.place());
        let factor = weight * shear.factor();
        self.spots.resize(stresses.len(), Spot::default());
        for ((spot, stress), share) in self.spots.iter_mut().zip(stresses).zip(shares) {
            spot.area += share.area * weight;
            spot.tawss += Inexact::new(stress.vector.length(), stress.slack) * factor;
            spot.shear.add(stress, factor);
        }
    }

    fn note_climax(&mut self, openings: &[Passage], instant: &Instant) {
        let pressures = || openings.iter().map(|own| own.pressure);
        let spread = (Inexact::largest(pressures()) - Inexact::least(pressures())).value;
        if self.moments.is_empty() || spread > self.climax.spread {
            let pressure = |&tap: &Tap| instant.scalar(tap).value * self.rig.pressure_factor;
            self.climax = Climax {
                spread,
                moment: self.moments.len(),
                pressures: self.rig.wall.pressure.taps.iter().map(pressure).collect(),
            };
        }
    }

    /// The next step. It has a `weight` if it is in the interval.
    pub fn add(&mut self, instant: &Instant, weight: Option<f64>) -> Result<()> {
        let placed = match self.placed.take() {
            Some(placed) if placed.is_at_rest && instant.pose.is_at_rest() => placed,
            _ => Placed::new(self.rig, &instant.pose)?,
        };
        let pairs = self.rig.openings.iter().zip(&placed.openings);
        let openings =
            Vec::from_iter(pairs.map(|(own, shares)| self.passage(own, shares, instant)));
        self.history.push(openings.clone());
        if let Some(weight) = weight {
            self.add_shear(&placed, instant, weight);
            self.note_climax(&openings, instant);
            let of_wall = self.rig.wall.velocity.as_ref();
            let swelling = of_wall.map(|velocity| flow(velocity, &placed.wall, instant));
            self.moments.push(Moment {
                weight,
                openings,
                swelling: swelling.unwrap_or_default(),
                speed: self.highest_speed(instant),
            });
        }
        self.placed = Some(placed);
        Ok(())
    }

    /// The time average of something at each moment.
    pub fn average(&self, value: impl Fn(&Moment) -> Inexact) -> Inexact {
        self.moments.iter().map(|own| value(own) * own.weight).sum()
    }

    /// The same for an exact number.
    pub fn plain_average(&self, value: impl Fn(&Moment) -> f64) -> f64 {
        self.moments.iter().map(|own| value(own) * own.weight).sum()
    }

    pub fn peak(&self, value: impl Fn(&Moment) -> Inexact) -> Inexact {
        Inexact::largest(self.moments.iter().map(value))
    }

    pub fn mean_flow(&self, opening: usize) -> Inexact {
        self.average(|moment| moment.openings[opening].flow)
    }

    pub fn mean_pressure(&self, opening: usize) -> Inexact {
        self.average(|moment| moment.openings[opening].pressure)
    }

    /// The time average of the size of the net flow.
    pub fn traffic(&self, opening: usize) -> f64 {
        self.plain_average(|moment| moment.openings[opening].flow.value.abs())
    }
}

/// The archive's tally, and that of the originals if they were given.
pub struct Tallies<'a> {
    pub decoded: Tally<'a>,
    pub original: Option<Tally<'a>>,
}

impl Tallies<'_> {
    pub fn figure(&self, work_out: impl Fn(&Tally) -> Inexact) -> Figure {
        let decoded = work_out(&self.decoded);
        let original = self.original.as_ref().map(work_out);
        Figure {
            actual_error: original.map(|original| (decoded.value - original.value).abs()),
            ..decoded.into()
        }
    }

    /// A figure for each moment.
    pub fn wave(&self, value: impl Fn(&Moment) -> Inexact) -> Vec<Figure> {
        let at = |moment: usize| self.figure(|tally| value(&tally.moments[moment]));
        (0..self.decoded.moments.len()).map(at).collect()
    }
}
