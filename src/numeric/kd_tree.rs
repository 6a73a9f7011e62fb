//! Exact nearest neighbours and farthest-point order, with ties broken by index.
//!
//! The results are frozen ("The cube" in `spec/arithmetic.md`), but the shape of the tree is not.

use super::elementary::{at_least, at_most};
use super::{LANES, Lanes, vectorised};

pub type Position = [f32; 3];

#[inline(always)]
pub fn squared_distance(a: Position, b: Position) -> f32 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    x * x + y * y + z * z
}

/// A squared distance and an index, packed so that they sort in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour(u64);

impl Neighbour {
    pub const NONE: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn new(squared_distance: f32, index: u32) -> Self {
        Self(u64::from(squared_distance.to_bits()) << 32 | u64::from(index))
    }

    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn squared_distance(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }
}

#[derive(Clone, Copy, Default)]
struct Branch {
    low: Position,
    high: Position,
    lowest_index: u32,
}

impl Branch {
    #[inline(always)]
    fn squared_distance(&self, to: Position) -> f32 {
        let nearest = |axis: usize| at_most(at_least(to[axis], self.low[axis]), self.high[axis]);
        squared_distance([nearest(0), nearest(1), nearest(2)], to)
    }
}

#[derive(Clone, Copy)]
struct Leaf {
    axes: [Lanes; 3],
    /// `u32::MAX` in unused lanes.
    indices: [u32; LANES],
}

impl Leaf {
    #[inline(always)]
    fn squared_distances(&self, to: Position) -> Lanes {
        let [x, y, z] = [
            self.axes[0] - to[0],
            self.axes[1] - to[1],
            self.axes[2] - to[2],
        ];
        x * x + y * y + z * z
    }

    /// Merges its points with an index under `limit` into `nearest`. `free` is the first unused place
    /// of that, or else its last.
    #[inline(always)]
    fn offer(&self, to: Position, limit: u32, nearest: &mut [Neighbour], free: &mut usize) {
        let last = nearest.len() - 1;
        let distances = self.squared_distances(to);
        let reach = nearest[last].squared_distance().to_bits();
        let mut close = 0u32;
        for lane in 0..LANES {
            let is_close = (distances[lane].to_bits() <= reach) & (self.indices[lane] < limit);
            close |= u32::from(is_close) << lane;
        }
        while close != 0 {
            let lane = close.trailing_zeros() as usize % LANES;
            close &= close - 1;
            let candidate = Neighbour::new(distances[lane], self.indices[lane]);
            if candidate < nearest[last] {
                let mut slot = *free;
                while slot > 0 && candidate < nearest[slot - 1] {
                    nearest[slot] = nearest[slot - 1];
                    slot -= 1;
                }
                nearest[slot] = candidate;
                *free = last.min(*free + 1);
            }
        }
    }

    /// Its points' gaps before any point is taken.
    fn first_gaps(&self) -> [u32; LANES] {
        self.indices
            .map(|index| if index == u32::MAX { TAKEN } else { BOUNDLESS })
    }

    /// Narrows its points' `gaps` for the point `taken`, at `position`, and returns the widest left.
    #[inline(always)]
    fn narrow(&self, gaps: &mut [u32; LANES], taken: u32, position: Position) -> Widest {
        let distances = self.squared_distances(position);
        let mut widest = 0;
        for lane in 0..LANES {
            let index = self.indices[lane];
            let new_gap = if index == taken {
                TAKEN
            } else {
                gap(distances[lane])
            };
            gaps[lane] = gaps[lane].min(new_gap);
            widest = widest.max(Widest::new(gaps[lane], index).0);
        }
        Widest(widest)
    }
}

/// A squared distance to the points taken so far, as an integer above [`TAKEN`].
#[inline(always)]
fn gap(squared_distance: f32) -> u32 {
    squared_distance.to_bits() + 1
}

/// The gap of a point that is taken itself, and that of every point before any is.
const TAKEN: u32 = 0;
const BOUNDLESS: u32 = i32::MAX as u32;

/// A gap and its point, packed so that the greatest is the widest, and on a tie the first.
#[derive(Clone, Copy)]
struct Widest(u64);

impl Widest {
    #[inline(always)]
    fn new(gap: u32, index: u32) -> Self {
        Self(u64::from(gap) << 32 | u64::from(!index))
    }

