//! Passes a case's steps on, and makes templates of its files.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use super::literals::LiteralWriter;
use super::record::{Case, Chunked, Owner, Part, Series, Template};
use super::slot::Slot;
use crate::disk::Stamp;
use crate::error::{Error, Result};
use crate::format::Attachment;
use crate::layouts::reading::{Origin, StepSink};
use crate::series::{Step, total_bytes};

/// Steps are passed on together, so that they are examined side by side.
const BATCH_BYTES: usize = 32 << 20;
const MOST_BATCH_STEPS: usize = 32;

/// What a stretch of a file's bytes is.
pub enum Cut {
    Part(Part),
    /// A literal of its own, which other files may repeat. Its numbers are so many bytes wide.
    Literal {
        width: usize,
    },
}

pub struct NewFile {
    pub name: String,
    /// The step that it belongs to, if only one needs it.
    pub number: Option<i64>,
    pub is_gzipped: bool,
    pub parts: Vec<Part>,
    pub datasets: Vec<Chunked>,
    pub stamp: Stamp,
}

impl NewFile {
    /// One that is neither gzipped nor has chunks.
    pub fn plain(name: &str, number: Option<i64>, parts: Vec<Part>, stamp: &Stamp) -> Self {
        Self {
            name: name.into(),
            number,
            is_gzipped: false,
            parts,
            datasets: Vec::new(),
            stamp: stamp.clone(),
        }
    }
}

/// What all the cases of a layout have left so far.
#[derive(Default)]
pub struct Outcome {
    pub cases: Vec<Case>,
    pub stamps: Vec<Stamp>,
    pub given_up: Vec<(Vec<String>, Error)>,
    pub warnings: Vec<String>,
}

/// What to read of a case.
pub struct Task {
    pub numbers: BTreeSet<i64>,
    /// Is added to every number that is recorded.
    pub shift: i64,
    /// About how many bytes of steps may be held at once.
    pub memory: usize,
}

