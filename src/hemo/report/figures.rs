//! Turns tallies into figures, and bounds into worst cases.

use std::sync::Arc;

use serde::Serialize;

use super::ReportOptions;
use crate::archive::{Archive, FieldId, StepError, StepRecord, Summary};
use crate::error::{Result, error};
use crate::hemo::boundary::Cap;
use crate::hemo::tally::Tally;
use crate::hemo::wall::Wall;
use crate::series::{Array, Mesh, Place, Step};

/// The units of the simulation. They only affect how the page shows figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// Centimetres, grams and seconds.
    #[default]
    Cgs,
    /// Millimetres, grams and seconds.
    Mm,
    /// Metres, kilograms and seconds.
    Si,
}

impl Units {
    /// The factors from the file's units to cm², mL/s, mmHg and dyn/cm².
    pub fn factors(self) -> [f64; 4] {
        let (centimetres, dynes) = [(1.0, 1.0), (0.1, 10.0), (100.0, 10.0)][self as usize];
        [centimetres * centimetres, centimetres * centimetres * centimetres, dynes / 1333.22, dynes]
    }
}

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
    /// From the inlet, and as a share of the inlet's. None for the inlet itself.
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
    pub units: Units,
    /// The steps that were averaged.
    pub steps: Vec<i64>,
    pub times: Option<Vec<f64>>,
    pub inlet: String,
    pub caps: Vec<CapReport>,
    /// The net flow out, on average and at its largest. Its `worst_case` is all that compression can
    /// have added; the rest is the solver's own.
    pub mean_imbalance: Figure,
    pub largest_imbalance: Figure,
    pub wall: Option<WallReport>,
    #[serde(skip)]
    pub(crate) errors: Vec<(String, Vec<StepError>)>,
    #[serde(skip)]
    pub(crate) summary: Summary,
}

pub struct Sources<'a> {
    pub archive: &'a Archive,
    pub track: usize,
    /// Velocity, pressure, and the field that shear comes from.
    pub fields: [FieldId; 3],
    pub steps: Vec<StepRecord>,
    pub caps: &'a [Cap],
    pub wall: Option<&'a Wall>,
    pub positions: &'a [[f64; 3]],
    pub is_still: &'a [bool],
    pub decoded: Tally<'a>,
    pub original: Option<Tally<'a>>,
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

impl Sources<'_> {
    fn figure(&self, worst_case: f64, value: impl Fn(&Tally) -> f64) -> Figure {
        Figure {
            value: value(&self.decoded),
            worst_case,
            actual_error: self.original.as_ref().map(|original| (value(&self.decoded) - value(original)).abs()),
        }
    }

    /// How far the flow through a cap can be off, per unit of the bound on velocity.
    fn exposure(&self, cap: &Cap) -> f64 {
        cap.weights.iter().map(|(_, _, area)| area.abs().element_sum()).sum()
    }

    pub fn report(self, options: &ReportOptions, is_shear_stored: bool) -> Result<Report> {
        let numbers: Vec<_> = self.steps.iter().map(|step| step.number).collect();
        let mut errors = Vec::new();
        for id in self.fields {
            errors.push((
                self.archive.label(id),
                self.archive
                    .errors(id)?
                    .into_iter()
                    .filter(|error| numbers.binary_search(&error.number).is_ok())
                    .collect::<Vec<_>>(),
            ));
        }
        let [velocity, pressure, shear] =
            [0, 1, 2].map(|field| errors[field].1.iter().map(|error| error.bound).collect::<Vec<_>>());
        errors.truncate(2 + usize::from(is_shear_stored));
        let inflow = |&cap: &usize| self.decoded.average(&self.decoded.flows[cap]);
        let names: Vec<_> = self.caps.iter().map(|cap| cap.name.as_str()).collect();
        let inlet = match &options.inlet {
            Some(name) => names
                .iter()
                .position(|other| other == name)
                .ok_or_else(|| error!(Usage, "there is no cap {name:?}; the caps are: {}", names.join(", ")))?,
            None => (0..names.len()).min_by(|a, b| inflow(a).total_cmp(&inflow(b))).unwrap_or(0),
        };
        let exposure: f64 = self.caps.iter().map(|cap| self.exposure(cap)).sum();
        let source = if is_shear_stored { self.archive.label(self.fields[2]) } else { "velocity gradient".into() };
        Ok(Report {
            track: self.archive.track_names()[self.track].clone(),
            units: options.units,
            times: self.steps.iter().map(|step| step.time).collect(),
            steps: numbers,
            inlet: names[inlet].into(),
            caps: (0..names.len()).map(|cap| self.cap(cap, inlet, &velocity, &pressure)).collect(),
            mean_imbalance: self
                .figure(exposure * self.decoded.average(&velocity), |tally| tally.average(&tally.imbalance())),
            largest_imbalance: self.figure(exposure * largest(&velocity), |tally| largest(&tally.imbalance())),
            wall: self.wall.map(|wall| self.wall(wall, source, self.decoded.average(&shear))).transpose()?,
            errors,
            summary: self.archive.summary(),
        })
    }

    /// `velocity` and `pressure` are the bounds at each step.
    fn cap(&self, at: usize, inlet: usize, velocity: &[f64], pressure: &[f64]) -> CapReport {
        let (exposure, slack) = (self.exposure(&self.caps[at]), self.decoded.average(pressure));
        let mean = |tally: &Tally, cap: usize| tally.average(&tally.pressures[cap]);
        let (here, there) = (mean(&self.decoded, at).abs(), mean(&self.decoded, inlet).abs());
        let ratio_slack = if there > slack { slack * (1.0 + here / there) / (there - slack) } else { f64::INFINITY };
        CapReport {
            name: self.caps[at].name.clone(),
            area: self.caps[at].area,
            mean_flow: self.figure(exposure * self.decoded.average(velocity), |tally| tally.average(&tally.flows[at])),
            mean_pressure: self.figure(slack, |tally| mean(tally, at)),
            pressure_drop: (at != inlet)
                .then(|| self.figure(2.0 * slack, |tally| mean(tally, inlet) - mean(tally, at))),
            ffr: (at != inlet).then(|| self.figure(ratio_slack, |tally| mean(tally, at) / mean(tally, inlet))),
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
        let by_area =
            |values: &[f64]| values.iter().zip(&wall.areas).map(|(value, area)| value * area).sum::<f64>() / area;
        let slack: Vec<_> =
            wall.sensitivity(self.is_still).into_iter().map(|sensitivity| sensitivity * bound).collect();
        // Both the mean shear and TAWSS move by at most the slack, and their ratio is at most one.
        let osi_slack: Vec<_> = slack
            .iter()
            .zip(&self.decoded.tawss)
            .map(|(&slack, tawss)| if slack > 0.0 { (slack / tawss).min(0.5) } else { 0.0 })
            .collect();
        let positions: Vec<_> = wall.nodes.iter().map(|&node| self.positions[node as usize]).collect();
        let mut surface = Step::new(0, None, Arc::new(Mesh::polydata(&positions, "Polys", &wall.triangles)?));
        for (name, values) in
            [("TAWSS", &self.decoded.tawss), ("TAWSS_worst_case", &slack), ("OSI", &self.decoded.osi())]
        {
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
