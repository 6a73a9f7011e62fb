//! From files or steps to an archive.

mod attach;
mod backlog;
mod bounds;
mod compressor;
mod draft;
mod files;
mod intake;
mod job;
mod maker;
mod meshes;
mod open_track;
mod options;
mod outcome;
mod pending;
mod sources;
mod steps;
mod trails;
mod tree;
mod whole_numbers;

pub(crate) use attach::attached_paths;
pub(crate) use bounds::{Framer, frame_for_motion};
pub(super) use bounds::{before_printing, bound_for};
pub(super) use compressor::Compressor;
pub(crate) use files::survey;
pub(super) use files::{
    OwnArchives, Results, compress_tree, discover, input_warnings, left_out, read_results,
    usual_attachments,
};
pub(super) use maker::{STEPS_OPTION, maker, values_of};
pub(super) use meshes::relative_to_archive;
pub use options::{Event, ExactSteps, Options};
pub use outcome::{Appended, Compressed};
pub(super) use steps::push_steps;
pub(super) use tree::tree_of;
