//! What a batch of nodes can learn from its neighbours' finished histories.
//!
//! The constants are frozen. See "At the start of a node" in `spec/field.md`.

use super::histories::Histories;
use super::order::Batch;
use super::stencils::Stencil;
use super::{MAX_NEIGHBOURS, Tuning};
use crate::numeric::{LANES, Lanes, prefetch};

/// The neighbours whose surprises set a node's expectations.
const WITNESSES: usize = 12;
/// Added to the weight of each witness, so that none is ignored.
const LEAST_SHARE: f32 = 0.01;
/// Keeps the sum of the shares above zero where every witness is an anchor.
const LEAST_TOTAL: f32 = 1e-6;

/// Signals are `[component][step]`, with a lane for each node of the batch.
pub struct Neighbourhood {
    /// The first stencil's prediction.
    pub prediction: Vec<Lanes>,
    /// Any hint, and how other stencils and then single neighbours differ from the prediction. One
    /// signal after another.
    pub regressors: Vec<Lanes>,
    /// The weighted mean of the neighbours' surprises.
    pub surprise: Vec<Lanes>,
    /// How much of the stencil rests on anchors.
    pub anchorage: Lanes,
    /// How much each of the nearest neighbours counts in the mean surprise.
    pub shares: [Lanes; WITNESSES],
    /// The stencils' sums, then the surprise, for each lane's node in turn.
    blends: Histories,
    /// Scratch space for one signal. It is empty unless there is a hint.
    hinted: Vec<Lanes>,
}

impl Neighbourhood {
    pub fn new(tuning: &Tuning, components: usize, steps: usize) -> Self {
        let signal = vec![Lanes::ZERO; components * steps];
        let blends = Histories::zeros(LANES * (tuning.kernels.len() + 1), components, steps);
        Self {
            regressors: signal.repeat(tuning.regressors()),
            hinted: signal.repeat(tuning.is_hinted.into()),
            prediction: signal.clone(),
            surprise: signal,
            anchorage: Lanes::ZERO,
            shares: [Lanes::ZERO; WITNESSES],
            blends,
        }
    }

    /// Both histories have one node more than `coded`, all zero, which stands for every anchor.
    #[inline(always)]
    pub fn gather(
        &mut self,
        batch: &Batch,
        stencil: &Stencil,
        references: &Histories,
        surprises: &Histories,
        coded: usize,
    ) {
        let shares = self.weigh_witnesses(batch, stencil, coded);
        self.shares = shares;
        let mut rows = [&[][..]; MAX_NEIGHBOURS];
        let count = batch.neighbours.len();
        let witnesses = count.min(WITNESSES);
        let kernels = stencil.weights.len();
        for lane in 0..batch.ranks.len() {
            // Neighbours lie all over memory, so fetch the next lane's while this one's are summed.
            let next_lane = (lane + 1) % LANES;
            let ahead = |place: usize| row_of(batch.neighbours[place][next_lane], coded);

            for (row, neighbours) in rows.iter_mut().zip(&batch.neighbours) {
                *row = references.node(row_of(neighbours[lane], coded));
            }
            for (kernel, weights) in stencil.weights.iter().enumerate() {
                (kernel..count).step_by(kernels).for_each(
                    #[inline(always)]
                    |place| prefetch(references.node(ahead(place))),
                );
                let sums = self.blends.node_mut(kernel * LANES + lane);
                if kernel == 0 && is_coupled(batch, stencil) {
                    blend_coupled(&rows[..count], weights, lane, sums);
                } else {
                    blend(&rows[..count], weights, lane, sums);
                }
            }

            for place in 0..witnesses {
                prefetch(surprises.node(ahead(place)));
            }
            for (row, neighbours) in rows[..witnesses].iter_mut().zip(&batch.neighbours) {
                *row = surprises.node(row_of(neighbours[lane], coded));
            }
            let sums = self.blends.node_mut(kernels * LANES + lane);
            blend(&rows[..witnesses], &shares, lane, sums);
        }
        self.blends.load(&blend_rows(0), &mut self.prediction);
        self.blends.load(&blend_rows(kernels), &mut self.surprise);
        self.load_regressors(batch, kernels, references, coded);
    }

    /// Sets the hint to what the first stencil fails to predict of a guide. Like the other
    /// histories, that has a node for the anchors.
    #[inline(always)]
    pub fn gather_hint(
        &mut self,
        batch: &Batch,
        stencil: &Stencil,
        guide: &Histories,
        coded: usize,
    ) {
        let mut rows = [&[][..]; MAX_NEIGHBOURS];
        let count = batch.neighbours.len();
        for lane in 0..batch.ranks.len() {
            for (row, neighbours) in rows.iter_mut().zip(&batch.neighbours) {
                *row = guide.node(row_of(neighbours[lane], coded));
            }
            let sums = self.blends.node_mut(lane);
            if is_coupled(batch, stencil) {
                blend_coupled(&rows[..count], &stencil.weights[0], lane, sums);
            } else {
                blend(&rows[..count], &stencil.weights[0], lane, sums);
            }
        }
        self.blends.load(&blend_rows(0), &mut self.hinted);
        guide.load(&batch.lanes(), &mut self.regressors[..self.hinted.len()]);
        for (hint, &predicted) in self.regressors.iter_mut().zip(&self.hinted) {
            *hint = *hint - predicted;
        }
    }

