//! Gathers decoded blocks into arrays, in memory or by way of a scratch file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::cache::lock;
use crate::codec::field::{DecodedUnit, Segment};
use crate::disk::{Scratch, Stashed};
use crate::error::Result;
use crate::kept::{Kept, Staged, Tiling, Transfer};
use crate::series::Array;

/// Some arrays of one run: for each window, their places in it.
pub type Wanted = BTreeMap<usize, Vec<usize>>;

/// Takes the units of a run from any number of threads, and keeps the wanted steps.
pub trait Gatherer: Sync {
    fn add(&self, unit: DecodedUnit) -> Result<()>;

    /// The wanted arrays of a window that has all its blocks.
    fn finish(&mut self, window: usize) -> Vec<Kept>;
}

/// Something that several threads fill for each wanted array.
struct Slots<T>(BTreeMap<usize, Vec<(usize, Mutex<T>)>>);

impl<T> Slots<T> {
    fn new(wanted: &Wanted, empty: impl Fn() -> T) -> Self {
        let slot = |&place: &usize| (place, Mutex::new(empty()));
        let windows = wanted.iter();
        let windows = windows.map(|(&window, places)| (window, places.iter().map(slot).collect()));
        Self(windows.collect())
    }

    /// Each slot of the unit's window, with the unit's part of it.
    fn with_parts<'a>(
        &'a self,
        unit: &'a DecodedUnit,
    ) -> impl Iterator<Item = (&'a Mutex<T>, &'a Array)> {
        let slots = self.0[&unit.window].iter();
        slots.map(|(place, slot)| (slot, &unit.steps[*place]))
    }

    fn take(&mut self, window: usize) -> impl Iterator<Item = T> {
        let slots = self.0.remove(&window).into_iter().flatten();
        slots.map(|(_, slot)| slot.into_inner().expect("a panic ends the decoding"))
    }
}

fn held(arrays: impl Iterator<Item = Array>) -> Vec<Kept> {
    arrays.map(|array| Kept::Held(Arc::new(array))).collect()
}

fn empty_arrays(segment: &Segment, wanted: &Wanted, tuples: usize) -> Slots<Array> {
    let header = &segment.header;
    Slots::new(wanted, || {
        Array::zeros(header.scalar, header.components, tuples)
    })
}

/// Keeps whole arrays in memory.
pub struct InMemory<'a> {
    blocks: &'a [Vec<u32>],
    arrays: Slots<Array>,
}

impl<'a> InMemory<'a> {
    pub fn new(segment: &'a Segment, wanted: &Wanted) -> Self {
        Self {
            blocks: &segment.blocks,
            arrays: empty_arrays(segment, wanted, segment.nodes()),
        }
    }
}

impl Gatherer for InMemory<'_> {
    fn add(&self, unit: DecodedUnit) -> Result<()> {
        for (array, part) in self.arrays.with_parts(&unit) {
            lock(array).scatter(&self.blocks[unit.block], part);
        }
        Ok(())
    }

    fn finish(&mut self, window: usize) -> Vec<Kept> {
        held(self.arrays.take(window))
    }
}

/// Keeps whole arrays in a scratch file.
pub struct OnDisk {
    scratch: Arc<Scratch>,
    tiling: Arc<Tiling>,
    empty: Array,
    /// By block.
    parts: Slots<BTreeMap<usize, Stashed>>,
}

impl OnDisk {
    pub fn new(segment: &Segment, wanted: &Wanted, folder: &Path) -> Result<Self> {
        Ok(Self {
            scratch: Arc::new(Scratch::create(folder)?),
            tiling: Arc::new(Tiling::new(segment.blocks.clone())),
            empty: Array::zeros(segment.header.scalar, segment.header.components, 0),
            parts: Slots::new(wanted, BTreeMap::new),
        })
    }
}

impl Gatherer for OnDisk {
    fn add(&self, unit: DecodedUnit) -> Result<()> {
        for (parts, part) in self.parts.with_parts(&unit) {
            let stashed = self.scratch.write(part.bytes())?;
            lock(parts).insert(unit.block, stashed);
        }
        Ok(())
    }

    fn finish(&mut self, window: usize) -> Vec<Kept> {
        let staged = |parts| Staged {
            scratch: self.scratch.clone(),
            tiling: self.tiling.clone(),
            parts,
            empty: self.empty.clone(),
        };
        let arrays = self.parts.take(window).map(staged);
        arrays.map(Arc::new).map(Kept::Staged).collect()
    }
}

/// Keeps the tuples of some nodes, in the order in which they were chosen.
pub struct AtNodes {
    /// By block.
    transfers: BTreeMap<usize, Transfer>,
    arrays: Slots<Array>,
}

impl AtNodes {
    pub fn new(segment: &Segment, wanted: &Wanted, nodes: &[u32]) -> Self {
        let transfers = match nodes {
            [] => BTreeMap::new(),
            _ => Tiling::new(segment.blocks.clone()).transfers(nodes),
        };
        Self {
            transfers,
            arrays: empty_arrays(segment, wanted, nodes.len()),
        }
    }
}

impl Gatherer for AtNodes {
    fn add(&self, unit: DecodedUnit) -> Result<()> {
        if let Some(transfer) = self.transfers.get(&unit.block) {
            for (array, part) in self.arrays.with_parts(&unit) {
                transfer.copy(part, &mut lock(array));
            }
        }
        Ok(())
    }

    fn finish(&mut self, window: usize) -> Vec<Kept> {
        held(self.arrays.take(window))
    }
}
