//! VTK's XML formats.

mod charset;
mod dataset;
mod form;
mod long_list;
mod pack;
mod payload;
mod time_steps;
mod trailer;
mod tree;
mod write;

pub use dataset::{TimeSteps, parse_dataset};
pub use form::Form;
pub use pack::{Packed, Packing, Values};
pub use payload::Encoded;
pub use tree::{Tree, parse_tree, write_tree};
pub use write::{Order, Pack, write_dataset};
