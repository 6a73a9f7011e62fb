//! Puts a report together from its tallies.

use super::beats::beats;
use super::caps::Caps;
use super::inexact::Inexact;
use super::interval::{Schedule, numbers};
use super::options::ReportOptions;
use super::results::{FieldErrors, Report, Scene, WallReport};
use super::rig::Rig;
use super::scrutiny::Verdict;
use super::shear::Shear;
use super::stresses::Stresses;
use super::tally::{Moment, Tallies};
use super::units::ShownUnits;
use super::wall::{WallSource, wall_report};
use crate::archive::{Archive, Field, Summary, Track};
use crate::error::Result;
use crate::series::{Array, Step};

/// Shear under this many dyn/cm² is low, as for Malek, Alper and Izumo (JAMA, 1999).
const LOW_SHEAR: f64 = 4.0;
/// A mean imbalance over this share of the inflow is more than a solver leaves.
const MOST_IMBALANCE: f64 = 0.1;
/// And one over this is more than a coarse mesh does.
const MISSED_CAP: f64 = 0.3;

/// All that a report's figures are worked out from.
pub struct Findings<'a> {
    pub archive: &'a Archive,
    pub options: &'a ReportOptions,
    pub track: Track<'a>,
    pub stresses: &'a Stresses,
    pub schedule: &'a Schedule,
    pub positions: &'a [[f64; 3]],
    pub rig: &'a Rig<'a>,
    pub verdict: Verdict,
    pub tallies: Tallies<'a>,
}

fn imbalance(moment: &Moment) -> Inexact {
    let flows = moment.openings.iter().map(|own| own.flow);
    flows.sum::<Inexact>() + moment.swelling
}

