//! Joins archives of different steps of one run, copying their sections as they are.

mod repeats;
mod times;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::compress::{encode_mesh, relative_to_archive};
use super::ledger::{Fingerprint, Ledger};
use super::manifest::{Blob, Coding, Contents, FileRecord, Manifest, MeshStorage, Track};
use super::store::Store;
use super::{Archive, Summary};
use crate::container::Kind;
use crate::error::{Context, Result, bail, ensure};
use crate::numeric::in_default_mode;

struct Part<'a> {
    path: &'a Path,
    manifest: Manifest,
}

/// Joins `parts`, which `compress` made from different steps of the same input.
pub fn merge(parts: &[PathBuf], output: &Path, overwrite: bool) -> Result<Summary> {
    in_default_mode(|| merge_files(parts, output, overwrite))
}

fn merge_files(paths: &[PathBuf], output: &Path, overwrite: bool) -> Result<Summary> {
    ensure!(!paths.is_empty(), Usage, "there are no parts to merge");
    let mut parts = Vec::new();
    for path in paths {
        parts.push(Part {
            path,
            manifest: Archive::open(path)?.manifest,
        });
    }
    // Every part has the static tracks, so the earliest step alone does not order them.
    parts.sort_by_cached_key(|part| {
        BTreeSet::from_iter(
            part.manifest
                .tracks
                .iter()
                .map(|track| track.steps[0].number),
        )
    });
    times::ensure_one_clock(&parts)?;
    let mut merger = Merger {
        store: Store::create(output, overwrite, paths)?,
        ledger: Ledger::default(),
        merged: Manifest {
            model: parts[0].manifest.model,
            ..Manifest::default()
        },
        kept_copies: repeats::copies_to_keep(&parts)?,
        files: HashMap::new(),
        origins: Vec::new(),
    };
    for (index, part) in parts.iter().enumerate() {
        // One at a time, since there may be more parts than a process may have files open.
        merger
            .add(&Archive::open(part.path)?, index)
            .in_file(part.path)?;
    }
    let Merger {
        store,
        ledger,
        mut merged,
        ..
    } = merger;
    merged
        .files
        .sort_by_key(|file| (file.tracks[0], file.number));
    store.finish(
        &Contents::Results(merged),
        |written| ledger.read_back(written),
        || Ok(()),
    )?;
    Ok(Archive::open(output)?.summary())
}

struct Merger {
    store: Store,
    ledger: Ledger,
    merged: Manifest,
    kept_copies: repeats::KeptCopies,
    /// The index of each file's record.
    files: HashMap<String, usize>,
    /// The part that each track began in, and its index there.
    origins: Vec<(PathBuf, usize)>,
}

impl Merger {
    fn add(&mut self, part: &Archive, index: usize) -> Result<()> {
        let (manifest, merged) = (&part.manifest, &self.merged);
        ensure!(
            manifest.model == merged.model,
            Input,
            "its model is {}, but the other parts' is {}",
            manifest.model,
            merged.model
        );
        let shares_series = manifest.tracks.iter().any(|track| {
            merged
                .tracks
                .iter()
                .any(|known| known.series == track.series)
        });
        ensure!(
            shares_series || merged.tracks.is_empty() || manifest.tracks.is_empty(),
            Input,
            "it is not of the same run: its tracks are {}, the other parts' {}",
            manifest.track_names().join(", "),
            merged.track_names().join(", ")
        );
        let meshes = (0..manifest.meshes.len())
            .map(|mesh| self.add_mesh(part, mesh))
            .collect::<Result<Vec<_>>>()?;
        let mut twins = (0..manifest.tracks.len())
            .map(|track| self.twin(part, track, &meshes))
            .collect::<Result<Vec<_>>>()?;
        // A part with nothing else of its own merely overlaps.
        if !twins.contains(&None) && self.kept_copies.keys().all(|(source, _)| *source != index) {
            twins.fill(None);
        }
        let tracks = self.add_tracks(part, &meshes, &twins)?;
        self.add_files(part, &tracks, &twins)?;
        self.add_attachments(part, index)
    }

    fn copy(&mut self, part: &Archive, blob: &Blob, kind: Kind) -> Result<Blob> {
        self.store.put(kind, blob.read(&part.reader, kind)?)
    }

