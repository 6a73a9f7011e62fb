//! Orders and numbers the steps that an index with times lists.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::evidence::Evidence;
use super::lanes::{Listed, lanes};
use super::table::Table;
use crate::layouts::vtk::naming::Name;

/// A file or an index at one step.
#[derive(Clone)]
pub struct Placed {
    pub name: String,
    pub number: i64,
    pub time: Option<f64>,
    /// Whether it is listed at several steps, or nothing gives it one.
    pub is_timeless: bool,
    /// Tells it from the other meshes of its step.
    pub label: String,
    /// What its index calls it, if it is a piece of a mesh.
    pub rank: Option<String>,
}

/// Where a file stands in a run that may have been restarted.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Position {
    /// How often the time has gone back.
    restarts: usize,
    time: f64,
    /// How often it has stood still since it last changed.
    repeats: usize,
}

impl Position {
    const START: Self = Self {
        restarts: 0,
        time: f64::NEG_INFINITY,
        repeats: 0,
    };

    fn next(self, time: Option<f64>) -> Self {
        match time {
            Some(time) if time != self.time => Self {
                restarts: self.restarts + usize::from(time < self.time),
                time,
                repeats: 0,
            },
            _ => Self {
                repeats: self.repeats + 1,
                ..self
            },
        }
    }
}

pub struct Timeline<'a> {
    /// By ascending step.
    pub placed: Vec<Placed>,
    /// The files that a restart wrote again.
    pub overwritten: BTreeSet<&'a str>,
}

pub fn timeline<'a>(listed: Vec<Listed<'a>>, evidence: &dyn Evidence) -> Timeline<'a> {
    let mut counts = HashMap::<_, usize>::new();
    for file in &listed {
        *counts.entry(file.name).or_default() += 1;
    }
    let mut positioned = Vec::new();
    let mut overwritten = BTreeSet::new();
    for lane in lanes(listed, evidence) {
        let files = in_order(once_each(lane.files, &mut overwritten));
        let mut position = Position::START;
        for file in &files {
            let time = file.listing.time;
            position = position.next(time);
            let placed = Placed {
                name: file.name.into(),
                number: 0,
                time,
                is_timeless: counts[file.name] > 1 && files.len() == 1,
                label: lane.label.clone(),
                rank: lane.rank.clone(),
            };
            positioned.push((position, placed));
        }
    }
    positioned.sort_by(|(a, _), (b, _)| a.partial_cmp(b).expect("times are finite"));

    let mut placed = Vec::new();
    for (number, step) in (0..).zip(positioned.chunk_by(|(a, _), (b, _)| a == b)) {
        placed.extend(step.iter().map(|(_, file)| Placed {
            number,
            ..file.clone()
        }));
    }
    take_numbers_from_names(&mut placed);
    Timeline {
        placed,
        overwritten,
    }
}

/// A static part has the first time at which it is listed. A file that a restart wrote again has
/// the last, and is added to `overwritten`.
fn once_each<'a>(
    mut files: Vec<Listed<'a>>,
    overwritten: &mut BTreeSet<&'a str>,
) -> Vec<Listed<'a>> {
    files.dedup_by_key(|file| file.name);
    let mut seen = HashSet::new();
    let (mut latest, earlier): (Vec<_>, Vec<_>) = files
        .into_iter()
        .rev()
        .partition(|file| seen.insert(file.name));
    overwritten.extend(earlier.iter().map(|file| file.name));
    latest.reverse();
    latest
}

/// By time, unless times that repeat, or names that count up, show that the index has the order in
/// which the files were written.
fn in_order(mut files: Vec<Listed>) -> Vec<Listed> {
    let instants: HashSet<_> = files.iter().filter_map(Listed::instant).collect();
    let names: Vec<_> = files.iter().map(|file| Name::new(file.name)).collect();
    let counts_up = |table: &Table| match table.counter() {
        Some(counter) => table.rows.is_sorted_by_key(|name| name.key(counter)),
        None => false,
    };
    let tables = Table::by_pattern(&names);
    let is_as_written = tables.iter().all(counts_up);
    if instants.len() == files.len() && !is_as_written {
        let time = |file: &Listed| file.listing.time.unwrap_or_default();
        files.sort_by(|a, b| time(a).total_cmp(&time(b)));
    }
    files
}

/// Does nothing unless the names' numbers rise exactly where the steps' do.
fn take_numbers_from_names(placed: &mut [Placed]) {
    let mut by_lane = HashMap::<_, Vec<_>>::new();
    for file in &*placed {
        let lane = (&file.label, &file.rank);
        by_lane.entry(lane).or_default().push(Name::new(&file.name));
    }
    let mut numbers = HashMap::new();
    for table in by_lane.values().flat_map(Table::by_pattern) {
        let counter = table.counter();
        for name in &table.rows {
            let number = match table.rows.len() {
                1 => Some(name.own_step(&[]).map_or(0, |(number, _)| number)),
                _ => counter.and_then(|counter| name.key(counter)),
            };
            numbers.insert(name.text, number);
        }
    }
    let named: Option<Vec<_>> = placed.iter().map(|file| numbers[&*file.name]).collect();
    let Some(named) = named else { return };
    let agrees =
        |at: usize| named[at].cmp(&named[at - 1]) == placed[at].number.cmp(&placed[at - 1].number);
    if (1..placed.len()).all(agrees) {
        for (file, number) in placed.iter_mut().zip(named) {
            file.number = number;
        }
    }
}
