//! One window of one block: the unit that is stored, checked and decoded on its own.

use std::sync::Arc;

use bincode::{Decode, Encode};

use super::blocks::ZERO;
use super::frame::Scale;
use super::neighbourhood::Histories;
use super::walk::Walk;
use super::{Layout, Segment};
use crate::codec::range_coder::{Coder, Decoder, Encoder};
use crate::codec::{Errors, Tolerance, exact};
use crate::error::{Result, ensure, error};
use crate::numeric::vectorised;
use crate::record;
use crate::series::{Array, hash_arrays};

/// Nodes whose histories fit in the first-level cache together.
const TILE: usize = 64;

#[derive(Encode, Decode)]
struct Unit {
    /// Of the decoded values.
    hash: u64,
    latents: Vec<u8>,
    /// Under a pointwise bound, a zstd frame with 0, 1 or 2 for each value that is positive,
    /// negative or zero. Empty if all are positive.
    signs: Vec<u8>,
    /// Values stored exactly, such as NaN: chunks of their indices, and of the values.
    exceptions: Option<(Vec<u8>, Vec<u8>)>,
}

/// The walk's targets for `nodes`, which index the tuples of `steps`.
pub fn targets(steps: &[Arc<Array>], scales: &[Scale], nodes: &[u32]) -> Histories {
    let components = steps[0].components();
    let mut targets = Histories::zeros(nodes.len(), components, steps.len());
    let mut ascending: Vec<_> = nodes.iter().copied().zip(0..).collect();
    ascending.sort_unstable();
    for tile in ascending.chunks(TILE) {
        for (t, (step, scale)) in steps.iter().zip(scales).enumerate() {
            for &(node, rank) in tile {
                for component in 0..components {
                    targets.history_mut(rank, component)[t] = scale.target(
                        step.value(node as usize * components + component),
                        component,
                    );
                }
            }
        }
    }
    targets
}

/// One window of one block, with what both directions need to code it.
pub struct UnitCoder<'a> {
    segment: &'a Segment,
    layout: &'a Layout,
    nodes: &'a [u32],
    steps: std::ops::Range<usize>,
    /// The coordinate network's values at each step, if there is one.
    base: Vec<Vec<f64>>,
}

impl Segment {
    pub fn unit<'a>(&'a self, layout: &'a Layout, block: usize, window: usize) -> UnitCoder<'a> {
        let (nodes, steps) = (&self.blocks[block], self.window(window));
        let values = |base: &super::Base| {
            steps
                .clone()
                .map(|step| {
                    base.values(
                        nodes.iter().map(|&node| self.coordinates[node as usize]),
                        step,
                        self.header.components,
                    )
                })
                .collect()
        };
        UnitCoder {
            segment: self,
            layout,
            nodes,
            base: self.base.as_ref().map_or(Vec::new(), values),
            steps,
        }
    }
}

