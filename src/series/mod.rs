//! The plain data that everything else shares.

mod array;
mod cells;
mod mesh;
mod polyhedra;
mod step;

pub use array::{Array, Element, Scalar, hash_arrays};
pub use cells::{CellKind, CellList, fan};
pub use mesh::{Lattice, Mesh, POLY_GROUPS, Points, Topology};
pub use polyhedra::Polyhedra;
pub use step::{FieldKey, Place, Step, StepRange};
