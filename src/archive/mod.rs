//! Compress, read, verify and merge: the only place that knows the whole sequence.

mod against;
mod compress;
mod faces;
mod ledger;
mod manifest;
mod merge;
mod model_file;
mod read;
mod restore;
mod runs;
mod store;
mod summary;
mod verify;

pub use against::{CompareOptions, Comparison, FileStatus, WorstValue};
pub use compress::{
    Compressed, Event, ExactSteps, Options, SteeringNetwork, compress_files, compress_steps,
};
pub use faces::Face;
pub use manifest::StepRecord;
pub use merge::merge;
pub use model_file::{ArchiveKind, ModelFile, kind_of};
pub use read::{Archive, FieldId, OpenOptions, StepError};
pub use restore::{Layout, RestoreOptions, Restored};
pub use summary::{Bytes, FieldSummary, Summary, TrackSummary};
pub use verify::Damage;
