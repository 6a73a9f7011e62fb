//! Compress, append, shrink, read, verify, compare, restore, merge and annotate: the sequence, and nothing else.

mod annotate;
mod append;
mod compare;
mod compress;
mod copier;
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
mod shrink;
mod store;
mod summary;
mod verdict;
mod verify;
mod writing;

pub use annotate::{AnnotateOptions, annotate};
pub use compare::{CompareOptions, Comparison, FileStatus, WorstValue, compare};
pub use compress::{Appended, Compressed, Event, ExactSteps, Options};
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
pub use verdict::Verdict;
pub use verify::{Damage, verify};
pub use writing::{compress_files, compress_steps};