    /// Returns its index in the merged archive.
    fn add_mesh(&mut self, part: &Archive, index: usize) -> Result<usize> {
        let mut mesh = part.manifest.meshes[index].clone();
        let meshes = &self.merged.meshes;
        let known = meshes
            .iter()
            .position(|known| (known.name, known.point_type) == (mesh.name, mesh.point_type));
        if let Some(known) =
            known.filter(|&known| matches!(meshes[known].storage, MeshStorage::Embedded { .. }))
        {
            return Ok(known);
        }
        let replaced = self.store.path().canonicalize().ok();
        let [points, cells] = match &mut mesh.storage {
            MeshStorage::Embedded { points, cells } => [
                points.read(&part.reader, Kind::Points)?,
                cells.read(&part.reader, Kind::Cells)?,
            ],
            // The output is about to take the place of the file that has the mesh.
            MeshStorage::Reference(file)
                if replaced.is_some() && part.mesh_path(file).canonicalize().ok() == replaced =>
            {
                encode_mesh(&*part.stored_mesh(index)?)?
            }
            MeshStorage::Reference(file) => {
                *file = relative_to_archive(&part.mesh_path(file), self.store.path())
                    .unwrap_or(file.clone());
                self.merged.meshes.extend(known.is_none().then_some(mesh));
                return Ok(known.unwrap_or(self.merged.meshes.len() - 1));
            }
        };
        self.ledger
            .note_checked_mesh(Fingerprint::of(&[&points, &cells]), mesh.name);
        mesh.storage = MeshStorage::Embedded {
            points: self.store.put(Kind::Points, points)?,
            cells: self.store.put(Kind::Cells, cells)?,
        };
        // A part that holds the mesh outranks one that refers to it, perhaps in that very part.
        match known {
            Some(known) => self.merged.meshes[known] = mesh,
            None => self.merged.meshes.push(mesh),
        }
        Ok(known.unwrap_or(self.merged.meshes.len() - 1))
    }

    /// The merged track that already has all of this one, if it is a static part.
    fn twin(&self, part: &Archive, track: usize, meshes: &[usize]) -> Result<Option<usize>> {
        let Track { series, steps, .. } = &part.manifest.tracks[track];
        let is_alike = |known: &Track| match (&known.steps[..], &steps[..]) {
            ([theirs], [ours]) => {
                known.series == *series
                    && (theirs.number, theirs.mesh) == (ours.number, meshes[ours.mesh])
            }
            _ => false,
        };
        let Some(known) = self.merged.tracks.iter().position(is_alike) else {
            return Ok(None);
        };
        let (path, their_track) = &self.origins[known];
        Ok(
            repeats::have_same_values((&Archive::open(path)?, *their_track), (part, track))?
                .then_some(known),
        )
    }

    /// Returns the index of each in the merged archive.
    fn add_tracks(
        &mut self,
        part: &Archive,
        meshes: &[usize],
        twins: &[Option<usize>],
    ) -> Result<Vec<usize>> {
        let (mut indices, earlier) = (Vec::new(), self.merged.tracks.len());
        // Fields share their coordinate networks.
        let (mut copies, mut seen) = (HashMap::<Blob, Blob>::new(), HashSet::new());
        for (index, track) in part.manifest.tracks.iter().enumerate() {
            if let Some(twin) = twins[index] {
                indices.push(twin);
                continue;
            }
            let mut track = track.clone();
            track
                .steps
                .iter_mut()
                .for_each(|step| step.mesh = meshes[step.mesh]);
            for run in track.fields.iter_mut().flat_map(|field| &mut field.runs) {
                for (blob, kind) in run.blobs_mut() {
                    if !copies.contains_key(blob) {
                        copies.insert(blob.clone(), self.copy(part, blob, kind)?);
                    }
                    *blob = copies[blob].clone();
                }
                if let Coding::Bounded(bounded) = &mut run.coding {
                    bounded.mesh = meshes[bounded.mesh];
                }
            }
            // Only a series' first track in the part has to carry on from the parts before.
            let is_first = seen.insert(track.series.clone());
            let merged_index = self.add_track(track, earlier, is_first)?;
            self.origins
                .resize(self.merged.tracks.len(), (part.path.clone(), index));
            self.ledger.note_copy(part, index, merged_index)?;
            indices.push(merged_index);
        }
        Ok(indices)
    }

    fn add_attachments(&mut self, part: &Archive, index: usize) -> Result<()> {
        for attachment in &part.manifest.attachments {
            let Some(name) = self.kept_copies.get(&(index, attachment.name.clone())) else {
                continue;
            };
            let mut attachment = attachment.clone();
            attachment.name = name.clone();
            for chunk in &mut attachment.chunks {
                *chunk = self.copy(part, chunk, Kind::Attachment)?;
            }
            self.merged.input_bytes = self.merged.input_bytes.saturating_add(attachment.bytes);
            self.merged.attachments.push(attachment);
        }
        Ok(())
    }

