//! Chooses a few nodes that stand for a field.

use itertools::Itertools;

use crate::series::Array;

/// Up to `count` of so many `nodes`, spread evenly over them however few of the first are taken.
pub fn scattered(nodes: usize, count: usize) -> Vec<u32> {
    let golden_step = (5f64.sqrt() - 1.0) / 2.0;
    let node = |at: usize| ((at as f64 * golden_step).fract() * nodes as f64) as u32;
    (0..count.min(2 * nodes)).map(node).unique().collect()
}

/// The first `count` of the `nodes` whose `tuples` are not zero.
pub fn lively(nodes: &[u32], tuples: &Array, count: usize) -> Vec<u32> {
    let values = tuples.to_f64();
    let pairs = nodes.iter().zip(values.chunks(tuples.components()));
    let lively = pairs.filter(|(_, tuple)| tuple.iter().any(|&value| value != 0.0));
    lively.map(|(&node, _)| node).take(count).collect()
}
