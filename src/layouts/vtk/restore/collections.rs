//! Gives a series that no index lists one that ParaView can animate.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::indexes::{Indexes, series_lengths};
use super::results::Planned;
use crate::layouts::restoring::{MadeFile, Narrowing, Source};
use crate::layouts::vtk::format::is_data_file;
use crate::layouts::vtk::index;

pub fn for_loose_series(
    results: &[Planned],
    indexes: &Indexes,
    source: &dyn Source,
) -> Vec<MadeFile> {
    let listed = indexes.listed();
    let mut loose = BTreeMap::<&str, Vec<&Planned>>::new();
    for file in results {
        let is_listed = listed.contains(&*file.name);
        if !is_listed && !file.is_combined() && is_data_file(Path::new(&file.name)) {
            loose
                .entry(source.series(file.tracks[0]))
                .or_default()
                .push(file);
        }
    }
    let lengths = series_lengths(source);
    let stored = source.stored_files();
    let mut taken: HashSet<_> = stored.iter().map(|file| file.name.to_owned()).collect();
    let mut made = Vec::new();
    for (series, files) in loose {
        let mut index = collection(series, &files, source);
        if files.len() < lengths[series] {
            index.narrowing = Narrowing::Files;
        }
        if lengths[series] > 1 && taken.insert(index.name.clone()) {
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

fn collection(series: &str, files: &[&Planned], source: &dyn Source) -> MadeFile {
    // Beside the files, if they share a folder.
    let holds_all = |folder: &&Path| {
        files
            .iter()
            .all(|file| Path::new(&file.name).starts_with(folder))
    };
    let mut folders = Path::new(&files[0].name).ancestors().skip(1);
    let folder = folders.find(holds_all).unwrap_or(Path::new(""));

    let times: Option<Vec<_>> = files.iter().map(|file| time_of(file, source)).collect();
    let times = times.unwrap_or_else(|| files.iter().map(|file| file.number as f64).collect());
    let relative_name = |file: &&Planned| {
        file.name[folder.as_os_str().len()..]
            .trim_start_matches('/')
            .to_owned()
    };
    let entries: Vec<_> = files.iter().map(relative_name).zip(times).collect();
    let (bytes, extension) = index::collection(&entries);

    let series = Path::new(series);
    let stem = series
        .strip_prefix(folder)
        .unwrap_or(series)
        .to_string_lossy()
        .replace('/', "_");
    let stem = if stem.is_empty() { "result" } else { &stem };
    let path = folder.join(format!("{stem}.{extension}"));
    MadeFile {
        name: path.to_string_lossy().into(),
        bytes,
        narrowing: Narrowing::Nothing,
    }
}
