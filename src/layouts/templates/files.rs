//! The files of an archive that one layout keeps as templates.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::record::{Case, Literal, Owner, Part, Series, Template};
use super::slot::Slot;
use super::spelling::Spelling;
use super::{compare, restore};
use crate::disk::FreeNames;
use crate::error::{Result, ensure};
use crate::format::{TrackRecord, Version, record};
use crate::layouts::comparing::Judge;
use crate::layouts::restoring::{Plan, Source};
use crate::layouts::resuming::StoredSeries;
use crate::layouts::stored::{Files, HasArray, Merging, TimeSource};
use crate::series::{DatasetKind, Mesh, Places, StepRange};

pub struct Templates {
    kind: &'static str,
    cases: Vec<Case>,
}

/// Whether every index leads somewhere, so that no later code has to ask.
fn is_sound(case: &Case) -> bool {
    let is_sound_slot = |slot: &Slot<usize>| {
        slot.series < case.series.len()
            && !matches!(slot.places, Places::Listed { list, .. } if list >= case.literals.len())
            && !matches!(&slot.spelling, Spelling::Text(form) if !form.is_sound())
    };
    let is_sound_part = |part: &Part| match *part {
        Part::Literal(literal) => literal < case.literals.len(),
        Part::Values { slot, .. } => slot < case.slots.len(),
        _ => true,
    };
    let is_sound_file = |file: &Template| {
        file.all_parts().all(is_sound_part) && file.datasets.iter().all(|own| own.chunks.is_sound())
    };
    case.blobs.iter().all(|blob| (1..=8).contains(&blob.width))
        && case.literals.iter().all(|own| own.blob < case.blobs.len())
        && case.slots.iter().all(is_sound_slot)
        && case.files.iter().all(is_sound_file)
}

impl Templates {
    pub fn new(kind: &'static str, cases: Vec<Case>) -> Self {
        Self { kind, cases }
    }

    pub fn parse(kind: &'static str, bytes: &[u8], version: Version) -> Result<Self> {
        let cases: Vec<Case> = record::from_bytes(bytes, version)?;
        ensure!(
            cases.iter().all(is_sound),
            Archive,
            "its manifest contradicts itself"
        );
        Ok(Self { kind, cases })
    }

    fn tracks(&self) -> impl Iterator<Item = usize> {
        self.cases.iter().flat_map(Case::tracks)
    }
}

impl Case {
    /// Whether the `file` has fields of one step, and nothing of a mesh.
    fn has_only_values(&self, file: &Template) -> bool {
        let has_mesh = self
            .uses(file)
            .any(|used| used.slot.content.key().is_none());
        file.number().is_some() && !has_mesh && self.uses(file).next().is_some()
    }

