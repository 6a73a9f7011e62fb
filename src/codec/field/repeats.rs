//! Blocks that keep all the nodes at one position together, so that twins are never parted.
//!
//! This is frozen. See "Blocks and roles" in `spec/field.md`.

use rayon::prelude::*;

use super::blocks::{self, FIRST_TWIN, ZERO, key};
use crate::numeric::Position;

/// For each node, the first that has its position.
pub struct Repeats {
    firsts: Vec<u32>,
}

impl Repeats {
    pub fn find(positions: &[Position]) -> Self {
        let keys = positions.iter().map(|&position| key(position));
        let mut sorted: Vec<_> = keys.zip(0u32..).collect();
        sorted.par_sort_unstable();
        let mut firsts = vec![0; positions.len()];
        for coincident in sorted.chunk_by(|(a, _), (b, _)| a == b) {
            let (_, first) = coincident[0];
            for &(_, node) in coincident {
                firsts[node as usize] = first;
            }
        }
        Self { firsts }
    }

    /// The nodes that repeat no earlier one.
    pub fn distinct(&self) -> impl Iterator<Item = u32> {
        let nodes = (0..).zip(&self.firsts);
        nodes.filter_map(|(node, &first)| (node == first).then_some(node))
    }

    /// As [`blocks::split`] of the distinct nodes, with each repeat in the block of its first.
    pub fn blocks(&self, positions: &[Position], splits: u32) -> Vec<Vec<u32>> {
        let mut blocks = blocks::split(positions, self.distinct().collect(), splits);
        let mut block_of = vec![0; self.firsts.len()];
        for (index, block) in (0u32..).zip(&mut blocks) {
            for node in block.drain(..) {
                block_of[node as usize] = index;
            }
        }
        for (node, &first) in (0..).zip(&self.firsts) {
            blocks[block_of[first as usize] as usize].push(node);
        }
        blocks
    }

    /// Turns roles into the stored ones, or back. A repeat that follows its first is stored as zero.
    pub fn toggle(&self, roles: &mut [u8]) {
        for (node, &first) in self.firsts.iter().enumerate() {
            let first = first as usize;
            if first != node {
                roles[node] ^= if roles[first] == ZERO {
                    ZERO
                } else {
                    FIRST_TWIN
                };
            }
        }
    }
}
