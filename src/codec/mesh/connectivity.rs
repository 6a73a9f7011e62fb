//! Cells coded in their own order, with the help of geometry and of the cells before them.
//!
//! A cell names its most recently used point, the anchor, by how long ago that was. Each other
//! point is then picked from those near the anchor, with odds learnt from how close a candidate is
//! and from the edges that it already shares with the cell.

use rayon::prelude::*;

use crate::codec::range_coder::{Coder, Decoder, Encoder, NumberModel};
use crate::error::{Result, ensure, error};
use crate::numeric::elementary::at_most;
use crate::numeric::{
    KdTree, Neighbour, Position, fold_sign, squared_distance, unfold_sign, vectorised,
};

const NEAREST: usize = 14;
const MOST_CANDIDATES: usize = 40;
const MOST_CELL_POINTS: i64 = 32;
/// Kinds of candidate: [points picked 3][edges shared 4][distance 8][detail 8].
const CONTEXTS: usize = 3 * 4 * 8 * 8;

/// A point near another, and how many cells they have shared so far.
#[derive(Clone, Copy)]
struct Link {
    point: u32,
    cells: u32,
}

#[derive(Clone, Copy)]
struct Point {
    position: Position,
    /// Where the point last stood in the list, plus one; zero if it has not yet.
    last_use: u32,
}

/// A kind of candidate has the odds `picked / offered`.
#[derive(Clone, Copy)]
struct Odds {
    picked: f32,
    offered: f32,
    /// That quotient, as of the last refresh.
    weight: f32,
}

impl Odds {
    fn refresh(&mut self) {
        if self.picked > 512.0 {
            (self.picked, self.offered) = (self.picked * 0.5, self.offered * 0.5);
        }
        self.weight = self.picked / self.offered;
    }
}

struct Candidate {
    point: u32,
    position: Position,
    with_anchor: u32,
    /// The squared distance to the farthest of the cell's points.
    farthest: f32,
}

struct Model {
    points: Vec<Point>,
    links: Vec<Vec<Link>>,
    /// Per point: 4 over the squared distance to its farthest neighbour.
    scales: Vec<f32>,
    odds: Vec<Odds>,
    candidates: Vec<Candidate>,
    /// Per candidate point: how many of the cell's points it already shares a cell with.
    shared: Vec<u8>,
    numbers: Vec<NumberModel>,
    is_learning: bool,
}

/// Indices into [`Model::numbers`]. Ages have a model for each fourth of the last one's bit length.
const AGE: usize = 0;
const SLOT: usize = 9;
const FRESH: usize = 10;
const LINK: usize = 11;
const FAR: usize = 12;

pub fn can_code(list: &[i64], offsets: &[i64], points: usize) -> bool {
    let sizes_fit = std::iter::once(&0)
        .chain(offsets)
        .zip(offsets)
        .all(|(start, end)| (1..=MOST_CELL_POINTS).contains(&end.wrapping_sub(*start)));
    sizes_fit
        && offsets.last() == Some(&(list.len() as i64))
        && list.len() < u32::MAX as usize
        && list.iter().all(|&point| (point as u64) < points as u64)
}

impl Model {
    fn new(positions: &[Position]) -> Self {
        let tree = KdTree::new(positions);
        let near = |&position: &Position| {
            let mut nearest = [Neighbour::NONE; NEAREST];
            vectorised(
                #[inline(always)]
                || tree.nearest(position, u32::MAX, &mut nearest),
            );
            let nearest = &nearest[..NEAREST.min(positions.len())];
            let links: Vec<_> = nearest
                .iter()
                .map(|neighbour| Link {
                    point: neighbour.index(),
                    cells: 0,
                })
                .collect();
            (
                links,
                4.0 / (nearest[nearest.len() - 1].squared_distance() + 1e-30),
            )
        };
        let (links, scales) = positions.par_iter().map(near).unzip();
        Self {
            points: positions
                .iter()
                .map(|&position| Point {
                    position,
                    last_use: 0,
                })
                .collect(),
            links,
            scales,
            odds: vec![
                Odds {
                    picked: 1.0,
                    offered: 1.0,
                    weight: 1.0
                };
                CONTEXTS + 3
            ],
            candidates: Vec::new(),
            shared: vec![0; positions.len()],
            numbers: vec![NumberModel::default(); FAR + 1],
            is_learning: true,
        }
    }

