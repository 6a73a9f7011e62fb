//! What an archive keeps of files as templates (`spec/templates.md`).

use std::ops::Range;

use super::chunks::{ChunkPlace, Chunks, IndexEntry};
use super::slot::{Content, Slot};
use super::spelling::Spelling;
use super::text::{Notation, TextForm};
use crate::error::Result;
use crate::format::record::{Cursor, Record, alternatives, record};
use crate::series::Places;

/// Files that belong together, and the tables that their templates point into.
#[derive(Clone, Default)]
pub struct Case {
    /// The path that a user knows it by.
    pub name: String,
    /// Whether its files are of use without those of other steps and fields.
    pub is_divisible: bool,
    /// All the steps that its files have, even those that the archive lacks.
    pub numbers: Vec<i64>,
    /// Files and folders that go with it, and are stored byte for byte.
    pub companions: Vec<String>,
    pub series: Vec<Series>,
    pub blobs: Vec<Blob>,
    pub literals: Vec<Literal>,
    /// Their lists are literals.
    pub slots: Vec<Slot<usize>>,
    pub files: Vec<Template>,
}

#[derive(Clone)]
pub struct Series {
    pub name: String,
    pub tracks: Vec<usize>,
}

/// An attachment that holds literals.
#[derive(Clone, Copy, Default)]
pub struct Blob {
    pub hash: u128,
    /// That of the numbers in it, or 1.
    pub width: usize,
}

#[derive(Clone)]
pub struct Literal {
    pub blob: usize,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// The file has values of just this step.
    Step(i64),
    /// Other parts of the run may have it too. It is the same file if its literals have this hash.
    Shared(u64),
}

#[derive(Clone)]
pub struct Template {
    pub name: String,
    pub owner: Owner,
    pub is_gzipped: bool,
    pub parts: Vec<Part>,
    /// They go into the room that the parts leave.
    pub datasets: Vec<Chunked>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Literal(usize),
    /// In a file of one step, the number is zero.
    Values {
        slot: usize,
        number: i64,
    },
    /// So many bytes are left for chunks.
    Room(u64),
    /// The number of bytes up to the block's end, a new line and an opening bracket.
    BlockStart,
    BlockEnd,
}

/// An HDF5 dataset in chunks. Its parts spell it out row by row.
#[derive(Clone)]
pub struct Chunked {
    pub chunks: Chunks,
    pub parts: Vec<Part>,
}

/// A slot at a step.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub slot: &'a Slot<usize>,
    pub number: i64,
}

impl Template {
    pub fn number(&self) -> Option<i64> {
        match self.owner {
            Owner::Step(number) => Some(number),
            Owner::Shared(_) => None,
        }
    }

    pub fn all_parts(&self) -> impl Iterator<Item = &Part> {
        let of_datasets = self.datasets.iter().flat_map(|dataset| &dataset.parts);
        self.parts.iter().chain(of_datasets)
    }

    pub fn all_parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        let of_datasets = self.datasets.iter_mut().flat_map(|own| &mut own.parts);
        self.parts.iter_mut().chain(of_datasets)
    }
}

impl Case {
    pub fn tracks(&self) -> impl Iterator<Item = usize> {
        self.series.iter().flat_map(|own| &own.tracks).copied()
    }

    pub fn use_in(&self, file: &Template, part: &Part) -> Option<Use<'_>> {
        let &Part::Values { slot, number } = part else {
            return None;
        };
        Some(Use {
            slot: &self.slots[slot],
            number: file.number().unwrap_or(number),
        })
    }

    pub fn uses<'a>(&'a self, file: &'a Template) -> impl Iterator<Item = Use<'a>> {
        file.all_parts().filter_map(|part| self.use_in(file, part))
    }

    /// The track that has the step, by the say of `has_step`.
    pub fn track_of(&self, used: Use, has_step: impl Fn(usize, i64) -> bool) -> Option<usize> {
        let mut tracks = self.series[used.slot.series].tracks.iter().copied();
        tracks.find(|&track| has_step(track, used.number))
    }
}

record!(Case {
    name,
    is_divisible,
    numbers,
    companions,
    series,
    blobs,
    literals,
    slots,
    files
});
record!(Series { name, tracks });
record!(Blob { hash, width });
record!(Literal { blob, bytes });
record!(Template {
    name,
    owner,
    is_gzipped,
    parts,
    datasets
});
record!(Chunked { chunks, parts });
record!(Slot<usize> { series, content, places, spelling });
record!(TextForm {
    notation,
    digits,
    per_row,
    separator
});
record!(IndexEntry {
    size_at,
    address_at
});

alternatives!(Owner, "a template", { 0 => Step(number), 1 => Shared(hash) });

alternatives!(Part, "a part of a template", {
    0 => Literal(literal),
    1 => Values { slot, number },
    2 => Room(bytes),
    3 => BlockStart,
    4 => BlockEnd,
});

alternatives!(Content, "a slot", {
    0 => Field(key),
    1 => NegatedField(key),
    2 => Points,
    3 => List { name, addend },
});

alternatives!(Places<usize>, "a choice of values", {
    0 => Strided { first, length, stride, runs },
    1 => Listed { list, length },
});

alternatives!(Spelling, "a spelling", { 0 => Binary { scalar, is_big_endian }, 1 => Text(form) });
alternatives!(Notation, "a notation", { 0 => General, 1 => Exponent });

/// Chunks mostly follow each other, so each address counts from the end of the chunk before.
impl Record for Chunks {
    fn write(&self, out: &mut Vec<u8>) {
        self.shape.write(out);
        self.chunk_shape.write(out);
        self.value_bytes.write(out);
        self.is_shuffled.write(out);
        self.places.len().write(out);
        let mut end = 0;
        for place in &self.places {
            (place.address.wrapping_sub(end) as i64).write(out);
            place.bytes.write(out);
            place.entry.write(out);
            end = place.address.wrapping_add(place.bytes);
        }
        self.is_deflated.write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let (shape, chunk_shape) = cursor.read()?;
        let (value_bytes, is_shuffled) = cursor.read()?;
        let mut places = Vec::new();
        let mut end = 0u64;
        for _ in 0..cursor.read::<usize>()? {
            let place = ChunkPlace {
                address: end.wrapping_add_signed(cursor.read()?),
                bytes: cursor.read()?,
                entry: cursor.read()?,
            };
            end = place.address.wrapping_add(place.bytes);
            places.push(place);
        }
        Ok(Self {
            shape,
            chunk_shape,
            value_bytes,
            is_shuffled,
            is_deflated: cursor.read()?,
            places,
        })
    }
}
