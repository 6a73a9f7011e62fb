//! Names for an archive's tracks and fields. They borrow the archive, so they are never stale.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;

use super::stored::{Address, Stored};
use crate::codec::Tolerance;
use crate::codec::field::Frame;
use crate::error::{Context, Result, error};
use crate::format::{FieldId, FieldRecord, StepRecord, TrackRecord, timeline};
use crate::numeric::in_default_mode;
use crate::series::{Array, Face, FieldKey, Mesh, Place, Points};

/// One mesh of an [`Archive`](crate::Archive), with its steps and fields.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    pub(super) stored: &'a Stored,
    pub(crate) index: usize,
}

/// One field of one [`Track`].
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub(super) stored: &'a Stored,
    pub(crate) id: FieldId,
}

/// What the archive records about the error of one field at one step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepError {
    /// The solver's step number.
    pub number: i64,
    /// No value is farther than this from its original. Zero where the step is exact.
    pub bound: f64,
    /// The worst error measured, rounded up.
    pub worst: f64,
}

impl StepError {
    fn new(number: i64, frame: Option<&Frame>) -> Self {
        let Some(frame) = frame else {
            return Self {
                number,
                bound: 0.0,
                worst: 0.0,
            };
        };
        let bound = match frame.tolerance {
            Tolerance::Absolute(f64::INFINITY) => frame.worst,
            Tolerance::Absolute(bound) => bound,
            Tolerance::Relative(share) => {
                (share * frame.largest() * (1.0 + share)).max(frame.worst)
            }
        };
        Self {
            number,
            bound,
            worst: frame.worst,
        }
    }

    /// The same for values that were already off by up to `carried` when they were coded.
    fn after(self, carried: f64) -> Self {
        Self {
            bound: self.bound + carried,
            worst: self.worst + carried,
            ..self
        }
    }
}

impl Stored {
    pub fn tracks(&self) -> impl ExactSizeIterator<Item = Track<'_>> + Clone {
        (0..self.manifest.tracks.len()).map(|index| self.track(index))
    }

    /// For an index that the manifest itself gave.
    pub fn track(&self, index: usize) -> Track<'_> {
        Track {
            stored: self,
            index,
        }
    }

    pub fn field(&self, id: FieldId) -> Field<'_> {
        Field { stored: self, id }
    }
}

