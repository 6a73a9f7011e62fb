//! A tree over points, and their farthest-point order, with ties broken by index.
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

/// Sorts as the `coordinate` does under `total_cmp`, and then as the `index`, but faster.
#[inline(always)]
pub fn place_along(coordinate: f32, index: u32) -> i64 {
    let bits = coordinate.to_bits() as i32;
    let flips_if_negative = (bits >> 31) & i32::MAX;
    i64::from(bits ^ flips_if_negative) << 32 | i64::from(index)
}

/// The index in a leaf's unused lanes.
pub(super) const UNUSED: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub(super) struct Branch {
    low: Position,
    high: Position,
    pub lowest_index: u32,
}

impl Branch {
    #[inline(always)]
    pub fn squared_distance(&self, to: Position) -> f32 {
        let nearest = |axis: usize| at_most(at_least(to[axis], self.low[axis]), self.high[axis]);
        squared_distance([nearest(0), nearest(1), nearest(2)], to)
    }

    #[inline(always)]
    pub fn squared_distances(&self, to: &[Lanes; 3]) -> Lanes {
        let mut sum = Lanes::ZERO;
        for (axis, &to) in to.iter().enumerate() {
            let apart = to.at_least(self.low[axis]).at_most(self.high[axis]) - to;
            sum += apart * apart;
        }
        sum
    }
}

#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub axes: [Lanes; 3],
    pub indices: [u32; LANES],
}

impl Leaf {
    /// Lane by lane.
    pub fn points(&self) -> impl Iterator<Item = usize> {
        let used = self.indices.iter().take_while(|&&index| index != UNUSED);
        used.map(|&index| index as usize)
    }

    #[inline(always)]
    pub fn position(&self, lane: usize) -> Position {
        [self.axes[0][lane], self.axes[1][lane], self.axes[2][lane]]
    }

    pub fn centre(&self) -> Position {
        let count = self.points().count() as f32;
        self.axes.map(|axis| axis.0.iter().sum::<f32>() / count)
    }

    #[inline(always)]
    pub fn squared_distances(&self, to: Position) -> Lanes {
        let [x, y, z] = [
            self.axes[0] - to[0],
            self.axes[1] - to[1],
            self.axes[2] - to[2],
        ];
        x * x + y * y + z * z
    }

    /// Its points' gaps before any point is taken.
    fn first_gaps(&self) -> [u32; LANES] {
        self.indices
            .map(|index| if index == UNUSED { TAKEN } else { BOUNDLESS })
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

/// A complete binary tree: the root is branch 1, and branch `b` has children `2b` and `2b + 1`.
pub struct KdTree {
    pub(super) branches: Vec<Branch>,
    pub(super) leaves: Vec<Leaf>,
    len: usize,
}

pub(super) const ROOT: usize = 1;

impl KdTree {
    /// Positions must be finite.
    pub fn new(positions: &[Position]) -> Self {
        let leaves = positions.len().div_ceil(LANES).next_power_of_two();
        let empty = Leaf {
            axes: [Lanes::ZERO; 3],
            indices: [UNUSED; LANES],
        };
        let mut tree = Self {
            branches: vec![Branch::default(); 2 * leaves],
            leaves: vec![empty; leaves],
            len: positions.len(),
        };
        let mut points: Vec<_> = positions.iter().copied().zip(0..).collect();
        tree.build(ROOT, &mut points);
        tree
    }

    fn build(&mut self, at: usize, points: &mut [(Position, u32)]) {
        let mut branch = Branch {
            low: [f32::MAX; 3],
            high: [f32::MIN; 3],
            lowest_index: UNUSED,
        };
        for (position, index) in points.iter() {
            for (axis, &x) in position.iter().enumerate() {
                branch.low[axis] = at_most(x, branch.low[axis]);
                branch.high[axis] = at_least(x, branch.high[axis]);
            }
            branch.lowest_index = branch.lowest_index.min(*index);
        }
        self.branches[at] = branch;
        if let Some(leaf) = self.leaf_at(at) {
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
        // Full leaves keep every lane busy, though some others are left empty.
        let half = (points.len().div_ceil(2 * LANES) * LANES).min(points.len());
        if half < points.len() {
            points.select_nth_unstable_by_key(half, |(position, index)| {
                place_along(position[axis], *index)
            });
        }
        let (left, right) = points.split_at_mut(half);
        self.build(2 * at, left);
        self.build(2 * at + 1, right);
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Which leaf a branch is, if it is one.
    #[inline(always)]
    pub(super) fn leaf_at(&self, branch: usize) -> Option<usize> {
        branch.checked_sub(self.leaves.len())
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
                        if let Some(leaf) = self.leaf_at(at) {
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
pub(super) mod tests {
    use super::*;

    /// A coarse lattice, so that ties and coincident points abound.
    pub fn lattice() -> Vec<Position> {
        (0..700u32)
            .map(|i| [(i * 7 % 9) as f32, (i * i % 11) as f32, (i % 4) as f32])
            .collect()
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
