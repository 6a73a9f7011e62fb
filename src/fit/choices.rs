//! What a caller can choose about fitting.

use crate::cancel::Cancel;
use crate::choice::choice;
use crate::train::Trainer;

choice! {
    /// How much time to trade for size.
    pub enum Effort {
        /// The least time.
        Fast = "fast",
        /// Most of the gain, in little more time.
        Default = "default",
        /// The smallest archive.
        Max = "max",
    }
    default = Default
}

choice! {
    /// One of the two networks of the `field` model.
    pub enum SteeringNetwork {
        /// Maps position to the directions along which the field is smooth.
        Coordinate = "coordinate",
        /// Refines each prediction, and says how far off it is likely to be.
        Context = "context",
    }
}

/// What every fit of one job shares.
#[derive(Clone, Copy)]
pub struct Fitter<'a> {
    pub effort: Effort,
    pub disabled: &'a [SteeringNetwork],
    pub seed: u64,
    pub trainer: &'a Trainer,
    pub cancel: &'a Cancel,
}