impl Findings<'_> {
    fn name(&self) -> String {
        let stem = self.archive.path().file_stem().unwrap_or_default();
        let given = self.stresses.description.name.clone();
        given.unwrap_or_else(|| stem.to_string_lossy().into())
    }

    fn errors_of(&self, field: Field) -> Result<FieldErrors> {
        let mut steps = field.errors()?;
        steps.retain(|error| self.schedule.weight_of(error.number).is_some());
        let label = match field.track() {
            track if track == self.track => field.label(),
            other => format!("{} of {}", field.key().name, other.name()),
        };
        Ok(FieldErrors { label, steps })
    }

    /// The wall as it was at the track's first step, with the caps and the pressure.
    fn scene(&self) -> Result<Scene> {
        let wall = &self.rig.wall;
        let climax = &self.tallies.decoded.climax;
        let pressure = Array::new(1, &climax.pressures)?;
        let step = Step::new(0, None, wall.patch.to_mesh(self.positions)?);
        let mut caps = Vec::new();
        for cap in &self.verdict.caps {
            let patch = &self.rig.openings[cap.opening].patch;
            caps.push((cap.name.clone(), patch.to_mesh(self.positions)?));
        }
        Ok(Scene {
            wall: step.with("pressure", wall.pressure.place, pressure),
            moment: climax.moment,
            caps,
            up: self.options.up,
        })
    }

    /// Or else why it is left out.
    fn wall(&self, scene: &Scene) -> Result<Result<WallReport, &'static str>> {
        let shear = match &self.rig.wall.shear {
            _ if !self.verdict.is_complete => return Ok(Err("the boundary is not all known")),
            _ if self.verdict.is_by_shape && self.lost_share() > MISSED_CAP => {
                return Ok(Err(
                    "a cap seems to have been taken for wall; --faces can name it",
                ));
            }
            Ok(shear) => shear,
            Err(cause) => return Ok(Err(cause)),
        };
        let name = match shear {
            Shear::Stored(reading, _) => {
                &self.rig.sources.fields[reading.taps[0].source].key().name
            }
            Shear::Derived(_) => "velocity gradient",
        };
        let units = self.stresses.description.units;
        let usual_threshold = units.map(|units| LOW_SHEAR / units.dynes());
        let source = WallSource {
            name: name.into(),
            mesh: scene.wall.mesh.clone(),
            place: shear.place(),
            low_shear: self.options.low_shear.or(usual_threshold),
        };
        wall_report(&self.tallies, source).map(Ok)
    }

    /// Whether every flow through the boundary is known.
    fn has_balance(&self) -> bool {
        self.verdict.is_complete && (!self.rig.is_elastic || self.rig.wall.velocity.is_some())
    }

    /// The share of the flow that surely does not balance, where that is known.
    fn lost_share(&self) -> f64 {
        if !self.has_balance() {
            return 0.0;
        }
        let tally = &self.tallies.decoded;
        let traffic = (0..self.rig.openings.len()).map(|own| tally.traffic(own));
        tally.average(imbalance).abs().low() / (traffic.sum::<f64>() / 2.0)
    }

    fn balance_note(&self) -> Option<String> {
        if self.verdict.is_complete && !self.has_balance() {
            return Some("The mass balance is left out: the wall moves at a speed that values on cells do not give.".into());
        }
        let lost = self.lost_share();
        (lost > MOST_IMBALANCE).then(|| {
            format!(
                "The flows fail to balance by {:.0}%, so a cap may have been missed, or the mesh is too coarse there.",
                100.0 * lost
            )
        })
    }

    fn motion_note(&self) -> Option<String> {
        let cause = match self.rig.displacement {
            Some(source) => format!("{} moves the mesh", self.rig.sources.fields[source].label()),
            None if self.track.moves() => "The mesh moves".into(),
            None => return None,
        };
        Some(format!("{cause}, and every figure follows it."))
    }

    fn notes(&self, caps: &Caps, wall: &Result<WallReport, &str>) -> Vec<String> {
        let units = self.stresses.description.units;
        let mut notes = vec![ShownUnits::of(units).statement.into()];
        notes.extend(self.stresses.note());
        notes.extend(self.stresses.doubt());
        notes.extend(self.schedule.note.clone());
        notes.extend(self.motion_note());
        notes.extend(self.verdict.notes.iter().cloned());
        notes.extend(caps.note());
        notes.extend(self.balance_note());
        match wall {
            Err(cause) => notes.push(format!("TAWSS, OSI and RRT are left out: {cause}.")),
            Ok(wall) if wall.low_shear.is_none() => {
                notes.push("The area of low shear needs --units or --low-shear.".into());
            }
            Ok(_) => {}
        }
        notes
    }

    pub fn report(&self) -> Result<Report> {
        let Self {
            tallies, schedule, ..
        } = self;
        let description = &self.stresses.description;
        let inlet = self.options.inlet.as_deref();
        let caps = Caps::new(tallies, &self.verdict, description.units, inlet)?;
        let scene = self.scene()?;
        let wall = self.wall(&scene)?;
        let history = &tallies.decoded.history;
        let beats_of = |period| beats(&schedule.all, history, &self.verdict.caps, period);
        let mean_imbalance = tallies.figure(|tally| tally.average(imbalance));
        let largest_imbalance = tallies.figure(|tally| tally.peak(|own| imbalance(own).abs()));
        let errors = self
            .rig
            .sources
            .fields
            .iter()
            .map(|&own| self.errors_of(own));
        Ok(Report {
            name: self.name(),
            track: self.track.name().into(),
            units: description.units,
            mesh_unit: description.mesh_unit,
            density: description.density,
            viscosity: description.dynamic_viscosity(),
            period: description.period,
            steps: numbers(&schedule.averaged),
            times: schedule.averaged.iter().map(|step| step.time).collect(),
            inlet: caps.inlet.map(|inlet| inlet.name.clone()),
            caps: caps.reports(),
            peak_speed: tallies.figure(|tally| tally.peak(|moment| moment.speed)),
            highest_speed: tallies.wave(|moment| moment.speed),
            mean_imbalance: self.has_balance().then_some(mean_imbalance),
            largest_imbalance: self.has_balance().then_some(largest_imbalance),
            beats: description.period.map(beats_of).unwrap_or_default(),
            notes: self.notes(&caps, &wall),
            why_no_wall: wall.as_ref().err().copied(),
            wall: wall.ok(),
            description: description.clone(),
            scene,
            errors: errors.collect::<Result<_>>()?,
            summary: Summary::of(self.archive),
        })
    }
}
