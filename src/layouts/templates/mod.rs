//! What the layouts other than VTK's share. Each keeps a file as a template: its own bytes, with
//! slots where values of the tracks go. A layout then need only read its files, since restoring,
//! comparing and merging know nothing but templates.

mod chunks;
mod compare;
mod files;
mod finding;
mod literals;
mod record;
mod recorder;
mod restore;
mod shelf;
mod slot;
mod spelling;
mod text;
mod write;

pub use chunks::{ChunkPlace, Chunks, IndexEntry};
pub use finding::{CaseReader, Cases, TemplateLayout, files_with_extension, series_name};
pub use record::{Chunked, Part};
pub use recorder::{Cut, NewFile, Recorder};
pub use slot::{Content, Slot};
pub use spelling::{Spelling, read_binary};
pub use text::{Notation, TextForm, read_text};
