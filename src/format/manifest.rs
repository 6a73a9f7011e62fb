//! The record that says what an archive holds, and where.

use std::collections::HashMap;
use std::fmt;

use super::attachment::{Attachment, Pack};
use super::blob::Blob;
use super::container::Kind;
use super::tree::Tree;
use crate::codec::field::formula::Formula;
use crate::codec::{Bound, Errors, StoredNetwork};
use crate::net::Model;
use crate::series::{Description, Face, FieldKey, Maker, Mesh, Place, Points, Scalar};

#[derive(Clone, Debug)]
pub enum Contents {
    Results(Manifest),
    /// A network, and a record of how to use it.
    Anatomy(StoredNetwork, Vec<u8>),
    Ffr(StoredNetwork, Vec<u8>),
}

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub model: Model,
    /// The size of the files that went in.
    pub input_bytes: u64,
    pub meshes: Vec<MeshRecord>,
    pub tracks: Vec<TrackRecord>,
    pub layouts: Vec<LayoutRecord>,
    pub attachments: Vec<Attachment>,
    pub packs: Vec<Pack>,
    pub tree: Tree,
    pub description: Description,
    pub makers: Vec<Maker>,
}

impl Manifest {
    pub fn attached_files(&self) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(|own| own.is_file())
    }

    pub fn field(&self, id: FieldId) -> &FieldRecord {
        &self.tracks[id.track].fields[id.field]
    }

    pub fn field_mut(&mut self, id: FieldId) -> &mut FieldRecord {
        &mut self.tracks[id.track].fields[id.field]
    }

    pub fn run(&self, id: RunId) -> &Run {
        &self.field(id.field).runs[id.run]
    }

    pub fn run_mut(&mut self, id: RunId) -> &mut Run {
        &mut self.field_mut(id.field).runs[id.run]
    }

    /// The mesh of a run's first step.
    pub fn first_mesh(&self, id: RunId) -> usize {
        let step = self.tracks[id.field.track].step(self.run(id).steps[0]);
        step.expect("a run's steps are its track's").mesh
    }

    pub fn field_ids(&self, track: usize) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.tracks[track].fields.len()).map(move |field| FieldId { track, field })
    }

    pub fn run_ids_of(&self, field: FieldId) -> impl Iterator<Item = RunId> + use<> {
        (0..self.field(field).runs.len()).map(move |run| RunId { field, run })
    }

    /// Every run of every field.
    pub fn run_ids(&self) -> impl Iterator<Item = RunId> {
        let fields = (0..self.tracks.len()).flat_map(|track| self.field_ids(track));
        fields.flat_map(|field| self.run_ids_of(field))
    }

    /// A series' later tracks are called `name~2`, `name~3` and so on.
    pub fn track_names(&self) -> Vec<String> {
        let mut counts = HashMap::<&str, usize>::new();
        let mut names = Vec::new();
        for TrackRecord { series, .. } in &self.tracks {
            let count = counts.entry(series).or_default();
            *count += 1;
            names.push(if *count == 1 {
                series.clone()
            } else {
                format!("{series}~{count}")
            });
        }
        names
    }
}

/// One field of one track, by their places in the manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId {
    pub track: usize,
    pub field: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId {
    pub field: FieldId,
    pub run: usize,
}

/// Names a mesh by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MeshName {
    pub points_hash: u128,
    pub cells_hash: u128,
    pub points: usize,
    pub cells: usize,
}

impl MeshName {
    pub fn of(mesh: &Mesh) -> Self {
        Self {
            points_hash: mesh.points().hash(),
            cells_hash: mesh.topology().hash(),
            points: mesh.points().count(),
            cells: mesh.topology().cell_count(),
        }
    }

    /// The tuples of a field at `place`.
    pub fn tuples(&self, place: Place) -> usize {
        match place {
            Place::Point | Place::Motion => self.points,
            Place::Cell => self.cells,
            Place::Field => 1,
        }
    }
}

impl fmt::Display for MeshName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hash = (self.points_hash ^ self.cells_hash) as u64;
        write!(
            f,
            "{hash:016x} ({} points, {} cells)",
            self.points, self.cells
        )
    }
}

