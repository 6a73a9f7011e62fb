//! Copies one part after another into the merged archive.

use std::collections::{HashMap, HashSet};

use super::descriptions;
use super::names::MergedNames;
use super::part::Reopener;
use super::repeats::{copies_to_keep, has_own_attachment, have_same_values};
use super::tracks;
use super::trees::Trees;
use crate::archive::compress::relative_to_archive;
use crate::archive::copier::Copier;
use crate::archive::ledger::{Fingerprint, Ledger};
use crate::archive::packer::Packer;
use crate::archive::read::{Archive, Stored, Track, some_of};
use crate::archive::store::Store;
use crate::cancel::Cancel;
use crate::disk::Input;
use crate::error::{Result, ensure};
use crate::fit::mesh::EncodedMesh;
use crate::format::{
    AttachmentStorage, Contents, Kind, Manifest, MeshName, MeshRecord, MeshStorage, TrackRecord,
};
use crate::layouts::{self, Files, Merging};
use crate::series::Scalar;

/// The part that a merged track began in, and its index there.
#[derive(Clone)]
struct Beginning {
    part: usize,
    track: usize,
}

pub struct Merger<'a> {
    reopener: Reopener<'a>,
    store: Store,
    ledger: Ledger,
    merged: Manifest,
    layouts: Vec<Box<dyn Files>>,
    names: MergedNames,
    trees: Trees,
    beginnings: Vec<Beginning>,
    /// The index of each merged mesh.
    meshes: HashMap<(MeshName, Vec<Scalar>), usize>,
    /// The tracks of each series that came from the parts before the current one.
    earlier_tracks: HashMap<String, Vec<usize>>,
}

impl<'a> Merger<'a> {
    pub fn new(store: Store, reopener: Reopener<'a>) -> Result<Self> {
        Ok(Self {
            store,
            ledger: Ledger::default(),
            merged: Manifest {
                model: reopener.parts[0].manifest.model,
                description: descriptions::description(reopener.parts)?,
                makers: descriptions::makers(reopener.parts),
                ..Manifest::default()
            },
            layouts: Vec::new(),
            names: MergedNames::new(reopener.parts, &copies_to_keep(&reopener)?)?,
            reopener,
            trees: Trees::default(),
            beginnings: Vec::new(),
            meshes: HashMap::new(),
            earlier_tracks: HashMap::new(),
        })
    }

    fn earlier_tracks_of(&self, series: &str) -> &[usize] {
        self.earlier_tracks.get(series).map_or(&[], Vec::as_slice)
    }

    pub fn finish(mut self, cancel: &Cancel) -> Result<()> {
        self.merged.layouts = self.layouts.iter().map(|files| files.to_record()).collect();
        let results = self.layouts.iter().flat_map(|files| files.names());
        let attached = self.merged.attached_files().map(|file| file.name.clone());
        let files = results.map(String::from).chain(attached).collect();
        self.merged.tree = self.trees.finish(&files);
        let read_back = |written: &_| self.ledger.read_back(written);
        self.store
            .finish(&Contents::Results(self.merged), read_back, || {
                cancel.check()
            })
    }

    /// `index` is the part's place among all the parts.
    pub fn add(&mut self, part: &Archive, index: usize) -> Result<()> {
        let stored = part.stored();
        let is_batch = self.reopener.parts[index].is_batch;
        self.ensure_same_run(&stored.manifest, is_batch)?;
        let mut meshes = Vec::new();
        for mesh in 0..stored.manifest.meshes.len() {
            meshes.push(self.add_mesh(part, mesh)?);
        }
        // A twin's values are only nearly the same, which will not do for a guide.
        let entangled = tracks::with_dependencies(&stored.manifest);
        let twins = part.tracks().map(|track| {
            if entangled.contains(&track.index) {
                return Ok(None);
            }
            self.twin(part, track, &meshes)
        });
        let mut twins = twins.collect::<Result<Vec<_>>>()?;
        // A part with nothing else of its own merely overlaps.
        if !twins.contains(&None) && !has_own_attachment(self.reopener.parts, index) {
            twins.fill(None);
        }
        let tracks = self.add_tracks(stored, index, &meshes, &twins)?;
        self.add_files(stored, &tracks, &twins, is_batch)?;
        self.trees.add(stored, index, &self.names);
        self.add_attachments(stored, index)
    }

