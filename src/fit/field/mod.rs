//! Fits the `field` model to a run of steps, and codes it.

mod budget;
mod draft;
mod frames;
mod guiding;
mod metric;
mod moves;
mod partition;
mod patches;
mod pieces;
mod roles;
mod steering;
mod targets;
mod unit;
mod windows;

pub use draft::{Draft, Encoded, Steering};
pub use frames::{fences, frame};
pub use guiding::{Chosen, choose_guide, estimate};
pub use patches::Guiding;
pub use steering::{gains_from_its_warp, trained, untrained};
pub use windows::{longest_window, windows};
