//! What the contents of two files say about how they belong together.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::bounds::Bounds;
use super::index_set::IndexSet;
use super::tiling::{Fit, fit};
use crate::disk::Root;
use crate::layouts::vtk::document::{Document, MeshMemo};
use crate::series::{FieldKey, Mesh, Place};

/// The pairs of files that speak for a whole series.
const SAMPLES: usize = 3;

/// From one file to the next, in rising order of how like two steps they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    Stands,
    GoesBack,
    Unknown,
    Runs,
}

/// In the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The meshes are in different places.
    Apart,
    /// They are in one place, with different cells.
    Remeshed,
    /// They have the same cells.
    Moved,
    Same,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub clock: Clock,
    pub mesh: Likeness,
    pub keeps_arrays: bool,
}

impl Change {
    pub fn is_one_mesh(self) -> bool {
        self.mesh >= Likeness::Moved
    }

    pub fn suits_steps(self) -> bool {
        self.clock == Clock::Runs || self.is_one_mesh()
    }

    pub fn suits_ranks(self) -> bool {
        let has_one_time = matches!(self.clock, Clock::Stands | Clock::Unknown);
        has_one_time && self.keeps_arrays && !self.is_one_mesh()
    }
}

/// The middle one of each of up to `count` equal shares of the `items`.
pub fn spread<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let shares = items.chunks(items.len().div_ceil(count).max(1));
    shares.map(|share| &share[share.len() / 2])
}

pub trait Evidence {
    /// Nothing if either file cannot be read.
    fn compare(&self, names: [&str; 2]) -> Option<Change>;

    /// Nothing if one of the files cannot be read.
    fn fit(&self, names: &[&str]) -> Option<Fit>;

    /// Whether their meshes are surely the same, where that is cheap to tell.
    fn spell_one_mesh(&self, _names: [&str; 2]) -> bool {
        false
    }

    fn have_one_mesh(&self, names: [&str; 2]) -> bool {
        self.spell_one_mesh(names) || self.compare(names).is_some_and(Change::is_one_mesh)
    }

    /// The changes within a few of the `pairs`, spread over all of them, in rising order.
    fn sample(&self, pairs: &[[&str; 2]]) -> Vec<Change> {
        let shares = pairs.chunks(pairs.len().div_ceil(SAMPLES).max(1));
        let readable = |share: &[[&str; 2]]| {
            share
                .iter()
                .take(SAMPLES)
                .find_map(|&pair| self.compare(pair))
        };
        let mut changes: Vec<_> = shares.filter_map(readable).collect();
        changes.sort_unstable();
        changes
    }

    /// The median, so that one remeshing or restart does not mislead.
    fn typical(&self, pairs: &[[&str; 2]]) -> Option<Change> {
        let changes = self.sample(pairs);
        changes.get(changes.len() / 2).copied()
    }
}

/// Looks into the files among the inputs. An index stands for the first file that it lists.
pub struct Peeking<'a> {
    pub root: &'a Root,
    pub indexes: &'a IndexSet,
}

/// A file without the values of its fields.
struct Glimpse {
    time: Option<f64>,
    mesh: Arc<Mesh>,
    fields: BTreeSet<FieldKey>,
}

impl Peeking<'_> {
    /// The file itself, or the first below an index, with the time that the indexes give it.
    fn open(&self, path: &Path) -> Option<(Document, Option<f64>)> {
        let Some(index) = self.indexes.usable.get(path) else {
            return Some((Document::open(path).ok()?, None));
        };
        let (document, time) = self.open(&index.listed.first()?.0)?;
        Some((document, index.time.or(time)))
    }

    fn glimpse(&self, name: &str, memo: &MeshMemo) -> Option<Glimpse> {
        let (mut document, time) = self.open(&self.root.path_of(name))?;
        let mut fields = BTreeSet::new();
        // Without a slot, an array is not decoded.
        for node in &mut document.outline.nodes {
            let field = node
                .slot
                .take_if(|slot| slot.key().is_some_and(|key| key.place != Place::Field));
            fields.extend(field.and_then(|slot| slot.key().cloned()));
        }
        let step = document.step(0, 0, memo).ok()?;
        Some(Glimpse {
            time: time.or(step.time),
            mesh: step.mesh,
            fields,
        })
    }
}

impl Evidence for Peeking<'_> {
    fn compare(&self, names: [&str; 2]) -> Option<Change> {
        let memo = MeshMemo::default();
        let first = self.glimpse(names[0], &memo)?;
        let next = self.glimpse(names[1], &memo)?;
        let clock = match first.time.zip(next.time) {
            None => Clock::Unknown,
            Some((first, next)) if first < next => Clock::Runs,
            Some((first, next)) if first > next => Clock::GoesBack,
            Some(_) => Clock::Stands,
        };
        // A rank may have nothing to write.
        let has_empty = [&first, &next]
            .iter()
            .any(|file| file.mesh.points().count() == 0);
        Some(Change {
            clock,
            mesh: likeness(&first.mesh, &next.mesh),
            keeps_arrays: has_empty || first.fields == next.fields,
        })
    }

    fn fit(&self, names: &[&str]) -> Option<Fit> {
        let read = |name: &str| Some(self.glimpse(name, &MeshMemo::default())?.mesh);
        fit(names, read)
    }

    fn spell_one_mesh(&self, names: [&str; 2]) -> bool {
        let [first, next] = names.map(|name| {
            let (document, _) = self.open(&self.root.path_of(name))?;
            document.fingerprint(0, 0).ok()
        });
        first.is_some() && first == next
    }
}

fn likeness(first: &Mesh, next: &Mesh) -> Likeness {
    let has_same_cells = first.has_cells_of(next);
    if has_same_cells && first.points() == next.points() {
        Likeness::Same
    } else if !are_in_one_place(first, next) {
        Likeness::Apart
    } else if has_same_cells {
        Likeness::Moved
    } else {
        Likeness::Remeshed
    }
}

fn are_in_one_place(first: &Mesh, next: &Mesh) -> bool {
    let both = Bounds::of(first).zip(Bounds::of(next));
    both.is_some_and(|(first, next)| first.is_in_place_of(next))
}