    /// A point by its distance in the numbering from `origin`.
    fn literal(
        &mut self,
        coder: &mut impl Coder,
        model: usize,
        origin: u32,
        point: u32,
    ) -> Option<u32> {
        let distance = unfold_sign(coder.number(
            &mut self.numbers[model],
            fold_sign(i64::from(point) - i64::from(origin)),
        ));
        u32::try_from(distance.checked_add(origin.into())?)
            .ok()
            .filter(|&point| (point as usize) < self.points.len())
    }

    /// Lists the points near the anchor, less those that would have been the anchor themselves.
    fn offer(&mut self, anchor: u32) {
        self.candidates.clear();
        let newest = self.points[anchor as usize].last_use;
        for link in &self.links[anchor as usize] {
            let point = self.points[link.point as usize];
            if link.point != anchor && point.last_use <= newest {
                self.shared[link.point as usize] = 0;
                self.candidates.push(Candidate {
                    point: link.point,
                    position: point.position,
                    with_anchor: link.cells,
                    farthest: 0.0,
                });
            }
        }
    }

    /// Updates the candidates for a point that has joined the cell.
    fn join(&mut self, point: u32) {
        let position = self.points[point as usize].position;
        for candidate in &mut self.candidates {
            let distance = squared_distance(candidate.position, position);
            candidate.farthest = if distance > candidate.farthest {
                distance
            } else {
                candidate.farthest
            };
        }
        for link in &self.links[point as usize] {
            let shared = &mut self.shared[link.point as usize];
            *shared = shared.wrapping_add(u8::from(link.cells > 0));
        }
    }

    /// Picks a candidate, or none. With `side`, a tetrahedron's last point is judged by which side
    /// of the other three it lies on.
    fn pick<C: Coder>(
        &mut self,
        coder: &mut C,
        joined: usize,
        anchor: u32,
        side: Option<(Position, Position)>,
        point: u32,
    ) -> Option<u32> {
        let stage = joined.min(3) - 1;
        let scale = self.scales[anchor as usize];
        let count = self.candidates.len();
        let (mut contexts, mut sums) = ([0; MOST_CANDIDATES + 1], [0.0; MOST_CANDIDATES + 2]);
        contexts[count] = CONTEXTS + stage;
        for (context, candidate) in contexts.iter_mut().zip(&self.candidates) {
            let detail = match side {
                Some((origin, normal)) => {
                    let [x, y, z] = [0, 1, 2]
                        .map(|axis| (candidate.position[axis] - origin[axis]) * normal[axis]);
                    candidate.with_anchor.div_ceil(2).min(3) + 4 * u32::from(x + y + z > 0.0)
                }
                None => candidate.with_anchor.min(7),
            };
            let distance = usize::from(at_most(candidate.farthest * scale, 7.0) as u8);
            *context = ((stage * 4
                + (joined.saturating_sub(self.shared[candidate.point as usize].into())).min(3))
                * 8
                + distance)
                * 8
                + detail as usize;
        }
        for (at, &context) in contexts[..=count].iter().enumerate() {
            sums[at + 1] = sums[at] + self.odds[context].weight;
        }
        let wanted = if C::ENCODES {
            self.candidates
                .iter()
                .position(|candidate| candidate.point == point)
                .unwrap_or(count)
        } else {
            0
        };
        let (mut low, mut high) = (0, count + 1);
        while high - low > 1 {
            let middle = (low + high) / 2;
            let chance = (sums[high] - sums[middle]) / (sums[high] - sums[low] + 1e-30) * 65536.0;
            *if coder.code((chance as u32).clamp(16, 65520), wanted >= middle) {
                &mut low
            } else {
                &mut high
            } = middle;
        }
        if self.is_learning {
            let share = 1.0 / sums[count + 1];
            contexts[..=count]
                .iter()
                .for_each(|&context| self.odds[context].offered += share);
            self.odds[contexts[low]].picked += 1.0;
        }
        (low < count).then(|| self.candidates.swap_remove(low).point)
    }

    fn remember(&mut self, cell: &[u32], start: usize) {
        for (slot, &point) in cell.iter().enumerate() {
            self.points[point as usize].last_use = (start + slot + 1) as u32;
            let links = &mut self.links[point as usize];
            for &other in cell.iter().filter(|&&other| other != point) {
                match links.iter().position(|link| link.point == other) {
                    Some(at) => links[at].cells = links[at].cells.saturating_add(1).min(8),
                    None if links.len() < MOST_CANDIDATES => links.push(Link {
                        point: other,
                        cells: 1,
                    }),
                    None => {}
                }
            }
        }
    }

