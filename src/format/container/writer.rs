//! Appends sections, then the directory.

use super::framing::{Directory, PREAMBLE_BYTES, trailer};
use super::parity;
use super::section::{Header, Kind, SectionId};
use crate::error::Result;
use crate::format::record;

/// Frames sections and hands the bytes to a sink, which has the preamble already.
#[derive(Default)]
pub struct Writer {
    /// Of each section so far.
    sizes: Vec<u64>,
    manifest: SectionId,
}

impl Writer {
    pub fn section(
        &mut self,
        kind: Kind,
        payload: &[u8],
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<SectionId> {
        let header = Header::new(kind, self.sizes.len() as SectionId, payload);
        sink(&header.to_bytes())?;
        sink(payload)?;
        if header.is_protected() {
            sink(&[parity::compute(payload), header.to_bytes()].concat())?;
        }
        if kind == Kind::Manifest {
            self.manifest = header.id;
        }
        self.sizes.push(header.section_bytes());
        Ok(header.id)
    }

    pub(super) fn directory(&self) -> Directory {
        Directory {
            manifest: self.manifest,
            sizes: self.sizes.clone(),
        }
    }

    pub fn finish(mut self, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let start = PREAMBLE_BYTES + self.sizes.iter().sum::<u64>();
        let directory = self.directory();
        self.section(Kind::Directory, &record::to_bytes(&directory), &mut sink)?;
        sink(&trailer(start))
    }
}
