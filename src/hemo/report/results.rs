//! What a report holds.

use serde::Serialize;

use crate::archive::{StepError, Summary};
use crate::series::{Step, Units};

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

/// The figures of one inlet or outlet.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CapReport {
    /// That of its face file, or else `cap1`, `cap2` and so on, by falling area.
    pub name: String,
    /// In the file's units.
    pub area: f64,
    /// Positive outward.
    pub mean_flow: Figure,
    /// Over its area and over time.
    pub mean_pressure: Figure,
    /// The inlet's mean pressure less this one's. None for the inlet itself, or if there is none.
    pub pressure_drop: Option<Figure>,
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
    /// The wall's triangles, with the point arrays `TAWSS`, `TAWSS_worst_case` and `OSI`.
    #[serde(skip)]
    pub surface: Step,
}

/// The haemodynamic figures of one track, in the file's units.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The track's name.
    pub track: String,
    /// The simulation's units, if they were given.
    pub units: Option<Units>,
    /// The density, if it was given.
    pub density: Option<f64>,
    /// The steps that were averaged.
    pub steps: Vec<i64>,
    /// The time of each step, if all have one.
    pub times: Option<Vec<f64>>,
    /// The name of the cap that pressure drops and FFR refer to.
    pub inlet: Option<String>,
    /// The inlets and outlets.
    pub caps: Vec<CapReport>,
    /// The net flow out, on average. Its `worst_case` is all that compression can have added; the
    /// rest is the solver's own.
    pub mean_imbalance: Option<Figure>,
    /// The same at its largest. Both are None unless the boundary is the whole fluid's.
    pub largest_imbalance: Option<Figure>,
    /// None without a source of shear, or unless the boundary is the whole fluid's.
    pub wall: Option<WallReport>,
    /// Sentences that say what was assumed, and which figures are left out and why.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) errors: Vec<FieldErrors>,
    #[serde(skip)]
    pub(crate) summary: Summary,
}

/// A field's bound and worst error at each step of the interval.
#[derive(Clone, Debug)]
pub(crate) struct FieldErrors {
    pub label: String,
    pub steps: Vec<StepError>,
}
