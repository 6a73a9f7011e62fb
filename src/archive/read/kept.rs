//! Gathers decoded blocks into arrays, in memory or by way of a scratch file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::cache::lock;
use crate::codec::field::{DecodedUnit, Segment};
use crate::disk::{Scratch, Stashed};
use crate::error::Result;
use crate::series::{Array, Scalar};

/// Some arrays of one run: for each window, their places in it.
pub type Wanted = BTreeMap<usize, Vec<usize>>;

/// A decoded array.
#[derive(Clone)]
pub enum Kept {
    Held(Arc<Array>),
    /// With a part for each block.
    Staged(Arc<Stage>, Arc<[Stashed]>),
}

impl Kept {
    pub fn array(&self) -> Result<Arc<Array>> {
        match self {
            Self::Held(array) => Ok(array.clone()),
            Self::Staged(stage, parts) => stage.assemble(parts).map(Arc::new),
        }
    }

    /// The memory that its values take.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Held(array) => array.bytes().len(),
            Self::Staged(..) => 0,
        }
    }
}

/// A scratch file with blocks of one run. It goes with the last of its arrays.
pub struct Stage {
    scratch: Scratch,
    scalar: Scalar,
    components: usize,
    blocks: Vec<Vec<u32>>,
}

impl Stage {
    fn assemble(&self, parts: &[Stashed]) -> Result<Array> {
        let tuples = self.blocks.iter().map(Vec::len).sum();
        let mut array = Array::zeros(self.scalar, self.components, tuples);
        for (nodes, &part) in self.blocks.iter().zip(parts) {
            let part = Array::from_bytes(self.scalar, self.components, self.scratch.read(part)?)?;
            array.scatter(nodes, &part);
        }
        Ok(array)
    }
}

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
    stage: Arc<Stage>,
    /// By block.
    parts: Slots<BTreeMap<usize, Stashed>>,
}

impl OnDisk {
    pub fn new(segment: &Segment, wanted: &Wanted, folder: &Path) -> Result<Self> {
        let stage = Stage {
            scratch: Scratch::create(folder)?,
            scalar: segment.header.scalar,
            components: segment.header.components,
            blocks: segment.blocks.clone(),
        };
        Ok(Self {
            stage: Arc::new(stage),
            parts: Slots::new(wanted, BTreeMap::new),
        })
    }
}

impl Gatherer for OnDisk {
    fn add(&self, unit: DecodedUnit) -> Result<()> {
        for (parts, part) in self.parts.with_parts(&unit) {
            let stashed = self.stage.scratch.write(part.bytes())?;
            lock(parts).insert(unit.block, stashed);
        }
        Ok(())
    }

    fn finish(&mut self, window: usize) -> Vec<Kept> {
        let staged =
            |parts: BTreeMap<_, _>| Kept::Staged(self.stage.clone(), parts.into_values().collect());
        self.parts.take(window).map(staged).collect()
    }
}

/// The chosen nodes that one block has.
#[derive(Default)]
struct Picks {
    in_block: Vec<u32>,
    in_choice: Vec<u32>,
}

/// Keeps the tuples of some nodes, in the order in which they were chosen.
pub struct AtNodes {
    /// By block.
    picks: BTreeMap<usize, Picks>,
    arrays: Slots<Array>,
}

impl AtNodes {
    pub fn new(segment: &Segment, wanted: &Wanted, nodes: &[u32]) -> Self {
        let mut chosen: Vec<(u32, u32)> = nodes.iter().copied().zip(0..).collect();
        chosen.sort_unstable();
        let mut picks = BTreeMap::<_, Picks>::new();
        for (block, own) in segment.blocks.iter().enumerate() {
            for (&node, in_block) in own.iter().zip(0..) {
                let first = chosen.partition_point(|&(other, _)| other < node);
                for &(_, in_choice) in chosen[first..].iter().take_while(|pair| pair.0 == node) {
                    let picks = picks.entry(block).or_default();
                    picks.in_block.push(in_block);
                    picks.in_choice.push(in_choice);
                }
            }
        }
        Self {
            picks,
            arrays: empty_arrays(segment, wanted, nodes.len()),
        }
    }

    /// Those that have any of the nodes.
    pub fn blocks(&self) -> Vec<usize> {
        self.picks.keys().copied().collect()
    }
}

impl Gatherer for AtNodes {
    fn add(&self, unit: DecodedUnit) -> Result<()> {
        let picks = &self.picks[&unit.block];
        for (array, part) in self.arrays.with_parts(&unit) {
            lock(array).scatter(&picks.in_choice, &part.gather(&picks.in_block));
        }
        Ok(())
    }

    fn finish(&mut self, window: usize) -> Vec<Kept> {
        held(self.arrays.take(window))
    }
}