pub struct Recorder<'a> {
    pub task: Task,
    sink: &'a mut dyn StepSink,
    outcome: &'a mut Outcome,
    case: Case,
    literals: LiteralWriter,
    series: HashMap<String, usize>,
    slots: HashMap<Slot<usize>, usize>,
    waiting: Vec<(Origin, Step)>,
    waiting_steps: usize,
    waiting_bytes: usize,
    /// Whether the sink has failed, which is not the fault of the files.
    pub(super) has_sink_failed: bool,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        case: Case,
        task: Task,
        sink: &'a mut dyn StepSink,
        outcome: &'a mut Outcome,
    ) -> Self {
        Self {
            task,
            sink,
            outcome,
            case,
            literals: LiteralWriter::default(),
            series: HashMap::new(),
            slots: HashMap::new(),
            waiting: Vec::new(),
            waiting_steps: 0,
            waiting_bytes: 0,
            has_sink_failed: false,
        }
    }

    /// What holds for every step of the case.
    pub fn origin(&self) -> Origin {
        Origin {
            last: self.case.numbers.last().map(|last| last + self.task.shift),
            ..Origin::default()
        }
    }

    /// The index of the series `name`. It is stored under another if other files have taken that.
    pub fn series(&mut self, name: &str) -> usize {
        if let Some(&index) = self.series.get(name) {
            return index;
        }
        let all = &mut self.case.series;
        let is_free =
            |name: &String| !self.sink.has_series(name) && all.iter().all(|own| own.name != *name);
        let numbered = (2..).map(|rank| format!("{name}#{rank}"));
        let free = [name.to_owned()].into_iter().chain(numbered).find(is_free);
        self.series.insert(name.into(), all.len());
        all.push(Series {
            name: free.unwrap_or_default(),
            tracks: Vec::new(),
        });
        all.len() - 1
    }

    /// Takes what the series have at one saved step, with a volume after its patches.
    pub fn push(&mut self, steps: Vec<(Origin, Step)>) -> Result<()> {
        for (_, step) in &steps {
            let arrays = Vec::from_iter(step.arrays.iter().map(|(_, array)| &**array));
            // Its mesh may be its own.
            self.waiting_bytes +=
                total_bytes(&arrays) + size_of::<[f64; 3]>() * step.mesh.points().count();
        }
        self.waiting.extend(steps);
        self.waiting_steps += 1;
        let room = BATCH_BYTES.min(self.task.memory / 4);
        if self.waiting_bytes >= room || self.waiting_steps >= MOST_BATCH_STEPS {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut steps = std::mem::take(&mut self.waiting);
        let series = Vec::from_iter(steps.iter().map(|(_, step)| self.series(&step.series)));
        for ((_, step), &index) in steps.iter_mut().zip(&series) {
            step.series = self.case.series[index].name.clone();
            step.number += self.task.shift;
        }
        self.waiting_bytes = 0;
        let tracks = self
            .sink
            .push(steps, std::mem::take(&mut self.waiting_steps));
        self.has_sink_failed |= tracks.is_err();
        for (series, track) in series.into_iter().zip(tracks?) {
            let tracks = &mut self.case.series[series].tracks;
            if tracks.last() != Some(&track) {
                tracks.push(track);
            }
        }
        Ok(())
    }

    fn literal_index(&mut self, bytes: &[u8], width: usize) -> Result<usize> {
        self.literals.add(&mut self.case, bytes, width, self.sink)
    }

    /// Adds `bytes` to `parts`. Their numbers are `width` bytes wide.
    pub fn add_literal(&mut self, parts: &mut Vec<Part>, bytes: &[u8], width: usize) -> Result<()> {
        for piece in bytes.chunks(Attachment::CHUNK_BYTES) {
            parts.push(Part::Literal(self.literal_index(piece, width)?));
        }
        Ok(())
    }

    /// The part for a `slot` at the step `number`. See [`Slot::gives`] before using it.
    pub fn values(&mut self, slot: &Slot, number: i64) -> Result<Part> {
        let stored = slot
            .with_list(|list| self.literal_index(bytemuck::cast_slice(list), size_of::<u32>()))?;
        let all = &mut self.case.slots;
        let slot = *self.slots.entry(stored).or_insert_with_key(|slot| {
            all.push(slot.clone());
            all.len() - 1
        });
        Ok(Part::Values {
            slot,
            number: number + self.task.shift,
        })
    }

    /// The parts for `bytes`, which are literal but for the `cuts`. Those do not overlap.
    pub fn cut(&mut self, bytes: &[u8], mut cuts: Vec<(Range<usize>, Cut)>) -> Result<Vec<Part>> {
        cuts.sort_by_key(|(range, _)| (range.start, range.end));
        let mut parts = Vec::new();
        let mut done = 0;
        for (range, cut) in cuts {
            self.add_literal(&mut parts, &bytes[done..range.start], 1)?;
            done = range.end;
            match cut {
                Cut::Part(part) => parts.push(part),
                Cut::Literal { width } => self.add_literal(&mut parts, &bytes[range], width)?,
            }
        }
        self.add_literal(&mut parts, &bytes[done..], 1)?;
        Ok(parts)
    }

    pub fn add_file(&mut self, file: NewFile) {
        let mut template = Template {
            name: file.name,
            owner: Owner::Step(file.number.unwrap_or_default() + self.task.shift),
            is_gzipped: file.is_gzipped,
            parts: file.parts,
            datasets: file.datasets,
        };
        let mut hash = Xxh3::new();
        for part in template.all_parts_mut() {
            match part {
                Part::Literal(index) => hash.update(&self.literals.hashes[*index].to_le_bytes()),
                Part::Values { number, .. } if file.number.is_some() => *number = 0,
                _ => {}
            }
        }
        if file.number.is_none() {
            template.owner = Owner::Shared(hash.digest());
        }
        self.case.files.push(template);
        self.outcome.stamps.push(file.stamp);
    }

    /// The files are to be stored byte for byte.
    pub fn give_up_on(&mut self, names: &[String], cause: Error) {
        self.outcome.given_up.push((names.into(), cause));
    }

    pub fn warn(&mut self, warning: String) {
        if !self.outcome.warnings.contains(&warning) {
            self.outcome.warnings.push(warning);
        }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.literals.close(&mut self.case, self.sink)?;
        for number in &mut self.case.numbers {
            *number += self.task.shift;
        }
        self.outcome.cases.push(std::mem::take(&mut self.case));
        let ended = self.sink.end_series();
        self.has_sink_failed |= ended.is_err();
        ended
    }
}
