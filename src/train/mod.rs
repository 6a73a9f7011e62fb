//! Turns samples into weights. The only folder that uses burn.
//!
//! Without the cargo feature `train`, networks keep their starting weights. Archives are then
//! larger, and every bound still holds.

#[cfg(feature = "train")]
mod activation;
#[cfg(feature = "train")]
mod batches;
#[cfg(feature = "train")]
mod descent;
#[cfg(feature = "train")]
mod gpu;
#[cfg(feature = "train")]
mod gradient;
#[cfg(feature = "train")]
mod lookup;
#[cfg(feature = "train")]
mod parameter;
#[cfg_attr(not(feature = "train"), allow(dead_code))]
mod plan;
#[cfg(feature = "train")]
mod tensors;
mod trainer;

pub use plan::{Loss, Optimiser, Plan, Samples};
pub use trainer::{DeviceChoice, LossObserver, Trainer};
