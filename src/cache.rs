//! Keeps what was used last, up to a budget in bytes.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Result;

struct Entries<K, V> {
    /// Each value with its size and the time of its last use.
    values: HashMap<K, (Arc<V>, usize, u64)>,
    by_age: BTreeMap<u64, K>,
    bytes: usize,
    clock: u64,
}

pub struct Cache<K, V> {
    budget: usize,
    entries: Mutex<Entries<K, V>>,
}

impl<K: Copy + Eq + Hash, V> Cache<K, V> {
    pub fn new(budget: usize) -> Self {
        Self {
            budget,
            entries: Mutex::new(Entries {
                values: HashMap::new(),
                by_age: BTreeMap::new(),
                bytes: 0,
                clock: 0,
            }),
        }
    }

    pub fn get(&self, key: K) -> Option<Arc<V>> {
        let entries = &mut *self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let (value, _, used) = entries.values.get_mut(&key)?;
        entries.by_age.remove(used);
        entries.clock += 1;
        *used = entries.clock;
        entries.by_age.insert(*used, key);
        Some(value.clone())
    }

    /// The newest value stays even if it alone is over the budget.
    pub fn insert(&self, key: K, value: V, bytes: usize) -> Arc<V> {
        let entries = &mut *self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((earlier, ..)) = entries.values.get(&key) {
            return earlier.clone();
        }
        while entries.bytes + bytes > self.budget {
            let Some((_, oldest)) = entries.by_age.pop_first() else {
                break;
            };
            entries.bytes -= entries
                .values
                .remove(&oldest)
                .map_or(0, |(_, bytes, _)| bytes);
        }
        let value = Arc::new(value);
        entries.clock += 1;
        entries.bytes += bytes;
        entries
            .values
            .insert(key, (value.clone(), bytes, entries.clock));
        entries.by_age.insert(entries.clock, key);
        value
    }

    /// No lock is held while `make` runs: a thread that waited here could be the very one that
    /// `make` needs. Two threads may therefore both make a value.
    pub fn get_or_make(
        &self,
        key: K,
        make: impl FnOnce() -> Result<V>,
        bytes: impl FnOnce(&V) -> usize,
    ) -> Result<Arc<V>> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = make()?;
        let bytes = bytes(&value);
        Ok(self.insert(key, value, bytes))
    }
}
