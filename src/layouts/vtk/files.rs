//! The VTK files of an archive.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::format::is_time_index;
use super::record::{FileRecord, KIND, VtkRecord, stored_key};
use super::stored_name::pattern_of;
use super::{Outline, compare, dataset_kind, dialect, restore};
use crate::disk::FreeNames;
use crate::error::{Result, ensure};
use crate::format::{TrackRecord, Version, record};
use crate::layouts::comparing::Judge;
use crate::layouts::restoring::{Plan, Source};
use crate::layouts::resuming::StoredSeries;
use crate::layouts::stored::{Files, HasArray, Merging, TimeSource};
use crate::series::pieces::{Cut, Region};
use crate::series::{DatasetKind, Mesh, StepRange};

/// A [`FileRecord`] with its outline and cuts in place of their indices.
pub struct NewFile<'a> {
    pub name: &'a str,
    pub outline: &'a Outline,
    pub number: i64,
    pub tracks: Vec<usize>,
    pub cuts: Vec<&'a Cut>,
}

/// The index of `item` in `items`, to which it is added unless `known` has it.
fn index_of<T: Clone + Eq + Hash>(
    item: &T,
    items: &mut Vec<T>,
    known: &mut HashMap<T, usize>,
) -> usize {
    if let Some(&index) = known.get(item) {
        return index;
    }
    known.insert(item.clone(), items.len());
    items.push(item.clone());
    items.len() - 1
}

#[derive(Default)]
pub struct VtkFiles {
    record: VtkRecord,
    /// Indices into the record, by what they lead to. Only one that is being built has them.
    outlines: HashMap<Outline, usize>,
    cuts: HashMap<Cut, usize>,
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
            let has_cuts = file.cuts.len() == file.tracks.len()
                && file.cuts.iter().all(|&cut| cut < record.cuts.len());
            let is_sound = !file.tracks.is_empty()
                && (has_cuts || file.cuts.is_empty())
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

    pub fn has_file(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    pub fn add(&mut self, file: NewFile) {
        let record = &mut self.record;
        let outline = index_of(file.outline, &mut record.outlines, &mut self.outlines);
        let cut_index = |&cut: &&Cut| index_of(cut, &mut record.cuts, &mut self.cuts);
        let cuts = file.cuts.iter().map(cut_index).collect();
        self.track_outlines
            .extend(file.tracks.iter().map(|&track| (track, outline)));
        self.files.insert(file.name.into(), record.files.len());
        record.files.push(FileRecord {
            name: file.name.into(),
            outline,
            number: file.number,
            tracks: file.tracks,
            cuts,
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
        record::to_bytes(&self.record)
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
            let cuts = self.record.cuts(file);
            for slot in self.record.outline(file).slots() {
                let track = file.tracks[slot.piece as usize];
                let number = slot.step.unwrap_or(file.number);
                // A part of a file of many steps has the arrays of its own steps only.
                let is_of_other_part = slot.step.is_some() && !has(track, number, None);
                ensure!(
                    is_of_other_part || has(track, number, stored_key(slot, &cuts)),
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

    fn names_of_single_steps(&self) -> Vec<&str> {
        let files = self.record.files.iter();
        let single = files.filter(|file| !self.record.outline(file).is_combined());
        single.map(|file| &*file.name).collect()
    }

    fn series(&self, tracks: &[TrackRecord]) -> Vec<StoredSeries> {
        let files = self.record.files.iter();
        let by_series = files.into_group_map_by(|file| &tracks[file.tracks[0]].series);
        let describe = |(name, files): (&String, Vec<&FileRecord>)| {
            let last = files.iter().max_set_by_key(|file| file.number);
            StoredSeries {
                name: name.clone(),
                pattern: pattern_of(&last[0].name, last[0].number),
                tracks: files.iter().map(|file| file.tracks[0]).unique().collect(),
                last_files: last.len(),
            }
        };
        let in_order = by_series.into_iter().sorted_by_key(|(name, _)| *name);
        in_order.map(describe).collect()
    }

    fn pieces(&self, track: usize) -> HashMap<i64, Arc<[Region]>> {
        let files = self.record.files.iter();
        let own = files.filter(|file| file.tracks[0] == track);
        let mut shared = HashMap::<Vec<usize>, Arc<[Region]>>::new();
        let mut pieces = HashMap::new();
        for (number, files) in own.into_group_map_by(|file| file.number) {
            let cuts = files.iter().flat_map(|file| file.cuts.clone()).collect();
            let region = |&cut: &usize| self.record.cuts[cut].region.clone();
            let regions = shared
                .entry(cuts)
                .or_insert_with_key(|cuts| cuts.iter().map(region).collect());
            pieces.insert(number, regions.clone());
        }
        pieces
    }

    fn has_track(&self, track: usize) -> bool {
        self.track_outlines.contains_key(&track)
    }

    fn time_sources(&self, attached: &[&str]) -> HashMap<usize, TimeSource> {
        let has_time_index = attached.iter().map(Path::new).any(is_time_index);
        let source = |track: usize| {
            if self.outline_of(track).is_some_and(Outline::gives_times) {
                TimeSource::Files
            } else if has_time_index {
                TimeSource::Elsewhere
            } else {
                TimeSource::Nowhere
            }
        };
        let tracks = self.track_outlines.keys();
        tracks.map(|&track| (track, source(track))).collect()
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
                self.add(NewFile {
                    name: &file.name,
                    outline,
                    number: file.number,
                    tracks,
                    cuts: part.cuts(file),
                });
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

    fn compare(&self, steps: StepRange, _: &dyn Source, judge: &mut dyn Judge) -> Result<()> {
        compare::compare(&self.record, steps, judge)
    }

    fn plan<'a>(&'a self, source: &'a dyn Source, names: &mut FreeNames) -> Result<Plan<'a>> {
        restore::plan(&self.record, source, names)
    }
}
