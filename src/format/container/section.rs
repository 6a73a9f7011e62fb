//! The header in front of every section.

use xxhash_rust::xxh3::xxh3_64;

use super::parity;

/// Sections are numbered from zero, in the order of the file.
pub type SectionId = u32;

pub const SYNC: [u8; 4] = *b"\xf5nrs";
pub const HEADER_BYTES: u64 = 30;

/// A reader that does not know the section's kind must refuse the archive.
const ESSENTIAL: u8 = 1;
/// Parity follows the payload.
const PROTECTED: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Directory = 0,
    Manifest = 1,
    Points = 2,
    Cells = 3,
    Segment = 4,
    Unit = 5,
    Exact = 6,
    Network = 7,
    Attachment = 8,
}

impl Kind {
    /// By their numbers.
    pub(super) const ALL: [Self; 9] = [
        Self::Directory,
        Self::Manifest,
        Self::Points,
        Self::Cells,
        Self::Segment,
        Self::Unit,
        Self::Exact,
        Self::Network,
        Self::Attachment,
    ];

    /// Whether its record is inside a zstd frame.
    pub fn is_packed(self) -> bool {
        matches!(self, Self::Manifest | Self::Segment)
    }

    /// Whether so much depends on such a section that it carries parity.
    fn is_protected(self) -> bool {
        matches!(
            self,
            Self::Manifest | Self::Points | Self::Cells | Self::Segment | Self::Network
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub kind: u8,
    flags: u8,
    pub id: SectionId,
    pub length: u64,
    pub hash: u64,
}

impl Header {
    pub fn new(kind: Kind, id: SectionId, payload: &[u8]) -> Self {
        let flags = ESSENTIAL | if kind.is_protected() { PROTECTED } else { 0 };
        Self {
            kind: kind as u8,
            flags,
            id,
            length: payload.len() as u64,
            hash: xxh3_64(payload),
        }
    }

    pub fn is_protected(&self) -> bool {
        self.flags & PROTECTED != 0
    }

    pub fn must_be_refused(&self) -> bool {
        self.flags & ESSENTIAL != 0 && usize::from(self.kind) >= Kind::ALL.len()
    }

    /// The size of the whole section. A protected one ends with parity and its header once more.
    pub fn section_bytes(&self) -> u64 {
        let protection = if self.is_protected() {
            parity::size(self.length) + HEADER_BYTES
        } else {
            0
        };
        self.length.saturating_add(HEADER_BYTES + protection)
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = [
            &SYNC[..],
            &[self.kind, self.flags],
            &self.id.to_le_bytes(),
            &self.length.to_le_bytes(),
            &self.hash.to_le_bytes(),
        ]
        .concat();
        bytes.extend((xxh3_64(&bytes) as u32).to_le_bytes());
        bytes
    }

    /// The header at the start of `bytes`, if an intact one is there.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..HEADER_BYTES as usize)?;
        let header = Self {
            kind: bytes[4],
            flags: bytes[5],
            id: u32::from_le_bytes(*bytes[6..].first_chunk()?),
            length: u64::from_le_bytes(*bytes[10..].first_chunk()?),
            hash: u64::from_le_bytes(*bytes[18..].first_chunk()?),
        };
        (header.to_bytes() == bytes).then_some(header)
    }
}
