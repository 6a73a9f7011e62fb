//! Ties what a finished archive gives back to what went into it.
//!
//! Each window is decoded and checked when it is coded. The ledger notes the fingerprint of its
//! bytes, apart from the manifest. At the end the real reader finds every array in the file, and
//! must arrive at bytes that were checked against that very array.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::manifest::{Coding, FileRecord, MeshName, MeshStorage};
use super::read::RunId;
use super::{Archive, FieldId};
use crate::container::Kind;
use crate::error::{Context, Result, ensure};
use crate::record;
use crate::series::{Array, FieldKey};

/// A hash of all the bytes that decoding something takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(parts: &[impl AsRef<[u8]>]) -> Self {
        Self(0).and(parts)
    }

    /// Of what every window of an exact run needs.
    pub const EXACT_RUN: Self = Self(1);

    /// Of what every window of a bounded run needs. `base` is from [`Self::of_base`].
    pub fn of_bounded_run(header: &[u8], mesh: MeshName, base: Option<Self>) -> Self {
        Self::of(&[header, &record::to_bytes(&(mesh, base.map(|base| base.0)))])
    }

    pub fn of_base(network: Self, first_output: usize, times: &[f32]) -> Self {
        network.and(&[record::to_bytes(&(first_output, times))])
    }

    #[must_use]
    pub fn and(self, parts: &[impl AsRef<[u8]>]) -> Self {
        let mut hash = Xxh3::with_seed(self.0);
        parts
            .iter()
            .for_each(|part| hash.update(&xxh3_64(part.as_ref()).to_le_bytes()));
        Self(hash.digest())
    }
}

/// Where an array is: the fingerprint of its window, and its place in that.
type Location = (Fingerprint, usize);

#[derive(Default)]
pub struct Ledger {
    /// For each track and field: every step, with a hash that names its array.
    given: HashMap<(usize, FieldKey), HashMap<i64, u64>>,
    given_meshes: HashMap<(usize, i64), MeshName>,
    checked: HashSet<(Location, u64)>,
    checked_meshes: HashSet<(Fingerprint, MeshName)>,
}

impl Ledger {
    pub fn note_step(&mut self, track: usize, number: i64, mesh: MeshName) {
        self.given_meshes.insert((track, number), mesh);
    }

    pub fn note_array(&mut self, track: usize, key: &FieldKey, number: i64, array: &Array) {
        self.given
            .entry((track, key.clone()))
            .or_default()
            .insert(number, xxh3_64(array.bytes()));
    }

