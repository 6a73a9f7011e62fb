//! The arrays that wait to be coded: in memory, or in a scratch file from which any part of the mesh
//! can be read without the rest.

use std::sync::Arc;

use rayon::prelude::*;

use super::cube::placement;
use crate::codec::field::blocks;
use crate::disk::{Scratch, Stashed};
use crate::error::Result;
use crate::series::{Array, Scalar, hash_arrays};

/// A tile is read whole, so it is far smaller than a block.
const TILE_NODES: usize = 1 << 12;

/// A mesh's nodes in compact groups. They are cut as blocks are, so a block is a few whole tiles.
pub struct Tiling {
    tiles: Vec<Vec<u32>>,
    /// For each node, its tile and its place there.
    homes: Vec<(u32, u32)>,
}

/// The places of some nodes in one tile, and in the array that they are gathered into.
#[derive(Default)]
struct Transfer {
    tile: usize,
    from: Vec<u32>,
    to: Vec<u32>,
}

impl Tiling {
    pub fn new(coordinates: &[[f64; 3]]) -> Self {
        let count = coordinates.len();
        let splits = count.div_ceil(TILE_NODES).next_power_of_two().ilog2();
        let positions = placement(None, coordinates).positions(coordinates);
        let tiles = blocks::split(&positions, (0..count as u32).collect(), splits);
        let mut homes = vec![(0, 0); count];
        for (tile, nodes) in (0..).zip(&tiles) {
            for (place, &node) in (0..).zip(nodes) {
                homes[node as usize] = (tile, place);
            }
        }
        Self { tiles, homes }
    }

    fn transfers(&self, nodes: &[u32]) -> Vec<Transfer> {
        let empty = |tile| Transfer {
            tile,
            ..Transfer::default()
        };
        let mut transfers: Vec<_> = (0..self.tiles.len()).map(empty).collect();
        for (to, &node) in (0..).zip(nodes) {
            let (tile, from) = self.homes[node as usize];
            transfers[tile as usize].from.push(from);
            transfers[tile as usize].to.push(to);
        }
        transfers.retain(|transfer| !transfer.to.is_empty());
        transfers
    }
}

pub struct Staged {
    scratch: Arc<Scratch>,
    tiling: Arc<Tiling>,
    tiles: Vec<Stashed>,
    /// Has the array's type, and no values.
    empty: Array,
    hash: u64,
}

impl Staged {
    fn zeros(&self, tuples: usize) -> Array {
        Array::zeros(self.empty.scalar(), self.empty.components(), tuples)
    }

    fn tile(&self, tile: usize) -> Result<Array> {
        let bytes = self.scratch.read(self.tiles[tile])?;
        Array::from_bytes(self.empty.scalar(), self.empty.components(), bytes)
    }
}

/// One step of one field.
#[derive(Clone)]
pub enum Original {
    Held(Arc<Array>),
    Staged(Arc<Staged>),
}

impl Original {
    /// Moves it out of memory. It has a tuple for each node of the `tiling`.
    pub fn stage(&mut self, scratch: &Arc<Scratch>, tiling: &Arc<Tiling>) -> Result<()> {
        let Self::Held(array) = &*self else {
            return Ok(());
        };
        let write = |nodes: &Vec<u32>| scratch.write(array.gather(nodes).bytes());
        let write_all = || tiling.tiles.par_iter().map(write).collect::<Result<_>>();
        let (tiles, hash) = rayon::join(write_all, || self.hash());
        *self = Self::Staged(Arc::new(Staged {
            scratch: scratch.clone(),
            tiling: tiling.clone(),
            tiles: tiles?,
            empty: array.gather(&[]),
            hash,
        }));
        Ok(())
    }

    fn like(&self) -> &Array {
        match self {
            Self::Held(array) => array,
            Self::Staged(staged) => &staged.empty,
        }
    }

    pub fn scalar(&self) -> Scalar {
        self.like().scalar()
    }

    pub fn components(&self) -> usize {
        self.like().components()
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Held(array) => array.bytes().len(),
            Self::Staged(staged) => {
                staged.tiling.homes.len() * self.components() * self.scalar().size()
            }
        }
    }

    /// Of its values as they were given.
    pub fn hash(&self) -> u64 {
        match self {
            Self::Held(array) => hash_arrays(&[&**array]),
            Self::Staged(staged) => staged.hash,
        }
    }

    pub fn whole(&self) -> Result<Arc<Array>> {
        let staged = match self {
            Self::Held(array) => return Ok(array.clone()),
            Self::Staged(staged) => staged,
        };
        let mut whole = staged.zeros(staged.tiling.homes.len());
        for (tile, nodes) in staged.tiling.tiles.iter().enumerate() {
            whole.scatter(nodes, &staged.tile(tile)?);
        }
        Ok(Arc::new(whole))
    }
}

/// The tuples at `nodes` of each of the `originals`, which are of one field.
pub fn gather<'a>(
    originals: impl IntoIterator<Item = &'a Original>,
    nodes: &[u32],
) -> Result<Vec<Array>> {
    let mut transfers = None;
    let gather_one = |original: &Original| {
        let staged = match original {
            Original::Held(array) => return Ok(array.gather(nodes)),
            Original::Staged(staged) => staged,
        };
        let mut gathered = staged.zeros(nodes.len());
        for Transfer { tile, from, to } in
            transfers.get_or_insert_with(|| staged.tiling.transfers(nodes))
        {
            gathered.scatter(to, &staged.tile(*tile)?.gather(from));
        }
        Ok(gathered)
    };
    originals.into_iter().map(gather_one).collect()
}

pub fn total_bytes(originals: &[Original]) -> usize {
    originals.iter().map(Original::bytes).sum()
}
