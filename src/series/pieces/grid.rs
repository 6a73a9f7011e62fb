//! Pieces of a structured grid, which are boxes within its extent.

use std::ops::Range;
use std::sync::Arc;

use super::runs::{Runs, assemble, extract, outside, total};
use crate::error::Result;
use crate::series::topology::extent_counts;
use crate::series::{Array, Lattice, Mesh, Place, Points, Topology};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GridRegion {
    pub extent: [i64; 6],
    pub whole: [i64; 6],
}

/// The points or cells along each axis.
fn counts(extent: [i64; 6], place: Place) -> [usize; 3] {
    let is_cells = place == Place::Cell;
    extent_counts(extent).map(|points| points - usize::from(is_cells && points > 1))
}

fn tuples(extent: [i64; 6], place: Place) -> usize {
    let counts = counts(extent, place);
    counts.into_iter().fold(1, usize::saturating_mul)
}

impl GridRegion {
    fn is_empty(&self) -> bool {
        tuples(self.extent, Place::Point) == 0
    }

    /// Its points or cells along `axis`, counted within the whole.
    fn span(&self, axis: usize, place: Place) -> Range<usize> {
        let first = self.extent[2 * axis].abs_diff(self.whole[2 * axis]) as usize;
        match counts(self.extent, place)[axis] {
            0 => 0..0,
            count => first..first.saturating_add(count),
        }
    }

    fn is_inside(&self, place: Place) -> bool {
        let whole = counts(self.whole, place);
        self.is_empty() || (0..3).all(|axis| self.span(axis, place).end <= whole[axis])
    }

    pub(super) fn ensure_within(&self, mesh: &Mesh) -> Result<()> {
        let fits = mesh.topology().extent() == Some(self.whole) && self.is_inside(Place::Point);
        fits.then_some(()).ok_or_else(outside)
    }

    /// A stored region says nothing true until it is held against real values.
    pub(super) fn ensure_covered_by(&self, array: &Array, place: Place) -> Result<()> {
        let fits = array.tuples() == tuples(self.whole, place) && self.is_inside(place);
        (fits || place == Place::Field)
            .then_some(())
            .ok_or_else(outside)
    }

    /// A run for each row.
    pub(super) fn runs(&self, place: Place) -> Runs {
        if self.is_empty() {
            return Runs::new();
        }
        let [width, height, _] = counts(self.whole, place);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| self.span(axis, place));
        let rows = zs.flat_map(|z| ys.clone().map(move |y| (z * height + y) * width));
        rows.map(|row| row + xs.start..row + xs.end).collect()
    }

    pub(super) fn topology(&self) -> Topology {
        Topology::of_grid(self.extent)
    }

    pub(super) fn lattice(&self, whole: &Lattice) -> Result<Points> {
        let axis = |axis: usize| extract(&whole.axes[axis], &[self.span(axis, Place::Point)]);
        Ok(Points::Lattice(Arc::new(Lattice {
            axes: [axis(0)?, axis(1)?, axis(2)?],
            frame: whole.frame,
        })))
    }
}

fn bounding(a: [i64; 6], b: [i64; 6]) -> [i64; 6] {
    std::array::from_fn(|at| match at % 2 {
        0 => a[at].min(b[at]),
        _ => a[at].max(b[at]),
    })
}

/// Whether the regions leave no point or cell of the whole out.
fn fill(regions: &[GridRegion], place: Place) -> bool {
    let count = tuples(regions[0].whole, place);
    let all_runs = regions.iter().flat_map(|region| region.runs(place));
    if !regions.iter().all(|region| region.is_inside(place)) {
        return false;
    }
    let runs: Runs = all_runs.collect();
    if total(&runs) < count {
        return false;
    }
    let mut is_covered = vec![false; count];
    for run in runs {
        is_covered[run].fill(true);
    }
    !is_covered.contains(&false)
}

fn joined_points(pieces: &[&Mesh], regions: &[GridRegion]) -> Option<Points> {
    let whole = regions[0].whole;
    let (mut listed, mut lattices) = (Vec::new(), Vec::new());
    for (piece, region) in pieces.iter().zip(regions) {
        match piece.points() {
            _ if region.is_empty() => {}
            Points::Listed(points) => listed.push((&**points, region.runs(Place::Point))),
            Points::Lattice(lattice) => lattices.push((lattice, region)),
        }
    }
    let Some((first, _)) = lattices.first() else {
        let points = assemble(tuples(whole, Place::Point), &listed)?;
        return Some(Points::Listed(Arc::new(points)));
    };
    let axis = |axis: usize| {
        let mut parts = Vec::new();
        for (lattice, region) in &lattices {
            parts.push((&lattice.axes[axis], vec![region.span(axis, Place::Point)]));
        }
        assemble(extent_counts(whole)[axis], &parts)
    };
    Some(Points::Lattice(Arc::new(Lattice {
        axes: [axis(0)?, axis(1)?, axis(2)?],
        frame: first.frame,
    })))
}

/// Nothing unless the pieces are grids that fill a box.
pub fn join(pieces: &[&Mesh]) -> Option<(Mesh, Vec<GridRegion>)> {
    let extents = pieces.iter().map(|piece| piece.topology().extent());
    let extents: Vec<_> = extents.collect::<Option<_>>()?;
    let has_points = |&extent: &[i64; 6]| tuples(extent, Place::Point) > 0;
    let whole = extents
        .iter()
        .copied()
        .filter(has_points)
        .reduce(bounding)?;
    let in_pieces: usize = pieces.iter().map(|piece| piece.points().count()).sum();
    if in_pieces < tuples(whole, Place::Point) {
        return None;
    }
    let region = |extent| GridRegion { extent, whole };
    let regions: Vec<_> = extents.into_iter().map(region).collect();
    if !fill(&regions, Place::Point) || !fill(&regions, Place::Cell) {
        return None;
    }
    let points = joined_points(pieces, &regions)?;
    let mesh = Mesh::new(points, Topology::of_grid(whole)).ok()?;
    Some((mesh, regions))
}
