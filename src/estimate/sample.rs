//! What is kept of a track's steps.

use std::sync::Arc;

use rayon::prelude::*;

use super::excerpt::Excerpt;
use crate::archive::{Framer, Options, frame_for_motion};
use crate::codec::field::Frame;
use crate::codec::field::formula::Site;
use crate::fit::guides::{Pulse, Snapshot, Subject, Timeline, Trail};
use crate::fit::original::Original;
use crate::format::FieldId;
use crate::layouts::Origin;
use crate::series::{Array, FieldKey, MOTION_NAME, Mesh, Place, Points, Step};

/// An exact array is sampled in this many stretches of so many tuples, since its coding goes by
/// their order.
const STRETCHES: usize = 4;
const STRETCH_TUPLES: usize = 512;

/// One array that is not the same as the one before it.
pub struct Kept {
    pub number: i64,
    /// The excerpt's part, if the array covers the mesh.
    pub values: Option<Original>,
    /// For each row. None where it is exact.
    pub frames: Vec<Option<Frame>>,
    /// Some of its tuples in their own order, if any row has it exact.
    pub stretches: Option<Original>,
    pub whole_values: usize,
}

pub struct FieldSample {
    pub key: FieldKey,
    /// Of all its steps.
    pub numbers: Vec<i64>,
    pub kept: Vec<Kept>,
    latest: Arc<Array>,
    pulse: Pulse,
}

pub struct TrackSample {
    /// Among all the tracks so far.
    pub index: usize,
    pub mesh: Arc<Mesh>,
    pub excerpt: Excerpt,
    pub fields: Vec<FieldSample>,
    pub numbers: Vec<i64>,
    /// Earlier steps were rehearsed already, and are kept only to predict from.
    pub first_new: i64,
    timeline: Timeline,
}

fn stretches(array: &Array) -> Array {
    let tuples = array.tuples();
    if tuples <= STRETCHES * STRETCH_TUPLES {
        return array.clone();
    }
    let start = |at: usize| (2 * at + 1) * tuples / (2 * STRETCHES) - STRETCH_TUPLES / 2;
    let chosen = (0..STRETCHES).flat_map(|at| start(at)..start(at) + STRETCH_TUPLES);
    array.gather(&Vec::from_iter(chosen.map(|tuple| tuple as u32)))
}

impl Kept {
    /// Guides are looked for under the middle row, or else the next that bounds it.
    fn frame(&self) -> Option<&Frame> {
        let middle = self.frames.len() / 2;
        let frames = self.frames[middle..].iter().chain(&self.frames[..middle]);
        frames.flatten().next()
    }
}

impl FieldSample {
    /// With each array's frame under a `row`, or else under any.
    pub fn snapshots(&self, row: Option<usize>) -> Option<Vec<Snapshot>> {
        let snapshot = |kept: &Kept| {
            Some(Snapshot {
                number: kept.number,
                values: kept.values.clone()?,
                frame: row
                    .map_or(kept.frame(), |row| kept.frames[row].as_ref())
                    .cloned(),
            })
        };
        self.kept.iter().map(snapshot).collect()
    }
}

impl TrackSample {
    pub fn new(index: usize, mesh: Arc<Mesh>, excerpt: Excerpt) -> Self {
        Self {
            index,
            mesh,
            excerpt,
            fields: Vec::new(),
            numbers: Vec::new(),
            first_new: i64::MIN,
            timeline: Timeline::default(),
        }
    }

    pub fn can_take(&self, mesh: &Arc<Mesh>) -> bool {
        Arc::ptr_eq(&self.mesh, mesh) || self.mesh.can_move_to(mesh)
    }

    fn keep(
        &self,
        rows: &[Options],
        origin: Origin,
        step: &Step,
        own: &(FieldKey, Arc<Array>),
    ) -> Kept {
        let (key, array) = own;
        let framer = Framer::new(origin, step, key, array);
        let frame = |options| match key.place {
            Place::Motion => frame_for_motion(options, origin, step, own),
            _ => framer.frame(options),
        };
        let frames = Vec::from_iter(rows.iter().map(frame));
        let held = |array: Array| Original::new(Arc::new(array));
        Kept {
            number: step.number,
            values: self.excerpt.part_of(array, key.place).map(held),
            stretches: frames.contains(&None).then(|| held(stretches(array))),
            whole_values: array.len(),
            frames,
        }
    }

