//! Reads the steps of a series in order, several at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::document::MeshMemo;
use super::{Catalog, Document, Entry, Series};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::series::{Step, StepRange};

/// Arrays to hold at once, when steps are large enough that a few suffice to keep all threads busy.
const BATCH_BYTES: usize = 64 << 20;

/// One step of one file.
pub struct Loaded<'a> {
    pub entry: &'a Entry,
    pub document: Arc<Document>,
    /// One for each piece.
    pub pieces: Vec<Step>,
}

/// A file whose bytes are not what its name says.
pub struct Unreadable {
    pub name: String,
    pub cause: Error,
}

pub struct SeriesReader<'a> {
    catalog: &'a Catalog,
    /// The file, where one holds every step.
    only_file: Option<Arc<Document>>,
    all_steps: Vec<(i64, &'a Entry)>,
    /// Those that will be read.
    steps: Vec<(i64, &'a Entry)>,
}

impl<'a> SeriesReader<'a> {
    /// Array names carry steps only in a file that is alone in its series, and has no time.
    pub fn new(catalog: &'a Catalog, series: &'a Series, mut range: StepRange) -> Self {
        let mut only_file = None;
        if let [entry] = &series.entries[..] {
            only_file = Document::open(&catalog.path_of(&entry.name)).ok();
            if let (Some(document), None) = (&mut only_file, entry.time) {
                document.split_into_steps();
            }
            // A static part belongs to every range, and so does a file that is no result at all.
            if only_file
                .as_ref()
                .is_none_or(|document| entry.is_timeless && document.steps().is_empty())
            {
                range = StepRange::ALL;
            }
        }
        Self::of_entries(catalog, &series.entries, only_file, range)
    }

    /// If there is an `only_file`, it is the one entry, and has been split if it holds many steps.
    pub fn of_entries(
        catalog: &'a Catalog,
        entries: &'a [Entry],
        only_file: Option<Document>,
        range: StepRange,
    ) -> Self {
        let all_steps: Vec<_> = match only_file
            .as_ref()
            .filter(|document| !document.steps().is_empty())
        {
            Some(document) => document
                .steps()
                .keys()
                .map(|&number| (number, &entries[0]))
                .collect(),
            None => entries.iter().map(|entry| (entry.number, entry)).collect(),
        };
        let steps = all_steps
            .iter()
            .copied()
            .filter(|(number, _)| range.contains(*number))
            .collect();
        Self {
            catalog,
            only_file: only_file.map(Arc::new),
            all_steps,
            steps,
        }
    }

    /// The steps that will be read.
    pub fn numbers(&self) -> Vec<i64> {
        self.steps.iter().map(|(number, _)| *number).collect()
    }

    /// The files that they are in.
    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.steps.iter().map(|(_, entry)| *entry)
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
        let is_readable =
            |step: &&(i64, &'a Entry)| matches!(self.load(step, &MeshMemo::default()), Ok(Ok(_)));
        self.all_steps
            .iter()
            .rfind(is_readable)
            .map(|(number, _)| *number)
    }

    fn open(&self, entry: &Entry) -> Result<Arc<Document>> {
        self.only_file.clone().map_or_else(
            || Document::open(&self.catalog.path_of(&entry.name)).map(Arc::new),
            Ok,
        )
    }

    /// Each file that opens, with its arrays still undecoded.
    pub fn documents(&self) -> impl Iterator<Item = Arc<Document>> {
        let files = if self.only_file.is_some() {
            1
        } else {
            usize::MAX
        };
        self.steps
            .iter()
            .take(files)
            .filter_map(|(_, entry)| self.open(entry).ok())
    }

    /// Fails if the system does, or if the file changes meanwhile.
    fn load(
        &self,
        &(number, entry): &(i64, &'a Entry),
        memo: &MeshMemo,
    ) -> Result<Result<Loaded<'a>, Unreadable>> {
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
            document.step(piece, number, memo).map(|step| Step {
                time: entry.time.or(step.time),
                ..step
            })
        };
        let pieces = (0..document.piece_count())
            .map(piece)
            .collect::<Result<Vec<_>>>();
        document.stamp().ensure_unchanged()?;
        match pieces.in_file(&self.catalog.path_of(&entry.name)) {
            Ok(pieces) => Ok(Ok(Loaded {
                entry,
                document,
                pieces,
            })),
            Err(cause) => unreadable(cause),
        }
    }

    /// Passes over files that cannot be read, and returns them. A file of many steps may turn out
    /// so after some of those were consumed.
    pub fn for_each_batch(
        &self,
        mut consume: impl FnMut(Vec<Loaded<'a>>) -> Result<()>,
    ) -> Result<Vec<Unreadable>> {
        let memo = MeshMemo::default();
        let mut unreadable = Vec::new();
        // The first step goes alone, so that the rest find its mesh decoded.
        let (mut rest, mut size) = (&self.steps[..], 1);
        while let Some(steps) = rest
            .split_off(..size.min(rest.len()))
            .filter(|steps| !steps.is_empty())
        {
            let mut batch = Vec::new();
            for loaded in steps
                .par_iter()
                .map(|step| self.load(step, &memo))
                .collect::<Vec<_>>()
            {
                match loaded? {
                    Ok(loaded) => batch.push(loaded),
                    Err(file) if self.only_file.is_some() => return Ok(vec![file]),
                    Err(file) => unreadable.push(file),
                }
            }
            let Some(first) = batch.first() else { continue };
            let step_bytes: usize = first
                .pieces
                .iter()
                .flat_map(|step| &step.arrays)
                .map(|(_, array)| array.bytes().len())
                .sum();
            size = (BATCH_BYTES / step_bytes.max(1)).clamp(2, 64);
            consume(batch)?;
        }
        Ok(unreadable)
    }
}