impl<'a> Track<'a> {
    pub(crate) fn record(self) -> &'a TrackRecord {
        &self.stored.manifest.tracks[self.index]
    }

    pub(in crate::archive) fn stored(self) -> &'a Stored {
        self.stored
    }

    /// Its series' name, with `~2`, `~3` and so on after each change of mesh.
    pub fn name(self) -> &'a str {
        &self.stored.track_names[self.index]
    }

    /// By ascending number, and never empty.
    pub fn steps(self) -> &'a [StepRecord] {
        &self.record().steps
    }

    /// Its steps by ascending time, or by number if none has a time. Where a restart went over
    /// times again, only its own steps are there.
    pub fn timeline(self) -> Vec<StepRecord> {
        timeline(self.steps())
    }

    /// The step with this solver's number, if there is one.
    pub fn step(self, number: i64) -> Option<&'a StepRecord> {
        self.record().step(number)
    }

    /// The named parts of its boundary, if they were stored.
    pub fn faces(self) -> &'a [Face] {
        &self.record().faces
    }

    /// Whether its points are not the same at every step.
    pub fn moves(self) -> bool {
        self.record().moves()
    }

    /// Its fields, not counting moved points.
    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        self.all_fields()
            .filter(|field| field.key().place != Place::Motion)
    }

    /// The same with them.
    pub fn all_fields(self) -> impl Iterator<Item = Field<'a>> {
        let ids = self.stored.manifest.field_ids(self.index);
        ids.map(|id| self.stored.field(id))
    }

    /// The field that holds its points at a step where they have moved.
    pub(crate) fn motion_at(self, number: i64) -> Option<Field<'a>> {
        self.all_fields()
            .find(|field| field.key().place == Place::Motion && field.has_step(number))
    }

    /// The index of its stored mesh at a step.
    pub(super) fn mesh_at(self, number: i64) -> Result<usize> {
        let mesh = self.step(number).map(|step| step.mesh);
        mesh.ok_or_else(|| error!(Usage, "track {} has no step {number}", self.name()))
    }

    /// Its stored `mesh`, with the points where they are at a step.
    pub(super) fn with_motion(
        self,
        mesh: Arc<Mesh>,
        number: i64,
        read: impl FnOnce(&[(Field<'a>, i64)]) -> Result<Vec<Arc<Array>>>,
    ) -> Result<Arc<Mesh>> {
        let Some(motion) = self.motion_at(number) else {
            return Ok(mesh);
        };
        let points = read(&[(motion, number)])?.swap_remove(0);
        mesh.moved(Points::Listed(points)).map(Arc::new)
    }

    pub(crate) fn find(self, key: &FieldKey) -> Option<Field<'a>> {
        self.all_fields().find(|field| field.key() == key)
    }
}

impl<'a> Field<'a> {
    pub(crate) fn record(self) -> &'a FieldRecord {
        self.stored.manifest.field(self.id)
    }

    /// The track that it is on.
    pub fn track(self) -> Track<'a> {
        self.stored.track(self.id.track)
    }

    /// Its name, place and type.
    pub fn key(self) -> &'a FieldKey {
        &self.record().key
    }

    /// A name that tells it from the others in its track: `p`, or else `cell:p`, or else `cell:p#2`.
    pub fn label(self) -> String {
        let FieldKey { name, place, .. } = self.key();
        let namesakes = || {
            self.track()
                .fields()
                .filter(|other| other.key().name == *name)
        };
        if namesakes().count() <= 1 {
            return name.clone();
        }
        let is_earlier_twin = |other: &Self| other.id < self.id && other.key().place == *place;
        match namesakes().filter(is_earlier_twin).count() {
            0 => format!("{place}:{name}"),
            earlier => format!("{place}:{name}#{}", earlier + 1),
        }
    }

    /// The numbers of the steps at which it exists.
    pub fn steps(self) -> Vec<i64> {
        self.stored.addresses[&self.id].keys().copied().collect()
    }

    /// The same, in the groups that are decoded together.
    pub fn windows(self) -> Vec<Vec<i64>> {
        let addresses = self.stored.addresses[&self.id].iter();
        let windows = addresses.map(|(&number, at)| ((at.run, at.window), number));
        windows.into_group_map().into_values().sorted().collect()
    }

    /// Whether it exists at this step.
    pub fn has_step(self, number: i64) -> bool {
        self.stored.addresses[&self.id].contains_key(&number)
    }

    pub(super) fn address(self, number: i64) -> Result<Address> {
        let found = self.stored.addresses[&self.id].get(&number).copied();
        found.ok_or_else(|| error!(Usage, "field {} has no step {number}", self.label()))
    }

    /// Those of one step of it, if it is on the mesh.
    pub(crate) fn tuples(self) -> usize {
        let mesh = self.stored.manifest.meshes[self.track().steps()[0].mesh].name;
        mesh.tuples(self.key().place)
    }

    /// The size of that step.
    pub(crate) fn step_bytes(self) -> usize {
        let key = self.key();
        let values = self.tuples().saturating_mul(key.components);
        values.saturating_mul(key.scalar.size())
    }

    /// The bound and the worst error at each of its steps. A pointwise bound is given as what it
    /// allows at the step's largest value, and no bound as the worst error.
    pub fn errors(self) -> Result<Vec<StepError>> {
        in_default_mode(|| self.read_errors()).in_file(&self.stored.path)
    }

    fn read_errors(self) -> Result<Vec<StepError>> {
        let manifest = &self.stored.manifest;
        let mut errors = Vec::new();
        for id in manifest.run_ids_of(self.id) {
            let run = manifest.run(id);
            let frames = self.stored.frames(id)?;
            for (at, (number, array)) in run.arrays().enumerate() {
                let own = StepError::new(number, frames.get(array));
                errors.push(own.after(run.carried_error(at)));
            }
        }
        errors.sort_by_key(|error| error.number);
        Ok(errors)
    }
}

/// Two handles are equal if they name one thing in one open archive.
macro_rules! identity {
    ($handle:ident, $id:ident, $describe:ident) => {
        impl PartialEq for $handle<'_> {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.stored, other.stored) && self.$id == other.$id
            }
        }

        impl Eq for $handle<'_> {}

        impl Hash for $handle<'_> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.$id.hash(state);
            }
        }

        impl fmt::Debug for $handle<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:?})", stringify!($handle), self.$describe())
            }
        }
    };
}

identity!(Track, index, name);
identity!(Field, id, label);
