//! Finds the entries of chunks in the B-trees of HDF5's first format, which the library does not give.

use std::collections::HashMap;
use std::ops::Range;

use crate::disk::Input;
use crate::error::Result;
use crate::layouts::templates::{Chunks, IndexEntry};

/// A node that lists chunks, and no other nodes.
const LEAF: &[u8] = b"TREE\x01\x00";
/// The signature, the number of entries, and the addresses of two siblings.
const HEADER_BYTES: usize = 24;
const SEARCHED_BYTES: usize = 16 << 20;
const SUPERBLOCK: &[u8] = b"\x89HDF\r\n\x1a\n";

/// By a dataset's rank and a chunk's address: its size, and its entry.
#[derive(Default)]
pub struct Leaves(HashMap<(usize, u64), (u64, IndexEntry)>);

fn number_at<const N: usize>(bytes: &[u8], at: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(at..at + N)?);
    Some(u64::from_le_bytes(wide))
}

/// A chunk's size, its filters, its place along each axis, and a zero.
fn key_bytes(rank: usize) -> usize {
    8 + 8 * (rank + 1)
}

impl Leaves {
    /// Looks through the `gaps` between datasets for the chunks of datasets that have these `ranks`.
    pub fn find(input: &Input, gaps: &[Range<u64>], ranks: &[usize]) -> Result<Self> {
        let mut leaves = Self::default();
        // Behind a user's block, addresses count from elsewhere.
        if ranks.is_empty() || input.read(0..SUPERBLOCK.len() as u64)? != SUPERBLOCK {
            return Ok(leaves);
        }
        for gap in gaps {
            for start in gap.clone().step_by(SEARCHED_BYTES) {
                let end = gap
                    .end
                    .min(start + (SEARCHED_BYTES + LEAF.len() - 1) as u64);
                for at in memchr::memmem::find_iter(&input.read(start..end)?, LEAF) {
                    leaves.add(input, start + at as u64, ranks)?;
                }
            }
        }
        Ok(leaves)
    }

    /// A node does not say its rank, so it is read with each.
    fn add(&mut self, input: &Input, address: u64, ranks: &[usize]) -> Result<()> {
        let header = input.read(address..address + HEADER_BYTES as u64)?;
        let entries = number_at::<2>(&header, LEAF.len()).unwrap_or(0) as usize;
        let first = address + HEADER_BYTES as u64;
        for &rank in ranks {
            let entry_bytes = key_bytes(rank) + 8;
            let bytes = input.read(first..first + (entries * entry_bytes) as u64)?;
            self.add_entries(rank, first, &bytes);
        }
        Ok(())
    }

    /// `bytes` start at the address `first`.
    fn add_entries(&mut self, rank: usize, first: u64, bytes: &[u8]) {
        for size_at in (0..bytes.len()).step_by(key_bytes(rank) + 8) {
            let address_at = size_at + key_bytes(rank);
            // With the wrong rank, the keys soon fail to end in zero.
            let (Some(size), Some(0), Some(chunk)) = (
                number_at::<4>(bytes, size_at),
                number_at::<8>(bytes, address_at - 8),
                number_at::<8>(bytes, address_at),
            ) else {
                return;
            };
            let entry = IndexEntry {
                size_at: first + size_at as u64,
                address_at: first + address_at as u64,
            };
            // A node that was freed may still list the chunk, and then we cannot tell which counts.
            let is_twice = self.0.contains_key(&(rank, chunk));
            self.0
                .insert((rank, chunk), (if is_twice { 0 } else { size }, entry));
        }
    }

    /// None unless every deflated chunk's entry is known.
    pub fn with_entries(&self, chunks: &Chunks, rank: usize) -> Option<Chunks> {
        let mut chunks = chunks.clone();
        if chunks.is_deflated {
            for place in &mut chunks.places {
                let &(size, entry) = self.0.get(&(rank, place.address))?;
                place.entry = Some((size == place.bytes).then_some(entry)?);
            }
        }
        Some(chunks)
    }
}
