//! Small parts of a draft, coded for real, to compare parameters and to sample training data.

use rayon::prelude::*;

use super::budget::Sampling;
use super::draft::Draft;
use super::patch::{Guiding, Patch};
use crate::codec::field::blocks::{self, CODED, ZERO};
use crate::codec::field::{Layout, Sampler, Tuning};
use crate::error::Result;
use crate::net::Network;
use crate::numeric::Position;

/// A smaller patch is mostly rim, where nodes lack neighbours.
const LEAST_PATCH_NODES: usize = 400;
/// Knuth's multiplier, which spreads the patches' seeds.
const SEED_SPREAD: u32 = 2_654_435_761;

/// A patch, with its order and its stencils.
struct Prepared {
    patch: Patch,
    layout: Layout,
    /// What the layout was ordered for, and what its stencils were solved for.
    made_for: Option<Tuning>,
}

impl Prepared {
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
            self.layout = Layout::ordered(positions, &self.patch.nodes, roles, tuning);
        }
        if before.is_none_or(|before| before.kernels != tuning.kernels) {
            self.layout.solve(tuning, metric);
        }
    }
}

/// What coding the patches showed.
pub struct Trial {
    /// The bytes that the whole draft would take.
    pub bytes: f64,
    /// Those that each patch took.
    by_patch: Vec<usize>,
    /// Training data for the context network.
    pub samples: Vec<f32>,
}

pub struct Patches<'a> {
    draft: &'a Draft,
    positions: &'a [Position],
    patches: Vec<Prepared>,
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
    pub fn new(
        draft: &'a Draft,
        sampling: Sampling,
        metric: Option<Network>,
        guiding: Option<&Guiding>,
    ) -> Result<Self> {
        let share_of = |all: usize| all.div_ceil(sampling.one_in);
        let nodes = share_of(draft.roles.len()).clamp(LEAST_PATCH_NODES, sampling.nodes);
        let regions = regions(draft, nodes);
        let windows = draft.windows.len();
        let count = share_of(regions.len() * windows).min(sampling.patches);
        let window = |index: usize| {
            if count > regions.len() {
                index % windows
            } else {
                // Golden-ratio steps keep neighbouring regions in different windows.
                ((index as f64 * 0.618 + 0.3).fract() * windows as f64) as usize
            }
        };
        let windows = Vec::from_iter((0..count).map(window));
        Ok(Self {
            metric,
            ..Self::spread(draft, &regions, &windows, guiding)?
        })
    }

    /// The same with as many patches in each window, and one at least.
    pub fn in_every_window(
        draft: &'a Draft,
        sampling: Sampling,
        guiding: Option<&Guiding>,
    ) -> Result<Self> {
        let regions = regions(draft, sampling.nodes);
        let each = sampling
            .patches
            .div_ceil(draft.windows.len())
            .min(regions.len());
        let windows = Vec::from_iter(0..draft.windows.len()).repeat(each);
        Self::spread(draft, &regions, &windows, guiding)
    }

    /// A patch for each of `windows`, from the first of the `regions` to the last.
    fn spread(
        draft: &'a Draft,
        regions: &[Vec<u32>],
        windows: &[usize],
        guiding: Option<&Guiding>,
    ) -> Result<Self> {
        let patch = |(index, &window): (usize, &usize)| {
            let region = (2 * index + 1) * regions.len() / (2 * windows.len());
            let nodes = &regions[region];
            let guiding = guiding.filter(|own| own.guide.formula.is_on(window));
            let rows = guiding.map(|own| own.guide.rows(nodes));
            Ok(Prepared {
                patch: Patch::new(draft, nodes, window, guiding.zip(rows.as_deref()))?,
                layout: Layout::default(),
                made_for: None,
            })
        };
        let patches = windows.par_iter().enumerate().map(patch);
        let patches: Vec<_> = patches.collect::<Result<_>>()?;
        Ok(Self {
            draft,
            positions: &draft.positions,
            values: patches
                .iter()
                .map(|own| own.patch.coded_values(draft))
                .sum(),
            patches,
            metric: None,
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

    /// In every window that has a guide.
    pub fn set_trust(&mut self, trust: f32) {
        for Prepared { patch, .. } in &mut self.patches {
            patch.trust = trust;
        }
    }

    /// The bytes that the whole draft would take with corrections in place of a walk.
    pub fn estimate_corrections(&self) -> f64 {
        let patches = self.patches.par_iter();
        let bytes: usize = patches.map(|own| own.patch.correct(self.draft).bytes).sum();
        bytes as f64 * self.draft.values() as f64 / self.values.max(1) as f64
    }

    /// The bytes that the whole draft would take without a context network.
    pub fn estimate(&mut self, tuning: &Tuning) -> f64 {
        self.code(tuning, None, 0, 0).bytes
    }

    /// The same for each window, if each has patches.
    pub fn estimate_windows(&mut self, tuning: &Tuning) -> Vec<f64> {
        let by_patch = self.code(tuning, None, 0, 0).by_patch;
        let draft = self.draft;
        let mut sums = vec![(0, 0); draft.windows.len()];
        for (Prepared { patch, .. }, bytes) in self.patches.iter().zip(by_patch) {
            sums[patch.window].0 += bytes;
            sums[patch.window].1 += patch.coded_values(draft);
        }
        let step_values = (draft.values() / draft.steps.len()) as f64;
        let scaled = |((bytes, values), &steps): ((usize, usize), &usize)| {
            bytes as f64 * step_values * steps as f64 / values.max(1) as f64
        };
        sums.into_iter().zip(&draft.windows).map(scaled).collect()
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
        let code = |(index, own): (usize, &mut Prepared)| {
            own.prepare(self.positions, &draft.roles, tuning, metric);
            let seed = (seed as u32)
                .wrapping_add(index as u32)
                .wrapping_mul(SEED_SPREAD);
            let mut sampler = Sampler::new(rows as f64 / values, seed);
            let sampling = (rows > 0).then_some(&mut sampler);
            let coded = own
                .patch
                .walk(draft, &own.layout, tuning, context, sampling);
            (coded.bytes, sampler.rows)
        };
        let (bytes, samples): (Vec<_>, Vec<_>) =
            self.patches.par_iter_mut().enumerate().map(code).unzip();
        Trial {
            bytes: bytes.iter().sum::<usize>() as f64 * draft.values() as f64 / values,
            by_patch: bytes,
            samples: samples.concat(),
        }
    }
}
