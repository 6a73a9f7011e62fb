//! The VTK files of an archive.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::format::is_time_index;
use super::record::{FileRecord, KIND, VtkRecord};
use super::{Outline, compare, dataset_kind, dialect, restore};
use crate::error::{Result, ensure};
use crate::format::{Version, record};
use crate::layouts::comparing::Judge;
use crate::layouts::restoring::{Plan, Source};
use crate::layouts::stored::{Files, HasArray, Merging, TimeSource};
use crate::series::{DatasetKind, Mesh, StepRange};

#[derive(Default)]
pub struct VtkFiles {
    record: VtkRecord,
    /// Indices into the record, by what they lead to. Only one that is being built has them.
    outlines: HashMap<Outline, usize>,
    files: HashMap<String, usize>,
    /// For each track, the outline of one of its files.
    track_outlines: HashMap<usize, usize>,
}

impl VtkFiles {
    pub fn parse(bytes: &[u8], version: Version) -> Result<Self> {
        let record: VtkRecord = record::from_bytes(bytes, version)?;
        let mut track_outlines = HashMap::new();
        for file in &record.files {
            let has_pieces = |outline: &Outline| {
                outline
                    .slots()
                    .all(|slot| (slot.piece as usize) < file.tracks.len())
            };
            let is_sound = !file.tracks.is_empty()
                && record.outlines.get(file.outline).is_some_and(has_pieces);
            ensure!(is_sound, Archive, "its manifest contradicts itself");
            track_outlines.extend(file.tracks.iter().map(|&track| (track, file.outline)));
        }
        Ok(Self {
            record,
            track_outlines,
            ..Self::default()
        })
    }

    fn outline_index(&mut self, outline: &Outline) -> usize {
        if let Some(&index) = self.outlines.get(outline) {
            return index;
        }
        let index = self.record.outlines.len();
        self.record.outlines.push(outline.clone());
        self.outlines.insert(outline.clone(), index);
        index
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    pub fn add(&mut self, name: &str, outline: &Outline, number: i64, tracks: Vec<usize>) {
        let outline = self.outline_index(outline);
        self.track_outlines
            .extend(tracks.iter().map(|&track| (track, outline)));
        self.files.insert(name.into(), self.record.files.len());
        self.record.files.push(FileRecord {
            name: name.into(),
            outline,
            number,
            tracks,
        });
    }

    fn outline_of(&self, track: usize) -> Option<&Outline> {
        Some(&self.record.outlines[*self.track_outlines.get(&track)?])
    }
}

impl Files for VtkFiles {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn to_bytes(&self) -> Vec<u8> {
        // Files that share their tracks stand together, and are read and written in batches.
        let mut files = self.record.files.clone();
        files.sort_by_key(|file| (file.tracks[0], file.number));
        record::to_bytes(&VtkRecord {
            outlines: self.record.outlines.clone(),
            files,
        })
    }

    fn validate(&self, has: HasArray) -> Result<()> {
        let has_steps = |file: &FileRecord| {
            file.tracks
                .iter()
                .all(|&track| has(track, file.number, None))
        };
        ensure!(
            self.record.files.iter().all(has_steps),
            Archive,
            "its manifest contradicts itself"
        );
        Ok(())
    }

    fn ensure_complete(&self, has: HasArray) -> Result<()> {
        for file in &self.record.files {
            for slot in self.record.outline(file).slots() {
                let track = file.tracks[slot.piece as usize];
                let number = slot.step.unwrap_or(file.number);
                // A part of a file of many steps has the arrays of its own steps only.
                let is_of_other_part = slot.step.is_some() && !has(track, number, None);
                ensure!(
                    is_of_other_part || has(track, number, slot.key()),
                    Archive,
                    "{}: one of its arrays is missing",
                    file.name
                );
            }
        }
        Ok(())
    }

    fn names(&self) -> Vec<&str> {
        self.record.files.iter().map(|file| &*file.name).collect()
    }

    fn has_track(&self, track: usize) -> bool {
        self.track_outlines.contains_key(&track)
    }

    fn time_source(&self, track: usize, attached: &[&str]) -> TimeSource {
        if self.outline_of(track).is_some_and(Outline::gives_times) {
            TimeSource::Files
        } else if attached.iter().map(Path::new).any(is_time_index) {
            TimeSource::Elsewhere
        } else {
            TimeSource::Nowhere
        }
    }

    fn in_current_order(&self, track: usize, mesh: Arc<Mesh>) -> Result<Arc<Mesh>> {
        match self.outline_of(track) {
            Some(outline) => dialect::in_current_order(mesh, outline),
            None => Ok(mesh),
        }
    }

    fn dataset_kind(&self, track: usize, mesh: &Mesh) -> Result<DatasetKind> {
        match self.outline_of(track) {
            Some(outline) => dataset_kind::of_file(outline, mesh),
            None => Ok(DatasetKind::of_mesh(mesh)),
        }
    }

    fn merge(&mut self, part: &dyn Files, merging: &Merging) -> Result<bool> {
        let part = Self::parse(&part.to_bytes(), Version::CURRENT)?.record;
        let before = self.record.files.len();
        // Another part may have met damage in a file of many steps, and attached all of it.
        for file in part
            .files
            .iter()
            .filter(|file| !merging.attached.contains(&file.name))
        {
            let outline = part.outline(file);
            let tracks: Vec<_> = file
                .tracks
                .iter()
                .map(|&track| merging.tracks[track])
                .collect();
            let Some(&known) = self.files.get(&file.name) else {
                self.add(&file.name, outline, file.number, tracks);
                continue;
            };
            let known = &self.record.files[known];
            let may_repeat = outline.is_combined() || merging.is_repeated[file.tracks[0]];
            let is_same =
                self.record.outline(known).says_the_same_as(outline) && known.tracks == tracks;
            ensure!(
                may_repeat && is_same,
                Input,
                "its {} differs from that of another part",
                file.name
            );
        }
        Ok(self.record.files.len() > before)
    }

    fn compare(&self, steps: StepRange, judge: &mut dyn Judge) -> Result<()> {
        compare::compare(&self.record, steps, judge)
    }

    fn plan<'a>(&'a self, source: &'a dyn Source) -> Result<Plan<'a>> {
        restore::plan(&self.record, source)
    }
}
