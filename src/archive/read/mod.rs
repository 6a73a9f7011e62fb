//! Opens an archive, and reads from it.

mod archive;
mod attachments;
mod budget;
mod gatherers;
mod handles;
mod meshes;
mod options;
mod progress;
mod recent;
mod scan;
mod schedule;
mod sources;
mod stored;
mod tuples;
mod windows;

pub use archive::Archive;
pub(crate) use archive::some_of;
pub use handles::{Field, StepError, Track};
pub(super) use meshes::meshes_in;
pub use options::OpenOptions;
pub(super) use scan::Scan;
pub(super) use sources::{Decoded, Sources};
pub(super) use stored::{Address, Stored};
pub(super) use windows::{Keep, jobs_for};
