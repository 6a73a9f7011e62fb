//! The haemodynamic figures that get published, each with how far compression can have moved it.
//!
//! `sequence` leads through the rest. A first pass finds what the fluid does, which divides its
//! boundary into patches. A second reads the values on those, and figures follow from its tally.

mod activity;
mod beats;
mod boundary;
mod caps;
mod field_units;
mod fields;
mod figures;
mod gaps;
mod inexact;
mod interval;
mod options;
mod originals;
mod passes;
mod patch;
mod readings;
mod regions;
mod results;
mod rig;
mod scrutiny;
mod seams;
mod sequence;
mod shear;
mod solid;
mod stresses;
mod surfaces;
mod tally;
mod units;
mod wall;

pub use field_units::units_of;
pub use fields::VELOCITY;
pub use interval::{Cycle, Interval};
pub use options::{ReportOptions, Up};
pub use results::{BeatReport, CapReport, Figure, Report, WallReport};
pub(super) use results::{FieldErrors, Scene};
pub use sequence::report;
pub use units::{Shown, ShownUnits};
