//! What a caller can choose about a report.

use std::path::PathBuf;

use super::interval::Interval;
use crate::choice::choice;
use crate::error::{Result, ensure};
use crate::series::{Description, LengthUnit, Units};

choice! {
    /// The direction that is up in a report's pictures.
    pub enum Up {
        /// Along x.
        X = "x",
        /// Along y.
        Y = "y",
        /// Along z.
        Z = "z",
        /// Against x.
        MinusX = "-x",
        /// Against y.
        MinusY = "-y",
        /// Against z.
        MinusZ = "-z",
    }
}

/// What a caller can choose about a report. What describes the run outranks the archive's
/// [`Description`].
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
    /// The page's title. By default, the name of the archive's file.
    pub name: Option<String>,
    /// That of the mesh's points, where it is not the fields'.
    pub mesh_unit: Option<LengthUnit>,
    /// The length of a heartbeat, in seconds, unless the interval gives it.
    pub period: Option<f64>,
    /// In the file's units. By default 4 dyn/cm², if the units are known.
    pub low_shear: Option<f64>,
    /// By default z, unless the model is far longer along another axis.
    pub up: Option<Up>,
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
    /// That of the displacement which moves the mesh, likewise, or `none`.
    pub displacement: Option<String>,
}

impl ReportOptions {
    /// Sets the name, the units, the fluid and the period to those of a `description`.
    pub fn describe(&mut self, description: Description) {
        self.name = description.name;
        self.units = description.units;
        self.mesh_unit = description.mesh_unit;
        self.density = description.density;
        self.viscosity = description.viscosity;
        self.period = description.period;
    }

    pub(super) fn check(&self) -> Result<()> {
        let mut given = [self.low_shear, self.dt].into_iter().flatten();
        ensure!(
            given.all(|x| x > 0.0 && x.is_finite()),
            Usage,
            "the limit of low shear and the time per step must be above zero"
        );
        Ok(())
    }

    pub(super) fn description(&self) -> Description {
        let period = match self.interval {
            Interval::Cycle { period, .. } => Some(period),
            _ => self.period,
        };
        Description {
            name: self.name.clone(),
            units: self.units,
            mesh_unit: self.mesh_unit,
            density: self.density,
            viscosity: self.viscosity,
            period,
            ..Description::default()
        }
    }
}
