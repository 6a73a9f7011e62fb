//! Compress, read, verify, compare, restore, merge and annotate: the sequence, and nothing else.

mod annotate;
mod compare;
mod compress;
mod kind;
mod ledger;
mod merge;
#[cfg(feature = "analysis")]
mod model_file;
mod packer;
mod predictions;
mod read;
mod restore;
mod runs;
mod store;
mod summary;
mod verify;

pub use annotate::{AnnotateOptions, annotate};
pub use compare::{CompareOptions, Comparison, FileStatus, WorstValue, compare};
pub use compress::{Compressed, Event, ExactSteps, Options, compress_files, compress_steps};
pub(crate) use compress::{Framer, attached_paths, frame_for_motion, survey};
#[cfg(feature = "analysis")]
pub use kind::ArchiveKind;
#[cfg(feature = "cli")]
pub use kind::kind_of;
pub use merge::{MergeOptions, merge};
#[cfg(feature = "analysis")]
pub use model_file::ModelFile;
pub use predictions::Prediction;
pub(crate) use read::some_of;
pub use read::{Archive, Field, OpenOptions, StepError, Track};
pub use restore::{Layout, RestoreOptions, Restored, restore};
pub use summary::{Bytes, FieldSummary, Summary, TrackSummary};
#[cfg(feature = "cli")]
pub(crate) use verify::verify_the_rest;
pub use verify::{Damage, verify};