    fn ensure_same_run(&self, part: &Manifest, is_batch: bool) -> Result<()> {
        let merged = &self.merged;
        ensure!(
            part.model == merged.model,
            Input,
            "its model is {}, but the other parts' is {}",
            part.model,
            merged.model
        );
        let is_known = |track: &TrackRecord| self.earlier_tracks.contains_key(&track.series);
        ensure!(
            is_batch
                || merged.tracks.is_empty()
                || part.tracks.is_empty()
                || part.tracks.iter().any(is_known),
            Input,
            "it is not of the same run: its tracks are {}, the other parts' {}",
            some_of(&part.track_names()),
            some_of(&merged.track_names())
        );
        Ok(())
    }

    fn embed(&mut self, record: &MeshRecord, mesh: EncodedMesh) -> Result<MeshStorage> {
        self.ledger
            .note_checked_mesh(Fingerprint::of(&[&mesh.points, &mesh.cells]), record.name);
        Ok(MeshStorage::Embedded {
            points: self.store.put(Kind::Points, mesh.points)?,
            cells: self.store.put(Kind::Cells, mesh.cells)?,
        })
    }

    /// How the merged archive will have a mesh of `part`.
    fn storage_for(&mut self, part: &Archive, index: usize) -> Result<MeshStorage> {
        let stored = part.stored();
        let record = &stored.manifest.meshes[index];
        let reference = match &record.storage {
            MeshStorage::Reference(reference) => reference,
            MeshStorage::Embedded { points, cells } => {
                let mesh = EncodedMesh {
                    points: points.read(&stored.reader, Kind::Points)?,
                    cells: cells.read(&stored.reader, Kind::Cells)?,
                };
                return self.embed(record, mesh);
            }
        };
        let file = part.mesh_path(reference);
        let replaced = self.store.path().canonicalize().ok();
        // The output is about to take the place of the file that has the mesh.
        if replaced.is_some() && file.canonicalize().ok() == replaced {
            return self.embed(record, EncodedMesh::new(&*part.stored_mesh(index)?)?);
        }
        let from_output = relative_to_archive(&file, self.store.path());
        Ok(MeshStorage::Reference(
            from_output.unwrap_or(reference.clone()),
        ))
    }

    /// Returns its index in the merged archive.
    fn add_mesh(&mut self, part: &Archive, index: usize) -> Result<usize> {
        let record = &part.stored().manifest.meshes[index];
        // A record does not say the types of a grid's axes.
        let scalars = match record.point_type {
            Some(scalar) => vec![scalar],
            None => part.stored_mesh(index)?.points().scalars(),
        };
        let key = (record.name, scalars);
        let Some(&known) = self.meshes.get(&key) else {
            self.meshes.insert(key, self.merged.meshes.len());
            let storage = self.storage_for(part, index)?;
            self.merged.meshes.push(MeshRecord {
                storage,
                ..record.clone()
            });
            return Ok(self.merged.meshes.len() - 1);
        };
        // A part that holds the mesh outranks one that refers to it, perhaps in that very part.
        if self.merged.meshes[known].reference().is_some()
            && let storage @ MeshStorage::Embedded { .. } = self.storage_for(part, index)?
        {
            self.merged.meshes[known].storage = storage;
        }
        Ok(known)
    }

    /// The merged track that already has all of this one, if it is a static part.
    fn twin(&self, part: &Archive, track: Track, meshes: &[usize]) -> Result<Option<usize>> {
        let [ours] = track.steps() else {
            return Ok(None);
        };
        let is_alike = |known: &&usize| match &self.merged.tracks[**known].steps[..] {
            [theirs] => theirs.number == ours.number && theirs.mesh == meshes[ours.mesh],
            _ => false,
        };
        let namesakes = self.earlier_tracks_of(&track.record().series);
        let Some(&known) = namesakes.iter().find(is_alike) else {
            return Ok(None);
        };
        let beginning = &self.beginnings[known];
        let earlier = self.reopener.open(beginning.part)?;
        let their_track = earlier.stored().track(beginning.track);
        Ok(have_same_values((&earlier, their_track), (part, track))?.then_some(known))
    }

    /// The track's record, once its blobs and meshes are those of the merged archive.
    fn copy_track(
        &mut self,
        copier: &mut Copier,
        track: Track,
        meshes: &[usize],
    ) -> Result<TrackRecord> {
        let mut record = track.record().clone();
        for step in &mut record.steps {
            step.mesh = meshes[step.mesh];
        }
        for run in record.runs_mut() {
            copier.run(&mut self.store, run)?;
            if let Some(bounded) = run.bounded_mut() {
                bounded.mesh = meshes[bounded.mesh];
            }
        }
        Ok(record)
    }

