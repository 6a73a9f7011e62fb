//! Finds the indexes with times that carry on from each other, as when a restart writes its own.

use std::path::Path;

use super::index_set::{Index, IndexSet};
use super::lanes::grouped;
use super::table::Table;
use crate::layouts::vtk::naming::Name;

struct Stretch<'a> {
    path: &'a Path,
    index: &'a Index,
    start: f64,
    end: f64,
}

impl<'a> Stretch<'a> {
    fn new(path: &'a Path, index: &'a Index) -> Self {
        let times = || index.listed.iter().filter_map(|(_, listing)| listing.time);
        Self {
            path,
            index,
            start: times().fold(f64::INFINITY, f64::min),
            end: times().fold(f64::NEG_INFINITY, f64::max),
        }
    }

    /// The paths of its files, with only the numbers that are the same in all of them.
    fn series(&self) -> Vec<String> {
        let listed = self.index.listed.iter();
        let paths = Vec::from_iter(listed.map(|(path, _)| path.to_string_lossy()));
        let names = Vec::from_iter(paths.iter().map(|path| Name::new(path)));
        let shared = |table: &Table| {
            let mut text = table.first().text.to_owned();
            for column in table.varying(&[]).into_iter().rev() {
                text.replace_range(table.first().range(column).unwrap_or_default(), "\0");
            }
            text
        };
        Table::by_pattern(&names).iter().map(shared).collect()
    }

    /// Another run starts as early, and another view of the same run has no later file.
    fn leads_to(&self, next: &Self) -> bool {
        let last = next.index.listed.last().map(|(path, _)| path);
        let has_last = self.index.listed.iter().any(|(path, _)| Some(path) == last);
        self.start < next.start && self.end < next.end && !has_last
    }
}

/// The indexes of each run, in the order of their times.
pub fn runs<'a>(paths: Vec<&'a Path>, indexes: &'a IndexSet) -> Vec<Vec<&'a Path>> {
    let stretch = |path| Stretch::new(path, &indexes.usable[path]);
    let mut runs = Vec::new();
    for mut alike in grouped(paths.into_iter().map(stretch), Stretch::series) {
        alike.sort_by(|a, b| a.start.total_cmp(&b.start));
        let paths = |run: &[Stretch<'a>]| run.iter().map(|stretch| stretch.path).collect();
        runs.extend(alike.chunk_by(Stretch::leads_to).map(paths));
    }
    runs
}