    /// Says that the `window` decoded to `originals`, within their bounds.
    pub fn note_checked<'a>(
        &mut self,
        window: Fingerprint,
        originals: impl Iterator<Item = &'a Array>,
    ) {
        self.checked.extend(
            originals
                .enumerate()
                .map(|(place, array)| ((window, place), xxh3_64(array.bytes()))),
        );
    }

    /// `stored` is of the mesh's points and cells.
    pub fn note_checked_mesh(&mut self, stored: Fingerprint, mesh: MeshName) {
        self.checked_meshes.insert((stored, mesh));
    }

    /// Notes that a `track` of `part`, which was checked when that was written, goes on in `merged_track`.
    pub fn note_copy(&mut self, part: &Archive, track: usize, merged_track: usize) -> Result<()> {
        for step in part.steps(track) {
            self.note_step(
                merged_track,
                step.number,
                part.manifest.meshes[step.mesh].name,
            );
        }
        for id in part.all_fields(track) {
            let given = self
                .given
                .entry((merged_track, part.key(id).clone()))
                .or_default();
            for (number, location @ (window, place)) in locations(part, id)? {
                let name = window.and(&[place.to_le_bytes()]).0;
                given.insert(number, name);
                self.checked.insert((location, name));
            }
        }
        Ok(())
    }

    /// Fails unless the archive at `path` has all that was given, and leads only to what was checked.
    pub fn read_back(&self, path: &Path) -> Result<()> {
        let archive = Archive::open(path)?;
        let manifest = &archive.manifest;
        self.read_back_meshes(&archive)?;
        self.given
            .par_iter()
            .try_for_each(|((track, key), given)| {
                self.read_back_field(&archive, *track, key, given)
                    .within(|| format!("field {}", key.name))
            })?;
        for file in &manifest.files {
            ensure!(
                self.has_arrays_of(&archive, file),
                Archive,
                "{}: one of its arrays is missing",
                file.name
            );
        }
        let names = manifest
            .files
            .iter()
            .map(|file| &file.name)
            .chain(manifest.attachments.iter().map(|file| &file.name));
        let distinct = names.collect::<HashSet<_>>().len();
        ensure!(
            distinct == manifest.files.len() + manifest.attachments.len(),
            Archive,
            "two files have one name"
        );
        manifest.attachments.par_iter().try_for_each(|attachment| {
            archive
                .copy_attachment(attachment, &mut std::io::sink())
                .within(|| &attachment.name)
        })
    }

    fn read_back_meshes(&self, archive: &Archive) -> Result<()> {
        let manifest = &archive.manifest;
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
            if let MeshStorage::Embedded { points, cells } = &mesh.storage {
                let stored = [
                    points.read(&archive.reader, Kind::Points)?,
                    cells.read(&archive.reader, Kind::Cells)?,
                ];
                let is_checked = self
                    .checked_meshes
                    .contains(&(Fingerprint::of(&stored), mesh.name));
                ensure!(
                    is_checked,
                    Archive,
                    "the mesh {} is not the one that was checked",
                    mesh.name
                );
            }
        }
        Ok(())
    }

    fn read_back_field(
        &self,
        archive: &Archive,
        track: usize,
        key: &FieldKey,
        given: &HashMap<i64, u64>,
    ) -> Result<()> {
        let found = archive
            .find(track, key)
            .map(|id| locations(archive, id))
            .transpose()?
            .unwrap_or_default();
        ensure!(
            found.len() == given.len(),
            Archive,
            "it has {} of its {} steps",
            found.len(),
            given.len()
        );
        for (number, location) in found {
            let is_checked = given
                .get(&number)
                .is_some_and(|&name| self.checked.contains(&(location, name)));
            ensure!(
                is_checked,
                Archive,
                "step {number} does not lead to the values that were checked"
            );
        }
        Ok(())
    }

    /// A part of a file of many steps has the arrays of its own steps only.
    fn has_arrays_of(&self, archive: &Archive, file: &FileRecord) -> bool {
        archive.manifest.outlines[file.outline].slots().all(|slot| {
            let (track, number) = (
                file.tracks[slot.piece as usize],
                slot.step.unwrap_or(file.number),
            );
            let was_given = |key: &FieldKey| {
                self.given
                    .get(&(track, key.clone()))
                    .is_some_and(|steps| steps.contains_key(&number))
            };
            if self.given_meshes.contains_key(&(track, number)) {
                slot.key().is_none_or(was_given)
            } else {
                slot.step.is_some()
            }
        })
    }
}

/// Where the reader finds each step of a field.
fn locations(archive: &Archive, id: FieldId) -> Result<Vec<(i64, Location)>> {
    let runs = 0..archive.record(id).runs.len();
    let windows = runs
        .map(|run| window_fingerprints(archive, (id, run)))
        .collect::<Result<Vec<_>>>()?;
    let locate = |(&number, &(run, window, place)): (_, &(usize, usize, usize))| {
        (number, (windows[run][window], place))
    };
    Ok(archive.addresses[&id].iter().map(locate).collect())
}

fn window_fingerprints(archive: &Archive, id: RunId) -> Result<Vec<Fingerprint>> {
    let (run, reader) = (archive.run(id), &archive.reader);
    let (shared, kind) = match &run.coding {
        Coding::Exact(_) => (Fingerprint::EXACT_RUN, Kind::Exact),
        Coding::Bounded(bounded) => {
            archive.header(id, bounded)?;
            let mut base = None;
            if let Some(record) = &bounded.base {
                let network = Fingerprint::of(&[record.network.read(reader, Kind::Network)?]);
                base = Some(Fingerprint::of_base(
                    network,
                    record.first_output,
                    &record.times,
                ));
            }
            let (header, mesh) = (
                bounded.header.read(reader, Kind::Segment)?,
                archive.manifest.meshes[bounded.mesh].name,
            );
            (Fingerprint::of_bounded_run(&header, mesh, base), Kind::Unit)
        }
    };
    let fingerprint = |window: usize| {
        let units = run.units[window * run.blocks()..][..run.blocks()]
            .iter()
            .map(|unit| unit.read(reader, kind));
        let mut parts = units.collect::<Result<Vec<_>>>()?;
        if let Coding::Exact(hashes) = &run.coding {
            parts.push(hashes[window].to_le_bytes().into());
        }
        Ok(shared.and(&parts))
    };
    (0..run.windows.len()).map(fingerprint).collect()
}
