//! Cuts a mesh into spatial blocks, and says where each node's values come from.
//!
//! The cut and the roles' numbers are frozen. See "Blocks and roles" in `spec/field.md`.

use std::collections::HashMap;

use crate::error::{Result, error};
use crate::numeric::Position;

/// A node's role is one of these, or [`FIRST_TWIN`]` + k`: it repeats the `k`th coded node that has
/// its position in its block.
pub const CODED: u8 = 0;
pub const ZERO: u8 = 1;
pub const FIRST_TWIN: u8 = 2;

/// Halves `nodes` along its widest axis `splits` times over. Each block lists its nodes ascending.
pub fn split(positions: &[Position], mut nodes: Vec<u32>, splits: u32) -> Vec<Vec<u32>> {
    if splits == 0 {
        nodes.sort_unstable();
        return vec![nodes];
    }
    let axis = widest_axis(positions, &nodes);
    let coordinate = |node: u32| positions[node as usize][axis];
    let half = nodes.len() / 2;
    if half > 0 {
        nodes.select_nth_unstable_by(half, |&a, &b| {
            coordinate(a).total_cmp(&coordinate(b)).then(a.cmp(&b))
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

/// The first, on a tie.
fn widest_axis(positions: &[Position], nodes: &[u32]) -> usize {
    let extents = [0, 1, 2].map(|axis| {
        let mut low = f32::MAX;
        let mut high = f32::MIN;
        for &node in nodes {
            low = low.min(positions[node as usize][axis]);
            high = high.max(positions[node as usize][axis]);
        }
        high - low
    });
    let mut widest = 0;
    for axis in 1..3 {
        if extents[axis] > extents[widest] {
            widest = axis;
        }
    }
    widest
}

pub fn key(position: Position) -> [u32; 3] {
    position.map(f32::to_bits)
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
