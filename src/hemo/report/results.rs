//! What a report holds.

use std::sync::Arc;

use serde::Serialize;

use super::inexact::Inexact;
use super::options::Up;
use crate::archive::{StepError, Summary};
use crate::series::{Description, LengthUnit, Mesh, Step, Units};

/// A number in the file's units.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Figure {
    /// As worked out from the archive.
    pub value: f64,
    /// The most that it can differ from the original's, given the stored bounds.
    pub worst_case: f64,
    /// How much it does, if the originals were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_error: Option<f64>,
}

impl From<Inexact> for Figure {
    fn from(Inexact { value, slack }: Inexact) -> Self {
        Self {
            value,
            worst_case: slack,
            actual_error: None,
        }
    }
}

/// The figures of one inlet or outlet.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CapReport {
    /// That of its face file or its patch, or else `cap1`, `cap2` and so on, by falling area.
    pub name: String,
    /// In the file's units, and on average if it moves.
    pub area: f64,
    /// Positive outward.
    pub mean_flow: Figure,
    /// Its share of all the mean flow that goes its way, out or in. None unless all caps are known.
    pub flow_split: Option<Figure>,
    /// Over its area and over time.
    pub mean_pressure: Figure,
    /// Over its area, at the step where that is highest.
    pub peak_pressure: Figure,
    /// The same where it is lowest.
    pub trough_pressure: Figure,
    /// The inlet's mean pressure less this one's. None for the inlet itself, or if there is none.
    pub pressure_drop: Option<Figure>,
    /// The same at the step where it is largest.
    pub peak_drop: Option<Figure>,
    /// The mean pressure as a share of the inlet's. None for the inlet itself, or where left out.
    pub ffr: Option<Figure>,
    /// The flow at each step.
    pub flow: Vec<Figure>,
    /// The mean pressure over its area, at each step.
    pub pressure: Vec<Figure>,
}

/// The figures of wall shear stress.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WallReport {
    /// The stored field, or `velocity gradient`.
    pub source: String,
    /// In the file's units.
    pub area: f64,
    /// The time-averaged wall shear stress, averaged by area.
    pub mean_tawss: Figure,
    /// The same at the node where it is largest.
    pub largest_tawss: Figure,
    /// The oscillatory shear index, averaged by area.
    pub mean_osi: Figure,
    /// The relative residence time that half of the area exceeds.
    pub median_rrt: Figure,
    /// The TAWSS below which shear counts as low, if one is known.
    pub low_shear: Option<f64>,
    /// The area where it is.
    pub low_shear_area: Option<Figure>,
    /// The wall's polygons, with the arrays `TAWSS`, `TAWSS_worst_case`, `OSI` and `RRT`. They are
    /// on cells if the solver's values are, and otherwise on points.
    #[serde(skip)]
    pub surface: Step,
}

/// How far a heartbeat is from the one before, at the cap and step where they differ most.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BeatReport {
    /// Counted from 1 at time zero.
    pub number: i64,
    /// The time of its first step that has one a period before it.
    pub first_time: f64,
    /// That of its last.
    pub last_time: f64,
    /// Whether the earlier beat was saved at other phases. Interpolating it adds to the changes.
    pub is_interpolated: bool,
    /// As a share of its peak flow.
    pub flow_change: Figure,
    /// In the file's units.
    pub pressure_change: Figure,
}

/// The haemodynamic figures of one track, in the file's units.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The run's name.
    pub name: String,
    /// The track's name.
    pub track: String,
    /// The simulation's units, if they are known.
    pub units: Option<Units>,
    /// That of the mesh's points, if it is another. Every figure is in the fields'.
    pub mesh_unit: Option<LengthUnit>,
    /// The density, if it is known.
    pub density: Option<f64>,
    /// The dynamic viscosity, likewise.
    pub viscosity: Option<f64>,
    /// The length of a heartbeat, likewise.
    pub period: Option<f64>,
    /// The steps that were averaged.
    pub steps: Vec<i64>,
    /// The time of each step, if all have one.
    pub times: Option<Vec<f64>>,
    /// The name of the cap that pressure drops and FFR refer to.
    pub inlet: Option<String>,
    /// The inlets and outlets.
    pub caps: Vec<CapReport>,
    /// The highest speed anywhere in the fluid, at any of those steps.
    pub peak_speed: Figure,
    /// The same at each.
    pub highest_speed: Vec<Figure>,
    /// The net flow out of the caps and a wall that moves, on average. Its `worst_case` is all that compression can have added; the
    /// rest is the solver's own.
    pub mean_imbalance: Option<Figure>,
    /// The same at its largest. Both are None unless the boundary is the whole fluid's.
    pub largest_imbalance: Option<Figure>,
    /// None without a source of shear, or unless the boundary is the whole fluid's.
    pub wall: Option<WallReport>,
    /// Each heartbeat that has one before it, if the period is known.
    pub beats: Vec<BeatReport>,
    /// Sentences that say what was assumed, and which figures are left out and why.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) why_no_wall: Option<&'static str>,
    #[serde(skip)]
    pub(crate) description: Description,
    #[serde(skip)]
    pub(crate) scene: Scene,
    #[serde(skip)]
    pub(crate) errors: Vec<FieldErrors>,
    #[serde(skip)]
    pub(crate) summary: Summary,
}

/// What the pictures show.
#[derive(Clone, Debug)]
pub(crate) struct Scene {
    /// With the array `pressure`.
    pub wall: Step,
    /// The place of that pressure's step among the report's.
    pub moment: usize,
    pub caps: Vec<(String, Arc<Mesh>)>,
    pub up: Option<Up>,
}

/// A field's bound and worst error at each step of the interval.
#[derive(Clone, Debug)]
pub(crate) struct FieldErrors {
    pub label: String,
    pub steps: Vec<StepError>,
}
