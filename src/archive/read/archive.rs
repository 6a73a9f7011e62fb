//! An open archive.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use super::handles::{Field, Track};
use super::meshes::MeshStore;
use super::options::OpenOptions;
use super::scan::Scan;
use super::stored::{Address, Stored};
use super::windows::{Decoder, WindowStore};
use crate::codec::field::Guide;
use crate::disk::{Input, folders_above};
use crate::error::{Context, Result, bail, ensure, error};
use crate::format::record;
use crate::geometry::Body;
use crate::numeric::in_default_mode;
use crate::series::{Array, DatasetKind, Description, Mesh, Step};

/// An archive of simulation results. Values are decoded on demand, and checked before they are
/// returned. Steps go by the solver's numbers.
pub struct Archive {
    stored: Stored,
    meshes: MeshStore,
    windows: WindowStore,
}

/// Enough `names` for a message of one line, even of a study with thousands.
pub fn some_of(names: &[String]) -> String {
    const MOST: usize = 20;
    let listed = names[..names.len().min(MOST)].join(", ");
    match names.len().saturating_sub(MOST) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

impl Archive {
    /// Opens a file, and reads its manifest.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &OpenOptions::default())
    }

    /// The same, with options.
    pub fn open_with(path: impl AsRef<Path>, options: &OpenOptions) -> Result<Self> {
        Ok(Self::new(Stored::open(path.as_ref(), options)?, options))
    }

    /// Opens an archive from anything that can seek, and reads only the parts that are asked for.
    /// If it refers to its mesh, say where that is in `options`.
    pub fn from_reader(
        reader: impl Read + Seek + Send + 'static,
        options: &OpenOptions,
    ) -> Result<Self> {
        let stored = Stored::parse(Path::new("archive"), Input::from_reader(reader)?, options)?;
        Ok(Self::new(stored, options))
    }

    /// An archive that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>, options: &OpenOptions) -> Result<Self> {
        Self::from_reader(std::io::Cursor::new(bytes), options)
    }

    /// Opens the same file again, even if another has taken its name since. The two share no
    /// lock, so a forked child can use this whatever its parent's threads were doing.
    pub fn reopen(&self, options: &OpenOptions) -> Result<Self> {
        let input = self.stored.reader.input().duplicate();
        let input = input.ok_or_else(|| error!(Usage, "only a file can be opened again"))?;
        let stored = Stored::parse(self.path(), input, options).in_file(self.path())?;
        let archive = Self::new(stored, options);
        archive.meshes.inherit_coordinates(&self.meshes);
        archive.windows.inherit_layouts(&self.windows);
        Ok(archive)
    }

    /// Does now the part of decoding a field that all of its windows share, so that archives which
    /// are [opened again](Self::reopen) need not each do it.
    pub fn prepare(&self, field: Field) -> Result<()> {
        self.ensure_own(field.track())?;
        in_default_mode(|| self.decoder().prepare(field.id)).in_file(self.path())
    }

    /// A hash of its manifest, which tells it from other archives and from its own later states.
    pub fn identity(&self) -> u128 {
        xxh3_128(&record::to_bytes(&self.stored.manifest))
    }

    /// One that is still being written, with some of its meshes by their indices.
    pub(in crate::archive) fn unfinished(
        stored: Stored,
        meshes: HashMap<usize, Arc<Body>>,
        options: &OpenOptions,
    ) -> Self {
        let mut archive = Self::new(stored, options);
        archive.meshes.given = meshes;
        archive
    }

    fn new(stored: Stored, options: &OpenOptions) -> Self {
        Self {
            meshes: MeshStore::new(&stored, options),
            windows: WindowStore::new(&stored, options),
            stored,
        }
    }

    /// The file that it was opened from.
    pub fn path(&self) -> &Path {
        &self.stored.path
    }

    /// What it says of its run: units, the fluid, the period and notes.
    pub fn description(&self) -> &Description {
        &self.stored.manifest.description
    }

    /// The files that it cannot be read without, because its meshes are in them.
    pub fn mesh_files(&self) -> Vec<PathBuf> {
        let references = self
            .stored
            .manifest
            .meshes
            .iter()
            .filter_map(|mesh| mesh.reference());
        let paths: BTreeSet<_> = references.map(|file| self.mesh_path(file)).collect();
        paths.into_iter().collect()
    }

    /// The files that reading it takes, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        [vec![self.path().into()], self.mesh_files()].concat()
    }

    /// The paths of the stored files, links and empty folders, sorted, as
    /// [`RestoreOptions::only`](crate::options::RestoreOptions::only) takes them. A folder's ends in `/`.
    pub fn paths(&self) -> Vec<String> {
        let names = self.stored.names();
        let filled: HashSet<_> = names.iter().flat_map(|name| folders_above(name)).collect();
        let spell = |name: &str| {
            let is_folder = self.stored.manifest.tree.folders.contains(name);
            format!("{name}{}", if is_folder { "/" } else { "" })
        };
        let leaves = names.iter().filter(|name| !filled.contains(*name));
        leaves.map(|name| spell(name)).collect()
    }

    /// Every track.
    pub fn tracks(&self) -> impl ExactSizeIterator<Item = Track<'_>> + Clone {
        self.stored.tracks()
    }

    /// The track with this name or, without a name, the only one.
    pub fn track(&self, name: Option<&str>) -> Result<Track<'_>> {
        let names = &self.stored.track_names;
        let Some(name) = name else {
            ensure!(
                names.len() == 1,
                Usage,
                "{}: choose a track from: {}",
                self.path().display(),
                some_of(names)
            );
            return Ok(self.stored.track(0));
        };
        let found = self.tracks().find(|track| track.name() == name);
        found.ok_or_else(|| {
            error!(
                Usage,
                "there is no track {name:?}; the tracks are: {}",
                some_of(names)
            )
        })
    }

    /// The fields that have this name or [label](Field::label), in one track or in all.
    pub fn fields_named(&self, track: Option<Track>, name: &str) -> Result<Vec<Field<'_>>> {
        if let Some(track) = track {
            self.ensure_own(track)?;
        }
        let is_searched = |other: &Track| track.is_none_or(|track| track.index == other.index);
        let all = || self.tracks().filter(is_searched).flat_map(Track::fields);
        let is_named = |field: &Field| field.key().name == name || field.label() == name;
        let found: Vec<_> = all().filter(is_named).collect();
        if found.is_empty() {
            let labels = Vec::from_iter(BTreeSet::from_iter(all().map(Field::label)));
            bail!(
                Usage,
                "there is no field {name:?}; the fields are: {}",
                some_of(&labels)
            );
        }
        Ok(found)
    }

    /// The one field of this name. If there are several, the error lists them.
    pub fn field(&self, track: Option<Track>, name: &str) -> Result<Field<'_>> {
        let found = self.fields_named(track, name)?;
        if let [only] = found[..] {
            return Ok(only);
        }
        let describe =
            |field: &Field| format!("{} in track {}", field.label(), field.track().name());
        let candidates: Vec<_> = found.iter().map(describe).collect();
        bail!(Usage, "{name:?} could be any of: {}", some_of(&candidates))
    }

    /// One field at one step.
    pub fn read(&self, field: Field, number: i64) -> Result<Arc<Array>> {
        Ok(self.read_many(&[(field, number)])?.swap_remove(0))
    }

    /// Several at once, which decodes their windows side by side.
    pub fn read_many(&self, requests: &[(Field, i64)]) -> Result<Vec<Arc<Array>>> {
        self.read_through(requests, |addresses| self.decoder().arrays(addresses))
    }

    pub(super) fn address(&self, field: Field, number: i64) -> Result<Address> {
        self.ensure_own(field.track())?;
        field.address(number)
    }

    /// Says where a failure was.
    pub(super) fn at_step<T>(&self, result: Result<T>, field: Field, number: i64) -> Result<T> {
        result
            .within(|| format!("field {} at step {number}", field.label()))
            .in_file(self.path())
    }

    /// Answers the `requests` with what `arrays` has at their addresses.
    pub(super) fn read_through(
        &self,
        requests: &[(Field, i64)],
        arrays: impl FnOnce(&[Address]) -> Vec<Result<Arc<Array>>>,
    ) -> Result<Vec<Arc<Array>>> {
        self.stored.cancel.check()?;
        let addresses = requests
            .iter()
            .map(|&(field, number)| self.address(field, number));
        let arrays = arrays(&addresses.collect::<Result<Vec<_>>>()?);
        let answers = arrays.into_iter().zip(requests);
        answers
            .map(|(array, &(field, number))| self.at_step(array, field, number))
            .collect()
    }

    /// Calls `visit` with every one of `numbers` in turn and the arrays of `fields` there. Nothing
    /// is decoded twice, as long as there is memory or a scratch folder for it.
    pub fn for_each_step(
        &self,
        fields: &[Field],
        numbers: &[i64],
        mut visit: impl FnMut(i64, &[Arc<Array>]) -> Result<()>,
    ) -> Result<()> {
        let at_step = |&number: &i64| fields.iter().map(move |&field| (field, number));
        let scan = Scan::new(self, numbers.iter().flat_map(at_step));
        for numbers in numbers.chunks(scan.batch_steps()) {
            let requests: Vec<_> = numbers.iter().flat_map(at_step).collect();
            let arrays = scan.read(&requests)?;
            for (at, &number) in numbers.iter().enumerate() {
                visit(number, &arrays[at * fields.len()..][..fields.len()])?;
            }
        }
        Ok(())
    }

    /// What the field's coordinate network says at any `positions`, tuple after tuple. No bound
    /// holds for these: away from the nodes a network can be far off.
    pub fn network_at(
        &self,
        field: Field,
        number: i64,
        positions: &[[f64; 3]],
    ) -> Result<Vec<f64>> {
        self.ensure_own(field.track())?;
        let no_network = || {
            error!(
                Usage,
                "field {} has no coordinate network at step {number}",
                field.label()
            )
        };
        let address = field.address(number).map_err(|_| no_network())?;
        let bounded = self
            .stored
            .manifest
            .run(address.run)
            .bounded()
            .ok_or_else(no_network)?;
        in_default_mode(|| {
            let segment = self
                .decoder()
                .segment(address.run, bounded)
                .in_file(self.path())?;
            let Some(Guide::Network(network)) = &segment.guide else {
                return Err(no_network());
            };
            let step = segment.window(address.window).start + address.place;
            Ok(network.values(positions.iter().copied(), step, field.key().components))
        })
    }

    /// The track's mesh, with its points where they are at this step.
    pub fn mesh(&self, track: Track, number: i64) -> Result<Arc<Mesh>> {
        in_default_mode(|| {
            let mesh = self.mesh_as_filed(track, number)?;
            match self.stored.files_of(track.index) {
                Some(files) => files.in_current_order(track.index, mesh),
                None => Ok(mesh),
            }
        })
    }

    /// Which of VTK's datasets the track's `mesh` is.
    pub fn dataset_kind(&self, track: Track, mesh: &Mesh) -> Result<DatasetKind> {
        self.ensure_own(track)?;
        match self.stored.files_of(track.index) {
            Some(files) => files.dataset_kind(track.index, mesh),
            None => Ok(DatasetKind::of_mesh(mesh)),
        }
    }

    /// The mesh and every array that the track has at this step.
    pub fn step(&self, track: Track, number: i64) -> Result<Step> {
        self.step_with(track, number, &Vec::from_iter(track.fields()))
    }

    /// The same with only those of `fields` that exist at this step.
    pub fn step_with(&self, track: Track, number: i64, fields: &[Field]) -> Result<Step> {
        let present = fields.iter().filter(|field| field.has_step(number));
        let requests: Vec<_> = present.map(|&field| (field, number)).collect();
        let (mesh, arrays) = in_default_mode(|| {
            rayon::join(|| self.mesh(track, number), || self.read_many(&requests))
        });
        let time = track.step(number).and_then(|step| step.time);
        let mut step = Step::new(number, time, mesh?).in_series(&track.record().series);
        let keys = requests.iter().map(|(field, _)| field.key().clone());
        step.arrays = keys.zip(arrays?).collect();
        Ok(step)
    }

    pub(super) fn ensure_own(&self, track: Track) -> Result<()> {
        let is_own = std::ptr::eq(track.stored, &self.stored);
        ensure!(
            is_own,
            Usage,
            "track {} belongs to another open archive",
            track.name()
        );
        Ok(())
    }

    pub(in crate::archive) fn decoder(&self) -> Decoder<'_> {
        Decoder {
            stored: &self.stored,
            meshes: &self.meshes,
            store: &self.windows,
            is_one_pass: false,
        }
    }

    /// From now on, tells `observer` how much decoding is done, and how much is planned so far.
    pub fn observe(&self, observer: super::progress::Observer) {
        self.stored.progress.observe(observer);
    }

    pub(in crate::archive) fn stored(&self) -> &Stored {
        &self.stored
    }

    pub(in crate::archive) fn stored_mesh(&self, index: usize) -> Result<Arc<Mesh>> {
        self.meshes.mesh(&self.stored, index)
    }

    pub(in crate::archive) fn mesh_path(&self, reference: &str) -> PathBuf {
        self.meshes.path_of(&self.stored, reference)
    }

    /// The mesh with its cells spelled as its files spell them.
    pub(in crate::archive) fn mesh_as_filed(&self, track: Track, number: i64) -> Result<Arc<Mesh>> {
        self.ensure_own(track)?;
        let mesh = self.mesh_at_rest(track.mesh_at(number)?)?;
        track.with_motion(mesh, number, |requests| self.read_many(requests))
    }

    pub(super) fn mesh_at_rest(&self, index: usize) -> Result<Arc<Mesh>> {
        self.stored_mesh(index).in_file(self.path())
    }
}
