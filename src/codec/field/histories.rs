//! The histories of many nodes, and their transposition to and from a batch's signals.

use crate::numeric::{LANES, Lanes, vectorised};

/// A value for every node, component and step. Here lanes run along time.
#[derive(Clone)]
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

    pub fn nodes(&self) -> usize {
        self.values.len() / (self.components * self.chunks)
    }

    #[inline(always)]
    pub(super) fn chunks(&self) -> usize {
        self.chunks
    }

    /// Those of some `nodes`, in their order.
    pub fn select(&self, nodes: impl Iterator<Item = usize>) -> Self {
        Self {
            values: nodes.flat_map(|node| self.node(node)).copied().collect(),
            ..*self
        }
    }

    /// The same with one more node, which is all zero.
    pub(super) fn with_zero_node(&self) -> Self {
        let zeros = vec![Lanes::ZERO; self.components * self.chunks];
        Self {
            values: [&self.values[..], &zeros].concat(),
            ..*self
        }
    }

    /// Adds `sign` times `other`, which has the same shape.
    pub fn add(&mut self, other: &Self, sign: f32) {
        for (value, &other) in self.values.iter_mut().zip(&other.values) {
            *value += other * sign;
        }
    }

    /// Sets the nodes from `first` on. `steps` has their tuples at each step.
    pub(super) fn fill(&mut self, first: usize, steps: &[Vec<f32>]) {
        let components = self.components;
        let nodes = steps[0].len() / components;
        let mut signal = vec![Lanes::ZERO; components * self.steps];
        vectorised(
            #[inline(always)]
            || {
                for start in (0..nodes).step_by(LANES) {
                    let count = LANES.min(nodes - start);
                    for (step, tuples) in steps.iter().enumerate() {
                        let tuples = &tuples[start * components..][..count * components];
                        for component in 0..components {
                            let lanes = &mut signal[component * self.steps + step];
                            for lane in 0..count {
                                lanes[lane] = tuples[lane * components + component];
                            }
                        }
                    }
                    self.store(first + start, count, &signal);
                }
            },
        );
    }

    #[inline(always)]
    pub(super) fn node(&self, node: usize) -> &[Lanes] {
        let width = self.components * self.chunks;
        &self.values[node * width..][..width]
    }

    #[inline(always)]
    pub(super) fn node_mut(&mut self, node: usize) -> &mut [Lanes] {
        let width = self.components * self.chunks;
        &mut self.values[node * width..][..width]
    }

    /// One component of one node, step by step.
    #[inline(always)]
    pub fn history_mut(&mut self, node: usize, component: usize) -> &mut [f32] {
        let first = (node * self.components + component) * self.chunks;
        let chunks = &mut self.values[first..][..self.chunks];
        &mut bytemuck::cast_slice_mut(chunks)[..self.steps]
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
                let mut square = [Lanes::ZERO; LANES];
                square[..signal.len()].copy_from_slice(signal);
                let mut turned = [Lanes::ZERO; LANES];
                Lanes::transpose(&square, &mut turned);
                let at = component * self.chunks + chunk;
                for (node, &lanes) in (first..first + count).zip(&turned) {
                    self.node_mut(node)[at] = lanes;
                }
            }
        }
    }
}
