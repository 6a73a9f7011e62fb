//! Stores files byte for byte.

use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::compressor::Compressor;
use crate::archive::manifest::Attachment;
use crate::container::Kind;
use crate::disk::{Input, Stamp};
use crate::error::{Context, Result, ensure};
use crate::record;

impl Compressor<'_> {
    pub fn attach(&mut self, path: &Path, name: &str, is_index: bool) -> Result<Stamp> {
        ensure!(
            path.metadata().in_file(path)?.is_file(),
            Input,
            "{}: only plain files can be attached",
            path.display()
        );
        let input = Input::open(path).in_file(path)?;
        let (mut hash, mut chunks) = (Xxh3::new(), Vec::new());
        for start in (0..input.length()).step_by(Attachment::CHUNK_BYTES) {
            let bytes = input.read(start..start + Attachment::CHUNK_BYTES as u64).in_file(path)?;
            let frame = record::squeeze(&bytes);
            ensure!(
                record::unsqueeze(&frame, bytes.len())? == bytes,
                Archive,
                "{}: the self-check decoded other bytes",
                path.display()
            );
            hash.update(&bytes);
            chunks.push(self.store.put(Kind::Attachment, frame)?);
        }
        self.manifest.input_bytes += input.length();
        self.manifest.attachments.push(Attachment {
            name: name.into(),
            is_index,
            bytes: input.length(),
            hash: hash.digest128(),
            chunks,
        });
        Ok(input.stamp().clone())
    }
}
