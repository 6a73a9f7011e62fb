//! The pieces of a step as one mesh, and back (`spec/container.md`, "Pieces").
//!
//! Listed pieces stand one after another, as in VTK's parallel readers, so a node on a cut is there
//! once for each piece that has it. The pieces of a grid fill its whole extent.

mod cut;
mod grid;
mod join;
mod listed;
mod runs;

pub use cut::{Cut, OwnArray, Region};
pub use grid::GridRegion;
pub use join::{Joiner, join_meshes};
pub use listed::ListedRegion;
pub use runs::Runs;

#[cfg(test)]
mod tests;
