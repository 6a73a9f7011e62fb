//! The arrays of one field that wait to be coded, sorted into runs.

use std::sync::Arc;

use super::compressor::Source;
use super::{ExactSteps, Options};
use crate::archive::manifest::{Field, Run};
use crate::codec::Bound;
use crate::codec::field::Frame;
use crate::limits::MAX_COMPONENTS;
use crate::series::{Array, FieldKey, Place, Step};
use crate::train::Model;

/// The bound that the options set for a field.
pub fn bound_for(options: &Options, key: &FieldKey, source: &Source) -> Bound {
    let is_measured = matches!(key.place, Place::Point | Place::Cell)
        && (key.scalar.is_float() || source.is_image)
        && key.components <= MAX_COMPONENTS;
    match options.named_bound(&key.name).unwrap_or(options.bound) {
        _ if !is_measured => Bound::EXACT,
        bound if options.model == Model::Field && !source.is_image => bound,
        bound => bound.plain(),
    }
}

/// How an array will be bounded, or nothing if it must be exact.
pub fn frame_for(
    options: &Options,
    source: &Source,
    step: &Step,
    key: &FieldKey,
    array: &Array,
) -> Option<Frame> {
    let bound = bound_for(options, key, source);
    let is_kept_exact = match options.exact_steps {
        Some(ExactSteps::Last) => source.last == Some(step.number),
        Some(ExactSteps::Range(range)) => range.contains(step.number),
        None => false,
    };
    let nodes = if key.place == Place::Point {
        step.mesh.points().count()
    } else {
        step.mesh.topology().cell_count()
    };
    if bound == Bound::EXACT || is_kept_exact || array.tuples() != nodes {
        return None;
    }
    let extent = bound.extent_of(array);
    let is_ids =
        extent.is_whole_numbers && !source.is_image && options.named_bound(&key.name).is_none();
    Frame::new(bound.at(&extent), &extent, key.scalar).filter(|_| !is_ids)
}

/// A run whose arrays are not coded yet.
pub struct OpenRun {
    pub run: usize,
    pub numbers: Vec<i64>,
    pub arrays: Vec<Arc<Array>>,
    /// Empty if the run is exact.
    pub frames: Vec<Frame>,
}

/// Exact, absolute or relative: arrays share a run only if they agree in this.
fn manner(frame: Option<&Frame>) -> Option<bool> {
    frame.map(Frame::is_relative)
}

#[derive(Default)]
pub struct PendingField {
    pub open: Vec<OpenRun>,
    /// The latest array, its run, and whether it is exact.
    latest: Option<(Arc<Array>, usize, bool)>,
}

impl PendingField {
    /// Returns the bytes that it now holds more.
    pub fn add(
        &mut self,
        field: &mut Field,
        number: i64,
        array: Arc<Array>,
        frame: Option<Frame>,
    ) -> usize {
        let repeated = self
            .latest
            .as_ref()
            .filter(|(latest, _, is_exact)| (*is_exact || frame.is_some()) && *latest == array)
            .map(|(_, run, _)| *run);
        let bytes = if repeated.is_some() {
            0
        } else {
            array.bytes().len()
        };
        let run = repeated.unwrap_or_else(|| {
            let at = self
                .open
                .iter()
                .position(|open| manner(open.frames.first()) == manner(frame.as_ref()))
                .unwrap_or_else(|| {
                    self.open.push(OpenRun {
                        run: field.runs.len(),
                        numbers: Vec::new(),
                        arrays: Vec::new(),
                        frames: Vec::new(),
                    });
                    field.runs.push(Run::default());
                    self.open.len() - 1
                });
            let open = &mut self.open[at];
            self.latest = Some((array.clone(), open.run, frame.is_none()));
            open.numbers.push(number);
            open.arrays.push(array);
            open.frames.extend(frame);
            open.run
        });
        field.runs[run].steps.push(number);
        field.runs[run].repeats.push(repeated.is_some());
        bytes
    }
}