    /// Returns the index of each in the merged archive.
    fn add_tracks(
        &mut self,
        part: &Stored,
        index: usize,
        meshes: &[usize],
        twins: &[Option<usize>],
    ) -> Result<Vec<usize>> {
        let earlier = self.merged.tracks.len();
        let mut seen_series = HashSet::new();
        let mut joined = HashMap::new();
        let mut copier = Copier::new(part);
        for track in part.tracks().filter(|track| twins[track.index].is_none()) {
            let record = self.copy_track(&mut copier, track, meshes)?;
            // Only a series' first track in the part has to carry on from the parts before.
            let is_first = seen_series.insert(record.series.clone());
            let namesakes = self.earlier_tracks_of(&record.series);
            let mut predecessor = tracks::predecessor(&self.merged, &record, namesakes)?;
            if let Some(known) = predecessor.filter(|_| is_first) {
                let known = &self.merged.tracks[known];
                if !self.reopener.parts[index].is_batch {
                    tracks::ensure_same_mesh(&self.merged, known, &record)?;
                } else if !tracks::have_same_cells(&self.merged, known, &record) {
                    // A batch begins wherever the solver had got to, so also where it remeshes.
                    predecessor = None;
                }
            }
            let place = tracks::join(&mut self.merged, record, predecessor.filter(|_| is_first))?;
            let beginning = Beginning {
                part: index,
                track: track.index,
            };
            self.beginnings.resize(self.merged.tracks.len(), beginning);
            self.ledger.note_copy(track, place.track)?;
            joined.insert(track.index, place);
        }
        for (new, track) in self.merged.tracks.iter().enumerate().skip(earlier) {
            let namesakes = self.earlier_tracks.entry(track.series.clone());
            namesakes.or_default().push(new);
        }
        tracks::renumber_sources(&mut self.merged, &part.manifest, &joined);
        let merged_index =
            |(track, twin): (usize, &Option<usize>)| twin.unwrap_or_else(|| joined[&track].track);
        Ok(twins.iter().enumerate().map(merged_index).collect())
    }

    fn add_files(
        &mut self,
        part: &Stored,
        tracks: &[usize],
        twins: &[Option<usize>],
        is_batch: bool,
    ) -> Result<()> {
        let merging = Merging {
            tracks,
            is_repeated: &Vec::from_iter(twins.iter().map(Option::is_some)),
            attached: &self.names.attachments(),
            is_batch,
        };
        let mut has_new_files = false;
        for files in &part.layouts {
            has_new_files |= layouts::merge_into(&mut self.layouts, &**files, &merging)?;
        }
        // Parts of one combined file each counted all of it.
        if has_new_files {
            let attached = part.manifest.attached_files().map(|file| file.bytes);
            let result_bytes = attached.fold(part.manifest.input_bytes, u64::saturating_sub);
            self.merged.input_bytes = self.merged.input_bytes.saturating_add(result_bytes);
        }
        Ok(())
    }

    /// Small ones are packed afresh, since their packs may hold copies that are not kept.
    fn add_attachments(&mut self, part: &Stored, index: usize) -> Result<()> {
        let hashes = &self.reopener.parts[index].hashes;
        let mut small = Vec::new();
        let mut copier = Copier::new(part);
        for (attachment, &hash) in part.manifest.attachments.iter().zip(hashes) {
            let Some(name) = self.names.attachment(index, &attachment.name) else {
                continue;
            };
            let mut attachment = attachment.clone();
            // Under another name, an index may no longer lead to its files.
            attachment.is_index &= attachment.name == name;
            attachment.name = name.into();
            self.ledger.note_attachment(name.into(), hash);
            if attachment.is_file() {
                self.merged.input_bytes = self.merged.input_bytes.saturating_add(attachment.bytes);
            }
            let AttachmentStorage::Chunks { chunks, .. } = &mut attachment.storage else {
                small.push(attachment);
                continue;
            };
            for chunk in chunks {
                copier.blob(&mut self.store, chunk, Kind::Attachment)?;
            }
            self.merged.attachments.push(attachment);
        }
        let mut packer = Packer::new(&mut self.store, &mut self.merged, &part.cancel, usize::MAX);
        for attachment in small {
            let mut bytes = Vec::new();
            part.copy_attachment(&attachment, &mut bytes)?;
            packer.add(
                &attachment.name,
                attachment.is_index,
                &Input::from_bytes(bytes),
            )?;
        }
        packer.finish()
    }
}
