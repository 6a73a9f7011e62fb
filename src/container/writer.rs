//! Appends sections, then the directory.

use super::section::{Header, Kind, SectionId};
use super::{PREAMBLE_BYTES, parity, preamble, trailer};
use crate::error::Result;

/// Frames sections and hands the bytes to a sink.
pub struct Writer {
    /// Where each section starts, and where the next one will.
    offsets: Vec<u64>,
    manifest: SectionId,
}

impl Writer {
    /// A writer, and the bytes that its file starts with.
    pub fn new() -> (Self, Vec<u8>) {
        (
            Self {
                offsets: vec![PREAMBLE_BYTES],
                manifest: 0,
            },
            preamble(),
        )
    }

    fn end(&self) -> u64 {
        self.offsets[self.offsets.len() - 1]
    }

    pub fn section(
        &mut self,
        kind: Kind,
        payload: &[u8],
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<SectionId> {
        let header = Header::new(kind, self.offsets.len() as SectionId - 1, payload);
        sink(&header.to_bytes())?;
        sink(payload)?;
        if header.is_protected() {
            sink(&[parity::compute(payload), header.to_bytes()].concat())?;
        }
        if kind == Kind::Manifest {
            self.manifest = header.id;
        }
        self.offsets.push(self.end() + header.section_bytes());
        Ok(header.id)
    }

    pub fn finish(mut self, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let start = self.end();
        let sizes: Vec<u64> = self
            .offsets
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .collect();
        self.section(
            Kind::Directory,
            &crate::record::to_bytes(&(self.manifest, sizes)),
            &mut sink,
        )?;
        sink(&trailer(start))
    }
}
