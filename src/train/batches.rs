//! Keeps the samples on the device, and serves them a batch at a time.

use burn::tensor::{Device, Tensor};

use super::Samples;
use super::tensors::upload;

/// Values per uploaded tensor, well under the size of buffer that any adapter allows.
const SHARD_VALUES: usize = 1 << 24;
/// A prime, by which the first row of a pass moves on with each epoch.
const EPOCH_SHIFT: usize = 7919;

#[derive(Clone)]
pub struct Batch {
    pub inputs: Tensor<2>,
    pub targets: Tensor<2>,
}

impl Batch {
    pub fn rows(&self) -> usize {
        self.inputs.dims()[0]
    }

    fn narrow(&self, start: usize, rows: usize) -> Self {
        Self {
            inputs: self.inputs.clone().narrow(0, start, rows),
            targets: self.targets.clone().narrow(0, start, rows),
        }
    }

    /// One of `count` nearly equal parts.
    pub fn part(&self, index: usize, count: usize) -> Self {
        let edge = |index: usize| self.rows() * index / count;
        self.narrow(edge(index), edge(index + 1) - edge(index))
    }
}

/// Serves consecutive rows.
pub struct Batches {
    shards: Vec<Batch>,
    shard: usize,
    row: usize,
    epoch: usize,
}

impl Batches {
    pub fn new(samples: &Samples, inputs: usize, device: &Device) -> Self {
        let shard_count = samples.values.len().div_ceil(SHARD_VALUES);
        let shard_rows = samples.rows().div_ceil(shard_count);
        let shard = |values: &[f32]| {
            let rows = values.len() / samples.width;
            let part = |columns: std::ops::Range<usize>| {
                let mut part = Vec::with_capacity(rows * columns.len());
                for row in values.chunks(samples.width) {
                    part.extend_from_slice(&row[columns.clone()]);
                }
                upload(part, rows, device)
            };
            Batch {
                inputs: part(0..inputs),
                targets: part(inputs..samples.width),
            }
        };
        Self {
            shards: samples
                .values
                .chunks(shard_rows * samples.width)
                .map(shard)
                .collect(),
            shard: 0,
            row: 0,
            epoch: 0,
        }
    }

    pub fn next(&mut self, size: usize) -> Batch {
        let shard = &self.shards[self.shard];
        let size = size.min(shard.rows());
        let start = self.row.min(shard.rows() - size);
        self.row = start + size;
        if self.row == shard.rows() {
            self.shard = (self.shard + 1) % self.shards.len();
            self.epoch += usize::from(self.shard == 0);
            // Every other pass cuts the batches in new places.
            self.row = self.epoch % 2 * (self.epoch * EPOCH_SHIFT % size);
        }
        shard.narrow(start, size)
    }
}
