//! The haemodynamic figures that get published, each with how far compression can have moved it.

mod activity;
mod fields;
mod figures;
mod gaps;
mod options;
mod originals;
mod results;
mod scrutiny;
mod seams;
mod sequence;
mod units;

pub use options::ReportOptions;
pub(super) use results::FieldErrors;
pub use results::{CapReport, Figure, Report, WallReport};
pub use sequence::report;
pub use units::{Shown, ShownUnits};
