//! Cuts a mesh into spatial blocks, and finds the nodes that need no coding.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::{Result, error};
use crate::numeric::Position;
use crate::series::Array;

/// A node's role is one of these, or [`FIRST_TWIN`]` + k`: it repeats the `k`th coded node that has
/// its position in its block.
pub const CODED: u8 = 0;
pub const ZERO: u8 = 1;
const FIRST_TWIN: u8 = 2;
/// Each twin is compared with at most this many nodes.
const MOST_ORIGINALS: usize = 16;

/// Halves `nodes` along its widest axis `splits` times over. Each block lists its nodes ascending.
pub fn split(positions: &[Position], mut nodes: Vec<u32>, splits: u32) -> Vec<Vec<u32>> {
    if splits == 0 {
        nodes.sort_unstable();
        return vec![nodes];
    }
    let extent = |axis: usize| {
        let (low, high) = nodes
            .iter()
            .map(|&node| positions[node as usize][axis])
            .fold((f32::MAX, f32::MIN), |(low, high), x| {
                (low.min(x), high.max(x))
            });
        high - low
    };
    let extents = [0, 1, 2].map(extent);
    let axis = (0..3).fold(0, |widest, axis| {
        if extents[axis] > extents[widest] {
            axis
        } else {
            widest
        }
    });
    let half = nodes.len() / 2;
    if half > 0 {
        nodes.select_nth_unstable_by(half, |&a, &b| {
            positions[a as usize][axis]
                .total_cmp(&positions[b as usize][axis])
                .then(a.cmp(&b))
        });
    }
    let upper = nodes.split_off(half);
    let (mut blocks, more) = rayon::join(
        || split(positions, nodes, splits - 1),
        || split(positions, upper, splits - 1),
    );
    blocks.extend(more);
    blocks
}

fn key(position: Position) -> [u32; 3] {
    position.map(f32::to_bits)
}

/// Every node's role, over all of `steps`.
pub fn roles(positions: &[Position], blocks: &[Vec<u32>], steps: &[Arc<Array>]) -> Vec<u8> {
    let components = steps[0].components();
    let is_zero = |node: usize| {
        steps.iter().all(|step| {
            (0..components).all(|component| step.value(node * components + component) == 0.0)
        })
    };
    let block_roles = |block: &Vec<u32>| {
        let mut originals = HashMap::<_, Vec<usize>>::with_capacity(block.len());
        let role = |&node: &u32| {
            let node = node as usize;
            if is_zero(node) {
                return ZERO;
            }
            let originals = originals.entry(key(positions[node])).or_default();
            let twin = originals.iter().take(MOST_ORIGINALS).position(|&other| {
                steps
                    .iter()
                    .all(|step| step.tuple(other) == step.tuple(node))
            });
            originals.extend(twin.is_none().then_some(node));
            twin.map_or(CODED, |k| FIRST_TWIN + k as u8)
        };
        block.iter().map(role).collect::<Vec<_>>()
    };
    let mut roles = vec![CODED; positions.len()];
    for (block, found) in blocks
        .iter()
        .zip(blocks.par_iter().map(block_roles).collect::<Vec<_>>())
    {
        block
            .iter()
            .zip(found)
            .for_each(|(&node, role)| roles[node as usize] = role);
    }
    roles
}

/// For each node of `block`: which of its coded nodes, counted from zero, has its values. None for
/// nodes that are always zero.
pub fn sources(positions: &[Position], block: &[u32], roles: &[u8]) -> Result<Vec<Option<u32>>> {
    let has_twins = block.iter().any(|&node| roles[node as usize] >= FIRST_TWIN);
    let mut originals = HashMap::<_, Vec<u32>>::new();
    let mut coded = 0;
    let source = |&node: &u32| match roles[node as usize] {
        ZERO => Ok(None),
        CODED => {
            if has_twins {
                originals
                    .entry(key(positions[node as usize]))
                    .or_default()
                    .push(coded);
            }
            coded += 1;
            Ok(Some(coded - 1))
        }
        twin => {
            let original = originals
                .get(&key(positions[node as usize]))
                .and_then(|originals| originals.get(usize::from(twin - FIRST_TWIN)));
            original
                .map(|&original| Some(original))
                .ok_or_else(|| error!(Archive, "node {node} repeats a node that does not exist"))
        }
    };
    block.iter().map(source).collect()
}
