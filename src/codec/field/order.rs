//! The order in which nodes are visited, coarse to fine, and each node's earlier neighbours.
//!
//! The constants are frozen. See "A block's order" in `spec/field.md`.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use crate::numeric::{KdTree, LANES, Nearest, Neighbour, Position};

/// A batch has one node for this many before it, so that it loses few neighbours to itself.
const EARLIER_PER_LANE: usize = 8;
/// At most one in this many of a node's neighbours is an anchor.
const NEIGHBOURS_PER_ANCHOR: usize = 4;
/// A node with a larger coordinate is a stray. Only a stored cube leaves any.
const STRAY_COORDINATE: f32 = 8.0;

/// Up to sixteen nodes that are coded side by side, and so may not depend on each other.
pub struct Batch {
    pub ranks: Range<usize>,
    /// For each place in the stencil, nearest first, each lane's neighbour as an index into
    /// [`Order::positions`].
    pub neighbours: Vec<[u32; LANES]>,
}

impl Batch {
    /// The rank in each lane. Spare ones repeat the last.
    #[inline(always)]
    pub fn lanes(&self) -> [usize; LANES] {
        std::array::from_fn(|lane| (self.ranks.start + lane).min(self.ranks.end - 1))
    }
}

#[derive(Default)]
pub struct Order {
    /// The node at each rank.
    pub nodes: Vec<u32>,
    /// By rank, followed by the anchors: nodes known to be zero, such as a no-slip wall.
    pub positions: Vec<Position>,
    pub batches: Vec<Batch>,
}

impl Order {
    pub fn new(coded: &[Position], anchors: &[Position], neighbours: usize) -> Self {
        let mut nodes = KdTree::new(coded).farthest_point_order(coded);
        // Strays come last, or they would spoil the stencils of the coarsest nodes.
        let is_far = |coordinate: &f32| coordinate.abs() > STRAY_COORDINATE;
        nodes.sort_by_key(|&node| coded[node as usize].iter().any(is_far));
        let mut positions: Vec<_> = nodes.iter().map(|&node| coded[node as usize]).collect();
        let anchor_tree = KdTree::new(anchors);
        let ranges = batch_ranges(positions.len());
        // Within one doubling of the order, at least half of the nodes that are searched are eligible.
        let batches = ranges
            .par_chunk_by(|a, b| a.end.ilog2() == b.end.ilog2())
            .flat_map_iter(|ranges| batches(&positions, &anchor_tree, ranges, neighbours))
            .collect();
        positions.extend(anchors);
        Self {
            nodes,
            positions,
            batches,
        }
    }
}

fn batch_ranges(count: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut done = 0;
    while done < count {
        let size = (done / EARLIER_PER_LANE).clamp(1, LANES);
        let end = count.min(done + size);
        ranges.push(done..end);
        done = end;
    }
    ranges
}

/// The batches of `ranges`, which follow one another. Neighbours come from the earlier of the
/// `positions`, which are by rank, and from the `anchors`.
fn batches(
    positions: &[Position],
    anchors: &KdTree,
    ranges: &[Range<usize>],
    neighbours: usize,
) -> Vec<Batch> {
    let first = ranges[0].start;
    let last = &ranges[ranges.len() - 1];
    let (earlier, places) = rayon::join(
        || KdTree::new(&positions[..last.start]),
        || KdTree::new(&positions[first..last.end]),
    );
    let starts = ranges
        .iter()
        .flat_map(|ranks| ranks.clone().map(|_| ranks.start as u32));
    let starts = Vec::from_iter(starts);
    let coded = Nearest::find_before(&earlier, &places, neighbours, |place| starts[place]);
    let anchors = Nearest::find(anchors, &places, neighbours / NEIGHBOURS_PER_ANCHOR);
    // Anchors are numbered after the coded nodes.
    let ranked = |anchor: Neighbour| {
        let rank = anchor.index() + positions.len() as u32;
        Neighbour::new(anchor.squared_distance(), rank)
    };
    let batch = |ranks: &Range<usize>| {
        let mut stencil = vec![[0; LANES]; neighbours];
        for (lane, place) in (ranks.start - first..ranks.end - first).enumerate() {
            let nearest = coded.to(place).merge(anchors.to(place).map(ranked));
            let mut nearest = nearest.map(Neighbour::index).peekable();
            // Early nodes repeat their nearest; the very first has itself, still all zero.
            let spare = nearest.peek().copied().unwrap_or(0);
            for lanes in &mut stencil {
                lanes[lane] = nearest.next().unwrap_or(spare);
            }
        }
        Batch {
            ranks: ranks.clone(),
            neighbours: stencil,
        }
    };
    ranges.par_iter().map(batch).collect()
}