    /// Takes `steps` that are on its mesh.
    pub fn add(&mut self, rows: &[Options], steps: &mut [(Origin, Step)]) {
        for (_, step) in steps.iter_mut() {
            if let Points::Listed(points) = step.mesh.points()
                && step.mesh.points() != self.mesh.points()
            {
                let key = FieldKey::new(MOTION_NAME, Place::Motion, points);
                step.arrays.push((key, points.clone()));
            }
        }
        let mut fresh = Vec::new();
        for (origin, step) in &*steps {
            self.numbers.push(step.number);
            let place = self.timeline.push(step.number);
            for own in &step.arrays {
                if let Some(field) = self.note_array(step.number, own) {
                    fresh.push((field, place, *origin, step, own));
                }
            }
        }
        let kept = fresh
            .par_iter()
            .map(|&(.., origin, step, own)| self.keep(rows, origin, step, own));
        let kept: Vec<_> = kept.collect();
        for ((field, place, .., (_, array)), kept) in fresh.into_iter().zip(kept) {
            let field = &mut self.fields[field];
            if let Some(frame) = kept.frame() {
                field.pulse.record(place, array, frame);
            }
            field.kept.push(kept);
        }
    }

    /// Returns its field, unless it only repeats the array before it.
    fn note_array(&mut self, number: i64, (key, array): &(FieldKey, Arc<Array>)) -> Option<usize> {
        let known = self.fields.iter().position(|field| field.key == *key);
        let index = known.unwrap_or(self.fields.len());
        if known.is_none() {
            self.fields.push(FieldSample {
                key: key.clone(),
                numbers: Vec::new(),
                kept: Vec::new(),
                latest: array.clone(),
                pulse: Pulse::default(),
            });
        }
        let field = &mut self.fields[index];
        field.numbers.push(number);
        let before = std::mem::replace(&mut field.latest, array.clone());
        (known.is_none() || before != *array).then_some(index)
    }

    /// Keeps no more than so many `steps`, for later ones to be predicted from.
    pub fn age(&mut self, steps: usize) {
        self.first_new = self
            .numbers
            .last()
            .map_or(i64::MIN, |last| last.saturating_add(1));
        self.numbers
            .drain(..self.numbers.len().saturating_sub(steps));
        let first = self.numbers.first().copied().unwrap_or(i64::MAX);
        for field in &mut self.fields {
            field.numbers.retain(|&number| number >= first);
            // The first step may repeat an earlier array.
            let after = field.kept.partition_point(|kept| kept.number <= first);
            field.kept.drain(..after.saturating_sub(1));
        }
    }

    /// None for a field that no guide can use. Its arrays are framed as [`FieldSample::snapshots`] says.
    pub fn subject(&self, field: usize, row: Option<usize>) -> Option<Subject<'_>> {
        let sample = &self.fields[field];
        let key = &sample.key;
        Some(Subject {
            id: FieldId {
                track: self.index,
                field,
            },
            key,
            site: Site {
                body: self.excerpt.body.clone(),
                place: key.place,
            },
            whole_nodes: self.excerpt.at(key.place).inner(),
            numbers: sample.numbers.clone(),
            is_sparse: 2 * sample.numbers.len() <= self.numbers.len(),
            snapshots: sample
                .snapshots(row)
                .filter(|_| !sample.numbers.is_empty())?,
            pulse: &sample.pulse,
            hops: &[],
        })
    }

    /// As the search for guides takes it.
    pub fn trail(&self) -> Trail<'_> {
        let subjects = (0..self.fields.len()).filter_map(|field| self.subject(field, None));
        Trail {
            body: self.excerpt.body.clone(),
            numbers: self.timeline.numbers(),
            waiting: self.numbers.clone(),
            period: None,
            subjects: subjects.filter(|own| own.key.scalar.is_float()).collect(),
        }
    }
}
