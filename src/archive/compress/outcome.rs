//! What a caller is told after compressing.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Serialize;

use super::options::Options;
use super::whole_numbers;
use crate::archive::read::{Archive, Track};
use crate::archive::summary::Summary;
use crate::codec::Bound;

/// What a call to compress did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compressed {
    /// What the archive holds.
    #[serde(flatten)]
    pub summary: Summary,
    /// What trained the networks.
    pub device: String,
    /// Files in the given folders that are **not** in the archive.
    pub left_out: Vec<String>,
    /// What the caller may not have expected.
    pub warnings: Vec<String>,
    /// What became of the files, if they were [appended](Options::append).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<Appended>,
}

/// What an append did with the files among its inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Appended {
    /// The number of files that went in.
    pub added: usize,
    /// Those that are left for next time, since they seem not to be finished.
    pub unfinished: Vec<String>,
    /// The absolute paths of the results of single steps that the archive now holds. A series' latest
    /// step, a case's mesh, static parts, indexes and logs are never among them.
    pub deletable: Vec<PathBuf>,
}

impl Compressed {
    pub(in crate::archive) fn of(archive: &Archive, device: String, options: &Options) -> Self {
        let summary = Summary::of(archive);
        Self {
            warnings: warnings(archive, &summary, options),
            summary,
            device,
            left_out: Vec::new(),
            append: None,
        }
    }
}

/// One warning for all the series whose times repeat or go back.
fn restarts(archive: &Archive) -> Option<String> {
    let mut latest = HashMap::new();
    let mut restarts = BTreeMap::new();
    for track in archive.tracks().map(Track::record) {
        for step in &track.steps {
            let Some(time) = step.time else { continue };
            let before = latest.insert(&track.series, time);
            if before.is_some_and(|before| time <= before) {
                restarts.entry(&track.series).or_insert(step.number);
            }
        }
    }
    let (series, number) = restarts.pop_first()?;
    let others = match restarts.len() {
        0 => String::new(),
        more => format!(" (and {more} more like it)"),
    };
    Some(format!(
        "{series}: its times repeat or go back at step {number}, as after a restart; every step is kept, and readers by time take the later ones{others}"
    ))
}

/// A period is in seconds, so it says nothing of steps that have no times.
fn idle_period(summary: &Summary) -> Option<String> {
    let has_a_series = summary.tracks.iter().any(|track| track.steps > 1);
    let has_times = summary.tracks.iter().any(|own| own.first_time.is_some());
    let is_idle = summary.description.period.is_some() && has_a_series && !has_times;
    is_idle.then(|| {
        "the period is recorded, but the steps have no times, so only --dt lets guides and reports use it".into()
    })
}

fn warnings(archive: &Archive, summary: &Summary, options: &Options) -> Vec<String> {
    let mut warnings: Vec<_> = summary
        .tracks
        .iter()
        .flat_map(|track| track.gap.clone())
        .collect();
    warnings.extend(restarts(archive));
    warnings.extend(idle_period(summary));
    for (name, bound) in &options.named_bounds {
        let fields = archive.tracks().flat_map(Track::all_fields);
        let mut named = fields.filter(|field| field.key().name == *name).peekable();
        let is_pointless =
            named.peek().is_some() && named.all(|field| field.record().bound == Bound::EXACT);
        if is_pointless && *bound != Bound::EXACT {
            warnings.push(format!("{name} is stored exactly: only floating-point data on points or cells takes a bound, and moving points a distance"));
        }
    }
    let fields = archive.tracks().flat_map(Track::fields);
    warnings.extend(fields.filter_map(|field| whole_numbers::warning(archive, field, options)));
    warnings
}
