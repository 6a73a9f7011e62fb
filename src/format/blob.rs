//! Bytes that the manifest holds or points to.

use super::container::{Kind, Reader, SectionId};
use super::record::{self, Record};
use crate::error::Result;

/// Bytes that have a section, or are too few to be worth one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blob {
    Inline(Vec<u8>),
    Section(SectionId),
}

impl Blob {
    pub fn read(&self, reader: &Reader, kind: Kind) -> Result<Vec<u8>> {
        match self {
            Self::Inline(bytes) => Ok(bytes.clone()),
            Self::Section(id) => reader.read(*id, kind),
        }
    }

    /// The record that a section of this `kind` holds.
    pub fn parse<T: Record>(&self, reader: &Reader, kind: Kind) -> Result<T> {
        let bytes = self.read(reader, kind)?;
        if kind.is_packed() {
            record::unpack(&bytes, reader.version())
        } else {
            record::from_bytes(&bytes, reader.version())
        }
    }

    pub fn stored_bytes(&self, reader: &Reader) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Section(id) => reader.section_bytes(*id),
        }
    }
}
