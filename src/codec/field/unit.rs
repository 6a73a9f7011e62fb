//! One window of one block: the unit that is stored, checked and decoded on its own
//! (`spec/field.md`, "Units").

use std::ops::Range;

use super::blocks::{CODED, ZERO};
use super::frame::{Frame, Scale};
use super::histories::Histories;
use super::walk::Walk;
use super::{Guide, Layout, Pull, Segment};
use crate::codec::exact::Chunk;
use crate::codec::range_coder::{Coder, Decoder};
use crate::codec::squeeze::unsqueeze;
use crate::error::{Result, ensure, error};
use crate::numeric::{LANES, Lanes, vectorised};
use crate::series::{Array, hash_arrays};

/// Nodes whose histories fit in the first-level cache together.
pub const TILE: usize = 64;
/// What each byte of a unit's signs stands for.
const SIGNS: [f64; 3] = [1.0, -1.0, 0.0];

#[derive(Default)]
pub struct Unit {
    /// Of the decoded values.
    pub hash: u64,
    pub latents: Vec<u8>,
    /// Under a pointwise bound, a zstd frame with 0, 1 or 2 for each value that is positive,
    /// negative or zero. Empty if all are positive.
    pub signs: Vec<u8>,
    pub exceptions: Option<Exceptions>,
}

/// Values that are stored exactly, such as NaN.
pub struct Exceptions {
    /// Counted through all the unit's steps.
    pub indices: Chunk,
    pub values: Chunk,
}

impl Exceptions {
    fn apply(&self, steps: &mut [Array]) -> Result<()> {
        let indices = self.indices.decode_one()?.to_i64();
        let values = self.values.decode_one()?;
        let scalar = steps[0].scalar();
        ensure!(
            values.scalar() == scalar && values.len() == indices.len(),
            Archive,
            "a unit's exceptions are malformed"
        );
        let width = steps[0].len();
        let size = scalar.size();
        for (&index, value) in indices.iter().zip(values.bytes().chunks(size)) {
            let step = steps.get_mut(index as usize / width);
            let step = step.ok_or_else(|| error!(Archive, "an exception lies outside its unit"))?;
            let start = index as usize % width * size;
            step.bytes_mut()[start..][..size].copy_from_slice(value);
        }
        Ok(())
    }
}

/// One window of one block, with what both directions need to code it.
pub struct UnitCoder<'a> {
    pub segment: &'a Segment,
    pub layout: &'a Layout,
    pub nodes: &'a [u32],
    pub steps: Range<usize>,
    /// The guide's values at each step, if there is one.
    guided: Vec<Vec<f64>>,
}

impl<'a> UnitCoder<'a> {
    pub fn new(segment: &'a Segment, layout: &'a Layout, block: usize, window: usize) -> Self {
        let nodes = &segment.blocks[block];
        let steps = segment.window(window);
        let predict = |guide: &Guide| {
            let at_step =
                |step| guide.predict(nodes, &segment.coordinates, step, segment.header.components);
            steps.clone().map(at_step).collect()
        };
        let guided = segment.guide.as_ref().map(predict).unwrap_or_default();
        Self {
            segment,
            layout,
            nodes,
            steps,
            guided,
        }
    }

    pub fn scales(&self) -> &[Scale] {
        &self.segment.scales[self.steps.clone()]
    }

    pub fn frames(&self) -> &[Frame] {
        &self.segment.frames[self.steps.clone()]
    }

    /// The role of the block's node at `index`.
    fn role(&self, index: usize) -> u8 {
        self.segment.roles[self.nodes[index] as usize]
    }

    /// Adds `sign` times the guide's values, in the walk's scale.
    pub fn add_guide(&self, values: &mut Histories, sign: f32) {
        let components = values.components;
        for (t, (guided, scale)) in self.guided.iter().zip(self.scales()).enumerate() {
            for (index, rank) in self.layout.ranks.iter().enumerate() {
                if self.role(index) != CODED {
                    continue;
                }
                let rank = rank.unwrap_or(0) as usize;
                for component in 0..components {
                    let value = scale.clamp(guided[index * components + component], component);
                    values.history_mut(rank, component)[t] += sign * scale.scaled(value, component);
                }
            }
        }
    }

