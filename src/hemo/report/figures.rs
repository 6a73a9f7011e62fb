//! Turns tallies into figures, and bounds into worst cases.

use std::sync::Arc;

use serde::Serialize;

use super::fields::Fields;
use super::options::ReportOptions;
use super::scrutiny::Verdict;
use super::units::{ShownUnits, Units};
use crate::archive::{Archive, StepError, StepRecord, Summary};
use crate::error::{Result, error};
use crate::hemo::boundary::Cap;
use crate::hemo::tally::Tally;
use crate::hemo::wall::Wall;
use crate::series::{Array, Mesh, Place, Step};
use crate::table::significant;

/// The mean pressures, in mmHg, that an artery's inlet can have.
const ARTERIAL_MMHG: std::ops::RangeInclusive<f64> = 20.0..=400.0;
/// A cap with a smaller share of the inlet's pressure is where the pressure is measured from.
const LEAST_FFR: f64 = 0.1;

/// A number in the file's units.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figure {
    pub value: f64,
    /// The most that it can differ from the original's, given the stored bounds.
    pub worst_case: f64,
    /// How much it does, if the originals were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_error: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CapReport {
    pub name: String,
    pub area: f64,
    /// Positive outward.
    pub mean_flow: Figure,
    pub mean_pressure: Figure,
    /// From the inlet, and as a share of the inlet's. None for the inlet itself, or where left out.
    pub pressure_drop: Option<Figure>,
    pub ffr: Option<Figure>,
    /// At each step.
    pub flow: Vec<Figure>,
    pub pressure: Vec<Figure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WallReport {
    /// The stored field, or `velocity gradient`.
    pub source: String,
    pub area: f64,
    /// By area.
    pub mean_tawss: Figure,
    pub largest_tawss: Figure,
    pub mean_osi: Figure,
    /// The wall's triangles, with the point arrays `TAWSS`, `TAWSS_worst_case` and `OSI`.
    #[serde(skip)]
    pub surface: Step,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub track: String,
    pub units: Option<Units>,
    pub density: Option<f64>,
    /// The steps that were averaged.
    pub steps: Vec<i64>,
    pub times: Option<Vec<f64>>,
    pub inlet: Option<String>,
    pub caps: Vec<CapReport>,
    /// The net flow out, on average and at its largest. Its `worst_case` is all that compression can
    /// have added; the rest is the solver's own.
    pub mean_imbalance: Option<Figure>,
    pub largest_imbalance: Option<Figure>,
    pub wall: Option<WallReport>,
    /// Sentences that say what was assumed, and which figures are left out and why.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) errors: Vec<(String, Vec<StepError>)>,
    #[serde(skip)]
    pub(crate) summary: Summary,
}

pub struct Sources<'a> {
    pub archive: &'a Archive,
    pub fields: &'a Fields,
    pub steps: Vec<StepRecord>,
    pub verdict: Verdict,
    pub caps: &'a [Cap],
    pub wall: Option<&'a Wall>,
    pub positions: &'a [[f64; 3]],
    pub is_still: &'a [bool],
    pub decoded: Tally<'a>,
    pub original: Option<Tally<'a>>,
}

fn largest(values: &[f64]) -> f64 {
    values
        .iter()
        .fold(0.0, |largest, value| value.abs().max(largest))
}

