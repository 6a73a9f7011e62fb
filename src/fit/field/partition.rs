//! Chooses how a mesh is cut into blocks.

use crate::codec::field::{Repeats, blocks, fits_a_unit};
use crate::fit::choices::Effort;
use crate::limits::MAX_UNIT_VALUES;
use crate::numeric::Position;

/// Blocks are at most this large, so that a window's histories stay near the processor.
const BLOCK_NODES: usize = 1 << 16;
/// A mesh of this many nodes has two blocks, so that even one window uses two cores.
const SPLIT_NODES: usize = 1 << 15;

pub struct Partition {
    pub splits: u32,
    pub blocks: Vec<Vec<u32>>,
    /// If the blocks keep them together.
    pub repeats: Option<Repeats>,
}

/// How many times to halve the mesh, for units of `node_values` values per node.
fn splits(nodes: usize, node_values: usize, effort: Effort) -> u32 {
    let block_nodes = BLOCK_NODES.min(MAX_UNIT_VALUES / node_values);
    let is_shared = nodes >= SPLIT_NODES && effort != Effort::Max;
    let blocks = nodes.div_ceil(block_nodes).max(1 + usize::from(is_shared));
    blocks.next_power_of_two().ilog2()
}

impl Partition {
    pub fn new(positions: &[Position], node_values: usize, effort: Effort) -> Self {
        Self::with_repeats(positions, node_values, effort).unwrap_or_else(|| {
            let splits = splits(positions.len(), node_values, effort);
            let nodes = (0..positions.len() as u32).collect();
            Self {
                splits,
                blocks: blocks::split(positions, nodes, splits),
                repeats: None,
            }
        })
    }

    /// Nothing if no node is repeated, or if one is more often than a block has room for.
    fn with_repeats(positions: &[Position], node_values: usize, effort: Effort) -> Option<Self> {
        let repeats = Repeats::find(positions);
        let distinct = repeats.distinct().count();
        if distinct == positions.len() {
            return None;
        }
        let fits = |block: &Vec<u32>| fits_a_unit(block.len(), node_values);
        let (splits, blocks) = (splits(distinct, node_values, effort)..=distinct.ilog2())
            .map(|splits| (splits, repeats.blocks(positions, splits)))
            .find(|(_, blocks)| blocks.iter().all(fits))?;
        Some(Self {
            splits,
            blocks,
            repeats: Some(repeats),
        })
    }
}