    /// The steps of a unit that has no bound, and so no latents.
    fn guide_alone(&self) -> Vec<Array> {
        let header = &self.segment.header;
        let components = header.components;
        let step = |(guided, scale): (&Vec<f64>, &Scale)| {
            let settle = |(at, &value): (usize, &f64)| match self.role(at / components) {
                ZERO => 0.0,
                _ => scale.settle(value, at % components),
            };
            let values: Vec<_> = guided.iter().enumerate().map(settle).collect();
            Array::from_f64(header.scalar, components, &values)
        };
        self.guided.iter().zip(self.scales()).map(step).collect()
    }

    /// Walks, if there is a bound, and turns the result into an array per step.
    pub fn walk(&self, coder: &mut impl Coder, mut values: Histories, signs: &[u8]) -> Vec<Array> {
        let Some(tuning) = &self.segment.header.tuning else {
            return self.guide_alone();
        };
        let walk = Walk {
            layout: self.layout,
            tuning,
            context: self.segment.context.as_ref(),
            scales: self.scales(),
            is_remainder: !self.guided.is_empty(),
        };
        walk.run(coder, &mut values, None);
        self.add_guide(&mut values, 1.0);
        vectorised(
            #[inline(always)]
            || self.arrays_of(&values, signs),
        )
    }

    /// Turns histories by rank into arrays by step, a tile of nodes at a time.
    #[inline(always)]
    fn arrays_of(&self, values: &Histories, signs: &[u8]) -> Vec<Array> {
        let header = &self.segment.header;
        let components = header.components;
        let width = self.nodes.len() * components;
        let empty = |_| Array::zeros(header.scalar, components, self.nodes.len());
        let mut steps = Vec::from_iter(self.steps.clone().map(empty));
        if self.layout.nodes.is_empty() {
            return steps;
        }
        let mut signals = vec![vec![Lanes::ZERO; components * values.steps]; TILE / LANES];
        let mut tuples = vec![0.0; TILE * components];
        for (first, ranks) in (0..).step_by(TILE).zip(self.layout.ranks.chunks(TILE)) {
            for (signal, ranks) in signals.iter_mut().zip(ranks.chunks(LANES)) {
                let rank = |lane: usize| ranks.get(lane).copied().flatten().unwrap_or(0) as usize;
                values.load(&std::array::from_fn(rank), signal);
            }
            let zeros = Vec::from_iter((0..ranks.len()).filter(|&index| ranks[index].is_none()));
            for (t, (step, scale)) in steps.iter_mut().zip(self.scales()).enumerate() {
                let signs = signs.get(t * width + first * components..).unwrap_or(&[]);
                for component in 0..components {
                    let mut scaled = [Lanes::ZERO; TILE / LANES];
                    for (lanes, signal) in scaled.iter_mut().zip(&signals) {
                        *lanes = signal[component * values.steps + t];
                    }
                    let sign = |index: usize| {
                        let code = signs.get(index * components + component);
                        code.map_or(1.0, |&code| SIGNS[usize::from(code.min(2))])
                    };
                    let mut column = [0.0; TILE];
                    scale.restore(bytemuck::cast_slice(&scaled), component, sign, &mut column);
                    for &index in &zeros {
                        column[index] = 0.0;
                    }
                    for (tuple, value) in tuples.chunks_exact_mut(components).zip(column) {
                        tuple[component] = value;
                    }
                }
                step.set_from(first * components, &tuples[..ranks.len() * components]);
            }
        }
        steps
    }

    /// The block's tuples at each step of the window, checked against their hash.
    pub fn decode(&self, unit: &Unit) -> Result<Vec<Array>> {
        let components = self.segment.header.components;
        let signs = match unit.signs[..] {
            [] => Vec::new(),
            _ => unsqueeze(
                &unit.signs,
                self.nodes.len() * components * self.steps.len(),
            )?,
        };
        let values = Histories::zeros(self.layout.nodes.len(), components, self.steps.len());
        let mut stream = Decoder::new(&unit.latents);
        let mut steps = self.walk(&mut stream, values, &signs);
        self.limit_pieces(&self.pieces(), &mut stream, &mut steps, |_| Pull::None);
        if let Some(exceptions) = &unit.exceptions {
            exceptions.apply(&mut steps)?;
        }
        ensure!(
            hash_arrays(&steps) == unit.hash,
            Archive,
            "the decoded values do not match their hash"
        );
        Ok(steps)
    }
}
