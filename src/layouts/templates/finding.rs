//! Gives the steps of the cases that a layout has found.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use super::files::Templates;
use super::record::Case;
use super::recorder::{Outcome, Recorder, Task};
use crate::disk::{Inventory, extension};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Version;
use crate::layouts::reading::{
    Claim, Finding, Layout, ReadRequest, Reading, Statement, StepSink, Survey,
};
use crate::layouts::resuming::{Resumption, SavedSeries, SavedStep};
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
            resumptions: HashMap::new(),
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

    /// The time of each step that has one.
    fn times(&self) -> BTreeMap<i64, f64>;

    /// Whether its files are of use without those of other steps and fields.
    fn is_divisible(&self) -> bool {
        false
    }

    /// Whether its only step stands for a mesh on which the solver has saved nothing yet.
    fn is_unstarted(&self) -> bool {
        false
    }

    /// Files and folders that go with it, and are stored byte for byte.
    fn companions(&self) -> Vec<String>;

    /// The files that reading the steps with these `numbers` takes.
    fn results(&self, numbers: &BTreeSet<i64>) -> BTreeSet<String>;

    fn all_results(&self) -> BTreeSet<String> {
        self.results(&self.numbers().into_iter().collect())
    }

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
    /// By the names of the cases, if they are to go on from an archive.
    resumptions: HashMap<String, Resumption>,
    pub claims: BTreeMap<String, Claim>,
    pub warnings: Vec<String>,
    pub statements: Vec<Statement>,
}

impl Cases {
    pub fn add(&mut self, reader: impl CaseReader + 'static) {
        for name in reader.all_results() {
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

/// The case's steps that are in a range. A case of one step is a static part, and belongs to every range.
fn numbers_in(reader: &dyn CaseReader, steps: StepRange) -> BTreeSet<i64> {
    let numbers = reader.numbers();
    let is_static = numbers.len() == 1;
    let is_wanted = |&number: &i64| is_static || steps.contains(number);
    numbers.into_iter().filter(is_wanted).collect()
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
            let numbers = Vec::from_iter(numbers_in(&**reader, steps));
            if numbers.is_empty() {
                continue;
            }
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
            let inside = reader.results(&numbers_in(&**reader, steps));
            outside.extend(&reader.all_results() - &inside);
        }
        &outside & names
    }

    fn saved(&self) -> Vec<SavedSeries> {
        let mut saved = Vec::new();
        for reader in &self.readers {
            let times = reader.times();
            let step = |number: i64| SavedStep {
                number,
                time: times.get(&number).copied(),
                files: reader.results(&[number].into()).into_iter().collect(),
            };
            let numbers = reader.numbers().into_iter();
            saved.push(SavedSeries {
                name: reader.name().into(),
                pattern: reader.name().into(),
                is_static: times.is_empty() && reader.numbers().len() == 1,
                // Where they are counted, their times show it.
                is_counted: false,
                has_open_ends: true,
                ends_abruptly: false,
                steps: numbers
                    .filter(|_| !reader.is_unstarted())
                    .map(step)
                    .collect(),
            });
        }
        saved
    }

    fn resume(&mut self, resumptions: Vec<Resumption>) {
        // Such a mesh is attached until the first step takes it over.
        for reader in self.readers.iter().filter(|own| own.is_unstarted()) {
            let claim = |name| (name, Claim::Index { is_tidy: false });
            self.claims
                .extend(reader.all_results().into_iter().map(claim));
        }
        let names = self.readers.iter().map(|reader| reader.name().to_owned());
        self.resumptions = names.zip(resumptions).collect();
    }

    fn read(&mut self, request: ReadRequest, sink: &mut dyn StepSink) -> Result<Reading> {
        let mut outcome = Outcome::default();
        for (index, reader) in self.readers.iter().enumerate() {
            let (wanted, numbers, shift) = match self.resumptions.get(reader.name()) {
                Some(own) => (
                    own.numbers.clone(),
                    own.numbers.iter().copied().collect(),
                    own.shift,
                ),
                None => (numbers_in(&**reader, request.steps), reader.numbers(), 0),
            };
            if wanted.is_empty() || sink.has_enough() {
                continue;
            }
            let case = Case {
                name: reader.name().into(),
                is_divisible: reader.is_divisible(),
                numbers,
                companions: reader.companions(),
                ..Case::default()
            };
            let task = Task {
                numbers: wanted,
                shift,
                memory: request.memory,
            };
            let mut recorder = Recorder::new(case, task, sink, &mut outcome);
            match reader.read(&mut recorder).and_then(|()| recorder.finish()) {
                Err(cause) if cause.kind() == ErrorKind::Input && !recorder.has_sink_failed => {
                    let results = self.readers.remove(index).all_results();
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
