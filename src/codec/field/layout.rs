//! All that the windows of one block share: its order and its stencils.

use std::sync::Arc;

use super::Tuning;
use super::blocks::{CODED, ZERO};
use super::formula::Rows;
use super::order::Order;
use super::stencils::{self, Stencil};
use crate::net::Network;
use crate::numeric::Position;

#[derive(Default)]
pub struct Layout {
    pub(super) order: Order,
    pub(super) stencils: Vec<Stencil>,
    /// For each node of the block, the rank that has its values; none if it is always zero.
    pub ranks: Vec<Option<u32>>,
    /// For each rank, its node's index in the mesh.
    pub nodes: Vec<u32>,
    /// For each term of a formula, a row per rank.
    pub(super) rows: Vec<Arc<Rows>>,
}

impl Layout {
    /// The order of `block`'s coded nodes, as yet without stencils.
    pub fn ordered(positions: &[Position], block: &[u32], roles: &[u8], tuning: &Tuning) -> Self {
        let having = |role: u8| {
            block
                .iter()
                .copied()
                .filter(move |&node| roles[node as usize] == role)
        };
        let coded: Vec<_> = having(CODED).collect();
        let position = |node: u32| positions[node as usize];
        let coded_positions: Vec<_> = coded.iter().copied().map(position).collect();
        let anchors = if tuning.anchored {
            having(ZERO).map(position).collect()
        } else {
            Vec::new()
        };
        let order = Order::new(&coded_positions, &anchors, tuning.neighbours);
        let nodes = order.nodes.iter().map(|&index| coded[index as usize]);
        Self {
            nodes: nodes.collect(),
            order,
            ..Self::default()
        }
    }

    /// The same for corrections, which take the coded nodes as they come.
    pub fn plain(block: &[u32], roles: &[u8]) -> Self {
        let coded = block.iter().filter(|&&node| roles[node as usize] == CODED);
        let mut layout = Self {
            nodes: coded.copied().collect(),
            ..Self::default()
        };
        layout.order.nodes = (0..layout.nodes.len() as u32).collect();
        layout
    }

    pub fn solve(&mut self, tuning: &Tuning, metric: Option<&Network>) {
        self.stencils = stencils::solve(&self.order, &tuning.kernels, metric);
    }

    /// Turns `sources`, which count coded nodes in the block's order, into ranks.
    pub(super) fn assign(&mut self, sources: Vec<Option<u32>>) {
        let mut ranks = vec![0; self.order.nodes.len()];
        for (&index, rank) in self.order.nodes.iter().zip(0..) {
            ranks[index as usize] = rank;
        }
        self.ranks = sources
            .into_iter()
            .map(|source| source.map(|index| ranks[index as usize]))
            .collect();
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let weights: usize = self
            .stencils
            .first()
            .map_or(0, |stencil| stencil.weights.iter().map(Vec::len).sum());
        let per_node = weights * size_of::<f32>() + super::MAX_NEIGHBOURS * size_of::<u32>();
        let rows: usize = self.rows.iter().map(|rows| rows.bytes()).sum();
        self.nodes.len() * per_node + size_of_val(&self.ranks[..]) + rows
    }
}
