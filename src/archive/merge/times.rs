//! Checks that the parts of a run tell the time in one way.

use std::collections::HashMap;
use std::path::Path;

use super::Part;
use crate::archive::manifest::Manifest;
use crate::error::{Result, bail};
use crate::vtk::is_time_index;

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

fn clock(manifest: &Manifest, track: usize) -> Clock {
    let steps = &manifest.tracks[track].steps;
    if steps.iter().all(|step| step.time.is_none()) {
        return Clock::None;
    }
    let file = manifest
        .files
        .iter()
        .find(|file| file.tracks.contains(&track));
    if file.is_some_and(|file| manifest.outlines[file.outline].gives_times()) {
        return Clock::Own;
    }
    let after_zero = steps.iter().filter(|step| step.number != 0);
    let ratios: Vec<_> = after_zero
        .map(|step| step.time.unwrap_or(f64::NAN) / step.number as f64)
        .collect();
    // One time is always in proportion to its step, so it tells only if nothing else could give it.
    let has_index = manifest
        .attachments
        .iter()
        .any(|attachment| is_time_index(Path::new(&attachment.name)));
    let fewest = if file.is_none() || has_index { 2 } else { 1 };
    let is_even = ratios.len() >= fewest && ratios.iter().all(|&ratio| are_equal(ratio, ratios[0]));
    if is_even {
        Clock::PerStep(ratios[0])
    } else {
        Clock::Own
    }
}

pub fn ensure_one_clock(parts: &[Part]) -> Result<()> {
    let mut known = HashMap::<&str, (Clock, &Path)>::new();
    for Part { path, manifest } in parts {
        for (index, track) in manifest.tracks.iter().enumerate() {
            let ours = clock(manifest, index);
            let (theirs, other) = *known.entry(&track.series).or_insert((ours, path));
            let (name, other_name, series) = (path.display(), other.display(), &track.series);
            match (ours, theirs) {
                _ if other == *path => {}
                (Clock::PerStep(ours), Clock::PerStep(theirs)) if !are_equal(ours, theirs) => {
                    bail!(
                        Input,
                        "{name}: its time per step of {series} is {}, but that of {other_name} is {}; give every part the same --dt",
                        ours as f32,
                        theirs as f32
                    )
                }
                _ if (ours == Clock::None) != (theirs == Clock::None) => {
                    let (without, with) = if ours == Clock::None {
                        (name, other_name)
                    } else {
                        (other_name, name)
                    };
                    bail!(
                        Input,
                        "{without}: it has no times for {series}, but {with} has; give every part the same --dt"
                    )
                }
                (Clock::PerStep(_), Clock::Own) => drop(known.insert(series, (ours, path))),
                _ => {}
            }
        }
    }
    Ok(())
}
