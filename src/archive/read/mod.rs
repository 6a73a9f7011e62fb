//! An open archive, and how to name what is in it.

mod meshes;
mod values;
mod windows;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use meshes::meshes_in;
pub use values::StepError;
pub(super) use windows::RunId;

use super::manifest::{Contents, Field, Manifest, StepRecord};
use super::{ArchiveKind, Face};
use crate::cache::Cache;
use crate::codec::field::{Layout, Segment};
use crate::container::Reader;
use crate::disk::Input;
use crate::error::{Context, Result, bail, error};
use crate::series::{Array, FieldKey, Mesh, Place};

/// One field of one track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId {
    pub(crate) track: usize,
    pub(crate) field: usize,
}

impl FieldId {
    pub fn track(self) -> usize {
        self.track
    }
}

#[derive(Clone, Debug)]
pub struct OpenOptions {
    /// Where a mesh that the archive only refers to is now.
    pub mesh: Option<PathBuf>,
    /// Work around damage where parity or a rebuilt directory allow, instead of failing.
    pub salvage: bool,
    /// How many bytes of decoded windows to keep.
    pub cache_bytes: usize,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            mesh: None,
            salvage: false,
            cache_bytes: 512 << 20,
        }
    }
}

/// Where a step's array is: its run, the window in that, and its place in the window.
type Address = (usize, usize, usize);

/// An archive of simulation results. Values are decoded on demand, and checked before they are
/// returned. Tracks are numbered from zero, and steps go by the solver's numbers.
pub struct Archive {
    pub(super) path: PathBuf,
    pub(super) reader: Reader,
    pub(super) manifest: Manifest,
    names: Vec<String>,
    pub(super) addresses: HashMap<FieldId, BTreeMap<i64, Address>>,
    /// For each track that came from files, the outline of one of them.
    track_outlines: Vec<Option<usize>>,
    mesh_file: Option<PathBuf>,
    meshes: Cache<usize, Mesh>,
    coordinates: Cache<(usize, Place), Vec<[f64; 3]>>,
    segments: Cache<RunId, Segment>,
    layouts: Cache<(RunId, usize), Layout>,
    windows: Cache<(RunId, usize), Vec<Arc<Array>>>,
    network_outputs: Arc<Cache<u128, Vec<f32>>>,
}

