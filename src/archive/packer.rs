//! Compresses attachments: large ones in chunks of their own, and small ones together.

use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::store::Store;
use crate::cancel::Cancel;
use crate::codec::squeeze::{squeeze, squeeze_quickly};
use crate::disk::{Input, extension};
use crate::error::Result;
use crate::format::{Attachment, AttachmentStorage, Blob, Kind, Manifest, Pack};

/// Larger files gain little from their neighbours.
const LARGEST_PACKED_FILE: u64 = 1 << 18;
/// This bounds what one damaged byte loses, and what is unpacked to get at one file.
const PACK_BYTES: usize = 1 << 20;

/// Files that are likely to be alike are neighbours in this order, whatever their folders.
pub fn likeness(name: &str) -> impl Ord + use<> {
    let path = Path::new(name);
    let own_name = path.file_name().unwrap_or_default().to_string_lossy();
    let without_numbers = own_name.replace(|letter: char| letter.is_ascii_digit(), "");
    let kind = extension(Path::new(&without_numbers));
    (kind, without_numbers, name.to_owned())
}

/// What a frame belongs to, by its place in the manifest.
#[derive(Clone, Copy)]
enum Owner {
    Attachment(usize),
    Pack(usize),
}

/// Gathers frames, and compresses them side by side.
pub struct Packer<'a> {
    store: &'a mut Store,
    manifest: &'a mut Manifest,
    cancel: &'a Cancel,
    most_waiting_bytes: usize,
    /// The pack that is being filled, which is the manifest's last.
    open_pack: Option<Vec<u8>>,
    waiting: Vec<(Owner, Vec<u8>)>,
    waiting_bytes: usize,
}

impl<'a> Packer<'a> {
    pub fn new(
        store: &'a mut Store,
        manifest: &'a mut Manifest,
        cancel: &'a Cancel,
        memory: usize,
    ) -> Self {
        let for_all_threads = rayon::current_num_threads() * Attachment::CHUNK_BYTES;
        Self {
            store,
            manifest,
            cancel,
            most_waiting_bytes: for_all_threads.min(memory),
            open_pack: None,
            waiting: Vec::new(),
            waiting_bytes: 0,
        }
    }

    /// Returns the XXH3-128 of the bytes that it read.
    pub fn add(&mut self, name: &str, is_index: bool, input: &Input) -> Result<u128> {
        self.cancel.check()?;
        let index = self.manifest.attachments.len();
        self.manifest.attachments.push(Attachment {
            name: name.into(),
            is_index,
            bytes: input.length(),
            storage: AttachmentStorage::Chunks {
                hash: 0,
                chunks: Vec::new(),
            },
        });
        if input.length() <= LARGEST_PACKED_FILE {
            let bytes = input.read_all()?;
            self.manifest.attachments[index].storage = self.join_pack(&bytes)?;
            return Ok(xxh3_128(&bytes));
        }
        let whole = input.hash(Attachment::CHUNK_BYTES, |chunk| {
            self.queue(Owner::Attachment(index), chunk)
        })?;
        if let AttachmentStorage::Chunks { hash, .. } = self.storage_of(index) {
            *hash = whole;
        }
        Ok(whole)
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_pack()?;
        self.flush()
    }

    fn storage_of(&mut self, index: usize) -> &mut AttachmentStorage {
        &mut self.manifest.attachments[index].storage
    }

    fn join_pack(&mut self, bytes: &[u8]) -> Result<AttachmentStorage> {
        if self.open_pack.as_ref().map_or(0, Vec::len) + bytes.len() > PACK_BYTES {
            self.close_pack()?;
        }
        let packs = &mut self.manifest.packs;
        let joined = self.open_pack.get_or_insert_with(|| {
            packs.push(Pack {
                hash: 0,
                frame: Blob::Inline(Vec::new()),
            });
            Vec::new()
        });
        let start = joined.len() as u64;
        joined.extend_from_slice(bytes);
        Ok(AttachmentStorage::Packed {
            pack: packs.len() - 1,
            start,
        })
    }

    fn close_pack(&mut self) -> Result<()> {
        let Some(joined) = self.open_pack.take() else {
            return Ok(());
        };
        let index = self.manifest.packs.len() - 1;
        self.manifest.packs[index].hash = xxh3_128(&joined);
        self.queue(Owner::Pack(index), joined)
    }

    fn queue(&mut self, owner: Owner, bytes: Vec<u8>) -> Result<()> {
        self.cancel.check()?;
        self.waiting_bytes += bytes.len();
        self.waiting.push((owner, bytes));
        if self.waiting_bytes >= self.most_waiting_bytes {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let compress = |(owner, bytes): (Owner, Vec<u8>)| match owner {
            Owner::Attachment(_) => (owner, squeeze_quickly(&bytes)),
            Owner::Pack(_) => (owner, squeeze(&bytes)),
        };
        let waiting = self.waiting.par_drain(..).with_max_len(1);
        let frames: Vec<_> = waiting.map(compress).collect();
        self.waiting_bytes = 0;
        for (owner, frame) in frames {
            let blob = self.store.put(Kind::Attachment, frame)?;
            match owner {
                Owner::Pack(index) => self.manifest.packs[index].frame = blob,
                Owner::Attachment(index) => {
                    if let AttachmentStorage::Chunks { chunks, .. } = self.storage_of(index) {
                        chunks.push(blob);
                    }
                }
            }
        }
        Ok(())
    }
}
