//! Small parts of a draft, coded for real, to compare parameters and to sample training data.

use rayon::prelude::*;

use super::blocks::{self, CODED, ZERO};
use super::frame::Scale;
use super::unit::targets;
use super::walk::{SAMPLE_WIDTH, Sampler, Walk};
use super::{Draft, Layout, Tuning};
use crate::codec::range_coder::Encoder;
use crate::net::Network;

/// A region of the mesh during one window.
struct Patch {
    nodes: Vec<u32>,
    steps: std::ops::Range<usize>,
    layout: Layout,
    /// What the layout was ordered for, and what its stencils were solved for.
    made_for: Option<Tuning>,
}

pub struct Patches<'a> {
    draft: &'a Draft,
    patches: Vec<Patch>,
    metric: Option<Network>,
    /// The number of values coded in all patches.
    values: usize,
}

impl<'a> Patches<'a> {
    /// About `count` patches of up to `nodes` nodes, spread over the mesh and the windows.
    pub fn new(draft: &'a Draft, count: usize, nodes: usize, metric: Option<Network>) -> Self {
        let coded = draft.coded_nodes();
        let zeros = (0..)
            .zip(&draft.roles)
            .filter(|(_, role)| **role == ZERO)
            .map(|(node, _)| node);
        // A field that is zero nearly everywhere would leave the patches nearly empty.
        let mut members: Vec<u32> = zeros.collect();
        let stride = members.len().div_ceil(coded.len().max(1)).max(1);
        members = members.into_iter().step_by(stride).chain(coded).collect();
        let splits = members.len().div_ceil(nodes).next_power_of_two().ilog2();
        let regions = blocks::split(&draft.positions, members, splits);
        let count = count.min(regions.len() * draft.windows.len());
        let patch = |index: usize| {
            let region = (2 * index + 1) * regions.len() / (2 * count);
            // Golden-ratio steps keep neighbouring regions in different windows.
            let window = if count > regions.len() {
                index % draft.windows.len()
            } else {
                ((index as f64 * 0.618 + 0.3).fract() * draft.windows.len() as f64) as usize
            };
            let start = draft.windows[..window].iter().sum();
            Patch {
                nodes: regions[region].clone(),
                steps: start..start + draft.windows[window],
                layout: Layout::default(),
                made_for: None,
            }
        };
        let patches: Vec<_> = (0..count).map(patch).collect();
        let values = patches
            .iter()
            .map(|patch| {
                patch
                    .nodes
                    .iter()
                    .filter(|&&node| draft.roles[node as usize] == CODED)
                    .count()
                    * patch.steps.len()
                    * draft.components()
            })
            .sum();
        Self {
            draft,
            patches,
            metric,
            values,
        }
    }

    pub fn set_metric(&mut self, metric: Option<Network>) {
        self.metric = metric;
        self.patches
            .iter_mut()
            .filter_map(|patch| patch.made_for.as_mut())
            .for_each(|tuning| tuning.kernels.clear());
    }

    /// The bytes that the whole draft would take, judged by the patches.
    pub fn estimate(&mut self, tuning: &Tuning, context: Option<&Network>) -> f64 {
        self.code(tuning, context, 0, 0).0
    }

    /// The same, with about `rows` rows of training data for the context network, and their width.
    pub fn code(
        &mut self,
        tuning: &Tuning,
        context: Option<&Network>,
        rows: usize,
        seed: u64,
    ) -> (f64, Vec<f32>, usize) {
        let (draft, metric, values) = (self.draft, self.metric.as_ref(), self.values.max(1) as f64);
        let code = |(index, patch): (usize, &mut Patch)| {
            let before = patch.made_for.replace(tuning.clone()).filter(|before| {
                (before.anchored, before.neighbours) == (tuning.anchored, tuning.neighbours)
            });
            if before.is_none() {
                patch.layout =
                    Layout::ordered(&draft.positions, &patch.nodes, &draft.roles, tuning);
            }
            if before.is_none_or(|before| before.kernels != tuning.kernels) {
                patch.layout.solve(tuning, metric);
            }
            let scales: Vec<_> = draft.frames[patch.steps.clone()]
                .iter()
                .map(|frame| Scale::new(frame, draft.steps[0].scalar(), !tuning.anchored))
                .collect();
            let mut targets = targets(
                &draft.steps[patch.steps.clone()],
                &scales,
                &patch.layout.nodes,
            );
            let (mut coder, mut sampler) = (
                Encoder::default(),
                Sampler::new(
                    rows as f64 / values,
                    (seed as u32)
                        .wrapping_add(index as u32)
                        .wrapping_mul(2_654_435_761),
                ),
            );
            Walk {
                layout: &patch.layout,
                tuning,
                context,
                scales: &scales,
                is_remainder: false,
            }
            .run(&mut coder, &mut targets, (rows > 0).then_some(&mut sampler));
            (coder.finish().len(), sampler.rows)
        };
        let (bytes, samples): (Vec<_>, Vec<_>) =
            self.patches.par_iter_mut().enumerate().map(code).unzip();
        (
            bytes.iter().sum::<usize>() as f64 * draft.values() as f64 / values,
            samples.concat(),
            SAMPLE_WIDTH,
        )
    }
}
