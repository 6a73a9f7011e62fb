//! Keeps what was used last, up to a budget in bytes, for any number of threads.

use std::hash::{Hash, RandomState};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clru::{CLruCache, WeightScale};

use crate::error::Result;

/// A panic elsewhere is passed on by its own thread, so a poisoned lock is no news.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Entry<V> {
    value: Arc<V>,
    bytes: usize,
}

struct ByBytes;

impl<K, V> WeightScale<K, Entry<V>> for ByBytes {
    fn weight(&self, _: &K, entry: &Entry<V>) -> usize {
        entry.bytes
    }
}

type Entries<K, V> = CLruCache<K, Entry<V>, RandomState, ByBytes>;

pub struct Cache<K, V> {
    budget: usize,
    entries: Mutex<Entries<K, V>>,
}

impl<K: Copy + Eq + Hash, V> Cache<K, V> {
    pub fn new(budget: usize) -> Self {
        // The crate counts one for each entry, beside its weight.
        let capacity = NonZeroUsize::MIN.saturating_add(budget);
        Self {
            budget: capacity.get() - 1,
            entries: Mutex::new(CLruCache::with_scale(capacity, ByBytes)),
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries<K, V>> {
        lock(&self.entries)
    }

    pub fn get(&self, key: K) -> Option<Arc<V>> {
        self.entries().get(&key).map(|entry| entry.value.clone())
    }

    /// Takes over all that an `other` has, unless that is in use. It never waits, since in a forked
    /// child the user may be a thread that is gone.
    pub fn inherit(&self, other: &Self) {
        let Ok(theirs) = other.entries.try_lock() else {
            return;
        };
        let mut ours = self.entries();
        for (&key, Entry { value, bytes }) in theirs.iter().rev() {
            let entry = Entry {
                value: value.clone(),
                bytes: *bytes,
            };
            // One that is over our budget is left out.
            let _ = ours.put_with_weight(key, entry);
        }
    }

    pub fn remove(&self, key: K) {
        self.entries().pop(&key);
    }

    pub fn clear(&self) {
        self.entries().clear();
    }

    /// A value that is over the budget by itself still stays, alone, until the next one comes.
    pub fn insert(&self, key: K, value: V, bytes: usize) -> Arc<V> {
        let mut entries = self.entries();
        if let Some(earlier) = entries.get(&key) {
            return earlier.value.clone();
        }
        let value = Arc::new(value);
        let entry = Entry {
            value: value.clone(),
            bytes: bytes.min(self.budget),
        };
        let is_kept = entries.put_with_weight(key, entry).is_ok();
        debug_assert!(is_kept, "no entry weighs more than the budget");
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_go_first_and_a_giant_stays_alone() {
        let cache = Cache::new(100);
        let kept = || [1, 2, 3, 4].map(|key| cache.get(key).is_some());
        for key in [1, 2, 3] {
            cache.insert(key, (), 40);
        }
        assert_eq!(kept(), [false, true, true, false]);
        cache.insert(4, (), 1000);
        assert_eq!(kept(), [false, false, false, true]);
    }
}
