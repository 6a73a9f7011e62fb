//! Arithmetic that gives the same bits on every machine.
//!
//! Only `+ − × ÷`, `sqrt` and fused multiply-add are used, and vectors run across independent
//! outputs, never across a sum. `spec/arithmetic.md` is the normative text.

mod cube;
pub mod elementary;
mod float_mode;
mod kd_tree;
mod lanes;
#[cfg(any(test, all(windows, target_env = "gnu")))]
mod mingw;
mod nearest;
mod planes;
mod sign;
mod simd;

pub use cube::Cube;
pub use float_mode::in_default_mode;
pub use kd_tree::{KdTree, Position, place_along, squared_distance};
pub use lanes::{LANES, Lanes};
pub use nearest::{Nearest, Neighbour};
pub use planes::{from_planes, to_planes};
pub use sign::{fold_sign, unfold_sign};
pub use simd::{has_wide_registers, prefetch, set_simd, vectorised};
