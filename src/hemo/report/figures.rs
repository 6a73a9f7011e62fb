//! Turns tallies into figures, and bounds into worst cases.

use std::sync::Arc;

use super::fields::Fields;
use super::options::ReportOptions;
use super::results::{CapReport, FieldErrors, Figure, Report, WallReport};
use super::scrutiny::{TrueCap, Verdict, traffic};
use super::units::ShownUnits;
use crate::archive::{Archive, Field, Summary};
use crate::error::{Result, error};
use crate::format::StepRecord;
use crate::hemo::boundary::Cap;
use crate::hemo::tally::Tally;
use crate::hemo::wall::Wall;
use crate::series::{Array, CellGroup, Mesh, Place, Step, Units};
use crate::table::significant;

/// The mean pressures, in mmHg, that an artery's inlet can have.
const ARTERIAL_MMHG: std::ops::RangeInclusive<f64> = 20.0..=400.0;
/// A cap with a smaller share of the inlet's pressure is where the pressure is measured from.
const LEAST_FFR: f64 = 0.1;
/// Flow that only sloshes has no inlet. At least this share of what passes one must come in.
const LEAST_INFLOW: f64 = 0.01;

/// The bound at each step, as it applies to the figures.
struct Bounds {
    velocity: Vec<f64>,
    pressure: Vec<f64>,
    /// On the field that shear comes from.
    shear: Vec<f64>,
}

