//! Stores files byte for byte.

use std::path::Path;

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
        let mut chunks = Vec::new();
        let store_chunk = |bytes: &[u8]| {
            let frame = record::squeeze(bytes);
            ensure!(record::unsqueeze(&frame, bytes.len())? == bytes, Archive, "the self-check decoded other bytes");
            self.store.put(Kind::Attachment, frame).map(|chunk| chunks.push(chunk))
        };
        let hash = input.hash(Attachment::CHUNK_BYTES, store_chunk).in_file(path)?;
        self.manifest.input_bytes += input.length();
        self.manifest.attachments.push(Attachment { name: name.into(), is_index, bytes: input.length(), hash, chunks });
        Ok(input.stamp().clone())
    }
}
