//! The files of a series.

use std::path::PathBuf;

/// One file of a series.
#[derive(Clone, Debug)]
pub struct Entry {
    /// From the inputs' root, with forward slashes.
    pub name: String,
    pub path: PathBuf,
    pub number: i64,
    pub time: Option<f64>,
    /// Whether it is listed at several steps, or nothing gives it one.
    pub is_timeless: bool,
}

impl Entry {
    pub fn new(name: &str, path: PathBuf, number: i64) -> Self {
        Self {
            name: name.into(),
            path,
            number,
            time: None,
            is_timeless: false,
        }
    }
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    /// By ascending step number. Those that share a number are its pieces, in the order of their ranks.
    pub entries: Vec<Entry>,
}
