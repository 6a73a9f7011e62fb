//! What a batch of nodes can learn from its neighbours' finished histories.

use super::order::Batch;
use super::stencils::Stencil;
use super::{MAX_NEIGHBOURS, Tuning};
use crate::numeric::{LANES, Lanes, prefetch};

/// The neighbours whose surprises set a node's expectations.
const WITNESSES: usize = 12;

/// A value for every node, component and step. Here lanes run along time.
pub struct Histories {
    pub components: usize,
    pub steps: usize,
    /// Lanes per component.
    chunks: usize,
    values: Vec<Lanes>,
}

impl Histories {
    pub fn zeros(nodes: usize, components: usize, steps: usize) -> Self {
        let chunks = steps.div_ceil(LANES);
        Self {
            components,
            steps,
            chunks,
            values: bytemuck::zeroed_vec(nodes * components * chunks),
        }
    }

    #[inline(always)]
    fn node(&self, node: usize) -> &[Lanes] {
        let width = self.components * self.chunks;
        &self.values[node * width..][..width]
    }

    #[inline(always)]
    fn node_mut(&mut self, node: usize) -> &mut [Lanes] {
        let width = self.components * self.chunks;
        &mut self.values[node * width..][..width]
    }

    /// One component of one node, step by step.
    #[inline(always)]
    pub fn history(&self, node: usize, component: usize) -> &[f32] {
        &bytemuck::cast_slice(
            &self.values[(node * self.components + component) * self.chunks..][..self.chunks],
        )[..self.steps]
    }

    #[inline(always)]
    pub fn history_mut(&mut self, node: usize, component: usize) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(
            &mut self.values[(node * self.components + component) * self.chunks..][..self.chunks],
        )[..self.steps]
    }

    /// Copies sixteen nodes into the lanes of `signal`, which is `[component][step]`.
    #[inline(always)]
    pub fn load(&self, nodes: &[usize; LANES], signal: &mut [Lanes]) {
        let mut rows = [&[][..]; LANES];
        for (row, &node) in rows.iter_mut().zip(nodes) {
            *row = self.node(node);
        }
        for (component, signal) in signal.chunks_exact_mut(self.steps).enumerate() {
            for (chunk, signal) in signal.chunks_mut(LANES).enumerate() {
                let mut square = [Lanes::ZERO; LANES];
                for (lanes, row) in square.iter_mut().zip(rows) {
                    *lanes = row[component * self.chunks + chunk];
                }
                Lanes::transpose(&square, signal);
            }
        }
    }

    /// Copies the first `count` lanes of `signal` to the nodes from `first` on.
    #[inline(always)]
    pub fn store(&mut self, first: usize, count: usize, signal: &[Lanes]) {
        for (component, signal) in signal.chunks_exact(self.steps).enumerate() {
            for (chunk, signal) in signal.chunks(LANES).enumerate() {
                let (mut square, mut turned) = ([Lanes::ZERO; LANES], [Lanes::ZERO; LANES]);
                square[..signal.len()].copy_from_slice(signal);
                Lanes::transpose(&square, &mut turned);
                let at = component * self.chunks + chunk;
                for (node, &lanes) in (first..first + count).zip(&turned) {
                    self.node_mut(node)[at] = lanes;
                }
            }
        }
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
}

/// Signals are `[component][step]`, with a lane for each node of the batch.
pub struct Neighbourhood {
    /// The first stencil's prediction.
    pub prediction: Vec<Lanes>,
    /// How other stencils, and then single neighbours, differ from it. One signal after another.
    pub regressors: Vec<Lanes>,
    /// The weighted mean of the neighbours' surprises.
    pub surprise: Vec<Lanes>,
    /// How much of the stencil rests on anchors.
    pub anchorage: Lanes,
    /// The stencils' sums, then the surprise, for each lane's node in turn.
    blends: Histories,
}

impl Neighbourhood {
    pub fn new(tuning: &Tuning, components: usize, steps: usize) -> Self {
        let signal = vec![Lanes::ZERO; components * steps];
        let blends = Histories::zeros(LANES * (tuning.kernels.len() + 1), components, steps);
        Self {
            regressors: signal.repeat(tuning.regressors()),
            prediction: signal.clone(),
            surprise: signal,
            anchorage: Lanes::ZERO,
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
        let count = batch.neighbours.len();
        let is_coupled = stencil.weights[0].len() > count;
        let witnesses = count.min(WITNESSES);
        let mut shares = [Lanes::ZERO; WITNESSES];
        let mut total = Lanes::from(1e-6);
        self.anchorage = Lanes::ZERO;
        for (place, share) in shares[..witnesses].iter_mut().enumerate() {
            let weights = &stencil.weights[0];
            let weight = if is_coupled {
                (weights[9 * place] + weights[9 * place + 4] + weights[9 * place + 8]) * (1.0 / 3.0)
            } else {
                weights[place]
            }
            .abs();
            let is_coded = Lanes::from_fn(
                #[inline(always)]
                |lane| f32::from((batch.neighbours[place][lane] as usize) < coded),
            );
            self.anchorage += (Lanes::ONE - is_coded) * weight;
            *share = (weight + 0.01) * is_coded;
            total += *share;
        }
        for share in &mut shares {
            *share = *share / total;
        }

        let kernels = stencil.weights.len();
        let mut rows = [&[][..]; MAX_NEIGHBOURS];
        for lane in 0..batch.ranks.len() {
            for (row, neighbours) in rows.iter_mut().zip(&batch.neighbours) {
                *row = references.node(coded.min(neighbours[lane] as usize));
            }
            // Neighbours lie all over memory, so fetch the next lane's while this one's are summed.
            let ahead =
                |place: usize| coded.min(batch.neighbours[place][(lane + 1) % LANES] as usize);
            for (kernel, weights) in stencil.weights.iter().enumerate() {
                (kernel..count).step_by(kernels).for_each(
                    #[inline(always)]
                    |place| prefetch(references.node(ahead(place))),
                );
                let sums = self.blends.node_mut(kernel * LANES + lane);
                if kernel == 0 && is_coupled {
                    Histories::blend_coupled(&rows[..count], weights, lane, sums);
                } else {
                    Histories::blend(&rows[..count], weights, lane, sums);
                }
            }
            (0..witnesses).for_each(
                #[inline(always)]
                |place| prefetch(surprises.node(ahead(place))),
            );
            for (row, neighbours) in rows[..witnesses].iter_mut().zip(&batch.neighbours) {
                *row = surprises.node(coded.min(neighbours[lane] as usize));
            }
            Histories::blend(
                &rows[..witnesses],
                &shares,
                lane,
                self.blends.node_mut(kernels * LANES + lane),
            );
        }

        let blend = |index: usize| std::array::from_fn(|lane| index * LANES + lane);
        self.blends.load(&blend(0), &mut self.prediction);
        self.blends.load(&blend(kernels), &mut self.surprise);
        for (index, regressor) in self
            .regressors
            .chunks_exact_mut(self.prediction.len())
            .enumerate()
        {
            match (index + 1).checked_sub(kernels) {
                None => self.blends.load(&blend(index + 1), regressor),
                Some(place) => references.load(
                    &batch.neighbours[place].map(|neighbour| coded.min(neighbour as usize)),
                    regressor,
                ),
            }
            for (value, &predicted) in regressor.iter_mut().zip(&self.prediction) {
                *value = *value - predicted;
            }
        }
    }
}
