//! Makes one body of cells that have their own copies of shared nodes, as pieces do.

use std::collections::{HashMap, HashSet};

use crate::series::CellList;

/// A position as a key. Adding zero makes -0 and 0 the same.
pub fn place_of(position: &[f64; 3]) -> [u64; 3] {
    position.map(|x| (x + 0.0).to_bits())
}

/// For each node, the first at its position that `are_one` with it, or else itself.
pub fn originals(positions: &[[f64; 3]], are_one: impl Fn(u32, u32) -> bool) -> Vec<u32> {
    let mut distinct = HashMap::<_, Vec<u32>>::with_capacity(positions.len());
    let original = |(node, position): (u32, &[f64; 3])| {
        let here = distinct.entry(place_of(position)).or_default();
        let earlier = here.iter().copied().find(|&other| are_one(other, node));
        if earlier.is_none() {
            here.push(node);
        }
        earlier.unwrap_or(node)
    };
    (0..).zip(positions).map(original).collect()
}

/// The cells on the `originals` of their nodes. A cell that this makes a copy of another, as a
/// ghost cell is, stays once.
pub fn welded(cells: &CellList, originals: &[u32]) -> CellList {
    let mut is_shared = vec![false; originals.len()];
    for (node, &original) in originals.iter().enumerate() {
        if original as usize != node {
            is_shared[node] = true;
            is_shared[original as usize] = true;
        }
    }
    let mut list = CellList {
        types: Vec::new(),
        starts: vec![0],
        nodes: Vec::new(),
    };
    let mut seen = HashSet::new();
    for (cell_type, nodes) in cells.iter() {
        let own = || nodes.iter().map(|&node| originals[node as usize]);
        if nodes.iter().all(|&node| is_shared[node as usize]) {
            let mut sorted: Vec<_> = own().collect();
            sorted.sort_unstable();
            if !seen.insert((cell_type, sorted)) {
                continue;
            }
        }
        list.types.push(cell_type);
        list.nodes.extend(own());
        list.starts.push(list.nodes.len());
    }
    list
}
