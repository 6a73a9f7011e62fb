//! Sorts the listings of an index with times into lanes, each of which has one file at a time.

use std::collections::{HashMap, HashSet};

use super::evidence::{Change, Evidence};
use super::hints::counts_ranks;
use super::ranks::{are_ranks, fullest};
use super::table::Table;
use crate::layouts::vtk::index::Listing;
use crate::layouts::vtk::naming::Name;

/// A listing, with the name of the file that it means.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub name: &'a str,
    pub listing: &'a Listing,
}

impl Listed<'_> {
    /// The same for equal times.
    pub fn instant(&self) -> Option<u64> {
        self.listing.time.map(|time| (time + 0.0).to_bits())
    }
}

pub struct Lane<'a> {
    pub label: String,
    /// What tells it from the other ranks of its mesh, if it is one.
    pub rank: Option<String>,
    /// In the order of the index.
    pub files: Vec<Listed<'a>>,
}

pub fn join_labels(parent: &str, child: &str) -> String {
    if parent.is_empty() || child.is_empty() {
        [parent, child].concat()
    } else {
        format!("{parent}/{child}")
    }
}

/// The groups of `items` that share a key, in the order of their first items.
pub fn grouped<T, K: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    mut key: impl FnMut(&T) -> K,
) -> Vec<Vec<T>> {
    let mut places = HashMap::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

pub fn lanes<'a>(listed: Vec<Listed<'a>>, evidence: &dyn Evidence) -> Vec<Lane<'a>> {
    let mut lanes = Vec::new();
    for files in grouped(listed, |file| file.listing.label.as_str()) {
        let label = &files[0].listing.label;
        let parts = if has_parts(&files, evidence) {
            parts(files)
        } else {
            vec![files]
        };
        for (part, files) in parts.into_iter().enumerate() {
            let label = match part {
                0 => label.clone(),
                _ => join_labels(label, &part.to_string()),
            };
            lanes.push(Lane {
                label,
                rank: None,
                files,
            });
        }
    }
    join_ranks(&mut lanes, evidence);
    lanes
}

/// Whether the files of each time are listed together.
fn is_listed_by_time(files: &[Listed]) -> bool {
    let runs = files.chunk_by(|a, b| a.instant() == b.instant());
    let (shared, single): (Vec<_>, Vec<_>) = runs.partition(|run| run.len() > 1);
    shared.len() > single.len()
}

/// Whether files with one label that share a time are parts. If not, the run was restarted, or its
/// times are rounded.
fn has_parts(files: &[Listed], evidence: &dyn Evidence) -> bool {
    let mut seen = HashSet::new();
    let timed = files.iter().filter(|file| file.instant().is_some());
    let once_each = timed.filter(|file| seen.insert((file.name, file.instant())));
    let moments = grouped(once_each, |file| file.instant());
    let shared = moments.iter().filter(|moment| moment.len() > 1);
    let pairs: Vec<_> = shared
        .map(|moment| [moment[0].name, moment[1].name])
        .collect();
    if pairs.is_empty() {
        return false;
    }
    let is_habit = pairs.len() == moments.len() || is_listed_by_time(files);
    let distinct: HashSet<_> = files.iter().map(|file| file.name).collect();
    let names: Vec<_> = distinct.into_iter().map(Name::new).collect();
    let is_one_count = Table::of(&names).is_some_and(|table| table.counter().is_some());
    let is_unlike_steps = |change: Change| !change.keeps_arrays || !change.suits_steps();
    let differ = || evidence.typical(&pairs).is_some_and(is_unlike_steps);
    if is_one_count {
        is_habit && differ()
    } else {
        is_habit || differ()
    }
}

/// The first file at each time, then the second, and so on.
fn parts(files: Vec<Listed>) -> Vec<Vec<Listed>> {
    if is_listed_by_time(&files) {
        let mut places = places_within_times(&files).into_iter();
        return grouped(files, |_| places.next());
    }
    let mut counts = HashMap::<_, usize>::new();
    grouped(files, |file| {
        let count = counts.entry(file.instant()).or_default();
        *count += 1;
        *count
    })
}

/// Each file's place among those next to it that have its time.
fn places_within_times(files: &[Listed]) -> Vec<usize> {
    let runs = files.chunk_by(|a, b| a.instant() == b.instant());
    let lengths = Vec::from_iter(runs.map(<[_]>::len));
    let mut places = Vec::new();
    for (at, &length) in lengths.iter().enumerate() {
        let parts = match lengths[at.saturating_sub(1)..] {
            // A restart wrote its first time again.
            [before, _, after, ..] if at > 0 && before == after && length == 2 * after => after,
            _ => length,
        };
        places.extend((0..length).map(|place| place % parts));
    }
    places
}

/// Gives the lanes that are ranks of one mesh one label.
fn join_ranks(lanes: &mut [Lane], evidence: &dyn Evidence) {
    let may_be_rank = |lane: &&mut Lane| {
        let first = lane.files[0];
        let is_static =
            lane.files.len() > 1 && lane.files.iter().all(|file| file.name == first.name);
        !first.listing.is_named && !is_static
    };
    let candidates = lanes.iter_mut().filter(may_be_rank);
    for alike in grouped(candidates, |lane| Name::new(lane.files[0].name).pattern()) {
        if alike.len() > 1 && are_one_mesh(&alike, evidence) {
            let label = alike[0].label.clone();
            for lane in alike {
                lane.rank = Some(std::mem::replace(&mut lane.label, label.clone()));
            }
        }
    }
}

fn are_one_mesh<'a>(lanes: &[&mut Lane<'a>], evidence: &dyn Evidence) -> bool {
    let mut files = Vec::new();
    for lane in lanes {
        // A restart gives a lane two files at one time.
        let mut seen = HashSet::new();
        let latest_first = lane.files.iter().rev();
        files.extend(latest_first.filter(|file| seen.insert(file.instant())));
    }
    let moments = fullest(grouped(files, |file: &&Listed| file.instant()), Vec::len);
    let names =
        |moment: &Vec<&Listed<'a>>| Vec::from_iter(moment.iter().map(|file| Name::new(file.name)));
    let names = Vec::from_iter(moments.iter().map(names));
    let steps = Vec::from_iter(names.iter().filter_map(|names| Table::of(names)));
    let Some(table) = steps.first() else {
        return false;
    };
    let all_numerals = Vec::from_iter(0..table.first().numerals.len());
    let columns = table.varying(&all_numerals);
    let is_rank = |&column: &_| table.is_told_apart_by(&[column]) && counts_ranks(table, column);
    let rank = columns.into_iter().find(is_rank);
    rank.is_some_and(|rank| are_ranks(steps, rank, evidence))
}