/// The type of listed points, which a mesh's name does not depend on.
pub fn point_type(points: &Points) -> Option<Scalar> {
    match points {
        Points::Listed(array) => Some(array.scalar()),
        Points::Lattice(_) => None,
    }
}

#[derive(Clone, Debug)]
pub struct MeshRecord {
    pub name: MeshName,
    pub point_type: Option<Scalar>,
    pub storage: MeshStorage,
}

impl MeshRecord {
    /// The file that has the mesh, if the archive does not.
    pub fn reference(&self) -> Option<&str> {
        match &self.storage {
            MeshStorage::Embedded { .. } => None,
            MeshStorage::Reference(file) => Some(file),
        }
    }
}

#[derive(Clone, Debug)]
pub enum MeshStorage {
    Embedded {
        points: Blob,
        cells: Blob,
    },
    /// In this file, relative to the archive's folder.
    Reference(String),
}

/// One step of a track.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepRecord {
    /// The solver's step number.
    pub number: i64,
    /// The simulation's time, if it is known.
    pub time: Option<f64>,
    pub(crate) mesh: usize,
}

#[derive(Clone, Debug)]
pub struct TrackRecord {
    /// The series that it is a stretch of. A series has several tracks if it remeshes.
    pub series: String,
    /// By ascending number, and never empty.
    pub steps: Vec<StepRecord>,
    pub fields: Vec<FieldRecord>,
    pub faces: Vec<Face>,
}

impl TrackRecord {
    pub fn moves(&self) -> bool {
        let has_motion = self
            .fields
            .iter()
            .any(|field| field.key.place == Place::Motion);
        has_motion
            || self
                .steps
                .iter()
                .any(|step| step.mesh != self.steps[0].mesh)
    }

    pub fn step(&self, number: i64) -> Option<&StepRecord> {
        let found = self.steps.binary_search_by_key(&number, |step| step.number);
        found.ok().map(|at| &self.steps[at])
    }

    pub fn runs_mut(&mut self) -> impl Iterator<Item = &mut Run> {
        self.fields.iter_mut().flat_map(|field| &mut field.runs)
    }
}

#[derive(Clone, Debug)]
pub struct FieldRecord {
    pub key: FieldKey,
    pub bound: Bound,
    pub runs: Vec<Run>,
}

impl FieldRecord {
    /// Against the originals. None if it holds just those.
    pub fn errors(&self) -> Option<Errors> {
        let errors = self.runs.iter().filter_map(Run::errors);
        errors.reduce(Errors::joined)
    }
}

/// Arrays of one field that are coded in one way.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The step numbers that it serves.
    pub steps: Vec<i64>,
    /// For each of those, whether it repeats the array before, or takes the run's next one.
    pub repeats: Vec<bool>,
    /// The number of arrays in each window.
    pub windows: Vec<usize>,
    /// Window after window, a unit per block.
    pub units: Vec<Blob>,
    pub coding: Coding,
    /// None if it was coded from the originals.
    pub carried: Option<Carried>,
}

/// How far a run's values were from the originals before they were coded, having come out of
/// another archive.
#[derive(Clone, Debug)]
pub struct Carried {
    /// The worst error at each of the run's steps.
    pub worst: Vec<f64>,
    /// The most that those and the run's own errors come to.
    pub total: Errors,
}

#[derive(Clone, Debug)]
pub enum Coding {
    /// The hash of each window's values.
    Exact(Vec<u64>),
    Bounded(Box<Bounded>),
}

impl Default for Coding {
    fn default() -> Self {
        Self::Exact(Vec::new())
    }
}

#[derive(Clone, Debug)]
pub struct Bounded {
    pub header: Blob,
    /// The mesh whose positions it was coded on.
    pub mesh: usize,
    pub guide: Option<GuideRecord>,
    pub errors: Errors,
    pub weight_bytes: u64,
}

/// A prediction of a run's values. The latents code what it misses.
#[derive(Clone, Debug)]
pub struct GuideRecord {
    pub kind: GuideKind,
    /// The runs that it depends on. None of them leads back to this one.
    pub sources: Vec<RunId>,
}

#[derive(Clone, Debug)]
pub enum GuideKind {
    Network(NetworkShare),
    Formula(Formula),
}

