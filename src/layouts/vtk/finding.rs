//! Gives the steps of the VTK files among the inputs, and records how to put them back.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::catalog::Catalog;
use super::document::Document;
use super::files::VtkFiles;
use super::format::FileKind;
use super::parties::parties;
use super::record::KIND;
use super::recorder::Recorder;
use super::series_reader::{Pass, SeriesReader, Unreadable};
use super::stored_name::pattern_of;
use super::timeline::{Entry, Series};
use crate::disk::{Input, Inventory};
use crate::error::{Error, Result};
use crate::format::Version;
use crate::layouts::reading::{
    Claim, Finding, Layout, Origin, ReadRequest, Reading, StepSink, Survey,
};
use crate::layouts::resuming::{Resumption, SavedSeries, SavedStep};
use crate::layouts::stored::Files;
use crate::series::StepRange;

/// Series that are read together take turns of this many steps, which is a window.
const TURN_STEPS: usize = 32;

pub struct Vtk;

impl Layout for Vtk {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn find(&self, inventory: &mut Inventory) -> Result<Box<dyn Finding>> {
        Ok(Box::new(Catalog::new(inventory)?))
    }

    fn empty_record(&self) -> Box<dyn Files> {
        Box::new(VtkFiles::default())
    }

    fn read_record(&self, bytes: &[u8], version: Version) -> Result<Box<dyn Files>> {
        Ok(Box::new(VtkFiles::parse(bytes, version)?))
    }
}

fn field_names(document: &Document) -> impl Iterator<Item = String> {
    let keys = document.outline.slots().filter_map(|slot| slot.key());
    keys.map(|key| key.name.clone())
}

fn is_legacy(entry: &Entry) -> bool {
    matches!(FileKind::of(&entry.path), FileKind::Legacy)
}

/// A number that is cut off in its digits is still a number.
fn ends_within_a_word(entry: &Entry) -> bool {
    let last_byte = |file: Input| file.read(file.length().saturating_sub(1)..file.length());
    let end = Input::open(&entry.path).and_then(last_byte);
    end.is_ok_and(|end| end.iter().any(u8::is_ascii_graphic))
}

impl Catalog {
    /// Whether the last step of the `entries` stops within a word, or has an index of parts that
    /// lists what is not there.
    fn ends_abruptly(&self, entries: &[Entry]) -> bool {
        let number = entries[entries.len() - 1].number;
        let mut last = entries.iter().filter(|own| own.number == number);
        let is_its_faulty_index = |(name, claim): (&String, &Claim)| {
            matches!(
                claim,
                Claim::Index { is_tidy: false } | Claim::Unreadable(_)
            ) && matches!(FileKind::of(name.as_ref()), FileKind::PartIndex)
                && pattern_of(name, number) != *name
        };
        last.any(|own| is_legacy(own) && ends_within_a_word(own))
            || self.claims.iter().any(is_its_faulty_index)
    }

    /// Reads the series at these indices in turns. Stops at a file of many steps that turns out to
    /// be damaged, and returns it with its series.
    fn read_party(
        &self,
        party: &[usize],
        request: ReadRequest,
        recorder: &mut Recorder,
        unreadable: &mut BTreeMap<String, Error>,
    ) -> Result<Option<(usize, Unreadable)>> {
        let open = |&index: &usize| SeriesReader::new(&self.series[index], request.steps);
        let readers = party.iter().map(|index| open(index).within(request.memory));
        let readers: Vec<_> = readers.collect();
        let origin = |(place, reader): (usize, &SeriesReader)| Origin {
            last: request.needs_last.then(|| reader.last()).flatten(),
            is_patch: place + 1 < party.len(),
            ..Origin::default()
        };
        let origins: Vec<_> = readers.iter().enumerate().map(origin).collect();
        let mut passes: Vec<_> = readers.iter().map(SeriesReader::start).collect();
        let turn = if party.len() > 1 {
            TURN_STEPS
        } else {
            usize::MAX
        };
        while !passes.iter().all(Pass::is_over) {
            for ((pass, &origin), &index) in passes.iter_mut().zip(&origins).zip(party) {
                let name = &self.series[index].name;
                for file in pass.read(turn, |batch| recorder.push(name, origin, batch))? {
                    if pass.reader.is_combined() {
                        return Ok(Some((index, file)));
                    }
                    unreadable.insert(file.name, file.cause);
                }
            }
        }
        Ok(None)
    }
}

