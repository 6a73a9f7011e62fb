//! The files that an archive holds byte for byte.

use super::blob::Blob;

#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    /// Whether it is an index all of whose files were there.
    pub is_index: bool,
    pub bytes: u64,
    pub storage: AttachmentStorage,
}

impl Attachment {
    /// The most that one zstd frame holds.
    pub const CHUNK_BYTES: usize = 1 << 24;

    /// The name for bytes that a layout keeps, which no file can have.
    pub fn name_of_kept(hash: u128) -> String {
        format!("/{hash:032x}")
    }

    /// Otherwise it holds what a layout keeps of its files besides their arrays.
    pub fn is_file(&self) -> bool {
        !self.name.starts_with('/')
    }
}

#[derive(Clone, Debug)]
pub enum AttachmentStorage {
    /// In zstd frames of its own.
    Chunks { hash: u128, chunks: Vec<Blob> },
    /// In a pack, which its attachments fill in the order of the manifest.
    Packed { pack: usize, start: u64 },
}

/// Small attachments, joined in one zstd frame.
#[derive(Clone, Debug)]
pub struct Pack {
    pub hash: u128,
    pub frame: Blob,
}
