//! Cells coded in their own order, with the help of geometry and of the cells before them.
//!
//! A cell names its most recently used point, the anchor, by how long ago that was. Each other
//! point is then picked from those near the anchor, with odds learnt from how close a candidate is
//! and from the edges that it already shares with the cell.
//!
//! Every constant is frozen. See "Geometric connectivity" in `spec/exact.md`.

use std::ops::Range;

use rayon::prelude::*;

use crate::codec::range_coder::{CERTAIN, Coder, Decoder, Encoder, NumberModel};
use crate::error::{Result, ensure, error};
use crate::numeric::elementary::at_most;
use crate::numeric::{
    KdTree, Neighbour, Position, fold_sign, squared_distance, unfold_sign, vectorised,
};
use crate::series::CellArray;

/// A point starts with links to this many, and gains more until it has [`MOST_CANDIDATES`].
const NEAREST: usize = 14;
const MOST_CANDIDATES: usize = 40;
const MOST_CELL_POINTS: i64 = 32;
/// A link stops counting cells at this.
const MOST_LINK_CELLS: u32 = 8;
/// Keeps divisors above zero.
const TINY: f32 = 1e-30;

/// A candidate's kind is made of: how many points the cell has so far, how many of those it shares
/// no cell with, how far it is from them, and a detail. Each is held to this many values.
const STAGES: usize = 3;
const STRANGERS: usize = 4;
const DISTANCES: usize = 8;
const DETAILS: usize = 8;
/// After these come the kinds for picking no candidate, one per stage.
const CANDIDATE_KINDS: usize = STAGES * STRANGERS * DISTANCES * DETAILS;
/// The distance that is given to the farthest of the anchor's [`NEAREST`] points.
const DISTANCE_AT_REACH: f32 = 4.0;

/// The odds learn from this many cells, and then from one in [`LEARN_EVERY`], which is evidence enough.
const FIRST_CELLS: usize = 4096;
const LEARN_EVERY: usize = 8;
/// In cells. Odds are also refreshed at every power of two.
const REFRESH_EVERY: usize = 512;
/// A kind that was picked more often than this forgets half of its past.
const MEMORY: f32 = 512.0;
/// No choice is given less, in parts of [`CERTAIN`].
const LEAST_CHANCE: u32 = 16;

/// The model for an age follows from the bit length of the last one, in steps of this many bits.
const BITS_PER_AGE_MODEL: usize = 4;
const AGE_MODELS: usize = 9;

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
    const EVEN: Self = Self {
        picked: 1.0,
        offered: 1.0,
        weight: 1.0,
    };

    fn refresh(&mut self) {
        if self.picked > MEMORY {
            self.picked *= 0.5;
            self.offered *= 0.5;
        }
        self.weight = self.picked / self.offered;
    }
}

struct Candidate {
    point: u32,
    position: Position,
    /// How many cells it has shared with the anchor.
    with_anchor: u32,
    /// The squared distance to the farthest of the cell's points.
    farthest: f32,
}

impl Candidate {
    /// How many cells it shares with the anchor. With a `face`, half of the values go to which side
    /// of that it lies on.
    #[inline(always)]
    fn detail(&self, face: Option<Plane>) -> usize {
        let cells = self.with_anchor as usize;
        let Some(face) = face else {
            return cells.min(DETAILS - 1);
        };
        let per_side = DETAILS / 2;
        cells.div_ceil(2).min(per_side - 1) + per_side * usize::from(face.faces(self.position))
    }
}

#[derive(Clone, Copy)]
struct Plane {
    origin: Position,
    normal: Position,
}

impl Plane {
    fn through([a, b, c]: [Position; 3]) -> Self {
        let u = [0, 1, 2].map(|axis| b[axis] - a[axis]);
        let v = [0, 1, 2].map(|axis| c[axis] - a[axis]);
        let normal = [
            u[1] * v[2] - u[2] * v[1],
            u[2] * v[0] - u[0] * v[2],
            u[0] * v[1] - u[1] * v[0],
        ];
        Self { origin: a, normal }
    }

    #[inline(always)]
    fn faces(self, position: Position) -> bool {
        let [x, y, z] =
            [0, 1, 2].map(|axis| (position[axis] - self.origin[axis]) * self.normal[axis]);
        x + y + z > 0.0
    }
}

#[derive(Default)]
struct Numbers {
    age: [NumberModel; AGE_MODELS],
    /// The anchor's slot in its cell.
    slot: NumberModel,
    /// An anchor that no cell has used yet.
    fresh: NumberModel,
    /// A point that is no candidate: among the links of the latest one, or else anywhere.
    link: NumberModel,
    far: NumberModel,
}

struct Model {
    points: Vec<Point>,
    links: Vec<Vec<Link>>,
    /// Per point: [`DISTANCE_AT_REACH`] over the squared distance to its farthest neighbour.
    scales: Vec<f32>,
    odds: Vec<Odds>,
    candidates: Vec<Candidate>,
    /// Per candidate point: how many of the cell's points it already shares a cell with.
    shared: Vec<u8>,
    numbers: Box<Numbers>,
    is_learning: bool,
    last_age: u64,
    last_anchor: u32,
}

