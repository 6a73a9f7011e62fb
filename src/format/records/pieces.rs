//! How pieces are cut from a track (`spec/container.md`, "Pieces").

use std::ops::Range;

use crate::error::Result;
use crate::format::record::{Cursor, Record, alternatives, malformed, record};
use crate::series::pieces::{Cut, GridRegion, ListedRegion, OwnArray, Region};

impl Record for Range<usize> {
    fn write(&self, out: &mut Vec<u8>) {
        self.start.write(out);
        self.len().write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let start: usize = cursor.read()?;
        let end = start.checked_add(cursor.read()?).ok_or_else(malformed)?;
        Ok(start..end)
    }
}

record!(Cut { region, own });
record!(OwnArray {
    key,
    joined_key,
    bytes
});
record!(ListedRegion {
    points,
    cells,
    lists
});
record!(GridRegion { extent, whole });

alternatives!(Region, "a piece", { 0 => Listed(region), 1 => Grid(region) });

/// Ascending runs, each as its distance from the one before and its length. A grid's rows then repeat.
pub fn to_gaps(runs: &[Range<usize>]) -> Vec<(usize, usize)> {
    let mut end = 0;
    let gap = |run: &Range<usize>| (run.start - std::mem::replace(&mut end, run.end), run.len());
    runs.iter().map(gap).collect()
}

pub fn from_gaps(gaps: &[(usize, usize)]) -> Vec<Range<usize>> {
    let mut end = 0usize;
    let run = |&(gap, length): &(usize, usize)| {
        let start = end.saturating_add(gap);
        end = start.saturating_add(length);
        start..end
    };
    gaps.iter().map(run).collect()
}
