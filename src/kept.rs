//! Arrays that are kept for later: in memory, or in a scratch file from which any part of the mesh
//! can be read without the rest.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::disk::{Scratch, Stashed};
use crate::error::{Result, error};
use crate::series::Array;

/// A mesh's nodes in compact groups.
pub struct Tiling {
    pub tiles: Vec<Vec<u32>>,
    /// For each node, its tile and its place there.
    homes: OnceLock<Vec<(u32, u32)>>,
}

/// The places of some nodes in one tile, and in the array that they are gathered into.
#[derive(Default)]
pub struct Transfer {
    from: Vec<u32>,
    to: Vec<u32>,
}

impl Transfer {
    pub fn copy(&self, tile: &Array, gathered: &mut Array) {
        gathered.scatter(&self.to, &tile.gather(&self.from));
    }
}

impl Tiling {
    /// Each node is in one of the `tiles`.
    pub fn new(tiles: Vec<Vec<u32>>) -> Self {
        Self {
            tiles,
            homes: OnceLock::new(),
        }
    }

    pub fn nodes(&self) -> usize {
        self.tiles.iter().map(Vec::len).sum()
    }

    fn find_homes(&self) -> Vec<(u32, u32)> {
        let mut homes = vec![(0, 0); self.nodes()];
        for (tile, nodes) in (0..).zip(&self.tiles) {
            for (place, &node) in (0..).zip(nodes) {
                homes[node as usize] = (tile, place);
            }
        }
        homes
    }

    /// By the tiles that have any of the `nodes`.
    pub fn transfers(&self, nodes: &[u32]) -> BTreeMap<usize, Transfer> {
        let homes = self.homes.get_or_init(|| self.find_homes());
        let mut transfers = Vec::from_iter(self.tiles.iter().map(|_| Transfer::default()));
        for (to, &node) in (0..).zip(nodes) {
            let (tile, from) = homes[node as usize];
            transfers[tile as usize].from.push(from);
            transfers[tile as usize].to.push(to);
        }
        let transfers = transfers.into_iter().enumerate();
        transfers.filter(|(_, own)| !own.to.is_empty()).collect()
    }
}

/// An array in a scratch file, which goes with the last of its arrays.
pub struct Staged {
    pub scratch: Arc<Scratch>,
    pub tiling: Arc<Tiling>,
    /// By tile. Those that nobody will read may be missing.
    pub parts: BTreeMap<usize, Stashed>,
    /// Has the array's type, and no values.
    pub empty: Array,
}

impl Staged {
    fn zeros(&self, tuples: usize) -> Array {
        Array::zeros(self.empty.scalar(), self.empty.components(), tuples)
    }

    fn tile(&self, tile: usize) -> Result<Array> {
        let part = self.parts.get(&tile);
        let part = part.ok_or_else(|| error!(Archive, "block {tile} was not decoded"))?;
        let bytes = self.scratch.read(*part)?;
        Array::from_bytes(self.empty.scalar(), self.empty.components(), bytes)
    }
}

#[derive(Clone)]
pub enum Kept {
    Held(Arc<Array>),
    Staged(Arc<Staged>),
}

impl Kept {
    /// An array of its type.
    pub fn like(&self) -> &Array {
        match self {
            Self::Held(array) => array,
            Self::Staged(staged) => &staged.empty,
        }
    }

    pub fn tuples(&self) -> usize {
        match self {
            Self::Held(array) => array.tuples(),
            Self::Staged(staged) => staged.tiling.nodes(),
        }
    }

    /// The memory that its values take.
    pub fn held_bytes(&self) -> usize {
        self.like().bytes().len()
    }

    pub fn array(&self) -> Result<Arc<Array>> {
        let staged = match self {
            Self::Held(array) => return Ok(array.clone()),
            Self::Staged(staged) => staged,
        };
        let mut whole = staged.zeros(self.tuples());
        for (tile, nodes) in staged.tiling.tiles.iter().enumerate() {
            whole.scatter(nodes, &staged.tile(tile)?);
        }
        Ok(Arc::new(whole))
    }
}

/// The tuples at `nodes` of each of the `arrays`, which have them all.
pub fn gather<'a>(arrays: impl IntoIterator<Item = &'a Kept>, nodes: &[u32]) -> Result<Vec<Array>> {
    let mut latest: Option<(&Arc<Tiling>, BTreeMap<_, _>)> = None;
    let gather_one = |kept: &'a Kept| {
        let staged = match kept {
            Kept::Held(array) => return Ok(array.gather(nodes)),
            Kept::Staged(staged) => staged,
        };
        let tiling = &staged.tiling;
        latest.take_if(|(known, _)| !Arc::ptr_eq(known, tiling));
        let (_, transfers) = latest.get_or_insert_with(|| (tiling, tiling.transfers(nodes)));
        let mut gathered = staged.zeros(nodes.len());
        for (&tile, transfer) in &*transfers {
            transfer.copy(&staged.tile(tile)?, &mut gathered);
        }
        Ok(gathered)
    };
    arrays.into_iter().map(gather_one).collect()
}
