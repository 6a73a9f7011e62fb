//! One warning for each kind of fault, however many files have it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    CutOff,
    Missing,
    Moved,
    Overwritten,
    Unlisted,
    UnclearName,
}

/// The first warning of each kind, and how many more there were.
#[derive(Default)]
pub struct Warnings(BTreeMap<Fault, (String, usize)>);

impl Warnings {
    pub fn add(&mut self, fault: Fault, file: &Path, message: impl Display) {
        self.0
            .entry(fault)
            .and_modify(|(_, more)| *more += 1)
            .or_insert_with(|| (format!("{}: {message}", file.display()), 0));
    }

    pub fn into_lines(self) -> Vec<String> {
        let line = |(first, more)| match more {
            0 => first,
            _ => format!("{first} (and {more} more like it)"),
        };
        self.0.into_values().map(line).collect()
    }
}
