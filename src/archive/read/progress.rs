//! Counts the decoding that is planned and done, for whoever shows it.

use std::sync::{Arc, Mutex};

use super::stored::Stored;
use crate::cache::lock;
use crate::format::RunId;

/// Told the work done, and the work planned so far.
pub type Observer = Arc<dyn Fn(usize, usize) + Send + Sync>;

struct Tally {
    observer: Observer,
    done: usize,
    planned: usize,
}

/// It counts only the units of bounded runs, which take nearly all the time.
#[derive(Default)]
pub struct Progress(Mutex<Option<Tally>>);

/// A unit takes about as long as it has components.
fn work(stored: &Stored, run: RunId, units: usize) -> usize {
    let is_bounded = stored.manifest.run(run).bounded().is_some();
    let components = stored.manifest.field(run.field).key.components;
    components.saturating_mul(if is_bounded { units } else { 0 })
}

impl Progress {
    /// Starts counting afresh.
    pub fn observe(&self, observer: Observer) {
        *lock(&self.0) = Some(Tally {
            observer,
            done: 0,
            planned: 0,
        });
    }

    pub fn plan_units(&self, stored: &Stored, run: RunId, units: usize) {
        if let Some(tally) = &mut *lock(&self.0) {
            tally.planned = tally.planned.saturating_add(work(stored, run, units));
        }
    }

    pub fn plan_windows(&self, stored: &Stored, run: RunId, windows: usize) {
        self.plan_units(stored, run, windows * stored.manifest.run(run).blocks());
    }

    pub fn start_unit(&self, stored: &Stored, run: RunId) {
        if let Some(tally) = &mut *lock(&self.0) {
            tally.done = tally.done.saturating_add(work(stored, run, 1));
            (tally.observer)(tally.done, tally.planned);
        }
    }
}
