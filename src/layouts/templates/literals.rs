//! The bytes of templates. Each distinct run of them is kept once, in an attachment.

use std::collections::HashMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::record::{Blob, Case, Literal};
use crate::cache::Cache;
use crate::error::{Result, error};
use crate::format::Attachment;
use crate::layouts::reading::StepSink;
use crate::layouts::restoring::Source;
use crate::numeric::{from_planes, to_planes};

/// Shorter literals share a blob, up to the second size.
const SHORTEST_ALONE: usize = 1 << 12;
const SHORTEST_TEXT_ALONE: usize = 1 << 16;
const SHARED_BLOB_BYTES: usize = 1 << 20;
const CACHED_BYTES: usize = 64 << 20;

/// Maps each number of `width` bytes, which is 8 at most. Each comes with its sign extended.
fn map_numbers(bytes: &mut [u8], width: usize, mut map: impl FnMut(i64) -> i64) {
    let unused_bits = 64 - 8 * width;
    for number in bytes.chunks_exact_mut(width) {
        let mut wide = [0; 8];
        wide[..width].copy_from_slice(number);
        let mapped = map(i64::from_le_bytes(wide) << unused_bits >> unused_bits);
        number.copy_from_slice(&mapped.to_le_bytes()[..width]);
    }
}

/// Lists of numbers compress better as planes of their differences.
fn filtered(mut bytes: Vec<u8>, width: usize) -> Vec<u8> {
    if width == 1 {
        return bytes;
    }
    let mut previous = 0;
    map_numbers(&mut bytes, width, |number| {
        number.wrapping_sub(std::mem::replace(&mut previous, number))
    });
    to_planes(&bytes, width)
}

fn unfiltered(planes: Vec<u8>, width: usize) -> Vec<u8> {
    if width == 1 {
        return planes;
    }
    let mut bytes = from_planes(&planes, width);
    let mut sum = 0i64;
    map_numbers(&mut bytes, width, |difference| {
        sum = sum.wrapping_add(difference);
        sum
    });
    bytes
}

fn hash_of(bytes: &[u8], width: usize) -> u128 {
    xxh3_128_with_seed(bytes, width as u64)
}

#[derive(Default)]
pub struct LiteralWriter {
    known: HashMap<u128, usize>,
    /// For each literal.
    pub hashes: Vec<u128>,
    /// The blob that short literals go to, and what it has so far.
    shared: Option<(usize, Vec<u8>)>,
}

impl LiteralWriter {
    /// Returns the literal's index. `width` is that of the numbers in it, or 1.
    pub fn add(
        &mut self,
        case: &mut Case,
        bytes: &[u8],
        width: usize,
        sink: &mut dyn StepSink,
    ) -> Result<usize> {
        let is_numbers = bytes.len() >= SHORTEST_ALONE && bytes.len().is_multiple_of(width);
        let width = if is_numbers { width } else { 1 };
        let hash = hash_of(bytes, width);
        if let Some(&index) = self.known.get(&hash) {
            return Ok(index);
        }
        let literal = if width > 1 || bytes.len() >= SHORTEST_TEXT_ALONE {
            sink.keep(
                &Attachment::name_of_kept(hash),
                filtered(bytes.into(), width),
            )?;
            case.blobs.push(Blob { hash, width });
            Literal {
                blob: case.blobs.len() - 1,
                bytes: 0..bytes.len(),
            }
        } else {
            self.add_to_shared(case, bytes)
        };
        if literal.bytes.start >= SHARED_BLOB_BYTES {
            self.close(case, sink)?;
        }
        self.known.insert(hash, case.literals.len());
        self.hashes.push(hash);
        case.literals.push(literal);
        Ok(case.literals.len() - 1)
    }

    fn add_to_shared(&mut self, case: &mut Case, bytes: &[u8]) -> Literal {
        let (blob, joined) = self.shared.get_or_insert_with(|| {
            case.blobs.push(Blob::default());
            (case.blobs.len() - 1, Vec::new())
        });
        let start = joined.len();
        joined.extend_from_slice(bytes);
        Literal {
            blob: *blob,
            bytes: start..joined.len(),
        }
    }

    /// Stores the short literals that wait.
    pub fn close(&mut self, case: &mut Case, sink: &mut dyn StepSink) -> Result<()> {
        let Some((blob, joined)) = self.shared.take() else {
            return Ok(());
        };
        let hash = hash_of(&joined, 1);
        case.blobs[blob] = Blob { hash, width: 1 };
        sink.keep(&Attachment::name_of_kept(hash), joined)
    }
}

pub struct LiteralReader<'a> {
    case: &'a Case,
    source: &'a dyn Source,
    /// For each blob, its place among the stored files, unless it is damaged.
    attachments: Vec<Option<usize>>,
    blobs: Cache<usize, Vec<u8>>,
}

impl<'a> LiteralReader<'a> {
    pub fn new(case: &'a Case, source: &'a dyn Source) -> Self {
        let stored = source.stored_files().into_iter().enumerate();
        let intact = stored.filter(|(_, file)| file.is_intact);
        let by_name: HashMap<_, _> = intact.map(|(index, file)| (file.name, index)).collect();
        let place = |blob: &Blob| by_name.get(&*Attachment::name_of_kept(blob.hash)).copied();
        Self {
            case,
            source,
            attachments: case.blobs.iter().map(place).collect(),
            blobs: Cache::new(CACHED_BYTES),
        }
    }

    pub fn is_intact(&self, literal: usize) -> bool {
        self.attachments[self.case.literals[literal].blob].is_some()
    }

    fn blob(&self, index: usize) -> Result<Arc<Vec<u8>>> {
        if let Some(bytes) = self.blobs.get(index) {
            return Ok(bytes);
        }
        let stored = self
            .source
            .read_stored(self.attachments[index].ok_or_else(missing)?)?;
        let bytes = unfiltered(stored, self.case.blobs[index].width);
        let size = bytes.len();
        Ok(self.blobs.insert(index, bytes, size))
    }

    pub fn with<T>(&self, literal: usize, take: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let Literal { blob, bytes } = &self.case.literals[literal];
        take(self.blob(*blob)?.get(bytes.clone()).ok_or_else(missing)?)
    }

    pub fn list(&self, literal: usize) -> Result<Arc<[u32]>> {
        self.with(literal, |bytes| {
            let numbers = bytes.as_chunks().0.iter();
            Ok(numbers.map(|&number| u32::from_le_bytes(number)).collect())
        })
    }
}

fn missing() -> crate::Error {
    error!(Archive, "some of a file's own bytes are missing")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_loses_nothing() {
        let bytes =
            Vec::from_iter((0..4096u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8));
        for width in [1, 2, 4, 8] {
            assert_eq!(unfiltered(filtered(bytes.clone(), width), width), bytes);
        }
    }
}
