//! Sections, checksums, parity and the directory. Knows bytes, not flow fields.

mod parity;
mod reader;
mod section;
mod writer;

pub use reader::Reader;
pub use section::{Kind, SectionId};
pub use writer::Writer;

pub const MAGIC: [u8; 8] = *b"\x89NRF\r\n\x1a\n";
/// The version of the format that this release writes, and the latest that it reads.
pub const VERSION: u32 = 1;

/// The magic, the version, and the version with every bit inverted.
const PREAMBLE_BYTES: u64 = 16;
/// The directory's offset, and that offset with every bit inverted.
const TRAILER_BYTES: u64 = 16;

fn preamble() -> Vec<u8> {
    [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &(!VERSION).to_le_bytes(),
    ]
    .concat()
}

fn trailer(directory: u64) -> Vec<u8> {
    [directory.to_le_bytes(), (!directory).to_le_bytes()].concat()
}