/// Whether there are cells, and each ends a size that can be coded after the one before it.
pub fn sizes_fit(cells: &CellArray) -> bool {
    let size = |cell: Range<usize>| cell.end.wrapping_sub(cell.start) as i64;
    let mut sizes = cells.ranges().map(size);
    !cells.ends.is_empty() && sizes.all(|size| (1..=MOST_CELL_POINTS).contains(&size))
}

pub fn can_code(cells: &CellArray, points: usize) -> bool {
    let CellArray { ends, nodes } = cells;
    sizes_fit(cells)
        && cells.start(ends.len()) == nodes.len()
        && nodes.all(|point| (point as u64) < points as u64)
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
            let reach = nearest[nearest.len() - 1].squared_distance();
            (links, DISTANCE_AT_REACH / (reach + TINY))
        };
        let (links, scales) = positions.par_iter().map(near).unzip();
        let unused = |&position: &Position| Point {
            position,
            last_use: 0,
        };
        Self {
            points: positions.iter().map(unused).collect(),
            links,
            scales,
            odds: vec![Odds::EVEN; CANDIDATE_KINDS + STAGES],
            candidates: Vec::new(),
            shared: vec![0; positions.len()],
            numbers: Box::default(),
            is_learning: true,
            last_age: 0,
            last_anchor: 0,
        }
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

    /// Picks a candidate, or none. With `face`, a tetrahedron's last point is judged by which side
    /// of the other three it lies on.
    fn pick<C: Coder>(
        &mut self,
        coder: &mut C,
        joined: usize,
        anchor: u32,
        face: Option<Plane>,
        point: u32,
    ) -> Option<u32> {
        let stage = joined.min(STAGES) - 1;
        let scale = self.scales[anchor as usize];
        let count = self.candidates.len();
        let mut kinds = [0; MOST_CANDIDATES + 1];
        for (kind, candidate) in kinds.iter_mut().zip(&self.candidates) {
            let shared = usize::from(self.shared[candidate.point as usize]);
            let strangers = joined.saturating_sub(shared).min(STRANGERS - 1);
            let distance = at_most(candidate.farthest * scale, (DISTANCES - 1) as f32) as u8;
            let coarse = (stage * STRANGERS + strangers) * DISTANCES + usize::from(distance);
            *kind = coarse * DETAILS + candidate.detail(face);
        }
        kinds[count] = CANDIDATE_KINDS + stage;
        let wanted = if C::ENCODES {
            let is_wanted = |candidate: &Candidate| candidate.point == point;
            self.candidates.iter().position(is_wanted).unwrap_or(count)
        } else {
            0
        };
        let choice = self.choose(coder, &kinds[..=count], wanted);
        (choice < count).then(|| self.candidates.swap_remove(choice).point)
    }

    /// Codes one of several choices of these `kinds`, by halving their range.
    #[inline(always)]
    fn choose(&mut self, coder: &mut impl Coder, kinds: &[usize], wanted: usize) -> usize {
        let mut sums = [0.0; MOST_CANDIDATES + 2];
        for (at, &kind) in kinds.iter().enumerate() {
            sums[at + 1] = sums[at] + self.odds[kind].weight;
        }
        let mut low = 0;
        let mut high = kinds.len();
        while high - low > 1 {
            let middle = (low + high) / 2;
            let upper_share = (sums[high] - sums[middle]) / (sums[high] - sums[low] + TINY);
            let chance = (upper_share * CERTAIN as f32) as u32;
            let chance = chance.clamp(LEAST_CHANCE, CERTAIN - LEAST_CHANCE);
            if coder.code(chance, wanted >= middle) {
                low = middle;
            } else {
                high = middle;
            }
        }
        if self.is_learning {
            let share = 1.0 / sums[kinds.len()];
            for &kind in kinds {
                self.odds[kind].offered += share;
            }
            self.odds[kinds[low]].picked += 1.0;
        }
        low
    }

    fn remember(&mut self, cell: &[u32], start: usize) {
        for (slot, &point) in cell.iter().enumerate() {
            self.points[point as usize].last_use = (start + slot + 1) as u32;
            let links = &mut self.links[point as usize];
            for &other in cell.iter().filter(|&&other| other != point) {
                match links.iter().position(|link| link.point == other) {
                    Some(at) => {
                        links[at].cells = links[at].cells.saturating_add(1).min(MOST_LINK_CELLS)
                    }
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
    fn face(&self, cell: &[u32], missing: usize) -> Plane {
        let slots = [[1, 3, 2], [0, 2, 3], [0, 3, 1], [0, 1, 2]][missing];
        Plane::through(slots.map(|slot| self.points[cell[slot] as usize].position))
    }

    /// Codes the cells in `list` when encoding, and appends them to it when decoding.
    fn code<C: Coder>(
        &mut self,
        coder: &mut C,
        list: &mut Vec<u32>,
        offsets: &[i64],
    ) -> Option<()> {
        let mut start = 0;
        for (index, &end) in offsets.iter().enumerate() {
            self.is_learning = index < FIRST_CELLS || index % LEARN_EVERY == 0;
            if index.is_power_of_two() || index % REFRESH_EVERY == 0 {
                self.odds.iter_mut().for_each(Odds::refresh);
            }
            let size = end.checked_sub(start as i64)?;
            if !(1..=MOST_CELL_POINTS).contains(&size) || coder.exhausted() {
                return None;
            }
            let end = start + size as usize;
            list.resize(list.len().max(end), 0);
            let (earlier, cell) = list[..end].split_at_mut(start);
            let anchor_slot = self.code_anchor(coder, earlier, cell)?;
            self.code_others(coder, cell, anchor_slot)?;
            self.remember(cell, start);
            start = end;
        }
        Some(())
    }

    /// Codes the anchor of `cell`, which follows `earlier` in the list, and returns its slot.
    fn code_anchor(
        &mut self,
        coder: &mut impl Coder,
        earlier: &[u32],
        cell: &mut [u32],
    ) -> Option<usize> {
        let last_use = |&point: &u32| {
            self.points
                .get(point as usize)
                .map_or(0, |point| point.last_use)
        };
        let uses = cell.iter().map(last_use);
        let (newest, slot) = uses.zip(0..cell.len()).max().unwrap_or_default();
        let age = match newest {
            0 => 0,
            _ => (earlier.len() + 1).saturating_sub(newest as usize) as u64,
        };
        let last_length = (u64::BITS - self.last_age.leading_zeros()) as usize;
        let model = last_length.div_ceil(BITS_PER_AGE_MODEL).min(AGE_MODELS - 1);
        let age = coder.number(&mut self.numbers.age[model], age);
        let anchor = match age {
            0 => literal(
                coder,
                &mut self.numbers.fresh,
                self.last_anchor,
                cell[slot],
                self.points.len(),
            )?,
            _ => earlier[earlier.len().checked_sub(age as usize)?],
        };
        let slot = coder.number(&mut self.numbers.slot, slot as u64) as usize;
        *cell.get_mut(slot)? = anchor;
        self.last_age = age;
        self.last_anchor = anchor;
        Some(slot)
    }

    /// Codes the points of `cell` other than its anchor.
    fn code_others(
        &mut self,
        coder: &mut impl Coder,
        cell: &mut [u32],
        anchor_slot: usize,
    ) -> Option<()> {
        let anchor = cell[anchor_slot];
        self.offer(anchor);
        let mut latest = anchor;
        let slots = (0..cell.len()).filter(|&slot| slot != anchor_slot);
        for (joined, slot) in (1..).zip(slots) {
            self.join(latest);
            let ends_tetrahedron = cell.len() == 4 && joined == 3;
            let face = ends_tetrahedron.then(|| self.face(cell, slot));
            latest = match self.pick(coder, joined, anchor, face, cell[slot]) {
                Some(point) => point,
                None => self.far_point(coder, latest, cell[slot])?,
            };
            cell[slot] = latest;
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
        match coder.number(&mut self.numbers.link, place as u64) {
            0 => literal(
                coder,
                &mut self.numbers.far,
                latest,
                point,
                self.points.len(),
            ),
            place => links.get(place as usize - 1).map(|link| link.point),
        }
    }
}

/// One of `count` points, by its distance in the numbering from `origin`.
fn literal(
    coder: &mut impl Coder,
    model: &mut NumberModel,
    origin: u32,
    point: u32,
    count: usize,
) -> Option<u32> {
    let wanted = fold_sign(i64::from(point) - i64::from(origin));
    let distance = unfold_sign(coder.number(model, wanted));
    let point = u32::try_from(distance.checked_add(origin.into())?).ok()?;
    ((point as usize) < count).then_some(point)
}

/// The cells must be ones that [`can_code`] accepts, and the list shorter than 2³² − 1.
pub fn encode(mut list: Vec<u32>, offsets: &[i64], positions: &[Position]) -> Vec<u8> {
    let mut coder = Encoder::default();
    Model::new(positions)
        .code(&mut coder, &mut list, offsets)
        .expect("the cells were checked");
    coder.finish()
}

pub fn decode(stream: &[u8], offsets: &[i64], positions: &[Position]) -> Result<Vec<u32>> {
    ensure!(
        offsets.last().is_some_and(|&end| end < u32::MAX.into()),
        Archive,
        "the connectivity has no offsets"
    );
    let mut list = Vec::new();
    Model::new(positions)
        .code(&mut Decoder::new(stream), &mut list, offsets)
        .ok_or_else(|| error!(Archive, "the connectivity is malformed"))?;
    Ok(list)
}
