//! The record that says what an archive holds, and where.

use bincode::{Decode, Encode};

use super::Face;
use crate::codec::{Bound, Errors};
use crate::container::{Kind, Reader, SectionId};
use crate::error::{Result, ensure};
use crate::net::StoredNetwork;
use crate::series::{FieldKey, Mesh, Place, Points, Scalar};
use crate::train::Model;
use crate::vtk::Outline;

#[derive(Clone, Debug, Encode, Decode)]
pub enum Contents {
    Results(Manifest),
    /// A network, and a record of how to use it.
    Anatomy(StoredNetwork, Vec<u8>),
    Ffr(StoredNetwork, Vec<u8>),
}

impl Contents {
    pub fn read(reader: &Reader) -> Result<Self> {
        crate::record::unpack(&reader.read_manifest()?)
    }
}

/// Bytes that have a section, or are too few to be worth one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum Blob {
    Inline(Vec<u8>),
    Section(SectionId),
}

impl Blob {
    pub fn read(&self, reader: &Reader, kind: Kind) -> Result<Vec<u8>> {
        match self {
            Self::Inline(bytes) => Ok(bytes.clone()),
            Self::Section(id) => reader.read(*id, kind),
        }
    }

    pub fn stored_bytes(&self, reader: &Reader) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Section(id) => reader.section_bytes(*id),
        }
    }
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Manifest {
    pub model: Model,
    /// The size of the files that went in.
    pub input_bytes: u64,
    pub meshes: Vec<MeshRecord>,
    pub tracks: Vec<Track>,
    pub outlines: Vec<Outline>,
    pub files: Vec<FileRecord>,
    pub attachments: Vec<Attachment>,
}

/// Names a mesh by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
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
}

impl std::fmt::Display for MeshName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:016x} ({} points, {} cells)",
            (self.points_hash ^ self.cells_hash) as u64,
            self.points,
            self.cells
        )
    }
}

