//! Checks that the parts of a run tell the time in one way.

use std::collections::HashMap;
use std::path::Path;

use super::part::Part;
use crate::error::{Result, bail};
use crate::format::StepRecord;
use crate::layouts::TimeSource;

/// Where the times of a series come from in one part.
#[derive(Clone, Copy, PartialEq)]
enum Clock {
    None,
    /// From `--dt`, which the archive does not record, but the times give away.
    PerStep(f64),
    /// From the files, where steps may be uneven.
    Own,
}

fn are_equal(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.abs()
}

fn clock(steps: &[StepRecord], source: TimeSource) -> Clock {
    if steps.iter().all(|step| step.time.is_none()) {
        return Clock::None;
    }
    // One time is always in proportion to its step, so it tells only if nothing else could give it.
    let fewest = match source {
        TimeSource::Files => return Clock::Own,
        TimeSource::Elsewhere => 2,
        TimeSource::Nowhere => 1,
    };
    let after_zero = steps.iter().filter(|step| step.number != 0);
    let ratios: Vec<_> = after_zero
        .map(|step| step.time.unwrap_or(f64::NAN) / step.number as f64)
        .collect();
    let is_even = ratios.len() >= fewest && ratios.iter().all(|&ratio| are_equal(ratio, ratios[0]));
    if is_even {
        Clock::PerStep(ratios[0])
    } else {
        Clock::Own
    }
}

/// The clock of a series in one part.
#[derive(Clone, Copy)]
struct Sighting<'a> {
    clock: Clock,
    part: &'a Path,
}

fn ensure_agreement(series: &str, ours: Sighting, theirs: Sighting) -> Result<()> {
    const ADVICE: &str = "give every part the same --dt";
    let (without, with) = match (ours.clock, theirs.clock) {
        (Clock::PerStep(own), Clock::PerStep(other)) if !are_equal(own, other) => bail!(
            Input,
            "{}: its time per step of {series} is {}, but that of {} is {}; {ADVICE}",
            ours.part.display(),
            own as f32,
            theirs.part.display(),
            other as f32
        ),
        (Clock::None, Clock::None) => return Ok(()),
        (Clock::None, _) => (ours.part, theirs.part),
        (_, Clock::None) => (theirs.part, ours.part),
        _ => return Ok(()),
    };
    bail!(
        Input,
        "{}: it has no times for {series}, but {} has; {ADVICE}",
        without.display(),
        with.display()
    )
}

pub fn ensure_one_clock(parts: &[Part]) -> Result<()> {
    let mut known = HashMap::<&str, Sighting>::new();
    for part in parts {
        for (track, &source) in part.manifest.tracks.iter().zip(&part.time_sources) {
            let ours = Sighting {
                clock: clock(&track.steps, source),
                part: &part.path,
            };
            let theirs = known.entry(&track.series).or_insert(ours);
            if theirs.part == ours.part {
                continue;
            }
            ensure_agreement(&track.series, ours, *theirs)?;
            // A time per step says more, so later parts are held to that.
            if theirs.clock == Clock::Own && matches!(ours.clock, Clock::PerStep(_)) {
                *theirs = ours;
            }
        }
    }
    Ok(())
}
