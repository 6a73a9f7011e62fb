//! Tells the files that a solver is still writing from those that it has finished, or given up on.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::holdings::Holdings;
use crate::disk::{Found, Inventory, Stamp, open_for_writing};
use crate::format::{FieldRecord, TrackRecord};
use crate::layouts::{Claim, Inputs};
use crate::series::Place;

/// A file that has not changed for so long is taken as it is, whatever it lacks.
const PATIENCE: Duration = Duration::from_secs(60);

/// New results must stay as they are for so long. The rest of their step comes meanwhile, if any does.
const QUIET: Duration = Duration::from_secs(2);

/// What is known of a folder's writers.
pub struct Watch {
    /// The inputs as they were at first.
    first: Inventory,
    open_files: HashSet<PathBuf>,
    /// The files that an attempt has found unfinished.
    pub unfinished: BTreeSet<String>,
}

impl Watch {
    /// Waits a moment if any result among the `inputs` is brand new.
    pub fn start(inputs: Inputs, holdings: &Holdings) -> Self {
        let is_brand_new = |(path, found): (&PathBuf, &Found)| {
            let name = inputs.name_of(path);
            matches!(found, Found::File(stamp) if stamp.is_younger_than(QUIET))
                && matches!(inputs.claim(&name), Some(Claim::Result))
                && !holdings.has_result(&name)
        };
        if inputs.inventory.found.iter().any(is_brand_new) {
            std::thread::sleep(QUIET);
        }
        Self {
            first: inputs.inventory,
            open_files: open_for_writing(),
            unfinished: BTreeSet::new(),
        }
    }
}

pub struct Activity<'a> {
    pub inputs: &'a Inputs,
    pub watch: &'a Watch,
}

impl Activity<'_> {
    fn stamp(&self, name: &str) -> Option<&Stamp> {
        let path = self.inputs.root.path_of(name);
        match self.inputs.inventory.found.get(&path)? {
            Found::File(stamp) => Some(stamp),
            _ => None,
        }
    }

    pub fn is_fresh(&self, name: &str) -> bool {
        self.stamp(name)
            .is_some_and(|own| own.is_younger_than(PATIENCE))
    }

    /// Whether that is as good as certain.
    pub fn is_being_written(&self, name: &str) -> bool {
        let path = self.inputs.root.path_of(name);
        let watch = self.watch;
        watch.first.found.get(&path) != self.inputs.inventory.found.get(&path)
            || watch.open_files.contains(&path)
            || watch.unfinished.contains(name)
    }

    /// Since the inputs were listed.
    pub fn has_changed(&self, name: &str) -> bool {
        self.stamp(name)
            .is_some_and(|own| own.ensure_unchanged().is_err())
    }
}

fn has_step(field: &FieldRecord, number: i64) -> bool {
    field.runs.iter().any(|run| run.steps.contains(&number))
}

/// Whether the last step of a new `track` lacks a field that all the steps before it have. Some
/// formats can be read even so, if they end between two arrays.
pub fn ends_short(track: &TrackRecord, holdings: &Holdings) -> bool {
    let Some((last, before)) = track.steps.split_last() else {
        return false;
    };
    let mut stored = holdings.tracks.iter();
    let (model, steps) = match stored.rfind(|own| own.series == track.series) {
        Some(stored) if before.is_empty() => (stored, &stored.steps[..]),
        _ => (track, before),
    };
    let is_usual = |field: &&FieldRecord| {
        let is_always_there = steps.iter().all(|step| has_step(field, step.number));
        field.key.place != Place::Motion && !steps.is_empty() && is_always_there
    };
    let is_in_last = |usual: &FieldRecord| {
        let mut fields = track.fields.iter();
        fields.any(|own| own.key == usual.key && has_step(own, last.number))
    };
    !model.fields.iter().filter(is_usual).all(is_in_last)
}
