//! An archive's file and its manifest, before any value is decoded.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::attachments::PackCache;
use super::budget::Budget;
use super::options::OpenOptions;
use super::progress::Progress;
use crate::archive::kind::ArchiveKind;
use crate::cancel::Cancel;
use crate::codec::field::{Frame, Header};
use crate::disk::{Attributes, Input};
use crate::error::{Context, Result, ensure};
use crate::format::{Bounded, Contents, FieldId, Kind, Manifest, Reader, RunId, depths};
use crate::layouts::{self, Files};
use crate::series::{FieldKey, Place};

/// Where a step's array is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub run: RunId,
    pub window: usize,
    /// Among the window's arrays.
    pub place: usize,
}

pub struct Stored {
    pub path: PathBuf,
    pub reader: Reader,
    pub manifest: Manifest,
    pub layouts: Vec<Box<dyn Files>>,
    pub track_names: Vec<String>,
    /// For each field, by step number.
    pub addresses: HashMap<FieldId, BTreeMap<i64, Address>>,
    /// For each run that has sources, the length of its longest chain of them.
    pub(super) depths: HashMap<RunId, usize>,
    pub cancel: Cancel,
    pub progress: Progress,
    pub(super) budget: Budget,
    pub(super) packs: PackCache,
}

/// Each step of a run, with where its array is. None for a run that is still to be written.
pub(super) fn addresses_in(manifest: &Manifest, id: RunId) -> impl Iterator<Item = (i64, Address)> {
    let run = manifest.run(id);
    let mut arrays = Vec::new();
    for (window, &count) in run.windows.iter().enumerate() {
        arrays.extend((0..count).map(|place| Address {
            run: id,
            window,
            place,
        }));
    }
    run.arrays()
        .map_while(move |(number, array)| Some((number, *arrays.get(array)?)))
}

fn addresses(manifest: &Manifest, field: FieldId) -> BTreeMap<i64, Address> {
    let runs = manifest.run_ids_of(field);
    runs.flat_map(|id| addresses_in(manifest, id)).collect()
}

impl Stored {
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let input = Input::open(path).in_file(path)?;
        Self::parse(path, input, options).in_file(path)
    }

    pub fn parse(path: &Path, input: Input, options: &OpenOptions) -> Result<Self> {
        let mut reader = Reader::open(input, options.salvage)?;
        let manifest = match Contents::load(&mut reader)? {
            Contents::Results(manifest) => manifest,
            other => return Err(ArchiveKind::of(&other).instead_of(ArchiveKind::Results)),
        };
        let has_step = |track: usize, number: i64, _: Option<&FieldKey>| {
            let track = manifest.tracks.get(track);
            track.is_some_and(|track| track.step(number).is_some())
        };
        let mut layouts = Vec::new();
        for record in &manifest.layouts {
            let files = layouts::read_record(record, reader.version())?;
            files.validate(&has_step)?;
            layouts.push(files);
        }
        let stored = Self {
            layouts,
            ..Self::without_files(path, reader, manifest, options)
        };
        let described = stored.manifest.tree.attributes.len();
        ensure!(
            described == 0 || described == stored.names().len(),
            Archive,
            "its manifest contradicts itself"
        );
        Ok(stored)
    }

    pub fn without_files(
        path: &Path,
        reader: Reader,
        manifest: Manifest,
        options: &OpenOptions,
    ) -> Self {
        let fields = (0..manifest.tracks.len()).flat_map(|track| manifest.field_ids(track));
        let budget = Budget::new(options.cache_bytes, &manifest);
        Self {
            path: path.into(),
            reader,
            layouts: Vec::new(),
            track_names: manifest.track_names(),
            addresses: fields.map(|id| (id, addresses(&manifest, id))).collect(),
            depths: depths(&manifest).unwrap_or_default(),
            manifest,
            cancel: options.cancel.clone(),
            progress: Progress::default(),
            budget,
            packs: PackCache::new(budget.packs),
        }
    }

    /// Its manifest as the current version would have it. Version 1 spells layouts differently.
    pub fn current_manifest(&self) -> Manifest {
        Manifest {
            layouts: self.layouts.iter().map(|own| own.to_record()).collect(),
            ..self.manifest.clone()
        }
    }

    /// The files that a track came from, if it came from any.
    pub fn files_of(&self, track: usize) -> Option<&dyn Files> {
        let found = self.layouts.iter().find(|files| files.has_track(track));
        found.map(|files| &**files)
    }

    pub fn attachment_names(&self) -> impl Iterator<Item = &str> {
        self.manifest.attached_files().map(|file| &*file.name)
    }

    /// Those of results, and of attachments.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        let results = self.layouts.iter().flat_map(|files| files.names());
        results.chain(self.attachment_names())
    }

    /// Those of files, folders and links.
    pub fn names(&self) -> BTreeSet<&str> {
        self.manifest.tree.names(self.file_names())
    }

    /// By name. There may be none.
    pub fn attributes(&self) -> HashMap<&str, Attributes> {
        let attributes = self.manifest.tree.attributes.iter().copied();
        self.names().into_iter().zip(attributes).collect()
    }

    /// Whether a bounded run's tuples are at points or in cells.
    pub fn place_of(&self, id: RunId) -> Place {
        match self.manifest.field(id.field).key.place {
            Place::Cell => Place::Cell,
            _ => Place::Point,
        }
    }

    /// The tuples in each of a bounded run's arrays.
    pub fn nodes(&self, id: RunId, bounded: &Bounded) -> usize {
        let mesh = &self.manifest.meshes[bounded.mesh];
        mesh.name.tuples(self.place_of(id))
    }

    /// One for each of a bounded run's arrays. An exact run has none.
    pub fn frames(&self, id: RunId) -> Result<Vec<Frame>> {
        match self.manifest.run(id).bounded() {
            Some(bounded) => self.header(id, bounded)?.frames(),
            None => Ok(Vec::new()),
        }
    }

    pub fn header(&self, id: RunId, bounded: &Bounded) -> Result<Header> {
        let header: Header = bounded.header.parse(&self.reader, Kind::Segment)?;
        let key = &self.manifest.field(id.field).key;
        let run = self.manifest.run(id);
        let agrees = header.scalar == key.scalar
            && header.components == key.components
            && header.windows == run.windows
            && 1usize.checked_shl(header.splitting.splits.into()) == Some(run.blocks());
        ensure!(agrees, Archive, "a segment does not match the manifest");
        Ok(header)
    }
}
