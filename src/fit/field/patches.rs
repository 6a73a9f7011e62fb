//! Small parts of a draft, coded for real, to compare parameters and to sample training data.

use std::ops::Range;

use rayon::prelude::*;

use super::budget::Sampling;
use super::draft::Draft;
use super::targets::{Aim, targets};
use crate::codec::field::blocks::{self, CODED, ZERO};
use crate::codec::field::{Layout, Sampler, Scale, Tuning, Walk};
use crate::codec::range_coder::Encoder;
use crate::error::Result;
use crate::fit::original::gather;
use crate::net::Network;
use crate::numeric::Position;
use crate::series::Array;

/// A smaller patch is mostly rim, where nodes lack neighbours.
const LEAST_PATCH_NODES: usize = 400;
/// Knuth's multiplier, which spreads the patches' seeds.
const SEED_SPREAD: u32 = 2_654_435_761;

/// A region of the mesh during one window.
struct Patch {
    nodes: Vec<u32>,
    steps: Range<usize>,
    /// Of its nodes, at those steps.
    values: Vec<Array>,
    layout: Layout,
    /// What the layout was ordered for, and what its stencils were solved for.
    made_for: Option<Tuning>,
}

impl Patch {
    fn coded_values(&self, draft: &Draft) -> usize {
        let is_coded = |node: &&u32| draft.roles[**node as usize] == CODED;
        self.nodes.iter().filter(is_coded).count() * self.steps.len() * draft.components()
    }

    /// Works out again only as much of the layout as `tuning` changes.
    fn prepare(
        &mut self,
        positions: &[Position],
        roles: &[u8],
        tuning: &Tuning,
        metric: Option<&Network>,
    ) {
        let has_same_order = |before: &Tuning| {
            before.anchored == tuning.anchored && before.neighbours == tuning.neighbours
        };
        let before = self.made_for.replace(tuning.clone()).filter(has_same_order);
        if before.is_none() {
            self.layout = Layout::ordered(positions, &self.nodes, roles, tuning);
        }
        if before.is_none_or(|before| before.kernels != tuning.kernels) {
            self.layout.solve(tuning, metric);
        }
    }

    /// Returns the bytes of latents.
    fn code(
        &self,
        draft: &Draft,
        tuning: &Tuning,
        context: Option<&Network>,
        sampler: Option<&mut Sampler>,
    ) -> usize {
        let frames = &draft.frames[self.steps.clone()];
        let scale = |frame| Scale::new(frame, draft.scalar(), !tuning.anchored);
        let scales: Vec<_> = frames.iter().map(scale).collect();
        let aims = Aim::all(frames, &scales);
        let mut targets = targets(&self.values, &aims, &self.nodes, &self.layout);
        let walk = Walk {
            layout: &self.layout,
            tuning,
            context,
            scales: &scales,
            is_remainder: false,
        };
        let mut coder = Encoder::default();
        walk.run(&mut coder, &mut targets, sampler);
        coder.finish().len()
    }
}

/// What coding the patches showed.
pub struct Trial {
    /// The bytes that the whole draft would take.
    pub bytes: f64,
    /// Training data for the context network.
    pub samples: Vec<f32>,
}

pub struct Patches<'a> {
    draft: &'a Draft,
    positions: &'a [Position],
    patches: Vec<Patch>,
    metric: Option<Network>,
    /// The number of values coded in all patches.
    values: usize,
}

/// The mesh in regions of up to `nodes` nodes.
fn regions(draft: &Draft, nodes: usize) -> Vec<Vec<u32>> {
    let coded: Vec<_> = draft.nodes_in_role(CODED).collect();
    // A field that is zero nearly everywhere would leave the patches nearly empty.
    let stride = draft
        .nodes_in_role(ZERO)
        .count()
        .div_ceil(coded.len().max(1));
    let zeros = draft.nodes_in_role(ZERO).step_by(stride.max(1));
    let members: Vec<_> = zeros.chain(coded).collect();
    let splits = members.len().div_ceil(nodes).next_power_of_two().ilog2();
    blocks::split(&draft.positions, members, splits)
}

impl<'a> Patches<'a> {
    /// Spreads the patches over the mesh and the windows.
    pub fn new(draft: &'a Draft, sampling: Sampling, metric: Option<Network>) -> Result<Self> {
        let share_of = |all: usize| all.div_ceil(sampling.one_in);
        let nodes = share_of(draft.roles.len()).clamp(LEAST_PATCH_NODES, sampling.nodes);
        let regions = regions(draft, nodes);
        let windows = &draft.windows;
        let count = share_of(regions.len() * windows.len()).min(sampling.patches);
        let patch = |index: usize| {
            let region = (2 * index + 1) * regions.len() / (2 * count);
            let window = if count > regions.len() {
                index % windows.len()
            } else {
                // Golden-ratio steps keep neighbouring regions in different windows.
                ((index as f64 * 0.618 + 0.3).fract() * windows.len() as f64) as usize
            };
            let start = windows[..window].iter().sum();
            let steps = start..start + windows[window];
            Ok(Patch {
                nodes: regions[region].clone(),
                values: gather(&draft.steps[steps.clone()], &regions[region])?,
                steps,
                layout: Layout::default(),
                made_for: None,
            })
        };
        let patches: Vec<_> = (0..count)
            .into_par_iter()
            .map(patch)
            .collect::<Result<_>>()?;
        let values = patches.iter().map(|patch| patch.coded_values(draft)).sum();
        Ok(Self {
            draft,
            positions: &draft.positions,
            patches,
            metric,
            values,
        })
    }

    pub fn move_to(&mut self, positions: &'a [Position]) {
        self.positions = positions;
        for patch in &mut self.patches {
            patch.made_for = None;
        }
    }

    pub fn set_metric(&mut self, metric: Option<Network>) {
        self.metric = metric;
        // With no kernels on record, the stencils are solved again.
        for made_for in self
            .patches
            .iter_mut()
            .flat_map(|patch| &mut patch.made_for)
        {
            made_for.kernels.clear();
        }
    }

    /// The bytes that the whole draft would take without a context network.
    pub fn estimate(&mut self, tuning: &Tuning) -> f64 {
        self.code(tuning, None, 0, 0).bytes
    }

    /// Samples about `rows` rows on the way.
    pub fn code(
        &mut self,
        tuning: &Tuning,
        context: Option<&Network>,
        rows: usize,
        seed: u64,
    ) -> Trial {
        let draft = self.draft;
        let metric = self.metric.as_ref();
        let values = self.values.max(1) as f64;
        let code = |(index, patch): (usize, &mut Patch)| {
            patch.prepare(self.positions, &draft.roles, tuning, metric);
            let seed = (seed as u32)
                .wrapping_add(index as u32)
                .wrapping_mul(SEED_SPREAD);
            let mut sampler = Sampler::new(rows as f64 / values, seed);
            let bytes = patch.code(draft, tuning, context, (rows > 0).then_some(&mut sampler));
            (bytes, sampler.rows)
        };
        let (bytes, samples): (Vec<_>, Vec<_>) =
            self.patches.par_iter_mut().enumerate().map(code).unzip();
        Trial {
            bytes: bytes.iter().sum::<usize>() as f64 * draft.values() as f64 / values,
            samples: samples.concat(),
        }
    }
}
