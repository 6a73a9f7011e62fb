//! What a caller is told after compressing.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::options::Options;
use crate::archive::read::{Archive, Track};
use crate::archive::summary::{FieldSummary, Summary};
use crate::codec::Bound;
use crate::series::Place;

/// An exact field this large, that nobody asked to be exact, is worth a warning.
const COSTLY_BYTES: u64 = 1 << 20;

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
}

fn is_exact_unasked(field: &FieldSummary, options: &Options) -> bool {
    let could_be_bounded = field.key.scalar.is_float() && field.key.place != Place::Motion;
    let was_asked = options.bound == Bound::EXACT || options.named_bound(&field.key.name).is_some();
    field.bound == Bound::EXACT && could_be_bounded && !was_asked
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

pub fn warnings(archive: &Archive, summary: &Summary, options: &Options) -> Vec<String> {
    let mut warnings: Vec<_> = summary
        .tracks
        .iter()
        .flat_map(|track| track.gap.clone())
        .collect();
    warnings.extend(restarts(archive));
    for (name, bound) in &options.named_bounds {
        let fields = archive.tracks().flat_map(Track::all_fields);
        let mut named = fields.filter(|field| field.key().name == *name).peekable();
        let is_pointless =
            named.peek().is_some() && named.all(|field| field.record().bound == Bound::EXACT);
        if is_pointless && *bound != Bound::EXACT {
            warnings.push(format!("{name} is stored exactly: only floating-point data on points or cells takes a bound"));
        }
    }
    for field in summary.tracks.iter().flat_map(|track| &track.fields) {
        if field.bytes > COSTLY_BYTES && is_exact_unasked(field, options) {
            warnings.push(format!(
                "{} is stored exactly; whole numbers count as ids unless a bound names their field",
                field.label
            ));
        }
    }
    warnings
}