    fn add_files(
        &mut self,
        part: &Archive,
        tracks: &[usize],
        twins: &[Option<usize>],
    ) -> Result<()> {
        let manifest = &part.manifest;
        let mut outlines = Vec::new();
        for outline in &manifest.outlines {
            let known = self
                .merged
                .outlines
                .iter()
                .position(|known| known == outline);
            outlines.push(known.unwrap_or(self.merged.outlines.len()));
            self.merged
                .outlines
                .extend(known.is_none().then(|| outline.clone()));
        }
        let before = self.merged.files.len();
        let attached: HashSet<_> = self.kept_copies.values().cloned().collect();
        // Another part may have met damage in a file of many steps, and stored all of it byte for byte.
        for file in &manifest.files {
            if !attached.contains(&file.name) {
                let may_repeat = manifest.outlines[file.outline].is_combined()
                    || twins[file.tracks[0]].is_some();
                let tracks = file.tracks.iter().map(|&track| tracks[track]).collect();
                self.add_file(
                    FileRecord {
                        outline: outlines[file.outline],
                        tracks,
                        ..file.clone()
                    },
                    may_repeat,
                )?;
            }
        }
        // Parts of one combined file each counted all of it.
        if self.merged.files.len() > before {
            let result_bytes = manifest
                .attachments
                .iter()
                .fold(manifest.input_bytes, |rest, file| {
                    rest.saturating_sub(file.bytes)
                });
            self.merged.input_bytes = self.merged.input_bytes.saturating_add(result_bytes);
        }
        Ok(())
    }

    /// `earlier` counts the tracks that came from other parts.
    fn add_track(&mut self, track: Track, earlier: usize, must_carry_on: bool) -> Result<usize> {
        let Manifest { tracks, meshes, .. } = &mut self.merged;
        let kin: Vec<_> = (0..earlier)
            .filter(|&known| tracks[known].series == track.series)
            .collect();
        if let Some(step) = track.steps.iter().find(|step| {
            kin.iter()
                .any(|&known| tracks[known].step(step.number).is_some())
        }) {
            bail!(
                Input,
                "it overlaps another part: both have step {} of {}",
                step.number,
                track.series
            );
        }
        let Some(&index) = kin.last().filter(|_| must_carry_on) else {
            tracks.push(track);
            return Ok(tracks.len() - 1);
        };
        let known = &mut tracks[index];
        let (theirs, ours) = (known.steps[0].mesh, track.steps[0].mesh);
        let is_same = theirs == ours
            || (meshes[theirs].name.cells_hash == meshes[ours].name.cells_hash
                && (known.moves() || track.moves()));
        ensure!(
            is_same,
            Input,
            "its mesh of {} is {}, but the part before ends on {}; if the run remeshes just there, make one part of both sides",
            track.series,
            meshes[ours].name,
            meshes[theirs].name
        );
        known.steps.extend(track.steps);
        known.steps.sort_by_key(|step| step.number);
        if known.faces.is_empty() {
            known.faces = track.faces;
        }
        for field in track.fields {
            match known.fields.iter_mut().find(|known| known.key == field.key) {
                Some(known) if known.bound == field.bound => known.runs.extend(field.runs),
                // The default is never looser than 0.1%, so that holds for both.
                Some(known) if known.bound.plain() == field.bound.plain() => {
                    known.bound = known.bound.plain();
                    known.runs.extend(field.runs);
                }
                Some(known) => bail!(
                    Input,
                    "its bound on {} is {}, but the other parts' is {}",
                    field.key.name,
                    field.bound,
                    known.bound
                ),
                None => known.fields.push(field),
            }
        }
        Ok(index)
    }

    fn add_file(&mut self, file: FileRecord, may_repeat: bool) -> Result<()> {
        if let Some(&known) = self.files.get(&file.name) {
            let known = &self.merged.files[known];
            ensure!(
                may_repeat && (known.outline, &known.tracks) == (file.outline, &file.tracks),
                Input,
                "its {} differs from that of another part",
                file.name
            );
            return Ok(());
        }
        self.files
            .insert(file.name.clone(), self.merged.files.len());
        self.merged.files.push(file);
        Ok(())
    }
}
