//! The plain data that everything else shares.

mod array;
mod cell_kind;
mod cell_list;
mod cell_writer;
mod dataset_kind;
mod description;
mod face;
mod indices;
mod mesh;
mod named_lists;
pub mod pieces;
mod places;
mod points;
mod polyhedra;
mod scalar;
mod step;
mod step_range;
mod topology;
mod units;

pub use array::{Array, hash_arrays, total_bytes};
pub use cell_kind::CellKind;
pub use cell_list::CellList;
pub use cell_writer::CellWriter;
pub use dataset_kind::{DatasetKind, Placement};
pub use description::{Description, Fact, Maker};
pub use face::Face;
pub use indices::Indices;
pub use mesh::Mesh;
pub use places::Places;
pub use points::{Lattice, Points};
pub use polyhedra::Polyhedra;
pub use scalar::{Element, Scalar};
pub use step::{FieldKey, GHOST_ARRAY, MOTION_NAME, Place, Step, UNITS_NAME};
pub use step_range::StepRange;
pub use topology::{CellArray, CellGroup, Topology};
pub use units::{LengthUnit, Units};

pub(crate) use cell_kind::vtk_type;
pub(crate) use cell_list::visit_cells;
