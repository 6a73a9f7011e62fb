//! The order in which nodes are visited, coarse to fine, and each node's earlier neighbours.

use std::ops::Range;

use rayon::prelude::*;

use super::MAX_NEIGHBOURS;
use crate::numeric::{KdTree, LANES, Neighbour, Position, vectorised};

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
        let count = positions.len();
        let mut ranges = Vec::new();
        let mut done = 0;
        while done < count {
            let end = count.min(done + (done / 8).clamp(1, LANES));
            ranges.push(done..end);
            done = end;
        }
        // A tree over each doubling of the order: at least half of the one searched is eligible.
        let sizes: Vec<_> = (0..=count.max(1).ilog2() + 1)
            .map(|power| count.min(1 << power))
            .collect();
        let trees: Vec<_> = sizes
            .par_iter()
            .map(|&size| KdTree::new(&positions[..size]))
            .collect();
        let anchor_tree = KdTree::new(anchors);
        let batches = ranges.into_par_iter().map(|ranks| {
            let tree = &trees[sizes.partition_point(|&size| size < ranks.start)];
            let mut found = vec![[0; LANES]; neighbours];
            vectorised(
                #[inline(always)]
                || {
                    for (lane, &position) in positions[ranks.clone()].iter().enumerate() {
                        let mut nearest = [Neighbour::NONE; MAX_NEIGHBOURS + MAX_NEIGHBOURS / 4];
                        let nearest = &mut nearest[..neighbours + neighbours / 4];
                        tree.nearest(position, ranks.start as u32, &mut nearest[..neighbours]);
                        if !anchors.is_empty() {
                            anchor_tree.nearest(position, u32::MAX, &mut nearest[neighbours..]);
                            for anchor in nearest[neighbours..].iter_mut().take(anchors.len()) {
                                *anchor = Neighbour::new(
                                    anchor.squared_distance(),
                                    anchor.index() + count as u32,
                                );
                            }
                            nearest.sort();
                        }
                        // Early nodes repeat their nearest; the very first has itself, still all zero.
                        let spare = if nearest[0] == Neighbour::NONE {
                            0
                        } else {
                            nearest[0].index()
                        };
                        for (place, &neighbour) in found.iter_mut().zip(&*nearest) {
                            place[lane] = if neighbour == Neighbour::NONE {
                                spare
                            } else {
                                neighbour.index()
                            };
                        }
                    }
                },
            );
            Batch {
                ranks,
                neighbours: found,
            }
        });
        let batches = batches.collect();
        positions.extend(anchors);
        Self {
            nodes,
            positions,
            batches,
        }
    }
}