/// All that a report's figures are worked out from.
pub struct Sources<'a> {
    pub archive: &'a Archive,
    pub fields: &'a Fields<'a>,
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
    fn figure(&self, worst_case: f64, value_in: impl Fn(&Tally) -> f64) -> Figure {
        let value = value_in(&self.decoded);
        let original = self.original.as_ref().map(value_in);
        Figure {
            value,
            worst_case,
            actual_error: original.map(|original| (value - original).abs()),
        }
    }

    fn errors_of(&self, field: Field, numbers: &[i64]) -> Result<FieldErrors> {
        let mut steps = field.errors()?;
        steps.retain(|error| numbers.binary_search(&error.number).is_ok());
        Ok(FieldErrors {
            label: field.label(),
            steps,
        })
    }

    /// The bounds at the steps `numbers`, and the errors of each field that is read.
    fn bounds(&self, numbers: &[i64]) -> Result<(Bounds, Vec<FieldErrors>)> {
        let fields = self.fields;
        let velocity = self.errors_of(fields.velocity, numbers)?;
        let pressure = self.errors_of(fields.pressure, numbers)?;
        let stored_shear = fields
            .stored_shear
            .map(|field| self.errors_of(field, numbers))
            .transpose()?;
        let scaled = |errors: &FieldErrors, factor: f64| {
            errors
                .steps
                .iter()
                .map(|error| error.bound * factor)
                .collect()
        };
        let bounds = Bounds {
            velocity: scaled(&velocity, 1.0),
            pressure: scaled(&pressure, fields.factors.pressure),
            shear: scaled(
                stored_shear.as_ref().unwrap_or(&velocity),
                fields.factors.shear,
            ),
        };
        let mut errors = vec![velocity, pressure];
        errors.extend(stored_shear);
        Ok((bounds, errors))
    }

    pub fn report(self, options: &ReportOptions) -> Result<Report> {
        let numbers: Vec<_> = self.steps.iter().map(|step| step.number).collect();
        let (bounds, errors) = self.bounds(&numbers)?;

        let mut notes = vec![ShownUnits::of(options.units).statement.into()];
        notes.extend(self.density_note(options));
        notes.extend(self.verdict.notes.iter().cloned());
        let inlet = self.inlet(options)?;
        let cap_report = |cap| self.cap(cap, inlet, &bounds);
        let mut caps: Vec<_> = self.verdict.caps.iter().map(cap_report).collect();
        if let Some(cause) = inlet.and_then(|inlet| self.why_no_ffr(inlet, options.units)) {
            for cap in &mut caps {
                cap.ffr = None;
            }
            notes.push(format!(
                "FFR is left out: {cause}, so these are gauge pressures, or not an artery's."
            ));
        } else if inlet.is_none() {
            notes.push(
                "No cap has a clear mean inflow, so pressure drops and FFR need --inlet.".into(),
            );
        } else if options.units.is_none() {
            notes.push("FFR takes the pressures to be measured from the atmosphere's; --units checks that.".into());
        }

        let is_complete = self.verdict.is_complete;
        let wall = match self.wall {
            Some(wall) if is_complete => Some(self.wall(wall, &bounds)?),
            _ => None,
        };
        Ok(Report {
            track: self.fields.track.name().into(),
            units: options.units,
            density: options.density,
            times: self.steps.iter().map(|step| step.time).collect(),
            steps: numbers,
            inlet: inlet.map(|inlet| inlet.name.clone()),
            caps,
            mean_imbalance: is_complete.then(|| self.mean_imbalance(&bounds)),
            largest_imbalance: is_complete.then(|| self.largest_imbalance(&bounds)),
            wall,
            notes,
            errors,
            summary: Summary::of(self.archive),
        })
    }

    fn total_exposure(&self) -> f64 {
        self.caps.iter().map(Cap::exposure).sum()
    }

    fn mean_imbalance(&self, bounds: &Bounds) -> Figure {
        let worst_case = self.total_exposure() * self.decoded.average(&bounds.velocity);
        self.figure(worst_case, |tally| tally.average(&tally.imbalance()))
    }

    fn largest_imbalance(&self, bounds: &Bounds) -> Figure {
        let worst_case = self.total_exposure() * largest(&bounds.velocity);
        self.figure(worst_case, |tally| largest(&tally.imbalance()))
    }

    fn density_note(&self, options: &ReportOptions) -> Option<String> {
        let density = options.density?;
        if self.fields.kinematic.is_empty() {
            return Some("The density is not used: no field has one of OpenFOAM's names.".into());
        }
        let names = self.fields.kinematic.join(" and ");
        Some(format!("The density, {density}, multiplies {names}."))
    }

    /// There may be none: where caps are left out, the inlet may be among them.
    fn inlet(&self, options: &ReportOptions) -> Result<Option<&TrueCap>> {
        let caps = &self.verdict.caps;
        let outflow = |cap: &TrueCap| self.decoded.mean_flow(cap.patch);
        let Some(name) = &options.inlet else {
            let most_inflow = caps.iter().min_by(|a, b| outflow(a).total_cmp(&outflow(b)));
            let is_clear =
                |cap: &&TrueCap| -outflow(cap) > LEAST_INFLOW * traffic(&self.decoded, cap.patch);
            return Ok(most_inflow.filter(is_clear));
        };
        if let Some(named) = caps.iter().find(|cap| cap.name == *name) {
            return Ok(Some(named));
        }
        let names: Vec<_> = caps.iter().map(|cap| cap.name.as_str()).collect();
        Err(error!(
            Usage,
            "there is no cap {name:?}; the caps are: {}",
            names.join(", ")
        ))
    }

    /// A ratio of pressures means nothing unless they are measured from the atmosphere's.
    fn why_no_ffr(&self, inlet: &TrueCap, units: Option<Units>) -> Option<String> {
        let at_inlet = self.decoded.mean_pressure(inlet.patch);
        if units.is_some() {
            let millimetres = at_inlet * ShownUnits::of(units).pressure.factor;
            if !ARTERIAL_MMHG.contains(&millimetres) {
                let shown = significant(millimetres, 3);
                return Some(format!("the inlet is at {shown} mmHg"));
            }
        }
        let is_clear_of_zero =
            |cap: &TrueCap| self.decoded.mean_pressure(cap.patch) > LEAST_FFR * at_inlet.abs();
        let low = self
            .verdict
            .caps
            .iter()
            .find(|cap| !is_clear_of_zero(cap))?;
        Some(format!(
            "the mean pressure on {} is near or below zero",
            low.name
        ))
    }

    /// `slack` is how far each of the two mean pressures can be off.
    fn ffr(&self, patch: usize, inlet: usize, slack: f64) -> Figure {
        let here = self.decoded.mean_pressure(patch).abs();
        let there = self.decoded.mean_pressure(inlet).abs();
        let worst_case = if there > slack {
            slack * (1.0 + here / there) / (there - slack)
        } else {
            f64::INFINITY
        };
        self.figure(worst_case, |tally| {
            tally.mean_pressure(patch) / tally.mean_pressure(inlet)
        })
    }

    fn cap(&self, cap: &TrueCap, inlet: Option<&TrueCap>, bounds: &Bounds) -> CapReport {
        let patch = cap.patch;
        let exposure = self.caps[patch].exposure();
        let flow_slack = exposure * self.decoded.average(&bounds.velocity);
        let pressure_slack = self.decoded.average(&bounds.pressure);
        let inlet = inlet
            .map(|inlet| inlet.patch)
            .filter(|&inlet| inlet != patch);
        let drop_from = |inlet: usize| {
            self.figure(2.0 * pressure_slack, |tally| {
                tally.mean_pressure(inlet) - tally.mean_pressure(patch)
            })
        };
        let flow_at = |step: usize| {
            self.figure(exposure * bounds.velocity[step], |tally| {
                tally.flows[patch][step]
            })
        };
        let pressure_at =
            |step: usize| self.figure(bounds.pressure[step], |tally| tally.pressures[patch][step]);
        CapReport {
            name: cap.name.clone(),
            area: self.caps[patch].area,
            mean_flow: self.figure(flow_slack, |tally| tally.mean_flow(patch)),
            mean_pressure: self.figure(pressure_slack, |tally| tally.mean_pressure(patch)),
            pressure_drop: inlet.map(drop_from),
            ffr: inlet.map(|inlet| self.ffr(patch, inlet, pressure_slack)),
            flow: (0..bounds.velocity.len()).map(flow_at).collect(),
            pressure: (0..bounds.pressure.len()).map(pressure_at).collect(),
        }
    }

    fn wall(&self, wall: &Wall, bounds: &Bounds) -> Result<WallReport> {
        let bound = self.decoded.average(&bounds.shear);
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
        let source = match self.fields.stored_shear {
            Some(field) => field.label(),
            None => "velocity gradient".into(),
        };
        Ok(WallReport {
            source,
            area,
            mean_tawss: self.figure(by_area(&slack), |tally| by_area(&tally.tawss)),
            largest_tawss: self.figure(largest(&slack), |tally| largest(&tally.tawss)),
            mean_osi: self.figure(by_area(&osi_slack), |tally| by_area(&tally.osi())),
            surface: self.wall_surface(wall, &slack)?,
        })
    }

    /// `slack` is how far TAWSS can be off at each node.
    fn wall_surface(&self, wall: &Wall, slack: &[f64]) -> Result<Step> {
        let position = |&node: &u32| self.positions[node as usize];
        let positions: Vec<_> = wall.nodes.iter().map(position).collect();
        let mesh = Mesh::polydata(&positions, CellGroup::Polys, &wall.triangles)?;
        Ok(Step::new(0, None, Arc::new(mesh))
            .with("TAWSS", Place::Point, Array::new(1, &self.decoded.tawss)?)
            .with("TAWSS_worst_case", Place::Point, Array::new(1, slack)?)
            .with("OSI", Place::Point, Array::new(1, &self.decoded.osi())?))
    }
}
