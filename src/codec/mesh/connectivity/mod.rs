//! Cells coded in their own order, with the help of geometry and of the cells before them.
//!
//! A cell names its most recently used point, the anchor, by how long ago that was. Each other
//! point is then picked from those near the anchor, with odds learnt from how close a candidate is
//! and from the edges that it already shares with the cell.
//!
//! Every constant is frozen. See "Geometric connectivity" in `spec/exact.md`.

mod candidates;
mod links;
mod odds;

use std::ops::Range;

use candidates::{Candidates, Plane, Point};
use links::Links;
use odds::Odds;

use crate::codec::range_coder::{Coder, Decoder, Encoder, NumberModel};
use crate::error::{Result, ensure, error};
use crate::numeric::{Position, fold_sign, unfold_sign, vectorised};
use crate::series::CellArray;

const MOST_CELL_POINTS: i64 = 32;
/// Keeps divisors above zero.
const TINY: f32 = 1e-30;

/// The model for an age follows from the bit length of the last one, in steps of this many bits.
const BITS_PER_AGE_MODEL: usize = 4;
const AGE_MODELS: usize = 9;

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
    links: Vec<Links>,
    odds: Box<Odds>,
    candidates: Candidates,
    numbers: Box<Numbers>,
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
        let unused = |&position: &Position| Point {
            position,
            last_use: 0,
        };
        Self {
            points: positions.iter().map(unused).collect(),
            links: Links::of_all(positions),
            odds: Box::new(Odds::EVEN),
            candidates: Candidates::among(positions.len()),
            numbers: Box::default(),
            last_age: 0,
            last_anchor: 0,
        }
    }

    #[inline(always)]
    fn remember(&mut self, cell: &[u32], start: usize) {
        for (slot, &point) in cell.iter().enumerate() {
            self.points[point as usize].last_use = (start + slot + 1) as u32;
        }
        // One point's links are changed in turn, so the points take turns.
        for &other in cell {
            for &point in cell.iter().filter(|&&point| point != other) {
                self.links[point as usize].share_a_cell_with(other);
            }
        }
    }

    /// The plane through a tetrahedron's other three points, facing so that a cell of positive
    /// volume has the missing one on the same side whichever slot that is.
    #[inline(always)]
    fn face(&self, cell: &[u32], missing: usize) -> Plane {
        let [a, b, c] = [[1, 3, 2], [0, 2, 3], [0, 3, 1], [0, 1, 2]][missing];
        let position = |slot: usize| self.points[cell[slot] as usize].position;
        Plane::through([position(a), position(b), position(c)])
    }

    fn code(&mut self, coder: &mut impl Coder, list: &mut Vec<u32>, offsets: &[i64]) -> Option<()> {
        vectorised(
            #[inline(always)]
            || self.code_cells(coder, list, offsets),
        )
    }

    /// Codes the cells in `list` when encoding, and appends them to it when decoding.
    #[inline(always)]
    fn code_cells<C: Coder>(
        &mut self,
        coder: &mut C,
        list: &mut Vec<u32>,
        offsets: &[i64],
    ) -> Option<()> {
        let mut start = 0;
        for (index, &end) in offsets.iter().enumerate() {
            self.odds.start_cell(index);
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
    #[inline(always)]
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
    #[inline(always)]
    fn code_others<C: Coder>(
        &mut self,
        coder: &mut C,
        cell: &mut [u32],
        anchor_slot: usize,
    ) -> Option<()> {
        let anchor = cell[anchor_slot];
        self.candidates
            .start_at(anchor, &self.links[anchor as usize], &self.points);
        let mut latest = anchor;
        for joined in 1..cell.len() {
            let slot = joined - usize::from(joined <= anchor_slot);
            if joined > 1 {
                let position = self.points[latest as usize].position;
                self.candidates.join(position, &self.links[latest as usize]);
            }
            let ends_tetrahedron = cell.len() == 4 && joined == 3;
            let face = ends_tetrahedron.then(|| self.face(cell, slot));
            let wanted = if C::ENCODES {
                self.candidates.choice_of(cell[slot])
            } else {
                0
            };
            let kinds = self.candidates.kinds(joined as u32, face);
            let choice = self.odds.choose(coder, kinds, wanted);
            latest = match self.candidates.take(choice) {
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
        let links = self.links[latest as usize].points();
        let place = links
            .iter()
            .position(|&link| link == point)
            .map_or(0, |place| place + 1);
        match coder.number(&mut self.numbers.link, place as u64) {
            0 => literal(
                coder,
                &mut self.numbers.far,
                latest,
                point,
                self.points.len(),
            ),
            place => links.get(place as usize - 1).copied(),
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
