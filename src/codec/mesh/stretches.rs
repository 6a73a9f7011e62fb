//! Connectivity in stretches of cells, each coded as a mesh of its own on the points that it uses.
//!
//! See "Stretches" in `spec/exact.md`.

use std::ops::Range;

use rayon::prelude::*;

use super::connectivity;
use super::joined::{cut, room_for};
use crate::codec::exact::Chunk;
use crate::error::{Result, ensure};
use crate::numeric::{Cube, Position};
use crate::series::{Array, CellArray, Indices};

pub struct Stretch {
    /// How many cells it has.
    pub cells: usize,
    /// The points that they use.
    pub points: Chunk,
    /// Their connectivity, as places among those points.
    pub stream: Vec<u8>,
}

/// Where each of the cells in `range` ends, counted from the start of the first.
pub fn own_ends(cells: &CellArray, range: Range<usize>) -> Vec<i64> {
    let start = cells.start(range.start) as i64;
    cells.ends.within(range).map(|end| end - start).collect()
}

/// The `used` ones among `points`, in a cube of their own.
pub fn own_positions(points: &Array, used: &[i32]) -> Vec<Position> {
    let positions = used.iter().map(|&point| points.position(point as usize));
    Cube::fit(&Vec::from_iter(positions))
}

/// Where the cells in `range` are in the connectivity.
pub fn place_of(cells: &CellArray, range: &Range<usize>) -> Range<usize> {
    cells.start(range.start)..cells.start(range.end)
}

/// Which cells each stretch has. Only the ends of `cells` are looked at.
fn ranges(stretches: &[Stretch], cells: &CellArray) -> Result<Vec<Range<usize>>> {
    let mut end = 0usize;
    let range = |stretch: &Stretch| {
        let start = end;
        end = start.saturating_add(stretch.cells);
        start..end
    };
    let ranges = stretches.iter().map(range).collect();
    ensure!(
        end == cells.ends.len() && connectivity::sizes_fit(cells),
        Archive,
        "the connectivity does not fit its offsets"
    );
    Ok(ranges)
}

impl Stretch {
    /// The points that it uses, of which there can be no more than `most`.
    fn used_points(&self, count: usize, most: usize) -> Result<Vec<i32>> {
        ensure!(
            matches!(self.points.lengths[..], [length] if length <= most),
            Archive,
            "a stretch of cells lists more points than it can use"
        );
        let used = Indices::from_array(&self.points.decode_one()?);
        let exists = |point: i64| i32::try_from(point).is_ok() && (point as u64) < count as u64;
        ensure!(
            used.iter().all(exists),
            Archive,
            "a stretch of cells uses a point that does not exist"
        );
        Ok(used.iter().map(|point| point as i32).collect())
    }

    /// The connectivity of the cells in `range`, which are its own.
    fn decode(
        &self,
        points: &Array,
        cells: &CellArray,
        range: Range<usize>,
    ) -> Result<impl Iterator<Item = i32>> {
        let used = self.used_points(points.tuples(), place_of(cells, &range).len())?;
        let positions = own_positions(points, &used);
        let places = connectivity::decode(&self.stream, &own_ends(cells, range), &positions)?;
        Ok(places.into_iter().map(move |place| used[place as usize]))
    }
}

/// The connectivity that goes with the ends of `cells`.
pub fn decode(stretches: &[Stretch], points: &Array, cells: &CellArray) -> Result<Indices> {
    let ranges = ranges(stretches, cells)?;
    let mut nodes = room_for(cells.start(cells.ends.len()))?;
    let lengths = ranges.iter().map(|range| place_of(cells, range).len());
    let parts = cut(&mut nodes, lengths);
    let jobs = stretches.par_iter().zip(ranges).zip(parts);
    jobs.try_for_each(|((stretch, range), part)| -> Result<()> {
        for (place, node) in part.iter_mut().zip(stretch.decode(points, cells, range)?) {
            *place = node;
        }
        Ok(())
    })?;
    Ok(Indices::narrow(nodes))
}

/// Whether [`decode`] gives the connectivity of `cells`.
pub fn matches(stretches: &[Stretch], points: &Array, cells: &CellArray) -> bool {
    let decodes_right = |(stretch, range): (&Stretch, Range<usize>)| {
        let expected = cells.nodes.within(place_of(cells, &range));
        let decoded = stretch.decode(points, cells, range);
        decoded.is_ok_and(|nodes| nodes.map(i64::from).eq(expected))
    };
    cells.start(cells.ends.len()) == cells.nodes.len()
        && ranges(stretches, cells)
            .is_ok_and(|ranges| stretches.par_iter().zip(ranges).all(decodes_right))
}
