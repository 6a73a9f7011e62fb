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
pub use files::compress_files;
pub(crate) use files::survey;
pub(super) use maker::STEPS_OPTION;
pub(super) use meshes::relative_to_archive;
pub use options::{Event, ExactSteps, Options};
pub use outcome::Compressed;
pub use steps::compress_steps;
