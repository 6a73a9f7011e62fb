//! Files to steps and back. Knows nothing of compression.
//!
//! A file is read as an [`Outline`], which holds all that it says except its arrays, and the
//! arrays themselves. Writing fills the outline in again, so nothing unrecognised is lost.

mod catalog;
mod dataset_kind;
mod dialect;
mod document;
mod format;
mod fresh_outline;
mod image;
pub mod index;
mod index_set;
mod legacy;
mod naming;
mod numbers;
mod outline;
mod series_reader;
mod step_suffix;
mod writer;
mod xml;

pub use catalog::{Catalog, Entry, Series};
pub use dataset_kind::{DatasetKind, Placement};
pub use dialect::in_current_order;
pub use document::{Document, read_step};
pub use format::{Format, extension, is_data_file, is_index_file, is_time_index};
pub use fresh_outline::outline_of;
pub use naming::{families, has_number};
pub use outline::{Outline, Role, Slot};
pub use series_reader::{Loaded, SeriesReader, Unreadable};
pub use writer::{PayloadMemo, encode_file, encode_step};
