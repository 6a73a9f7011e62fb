//! Fits the `field` model to a run of steps, and codes it.

mod budget;
mod draft;
mod frames;
mod metric;
mod moves;
mod partition;
mod patches;
mod pieces;
mod roles;
mod steering;
mod targets;
mod unit;

pub use draft::{Draft, Encoded, Steering};
pub use frames::{fences, frame};
pub use steering::{gains_from_its_warp, trained, untrained};
