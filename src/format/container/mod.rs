//! Sections, checksums, parity and the directory. Knows bytes, not flow fields.

mod framing;
mod parity;
mod reader;
mod scan;
mod section;
mod writer;

pub use framing::preamble;
pub use reader::Reader;
pub use section::{Kind, SectionId};
pub use writer::Writer;
