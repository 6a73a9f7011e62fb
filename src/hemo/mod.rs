//! Quantities derived from an archive: probes, flows, pressures and wall shear stress.

mod boundary;
mod ghosts;
mod html;
mod interval;
mod locate;
mod page;
mod picture;
mod plots;
mod probe;
mod report;
mod shape;
mod tally;
mod wall;

pub use crate::series::Units;
pub use interval::{Cycle, Interval};
pub use probe::{Probe, Probed, ProbedRow, probe};
pub use report::{CapReport, Figure, Report, ReportOptions, Shown, ShownUnits, WallReport, report};
