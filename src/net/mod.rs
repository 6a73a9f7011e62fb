//! Each network, written once over [`Operations`], and the exact CPU kernels that decode with it.

mod architecture;
mod evaluator;
mod hash_grid;
mod initialiser;
mod model;
mod network;
mod operations;

pub use architecture::{Architecture, Encoding, Family};
pub use evaluator::Evaluator;
pub use hash_grid::HashGrid;
#[cfg(feature = "train")]
pub use initialiser::Pace;
pub use model::Model;
pub use network::{Matrix, Network};
pub use operations::{Activation, Operations, Start};
