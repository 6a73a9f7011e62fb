//! Reads the steps of a series in order, several at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::Outline;
use super::document::{Document, MeshMemo};
use super::loaded::{Loaded, LoadedFile};
use super::timeline::{Entry, Series};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::series::StepRange;

/// Arrays to hold at once, when steps are large enough that a few suffice to keep all threads busy.
const BATCH_BYTES: usize = 64 << 20;
const MOST_BATCH_STEPS: usize = 64;

/// A file whose bytes are not what its name says.
pub struct Unreadable {
    pub name: String,
    pub cause: Error,
}

/// A step, and the files that it is in.
#[derive(Clone, Copy)]
struct Saved<'a> {
    number: i64,
    entries: &'a [Entry],
}

/// The file of a series that has just one.
struct OnlyFile {
    document: Arc<Document>,
    outline: Arc<Outline>,
}

pub struct SeriesReader<'a> {
    only_file: Option<OnlyFile>,
    all_steps: Vec<Saved<'a>>,
    /// Those that will be read.
    steps: Vec<Saved<'a>>,
    batch_bytes: usize,
}

impl<'a> SeriesReader<'a> {
    /// Array names carry steps only in a file that is alone in its series, and has no time.
    pub fn new(series: &'a Series, range: StepRange) -> Self {
        let entries = &series.entries[..];
        // A static part belongs to every range, and so does a file that is no result at all.
        let is_static_entry =
            |entry: &Entry| entry.is_timeless && entry.number == entries[0].number;
        let is_static = entries.iter().all(is_static_entry);
        let [entry] = entries else {
            let range = if is_static { StepRange::ALL } else { range };
            return Self::of_entries(entries, None, range);
        };
        let mut only_file = Document::open(&entry.path).ok();
        if let Some(document) = only_file.as_mut().filter(|_| entry.time.is_none()) {
            document.split_into_steps();
        }
        let has_one_step = |document: &Document| is_static && document.steps().is_empty();
        let range = if only_file.as_ref().is_none_or(has_one_step) {
            StepRange::ALL
        } else {
            range
        };
        Self::of_entries(entries, only_file, range)
    }

    /// If there is an `only_file`, it is the one entry, and has been split if it holds many steps.
    pub fn of_entries(entries: &'a [Entry], only_file: Option<Document>, range: StepRange) -> Self {
        let in_one_file = only_file
            .iter()
            .flat_map(|document| document.steps().keys());
        let mut all_steps: Vec<_> = in_one_file
            .map(|&number| Saved { number, entries })
            .collect();
        if all_steps.is_empty() {
            let by_step = entries.chunk_by(|a, b| a.number == b.number);
            all_steps.extend(by_step.map(|entries| Saved {
                number: entries[0].number,
                entries,
            }));
        }
        let mut steps = all_steps.clone();
        steps.retain(|step| range.contains(step.number));
        let share = |document: Document| OnlyFile {
            outline: Arc::new(document.outline.clone()),
            document: Arc::new(document),
        };
        Self {
            only_file: only_file.map(share),
            all_steps,
            steps,
            batch_bytes: BATCH_BYTES,
        }
    }

    /// Reads fewer steps at a time, if that is needed to stay within `memory`.
    pub fn within(mut self, memory: usize) -> Self {
        self.batch_bytes = BATCH_BYTES.min(memory / 2);
        self
    }

    /// The steps that will be read.
    pub fn numbers(&self) -> Vec<i64> {
        self.steps.iter().map(|step| step.number).collect()
    }

