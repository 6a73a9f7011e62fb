//! VTK's XML and legacy files, their indexes, and grey PNG images.
//!
//! A file is read as an [`Outline`], which holds all that it says except its arrays, and the
//! arrays themselves. Writing fills the outline in again, so nothing unrecognised is lost.

mod catalog;
mod compare;
mod dataset_kind;
mod dialect;
mod document;
mod faces;
mod files;
mod finding;
mod format;
mod fresh_outline;
pub mod fuzzing;
mod image;
mod index;
mod legacy;
mod loaded;
mod naming;
mod numbers;
mod outline;
mod parties;
mod piece;
mod record;
mod recorder;
mod restore;
mod series_reader;
mod step_suffix;
mod stored_name;
mod timeline;
mod writer;
mod xml;

pub use document::{read_meshes, read_step};
pub use faces::load_faces;
pub use finding::Vtk;
use format::Format;
pub use format::{has_vtk_name, is_data_file as can_read_step};
use outline::{Outline, Role, Slot};
pub use restore::plan_fresh_files;
pub use writer::encode_step;
