//! Ties what a finished archive gives back to what went into it.
//!
//! Each window is decoded and checked when it is coded. The ledger notes the fingerprint of its
//! bytes, apart from the manifest. At the end the real reader finds every array in the file, and
//! must arrive at bytes that were checked against that very array.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::read::{Address, Archive, Field, Stored, Track};
use crate::codec::field::formula::Formula;
use crate::disk::folders_above;
use crate::error::{Context, Result, ensure};
use crate::fit::original::Original;
use crate::format::{Coding, GuideKind, Kind, Manifest, MeshName, MeshStorage, RunId, record};
use crate::series::{Array, FieldKey, hash_arrays};

/// A hash of all the bytes that decoding something takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Of what every window of an exact run needs.
    pub const EXACT_RUN: Self = Self(1);

    pub fn of(parts: &[impl AsRef<[u8]>]) -> Self {
        Self(0).and(parts)
    }

    /// Of what every window of a bounded run needs.
    pub fn of_bounded_run(header: &[u8], mesh: MeshName, guide: Option<Self>) -> Self {
        let guide = guide.map(|guide| guide.0);
        Self::of(&[header, &record::to_bytes(&mesh), &record::to_bytes(&guide)])
    }

    /// Of one field's share of a coordinate `network`.
    pub fn of_network_share(network: Self, first_output: usize, times: &[f32]) -> Self {
        network.and(&[&first_output.to_le_bytes(), bytemuck::cast_slice(times)])
    }

    /// Of a formula, and of the steps of the fields that it reads. Those are checked by themselves.
    pub fn of_formula(manifest: &Manifest, formula: &Formula, sources: &[RunId]) -> Self {
        let mut fingerprint = Self::of(&[record::to_bytes(formula)]);
        for (input, runs) in formula.inputs_with(sources) {
            for &id in runs {
                let mut steps = manifest.run(id).steps.clone();
                steps.retain(|&number| number <= input.last_step);
                fingerprint = fingerprint.and(&[
                    manifest.tracks[id.field.track].series.as_bytes(),
                    &record::to_bytes(&manifest.field(id.field).key),
                    bytemuck::cast_slice(&steps),
                ]);
            }
        }
        fingerprint
    }

    #[must_use]
    pub fn and(self, parts: &[impl AsRef<[u8]>]) -> Self {
        let mut hash = Xxh3::with_seed(self.0);
        for part in parts {
            hash.update(&xxh3_64(part.as_ref()).to_le_bytes());
        }
        Self(hash.digest())
    }
}

/// Where an array is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location {
    window: Fingerprint,
    place: usize,
}

/// A hash that names an array.
type Content = u64;

#[derive(Default)]
pub struct Ledger {
    /// For each track and field, by step number.
    given: HashMap<(usize, FieldKey), HashMap<i64, Content>>,
    /// By track and step number.
    given_meshes: HashMap<(usize, i64), MeshName>,
    checked: HashSet<(Location, Content)>,
    checked_meshes: HashSet<(Fingerprint, MeshName)>,
    /// The hash of each, by its name.
    attachments: HashMap<String, u128>,
}

impl Ledger {
    pub fn note_step(&mut self, track: usize, number: i64, mesh: MeshName) {
        self.given_meshes.insert((track, number), mesh);
    }

    pub fn note_array(&mut self, track: usize, key: &FieldKey, number: i64, array: &Array) {
        let steps = self.given.entry((track, key.clone())).or_default();
        steps.insert(number, hash_arrays(&[array]));
    }

    pub fn has_attachment(&self, name: &str) -> bool {
        self.attachments.contains_key(name)
    }

    pub fn note_attachment(&mut self, name: String, hash: u128) {
        self.attachments.insert(name, hash);
    }