    /// Appends the tables of `part`, and makes its templates point into ours.
    fn take_tables(&mut self, part: &mut Self, merging: &Merging) -> Result<()> {
        let (blobs, literals, slots) = (self.blobs.len(), self.literals.len(), self.slots.len());
        let mut series = Vec::new();
        for own in &part.series {
            let known = self.series.iter().position(|known| known.name == own.name);
            let index = known.unwrap_or(self.series.len());
            if known.is_none() {
                self.series.push(Series {
                    name: own.name.clone(),
                    tracks: Vec::new(),
                });
            }
            let tracks = &mut self.series[index].tracks;
            tracks.extend(own.tracks.iter().map(|&track| merging.tracks[track]));
            tracks.dedup();
            series.push(index);
        }
        self.blobs.append(&mut part.blobs);
        let moved = |own: Literal| Literal {
            blob: own.blob + blobs,
            ..own
        };
        self.literals.extend(part.literals.drain(..).map(moved));
        for slot in &part.slots {
            let mut slot = slot.with_list(|list| Ok(list + literals))?;
            slot.series = series[slot.series];
            self.slots.push(slot);
        }
        for own in part.files.iter_mut().flat_map(Template::all_parts_mut) {
            match own {
                Part::Literal(literal) => *literal += literals,
                Part::Values { slot, .. } => *slot += slots,
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns whether any file was new.
    fn merge(&mut self, mut part: Self, merging: &Merging) -> Result<bool> {
        let is_repeated = part.tracks().all(|track| merging.is_repeated[track]);
        self.take_tables(&mut part, merging)?;
        self.numbers.extend(part.numbers);
        self.numbers.sort_unstable();
        self.numbers.dedup();
        let owners = self
            .files
            .iter()
            .map(|file| (file.name.clone(), file.owner));
        let owners: HashMap<_, _> = owners.collect();
        for file in part.files {
            match owners.get(&file.name) {
                None if merging.attached.contains(&file.name) => {}
                None => self.files.push(file),
                Some(_) if merging.is_batch => {}
                Some(&known) => {
                    let may_repeat = is_repeated || matches!(known, Owner::Shared(_));
                    ensure!(
                        may_repeat && known == file.owner,
                        Input,
                        "its {} differs from that of another part",
                        file.name
                    );
                }
            }
        }
        Ok(self.files.len() > owners.len())
    }
}

impl Files for Templates {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn to_bytes(&self) -> Vec<u8> {
        record::to_bytes(&self.cases)
    }

    fn validate(&self, has: HasArray) -> Result<()> {
        for case in &self.cases {
            let exists = |track: usize| case.numbers.iter().any(|&number| has(track, number, None));
            ensure!(
                case.tracks().all(exists),
                Archive,
                "its manifest contradicts itself"
            );
        }
        Ok(())
    }

    fn ensure_complete(&self, has: HasArray) -> Result<()> {
        for case in &self.cases {
            for file in &case.files {
                for used in case.uses(file) {
                    let is_there =
                        match case.track_of(used, |track, number| has(track, number, None)) {
                            Some(track) => has(track, used.number, used.slot.content.key()),
                            // A part of a run has the arrays of its own steps only.
                            None => {
                                file.number().is_none()
                                    && !case.tracks().any(|track| has(track, used.number, None))
                            }
                        };
                    ensure!(
                        is_there,
                        Archive,
                        "{}: one of its arrays is missing",
                        file.name
                    );
                }
            }
        }
        Ok(())
    }

    fn names(&self) -> Vec<&str> {
        let files = self.cases.iter().flat_map(|case| &case.files);
        files.map(|file| &*file.name).collect()
    }

    fn names_of_single_steps(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for case in &self.cases {
            let files = case.files.iter().filter(|file| case.has_only_values(file));
            names.extend(files.map(|file| &*file.name));
        }
        names
    }

    fn series(&self, _: &[TrackRecord]) -> Vec<StoredSeries> {
        let describe = |case: &Case| {
            let numbers = case.files.iter().filter_map(Template::number);
            StoredSeries {
                name: case.name.clone(),
                pattern: case.name.clone(),
                tracks: case.tracks().collect(),
                last_files: numbers.max_set().len(),
            }
        };
        self.cases.iter().map(describe).collect()
    }

    fn digits(&self, track: usize) -> Option<usize> {
        let mut cases = self.cases.iter();
        let case = cases.find(|case| case.tracks().contains(&track))?;
        let of_fields = case.slots.iter().filter(|own| own.content.key().is_some());
        of_fields.filter_map(|own| own.spelling.digits()).min()
    }

    fn has_track(&self, track: usize) -> bool {
        self.tracks().any(|own| own == track)
    }

    fn time_sources(&self, _: &[&str]) -> HashMap<usize, TimeSource> {
        self.tracks()
            .map(|track| (track, TimeSource::Files))
            .collect()
    }

    fn in_current_order(&self, _: usize, mesh: Arc<Mesh>) -> Result<Arc<Mesh>> {
        Ok(mesh)
    }

    fn dataset_kind(&self, _: usize, mesh: &Mesh) -> Result<DatasetKind> {
        Ok(DatasetKind::of_mesh(mesh))
    }

    fn merge(&mut self, part: &dyn Files, merging: &Merging) -> Result<bool> {
        let mut has_new_files = false;
        for case in Self::parse(self.kind, &part.to_bytes(), Version::CURRENT)?.cases {
            let known = self.cases.iter().position(|own| own.name == case.name);
            let index = known.unwrap_or(self.cases.len());
            if known.is_none() {
                self.cases.push(Case {
                    name: case.name.clone(),
                    is_divisible: case.is_divisible,
                    companions: case.companions.clone(),
                    ..Case::default()
                });
            }
            has_new_files |= self.cases[index].merge(case, merging)?;
        }
        Ok(has_new_files)
    }

    fn compare(&self, steps: StepRange, source: &dyn Source, judge: &mut dyn Judge) -> Result<()> {
        let mut cases = self.cases.iter();
        cases.try_for_each(|case| compare::compare(case, steps, source, judge))
    }

    fn plan<'a>(&'a self, source: &'a dyn Source, _: &mut FreeNames) -> Result<Plan<'a>> {
        Ok(restore::plan(&self.cases, source))
    }
}
