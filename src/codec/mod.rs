//! Arrays and meshes to bytes and back. Knows neither files nor how networks are trained.

mod bound;
mod cube;
pub mod exact;
pub mod field;
pub mod mesh;
mod outliers;
mod range_coder;

pub use bound::{Bound, Errors, Extent, Tolerance};
pub use cube::Cube;
