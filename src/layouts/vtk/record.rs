//! What an archive keeps of VTK files (`spec/container.md`, "The VTK layout").

use super::format::Format;
use super::outline::{Node, Outline, Role, Slot};
use super::stored_name::{name_at, pattern_of};
use crate::error::Result;
use crate::format::Version;
use crate::format::record::{Cursor, Record, alternatives, record};
use crate::series::FieldKey;
use crate::series::pieces::Cut;

pub const KIND: &str = "vtk";

#[derive(Default)]
pub struct VtkRecord {
    pub outlines: Vec<Outline>,
    pub cuts: Vec<Cut>,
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
    /// The cut of each piece, or none if each is all of its track.
    pub cuts: Vec<usize>,
}

impl VtkRecord {
    pub fn outline(&self, file: &FileRecord) -> &Outline {
        &self.outlines[file.outline]
    }

    pub fn cuts(&self, file: &FileRecord) -> Vec<&Cut> {
        file.cuts.iter().map(|&cut| &self.cuts[cut]).collect()
    }
}

/// The field of its track that has the array in `slot`, in a file with these `cuts`.
pub fn stored_key<'a>(slot: &'a Slot, cuts: &[&'a Cut]) -> Option<&'a FieldKey> {
    let key = slot.key()?;
    let cut = cuts.get(slot.piece as usize);
    Some(cut.map_or(key, |cut| cut.joined_key(key)))
}

impl FileRecord {
    /// Neither name nor number says the step, so the files of each step repeat the last one's bytes.
    fn write(&self, previous: i64, out: &mut Vec<u8>) {
        pattern_of(&self.name, self.number).write(out);
        self.outline.write(out);
        self.number.wrapping_sub(previous).write(out);
        self.tracks.write(out);
        self.cuts.write(out);
    }

    fn read(previous: i64, cursor: &mut Cursor) -> Result<Self> {
        let mut file = Self {
            name: cursor.read()?,
            outline: cursor.read()?,
            number: cursor.read()?,
            tracks: cursor.read()?,
            cuts: Vec::new(),
        };
        if cursor.version != Version::One {
            file.number = file.number.wrapping_add(previous);
            file.name = name_at(&file.name, file.number)?;
            file.cuts = cursor.read()?;
        }
        Ok(file)
    }
}

impl Record for VtkRecord {
    fn write(&self, out: &mut Vec<u8>) {
        self.outlines.write(out);
        self.cuts.write(out);
        // Files that share their tracks stand together, and are read and written in batches.
        let mut files = Vec::from_iter(&self.files);
        files.sort_by_key(|file| (file.tracks[0], file.number));
        files.len().write(out);
        let mut previous = 0;
        for file in files {
            file.write(previous, out);
            previous = file.number;
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let mut record = Self {
            outlines: cursor.read()?,
            ..Self::default()
        };
        if cursor.version != Version::One {
            record.cuts = cursor.read()?;
        }
        for _ in 0..cursor.read::<usize>()? {
            let previous = record.files.last().map_or(0, |file| file.number);
            record.files.push(FileRecord::read(previous, cursor)?);
        }
        Ok(record)
    }
}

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
