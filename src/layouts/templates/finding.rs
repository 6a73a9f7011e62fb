//! Gives the steps of the cases that a layout has found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::files::Templates;
use super::record::Case;
use super::recorder::{Outcome, Recorder};
use crate::disk::{Inventory, extension};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Version;
use crate::layouts::reading::{
    Claim, Finding, Layout, ReadRequest, Reading, Statement, StepSink, Survey,
};
use crate::layouts::stored::Files;
use crate::series::StepRange;

pub struct TemplateLayout {
    pub kind: &'static str,
    /// Adds its cases, and adds to the inventory the files that those refer to.
    pub find: fn(&mut Inventory, &mut Cases),
}

impl Layout for TemplateLayout {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn find(&self, inventory: &mut Inventory) -> Result<Box<dyn Finding>> {
        let mut cases = Cases {
            kind: self.kind,
            readers: Vec::new(),
            claims: BTreeMap::new(),
            warnings: Vec::new(),
            statements: Vec::new(),
        };
        (self.find)(inventory, &mut cases);
        Ok(Box::new(cases))
    }

    fn empty_record(&self) -> Box<dyn Files> {
        Box::new(Templates::new(self.kind, Vec::new()))
    }

    fn read_record(&self, bytes: &[u8], version: Version) -> Result<Box<dyn Files>> {
        Ok(Box::new(Templates::parse(self.kind, bytes, version)?))
    }
}

/// Files that belong together. They go by their names from the inputs' root.
pub trait CaseReader: Send + Sync {
    /// The path that a user knows it by.
    fn name(&self) -> &str;

    /// That of its main series.
    fn series(&self) -> String;

    /// Of all its steps, ascending. There is one at least.
    fn numbers(&self) -> Vec<i64>;

    /// Whether its files are of use without those of other steps and fields.
    fn is_divisible(&self) -> bool {
        false
    }

    /// Files and folders that go with it, and are stored byte for byte.
    fn companions(&self) -> Vec<String>;

    /// The files that reading these `steps` takes.
    fn results(&self, steps: StepRange) -> BTreeSet<String>;

    fn field_names(&self) -> BTreeSet<String>;

    /// Adds each of those results to the `recorder`, or gives up on it.
    fn read(&self, recorder: &mut Recorder) -> Result<()>;
}

/// A series' name, with nothing in its own `word` that a file's name could not have.
pub fn series_name(folder: &str, word: &str) -> String {
    let word = word.trim().replace(['/', '\\', ':', '\0'], "_");
    let word = if word.trim_matches('.').is_empty() {
        "result"
    } else {
        &word
    };
    match folder {
        "" => word.into(),
        _ => format!("{folder}/{word}"),
    }
}

/// In lower case. macOS leaves files that start with `._` beside those that it copies.
pub fn files_with_extension(inventory: &Inventory, extensions: &[&str]) -> Vec<PathBuf> {
    let is_wanted = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        extensions.contains(&extension(path).as_str()) && !name.starts_with(b"._")
    };
    inventory.files().filter(is_wanted).cloned().collect()
}

pub struct Cases {
    kind: &'static str,
    readers: Vec<Box<dyn CaseReader>>,
    pub claims: BTreeMap<String, Claim>,
    pub warnings: Vec<String>,
    pub statements: Vec<Statement>,
}

impl Cases {
    pub fn add(&mut self, reader: impl CaseReader + 'static) {
        for name in reader.results(StepRange::ALL) {
            self.claims.insert(name, Claim::Result);
        }
        self.readers.push(Box::new(reader));
    }

    /// Has the `results` stored byte for byte, with one warning for them all.
    fn give_up_on(&mut self, results: impl IntoIterator<Item = String>, cause: Error) {
        let claims = std::iter::once(Claim::Unreadable(cause));
        let claims = claims.chain(std::iter::repeat(Claim::Index { is_tidy: false }));
        self.claims.extend(results.into_iter().zip(claims));
    }
}

/// A case of one step is a static part, and belongs to every range.
fn range_for(reader: &dyn CaseReader, steps: StepRange) -> Option<StepRange> {
    match &reader.numbers()[..] {
        [_] => Some(StepRange::ALL),
        numbers => numbers
            .iter()
            .any(|&own| steps.contains(own))
            .then_some(steps),
    }
}

impl Finding for Cases {
    fn claims(&self) -> &BTreeMap<String, Claim> {
        &self.claims
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn statements(&self) -> &[Statement] {
        &self.statements
    }

    fn survey(&self, steps: StepRange) -> Vec<Survey> {
        let mut surveys = Vec::new();
        for reader in &self.readers {
            let Some(range) = range_for(&**reader, steps) else {
                continue;
            };
            let mut numbers = reader.numbers();
            numbers.retain(|&number| range.contains(number));
            surveys.push(Survey {
                series: reader.series(),
                numbers,
                field_names: Some(reader.field_names().into_iter().collect()),
            });
        }
        surveys
    }

    /// The survey has them all.
    fn search_fields(&self, _: StepRange, _: &BTreeSet<String>) -> BTreeSet<String> {
        BTreeSet::new()
    }

    fn outside(&self, steps: StepRange, names: &BTreeSet<String>) -> BTreeSet<String> {
        let mut outside = BTreeSet::new();
        for reader in &self.readers {
            let inside = range_for(&**reader, steps).map(|range| reader.results(range));
            outside.extend(&reader.results(StepRange::ALL) - &inside.unwrap_or_default());
        }
        &outside & names
    }

    fn read(&mut self, request: ReadRequest, sink: &mut dyn StepSink) -> Result<Reading> {
        let mut outcome = Outcome::default();
        for (index, reader) in self.readers.iter().enumerate() {
            let Some(steps) = range_for(&**reader, request.steps).filter(|_| !sink.has_enough())
            else {
                continue;
            };
            let case = Case {
                name: reader.name().into(),
                is_divisible: reader.is_divisible(),
                numbers: reader.numbers(),
                companions: reader.companions(),
                ..Case::default()
            };
            let mut recorder =
                Recorder::new(case, ReadRequest { steps, ..request }, sink, &mut outcome);
            match reader.read(&mut recorder).and_then(|()| recorder.finish()) {
                Err(cause) if cause.kind() == ErrorKind::Input && !recorder.has_sink_failed => {
                    let results = self.readers.remove(index).results(StepRange::ALL);
                    self.give_up_on(results, cause);
                    return Ok(Reading::StartAgain);
                }
                read => read?,
            }
        }
        outcome.warnings.retain(|own| !self.warnings.contains(own));
        self.warnings.extend(outcome.warnings);
        for (results, cause) in outcome.given_up {
            self.give_up_on(results, cause);
        }
        Ok(Reading::Done {
            files: Box::new(Templates::new(self.kind, outcome.cases)),
            stamps: outcome.stamps,
            unreadable: BTreeMap::new(),
        })
    }
}
