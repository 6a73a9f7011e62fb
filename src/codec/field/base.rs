//! A coordinate network as the base of a field: it maps position and time straight to values.

use std::sync::Arc;

use bincode::{Decode, Encode};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::cache::Cache;
use crate::codec::Cube;
use crate::error::{Result, ensure};
use crate::net::Network;

/// What a cache spends on an entry besides its values.
const ENTRY_BYTES: usize = 128;

/// How a coordinate network's inputs and outputs relate to the data.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct CoordinateMap {
    /// Each axis along which it has extent is an input, stretched to [−1, 1].
    pub cube: Cube,
    /// Whether time follows as the last input.
    pub has_time: bool,
    /// The mean and the standard deviation of each output.
    pub outputs: Vec<[f64; 2]>,
}

impl CoordinateMap {
    pub fn axes(&self) -> Vec<usize> {
        let axes: Vec<_> = (0..3).filter(|&axis| self.cube.reach[axis] > 0.0).collect();
        if axes.is_empty() { vec![0] } else { axes }
    }

    /// The network's inputs for each of `positions` at `time`, row after row.
    pub fn inputs(&self, positions: impl Iterator<Item = ([f64; 3], f32)>) -> Vec<f32> {
        let axes = self.axes();
        let mut inputs = Vec::new();
        for (position, time) in positions {
            let stretched = axes.iter().map(|&axis| {
                ((position[axis] - self.cube.centre[axis]) / self.cube.reach[axis]) as f32
            });
            inputs.extend(
                stretched
                    .map(|x| if x.is_finite() { x } else { 0.0 })
                    .chain(self.has_time.then_some(time)),
            );
        }
        inputs
    }
}

/// What coordinate networks gave lately. One run yields every field, so the others find theirs here.
#[derive(Clone)]
pub struct RecentOutputs {
    /// By a hash of the network and its inputs.
    pub cache: Arc<Cache<u128, Vec<f32>>>,
    /// Tells this network from the others in the cache.
    pub network: u64,
}

/// One field's share of a coordinate network.
#[derive(Clone)]
pub struct Base {
    pub map: CoordinateMap,
    pub network: Arc<Network>,
    /// The output that is the field's first component.
    pub first_output: usize,
    /// The time input at each of the segment's steps.
    pub times: Vec<f32>,
    pub recent: RecentOutputs,
}

impl Base {
    pub(super) fn validate(&self, components: usize, steps: usize) -> Result<()> {
        let architecture = &self.network.architecture;
        let fits = architecture.inputs == self.map.axes().len() + usize::from(self.map.has_time)
            && architecture.outputs == self.map.outputs.len()
            && self.first_output.saturating_add(components) <= architecture.outputs;
        ensure!(
            fits && self.times.len() == steps,
            Archive,
            "a coordinate network does not fit its field"
        );
        Ok(())
    }

    /// The field's `components` at `positions`, tuple after tuple.
    pub fn values(
        &self,
        positions: impl Iterator<Item = [f64; 3]>,
        step: usize,
        components: usize,
    ) -> Vec<f64> {
        let inputs = self
            .map
            .inputs(positions.map(|position| (position, self.times[step])));
        let outputs = if components == self.map.outputs.len() {
            Arc::new(self.network.predict(&inputs))
        } else {
            let key = xxh3_128_with_seed(bytemuck::cast_slice(&inputs), self.recent.network);
            self.recent.cache.get(key).unwrap_or_else(|| {
                let outputs = self.network.predict(&inputs);
                let bytes = size_of_val(&outputs[..]) + ENTRY_BYTES;
                self.recent.cache.insert(key, outputs, bytes)
            })
        };
        let own = self.first_output..self.first_output + components;
        let rows = outputs.chunks(self.map.outputs.len());
        rows.flat_map(|row| {
            row[own.clone()]
                .iter()
                .zip(&self.map.outputs[own.clone()])
                .map(|(&output, [mean, deviation])| f64::from(output) * deviation + mean)
        })
        .collect()
    }
}
