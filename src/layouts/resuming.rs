//! What a layout tells and is told, so that it reads only the steps that an archive lacks.

use std::collections::BTreeSet;

/// A series among the inputs, or a case with all of its series.
pub struct SavedSeries {
    pub name: String,
    /// What the names of its files have in common. It outlasts a change of the series' name, as
    /// when an index appears.
    pub pattern: String,
    /// Whether it belongs to every step.
    pub is_static: bool,
    /// Whether its steps' numbers are not in their names, but come of counting those that are there.
    pub is_counted: bool,
    /// Whether only the steps before can show that a step lacks some of its arrays.
    pub has_open_ends: bool,
    /// Whether its last step shows signs of being written.
    pub ends_abruptly: bool,
    /// By ascending number.
    pub steps: Vec<SavedStep>,
}

pub struct SavedStep {
    pub number: i64,
    /// Only as far as it is known without reading the step.
    pub time: Option<f64>,
    /// All that reading it takes.
    pub files: Vec<String>,
}

/// The same in an archive.
pub struct StoredSeries {
    pub name: String,
    pub pattern: String,
    pub tracks: Vec<usize>,
    /// The number of files that its last step has to itself.
    pub last_files: usize,
}

/// How to read a [`SavedSeries`].
#[derive(Clone, Default)]
pub struct Resumption {
    /// What the archive calls it.
    pub name: String,
    /// The steps to read.
    pub numbers: BTreeSet<i64>,
    /// Is added to their numbers.
    pub shift: i64,
    /// Whether to ignore the times that an index gives.
    pub is_untimed: bool,
}