    /// Says that the `window` decoded to `originals`, within their bounds.
    pub fn note_checked<'a>(
        &mut self,
        window: Fingerprint,
        originals: impl Iterator<Item = &'a Original>,
    ) {
        for (place, original) in originals.enumerate() {
            self.checked
                .insert((Location { window, place }, original.hash()));
        }
    }

    /// `stored` is of the mesh's points and cells.
    pub fn note_checked_mesh(&mut self, stored: Fingerprint, mesh: MeshName) {
        self.checked_meshes.insert((stored, mesh));
    }

    /// Notes that a part's `track`, which was checked when that was written, goes on in `merged_track`.
    pub fn note_copy(&mut self, track: Track, merged_track: usize) -> Result<()> {
        let meshes = &track.stored().manifest.meshes;
        for step in track.steps() {
            self.note_step(merged_track, step.number, meshes[step.mesh].name);
        }
        for field in track.all_fields() {
            let given = self
                .given
                .entry((merged_track, field.key().clone()))
                .or_default();
            for (number, location) in locations(field)? {
                let content = location.window.and(&[location.place.to_le_bytes()]).0;
                given.insert(number, content);
                self.checked.insert((location, content));
            }
        }
        Ok(())
    }

    fn was_given(&self, track: usize, number: i64, key: Option<&FieldKey>) -> bool {
        let has_array = |key: &FieldKey| {
            let steps = self.given.get(&(track, key.clone()));
            steps.is_some_and(|steps| steps.contains_key(&number))
        };
        self.given_meshes.contains_key(&(track, number)) && key.is_none_or(has_array)
    }

    /// Fails unless the archive at `path` has all that was given, and leads only to what was checked.
    pub fn read_back(&self, path: &Path) -> Result<()> {
        let archive = Archive::open(path)?;
        let stored = archive.stored();
        self.read_back_meshes(stored)?;
        self.given
            .par_iter()
            .try_for_each(|((track, key), given)| {
                let exists = *track < stored.manifest.tracks.len();
                let field = exists.then(|| stored.track(*track).find(key)).flatten();
                self.read_back_field(field, given)
                    .within(|| format!("field {}", key.name))
            })?;
        for files in &stored.layouts {
            files.ensure_complete(&|track, number, key| self.was_given(track, number, key))?;
        }
        ensure_one_tree(stored)?;
        self.read_back_attachments(stored)
    }

    fn read_back_attachments(&self, stored: &Stored) -> Result<()> {
        let attachments = &stored.manifest.attachments;
        ensure!(
            attachments.len() == self.attachments.len(),
            Archive,
            "an attachment is missing"
        );
        attachments.par_iter().try_for_each(|file| {
            let hash = stored.check_attachment(file).within(|| &file.name)?;
            ensure!(
                self.attachments.get(&file.name) == Some(&hash),
                Archive,
                "{}: its bytes are not those that were read",
                file.name
            );
            Ok(())
        })
    }

    fn read_back_meshes(&self, stored: &Stored) -> Result<()> {
        let manifest = &stored.manifest;
        for (&(track, number), &name) in &self.given_meshes {
            let step = manifest
                .tracks
                .get(track)
                .and_then(|track| track.step(number));
            let is_right = step.is_some_and(|step| manifest.meshes[step.mesh].name == name);
            ensure!(
                is_right,
                Archive,
                "step {number} is missing, or has another mesh"
            );
        }
        for mesh in &manifest.meshes {
            let MeshStorage::Embedded { points, cells } = &mesh.storage else {
                continue;
            };
            let points = points.read(&stored.reader, Kind::Points)?;
            let cells = cells.read(&stored.reader, Kind::Cells)?;
            let found = (Fingerprint::of(&[points, cells]), mesh.name);
            ensure!(
                self.checked_meshes.contains(&found),
                Archive,
                "the mesh {} is not the one that was checked",
                mesh.name
            );
        }
        Ok(())
    }

    fn read_back_field(&self, field: Option<Field>, given: &HashMap<i64, Content>) -> Result<()> {
        let found = field.map(locations).transpose()?.unwrap_or_default();
        ensure!(
            found.len() == given.len(),
            Archive,
            "it has {} of its {} steps",
            found.len(),
            given.len()
        );
        for (number, location) in found {
            let is_checked = |&content: &Content| self.checked.contains(&(location, content));
            ensure!(
                given.get(&number).is_some_and(is_checked),
                Archive,
                "step {number} does not lead to the values that were checked"
            );
        }
        Ok(())
    }
}

/// Fails if the names could not all be restored side by side.
fn ensure_one_tree(stored: &Stored) -> Result<()> {
    let tree = &stored.manifest.tree;
    let mut leaves = HashSet::new();
    for name in stored
        .file_names()
        .chain(tree.links.keys().map(String::as_str))
    {
        ensure!(leaves.insert(name), Archive, "two files have one name");
    }
    let above = stored.names().into_iter().flat_map(folders_above);
    for folder in above.chain(tree.folders.iter().map(String::as_str)) {
        ensure!(
            !leaves.contains(folder),
            Archive,
            "{folder} is the name of a folder, and of a file or link too"
        );
    }
    Ok(())
}

/// Where the reader finds each step of a field.
fn locations(field: Field) -> Result<Vec<(i64, Location)>> {
    let stored = field.track().stored();
    let runs = stored.manifest.run_ids_of(field.id);
    let windows = runs
        .map(|run| window_fingerprints(stored, run))
        .collect::<Result<Vec<_>>>()?;
    let locate = |(&number, address): (&i64, &Address)| {
        let window = windows[address.run.run][address.window];
        (
            number,
            Location {
                window,
                place: address.place,
            },
        )
    };
    Ok(stored.addresses[&field.id].iter().map(locate).collect())
}

fn run_fingerprint(stored: &Stored, id: RunId) -> Result<Fingerprint> {
    let Some(bounded) = stored.manifest.run(id).bounded() else {
        return Ok(Fingerprint::EXACT_RUN);
    };
    // This checks that it agrees with the manifest.
    stored.header(id, bounded)?;
    let guide = match bounded.guide.as_ref().map(|guide| &guide.kind) {
        Some(GuideKind::Network(share)) => {
            let network = Fingerprint::of(&[share.network.read(&stored.reader, Kind::Network)?]);
            let own = Fingerprint::of_network_share(network, share.first_output, &share.times);
            Some(own)
        }
        Some(GuideKind::Formula(formula)) => {
            let sources = stored.manifest.run(id).sources();
            Some(Fingerprint::of_formula(&stored.manifest, formula, sources))
        }
        None => None,
    };
    let header = bounded.header.read(&stored.reader, Kind::Segment)?;
    Ok(Fingerprint::of_bounded_run(
        &header,
        stored.manifest.meshes[bounded.mesh].name,
        guide,
    ))
}

fn window_fingerprints(stored: &Stored, id: RunId) -> Result<Vec<Fingerprint>> {
    let run = stored.manifest.run(id);
    let shared = run_fingerprint(stored, id)?;
    let fingerprint = |window: usize| {
        let units = run.units_of(window).iter();
        let mut parts = units
            .map(|unit| unit.read(&stored.reader, run.unit_kind()))
            .collect::<Result<Vec<_>>>()?;
        if let Coding::Exact(hashes) = &run.coding {
            parts.push(hashes[window].to_le_bytes().into());
        }
        Ok(shared.and(&parts))
    };
    (0..run.windows.len()).map(fingerprint).collect()
}
