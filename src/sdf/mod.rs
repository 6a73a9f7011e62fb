//! An anatomy as the zero level of a neural signed distance field.

mod anatomy;
mod extract;
mod fit;
mod fitter;
mod frame;
mod measure;
mod mend;
mod options;
mod sampling;
mod surface;

pub use anatomy::{Anatomy, AnatomySummary};
pub use fit::{Fitted, fit};
pub use measure::SurfaceError;
pub use mend::Repairs;
pub use options::FitOptions;
pub use sampling::Sampling;
pub use surface::Surface;
