//! The arrays that wait to be coded.

use std::sync::Arc;

use rayon::prelude::*;

use super::cube::placement;
use crate::codec::field::blocks;
use crate::disk::Scratch;
use crate::error::Result;
use crate::kept::{self, Kept, Staged, Tiling};
use crate::series::{Array, Scalar, hash_arrays};

/// A tile is read whole, so it is far smaller than a block.
const TILE_NODES: usize = 1 << 12;

/// Tiles are cut as blocks are, so a block is a few whole tiles.
pub fn tiling(coordinates: &[[f64; 3]]) -> Tiling {
    let count = coordinates.len();
    let splits = count.div_ceil(TILE_NODES).next_power_of_two().ilog2();
    let positions = placement(None, coordinates).positions(coordinates);
    Tiling::new(blocks::split(
        &positions,
        (0..count as u32).collect(),
        splits,
    ))
}

/// One step of one field.
#[derive(Clone)]
pub struct Original {
    kept: Kept,
    /// Once it has left memory.
    hash: Option<u64>,
}

impl Original {
    pub fn new(array: Arc<Array>) -> Self {
        Self {
            kept: Kept::Held(array),
            hash: None,
        }
    }

    /// Moves it out of memory. It has a tuple for each node of the `tiling`.
    pub fn stage(&mut self, scratch: &Arc<Scratch>, tiling: &Arc<Tiling>) -> Result<()> {
        let Kept::Held(array) = &self.kept else {
            return Ok(());
        };
        let write = |(tile, nodes): (usize, &Vec<u32>)| {
            Ok((tile, scratch.write(array.gather(nodes).bytes())?))
        };
        let tiles = tiling.tiles.par_iter().enumerate();
        let write_all = || tiles.map(write).collect::<Result<_>>();
        let (parts, hash) = rayon::join(write_all, || self.hash());
        self.kept = Kept::Staged(Arc::new(Staged {
            scratch: scratch.clone(),
            tiling: tiling.clone(),
            parts: parts?,
            empty: array.gather(&[]),
        }));
        self.hash = Some(hash);
        Ok(())
    }

    pub fn scalar(&self) -> Scalar {
        self.kept.like().scalar()
    }

    pub fn components(&self) -> usize {
        self.kept.like().components()
    }

    pub fn tuples(&self) -> usize {
        self.kept.tuples()
    }

    pub fn bytes(&self) -> usize {
        match &self.kept {
            Kept::Held(array) => array.bytes().len(),
            Kept::Staged(_) => self.tuples() * self.components() * self.scalar().size(),
        }
    }

    /// Of its values as they were given.
    pub fn hash(&self) -> u64 {
        self.hash
            .unwrap_or_else(|| hash_arrays(&[self.kept.like()]))
    }

    pub fn whole(&self) -> Result<Arc<Array>> {
        self.kept.array()
    }
}

/// The tuples at `nodes` of each of the `originals`.
pub fn gather<'a>(
    originals: impl IntoIterator<Item = &'a Original>,
    nodes: &[u32],
) -> Result<Vec<Array>> {
    kept::gather(originals.into_iter().map(|original| &original.kept), nodes)
}

pub fn total_bytes(originals: &[Original]) -> usize {
    originals.iter().map(Original::bytes).sum()
}
