//! A table by handle for what is entered and removed with every message: requests, and datatypes that are made for one use.
//!
//! It has many more buckets than a program usually has live handles. Each bucket holds one entry in place, so the usual
//! operation takes one lock and compares one key, where a hash table would probe, and move the entry in and out.

use crate::support::cache_place;
use parking_lot::Mutex;
use qmpi_model::{Handle, Kind};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Handles of different kinds may have the same value.
pub type Key = (Kind, Handle);

struct Entries<V> {
    /// The key of the entry in place, or of the last that was there.
    key: Option<Key>,
    value: Option<V>,
    /// Those that came while the place was taken. They are boxed so that a bucket fits a cache line.
    others: Option<Box<FxHashMap<Key, V>>>,
}

impl<V> Entries<V> {
    #[inline(always)]
    fn has_others(&self) -> bool {
        self.others.as_ref().is_some_and(|others| !others.is_empty())
    }

    /// [`HandleTable::with`] in a bucket that has entries with other keys.
    #[cold]
    #[inline(never)]
    fn with_crowded<R>(&mut self, key: Key, work: impl FnOnce(&mut Option<V>) -> R) -> R {
        let mut value = self.others.as_mut().and_then(|others| others.remove(&key));
        let result = work(&mut value);
        if self.value.is_none() {
            (self.key, self.value) = (Some(key), value);
        } else if let Some(value) = value {
            self.others.get_or_insert_default().insert(key, value);
        }
        result
    }
}

#[repr(align(64))]
struct Bucket<V> {
    /// It is written under the lock, and stays true for as long as any one entry is there.
    has_any: AtomicBool,
    entries: Mutex<Entries<V>>,
}

/// `BUCKETS` is a power of two.
pub struct HandleTable<V, const BUCKETS: usize>([Bucket<V>; BUCKETS]);

impl<V, const BUCKETS: usize> HandleTable<V, BUCKETS> {
    pub const fn new() -> Self {
        HandleTable(
            [const {
                let entries = Entries { key: None, value: None, others: None };
                Bucket { has_any: AtomicBool::new(false), entries: Mutex::new(entries) }
            }; BUCKETS],
        )
    }

    #[inline(always)]
    fn bucket(&self, (_, handle): Key) -> &Bucket<V> {
        &self.0[cache_place::<BUCKETS>(handle)]
    }

    /// Whether there may be an entry with this key. It takes no lock.
    #[inline(always)]
    pub fn may_have(&self, key: Key) -> bool {
        self.bucket(key).has_any.load(Relaxed)
    }

    /// Runs `work` under a lock on the key's place, which it may fill or empty. It must not use the table. Looking
    /// for what is not there allocates nothing.
    #[inline(always)]
    pub fn with<R>(&self, key: Key, work: impl FnOnce(&mut Option<V>) -> R) -> R {
        let bucket = self.bucket(key);
        let mut entries = bucket.entries.lock();
        let result = if entries.key == Some(key) || !bucket.has_any.load(Relaxed) {
            entries.key = Some(key);
            work(&mut entries.value)
        } else {
            entries.with_crowded(key, work)
        };
        bucket.has_any.store(entries.value.is_some() || entries.has_others(), Relaxed);
        result
    }

    /// What `pick` finds in the entries.
    pub fn collect<T>(&self, pick: impl Fn(&V) -> Option<T>) -> Vec<T> {
        let mut found = Vec::new();
        for entries in self.filled().map(|bucket| bucket.entries.lock()) {
            found.extend(
                entries.value.iter().chain(entries.others.iter().flat_map(|others| others.values())).filter_map(&pick),
            );
        }
        found
    }

    pub fn clear(&self) {
        for bucket in self.filled() {
            let mut entries = bucket.entries.lock();
            (entries.value, entries.others) = (None, None);
            bucket.has_any.store(false, Relaxed);
        }
    }

    /// Locking the others would make their pages resident.
    fn filled(&self) -> impl Iterator<Item = &Bucket<V>> {
        self.0.iter().filter(|bucket| bucket.has_any.load(Relaxed))
    }
}

#[test]
fn crowded_buckets_hold_what_a_map_would() {
    let (table, mut map, mut state) = (HandleTable::<u64, 4>::new(), FxHashMap::default(), 1u64);
    for step in 0..20_000 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let key = ([Kind::Type, Kind::Comm][(state >> 63) as usize], Handle(state >> 40 & 7));
        assert!(table.may_have(key) || !map.contains_key(&key));
        if state >> 50 & 1 == 0 {
            assert_eq!(table.with(key, |place| place.replace(step)), map.insert(key, step));
        } else {
            assert_eq!(table.with(key, Option::take), map.remove(&key));
        }
        assert_eq!(table.collect(|&value| Some(value)).iter().sum::<u64>(), map.values().sum());
    }
    table.clear();
    assert!(map.into_keys().all(|key| !table.may_have(key) && table.with(key, |place| place.is_none())));
}