    /// The files that they are in.
    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.steps.iter().flat_map(|step| step.entries)
    }

    pub fn reads_all(&self) -> bool {
        self.steps.len() == self.all_steps.len()
    }

    /// Whether several steps are in one file.
    pub fn is_combined(&self) -> bool {
        self.only_file.is_some() && self.all_steps.len() > 1
    }

    /// The series' last step that can be read, even if it is outside the range.
    pub fn last(&self) -> Option<i64> {
        let is_readable = |step: &&Saved<'a>| {
            let load = |entry| self.load(step.number, entry, &MeshMemo::default());
            step.entries
                .iter()
                .any(|entry| matches!(load(entry), Ok(Ok(_))))
        };
        self.all_steps
            .iter()
            .rfind(is_readable)
            .map(|step| step.number)
    }

    fn open(&self, entry: &Entry) -> Result<Arc<Document>> {
        match &self.only_file {
            Some(file) => Ok(file.document.clone()),
            None => Document::open(&entry.path).map(Arc::new),
        }
    }

    /// Each file that opens, with its arrays still undecoded.
    pub fn documents(&self) -> impl Iterator<Item = Arc<Document>> {
        let files = if self.only_file.is_some() {
            1
        } else {
            usize::MAX
        };
        self.entries()
            .take(files)
            .filter_map(|entry| self.open(entry).ok())
    }

    /// Fails if the system does, or if the file changes meanwhile.
    fn load(
        &self,
        number: i64,
        entry: &'a Entry,
        memo: &MeshMemo,
    ) -> Result<Result<LoadedFile<'a>, Unreadable>> {
        let unreadable = |cause: Error| match cause.kind() {
            ErrorKind::Input => Ok(Err(Unreadable {
                name: entry.name.clone(),
                cause,
            })),
            _ => Err(cause),
        };
        let document = match self.open(entry) {
            Ok(document) => document,
            Err(cause) => return unreadable(cause),
        };
        let piece = |piece: usize| {
            let mut step = document.step(piece, number, memo)?;
            step.time = entry.time.or(step.time);
            Ok(step)
        };
        let pieces: Result<Vec<_>> = (0..document.piece_count()).map(piece).collect();
        document.stamp().ensure_unchanged()?;
        let outline = match &self.only_file {
            Some(file) => file.outline.clone(),
            None => Arc::new(document.outline.clone()),
        };
        match pieces.in_file(&entry.path) {
            Ok(pieces) => Ok(Ok(LoadedFile {
                entry,
                outline,
                stamp: document.stamp().clone(),
                pieces,
            })),
            Err(cause) => unreadable(cause),
        }
    }

    /// Passes over files that cannot be read, and returns them. A file of many steps may turn out
    /// so after some of those were consumed.
    pub fn for_each_batch(
        &self,
        consume: impl FnMut(Vec<Loaded<'a>>) -> Result<()>,
    ) -> Result<Vec<Unreadable>> {
        self.start().read(usize::MAX, consume)
    }

    pub fn start(&self) -> Pass<'_, 'a> {
        let most_files = self.steps.iter().map(|step| step.entries.len()).max();
        Pass {
            reader: self,
            memos: Vec::from_iter((0..most_files.unwrap_or(0)).map(|_| MeshMemo::default())),
            rest: &self.steps,
            // The first step goes alone, so that the rest find its mesh decoded.
            batch_steps: 1,
        }
    }
}

/// A reading of a series that is under way.
pub struct Pass<'r, 'a> {
    pub reader: &'r SeriesReader<'a>,
    /// For each file of a step.
    memos: Vec<MeshMemo>,
    rest: &'r [Saved<'a>],
    batch_steps: usize,
}

impl<'a> Pass<'_, 'a> {
    pub fn is_over(&self) -> bool {
        self.rest.is_empty()
    }

    fn load_files(&self, step: &Saved<'a>) -> Result<Vec<Result<LoadedFile<'a>, Unreadable>>> {
        let files = step.entries.par_iter().zip(&self.memos);
        files
            .map(|(entry, memo)| self.reader.load(step.number, entry, memo))
            .collect()
    }

    /// As [`SeriesReader::for_each_batch`], for up to `count` more steps.
    pub fn read(
        &mut self,
        count: usize,
        mut consume: impl FnMut(Vec<Loaded<'a>>) -> Result<()>,
    ) -> Result<Vec<Unreadable>> {
        let batch_bytes = self.reader.batch_bytes;
        let mut unreadable = Vec::new();
        let mut due = self
            .rest
            .split_off(..count.min(self.rest.len()))
            .unwrap_or_default();
        while !due.is_empty() {
            let steps = due
                .split_off(..self.batch_steps.min(due.len()))
                .unwrap_or_default();
            let outcomes: Vec<_> = steps.par_iter().map(|step| self.load_files(step)).collect();
            let mut batch = Vec::new();
            for outcome in outcomes {
                let mut files = Vec::new();
                for file in outcome? {
                    match file {
                        Ok(file) => files.push(file),
                        Err(file) if self.reader.only_file.is_some() => return Ok(vec![file]),
                        Err(file) => unreadable.push(file),
                    }
                }
                if !files.is_empty() {
                    batch.push(Loaded { files });
                }
            }
            if let Some((last, earlier)) = batch.split_last() {
                let step_bytes = last.bytes(earlier.last()).max(1);
                // One step alone does not show what the next will share with it.
                let least = if earlier.is_empty() && last.bytes(Some(last)) < batch_bytes {
                    2
                } else {
                    1
                };
                self.batch_steps = (batch_bytes / step_bytes).clamp(least, MOST_BATCH_STEPS);
                consume(batch)?;
            }
        }
        Ok(unreadable)
    }
}
