//! What a caller can choose about a report.

use std::path::PathBuf;

use crate::error::{Result, ensure};
use crate::hemo::interval::Interval;
use crate::series::Units;

/// What a caller can choose about a report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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
    /// The steps to average over.
    pub interval: Interval,
    /// Seconds per solver step, for steps that have no time.
    pub dt: Option<f64>,
    /// By default, the cap through which most flows in.
    pub inlet: Option<String>,
    /// Dynamic, in the file's units. Used where no wall shear stress is stored.
    pub viscosity: Option<f64>,
    /// The velocity field's name, if it is not a usual one.
    pub velocity: Option<String>,
    /// The pressure field's name, likewise.
    pub pressure: Option<String>,
    /// The wall shear stress field's name, likewise.
    pub wss: Option<String>,
}

impl ReportOptions {
    pub(super) fn check(&self) -> Result<()> {
        let mut given = [self.viscosity, self.density, self.dt]
            .into_iter()
            .flatten();
        ensure!(
            given.all(|x| x > 0.0 && x.is_finite()),
            Usage,
            "the viscosity, the density and the time per step must be above zero"
        );
        Ok(())
    }
}