/// The type of listed points, which a mesh's name does not depend on.
pub fn point_type(points: &Points) -> Option<Scalar> {
    if let Points::Listed(array) = points {
        Some(array.scalar())
    } else {
        None
    }
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct MeshRecord {
    pub name: MeshName,
    pub point_type: Option<Scalar>,
    pub storage: MeshStorage,
}

#[derive(Clone, Debug, Encode, Decode)]
pub enum MeshStorage {
    Embedded {
        points: Blob,
        cells: Blob,
    },
    /// In this file, relative to the archive's folder.
    Reference(String),
}

/// One step of a track.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub struct StepRecord {
    /// The solver's step number.
    pub number: i64,
    pub time: Option<f64>,
    pub(crate) mesh: usize,
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Track {
    /// The series that it is a stretch of. A series has several tracks if it remeshes.
    pub series: String,
    /// By ascending number, and never empty.
    pub steps: Vec<StepRecord>,
    pub fields: Vec<Field>,
    pub faces: Vec<Face>,
}

impl Track {
    pub fn moves(&self) -> bool {
        self.fields
            .iter()
            .any(|field| field.key.place == Place::Motion)
            || self
                .steps
                .iter()
                .any(|step| step.mesh != self.steps[0].mesh)
    }

    pub fn step(&self, number: i64) -> Option<&StepRecord> {
        self.steps
            .binary_search_by_key(&number, |step| step.number)
            .ok()
            .map(|at| &self.steps[at])
    }

    /// A warning if some step follows the one before it later than most do.
    pub fn gap(&self) -> Option<String> {
        let stride = |pair: &[StepRecord]| pair[1].number.abs_diff(pair[0].number);
        let mut strides: Vec<_> = self.steps.windows(2).map(stride).collect();
        strides.sort_unstable();
        let usual = *strides.get(strides.len().checked_sub(1)? / 2)?;
        let gaps: Vec<_> = self
            .steps
            .windows(2)
            .filter(|pair| stride(pair) > usual)
            .collect();
        let first = gaps.first()?;
        Some(format!(
            "{}: steps are mostly {usual} apart, but have {} gap(s), the first from {} to {}",
            self.series,
            gaps.len(),
            first[0].number,
            first[1].number
        ))
    }
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Field {
    pub key: FieldKey,
    pub bound: Bound,
    pub runs: Vec<Run>,
}

/// Arrays of one field that are coded in one way.
#[derive(Clone, Debug, Default, Encode, Decode)]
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
}

#[derive(Clone, Debug, Encode, Decode)]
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

#[derive(Clone, Debug, Encode, Decode)]
pub struct Bounded {
    pub header: Blob,
    /// The mesh whose positions it was coded on.
    pub mesh: usize,
    pub base: Option<BaseRecord>,
    pub errors: Errors,
    pub weight_bytes: u64,
}

/// A field's share of a coordinate network.
#[derive(Clone, Debug, Encode, Decode)]
pub struct BaseRecord {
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

    pub fn blocks(&self) -> usize {
        self.units.len() / self.windows.len()
    }

    pub fn bounded(&self) -> Option<&Bounded> {
        if let Coding::Bounded(bounded) = &self.coding {
            Some(bounded)
        } else {
            None
        }
    }

    /// Every blob that the run needs, with its kind.
    pub fn blobs_mut(&mut self) -> Vec<(&mut Blob, Kind)> {
        let mut blobs = Vec::new();
        let mut unit_kind = Kind::Exact;
        if let Coding::Bounded(bounded) = &mut self.coding {
            blobs.extend(
                bounded
                    .base
                    .as_mut()
                    .map(|base| (&mut base.network, Kind::Network)),
            );
            blobs.push((&mut bounded.header, Kind::Segment));
            unit_kind = Kind::Unit;
        }
        blobs.extend(self.units.iter_mut().map(|unit| (unit, unit_kind)));
        blobs
    }

    fn is_sound(&self, track: &Track, meshes: usize) -> bool {
        let arrays = self.repeats.iter().filter(|repeats| !**repeats).count();
        let is_complete = self.repeats.len() == self.steps.len()
            && self.repeats.first() == Some(&false)
            && self
                .windows
                .iter()
                .try_fold(0, |sum: usize, &count| sum.checked_add(count))
                == Some(arrays);
        let has_units = match &self.coding {
            Coding::Exact(hashes) => {
                hashes.len() == self.windows.len() && self.units.len() == hashes.len()
            }
            Coding::Bounded(bounded) => {
                bounded.mesh < meshes
                    && !self.units.is_empty()
                    && self.units.len().is_multiple_of(self.windows.len())
            }
        };
        is_complete
            && has_units
            && self
                .steps
                .iter()
                .all(|&number| track.step(number).is_some())
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct FileRecord {
    pub name: String,
    pub outline: usize,
    /// The step that the file holds. Where it holds many, its arrays say which.
    pub number: i64,
    /// The track of each piece.
    pub tracks: Vec<usize>,
}

/// A file that is stored byte for byte.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Attachment {
    pub name: String,
    pub is_index: bool,
    pub bytes: u64,
    pub hash: u128,
    /// A zstd frame each.
    pub chunks: Vec<Blob>,
}

impl Attachment {
    pub const CHUNK_BYTES: usize = 1 << 24;
}

impl Manifest {
    /// Checks every index, so that no later code has to.
    pub fn validate(&self) -> Result<()> {
        let is_sound = |track: &Track| {
            let has_steps = !track.steps.is_empty()
                && track.steps.is_sorted_by(|a, b| a.number < b.number)
                && track.steps.iter().all(|step| step.mesh < self.meshes.len());
            let has_faces = || {
                track
                    .faces
                    .iter()
                    .flat_map(|face| &face.nodes)
                    .all(|&node| (node as usize) < self.meshes[track.steps[0].mesh].name.points)
            };
            has_steps
                && has_faces()
                && track.fields.iter().all(|field| {
                    field.key.components > 0
                        && field
                            .runs
                            .iter()
                            .all(|run| run.is_sound(track, self.meshes.len()))
                })
        };
        let has_tracks = |file: &FileRecord| {
            let has_pieces = self.outlines.get(file.outline).is_some_and(|outline| {
                outline
                    .slots()
                    .all(|slot| (slot.piece as usize) < file.tracks.len())
            });
            has_pieces
                && !file.tracks.is_empty()
                && file.tracks.iter().all(|&track| {
                    self.tracks
                        .get(track)
                        .is_some_and(|track| track.step(file.number).is_some())
                })
        };
        ensure!(
            self.tracks.iter().all(is_sound) && self.files.iter().all(has_tracks),
            Archive,
            "its manifest contradicts itself"
        );
        Ok(())
    }

    /// A series' later tracks are called `name~2`, `name~3` and so on.
    pub fn track_names(&self) -> Vec<String> {
        let mut counts = std::collections::HashMap::<&str, usize>::new();
        let name = |series| match *counts
            .entry(series)
            .and_modify(|count| *count += 1)
            .or_insert(1)
        {
            1 => series.to_owned(),
            count => format!("{series}~{count}"),
        };
        self.tracks
            .iter()
            .map(|track| track.series.as_str())
            .map(name)
            .collect()
    }
}
