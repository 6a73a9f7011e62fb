//! What an archive keeps of VTK files (`spec/container.md`, "The VTK layout").

use super::format::Format;
use super::outline::{Node, Outline, Role, Slot};
use crate::format::record::{alternatives, record};

pub const KIND: &str = "vtk";

#[derive(Default)]
pub struct VtkRecord {
    pub outlines: Vec<Outline>,
    pub files: Vec<FileRecord>,
}

#[derive(Clone, PartialEq)]
pub struct FileRecord {
    pub name: String,
    pub outline: usize,
    /// The step that the file holds. Where it holds many, its arrays say which.
    pub number: i64,
    /// The track of each piece.
    pub tracks: Vec<usize>,
}

impl VtkRecord {
    pub fn outline(&self, file: &FileRecord) -> &Outline {
        &self.outlines[file.outline]
    }
}

record!(VtkRecord { outlines, files });
record!(FileRecord {
    name,
    outline,
    number,
    tracks
});
record!(Outline { format, nodes });
record!(Node {
    depth,
    tag,
    attributes,
    text,
    slot
});
record!(Slot { piece, role, step });

alternatives!(Format, "a VTK file", { 0 => Xml, 1 => LegacyAscii, 2 => LegacyBinary, 3 => Png });

alternatives!(Role, "an array of a VTK file", {
    0 => Points,
    1 => Axis(axis),
    2 => Topology(list, scalar),
    3 => Data(key),
});