/// A field's share of a coordinate network.
#[derive(Clone, Debug)]
pub struct NetworkShare {
    pub network: Blob,
    pub first_output: usize,
    pub times: Vec<f32>,
}

impl Run {
    /// Each step number, with the index of its array.
    pub fn arrays(&self) -> impl Iterator<Item = (i64, usize)> {
        let indices = self.repeats.iter().scan(0, |count, &repeats| {
            *count += usize::from(!repeats);
            Some(*count - 1)
        });
        self.steps.iter().copied().zip(indices)
    }

    /// The first step that each of its arrays serves.
    pub fn array_steps(&self) -> Vec<i64> {
        let steps = self.steps.iter().zip(&self.repeats);
        let firsts = steps.filter(|(_, repeats)| !**repeats);
        firsts.map(|(&number, _)| number).collect()
    }

    /// The error that came with the step at this place among its steps.
    pub fn carried_error(&self, place: usize) -> f64 {
        self.carried.as_ref().map_or(0.0, |own| own.worst[place])
    }

    /// Against the originals. None if it holds just those.
    pub fn errors(&self) -> Option<Errors> {
        let carried = self.carried.as_ref().map(|own| own.total);
        carried.or(self.bounded().map(|own| own.errors))
    }

    pub fn blocks(&self) -> usize {
        self.units.len() / self.windows.len()
    }

    /// A unit for each block.
    pub fn units_of(&self, window: usize) -> &[Blob] {
        &self.units[window * self.blocks()..][..self.blocks()]
    }

    pub fn unit_kind(&self) -> Kind {
        match self.coding {
            Coding::Exact(_) => Kind::Exact,
            Coding::Bounded(_) => Kind::Unit,
        }
    }

    pub fn bounded(&self) -> Option<&Bounded> {
        match &self.coding {
            Coding::Exact(_) => None,
            Coding::Bounded(bounded) => Some(bounded),
        }
    }

    pub fn bounded_mut(&mut self) -> Option<&mut Bounded> {
        match &mut self.coding {
            Coding::Exact(_) => None,
            Coding::Bounded(bounded) => Some(bounded),
        }
    }

    pub fn guide(&self) -> Option<&GuideRecord> {
        self.bounded()?.guide.as_ref()
    }

    pub fn formula(&self) -> Option<&Formula> {
        match &self.guide()?.kind {
            GuideKind::Formula(formula) => Some(formula),
            GuideKind::Network(_) => None,
        }
    }

    /// The runs that it depends on.
    pub fn sources(&self) -> &[RunId] {
        self.guide().map_or(&[], |guide| &guide.sources)
    }

    /// Every blob that the run needs, with its kind.
    pub fn blobs_mut(&mut self) -> Vec<(&mut Blob, Kind)> {
        let unit_kind = self.unit_kind();
        let mut blobs = Vec::new();
        if let Coding::Bounded(bounded) = &mut self.coding {
            if let Some(guide) = &mut bounded.guide
                && let GuideKind::Network(share) = &mut guide.kind
            {
                blobs.push((&mut share.network, Kind::Network));
            }
            blobs.push((&mut bounded.header, Kind::Segment));
        }
        blobs.extend(self.units.iter_mut().map(|unit| (unit, unit_kind)));
        blobs
    }
}

/// How to write some files again. Only the layout of this `kind` can read the `record`.
#[derive(Clone, Debug)]
pub struct LayoutRecord {
    pub kind: String,
    pub record: Vec<u8>,
}

#[cfg(test)]
impl Run {
    /// A run with no steps, whose guide depends on `sources`.
    pub fn depending_on(sources: Vec<RunId>) -> Self {
        let share = NetworkShare {
            network: Blob::Section(0),
            first_output: 0,
            times: Vec::new(),
        };
        let guide = GuideRecord {
            kind: GuideKind::Network(share),
            sources,
        };
        let bounded = Bounded {
            header: Blob::Section(1),
            mesh: 0,
            guide: Some(guide),
            errors: Errors::default(),
            weight_bytes: 0,
        };
        Self {
            coding: Coding::Bounded(Box::new(bounded)),
            ..Self::default()
        }
    }
}
