//! Joins archives of different steps of one run, copying their sections as they are.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::compress::relative_to_archive;
use super::manifest::{Blob, Coding, Contents, FileRecord, Manifest, MeshStorage, Track};
use super::store::Store;
use super::{Archive, Summary};
use crate::container::Kind;
use crate::error::{Context, Result, bail, ensure};

/// Joins `parts`, which `compress` made from different steps of the same input.
pub fn merge(parts: &[PathBuf], output: &Path, overwrite: bool) -> Result<Summary> {
    let mut manifests =
        parts.iter().map(|path| Ok((path, Archive::open(path)?.manifest))).collect::<Result<Vec<_>>>()?;
    manifests.sort_by_key(|(_, manifest)| manifest.tracks.iter().map(|track| track.steps[0].number).min());
    ensure!(!parts.is_empty(), Usage, "there are no parts to merge");
    let mut merger = Merger {
        store: Store::create(output, overwrite, parts)?,
        merged: Manifest { model: manifests[0].1.model, ..Manifest::default() },
        files: HashMap::new(),
    };
    for (path, _) in manifests {
        // One at a time, since there may be more parts than a process may have files open.
        merger.add(&Archive::open(path)?).in_file(path)?;
    }
    let Merger { store, mut merged, .. } = merger;
    merged.files.sort_by_key(|file| (file.tracks[0], file.number));
    store.finish(&Contents::Results(merged), || Ok(()))?;
    Ok(Archive::open(output)?.summary())
}

struct Merger {
    store: Store,
    merged: Manifest,
    /// The index of each file's record.
    files: HashMap<String, usize>,
}

impl Merger {
    fn add(&mut self, part: &Archive) -> Result<()> {
        let mut manifest = part.manifest.clone();
        ensure!(
            manifest.model == self.merged.model,
            Input,
            "its model is {}, but the other parts' is {}",
            manifest.model,
            self.merged.model
        );
        let shares_series =
            manifest.tracks.iter().any(|track| self.merged.tracks.iter().any(|known| known.series == track.series));
        ensure!(
            shares_series || self.merged.tracks.is_empty(),
            Input,
            "it is not of the same run: its tracks are {}, the other parts' {}",
            manifest.track_names().join(", "),
            self.merged.track_names().join(", ")
        );
        let mut copies = HashMap::new();
        let mut copy = |store: &mut Store, blob: &mut Blob, kind: Kind| {
            if !copies.contains_key(blob) {
                copies.insert(blob.clone(), store.put(kind, blob.read(&part.reader, kind)?)?);
            }
            *blob = copies[blob].clone();
            Ok::<_, crate::Error>(())
        };

        let mut meshes = Vec::new();
        for mut mesh in manifest.meshes {
            let known = self
                .merged
                .meshes
                .iter()
                .position(|known| (known.name, known.point_type) == (mesh.name, mesh.point_type));
            // A part that holds the mesh outranks one that refers to it, perhaps in that very part.
            let is_better = known.is_none_or(|known| {
                matches!(
                    (&self.merged.meshes[known].storage, &mesh.storage),
                    (MeshStorage::Reference(_), MeshStorage::Embedded { .. })
                )
            });
            meshes.push(known.unwrap_or(self.merged.meshes.len()));
            match &mut mesh.storage {
                _ if !is_better => continue,
                MeshStorage::Embedded { points, cells } => copy(&mut self.store, points, Kind::Points)
                    .and_then(|()| copy(&mut self.store, cells, Kind::Cells))?,
                MeshStorage::Reference(file) => {
                    *file =
                        relative_to_archive(&part.path.with_file_name(&file), self.store.path()).unwrap_or(file.clone())
                }
            }
            match known {
                Some(known) => self.merged.meshes[known] = mesh,
                None => self.merged.meshes.push(mesh),
            }
        }
        let (mut tracks, earlier) = (Vec::new(), self.merged.tracks.len());
        let mut seen = Vec::new();
        for mut track in manifest.tracks {
            track.steps.iter_mut().for_each(|step| step.mesh = meshes[step.mesh]);
            for run in track.fields.iter_mut().flat_map(|field| &mut field.runs) {
                run.blobs_mut().into_iter().try_for_each(|(blob, kind)| copy(&mut self.store, blob, kind))?;
                if let Coding::Bounded(bounded) = &mut run.coding {
                    bounded.mesh = meshes[bounded.mesh];
                }
            }
            // Only a series' first track in the part has to carry on from the parts before.
            let is_first = !seen.contains(&track.series);
            seen.push(track.series.clone());
            tracks.push(self.add_track(track, earlier, is_first)?);
        }

        let mut repeated_bytes = 0;
        for mut attachment in std::mem::take(&mut manifest.attachments) {
            match self.merged.attachments.iter().find(|known| known.name == attachment.name) {
                Some(known) if known.hash == attachment.hash => repeated_bytes += attachment.bytes,
                Some(_) => bail!(Input, "its {} differs from that of the other parts", attachment.name),
                None => {
                    attachment
                        .chunks
                        .iter_mut()
                        .try_for_each(|chunk| copy(&mut self.store, chunk, Kind::Attachment))?;
                    self.merged.attachments.push(attachment);
                }
            }
        }
        let mut outline = |outline| {
            self.merged.outlines.iter().position(|known| *known == outline).unwrap_or_else(|| {
                self.merged.outlines.push(outline);
                self.merged.outlines.len() - 1
            })
        };
        let outlines: Vec<_> = manifest.outlines.into_iter().map(&mut outline).collect();
        let before = self.merged.files.len();
        for file in manifest.files {
            self.add_file(FileRecord {
                outline: outlines[file.outline],
                tracks: file.tracks.iter().map(|&track| tracks[track]).collect(),
                ..file
            })?;
        }
        // Parts of one combined file each counted all of it.
        if self.merged.files.len() > before {
            self.merged.input_bytes =
                self.merged.input_bytes.saturating_add(manifest.input_bytes.saturating_sub(repeated_bytes));
        }
        Ok(())
    }