    /// Each witness's share of the mean surprise. Anchors have none, and count towards the anchorage.
    #[inline(always)]
    fn weigh_witnesses(
        &mut self,
        batch: &Batch,
        stencil: &Stencil,
        coded: usize,
    ) -> [Lanes; WITNESSES] {
        let witnesses = batch.neighbours.len().min(WITNESSES);
        let weights = &stencil.weights[0];
        let mut shares = [Lanes::ZERO; WITNESSES];
        let mut total = Lanes::from(LEAST_TOTAL);
        self.anchorage = Lanes::ZERO;
        for (place, share) in shares[..witnesses].iter_mut().enumerate() {
            let weight = if is_coupled(batch, stencil) {
                let block = &weights[9 * place..][..9];
                let trace = block[0] + block[4] + block[8];
                (trace * (1.0 / 3.0)).abs()
            } else {
                weights[place].abs()
            };
            let is_coded = Lanes::from_fn(
                #[inline(always)]
                |lane| f32::from((batch.neighbours[place][lane] as usize) < coded),
            );
            self.anchorage += (Lanes::ONE - is_coded) * weight;
            *share = (weight + LEAST_SHARE) * is_coded;
            total += *share;
        }
        for share in &mut shares {
            *share = *share / total;
        }
        shares
    }

    #[inline(always)]
    fn load_regressors(
        &mut self,
        batch: &Batch,
        kernels: usize,
        references: &Histories,
        coded: usize,
    ) {
        let other_kernels = kernels - 1;
        let regressors = &mut self.regressors[self.hinted.len()..];
        let regressors = regressors.chunks_exact_mut(self.prediction.len());
        for (index, regressor) in regressors.enumerate() {
            if index < other_kernels {
                self.blends.load(&blend_rows(index + 1), regressor);
            } else {
                let neighbours = batch.neighbours[index - other_kernels];
                let rows = neighbours.map(|neighbour| row_of(neighbour, coded));
                references.load(&rows, regressor);
            }
            for (value, &predicted) in regressor.iter_mut().zip(&self.prediction) {
                *value = *value - predicted;
            }
        }
    }
}

/// Whether the first kernel has a 3×3 block of weights for each neighbour, and not just one.
#[inline(always)]
fn is_coupled(batch: &Batch, stencil: &Stencil) -> bool {
    stencil.weights[0].len() > batch.neighbours.len()
}

/// Where a neighbour's history is: all anchors share the one after the `coded` nodes.
#[inline(always)]
fn row_of(neighbour: u32, coded: usize) -> usize {
    coded.min(neighbour as usize)
}

/// Where each lane's part of a blend is in [`Neighbourhood::blends`].
#[inline(always)]
fn blend_rows(blend: usize) -> [usize; LANES] {
    std::array::from_fn(|lane| blend * LANES + lane)
}

/// Σ weight × history over `rows`, for one lane of `weights`.
#[inline(always)]
fn blend(rows: &[&[Lanes]], weights: &[Lanes], lane: usize, sums: &mut [Lanes]) {
    let (pairs, rest) = sums.as_chunks_mut::<2>();
    for (at, pair) in (0..).step_by(2).zip(pairs.iter_mut()) {
        let mut sum = [Lanes::ZERO; 2];
        for (row, weight) in rows.iter().zip(weights) {
            let row = &row[at..at + 2];
            sum = [
                sum[0].plus_product(row[0], weight[lane]),
                sum[1].plus_product(row[1], weight[lane]),
            ];
        }
        *pair = sum;
    }
    for last in rest {
        let mut sum = Lanes::ZERO;
        for (row, weight) in rows.iter().zip(weights) {
            sum = sum.plus_product(row[2 * pairs.len()], weight[lane]);
        }
        *last = sum;
    }
}

/// The same for three components that each weigh on all three.
#[inline(always)]
fn blend_coupled(rows: &[&[Lanes]], weights: &[Lanes], lane: usize, sums: &mut [Lanes]) {
    let chunks = sums.len() / 3;
    for chunk in 0..chunks {
        let mut sum = [Lanes::ZERO; 3];
        for (row, block) in rows.iter().zip(weights.as_chunks::<9>().0) {
            for from in 0..3 {
                let values = row[from * chunks + chunk];
                for (to, sum) in sum.iter_mut().enumerate() {
                    *sum = sum.plus_product(values, block[3 * from + to][lane]);
                }
            }
        }
        for (to, sum) in sum.into_iter().enumerate() {
            sums[to * chunks + chunk] = sum;
        }
    }
}
