//! One window of one block: the unit that is stored, checked and decoded on its own
//! (`spec/field.md`, "Units").

use std::ops::Range;

use super::blocks::{CODED, ZERO};
use super::formula::{Supply, to_walk_scale};
use super::frame::{Frame, Scale};
use super::histories::Histories;
use super::walk::Walk;
use super::{Guide, Layout, NetworkGuide, Pull, Segment, corrections};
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
    /// What the guide predicts, by rank and in the walk's scale.
    pub baseline: Option<Histories>,
}

impl<'a> UnitCoder<'a> {
    /// A segment with a formula needs a `supply`.
    pub fn new(
        segment: &'a Segment,
        layout: &'a Layout,
        block: usize,
        window: usize,
        supply: Option<&dyn Supply>,
    ) -> Result<Self> {
        let mut coder = Self {
            segment,
            layout,
            nodes: &segment.blocks[block],
            steps: segment.window(window),
            baseline: None,
        };
        coder.baseline = match (&segment.guide, supply) {
            _ if !segment.has_latents() => None,
            (Some(Guide::Network(network)), _) => Some(coder.network_baseline(network)),
            (Some(Guide::Formula(guide)), Some(supply)) if guide.formula.is_on(window) => {
                let steps = coder.steps.clone();
                let mut values = guide.predict(&layout.nodes, &layout.rows, steps, supply)?;
                let trust = guide.formula.trusts[window];
                to_walk_scale(&mut values, trust, coder.frames(), coder.scales());
                Some(values)
            }
            _ => None,
        };
        Ok(coder)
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

    /// The block's tuples at a `step` of the segment.
    fn network_values(&self, network: &NetworkGuide, step: usize) -> Vec<f64> {
        let position = |&node: &u32| self.segment.coordinates[node as usize];
        let positions = self.nodes.iter().map(position);
        network.values(positions, step, self.segment.header.components)
    }

    fn network_baseline(&self, network: &NetworkGuide) -> Histories {
        let components = self.segment.header.components;
        let mut values = Histories::zeros(self.layout.nodes.len(), components, self.steps.len());
        for (t, (step, scale)) in self.steps.clone().zip(self.scales()).enumerate() {
            let guided = self.network_values(network, step);
            for (index, rank) in self.layout.ranks.iter().enumerate() {
                if self.role(index) != CODED {
                    continue;
                }
                let rank = rank.unwrap_or(0) as usize;
                for component in 0..components {
                    let value = scale.clamp(guided[index * components + component], component);
                    values.history_mut(rank, component)[t] = scale.scaled(value, component);
                }
            }
        }
        values
    }

    /// The steps of a unit that has no bound, and so no latents.
    fn network_alone(&self) -> Vec<Array> {
        let Some(Guide::Network(network)) = &self.segment.guide else {
            unreachable!("a segment with no latents was checked to have a network");
        };
        let header = &self.segment.header;
        let components = header.components;
        let step = |(step, scale): (usize, &Scale)| {
            let settle = |(at, value): (usize, f64)| match self.role(at / components) {
                ZERO => 0.0,
                _ => scale.settle(value, at % components),
            };
            let guided = self.network_values(network, step).into_iter();
            let values: Vec<_> = guided.enumerate().map(settle).collect();
            Array::from_f64(header.scalar, components, &values)
        };
        self.steps.clone().zip(self.scales()).map(step).collect()
    }

    /// Codes the latents, if there is a bound, and turns the result into an array per step.
    pub fn walk(&self, coder: &mut impl Coder, mut values: Histories, signs: &[u8]) -> Vec<Array> {
        match &self.segment.header.tuning {
            Some(tuning) => {
                let walk = Walk {
                    layout: self.layout,
                    tuning,
                    context: self.segment.context.as_ref(),
                    scales: self.scales(),
                    baseline: self.baseline.as_ref(),
                };
                walk.run(coder, &mut values, None);
            }
            None if self.segment.has_latents() => corrections::code(coder, &mut values),
            None => return self.network_alone(),
        }
        if let Some(baseline) = &self.baseline {
            values.add(baseline, 1.0);
        }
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