impl UnitCoder<'_> {
    fn scales(&self) -> &[Scale] {
        &self.segment.scales[self.steps.clone()]
    }

    /// Adds `sign` times the coordinate network's values, in the walk's scale.
    fn add_base(&self, values: &mut Histories, sign: f32) {
        let components = values.components;
        for (t, (base, scale)) in self.base.iter().zip(self.scales()).enumerate() {
            for (index, rank) in self.layout.ranks.iter().enumerate().filter(|(index, _)| {
                self.segment.roles[self.nodes[*index] as usize] == super::blocks::CODED
            }) {
                for component in 0..components {
                    let scaled = scale.scaled(
                        scale.clamp(base[index * components + component], component),
                        component,
                    );
                    values.history_mut(rank.unwrap_or(0) as usize, component)[t] += sign * scaled;
                }
            }
        }
    }

    /// Walks, if there is a bound, and turns the result into an array per step.
    fn restore(&self, coder: &mut impl Coder, mut values: Histories, signs: &[u8]) -> Vec<Array> {
        let header = &self.segment.header;
        let components = header.components;
        let Some(tuning) = &header.tuning else {
            let step = |(base, scale): (&Vec<f64>, &Scale)| {
                let value = |(at, &value): (usize, &f64)| {
                    if self.segment.roles[self.nodes[at / components] as usize] == ZERO {
                        0.0
                    } else {
                        scale.settle(value, at % components)
                    }
                };
                Array::from_f64(
                    header.scalar,
                    components,
                    &base.iter().enumerate().map(value).collect::<Vec<_>>(),
                )
            };
            return self.base.iter().zip(self.scales()).map(step).collect();
        };
        let walk = Walk {
            layout: self.layout,
            tuning,
            context: self.segment.context.as_ref(),
            scales: self.scales(),
            is_remainder: !self.base.is_empty(),
        };
        walk.run(coder, &mut values, None);
        self.add_base(&mut values, 1.0);

        let mut steps =
            vec![Array::zeros(header.scalar, components, self.nodes.len()); self.steps.len()];
        let width = self.nodes.len() * components;
        let (mut scaled, mut tile) = (vec![0.0; TILE * values.steps], [0.0; TILE]);
        vectorised(
            #[inline(always)]
            || {
                for (first, ranks) in (0..).step_by(TILE).zip(self.layout.ranks.chunks(TILE)) {
                    let zeros: Vec<_> = (0..ranks.len())
                        .filter(|&index| ranks[index].is_none())
                        .collect();
                    for component in 0..components {
                        for (index, rank) in ranks.iter().enumerate() {
                            let history = rank
                                .map_or(&[][..], |rank| values.history(rank as usize, component));
                            scaled
                                .as_chunks_mut::<TILE>()
                                .0
                                .iter_mut()
                                .zip(history)
                                .for_each(|(row, &value)| row[index] = value);
                        }
                        let start = first * components + component;
                        for (t, (step, scale)) in steps.iter_mut().zip(self.scales()).enumerate() {
                            let sign = |index: usize| {
                                signs
                                    .get(t * width + start + index * components)
                                    .map_or(1.0, |&sign| [1.0, -1.0, 0.0][usize::from(sign.min(2))])
                            };
                            scale.restore(&scaled[t * TILE..][..TILE], component, sign, &mut tile);
                            zeros.iter().for_each(|&index| tile[index] = 0.0);
                            step.set_every(start, components, &tile[..ranks.len()]);
                        }
                    }
                }
            },
        );
        steps
    }

    /// The block's tuples at each step of the window, checked against their hash.
    pub fn decode(&self, payload: &[u8]) -> Result<Vec<Array>> {
        let unit: Unit = record::from_bytes(payload)?;
        let header = &self.segment.header;
        let width = self.nodes.len() * header.components;
        let signs = if unit.signs.is_empty() {
            Vec::new()
        } else {
            record::unsqueeze(&unit.signs, width * self.steps.len())?
        };
        let values = Histories::zeros(self.layout.nodes.len(), header.components, self.steps.len());
        let mut steps = self.restore(&mut Decoder::new(&unit.latents), values, &signs);
        if let Some((indices, values)) = &unit.exceptions {
            let (indices, values) = (
                exact::decode_one(indices)?.to_i64(),
                exact::decode_one(values)?,
            );
            ensure!(
                values.scalar() == header.scalar && values.len() == indices.len(),
                Archive,
                "a unit's exceptions are malformed"
            );
            let size = header.scalar.size();
            for (&index, value) in indices.iter().zip(values.bytes().chunks(size)) {
                let step = steps
                    .get_mut(index as usize / width)
                    .ok_or_else(|| error!(Archive, "an exception lies outside its unit"))?;
                step.bytes_mut()[index as usize % width * size..][..size].copy_from_slice(value);
            }
        }
        ensure!(
            hash_arrays(&steps) == unit.hash,
            Archive,
            "the decoded values do not match their hash"
        );
        Ok(steps)
    }

    /// Codes the window of `originals`, which are the whole segment's steps. Returns the payload and
    /// each step's errors, after decoding the payload again and checking every value.
    pub fn encode(&self, originals: &[Arc<Array>]) -> Result<(Vec<u8>, Vec<Errors>)> {
        let (header, originals) = (&self.segment.header, &originals[self.steps.clone()]);
        let mut values = targets(originals, self.scales(), &self.layout.nodes);
        self.add_base(&mut values, -1.0);
        let originals: Vec<_> = originals
            .iter()
            .map(|step| step.gather(self.nodes))
            .collect();
        let sign = |value: f64| {
            if value == 0.0 {
                2
            } else {
                u8::from(value < 0.0)
            }
        };
        let signs: Vec<u8> = originals
            .iter()
            .filter(|_| header.is_relative)
            .flat_map(|step| step.to_f64().into_iter().map(sign))
            .collect();
        let mut coder = Encoder::default();
        let mut steps = self.restore(&mut coder, values, &signs);

        let size = header.scalar.size();
        let (mut indices, mut exceptions, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (t, ((step, original), frame)) in steps
            .iter_mut()
            .zip(&originals)
            .zip(&self.segment.frames[self.steps.clone()])
            .enumerate()
        {
            let (misses, measured) = check(original, step, frame.tolerance, &self.scales()[t]);
            for at in misses {
                let bytes = &original.bytes()[at * size..][..size];
                step.bytes_mut()[at * size..][..size].copy_from_slice(bytes);
                indices.push((t * original.len() + at) as u32);
                exceptions.extend(bytes);
            }
            errors.push(measured);
        }
        let exceptions = if indices.is_empty() {
            None
        } else {
            Some((
                exact::encode(&[Array::new(1, &indices)?]),
                exact::encode(&[Array::from_bytes(header.scalar, 1, exceptions)?]),
            ))
        };
        let signs = if signs.iter().any(|&sign| sign != 0) {
            record::squeeze(&signs)
        } else {
            Vec::new()
        };
        let payload = record::to_bytes(&Unit {
            hash: hash_arrays(&steps),
            latents: coder.finish(),
            signs,
            exceptions,
        });
        ensure!(
            self.decode(&payload)? == steps,
            Archive,
            "the self-check decoded other values than were checked"
        );
        Ok((payload, errors))
    }
}

/// The outliers and the values that are not within `tolerance`, and the errors once those are exact.
fn check(
    original: &Array,
    decoded: &Array,
    tolerance: Tolerance,
    scale: &Scale,
) -> (Vec<usize>, Errors) {
    // A floating-point difference that rounds to the bound may really be just over it.
    let edge_is_inside = !original.scalar().is_float();
    // Clamping puts an outlier outside any bound but a pointwise one.
    let (is_pointwise, components) = (
        matches!(tolerance, Tolerance::Relative(_)),
        original.components(),
    );
    let (mut misses, mut errors) = (Vec::new(), Errors::default());
    for (at, (original, decoded)) in original
        .to_f64()
        .into_iter()
        .zip(decoded.to_f64())
        .enumerate()
    {
        let (error, bound) = ((original - decoded).abs(), tolerance.around(original));
        let is_outlier = is_pointwise && scale.is_outlier(original, at % components);
        let is_inside =
            error == 0.0 || (!is_outlier && (error < bound || (edge_is_inside && error == bound)));
        if !is_inside {
            misses.push(at);
        }
        if original.is_finite() {
            errors.record(original, if is_inside { error } else { 0.0 });
        }
    }
    (misses, errors)
}
