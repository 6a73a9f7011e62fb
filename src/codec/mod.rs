//! What a decoder must do. **All of it is frozen format**, and `spec/` describes it.
//!
//! Where an encoder must take the same steps, as in the walk, both directions are here. Whatever
//! it may choose is in `fit/`, and how the results are laid out as bytes is in `format/`.

mod bound;

pub mod exact;
pub mod field;
pub mod mesh;
pub mod range_coder;
pub mod squeeze;
mod weights;

pub use bound::{Bound, Errors, Tolerance};

pub use weights::StoredNetwork;
