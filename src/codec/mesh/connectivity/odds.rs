//! Codes a choice among candidates, with the odds that their kinds have earned.

use std::hint::select_unpredictable;

use super::TINY;
use super::candidates::KINDS;
use super::links::SLOTS;
use crate::codec::range_coder::{CERTAIN, Coder};

/// The odds learn from this many cells, and then from one in [`LEARN_EVERY`], which is evidence enough.
const FIRST_CELLS: usize = 4096;
const LEARN_EVERY: usize = 8;
/// In cells. Odds are also refreshed at every power of two.
const REFRESH_EVERY: usize = 512;
/// A kind that was picked more often than this forgets half of its past.
const MEMORY: f32 = 512.0;
/// No choice is given less, in parts of [`CERTAIN`].
const LEAST_CHANCE: u32 = 16;

/// By kind.
pub struct Odds {
    picked: [f32; KINDS],
    offered: [f32; KINDS],
    /// Their quotients, as of the last refresh.
    weights: [f32; KINDS],
    is_learning: bool,
    /// Scratch space: the total weight before each choice.
    sums: [f32; SLOTS + 1],
}

impl Odds {
    pub const EVEN: Self = Self {
        picked: [1.0; KINDS],
        offered: [1.0; KINDS],
        weights: [1.0; KINDS],
        is_learning: true,
        sums: [0.0; SLOTS + 1],
    };

    #[inline(always)]
    pub fn start_cell(&mut self, index: usize) {
        self.is_learning = index < FIRST_CELLS || index.is_multiple_of(LEARN_EVERY);
        if !(index.is_power_of_two() || index.is_multiple_of(REFRESH_EVERY)) {
            return;
        }
        for kind in 0..KINDS {
            if self.picked[kind] > MEMORY {
                self.picked[kind] *= 0.5;
                self.offered[kind] *= 0.5;
            }
            self.weights[kind] = self.picked[kind] / self.offered[kind];
        }
    }

    /// Codes one of several choices of these `kinds`, by halving their range.
    #[inline(always)]
    pub fn choose(&mut self, coder: &mut impl Coder, kinds: &[u32], wanted: usize) -> usize {
        let mut total = 0.0;
        for (sum, &kind) in self.sums[1..].iter_mut().zip(kinds) {
            total += self.weights[kind as usize];
            *sum = total;
        }
        let (mut low, mut before_low) = (0, 0.0);
        let (mut high, mut before_high) = (kinds.len(), total);
        while high - low > 1 {
            let middle = (low + high) / 2;
            let before_middle = self.sums[middle];
            let upper_share = (before_high - before_middle) / (before_high - before_low + TINY);
            let chance = (upper_share * CERTAIN as f32) as u32;
            let chance = chance.clamp(LEAST_CHANCE, CERTAIN - LEAST_CHANCE);
            let is_upper = coder.code(chance, wanted >= middle);
            low = select_unpredictable(is_upper, middle, low);
            high = select_unpredictable(is_upper, high, middle);
            before_low = self.sums[low];
            before_high = self.sums[high];
        }
        if self.is_learning {
            let share = 1.0 / total;
            for &kind in kinds {
                self.offered[kind as usize] += share;
            }
            self.picked[kinds[low] as usize] += 1.0;
        }
        low
    }
}
