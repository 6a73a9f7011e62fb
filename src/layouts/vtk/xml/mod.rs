//! VTK's XML formats.

mod dataset;
mod payload;
mod trailer;
mod tree;

pub use dataset::parse_dataset;
pub use payload::{Encoded, encode_payload};
pub use tree::{parse_tree, write_tree};
