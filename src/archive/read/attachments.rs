//! Unpacks attachments, and checks them.

use std::io::Write;
use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::stored::Stored;
use crate::cache::Cache;
use crate::codec::squeeze::unsqueeze;
use crate::error::{Result, ensure, error};
use crate::format::{Attachment, AttachmentStorage, Blob, Kind};

/// The packs that were unpacked last. A failure is kept too, since each file of the pack will ask.
pub struct PackCache(Cache<usize, Result<Vec<u8>>>);

impl PackCache {
    pub fn new(bytes: usize) -> Self {
        Self(Cache::new(bytes))
    }
}

fn ensure_hash(found: u128, recorded: u128) -> Result<()> {
    ensure!(
        found == recorded,
        Archive,
        "the decoded bytes do not match their hash"
    );
    Ok(())
}

impl Stored {
    fn unpack(&self, frame: &Blob) -> Result<Vec<u8>> {
        let frame = frame.read(&self.reader, Kind::Attachment)?;
        unsqueeze(&frame, Attachment::CHUNK_BYTES)
    }

    fn pack(&self, index: usize) -> Arc<Result<Vec<u8>>> {
        self.packs.0.get(index).unwrap_or_else(|| {
            let pack = &self.manifest.packs[index];
            let checked = self.unpack(&pack.frame).and_then(|bytes| {
                ensure_hash(xxh3_128(&bytes), pack.hash)?;
                Ok(bytes)
            });
            let size = checked.as_ref().map_or(0, Vec::len);
            self.packs.0.insert(index, checked, size)
        })
    }

    /// Returns the XXH3-128 of what it wrote. It may fail only at the end, if that is not the file.
    pub fn copy_attachment(&self, attachment: &Attachment, out: &mut impl Write) -> Result<u128> {
        match attachment.storage {
            AttachmentStorage::Chunks { hash, ref chunks } => {
                let mut hasher = Xxh3::new();
                for chunk in chunks {
                    self.cancel.check()?;
                    let bytes = self.unpack(chunk)?;
                    hasher.update(&bytes);
                    out.write_all(&bytes)?;
                }
                ensure_hash(hasher.digest128(), hash)?;
                Ok(hash)
            }
            AttachmentStorage::Packed { pack, start } => {
                self.cancel.check()?;
                let pack = self.pack(pack);
                let joined = Result::as_ref(&pack).map_err(Clone::clone)?;
                let own = joined.get(start as usize..(start + attachment.bytes) as usize);
                let own = own.ok_or_else(|| error!(Archive, "its pack ends before it does"))?;
                out.write_all(own)?;
                Ok(xxh3_128(own))
            }
        }
    }

    /// Decodes the file, and returns its XXH3-128.
    pub fn check_attachment(&self, attachment: &Attachment) -> Result<u128> {
        self.copy_attachment(attachment, &mut std::io::sink())
    }

    /// The same without decoding a large file, whose hash is recorded.
    pub fn attachment_hash(&self, attachment: &Attachment) -> Result<u128> {
        match attachment.storage {
            AttachmentStorage::Chunks { hash, .. } => Ok(hash),
            AttachmentStorage::Packed { .. } => self.check_attachment(attachment),
        }
    }
}
