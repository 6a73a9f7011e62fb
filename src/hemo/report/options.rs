//! What a caller can choose about a report.

use std::path::PathBuf;

use super::units::Units;
use crate::hemo::interval::Interval;

#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// By default, the only track with a velocity on volume cells.
    pub track: Option<String>,
    /// A folder of face files. By default those stored, or else caps are found from the boundary.
    pub faces: Option<PathBuf>,
    /// The original files, to show the error actually made.
    pub against: Vec<PathBuf>,
    /// Without them, figures are shown as the file has them.
    pub units: Option<Units>,
    /// In the file's units. Fields with OpenFOAM's names need it, and are multiplied by it.
    pub density: Option<f64>,
    pub interval: Interval,
    /// Seconds per solver step, for steps that have no time.
    pub dt: Option<f64>,
    /// By default, the cap through which most flows in.
    pub inlet: Option<String>,
    /// Dynamic, in the file's units. Used where no wall shear stress is stored.
    pub viscosity: Option<f64>,
    /// Field names, where they are not the usual ones.
    pub velocity: Option<String>,
    pub pressure: Option<String>,
    pub wss: Option<String>,
}