    /// `earlier` counts the tracks that came from other parts.
    fn add_track(&mut self, track: Track, earlier: usize, must_carry_on: bool) -> Result<usize> {
        let Manifest { tracks, meshes, .. } = &mut self.merged;
        let kin: Vec<_> = (0..earlier).filter(|&known| tracks[known].series == track.series).collect();
        if let Some(step) =
            track.steps.iter().find(|step| kin.iter().any(|&known| tracks[known].step(step.number).is_some()))
        {
            bail!(Input, "it overlaps another part: both have step {} of {}", step.number, track.series);
        }
        let Some(&index) = kin.last().filter(|_| must_carry_on) else {
            tracks.push(track);
            return Ok(tracks.len() - 1);
        };
        let known = &mut tracks[index];
        let (theirs, ours) = (known.steps[0].mesh, track.steps[0].mesh);
        let is_same = theirs == ours
            || (meshes[theirs].name.cells_hash == meshes[ours].name.cells_hash && (known.moves() || track.moves()));
        ensure!(
            is_same,
            Input,
            "its mesh of {} is {}, but the part before ends on {}",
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

    fn add_file(&mut self, file: FileRecord) -> Result<()> {
        if let Some(&known) = self.files.get(&file.name) {
            let (known, is_combined) =
                (&self.merged.files[known], self.merged.outlines[file.outline].slots().any(|slot| slot.step.is_some()));
            ensure!(
                is_combined && (known.outline, &known.tracks) == (file.outline, &file.tracks),
                Input,
                "its {} differs from that of another part",
                file.name
            );
            return Ok(());
        }
        self.files.insert(file.name.clone(), self.merged.files.len());
        self.merged.files.push(file);
        Ok(())
    }
}
