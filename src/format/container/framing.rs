//! What stands before the sections, and after them.

use super::section::SectionId;
use crate::format::record::record;

pub const MAGIC: [u8; 8] = *b"\x89NRF\r\n\x1a\n";
/// The magic, the version, and the version with every bit inverted.
pub const PREAMBLE_BYTES: u64 = 16;
/// The directory's offset, and that offset with every bit inverted.
pub const TRAILER_BYTES: u64 = 16;

pub fn preamble(version: u32) -> Vec<u8> {
    [
        &MAGIC[..],
        &version.to_le_bytes(),
        &(!version).to_le_bytes(),
    ]
    .concat()
}

/// The version in a preamble that is intact.
pub fn version_in(start: &[u8]) -> Option<u32> {
    let version = u32::from_le_bytes(*start.get(MAGIC.len()..)?.first_chunk()?);
    (start == preamble(version)).then_some(version)
}

pub fn trailer(directory: u64) -> Vec<u8> {
    [directory.to_le_bytes(), (!directory).to_le_bytes()].concat()
}

/// The directory's offset in a trailer that is intact.
pub fn offset_in(end: &[u8]) -> Option<u64> {
    let offset = u64::from_le_bytes(*end.first_chunk()?);
    (end == trailer(offset)).then_some(offset)
}

pub struct Directory {
    pub manifest: SectionId,
    /// Of each section before the directory.
    pub sizes: Vec<u64>,
}

record!(Directory { manifest, sizes });
