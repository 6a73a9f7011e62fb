//! The nearest points to many places, found for sixteen close places at a time.
//!
//! The results are frozen ("The cube" in `spec/arithmetic.md`), but not how they are found.

use rayon::prelude::*;

use super::kd_tree::{Branch, KdTree, Leaf, Position, ROOT, UNUSED};
use super::simd::keep_loop_scalar;
use super::{LANES, Lanes, vectorised};

/// More than the depth of any tree over `u32` indices.
const STACK: usize = 32;
/// Candidates sink through the list this many at a time, which shares its loads and stores.
const SINKERS: usize = 2;

/// A squared distance and an index, packed so that they sort in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour(i64);

impl Neighbour {
    pub const NONE: Self = Self(i64::MAX);

    #[inline(always)]
    pub fn new(squared_distance: f32, index: u32) -> Self {
        Self(i64::from(squared_distance.to_bits()) << 32 | i64::from(index))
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

/// A neighbour for each of sixteen places.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([i64; LANES]);

impl Row {
    const NONE: Self = Self([Neighbour::NONE.0; LANES]);

    /// The point `index`, for the places whose limit is above that.
    #[inline(always)]
    fn of(squared_distances: Lanes, index: u32, limits: &[u32; LANES]) -> Self {
        let mut row = Self::NONE;
        for lane in 0..LANES {
            let neighbour = Neighbour::new(squared_distances[lane], index);
            let barred = Neighbour::NONE.0 * i64::from(index >= limits[lane]);
            row.0[lane] = neighbour.0 | barred;
        }
        row
    }

    #[inline(always)]
    fn beats_any(&self, other: &Self) -> bool {
        let mut signs = 0;
        for lane in 0..LANES {
            signs |= self.0[lane] - other.0[lane];
        }
        signs < 0
    }

    /// Leaves the nearer of each lane here, and the farther in `other`.
    #[inline(always)]
    fn exchange(&mut self, other: &mut Self) {
        keep_loop_scalar();
        for lane in 0..LANES {
            let (a, b) = (self.0[lane], other.0[lane]);
            self.0[lane] = a.min(b);
            other.0[lane] = a.max(b);
        }
    }
}

/// The search for one group of places.
struct Search<'a> {
    places: &'a Leaf,
    /// Zero in unused lanes.
    limits: [u32; LANES],
    /// Nearest first.
    found: &'a mut [Row],
}

impl Search<'_> {
    #[inline(always)]
    fn could_take(&self, row: &Row) -> bool {
        row.beats_any(&self.found[self.found.len() - 1])
    }

    #[inline(always)]
    fn could_use(&self, branch: &Branch) -> bool {
        let distances = branch.squared_distances(&self.places.axes);
        self.could_take(&Row::of(distances, branch.lowest_index, &self.limits))
    }

    #[inline(always)]
    fn take_from(&mut self, leaf: &Leaf) {
        let mut candidates = [Row::NONE; LANES + SINKERS];
        let mut count = 0;
        for (lane, &index) in leaf.indices.iter().enumerate() {
            let distances = self.places.squared_distances(leaf.position(lane));
            let row = Row::of(distances, index, &self.limits);
            candidates[count] = row;
            count += usize::from(self.could_take(&row));
        }
        // What fills up the last sinkers has already proved too far, and so falls through.
        let (sinkers, _) = candidates.as_chunks::<SINKERS>();
        for &(mut sinkers) in &sinkers[..count.div_ceil(SINKERS)] {
            for found in self.found.iter_mut() {
                let mut row = *found;
                for sinker in &mut sinkers {
                    row.exchange(sinker);
                }
                *found = row;
            }
        }
    }

    /// Visits the branches nearest to `centre` first, so that most others need no visit.
    #[inline(always)]
    fn run(&mut self, tree: &KdTree, centre: Position) {
        let mut stack = [ROOT; STACK];
        let mut depth = 1;
        while depth > 0 {
            depth -= 1;
            let at = stack[depth];
            if !self.could_use(&tree.branches[at]) {
                continue;
            }
            if let Some(leaf) = tree.leaf_at(at) {
                self.take_from(&tree.leaves[leaf]);
                continue;
            }
            let (left, right) = (&tree.branches[2 * at], &tree.branches[2 * at + 1]);
            let to_left = Neighbour::new(left.squared_distance(centre), left.lowest_index);
            let to_right = Neighbour::new(right.squared_distance(centre), right.lowest_index);
            let nearer = 2 * at + usize::from(to_right < to_left);
            stack[depth] = nearer ^ 1;
            stack[depth + 1] = nearer;
            depth += 2;
        }
    }
}

/// The same number of neighbours for each of some places.
pub struct Nearest {
    count: usize,
    /// Group after group.
    rows: Vec<Row>,
    /// For each place, its group and its lane.
    homes: Vec<(u32, u8)>,
}

impl Nearest {
    /// The `count` nearest `points` to each of the `places`.
    pub fn find(points: &KdTree, places: &KdTree, count: usize) -> Self {
        Self::find_before(points, places, count, |_| UNUSED)
    }

    /// The same among the points whose index is under a place's `limit`.
    pub fn find_before(
        points: &KdTree,
        places: &KdTree,
        count: usize,
        limit: impl Fn(usize) -> u32 + Sync,
    ) -> Self {
        let groups = Vec::from_iter(
            places
                .leaves
                .iter()
                .filter(|leaf| leaf.points().count() > 0),
        );
        let mut homes = vec![(0, 0); places.len()];
        for (group, leaf) in (0..).zip(&groups) {
            for (lane, place) in (0..).zip(leaf.points()) {
                homes[place] = (group, lane);
            }
        }
        let mut rows = vec![Row::NONE; groups.len() * count];
        let searches = rows.par_chunks_mut(count.max(1)).zip(groups);
        searches.for_each(|(found, places)| {
            let mut limits = [0; LANES];
            for (lane, place) in places.points().enumerate() {
                limits[lane] = limit(place);
            }
            let mut search = Search {
                places,
                limits,
                found,
            };
            vectorised(
                #[inline(always)]
                || search.run(points, places.centre()),
            );
        });
        Self { count, rows, homes }
    }

    /// Nearest first. There are fewer than were asked for if the points run out.
    #[inline(always)]
    pub fn to(&self, place: usize) -> impl Iterator<Item = Neighbour> + Clone {
        let (group, lane) = self.homes[place];
        let rows = &self.rows[group as usize * self.count..][..self.count];
        let neighbours = rows
            .iter()
            .map(move |row| Neighbour(row.0[usize::from(lane)]));
        neighbours.take_while(|&neighbour| neighbour != Neighbour::NONE)
    }
}

#[cfg(test)]
mod tests {
    use super::super::kd_tree::tests::lattice;
    use super::super::squared_distance;
    use super::*;

    #[test]
    fn matches_brute_force() {
        let points = lattice();
        let tree = KdTree::new(&points);
        let nearest = Nearest::find_before(&tree, &tree, 9, |place| place as u32);
        for (place, &to) in points.iter().enumerate() {
            let mut expected: Vec<_> = (0..place)
                .map(|i| Neighbour::new(squared_distance(points[i], to), i as u32))
                .collect();
            expected.sort();
            expected.truncate(9);
            assert_eq!(Vec::from_iter(nearest.to(place)), expected);
        }
    }
}
