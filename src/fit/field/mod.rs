//! Fits the `field` model to a run of steps, and codes it.

mod budget;
mod draft;
mod frames;
mod guiding;
mod metric;
mod moves;
mod partition;
mod patch;
mod patches;
mod pieces;
mod rehearsal;
mod roles;
mod stage;
mod steering;
mod targets;
mod unit;
mod windows;

pub use draft::{Draft, Encoded, Steering};
pub use frames::{fences, frame};
pub use guiding::{Chosen, choose_guide, estimate};
pub use patch::Guiding;
pub use rehearsal::{Rehearsal, Rehearsed, Troupe};
pub use steering::{gains_from_its_warp, trained, untrained};
pub use windows::{longest_window, windows};
