//! The history of a field at a few nodes, which shows whether and when it repeats itself.

use std::ops::Range;

use crate::codec::field::Frame;
use crate::codec::field::formula::taps;
use crate::fit::sampling::{lively, scattered};
use crate::series::Array;

/// About how many values it keeps of each step.
const VALUES: usize = 96;
/// Their nodes are chosen among this many.
const CANDIDATE_NODES: usize = 1024;
/// No longer period is found.
const MOST_STEPS: usize = 8192;

/// Steps go by their places in the [`Timeline`](super::Timeline), since they are mostly saved evenly in time even where
/// the solver's own steps vary.
#[derive(Default)]
pub struct Pulse {
    nodes: Vec<u32>,
    places: Vec<i64>,
    /// For each of those, the values and their bound.
    readings: Vec<(Vec<f64>, f64)>,
}

impl Pulse {
    pub fn record(&mut self, place: usize, array: &Array, frame: &Frame) {
        if self.nodes.is_empty() {
            let candidates = scattered(array.tuples(), CANDIDATE_NODES);
            let count = VALUES.div_ceil(array.components());
            self.nodes = lively(&candidates, &array.gather(&candidates), count);
        }
        if self.nodes.is_empty() {
            return;
        }
        if self.places.len() == 2 * MOST_STEPS {
            self.places.drain(..MOST_STEPS);
            self.readings.drain(..MOST_STEPS);
        }
        let mut values = array.gather(&self.nodes).to_f64();
        for value in values.iter_mut().filter(|value| !value.is_finite()) {
            *value = 0.0;
        }
        self.places.push(place as i64);
        self.readings
            .push((values, frame.tolerance.around(frame.largest())));
    }

    /// How many bits a value at one of its `readings` differs by from `lag` steps earlier.
    fn bits_at(&self, reading: usize, lag: f64) -> f64 {
        let (values, bound) = &self.readings[reading];
        let mut misses = values.clone();
        for (earlier, weight) in taps(&self.places, self.places[reading] as f64 - lag) {
            for (miss, value) in misses.iter_mut().zip(&self.readings[earlier].0) {
                *miss -= value * f64::from(weight);
            }
        }
        let total: f64 = misses.iter().map(|miss| miss.abs()).sum();
        (1.0 + total / misses.len() as f64 / bound).log2()
    }

    /// The mean of that over up to `most` of the steps at `places`. None if none has a past.
    pub fn bits(&self, places: Range<usize>, lag: f64, most: usize) -> Option<f64> {
        let earliest = *self.places.first()? as f64 + lag - 1.0;
        let from = |place: f64| self.places.partition_point(|&own| (own as f64) < place);
        let readings = from(earliest.max(places.start as f64))..from(places.end as f64);
        let stride = readings.len().div_ceil(most).max(1);
        let readings = readings.step_by(stride);
        let count = readings.len();
        let total: f64 = readings.map(|reading| self.bits_at(reading, lag)).sum();
        (count > 0).then(|| total / count as f64)
    }

    /// The longest lag that it can judge.
    pub fn reach(&self) -> usize {
        self.places.len().min(MOST_STEPS)
    }
}
