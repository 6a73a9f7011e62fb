//! Gives the steps of the VTK files among the inputs, and records how to put them back.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use super::document::Document;
use super::files::VtkFiles;
use super::record::KIND;
use super::recorder::Recorder;
use super::series_reader::SeriesReader;
use crate::disk::Inventory;
use crate::error::Result;
use crate::format::Version;
use crate::layouts::reading::{Claim, Finding, Layout, ReadRequest, Reading, StepSink, Survey};
use crate::layouts::stored::Files;
use crate::series::StepRange;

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

    fn read(&mut self, request: ReadRequest, sink: &mut dyn StepSink) -> Result<Reading> {
        let mut recorder = Recorder::new(sink);
        let mut unreadable = BTreeMap::new();
        for (index, series) in self.series.iter().enumerate() {
            let reader = SeriesReader::new(series, request.steps).within(request.memory);
            let last = request.needs_last.then(|| reader.last()).flatten();
            for file in reader.for_each_batch(|batch| recorder.push(&series.name, last, batch))? {
                if reader.is_combined() {
                    self.series.remove(index);
                    self.claims.insert(file.name, Claim::Unreadable(file.cause));
                    return Ok(Reading::StartAgain);
                }
                unreadable.insert(file.name, file.cause);
            }
            recorder.sink.end_series()?;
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
