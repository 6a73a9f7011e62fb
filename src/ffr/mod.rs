//! Fractional flow reserve along a coronary centreline, estimated from geometry alone.
//!
//! **For research only. It has not been validated on patients.**

mod centreline;
mod features;
mod merge;
mod model;
mod physics;
mod synthetic;
mod training;
mod tree;

pub use centreline::Centreline;
pub use model::{Agreement, DISCLAIMER, FfrModel, FfrSummary};
pub use training::{TrainOptions, train};
pub use tree::{Node, Tree};
