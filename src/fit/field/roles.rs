//! Finds the nodes that need no coding.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::codec::field::blocks::{CODED, FIRST_TWIN, ZERO, key};
use crate::numeric::Position;
use crate::series::Array;

/// Each twin is compared with at most this many nodes.
const MOST_ORIGINALS: usize = 16;

/// Every node's role, over all of `steps`.
pub fn roles(positions: &[Position], blocks: &[Vec<u32>], steps: &[Arc<Array>]) -> Vec<u8> {
    let find = |block: &Vec<u32>| block_roles(positions, block, steps);
    let by_block: Vec<_> = blocks.par_iter().map(find).collect();
    let mut roles = vec![CODED; positions.len()];
    for (block, found) in blocks.iter().zip(by_block) {
        for (&node, role) in block.iter().zip(found) {
            roles[node as usize] = role;
        }
    }
    roles
}

/// The role of each node of `block`.
fn block_roles(positions: &[Position], block: &[u32], steps: &[Arc<Array>]) -> Vec<u8> {
    let components = steps[0].components();
    let is_zero = |node: usize| {
        steps.iter().all(|step| {
            (0..components).all(|component| step.value(node * components + component) == 0.0)
        })
    };
    let are_equal = |a: usize, b: usize| steps.iter().all(|step| step.tuple(a) == step.tuple(b));
    let mut originals = HashMap::<_, Vec<usize>>::with_capacity(block.len());
    let role = |&node: &u32| {
        let node = node as usize;
        if is_zero(node) {
            return ZERO;
        }
        let originals = originals.entry(key(positions[node])).or_default();
        let mut compared = originals.iter().take(MOST_ORIGINALS);
        if let Some(k) = compared.position(|&other| are_equal(other, node)) {
            return FIRST_TWIN + k as u8;
        }
        originals.push(node);
        CODED
    };
    block.iter().map(role).collect()
}
