//! What the contents of two files say about how they belong together.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::index_set::IndexSet;
use crate::disk::Root;
use crate::layouts::vtk::document::{Document, MeshMemo};
use crate::series::{Array, FieldKey, Lattice, Mesh, Place, Points};

/// The pairs of files that speak for a whole series.
const SAMPLES: usize = 3;
/// Meshes that have no thickness may lie this share of their size apart, and still be in one place.
const SLACK: f64 = 0.02;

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

    /// Whether they could not as well be steps of a run that remeshes.
    pub fn shows_ranks(self) -> bool {
        self.suits_ranks() && (self.clock == Clock::Stands || self.mesh == Likeness::Apart)
    }
}

pub trait Evidence {
    /// Nothing if either file cannot be read.
    fn compare(&self, names: [&str; 2]) -> Option<Change>;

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
    fn glimpse(&self, path: &Path, memo: &MeshMemo) -> Option<Glimpse> {
        if let Some(index) = self.indexes.usable.get(path) {
            let first = self.glimpse(&index.listed.first()?.0, memo)?;
            let time = index.time.or(first.time);
            return Some(Glimpse { time, ..first });
        }
        let mut document = Document::open(path).ok()?;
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
            time: step.time,
            mesh: step.mesh,
            fields,
        })
    }
}

impl Evidence for Peeking<'_> {
    fn compare(&self, names: [&str; 2]) -> Option<Change> {
        let memo = MeshMemo::default();
        let first = self.glimpse(&self.root.path_of(names[0]), &memo)?;
        let next = self.glimpse(&self.root.path_of(names[1]), &memo)?;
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

/// The centre and the width of a mesh along each axis.
fn extents(mesh: &Mesh) -> Option<[(f64, f64); 3]> {
    let positions = match mesh.points() {
        _ if mesh.points().count() == 0 => return None,
        Points::Lattice(lattice) => corners(lattice)?,
        listed => listed.positions(),
    };
    Some([0, 1, 2].map(|axis| {
        let along = || positions.iter().map(|position| position[axis]);
        let least = along().fold(f64::INFINITY, f64::min);
        let most = along().fold(f64::NEG_INFINITY, f64::max);
        (least.midpoint(most), most - least)
    }))
}

fn corners(lattice: &Lattice) -> Option<Vec<[f64; 3]>> {
    let ends = |axis: &Array| Array::new(1, &[axis.value(0), axis.value(axis.len() - 1)]).ok();
    let [x, y, z] = lattice.axes.each_ref().map(ends);
    let corners = Lattice {
        axes: [x?, y?, z?],
        frame: lattice.frame,
    };
    Some(Points::Lattice(Arc::new(corners)).positions())
}

/// Whether the centre of the smaller lies within the larger, along every axis.
fn are_in_one_place(first: &Mesh, next: &Mesh) -> bool {
    let Some((first, next)) = extents(first).zip(extents(next)) else {
        return false;
    };
    let size = first.iter().map(|(_, width)| *width).fold(0.0, f64::max);
    let overlaps = |((centre, width), (other_centre, other_width)): ((f64, f64), (f64, f64))| {
        (centre - other_centre).abs() <= width.max(other_width) / 2.0 + SLACK * size
    };
    first.into_iter().zip(next).all(overlaps)
}
