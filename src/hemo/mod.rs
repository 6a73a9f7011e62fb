//! Quantities derived from an archive: probes, flows, pressures and wall shear stress.

mod files;
mod locate;
mod motion;
mod page;
mod probe;
mod report;
mod shape;
mod volumes;

pub(crate) use report::VELOCITY;
pub(crate) use shape::Cell;

pub use crate::series::Units;
pub use files::ReportFiles;
pub use probe::{Probe, Probed, ProbedRow, probe};
pub use report::{
    BeatReport, CapReport, Cycle, Figure, Interval, Report, ReportOptions, Shown, ShownUnits, Up,
    WallReport, report, units_of,
};
pub use volumes::main_track;
