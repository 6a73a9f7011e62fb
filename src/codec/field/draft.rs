//! A segment that is still being designed: its data is fixed, but not its parameters or networks.

use std::sync::Arc;

use rayon::prelude::*;

use super::blocks::{self, CODED, ZERO};
use super::{Base, Effort, Frame, Header, Segment, Tuning};
use crate::codec::{Cube, Errors};
use crate::error::Result;
use crate::limits::MAX_UNIT_VALUES;
use crate::net::StoredNetwork;
use crate::numeric::{LANES, Position};
use crate::record;
use crate::series::Array;

/// Blocks are at most this large, so that a window's histories stay near the processor.
const BLOCK_NODES: usize = 1 << 16;
/// A mesh of this many nodes has two blocks, so that even one window uses two cores.
const SPLIT_NODES: usize = 1 << 15;

pub struct Draft {
    pub(super) steps: Vec<Arc<Array>>,
    pub(super) frames: Vec<Frame>,
    coordinates: Arc<Vec<[f64; 3]>>,
    pub(super) positions: Vec<Position>,
    pub(super) roles: Vec<u8>,
    pub(super) windows: Vec<usize>,
    splits: u8,
}

/// A finished segment.
pub struct Encoded {
    pub header: Header,
    /// Window after window, a payload per block.
    pub units: Vec<Vec<u8>>,
    pub errors: Errors,
}

impl Draft {
    /// `steps` has a tuple for each of `coordinates`, and either all frames are relative or none.
    pub fn new(
        steps: Vec<Arc<Array>>,
        frames: Vec<Frame>,
        coordinates: Arc<Vec<[f64; 3]>>,
        effort: Effort,
    ) -> Self {
        let (nodes, count) = (coordinates.len(), steps.len().div_ceil(effort.window()));
        let windows: Vec<_> = (0..count)
            .map(|window| (steps.len() + count - 1 - window) / count)
            .collect();
        let block_nodes = BLOCK_NODES
            .min(MAX_UNIT_VALUES / (windows[0].next_multiple_of(LANES) * steps[0].components()));
        let least_blocks = if nodes >= SPLIT_NODES && effort != Effort::Max {
            2
        } else {
            1
        };
        let splits = nodes
            .div_ceil(block_nodes)
            .max(least_blocks)
            .next_power_of_two()
            .ilog2();
        let positions = Cube::fit(&coordinates);
        let roles = blocks::roles(
            &positions,
            &blocks::split(&positions, (0..nodes as u32).collect(), splits),
            &steps,
        );
        Self {
            steps,
            frames,
            coordinates,
            positions,
            roles,
            windows,
            splits: splits as u8,
        }
    }

    pub fn components(&self) -> usize {
        self.steps[0].components()
    }

    pub(super) fn coded_nodes(&self) -> Vec<u32> {
        (0..)
            .zip(&self.roles)
            .filter(|(_, role)| **role == CODED)
            .map(|(node, _)| node)
            .collect()
    }

    /// The number of values that the walk will code.
    pub fn values(&self) -> usize {
        self.roles.iter().filter(|&&role| role == CODED).count()
            * self.components()
            * self.steps.len()
    }

    pub fn can_anchor(&self) -> bool {
        // Zeros that are outliers say nothing about their neighbours.
        let suits = |frame: &Frame| {
            !frame.is_relative()
                && frame.spans_zero()
                && frame.can_stay_uncentred(self.steps[0].scalar())
        };
        self.roles.contains(&ZERO) && self.frames.iter().all(suits)
    }

    /// Codes every unit from the header as a decoder will read it. `done` hears of each.
    pub fn encode(
        &self,
        tuning: Option<Tuning>,
        networks: [Option<StoredNetwork>; 2],
        base: Option<Base>,
        done: impl Fn(f64) + Sync,
    ) -> Result<Encoded> {
        let [metric, context] = networks;
        let mut header = Header {
            scalar: self.steps[0].scalar(),
            components: self.components(),
            is_relative: self.frames[0].is_relative(),
            windows: self.windows.clone(),
            splits: self.splits,
            tuning,
            metric,
            context,
            frames: Vec::new(),
            roles: record::squeeze(&self.roles),
        };
        header.set_frames(&self.frames);
        let segment = Segment::new(
            record::from_bytes(&record::to_bytes(&header))?,
            self.roles.len(),
            || Ok(self.coordinates.clone()),
            base,
        )?;
        let share = 1.0 / (segment.blocks.len() * self.windows.len()) as f64;
        let encode_block = |block: usize| {
            let layout = segment.layout(block)?;
            let windows = (0..self.windows.len()).into_par_iter().map(|window| {
                segment
                    .unit(&layout, block, window)
                    .encode(&self.steps)
                    .inspect(|_| done(share))
            });
            windows.collect::<Result<Vec<_>>>()
        };
        let mut blocks = (0..segment.blocks.len())
            .into_par_iter()
            .map(encode_block)
            .collect::<Result<Vec<_>>>()?;

        let (mut units, mut errors) = (Vec::new(), vec![Errors::default(); self.steps.len()]);
        for window in 0..self.windows.len() {
            for (payload, measured) in blocks
                .iter_mut()
                .map(|block| std::mem::take(&mut block[window]))
            {
                units.push(payload);
                errors[segment.window(window)]
                    .iter_mut()
                    .zip(measured)
                    .for_each(|(sum, errors)| *sum = sum.joined(errors));
            }
        }
        let mut frames = segment.frames;
        frames
            .iter_mut()
            .zip(&errors)
            .for_each(|(frame, errors)| frame.set_worst(errors.worst));
        header.set_frames(&frames);
        Ok(Encoded {
            header,
            units,
            errors: errors.into_iter().fold(Errors::default(), Errors::joined),
        })
    }
}
