//! The fields that wait to be coded, as the search for guides sees them.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::pulse::Pulse;
use crate::codec::field::Frame;
use crate::codec::field::formula::{Operand, Site, Supply};
use crate::error::Result;
use crate::fit::original::{Original, gather};
use crate::format::FieldId;
use crate::geometry::Body;
use crate::series::{Array, FieldKey};

/// About the [noise](StandIn::noise) that decides whether a guide is worth a trial.
pub const NOISE_SHARE: f64 = 0.6;

/// One array of a field.
#[derive(Clone)]
pub struct Snapshot {
    pub number: i64,
    pub values: Original,
    /// None if it is exact.
    pub frame: Option<Frame>,
}

pub struct Subject<'a> {
    pub id: FieldId,
    pub key: &'a FieldKey,
    pub site: Site,
    /// So many of its first nodes have all the cells around them. Only an excerpt has others.
    pub whole_nodes: usize,
    /// Those of the steps that wait at which it has an array.
    pub numbers: Vec<i64>,
    /// Whether it lacks half of the steps that wait.
    pub is_sparse: bool,
    /// By ascending step, and never empty. A step that has none is taken to repeat the one before.
    pub snapshots: Vec<Snapshot>,
    pub pulse: &'a Pulse,
    /// For the track's first steps, the earlier beats that reading each takes.
    pub hops: &'a [u8],
}

/// A track that has steps waiting.
pub struct Trail<'a> {
    pub body: Arc<Body>,
    /// Of all its steps so far, and of those missing between them.
    pub numbers: &'a [i64],
    /// Of the steps that wait, of which there is one at least.
    pub waiting: Vec<i64>,
    /// Its period in saved steps, if the caller gave one.
    pub period: Option<f64>,
    pub subjects: Vec<Subject<'a>>,
}

impl Trail<'_> {
    /// The place among its numbers of the first step that waits.
    pub fn first_waiting(&self) -> usize {
        self.numbers.partition_point(|&own| own < self.waiting[0])
    }
}

impl Subject<'_> {
    pub fn at(&self, number: i64) -> &Snapshot {
        let after = self.snapshots.partition_point(|own| own.number <= number);
        &self.snapshots[after.saturating_sub(1)]
    }

    pub fn bounded(&self) -> impl Iterator<Item = &Snapshot> {
        self.snapshots.iter().filter(|own| own.frame.is_some())
    }

    /// The number of values that the walk would code.
    pub fn values(&self) -> usize {
        self.bounded().count() * self.site.nodes() * self.key.components
    }

    pub fn operand(&self, numbers: &[i64]) -> Operand {
        Operand {
            site: self.site.clone(),
            components: self.key.components,
            numbers: numbers.into(),
        }
    }
}

/// Stands in for the decoded values of a formula's inputs, before there are any.
pub struct StandIn<'a> {
    pub inputs: Vec<&'a Subject<'a>>,
    /// The steps that each input is taken to have.
    pub numbers: &'a [i64],
    /// They err evenly by up to this share of their bound, as decoding would.
    pub noise: f64,
}

fn with_noise(tuples: &Array, frame: &Frame, nodes: &[u32], number: i64, noise: f64) -> Array {
    let components = tuples.components();
    let mut values = tuples.to_f64();
    // Nodes that are always zero come back so.
    for (at, value) in values.iter_mut().enumerate().filter(|(_, x)| **x != 0.0) {
        let place = [nodes[at / components], (at % components) as u32];
        let hash = xxh3_64_with_seed(bytemuck::cast_slice(&place), number as u64);
        let share = hash as i64 as f64 / i64::MAX as f64;
        *value += share * noise * frame.tolerance.around(*value);
    }
    Array::from_f64(tuples.scalar(), components, &values)
}

impl Supply for StandIn<'_> {
    fn tuples(&self, input: usize, places: &[usize], nodes: &[u32]) -> Result<Vec<Array>> {
        let subject = self.inputs[input];
        let snapshots = Vec::from_iter(places.iter().map(|&at| subject.at(self.numbers[at])));
        let mut arrays = gather(snapshots.iter().map(|own| &own.values), nodes)?;
        for (tuples, snapshot) in arrays.iter_mut().zip(snapshots) {
            if let Some(frame) = snapshot.frame.as_ref().filter(|_| self.noise > 0.0) {
                *tuples = with_noise(tuples, frame, nodes, snapshot.number, self.noise);
            }
        }
        Ok(arrays)
    }
}