impl Sources<'_> {
    fn figure(&self, worst_case: f64, value: impl Fn(&Tally) -> f64) -> Figure {
        Figure {
            value: value(&self.decoded),
            worst_case,
            actual_error: self
                .original
                .as_ref()
                .map(|original| (value(&self.decoded) - value(original)).abs()),
        }
    }

    /// How far the flow through a cap can be off, per unit of the bound on velocity.
    fn exposure(&self, cap: &Cap) -> f64 {
        cap.weights
            .iter()
            .map(|(_, _, area)| area.abs().element_sum())
            .sum()
    }

    pub fn report(self, options: &ReportOptions) -> Result<Report> {
        let numbers: Vec<_> = self.steps.iter().map(|step| step.number).collect();
        let mut errors = Vec::new();
        for id in self.fields.all() {
            let mut at_steps = self.archive.errors(id)?;
            at_steps.retain(|error| numbers.binary_search(&error.number).is_ok());
            errors.push((self.archive.label(id), at_steps));
        }
        let bounds = |field: usize, factor: f64| {
            Vec::from_iter(errors[field].1.iter().map(|error| error.bound * factor))
        };
        let velocity = bounds(0, 1.0);
        let pressure = bounds(1, self.fields.pressure_factor);
        let shear = bounds(2, self.fields.shear_factor);
        errors.truncate(2 + usize::from(self.fields.stored_shear.is_some()));

        let mut notes = vec![ShownUnits::of(options.units).statement.into()];
        notes.extend(self.density_note(options));
        notes.extend(self.verdict.notes.iter().cloned());
        let inlet = self.inlet(options)?;
        let mut caps: Vec<_> = self
            .verdict
            .caps
            .iter()
            .map(|cap| self.cap(cap, inlet, &velocity, &pressure))
            .collect();
        if let Some(cause) = inlet.and_then(|(inlet, _)| self.why_no_ffr(*inlet, options.units)) {
            caps.iter_mut().for_each(|cap| cap.ffr = None);
            notes.push(format!(
                "FFR is left out: {cause}, so these are gauge pressures, or not an artery's."
            ));
        }

        let exposure: f64 = self.caps.iter().map(|cap| self.exposure(cap)).sum();
        let mean_imbalance = self.figure(exposure * self.decoded.average(&velocity), |tally| {
            tally.average(&tally.imbalance())
        });
        let largest_imbalance = self.figure(exposure * largest(&velocity), |tally| {
            largest(&tally.imbalance())
        });
        let source = self
            .fields
            .stored_shear
            .map_or("velocity gradient".into(), |id| self.archive.label(id));
        let is_complete = self.verdict.is_complete;
        let wall = self
            .wall
            .filter(|_| is_complete)
            .map(|wall| self.wall(wall, source, self.decoded.average(&shear)));
        Ok(Report {
            track: self.archive.track_names()[self.fields.track].clone(),
            units: options.units,
            density: options.density,
            times: self.steps.iter().map(|step| step.time).collect(),
            steps: numbers,
            inlet: inlet.map(|(_, name)| name.clone()),
            caps,
            mean_imbalance: is_complete.then_some(mean_imbalance),
            largest_imbalance: is_complete.then_some(largest_imbalance),
            wall: wall.transpose()?,
            notes,
            errors,
            summary: self.archive.summary(),
        })
    }

    fn density_note(&self, options: &ReportOptions) -> Option<String> {
        Some(match (options.density?, &self.fields.kinematic[..]) {
            (_, []) => "The density is not used: no field has one of OpenFOAM's names.".into(),
            (density, names) => format!(
                "The density, {density}, multiplies {}.",
                names.join(" and ")
            ),
        })
    }

    /// Where caps are left out, the inlet may be among them.
    fn inlet(&self, options: &ReportOptions) -> Result<Option<&(usize, String)>> {
        let caps = &self.verdict.caps;
        let outflow = |(cap, _): &&(usize, String)| self.decoded.average(&self.decoded.flows[*cap]);
        let Some(name) = &options.inlet else {
            let most_inflow = caps.iter().min_by(|a, b| outflow(a).total_cmp(&outflow(b)));
            return Ok(most_inflow.filter(|cap| self.verdict.is_complete || outflow(cap) < 0.0));
        };
        let names = || Vec::from_iter(caps.iter().map(|(_, name)| name.as_str())).join(", ");
        let named = caps.iter().find(|(_, other)| other == name);
        named
            .map(Some)
            .ok_or_else(|| error!(Usage, "there is no cap {name:?}; the caps are: {}", names()))
    }

    /// A ratio of pressures means nothing unless they are measured from the atmosphere's.
    fn why_no_ffr(&self, inlet: usize, units: Option<Units>) -> Option<String> {
        let mean = |cap: usize| self.decoded.average(&self.decoded.pressures[cap]);
        let millimetres = units.map(|_| mean(inlet) * ShownUnits::of(units).pressure.factor);
        if let Some(millimetres) =
            millimetres.filter(|millimetres| !ARTERIAL_MMHG.contains(millimetres))
        {
            return Some(format!(
                "the inlet is at {} mmHg",
                significant(millimetres, 3)
            ));
        }
        let is_clear_of_zero =
            |&(cap, _): &(usize, String)| mean(cap) > LEAST_FFR * mean(inlet).abs();
        let (_, name) = self
            .verdict
            .caps
            .iter()
            .find(|cap| !is_clear_of_zero(cap))?;
        Some(format!("the mean pressure on {name} is near or below zero"))
    }

    /// `velocity` and `pressure` are the bounds at each step.
    fn cap(
        &self,
        cap: &(usize, String),
        inlet: Option<&(usize, String)>,
        velocity: &[f64],
        pressure: &[f64],
    ) -> CapReport {
        let at = cap.0;
        let (exposure, slack) = (
            self.exposure(&self.caps[at]),
            self.decoded.average(pressure),
        );
        let mean = |tally: &Tally, cap: usize| tally.average(&tally.pressures[cap]);
        let inlet = inlet.map(|&(inlet, _)| inlet).filter(|&inlet| inlet != at);
        let ratio = |inlet: usize| {
            let (here, there) = (
                mean(&self.decoded, at).abs(),
                mean(&self.decoded, inlet).abs(),
            );
            let worst_case = if there > slack {
                slack * (1.0 + here / there) / (there - slack)
            } else {
                f64::INFINITY
            };
            self.figure(worst_case, |tally| mean(tally, at) / mean(tally, inlet))
        };
        CapReport {
            name: cap.1.clone(),
            area: self.caps[at].area,
            mean_flow: self.figure(exposure * self.decoded.average(velocity), |tally| {
                tally.average(&tally.flows[at])
            }),
            mean_pressure: self.figure(slack, |tally| mean(tally, at)),
            pressure_drop: inlet.map(|inlet| {
                self.figure(2.0 * slack, |tally| mean(tally, inlet) - mean(tally, at))
            }),
            ffr: inlet.map(ratio),
            flow: velocity
                .iter()
                .enumerate()
                .map(|(step, bound)| self.figure(exposure * bound, |tally| tally.flows[at][step]))
                .collect(),
            pressure: pressure
                .iter()
                .enumerate()
                .map(|(step, &bound)| self.figure(bound, |tally| tally.pressures[at][step]))
                .collect(),
        }
    }

    /// `bound` is the time average of the bound on the field that shear comes from.
    fn wall(&self, wall: &Wall, source: String, bound: f64) -> Result<WallReport> {
        let area: f64 = wall.areas.iter().sum();
        let by_area = |values: &[f64]| {
            values
                .iter()
                .zip(&wall.areas)
                .map(|(value, area)| value * area)
                .sum::<f64>()
                / area
        };
        let slack: Vec<_> = wall
            .sensitivity(self.is_still)
            .into_iter()
            .map(|sensitivity| sensitivity * bound)
            .collect();
        // Both the mean shear and TAWSS move by at most the slack, and their ratio is at most one.
        let osi_slack: Vec<_> = slack
            .iter()
            .zip(&self.decoded.tawss)
            .map(|(&slack, tawss)| {
                if slack > 0.0 {
                    (slack / tawss).min(0.5)
                } else {
                    0.0
                }
            })
            .collect();
        let positions: Vec<_> = wall
            .nodes
            .iter()
            .map(|&node| self.positions[node as usize])
            .collect();
        let mut surface = Step::new(
            0,
            None,
            Arc::new(Mesh::polydata(&positions, "Polys", &wall.triangles)?),
        );
        for (name, values) in [
            ("TAWSS", &self.decoded.tawss),
            ("TAWSS_worst_case", &slack),
            ("OSI", &self.decoded.osi()),
        ] {
            surface = surface.with(name, Place::Point, Array::new(1, values)?);
        }
        Ok(WallReport {
            source,
            area,
            mean_tawss: self.figure(by_area(&slack), |tally| by_area(&tally.tawss)),
            largest_tawss: self.figure(largest(&slack), |tally| largest(&tally.tawss)),
            mean_osi: self.figure(by_area(&osi_slack), |tally| by_area(&tally.osi())),
            surface,
        })
    }
}
