//! Gives a series that no index lists one that ParaView can animate.

use std::collections::BTreeMap;
use std::path::Path;

use super::indexes::{Indexes, series_lengths};
use super::results::Planned;
use crate::disk::{FreeNames, with_slashes};
use crate::format::in_time_order;
use crate::layouts::restoring::{MadeFile, Narrowing, Source};
use crate::layouts::vtk::format::is_data_file;
use crate::layouts::vtk::index::{self, Moment};

/// A series goes without if its index's name is taken.
pub fn for_loose_series(
    results: &[Planned],
    indexes: &Indexes,
    source: &dyn Source,
    names: &mut FreeNames,
) -> Vec<MadeFile> {
    let mut loose = BTreeMap::<&str, Vec<&Planned>>::new();
    for file in results {
        let series = source.series(file.tracks[0]);
        let is_indexed = indexes.lists_series(series);
        if !is_indexed && !file.is_combined() && is_data_file(Path::new(&file.name)) {
            loose.entry(series).or_default().push(file);
        }
    }
    let lengths = series_lengths(source);
    let mut made = Vec::new();
    for (series, mut files) in loose {
        files.sort_by_key(|file| file.number);
        let steps: Vec<_> = files.chunk_by(|a, b| a.number == b.number).collect();
        let Some(mut index) = collection(series, &steps, source) else {
            continue;
        };
        if steps.len() < lengths[series] {
            index.narrowing = Narrowing::Files;
        }
        if lengths[series] > 1 && names.claim(&index.name) {
            made.push(index);
        }
    }
    made
}

fn time_of(file: &Planned, source: &dyn Source) -> Option<f64> {
    let steps = source.steps(file.tracks[0]);
    let found = steps.binary_search_by_key(&file.number, |step| step.number);
    steps[found.ok()?].time
}

/// The steps' own times, or else their numbers.
fn times_of(steps: &[&[&Planned]], source: &dyn Source) -> Vec<f64> {
    let own: Option<Vec<_>> = steps.iter().map(|step| time_of(step[0], source)).collect();
    // Some writers give every step the same time.
    let tell_time =
        |times: &Vec<f64>| times.len() == 1 || times.iter().any(|&time| time != times[0]);
    let numbers = || steps.iter().map(|step| step[0].number as f64).collect();
    own.filter(tell_time).unwrap_or_else(numbers)
}

/// Each of the `steps` is its pieces.
fn collection(series: &str, steps: &[&[&Planned]], source: &dyn Source) -> Option<MadeFile> {
    // Beside the files, if they share a folder.
    let holds_all = |folder: &&Path| {
        let mut files = steps.iter().copied().flatten();
        files.all(|file| Path::new(&file.name).starts_with(folder))
    };
    let mut folders = Path::new(&steps[0][0].name).ancestors().skip(1);
    let folder = folders.find(holds_all).unwrap_or(Path::new(""));

    let relative_name = |file: &&Planned| {
        file.name[folder.as_os_str().len()..]
            .trim_start_matches('/')
            .to_owned()
    };
    let moment = |(time, step): (f64, &&[&Planned])| Moment {
        time,
        files: step.iter().map(relative_name).collect(),
    };
    let timed = in_time_order(times_of(steps, source).into_iter().zip(steps));
    let moments: Vec<_> = timed.into_iter().map(moment).collect();
    let (bytes, extension) = index::collection(&moments)?;

    let series = Path::new(series);
    let stem = series
        .strip_prefix(folder)
        .unwrap_or(series)
        .to_string_lossy()
        .replace('/', "_");
    let stem = if stem.is_empty() { "result" } else { &stem };
    let path = folder.join(format!("{stem}.{extension}"));
    Some(MadeFile {
        name: with_slashes(&path),
        bytes,
        narrowing: Narrowing::Nothing,
        is_new: true,
    })
}
