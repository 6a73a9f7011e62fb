//! Finds the copies of shared nodes that pieces have.

use std::collections::HashMap;
use std::iter::successors;

use xxhash_rust::xxh3::xxh3_64;

/// A position as a key. Adding zero makes -0 and 0 the same.
pub fn place_of(position: &[f64; 3]) -> [u64; 3] {
    position.map(|x| (x + 0.0).to_bits())
}

/// Two pieces may round one node differently: by this share of the largest coordinate.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;
/// Nodes are looked up in boxes this many times that wide, so that few lie near a side.
const BOX_WIDTHS: f64 = 64.0;

/// For each node, the first at its position that `are_one` with it, or else itself.
pub fn originals(positions: &[[f64; 3]], are_one: impl Fn(u32, u32) -> bool) -> Vec<u32> {
    let sizes = positions.as_flattened().iter().map(|x| x.abs());
    let slack = ROUNDING * sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
    // Round numbers, which many nodes have, are in the middles of boxes.
    let box_of = |x: f64| (x / (BOX_WIDTHS * slack)).round() as i64;
    // The distinct nodes in each box form a chain, from the latest back. Two boxes may share one.
    let key_of = |place: [i64; 3]| xxh3_64(bytemuck::cast_slice(&place));
    let mut latest = HashMap::with_capacity(positions.len());
    let mut before = vec![None; positions.len()];
    let original = |(node, position): (u32, &[f64; 3])| {
        let is_here = |other: u32| {
            let mut pairs = position.iter().zip(positions[other as usize]);
            pairs.all(|(a, b)| (a - b).abs() <= slack)
        };
        let [xs, ys, zs] = position.map(|x| box_of(x - slack)..=box_of(x + slack));
        for x in xs {
            for (y, z) in ys.clone().flat_map(|y| zs.clone().map(move |z| (y, z))) {
                let last = latest.get(&key_of([x, y, z])).copied();
                let near = successors(last, |&other| before[other as usize]);
                let same = near.filter(|&other| is_here(other) && are_one(other, node));
                if let Some(earlier) = same.min() {
                    return earlier;
                }
            }
        }
        before[node as usize] = latest.insert(key_of(position.map(box_of)), node);
        node
    };
    (0..).zip(positions).map(original).collect()
}