impl Finding for Catalog {
    fn claims(&self) -> &BTreeMap<String, Claim> {
        &self.claims
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn survey(&self, steps: StepRange) -> Vec<Survey> {
        let mut surveys = Vec::new();
        for series in &self.series {
            let reader = SeriesReader::new(series, steps);
            let first = reader.documents().next();
            surveys.push(Survey {
                series: series.name.clone(),
                numbers: reader.numbers(),
                field_names: first.map(|document| field_names(&document).collect()),
            });
        }
        surveys
    }

    fn search_fields(&self, steps: StepRange, wanted: &BTreeSet<String>) -> BTreeSet<String> {
        let mut seen = BTreeSet::new();
        for series in &self.series {
            for document in SeriesReader::new(series, steps).documents() {
                seen.extend(field_names(&document));
                if wanted.is_subset(&seen) {
                    return seen;
                }
            }
        }
        seen
    }

    fn outside(&self, steps: StepRange, names: &BTreeSet<String>) -> BTreeSet<String> {
        let mut outside = BTreeSet::new();
        for series in &self.series {
            let own_names = series.entries.iter().map(|entry| &entry.name);
            let mut asked: BTreeSet<_> = own_names.filter(|name| names.contains(*name)).collect();
            if asked.is_empty() {
                continue;
            }
            for entry in SeriesReader::new(series, steps).entries() {
                asked.remove(&entry.name);
            }
            outside.extend(asked.into_iter().cloned());
        }
        outside
    }

    fn saved(&self) -> Vec<SavedSeries> {
        let step = |entries: &[Entry]| SavedStep {
            number: entries[0].number,
            time: entries[0].time,
            files: entries.iter().map(|entry| entry.name.clone()).collect(),
        };
        let describe = |series: &Series| {
            let entries = &series.entries;
            let steps = entries.chunk_by(|a, b| a.number == b.number);
            let pattern = |step: &[Entry]| pattern_of(&step[0].name, step[0].number);
            SavedSeries {
                name: series.name.clone(),
                pattern: pattern(entries),
                is_counted: !steps.clone().map(pattern).all_equal(),
                is_static: entries.iter().all(|entry| entry.is_timeless),
                has_open_ends: is_legacy(&entries[0]),
                ends_abruptly: self.ends_abruptly(entries),
                steps: steps.map(step).collect(),
            }
        };
        self.series.iter().map(describe).collect()
    }

    fn resume(&mut self, resumptions: Vec<Resumption>) {
        for (series, resumption) in self.series.iter_mut().zip(resumptions) {
            series.name = resumption.name;
            let entries = &mut series.entries;
            entries.retain(|entry| resumption.numbers.contains(&entry.number));
            for entry in entries {
                entry.number += resumption.shift;
                entry.time.take_if(|_| resumption.is_untimed);
            }
        }
        self.series.retain(|series| !series.entries.is_empty());
        self.expect_deletions();
    }

    fn read(&mut self, request: ReadRequest, sink: &mut dyn StepSink) -> Result<Reading> {
        let mut recorder = Recorder::new(sink);
        let mut unreadable = BTreeMap::new();
        for party in parties(&self.series) {
            if let Some((index, file)) =
                self.read_party(&party, request, &mut recorder, &mut unreadable)?
            {
                self.series.remove(index);
                self.claims.insert(file.name, Claim::Unreadable(file.cause));
                return Ok(Reading::StartAgain);
            }
            recorder.end_series()?;
            if recorder.sink.has_enough() {
                break;
            }
        }
        Ok(Reading::Done {
            files: Box::new(recorder.files),
            stamps: recorder.stamps,
            unreadable,
        })
    }
}
