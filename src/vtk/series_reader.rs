//! Reads the steps of a series in order, several at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::document::MeshMemo;
use super::{Catalog, Document, Entry, Series};
use crate::error::{Context, Result};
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

pub struct SeriesReader<'a> {
    catalog: &'a Catalog,
    /// The file, where one holds every step.
    combined: Option<Arc<Document>>,
    steps: Vec<(i64, &'a Entry)>,
    last: Option<i64>,
}

impl<'a> SeriesReader<'a> {
    /// Array names carry steps only in a file that is alone in its series, and has no time.
    pub fn new(catalog: &'a Catalog, series: &'a Series, range: StepRange) -> Result<Self> {
        let mut reader = Self {
            catalog,
            combined: None,
            steps: series.entries.iter().map(|entry| (entry.number, entry)).collect(),
            last: None,
        };
        if let [entry @ Entry { time: None, .. }] = &series.entries[..] {
            let mut document = Document::open(&catalog.path_of(&entry.name))?;
            document.split_into_steps();
            if !document.steps().is_empty() {
                reader.steps = document.steps().keys().map(|&number| (number, entry)).collect();
            }
            reader.combined = Some(Arc::new(document));
        }
        reader.last = reader.steps.last().map(|(number, _)| *number);
        reader.steps.retain(|(number, _)| range.contains(*number));
        Ok(reader)
    }

    /// The steps that will be read.
    pub fn numbers(&self) -> Vec<i64> {
        self.steps.iter().map(|(number, _)| *number).collect()
    }

    /// Whether any step of `entry` will be read.
    pub fn reads(&self, entry: &Entry) -> bool {
        if self.combined.is_some() {
            !self.steps.is_empty()
        } else {
            self.steps.binary_search_by_key(&entry.number, |(number, _)| *number).is_ok()
        }
    }

    /// The series' last step, even if it is outside the range.
    pub fn last(&self) -> Option<i64> {
        self.last
    }

    fn open(&self, entry: &Entry) -> Result<Arc<Document>> {
        self.combined.clone().map_or_else(|| Document::open(&self.catalog.path_of(&entry.name)).map(Arc::new), Ok)
    }

    /// Each file in turn, with its arrays still undecoded.
    pub fn documents(&self) -> impl Iterator<Item = Result<Arc<Document>>> {
        self.steps.iter().take(if self.combined.is_some() { 1 } else { usize::MAX }).map(|(_, entry)| self.open(entry))
    }

    pub fn for_each_batch(&self, mut consume: impl FnMut(Vec<Loaded<'a>>) -> Result<()>) -> Result<()> {
        let memo = MeshMemo::default();
        let load = |&(number, entry): &(i64, &'a Entry)| {
            let document = self.open(entry)?;
            let piece = |piece: usize| {
                document.step(piece, number, &memo).map(|step| Step { time: entry.time.or(step.time), ..step })
            };
            let pieces = (0..document.piece_count()).map(piece).collect::<Result<Vec<_>>>();
            document.stamp().ensure_unchanged()?;
            Ok(Loaded { entry, pieces: pieces.in_file(&self.catalog.path_of(&entry.name))?, document })
        };
        // The first step goes alone, so that the rest find its mesh decoded.
        let (mut rest, mut size) = (&self.steps[..], 1);
        while let Some(steps) = rest.split_off(..size.min(rest.len())).filter(|steps| !steps.is_empty()) {
            let batch = steps.par_iter().map(load).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
            let step_bytes: usize =
                batch[0].pieces.iter().flat_map(|step| &step.arrays).map(|(_, array)| array.bytes().len()).sum();
            size = (BATCH_BYTES / step_bytes.max(1)).clamp(2, 64);
            consume(batch)?;
        }
        Ok(())
    }
}
