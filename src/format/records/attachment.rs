//! Attachments and their packs (`spec/container.md`).

use std::collections::HashMap;

use crate::error::Result;
use crate::format::attachment::{Attachment, AttachmentStorage, Pack};
use crate::format::record::{Cursor, Record, malformed, record, unknown};

record!(Attachment {
    name,
    is_index,
    bytes,
    storage
});
record!(Pack { hash, frame });

impl Record for AttachmentStorage {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Chunks { hash, chunks } => {
                0u32.write(out);
                hash.write(out);
                chunks.write(out);
            }
            Self::Packed { pack, .. } => {
                1u32.write(out);
                pack.write(out);
            }
        }
    }

    /// The start in a pack is not stored: [`read_attachments`] works it out.
    fn read(cursor: &mut Cursor) -> Result<Self> {
        match cursor.read()? {
            0u32 => Ok(Self::Chunks {
                hash: cursor.read()?,
                chunks: cursor.read()?,
            }),
            1 => Ok(Self::Packed {
                pack: cursor.read()?,
                start: 0,
            }),
            tag => Err(unknown("an attachment", tag)),
        }
    }
}

pub fn read_attachments(cursor: &mut Cursor) -> Result<Vec<Attachment>> {
    let mut attachments: Vec<Attachment> = cursor.read()?;
    let mut ends = HashMap::<usize, u64>::new();
    for Attachment { bytes, storage, .. } in &mut attachments {
        if let AttachmentStorage::Packed { pack, start } = storage {
            let end = ends.entry(*pack).or_default();
            *start = *end;
            *end = end.checked_add(*bytes).ok_or_else(malformed)?;
        }
    }
    Ok(attachments)
}
