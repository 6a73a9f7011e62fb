//! Cuts a run into windows.

use super::budget::Budget;
use crate::fit::choices::Effort;

pub fn longest_window(effort: Effort) -> usize {
    Budget::of(effort).window
}

/// The lengths of as few windows as can hold `steps`, as equal as they can be.
fn even_windows(steps: usize, longest: usize) -> impl Iterator<Item = usize> {
    let count = steps.div_ceil(longest);
    (0..count).map(move |window| (steps + count - 1 - window) / count)
}

/// The lengths of the windows for arrays at the step `numbers`. One starts at each of `breaks`.
pub fn windows(numbers: &[i64], breaks: &[i64], effort: Effort) -> Vec<usize> {
    let stretch = |number: &i64| breaks.partition_point(|start| start <= number);
    let stretches = numbers.chunk_by(|a, b| stretch(a) == stretch(b));
    stretches
        .flat_map(|own| even_windows(own.len(), longest_window(effort)))
        .collect()
}
