//! Tuples that lie in runs within a longer array.

use std::ops::Range;

use crate::error::{Error, Result, error};
use crate::series::Array;

pub type Runs = Vec<Range<usize>>;

pub fn outside() -> Error {
    error!(Archive, "a piece lies outside its mesh")
}

pub fn total(runs: &[Range<usize>]) -> usize {
    runs.iter().map(Range::len).sum()
}

fn byte_range(array: &Array, run: &Range<usize>) -> Range<usize> {
    let size = array.components() * array.scalar().size();
    run.start.saturating_mul(size)..run.end.saturating_mul(size)
}

pub fn extract(whole: &Array, runs: &[Range<usize>]) -> Result<Array> {
    let mut bytes = Vec::new();
    for run in runs {
        let part = whole.bytes().get(byte_range(whole, run));
        bytes.extend_from_slice(part.ok_or_else(outside)?);
    }
    Array::from_bytes(whole.scalar(), whole.components(), bytes)
}

/// An array of `tuples` with each part in its runs. Nothing unless the parts are of one type, fill
/// their runs exactly, and agree where they overlap.
pub fn assemble(tuples: usize, parts: &[(&Array, Runs)]) -> Option<Array> {
    let (first, _) = parts.first()?;
    let mut whole = Array::zeros(first.scalar(), first.components(), tuples);
    let mut placed = 0;
    for (part, runs) in parts {
        let is_alike = part.scalar() == first.scalar() && part.components() == first.components();
        if !is_alike || part.tuples() != total(runs) {
            return None;
        }
        let mut rest = part.bytes();
        for run in runs {
            let range = byte_range(&whole, run);
            let bytes = rest.split_off(..range.len())?;
            whole.bytes_mut().get_mut(range)?.copy_from_slice(bytes);
        }
        placed += part.tuples();
    }
    let is_kept =
        |(part, runs): &(&Array, Runs)| extract(&whole, runs).is_ok_and(|it| it == **part);
    let has_overlaps = placed > tuples;
    (!has_overlaps || parts.iter().all(is_kept)).then_some(whole)
}
