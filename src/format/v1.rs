//! Reads what version 1 stored differently into the current types.

use super::attachment::{Attachment, AttachmentStorage};
use super::manifest::{GuideKind, GuideRecord, LayoutRecord};
use super::record::{Cursor, alternatives, record, to_bytes};
use crate::error::Result;
use crate::series::{FieldKey, Scalar};

/// The only guide was a coordinate network, so it had no tag and no sources.
pub fn read_guide(cursor: &mut Cursor) -> Result<GuideRecord> {
    Ok(GuideRecord {
        kind: GuideKind::Network(cursor.read()?),
        sources: Vec::new(),
    })
}

/// There were no packs, so an attachment's storage had no tag.
pub fn read_attachments(cursor: &mut Cursor) -> Result<Vec<Attachment>> {
    let count: usize = cursor.read()?;
    let read_one = |_| {
        Ok(Attachment {
            name: cursor.read()?,
            is_index: cursor.read()?,
            bytes: cursor.read()?,
            storage: AttachmentStorage::Chunks {
                hash: cursor.read()?,
                chunks: cursor.read()?,
            },
        })
    };
    (0..count).map(read_one).collect()
}

/// The only layout was VTK's, and its record stood in the manifest itself, with no length.
pub fn read_layouts(cursor: &mut Cursor) -> Result<Vec<LayoutRecord>> {
    let files: VtkFiles = cursor.read()?;
    Ok(vec![LayoutRecord {
        kind: "vtk".into(),
        record: to_bytes(&files),
    }])
}

struct VtkFiles {
    outlines: Vec<Outline>,
    files: Vec<File>,
}

record!(VtkFiles { outlines, files });

struct File {
    name: String,
    outline: usize,
    number: i64,
    tracks: Vec<usize>,
}

record!(File {
    name,
    outline,
    number,
    tracks
});

struct Outline {
    format: u32,
    nodes: Vec<Node>,
}

record!(Outline { format, nodes });

struct Node {
    depth: u8,
    tag: String,
    attributes: Vec<(String, String)>,
    text: String,
    slot: Option<Slot>,
}

record!(Node {
    depth,
    tag,
    attributes,
    text,
    slot
});

struct Slot {
    piece: u32,
    role: Role,
    step: Option<i64>,
}

record!(Slot { piece, role, step });

enum Role {
    Points,
    Axis(u8),
    Topology(String, Scalar),
    Data(FieldKey),
}

alternatives!(Role, "an array", {
    0 => Points,
    1 => Axis(axis),
    2 => Topology(list, scalar),
    3 => Data(key),
});
