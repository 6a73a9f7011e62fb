//! Finds the nodes that need no coding.

use std::collections::HashMap;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::codec::field::blocks::{CODED, FIRST_TWIN, ZERO, key};
use crate::error::Result;
use crate::fit::original::{Original, gather};
use crate::numeric::Position;

/// Each twin is compared with at most this many nodes.
const MOST_ORIGINALS: usize = 16;

/// Every node's role, over all of `steps`.
pub fn roles(positions: &[Position], blocks: &[Vec<u32>], steps: &[Original]) -> Result<Vec<u8>> {
    let find = |block: &Vec<u32>| block_roles(positions, block, steps);
    let by_block: Vec<_> = blocks.par_iter().map(find).collect::<Result<_>>()?;
    let mut roles = vec![CODED; positions.len()];
    for (block, found) in blocks.iter().zip(by_block) {
        for (&node, role) in block.iter().zip(found) {
            roles[node as usize] = role;
        }
    }
    Ok(roles)
}

/// What a node has done at the steps seen so far.
#[derive(Clone, Copy)]
struct History {
    is_zero: bool,
    /// Only for a node that shares its position. Two that collide cost bytes, never the bound.
    hash: Option<u64>,
}

/// After the first steps few nodes can still be zeros or twins, and only those are read.
fn histories(positions: &[Position], block: &[u32], steps: &[Original]) -> Result<Vec<History>> {
    let place = |&node: &u32| key(positions[node as usize]);
    let mut counts = HashMap::<_, u32>::with_capacity(block.len());
    for node in block {
        *counts.entry(place(node)).or_default() += 1;
    }
    let start = |node| History {
        is_zero: true,
        hash: (counts[&place(node)] > 1).then_some(0),
    };
    let mut histories: Vec<_> = block.iter().map(start).collect();
    let mut watched = Vec::from_iter(0..block.len());
    for step in steps {
        let nodes: Vec<_> = watched.iter().map(|&index| block[index]).collect();
        let tuples = gather([step], &nodes)?.swap_remove(0);
        let components = tuples.components();
        for (at, &index) in watched.iter().enumerate() {
            let History { is_zero, hash } = &mut histories[index];
            *is_zero &=
                (0..components).all(|component| tuples.value(at * components + component) == 0.0);
            *hash = hash.map(|hash| xxh3_64_with_seed(tuples.tuple(at), hash));
        }
        watched.retain(|&index| histories[index].is_zero || histories[index].hash.is_some());
    }
    Ok(histories)
}

/// The role of each node of `block`.
fn block_roles(positions: &[Position], block: &[u32], steps: &[Original]) -> Result<Vec<u8>> {
    let mut coded_at = HashMap::<_, Vec<u64>>::new();
    let role = |(&node, history): (&u32, History)| {
        if history.is_zero {
            return ZERO;
        }
        let Some(hash) = history.hash else {
            return CODED;
        };
        let coded = coded_at.entry(key(positions[node as usize])).or_default();
        if let Some(k) = coded
            .iter()
            .take(MOST_ORIGINALS)
            .position(|&other| other == hash)
        {
            return FIRST_TWIN + k as u8;
        }
        coded.push(hash);
        CODED
    };
    Ok(block
        .iter()
        .zip(histories(positions, block, steps)?)
        .map(role)
        .collect())
}
