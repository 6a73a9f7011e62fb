//! The steps of a series, and how an index with times numbers them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::index::Listing;
use super::naming::families;
use crate::disk::Root;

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
    /// By ascending step number.
    pub entries: Vec<Entry>,
}

/// An entry, and what tells it from the other files of its step.
pub struct Labelled {
    pub label: String,
    pub entry: Entry,
}

pub fn join_labels(parent: &str, child: &str) -> String {
    if parent.is_empty() || child.is_empty() {
        [parent, child].concat()
    } else {
        format!("{parent}/{child}")
    }
}

/// An index orders the steps. They keep the numbers in their names where those agree with it.
pub fn timed_steps(listed: &[(PathBuf, Listing)], root: &Root) -> Vec<Labelled> {
    let time_of = |listing: &Listing| listing.time.unwrap_or(0.0);
    let has_times = listed.iter().any(|(_, listing)| listing.time.is_some());
    let mut ordered = Vec::from_iter(listed);
    ordered.sort_by(|(_, a), (_, b)| time_of(a).total_cmp(&time_of(b)));
    // A restarted run lists some files twice, and a static part is listed at every time.
    let mut seen = HashSet::new();
    let mut repeated = HashSet::new();
    ordered.retain(|(path, _)| {
        let is_first = seen.insert(path);
        if !is_first {
            repeated.insert(path);
        }
        is_first
    });

    let mut steps = Vec::new();
    let mut number = 0;
    // How often each label has been seen in the current step.
    let mut counts = HashMap::<&str, usize>::new();
    for (position, (path, listing)) in ordered.iter().enumerate() {
        let starts_step = match position {
            0 => false,
            _ if has_times => time_of(listing) != time_of(&ordered[position - 1].1),
            _ => counts.contains_key(listing.label.as_str()),
        };
        if starts_step {
            number += 1;
            counts.clear();
        }
        let count = counts.entry(&listing.label).or_default();
        let label = match *count {
            0 => listing.label.clone(),
            earlier => join_labels(&listing.label, &earlier.to_string()),
        };
        *count += 1;
        let entry = Entry {
            time: listing.time.filter(|time| time.is_finite()),
            is_timeless: repeated.contains(path),
            ..Entry::new(&root.name_of(path), path.clone(), number)
        };
        steps.push(Labelled { label, entry });
    }
    take_numbers_from_names(&mut steps);
    steps
}

/// Does nothing unless the names' numbers rise exactly where the steps' do.
fn take_numbers_from_names(steps: &mut [Labelled]) {
    let names: Vec<_> = steps.iter().map(|step| step.entry.name.clone()).collect();
    let mut named = vec![None; steps.len()];
    for family in families(&names).clear {
        for (number, at) in family.members {
            named[at] = Some(number);
        }
    }
    let Some(named) = named.into_iter().collect::<Option<Vec<_>>>() else {
        return;
    };
    let agrees = |at: usize| {
        let by_index = steps[at].entry.number.cmp(&steps[at - 1].entry.number);
        named[at].cmp(&named[at - 1]) == by_index
    };
    if (1..steps.len()).all(agrees) {
        for (step, number) in steps.iter_mut().zip(named) {
            step.entry.number = number;
        }
    }
}
