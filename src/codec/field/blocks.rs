//! Cuts a mesh into spatial blocks, and says where each node's values come from.
//!
//! The cut and the roles' numbers are frozen. See "Blocks and roles" in `spec/field.md`.

use std::collections::HashMap;

use crate::error::{Result, error};
use crate::numeric::elementary::{at_least, at_most};
use crate::numeric::{Position, place_along};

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
    let half = nodes.len() / 2;
    let place = |&node: &u32| place_along(positions[node as usize][axis], node);
    let mut places = Vec::from_iter(nodes.iter().map(place));
    let median = (half > 0).then(|| *places.select_nth_unstable(half).1);
    drop(places);
    let upper = nodes
        .extract_if(.., |node| median.is_none_or(|median| place(node) >= median))
        .collect();
    let (mut blocks, more) = rayon::join(
        || split(positions, nodes, splits - 1),
        || split(positions, upper, splits - 1),
    );
    blocks.extend(more);
    blocks
}

/// The first, on a tie.
fn widest_axis(positions: &[Position], nodes: &[u32]) -> usize {
    let mut low = [f32::MAX; 3];
    let mut high = [f32::MIN; 3];
    for &node in nodes {
        for (axis, &coordinate) in positions[node as usize].iter().enumerate() {
            low[axis] = at_most(coordinate, low[axis]);
            high[axis] = at_least(coordinate, high[axis]);
        }
    }
    let extents = [0, 1, 2].map(|axis| high[axis] - low[axis]);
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
