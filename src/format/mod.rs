//! Every byte on disk: sections, records and their versions. The only user of bincode.
//!
//! `spec/container.md` describes the same. Each type's reader stands beside its writer in
//! `records/`, and only `v1` knows how version 1 differs. A layout, an anatomy and the FFR model
//! each keep one record that is opaque here, and declare it with this folder's macros.

mod attachment;
mod blob;
mod container;
mod manifest;
pub mod record;
mod records;
mod timeline;
mod tree;
mod v1;
mod validation;
mod version;

pub use attachment::{Attachment, AttachmentStorage, Pack};
pub use blob::Blob;
pub use container::{Kind, Reader, Writer, preamble};
pub use manifest::{
    Bounded, Carried, Coding, Contents, FieldId, FieldRecord, GuideKind, GuideRecord, LayoutRecord,
    Manifest, MeshName, MeshRecord, MeshStorage, NetworkShare, Run, RunId, StepRecord, TrackRecord,
    point_type,
};
pub use timeline::{in_time_order, timeline};
pub use tree::{Link, Tree};
pub use validation::depths;
pub use version::Version;
