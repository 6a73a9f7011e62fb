//! The record that a layout keeps in an archive.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::comparing::Judge;
use super::restoring::{Plan, Source};
use super::resuming::StoredSeries;
use crate::disk::FreeNames;
use crate::error::Result;
use crate::format::{LayoutRecord, TrackRecord};
use crate::series::pieces::Region;
use crate::series::{DatasetKind, FieldKey, Mesh, StepRange};

/// Where the times of a track could have come from.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeSource {
    /// Its own files give them.
    Files,
    /// Another file, such as an index, may have.
    Elsewhere,
    /// No file gives any.
    Nowhere,
}

/// How the tracks of a part go into a merged archive.
pub struct Merging<'a> {
    /// Each track's index there.
    pub tracks: &'a [usize],
    /// Whether an earlier part already had all of it.
    pub is_repeated: &'a [bool],
    /// Files that the merged archive holds byte for byte instead.
    pub attached: &'a HashSet<String>,
    /// Whether the part is appended. Any file that it repeats is then known to be the same.
    pub is_batch: bool,
}

/// Whether a track has a step, and there the field with this key, if one is given.
pub type HasArray<'a> = &'a dyn Fn(usize, i64, Option<&FieldKey>) -> bool;

/// How to write some files again from an archive's tracks, which go by their indices.
pub trait Files: Send + Sync {
    /// That of its layout.
    fn kind(&self) -> &'static str;

    fn to_bytes(&self) -> Vec<u8>;

    fn to_record(&self) -> LayoutRecord {
        LayoutRecord {
            kind: self.kind().into(),
            record: self.to_bytes(),
        }
    }

    /// Fails unless every step that it names exists.
    fn validate(&self, has: HasArray) -> Result<()>;

    /// Fails unless every array of every file exists.
    fn ensure_complete(&self, has: HasArray) -> Result<()>;

    fn names(&self) -> Vec<&str>;

    /// Those of its files that hold the values of one step, and that no other step needs.
    fn names_of_single_steps(&self) -> Vec<&str>;

    /// `tracks` are the archive's.
    fn series(&self, tracks: &[TrackRecord]) -> Vec<StoredSeries>;

    /// The fewest significant digits that the track's values are printed with, if they are.
    fn digits(&self, _track: usize) -> Option<usize> {
        None
    }

    /// Where the pieces of the track are, at each step that was joined from any.
    fn pieces(&self, _track: usize) -> HashMap<i64, Arc<[Region]>> {
        HashMap::new()
    }

    /// Whether any of its files is made from the track.
    fn has_track(&self, track: usize) -> bool;

    /// For each track that it has. `attached` names the archive's attachments.
    fn time_sources(&self, attached: &[&str]) -> HashMap<usize, TimeSource>;

    /// The track's `mesh`, which is stored as its files spell it, in VTK's current order.
    fn in_current_order(&self, track: usize, mesh: Arc<Mesh>) -> Result<Arc<Mesh>>;

    fn dataset_kind(&self, track: usize, mesh: &Mesh) -> Result<DatasetKind>;

    /// Adds the files of `part`, a record of the same kind. Returns whether any was new.
    fn merge(&mut self, part: &dyn Files, merging: &Merging) -> Result<bool>;

    /// Shows `judge` the steps of those of its files whose originals are at hand. `source` is
    /// the whole archive.
    fn compare(&self, steps: StepRange, source: &dyn Source, judge: &mut dyn Judge) -> Result<()>;

    /// A file that it makes up claims one of the free `names`.
    fn plan<'a>(&'a self, source: &'a dyn Source, names: &mut FreeNames) -> Result<Plan<'a>>;
}
