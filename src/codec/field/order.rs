//! The order in which nodes are visited, coarse to fine, and each node's earlier neighbours.
//!
//! The constants are frozen. See "A block's order" in `spec/field.md`.

use std::ops::Range;

use rayon::prelude::*;

use super::MAX_NEIGHBOURS;
use crate::numeric::{KdTree, LANES, Neighbour, Position, vectorised};

/// A batch has one node for this many before it, so that it loses few neighbours to itself.
const EARLIER_PER_LANE: usize = 8;
/// At most one in this many of a node's neighbours is an anchor.
const NEIGHBOURS_PER_ANCHOR: usize = 4;
const MOST_CONTENDERS: usize = MAX_NEIGHBOURS + MAX_NEIGHBOURS / NEIGHBOURS_PER_ANCHOR;

/// Up to sixteen nodes that are coded side by side, and so may not depend on each other.
pub struct Batch {
    pub ranks: Range<usize>,
    /// For each place in the stencil, nearest first, each lane's neighbour as an index into
    /// [`Order::positions`].
    pub neighbours: Vec<[u32; LANES]>,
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
        let nodes = KdTree::new(coded).farthest_point_order(coded);
        let mut positions: Vec<_> = nodes.iter().map(|&node| coded[node as usize]).collect();
        let search = Search::new(&positions, anchors, neighbours);
        let ranges = batch_ranges(positions.len()).into_par_iter();
        let batches = ranges.map(|ranks| search.batch(ranks)).collect();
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

/// Finds neighbours among the earlier ranks and the anchors.
struct Search<'a> {
    /// Of the coded nodes, by rank.
    positions: &'a [Position],
    /// A tree over each doubling of the order: at least half of the one searched is eligible.
    trees: Vec<KdTree>,
    tree_sizes: Vec<usize>,
    anchor_tree: KdTree,
    anchors: usize,
    neighbours: usize,
}

impl<'a> Search<'a> {
    fn new(positions: &'a [Position], anchors: &[Position], neighbours: usize) -> Self {
        let count = positions.len();
        let doublings = 0..=count.max(1).ilog2() + 1;
        let tree_sizes: Vec<_> = doublings.map(|power| count.min(1 << power)).collect();
        let tree_over = |&size: &usize| KdTree::new(&positions[..size]);
        Self {
            positions,
            trees: tree_sizes.par_iter().map(tree_over).collect(),
            tree_sizes,
            anchor_tree: KdTree::new(anchors),
            anchors: anchors.len(),
            neighbours,
        }
    }

    fn batch(&self, ranks: Range<usize>) -> Batch {
        let too_small = self.tree_sizes.partition_point(|&size| size < ranks.start);
        let tree = &self.trees[too_small];
        let contenders = self.neighbours + self.neighbours / NEIGHBOURS_PER_ANCHOR;
        let mut neighbours = vec![[0; LANES]; self.neighbours];
        vectorised(
            #[inline(always)]
            || {
                for (lane, &position) in self.positions[ranks.clone()].iter().enumerate() {
                    let mut nearest = [Neighbour::NONE; MOST_CONTENDERS];
                    let nearest = &mut nearest[..contenders];
                    tree.nearest(
                        position,
                        ranks.start as u32,
                        &mut nearest[..self.neighbours],
                    );
                    if self.anchors > 0 {
                        self.nearest_anchors(position, &mut nearest[self.neighbours..]);
                        nearest.sort();
                    }
                    // Early nodes repeat their nearest; the very first has itself, still all zero.
                    let spare = index_or(nearest[0], 0);
                    for (place, &neighbour) in neighbours.iter_mut().zip(&*nearest) {
                        place[lane] = index_or(neighbour, spare);
                    }
                }
            },
        );
        Batch { ranks, neighbours }
    }

    /// Fills `nearest` with anchors, which are numbered after the coded nodes.
    #[inline(always)]
    fn nearest_anchors(&self, position: Position, nearest: &mut [Neighbour]) {
        self.anchor_tree.nearest(position, u32::MAX, nearest);
        for anchor in nearest.iter_mut().take(self.anchors) {
            let rank = anchor.index() + self.positions.len() as u32;
            *anchor = Neighbour::new(anchor.squared_distance(), rank);
        }
    }
}

#[inline(always)]
fn index_or(neighbour: Neighbour, spare: u32) -> u32 {
    if neighbour == Neighbour::NONE {
        spare
    } else {
        neighbour.index()
    }
}