    /// The plane through a tetrahedron's other three points, facing so that a cell of positive
    /// volume has the missing one on the same side whichever slot that is.
    fn side(&self, cell: &[u32], missing: usize) -> (Position, Position) {
        let [a, b, c] = [[1, 3, 2], [0, 2, 3], [0, 3, 1], [0, 1, 2]][missing]
            .map(|slot| self.points[cell[slot] as usize].position);
        let (u, v) = (
            [0, 1, 2].map(|axis| b[axis] - a[axis]),
            [0, 1, 2].map(|axis| c[axis] - a[axis]),
        );
        (
            a,
            [
                u[1] * v[2] - u[2] * v[1],
                u[2] * v[0] - u[0] * v[2],
                u[0] * v[1] - u[1] * v[0],
            ],
        )
    }

    /// Codes the cells in `list` when encoding, and appends them to it when decoding.
    fn code<C: Coder>(
        &mut self,
        coder: &mut C,
        list: &mut Vec<u32>,
        offsets: &[i64],
    ) -> Option<()> {
        let (mut start, mut last_age, mut last_anchor) = (0, 0u64, 0);
        for (index, &end) in offsets.iter().enumerate() {
            // After the first cells, every eighth is evidence enough.
            self.is_learning = index < 4096 || index % 8 == 0;
            if index.is_power_of_two() || index % 512 == 0 {
                self.odds.iter_mut().for_each(Odds::refresh);
            }
            let size = end
                .checked_sub(start as i64)
                .filter(|size| (1..=MOST_CELL_POINTS).contains(size) && !coder.exhausted())?
                as usize;
            list.resize(list.len().max(start + size), 0);
            let (earlier, cell) = list[..start + size].split_at_mut(start);
            let uses = cell.iter().map(|&point| {
                self.points
                    .get(point as usize)
                    .map_or(0, |point| point.last_use)
            });
            let (last_use, slot) = uses.zip(0..size).max().unwrap_or_default();
            let age = if last_use == 0 {
                0
            } else {
                (start + 1).saturating_sub(last_use as usize) as u64
            };
            last_age = coder.number(
                &mut self.numbers
                    [AGE + (64 - last_age.leading_zeros() as usize).div_ceil(4).min(8)],
                age,
            );
            let anchor = match last_age {
                0 => self.literal(coder, FRESH, last_anchor, cell[slot])?,
                age => earlier[start.checked_sub(age as usize)?],
            };
            let anchor_slot = coder.number(&mut self.numbers[SLOT], slot as u64) as usize;
            *cell.get_mut(anchor_slot)? = anchor;
            self.offer(anchor);
            let mut latest = anchor;
            for (joined, slot) in (1..).zip((0..size).filter(|&slot| slot != anchor_slot)) {
                self.join(latest);
                let side = (size == 4 && joined == 3).then(|| self.side(cell, slot));
                latest = match self.pick(coder, joined, anchor, side, cell[slot]) {
                    Some(point) => point,
                    None => self.far_point(coder, latest, cell[slot])?,
                };
                cell[slot] = latest;
            }
            self.remember(cell, start);
            (start, last_anchor) = (start + size, anchor);
        }
        Some(())
    }

    /// A point that is no candidate: by its place among the links of the cell's latest point plus
    /// one, or failing that by zero and its number.
    fn far_point(&mut self, coder: &mut impl Coder, latest: u32, point: u32) -> Option<u32> {
        let links = &self.links[latest as usize];
        let place = links
            .iter()
            .position(|link| link.point == point)
            .map_or(0, |place| place + 1);
        match coder.number(&mut self.numbers[LINK], place as u64) {
            0 => self.literal(coder, FAR, latest, point),
            place => links.get(place as usize - 1).map(|link| link.point),
        }
    }
}

/// The list must be one that [`can_code`] accepts.
pub fn encode(list: &[i64], offsets: &[i64], positions: &[Position]) -> Vec<u8> {
    let mut coder = Encoder::default();
    Model::new(positions)
        .code(
            &mut coder,
            &mut list.iter().map(|&point| point as u32).collect(),
            offsets,
        )
        .expect("the cells were checked");
    coder.finish()
}

pub fn decode(stream: &[u8], offsets: &[i64], positions: &[Position]) -> Result<Vec<i64>> {
    ensure!(
        offsets.last().is_some_and(|&end| end < u32::MAX.into()),
        Archive,
        "the connectivity has no offsets"
    );
    let mut list = Vec::new();
    Model::new(positions)
        .code(&mut Decoder::new(stream), &mut list, offsets)
        .ok_or_else(|| error!(Archive, "the connectivity is malformed"))?;
    Ok(list.into_iter().map(i64::from).collect())
}
