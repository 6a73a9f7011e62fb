//! What only an encoder does. All of it may change freely: it decides sizes, never how bytes decode.

mod choices;
pub mod coordinate;
pub mod cube;
pub mod exact;
mod extent;
pub mod field;
pub mod guides;
pub mod mesh;
pub mod original;
mod outliers;
mod recurrence;
mod sampling;
mod settings;
pub mod warp;

pub use choices::{Effort, Fitter, SteeringNetwork};
pub use extent::Extent;
pub use settings::{Preset, Settings, Shape};
