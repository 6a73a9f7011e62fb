//! Guides: predictions of a run's values, of which the latents code only the remainder.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::formula::FormulaGuide;
use crate::cache::Cache;
use crate::codec::StoredNetwork;
use crate::error::{Result, ensure};
use crate::net::Network;
use crate::numeric::Cube;

/// What a cache spends on an entry besides its values.
const ENTRY_BYTES: usize = 128;

#[derive(Clone)]
pub enum Guide {
    /// A coordinate network, which maps position and time straight to values.
    Network(NetworkGuide),
    /// A formula in the values of other runs.
    Formula(FormulaGuide),
}

/// A coordinate network as it is stored (`spec/field.md`, "Coordinate networks").
pub struct CoordinateNetwork {
    pub map: CoordinateMap,
    pub weights: StoredNetwork,
}

/// How a coordinate network's inputs and outputs relate to the data.
#[derive(Clone, Debug, PartialEq)]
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

    /// The network's inputs for each position and time, row after row.
    pub fn inputs(&self, places: impl Iterator<Item = ([f64; 3], f32)>) -> Vec<f32> {
        let Cube { centre, reach } = self.cube;
        let axes = self.axes();
        let mut inputs = Vec::new();
        for (position, time) in places {
            for &axis in &axes {
                let stretched = ((position[axis] - centre[axis]) / reach[axis]) as f32;
                inputs.push(if stretched.is_finite() {
                    stretched
                } else {
                    0.0
                });
            }
            if self.has_time {
                inputs.push(time);
            }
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
pub struct NetworkGuide {
    pub map: CoordinateMap,
    pub network: Arc<Network>,
    /// The output that is the field's first component.
    pub first_output: usize,
    /// The time input at each of the segment's steps.
    pub times: Vec<f32>,
    pub recent: RecentOutputs,
}

impl NetworkGuide {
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

    fn shared_outputs(&self, inputs: &[f32]) -> Arc<Vec<f32>> {
        let key = xxh3_128_with_seed(bytemuck::cast_slice(inputs), self.recent.network);
        self.recent.cache.get(key).unwrap_or_else(|| {
            let outputs = self.network.predict(inputs);
            let bytes = size_of_val(&outputs[..]) + ENTRY_BYTES;
            self.recent.cache.insert(key, outputs, bytes)
        })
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
        let width = self.map.outputs.len();
        let outputs = if components == width {
            Arc::new(self.network.predict(&inputs))
        } else {
            self.shared_outputs(&inputs)
        };
        let own = self.first_output..self.first_output + components;
        let mut values = Vec::with_capacity(outputs.len() / width * components);
        for row in outputs.chunks(width) {
            for (&output, [mean, deviation]) in
                row[own.clone()].iter().zip(&self.map.outputs[own.clone()])
            {
                values.push(f64::from(output) * deviation + mean);
            }
        }
        values
    }
}
