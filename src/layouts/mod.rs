//! A folder of files to tracks, and back. Knows nothing of compression, and nothing outside this
//! folder knows any layout by name.
//!
//! To add a layout, implement the traits in `reading`, and list it in `registry`.

mod comparing;
mod encoding;
mod ensight;
#[cfg(feature = "analysis")]
pub mod fuzzing;
mod hdf5;
mod inputs;
mod openfoam;
mod reading;
mod registry;
mod restoring;
mod resuming;
mod stored;
mod templates;
mod vtk;

pub use comparing::{Excerpt, Judge, Original, Sample};
pub use encoding::Encoding;
pub use inputs::Inputs;
pub use reading::{Claim, Origin, ReadRequest, Reading, StepSink};
pub use registry::{merge_into, read_record};
pub use restoring::{
    ArrayName, Conversion, Linked, MadeFile, Narrowing, Pass, Plan, PlannedFile, Request, Source,
    StoredFile,
};
pub use resuming::{Resumption, SavedSeries, SavedStep, StoredSeries};
pub use stored::{Files, Merging, TimeSource};
// A single mesh or step, and a track that never had files, are VTK's.
pub use vtk::{can_read_step, encode_step, load_faces, plan_fresh_files, read_meshes, read_step};
