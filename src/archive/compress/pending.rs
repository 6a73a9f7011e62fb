//! The arrays of one field that wait to be coded, sorted into runs.

use std::sync::Arc;

use crate::codec::Tolerance;
use crate::codec::field::Frame;
use crate::fit::guides::{Pulse, Snapshot};
use crate::fit::original::Original;
use crate::format::{FieldRecord, Run};
use crate::series::Array;
use crate::series::pieces::Region;

/// Arrays share a run only if they agree in this.
#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Exact,
    Absolute,
    Relative,
}

impl Manner {
    fn of(frame: Option<&Frame>) -> Self {
        match frame {
            None => Self::Exact,
            Some(frame) if frame.is_relative() => Self::Relative,
            Some(_) => Self::Absolute,
        }
    }
}

/// A run whose arrays are not coded yet.
#[derive(Default)]
pub struct OpenRun {
    pub run: usize,
    pub numbers: Vec<i64>,
    pub arrays: Vec<Original>,
    /// Empty if the run is exact.
    pub frames: Vec<Frame>,
    /// Those of each of its steps.
    pub pieces: Arc<[Region]>,
}

impl OpenRun {
    pub fn is_exact(&self) -> bool {
        self.frames.is_empty()
    }
}

struct Latest {
    array: Arc<Array>,
    run: usize,
    /// None if it is exact.
    tolerance: Option<Tolerance>,
    pieces: Arc<[Region]>,
}

#[derive(Default)]
pub struct PendingField {
    pub open: Vec<OpenRun>,
    latest: Option<Latest>,
    pub pulse: Pulse,
    /// For the track's first steps, the earlier beats that reading each takes.
    pub hops: Vec<u8>,
}

impl PendingField {
    /// The run whose latest array can stand for this one too.
    fn run_to_repeat(
        &self,
        array: &Arc<Array>,
        tolerance: Option<Tolerance>,
        pieces: &Arc<[Region]>,
    ) -> Option<usize> {
        let latest = self.latest.as_ref()?;
        let is_alike = latest.tolerance == tolerance && latest.pieces == *pieces;
        let is_good_enough = latest.tolerance.is_none() || is_alike;
        (is_good_enough && latest.array == *array).then_some(latest.run)
    }

    fn open_run(
        &mut self,
        field: &mut FieldRecord,
        manner: Manner,
        pieces: &Arc<[Region]>,
    ) -> &mut OpenRun {
        let known = self
            .open
            .iter()
            .position(|open| Manner::of(open.frames.first()) == manner && open.pieces == *pieces);
        let index = known.unwrap_or(self.open.len());
        if known.is_none() {
            self.open.push(OpenRun {
                run: field.runs.len(),
                pieces: pieces.clone(),
                ..OpenRun::default()
            });
            field.runs.push(Run::default());
        }
        &mut self.open[index]
    }

    /// The arrays that wait, or else the one that they all repeat.
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let mut snapshots = Vec::new();
        for open in &self.open {
            let arrays = open.numbers.iter().zip(&open.arrays).enumerate();
            snapshots.extend(arrays.map(|(at, (&number, values))| Snapshot {
                number,
                values: values.clone(),
                frame: open.frames.get(at).cloned(),
            }));
        }
        snapshots.sort_by_key(|snapshot| snapshot.number);
        if let Some(latest) = self.latest.as_ref().filter(|_| snapshots.is_empty()) {
            snapshots.push(Snapshot {
                number: i64::MIN,
                values: Original::new(latest.array.clone()),
                frame: None,
            });
        }
        snapshots
    }

    /// Gives the arrays that wait from step `number` on runs of their own.
    pub fn cut(&mut self, field: &mut FieldRecord, number: i64) {
        let mut later_runs = Vec::new();
        for open in &mut self.open {
            let at = open.numbers.partition_point(|&other| other < number);
            if at == 0 || at == open.numbers.len() {
                continue;
            }
            let later = OpenRun {
                run: field.runs.len(),
                numbers: open.numbers.split_off(at),
                arrays: open.arrays.split_off(at),
                frames: open.frames.split_off(at.min(open.frames.len())),
                pieces: open.pieces.clone(),
            };
            let record = &mut field.runs[open.run];
            let first = record
                .steps
                .partition_point(|&other| other < later.numbers[0]);
            let later_record = Run {
                steps: record.steps.split_off(first),
                repeats: record.repeats.split_off(first),
                ..Run::default()
            };
            field.runs.push(later_record);
            if let Some(latest) = self.latest.as_mut().filter(|own| own.run == open.run) {
                latest.run = later.run;
            }
            later_runs.push(later);
        }
        self.open.extend(later_runs);
    }

    /// Returns the bytes that it now holds more.
    pub fn add(
        &mut self,
        field: &mut FieldRecord,
        number: i64,
        array: Arc<Array>,
        frame: Option<Frame>,
        pieces: &Arc<[Region]>,
    ) -> usize {
        let manner = Manner::of(frame.as_ref());
        let tolerance = frame.as_ref().map(|frame| frame.tolerance);
        if let Some(run) = self.run_to_repeat(&array, tolerance, pieces) {
            field.runs[run].steps.push(number);
            field.runs[run].repeats.push(true);
            return 0;
        }
        let open = self.open_run(field, manner, pieces);
        open.numbers.push(number);
        open.arrays.push(Original::new(array.clone()));
        open.frames.extend(frame);
        let run = open.run;
        field.runs[run].steps.push(number);
        field.runs[run].repeats.push(false);
        let bytes = array.bytes().len();
        self.latest = Some(Latest {
            array,
            run,
            tolerance,
            pieces: pieces.clone(),
        });
        bytes
    }
}