impl Archive {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &OpenOptions::default())
    }

    pub fn open_with(path: impl AsRef<Path>, options: &OpenOptions) -> Result<Self> {
        let path = path.as_ref();
        Input::open(path)
            .and_then(|input| Self::parse(path, input, options))
            .in_file(path)
    }

    /// An archive that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>, options: &OpenOptions) -> Result<Self> {
        Self::parse(Path::new("archive"), Input::from_bytes(bytes), options)
    }

    fn parse(path: &Path, input: Input, options: &OpenOptions) -> Result<Self> {
        let reader = Reader::open(input, options.salvage)?;
        let manifest = match Contents::read(&reader)? {
            Contents::Results(manifest) => manifest,
            other => return Err(ArchiveKind::of(&other).instead_of(ArchiveKind::Results)),
        };
        manifest.validate()?;
        let fields = manifest
            .tracks
            .iter()
            .enumerate()
            .flat_map(|(track, record)| {
                record
                    .fields
                    .iter()
                    .enumerate()
                    .map(move |(field, record)| (FieldId { track, field }, addresses(record)))
            });
        let mut track_outlines = vec![None; manifest.tracks.len()];
        for file in &manifest.files {
            file.tracks
                .iter()
                .for_each(|&track| track_outlines[track] = Some(file.outline));
        }
        Ok(Self {
            track_outlines,
            path: path.into(),
            reader,
            names: manifest.track_names(),
            addresses: fields.collect(),
            manifest,
            mesh_file: options.mesh.clone(),
            meshes: Cache::new(options.cache_bytes / 2),
            coordinates: Cache::new(options.cache_bytes / 8),
            segments: Cache::new(options.cache_bytes / 8),
            layouts: Cache::new(options.cache_bytes / 2),
            windows: Cache::new(options.cache_bytes),
            network_outputs: Arc::new(Cache::new(options.cache_bytes)),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn track_names(&self) -> &[String] {
        &self.names
    }

    /// The track with this name or, without a name, the only one.
    pub fn track(&self, name: Option<&str>) -> Result<usize> {
        match name {
            None if self.names.len() == 1 => Ok(0),
            None => bail!(
                Usage,
                "{}: choose a track from: {}",
                self.path.display(),
                self.names.join(", ")
            ),
            Some(name) => self
                .names
                .iter()
                .position(|other| other == name)
                .ok_or_else(|| {
                    error!(
                        Usage,
                        "there is no track {name:?}; the tracks are: {}",
                        self.names.join(", ")
                    )
                }),
        }
    }

    /// # Panics
    /// Like every method that takes a track's number: if there is no such track.
    pub fn steps(&self, track: usize) -> &[StepRecord] {
        &self.manifest.tracks[track].steps
    }

    /// The named parts of the track's boundary, if they were stored.
    pub fn faces(&self, track: usize) -> &[Face] {
        &self.manifest.tracks[track].faces
    }

    /// The track's fields, not counting moved points.
    pub fn fields(&self, track: usize) -> impl Iterator<Item = FieldId> {
        self.all_fields(track)
            .filter(|&id| self.key(id).place != Place::Motion)
    }

    /// The same with them.
    pub fn all_fields(&self, track: usize) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.manifest.tracks[track].fields.len()).map(move |field| FieldId { track, field })
    }

    pub(super) fn record(&self, id: FieldId) -> &Field {
        &self.manifest.tracks[id.track].fields[id.field]
    }

    pub fn key(&self, id: FieldId) -> &FieldKey {
        &self.record(id).key
    }

    pub(super) fn find(&self, track: usize, key: &FieldKey) -> Option<FieldId> {
        self.all_fields(track).find(|&id| self.key(id) == key)
    }

    /// A name that tells the field from the others in its track: `p`, or else `cell:p`, or else
    /// `cell:p#2`.
    pub fn label(&self, id: FieldId) -> String {
        let key = self.key(id);
        let namesakes: Vec<_> = self
            .fields(id.track)
            .filter(|&other| self.key(other).name == key.name)
            .collect();
        match namesakes
            .iter()
            .filter(|&&other| other < id && self.key(other).place == key.place)
            .count()
        {
            _ if namesakes.len() <= 1 => key.name.clone(),
            0 => format!("{}:{}", key.place, key.name),
            earlier => format!("{}:{}#{}", key.place, key.name, earlier + 1),
        }
    }

    /// The fields that have this name or [label](Self::label), in one track or in all.
    pub fn fields_named(&self, track: Option<usize>, name: &str) -> Result<Vec<FieldId>> {
        let all = || {
            (0..self.names.len())
                .filter(|&other| track.is_none_or(|track| track == other))
                .flat_map(|track| self.fields(track))
        };
        let found: Vec<_> = all()
            .filter(|&id| self.key(id).name == name || self.label(id) == name)
            .collect();
        if found.is_empty() {
            let labels: std::collections::BTreeSet<_> = all().map(|id| self.label(id)).collect();
            bail!(
                Usage,
                "there is no field {name:?}; the fields are: {}",
                Vec::from_iter(labels).join(", ")
            );
        }
        Ok(found)
    }

    /// The one field of this name. If there are several, the error lists them.
    pub fn field(&self, track: Option<usize>, name: &str) -> Result<FieldId> {
        let describe =
            |&id: &FieldId| format!("{} in track {}", self.label(id), self.names[id.track]);
        match &self.fields_named(track, name)?[..] {
            [only] => Ok(*only),
            several => bail!(
                Usage,
                "{name:?} could be any of: {}",
                several.iter().map(describe).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// The numbers of the steps at which the field exists.
    pub fn field_steps(&self, id: FieldId) -> Vec<i64> {
        self.addresses[&id].keys().copied().collect()
    }

    pub fn has_step(&self, id: FieldId, number: i64) -> bool {
        self.addresses[&id].contains_key(&number)
    }
}

fn addresses(field: &Field) -> BTreeMap<i64, Address> {
    let mut addresses = BTreeMap::new();
    for (index, run) in field.runs.iter().enumerate() {
        let places: Vec<_> = run
            .windows
            .iter()
            .enumerate()
            .flat_map(|(window, &count)| (0..count).map(move |place| (index, window, place)))
            .collect();
        addresses.extend(run.arrays().map(|(number, array)| (number, places[array])));
    }
    addresses
}