    #[inline(always)]
    fn gap(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    fn index(self) -> u32 {
        !(self.0 as u32)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// A branch that is yet to be searched.
#[derive(Clone, Copy)]
struct Pending {
    best_possible: Neighbour,
    at: usize,
}

/// A complete binary tree: the root is branch 1, and branch `b` has children `2b` and `2b + 1`.
pub struct KdTree {
    branches: Vec<Branch>,
    leaves: Vec<Leaf>,
}

const ROOT: usize = 1;
/// More than the depth of any tree over `u32` indices.
const STACK: usize = 32;

impl KdTree {
    /// Positions must be finite.
    pub fn new(positions: &[Position]) -> Self {
        let leaves = positions.len().div_ceil(LANES).next_power_of_two();
        let empty = Leaf {
            axes: [Lanes::ZERO; 3],
            indices: [u32::MAX; LANES],
        };
        let mut tree = Self {
            branches: vec![Branch::default(); 2 * leaves],
            leaves: vec![empty; leaves],
        };
        let mut points: Vec<_> = positions.iter().copied().zip(0..).collect();
        tree.build(ROOT, &mut points);
        tree
    }

    fn build(&mut self, at: usize, points: &mut [(Position, u32)]) {
        let mut branch = Branch {
            low: [f32::MAX; 3],
            high: [f32::MIN; 3],
            lowest_index: u32::MAX,
        };
        for (position, index) in points.iter() {
            for (axis, &x) in position.iter().enumerate() {
                branch.low[axis] = branch.low[axis].min(x);
                branch.high[axis] = branch.high[axis].max(x);
            }
            branch.lowest_index = branch.lowest_index.min(*index);
        }
        self.branches[at] = branch;
        if let Some(leaf) = at.checked_sub(self.leaves.len()) {
            for (lane, (position, index)) in points.iter().enumerate() {
                (0..3).for_each(|axis| self.leaves[leaf].axes[axis][lane] = position[axis]);
                self.leaves[leaf].indices[lane] = *index;
            }
            return;
        }
        let extent = |axis: &usize| branch.high[*axis] - branch.low[*axis];
        let axis = (0..3)
            .max_by(|a, b| extent(a).total_cmp(&extent(b)))
            .unwrap_or(0);
        let half = points.len() / 2;
        points.select_nth_unstable_by(half, |a, b| {
            a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1))
        });
        let (left, right) = points.split_at_mut(half);
        self.build(2 * at, left);
        self.build(2 * at + 1, right);
    }

    /// Fills `nearest`, closest first, from the points whose index is under `limit`.
    #[inline(always)]
    pub fn nearest(&self, to: Position, limit: u32, nearest: &mut [Neighbour]) {
        nearest.fill(Neighbour::NONE);
        let last = nearest.len() - 1;
        let mut free = 0;
        let root = Pending {
            best_possible: Neighbour(0),
            at: ROOT,
        };
        let mut stack = [root; STACK];
        let mut depth = 1;
        while depth > 0 {
            depth -= 1;
            let Pending { best_possible, at } = stack[depth];
            if best_possible >= nearest[last] || best_possible.index() >= limit {
                continue;
            }
            if let Some(leaf) = at.checked_sub(self.leaves.len()) {
                self.leaves[leaf].offer(to, limit, nearest, &mut free);
                continue;
            }
            let left = self.pending(2 * at, to);
            let right = self.pending(2 * at + 1, to);
            let (nearer, farther) = if left.best_possible < right.best_possible {
                (left, right)
            } else {
                (right, left)
            };
            stack[depth] = farther;
            stack[depth + 1] = nearer;
            depth += 2;
        }
    }

    #[inline(always)]
    fn pending(&self, at: usize, to: Position) -> Pending {
        let branch = &self.branches[at];
        let best_possible = Neighbour::new(branch.squared_distance(to), branch.lowest_index);
        Pending { best_possible, at }
    }

    /// Point 0, then again and again the point farthest from all those before it.
    pub fn farthest_point_order(&self, positions: &[Position]) -> Vec<u32> {
        let mut gaps: Vec<_> = self.leaves.iter().map(Leaf::first_gaps).collect();
        let mut widest = vec![Widest::new(u32::MAX, 0); self.branches.len()];
        let mut order = Vec::with_capacity(positions.len());
        let mut visited = Vec::<usize>::new();
        vectorised(
            #[inline(always)]
            || {
                while order.len() < positions.len() {
                    let taken = widest[ROOT].index();
                    order.push(taken);
                    let position = positions[taken as usize];
                    visited.clear();
                    visited.push(ROOT);
                    let mut next = 0;
                    while let Some(&at) = visited.get(next) {
                        next += 1;
                        if let Some(leaf) = at.checked_sub(self.leaves.len()) {
                            widest[at] = self.leaves[leaf].narrow(&mut gaps[leaf], taken, position);
                            continue;
                        }
                        for child in [2 * at, 2 * at + 1] {
                            let least_gap = gap(self.branches[child].squared_distance(position));
                            if least_gap < widest[child].gap() || widest[child].index() == taken {
                                visited.push(child);
                            }
                        }
                    }
                    for &at in visited.iter().rev().filter(|&&at| at < self.leaves.len()) {
                        widest[at] = widest[2 * at].or(widest[2 * at + 1]);
                    }
                }
            },
        );
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A coarse lattice, so that ties and coincident points abound.
    fn lattice() -> Vec<Position> {
        (0..700u32)
            .map(|i| [(i * 7 % 9) as f32, (i * i % 11) as f32, (i % 4) as f32])
            .collect()
    }

    #[test]
    fn nearest_matches_brute_force() {
        let points = lattice();
        let tree = KdTree::new(&points);
        for (limit, &to) in points.iter().enumerate() {
            let mut expected: Vec<_> = (0..limit)
                .map(|i| Neighbour::new(squared_distance(points[i], to), i as u32))
                .collect();
            expected.sort();
            expected.resize(9, Neighbour::NONE);
            let mut nearest = [Neighbour::NONE; 9];
            tree.nearest(to, limit as u32, &mut nearest);
            assert_eq!(nearest[..], expected);
        }
    }

    #[test]
    fn farthest_point_order_matches_brute_force() {
        let points = lattice();
        let mut gaps = vec![f32::INFINITY; points.len()];
        for taken in KdTree::new(&points).farthest_point_order(&points) {
            let widest = gaps.iter().copied().fold(0.0, f32::max);
            assert_eq!(
                gaps.iter().position(|&gap| gap == widest),
                Some(taken as usize)
            );
            for (gap, &point) in gaps.iter_mut().zip(&points) {
                *gap = gap.min(squared_distance(point, points[taken as usize]));
            }
            gaps[taken as usize] = -1.0;
        }
    }
}
