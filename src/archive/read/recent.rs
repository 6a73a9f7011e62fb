//! Serves reads that come with no plan, from the windows that were decoded last.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::sources::Decoded;
use super::stored::{Address, Stored};
use super::windows::{Decoder, Job, Keep, WindowId, jobs_for};
use crate::cache::{Cache, lock};
use crate::error::Result;
use crate::format::FieldId;
use crate::kept::Kept;
use crate::numeric::in_default_mode;
use crate::series::Array;

/// Each may have a scratch file open.
const MOST_FOLLOWED_FIELDS: usize = 64;

/// The window that a field last decoded.
struct Latest {
    window: WindowId,
    /// Empty unless it is in a scratch file.
    staged: Vec<Kept>,
}

pub struct Recent {
    windows: Cache<WindowId, Vec<Kept>>,
    latest: Cache<FieldId, Latest>,
    /// The array that some nodes of each field were last picked from.
    picks: Mutex<HashMap<FieldId, Address>>,
}

impl Recent {
    pub fn new(bytes: usize) -> Self {
        Self {
            windows: Cache::new(bytes),
            // The cache counts one for each entry.
            latest: Cache::new(MOST_FOLLOWED_FIELDS),
            picks: Mutex::default(),
        }
    }

    pub fn get(&self, address: Address) -> Option<Kept> {
        if let Some(window) = self.windows.get(address.into()) {
            return Some(window[address.place].clone());
        }
        let latest = self.latest.get(address.run.field)?;
        let staged = latest.staged.get(address.place);
        staged.filter(|_| latest.window == address.into()).cloned()
    }

    /// Returns whether the field's last pick was from another step of the same window.
    pub fn note_pick(&self, address: Address) -> bool {
        let last = lock(&self.picks).insert(address.run.field, address);
        last.is_some_and(|last| last != address && WindowId::from(last) == address.into())
    }

    /// Frees the memory for a scan.
    pub fn make_way(&self) {
        self.windows.clear();
        self.latest.clear();
    }

    /// Keeps the `decoded` windows, all of whose arrays are there.
    pub fn keep(&self, decoded: &Decoded) {
        let arrays = Vec::from_iter(decoded);
        for window in arrays.chunk_by(|a, b| WindowId::from(*a.0) == WindowId::from(*b.0)) {
            let id = WindowId::from(*window[0].0);
            let kept = window.iter().map(|(_, kept)| Result::clone(kept));
            match kept.collect::<Result<Vec<_>>>() {
                Ok(staged) if matches!(staged[0], Kept::Staged(..)) => self.follow(id, staged),
                Ok(held) => {
                    let bytes = held.iter().map(Kept::held_bytes).sum::<usize>();
                    let overhead = held.len() * size_of::<Array>();
                    self.windows.insert(id, held, bytes + overhead);
                }
                Err(_) => {}
            }
        }
    }

    fn follow(&self, window: WindowId, staged: Vec<Kept>) {
        self.latest.remove(window.run.field);
        self.latest
            .insert(window.run.field, Latest { window, staged }, 0);
    }
}

/// What the windows of the `addresses` take when they are decoded whole.
pub fn window_bytes(stored: &Stored, addresses: impl IntoIterator<Item = Address>) -> usize {
    let windows = BTreeSet::from_iter(addresses.into_iter().map(WindowId::from));
    let bytes = |WindowId { run, window }| {
        let arrays = stored.manifest.run(run).windows[window];
        arrays.saturating_mul(stored.field(run.field).step_bytes())
    };
    windows
        .into_iter()
        .map(bytes)
        .fold(0, usize::saturating_add)
}

impl<'a> Decoder<'a> {
    /// How to keep the whole windows of a `job`, if at all. One look at a window that does not fit
    /// is not worth a scratch file, but a caller who comes back to the field is going through it.
    fn keeping(self, job: &Job, fits: bool) -> Option<Keep<'a>> {
        let latest = self.store.recent.latest.get(job.run.field);
        let was_pushed_out = latest.as_ref().is_some_and(|latest| {
            latest.window.run == job.run && job.wanted.contains_key(&latest.window.window)
        });
        let is_exact = self.stored.manifest.run(job.run).bounded().is_none();
        match &self.store.scratch {
            Some(folder) if !is_exact && (was_pushed_out || (latest.is_some() && !fits)) => {
                Some(Keep::OnDisk(folder))
            }
            _ => (fits || is_exact).then_some(Keep::InMemory),
        }
    }

    fn decode_missing(self, missing: &[Address]) -> Decoded {
        let recent = &self.store.recent;
        let fits = window_bytes(self.stored, missing.iter().copied()) <= self.stored.budget.values;
        let mut jobs = Vec::new();
        for job in jobs_for(missing.iter().copied(), Keep::InMemory) {
            self.stored
                .progress
                .plan_windows(self.stored, job.run, job.wanted.len());
            let keep = self.keeping(&job, fits);
            jobs.push(match keep {
                Some(keep) => Job { keep, ..job }.whole(self.stored),
                None => job,
            });
        }
        let mut found = Decoded::new();
        for (job, decoded) in jobs.iter().zip(self.decode_all(&jobs)) {
            if let Some((&last, Ok(_))) = decoded.last_key_value() {
                recent.follow(last.into(), Vec::new());
            }
            if job.is_whole(self.stored) {
                recent.keep(&decoded);
            }
            found.extend(decoded);
        }
        found
    }

    /// The array at each address. Windows that are not at hand are decoded side by side.
    pub fn arrays(self, addresses: &[Address]) -> Vec<Result<Arc<Array>>> {
        let mut found = Decoded::new();
        let mut missing = Vec::new();
        for &address in addresses {
            if let Some(kept) = self.store.recent.get(address) {
                found.insert(address, Ok(kept));
            } else {
                missing.push(address);
            }
        }
        let array = |address: &Address| found[address].clone()?.array();
        let is_held = |kept: &Result<Kept>| matches!(kept, Ok(Kept::Held(_)));
        // A step that is ready should not wait for a change of thread.
        if missing.is_empty() && found.values().all(is_held) {
            return addresses.iter().map(array).collect();
        }
        in_default_mode(|| {
            found.extend(self.decode_missing(&missing));
            let array = |address: &Address| found[address].clone()?.array();
            addresses.par_iter().map(array).collect()
        })
    }
}
