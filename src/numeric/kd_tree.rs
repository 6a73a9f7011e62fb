//! Exact nearest neighbours and farthest-point order, with ties broken by index.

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
        use super::elementary::{at_least, at_most};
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
}

/// A complete binary tree: the root is branch 1, and branch `b` has children `2b` and `2b + 1`.
pub struct KdTree {
    branches: Vec<Branch>,
    leaves: Vec<Leaf>,
}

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
        tree.build(
            1,
            &mut positions.iter().copied().zip(0..).collect::<Vec<_>>(),
        );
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
        let mut found = 0;
        let mut stack = [(Neighbour(0), 1usize); STACK];
        let mut depth = 1;
        while depth > 0 {
            depth -= 1;
            let (best_possible, at) = stack[depth];
            if best_possible >= nearest[last] || best_possible.index() >= limit {
                continue;
            }
            let Some(leaf) = at.checked_sub(self.leaves.len()) else {
                let [left, right] = [&self.branches[2 * at], &self.branches[2 * at + 1]];
                let left = (
                    Neighbour::new(left.squared_distance(to), left.lowest_index),
                    2 * at,
                );
                let right = (
                    Neighbour::new(right.squared_distance(to), right.lowest_index),
                    2 * at + 1,
                );
                (stack[depth], stack[depth + 1]) = if left.0 < right.0 {
                    (right, left)
                } else {
                    (left, right)
                };
                depth += 2;
                continue;
            };
            let leaf = &self.leaves[leaf];
            let distances = leaf.squared_distances(to);
            let reach = (nearest[last].0 >> 32) as u32;
            let mut close = 0u32;
            for lane in 0..LANES {
                close |=
                    u32::from((distances[lane].to_bits() <= reach) & (leaf.indices[lane] < limit))
                        << lane;
            }
            while close != 0 {
                let lane = close.trailing_zeros() as usize % LANES;
                close &= close - 1;
                let candidate = Neighbour::new(distances[lane], leaf.indices[lane]);
                if candidate < nearest[last] {
                    let mut slot = found;
                    while slot > 0 && candidate < nearest[slot - 1] {
                        nearest[slot] = nearest[slot - 1];
                        slot -= 1;
                    }
                    nearest[slot] = candidate;
                    found = last.min(found + 1);
                }
            }
        }
    }

    /// Point 0, then again and again the point farthest from all those before it.
    pub fn farthest_point_order(&self, positions: &[Position]) -> Vec<u32> {
        // A gap is the bits of a squared distance plus one; zero marks a point that is taken.
        let untaken = |leaf: &Leaf| {
            leaf.indices.map(|index| {
                if index == u32::MAX {
                    0
                } else {
                    i32::MAX as u32
                }
            })
        };
        let mut gaps: Vec<_> = self.leaves.iter().map(untaken).collect();
        let mut widest = vec![u64::MAX; self.branches.len()];
        let mut order = Vec::with_capacity(positions.len());
        let mut visited = Vec::<usize>::new();
        vectorised(
            #[inline(always)]
            || {
                while order.len() < positions.len() {
                    let taken = !(widest[1] as u32);
                    order.push(taken);
                    let position = positions[taken as usize];
                    visited.clear();
                    visited.push(1);
                    let mut next = 0;
                    while let Some(&at) = visited.get(next) {
                        next += 1;
                        let Some(leaf) = at.checked_sub(self.leaves.len()) else {
                            for child in [2 * at, 2 * at + 1] {
                                let distance =
                                    self.branches[child].squared_distance(position).to_bits();
                                if distance + 1 < (widest[child] >> 32) as u32
                                    || !(widest[child] as u32) == taken
                                {
                                    visited.push(child);
                                }
                            }
                            continue;
                        };
                        let (gaps, leaf) = (&mut gaps[leaf], &self.leaves[leaf]);
                        let distances = leaf.squared_distances(position);
                        let mut best = 0;
                        for lane in 0..LANES {
                            let index = leaf.indices[lane];
                            gaps[lane] = gaps[lane].min(if index == taken {
                                0
                            } else {
                                distances[lane].to_bits() + 1
                            });
                            best = best.max(u64::from(gaps[lane]) << 32 | u64::from(!index));
                        }
                        widest[at] = best;
                    }
                    for &at in visited.iter().rev().filter(|&&at| at < self.leaves.len()) {
                        widest[at] = widest[2 * at].max(widest[2 * at + 1]);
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
