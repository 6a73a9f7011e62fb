//! The points near each point, and how many cells it has shared with them so far.

use rayon::prelude::*;

use super::TINY;
use crate::numeric::{KdTree, LANES, Nearest, Position};

/// A point starts with links to this many, and gains more until it has [`MOST_LINKS`].
const NEAREST: usize = 14;
const MOST_LINKS: usize = 40;
/// Room for them in whole vectors, so that a search takes no branch.
pub const SLOTS: usize = MOST_LINKS.next_multiple_of(LANES);
/// A link stops counting cells at this.
const MOST_LINK_CELLS: u8 = 8;
/// The distance that is given to the farthest of a point's [`NEAREST`] points.
const DISTANCE_AT_REACH: f32 = 4.0;

#[repr(C, align(64))]
pub struct Links {
    /// Unused slots have no point's number.
    points: [u32; SLOTS],
    cells: [u8; SLOTS],
    count: usize,
    /// Turns a squared distance from this point into a candidate's distance.
    pub scale: f32,
}

impl Links {
    /// Those of each of the `positions`, before any cell.
    pub fn of_all(positions: &[Position]) -> Vec<Self> {
        let tree = KdTree::new(positions);
        let nearest = Nearest::find(&tree, &tree, NEAREST);
        let links_of = |point: usize| {
            let mut links = Self {
                points: [u32::MAX; SLOTS],
                cells: [0; SLOTS],
                count: 0,
                scale: 0.0,
            };
            let mut reach = 0.0;
            for neighbour in nearest.to(point) {
                links.points[links.count] = neighbour.index();
                links.count += 1;
                reach = neighbour.squared_distance();
            }
            links.scale = DISTANCE_AT_REACH / (reach + TINY);
            links
        };
        (0..positions.len()).into_par_iter().map(links_of).collect()
    }

    #[inline(always)]
    pub fn points(&self) -> &[u32] {
        &self.points[..self.count]
    }

    /// Each point, with the cells shared.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (u32, u8)> {
        self.points()
            .iter()
            .copied()
            .zip(self.cells.iter().copied())
    }

    #[inline(always)]
    pub fn share_a_cell_with(&mut self, other: u32) {
        let mut matches = 0;
        for (&point, cells) in self.points.iter().zip(&mut self.cells) {
            let is_other = u8::from(point == other);
            *cells = (*cells + is_other).min(MOST_LINK_CELLS);
            matches |= is_other;
        }
        if matches == 0 && self.count < MOST_LINKS {
            self.points[self.count] = other;
            self.cells[self.count] = 1;
            self.count += 1;
        }
    }
}
