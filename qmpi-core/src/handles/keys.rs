//! Attribute keys, and the list of attributes on one handle.

use parking_lot::Mutex;
use qmpi_sdk::raw::{self, DeleteFn, Deletion};
use qmpi_sdk::{Handle, Kind};
use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::*};

/// Keys that exist at one time. A key is its slot plus a multiple of this, so that a freed key stays invalid.
const MAX_KEYS: usize = 4096;

struct Slot {
    key: AtomicI32,
    on_delete: AtomicUsize,
    on_complete: AtomicUsize,
    state: AtomicUsize,
}

static SLOTS: [Slot; MAX_KEYS] = [const {
    Slot {
        key: AtomicI32::new(0),
        on_delete: AtomicUsize::new(0),
        on_complete: AtomicUsize::new(0),
        state: AtomicUsize::new(0),
    }
}; _];

#[inline]
fn slot(key: c_int) -> Option<&'static Slot> {
    Some(&SLOTS[key as usize % MAX_KEYS]).filter(|slot| key > 0 && slot.key.load(Acquire) == key)
}

/// The state of a key that was made with this callback.
pub fn state(key: c_int, on_delete: usize) -> Option<usize> {
    slot(key).filter(|slot| slot.on_delete.load(Relaxed) == on_delete).map(|slot| slot.state.load(Relaxed))
}

pub fn exists(key: c_int) -> bool {
    slot(key).is_some()
}

/// It carries its key's callbacks, so it outlives the key.
#[derive(Clone, Copy)]
pub struct Attribute {
    key: c_int,
    value: usize,
    on_delete: usize,
    on_complete: usize,
    state: usize,
}

#[inline]
pub fn event(kind: Kind, handle: &Handle, reason: c_int, call: Option<&raw::Call>) -> Deletion {
    let (handle, call) = (std::ptr::from_ref(handle).cast(), call.map_or(null(), std::ptr::from_ref));
    Deletion { kind: kind as c_int, reason, handle, value: null_mut(), status: null(), transfer: null(), call }
}

/// A key that exists.
pub struct Key(c_int, &'static Slot);

impl Key {
    #[inline(always)]
    pub fn find(key: c_int) -> Option<Key> {
        slot(key).map(|slot| Key(key, slot))
    }

    #[inline(always)]
    pub fn attribute(self, value: usize) -> Attribute {
        let Key(key, slot) = self;
        let [on_delete, on_complete, state] =
            [&slot.on_delete, &slot.on_complete, &slot.state].map(|word| word.load(Relaxed));
        Attribute { key, value, on_delete, on_complete, state }
    }
}

impl Attribute {
    /// No lock may be held: the callback may call MPI, and us.
    #[inline]
    fn run(&self, callback: usize, event: &mut Deletion) {
        // SAFETY: the word is 0 or the key's callback, which was given with this state.
        unsafe {
            if let Some(callback) = std::mem::transmute::<usize, Option<DeleteFn>>(callback) {
                event.value = self.value as _;
                callback(event, self.state as _);
            }
        }
    }

    #[inline]
    pub fn delete(&self, event: &mut Deletion) {
        self.run(self.on_delete, event);
    }

    #[inline]
    pub fn complete(&self, event: &mut Deletion) {
        self.run(self.on_complete, event);
    }
}

/// Oldest first.
#[derive(Clone, Default)]
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub fn get(&self, key: c_int) -> Option<usize> {
        self.0.iter().find(|attribute| attribute.key == key).map(|attribute| attribute.value)
    }

    #[inline]
    pub fn remove(&mut self, key: c_int) -> Option<Attribute> {
        self.0.iter().position(|attribute| attribute.key == key).map(|index| self.0.remove(index))
    }

    /// Returns the one that it replaces.
    #[inline]
    pub fn set(&mut self, attribute: Attribute) -> Option<Attribute> {
        let old = self.remove(attribute.key);
        self.0.push(attribute);
        old
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn qmpi_key_create(on_delete: usize, state: usize, key: Option<&mut c_int>) -> c_int {
    static ROUND: Mutex<c_int> = Mutex::new(0);
    let Some(key) = key else { return raw::ERR_ARG };
    let mut round = ROUND.lock();
    let Some(index) = SLOTS.iter().position(|slot| slot.key.load(Acquire) == 0) else {
        say!("an attribute key was refused, past the limit of {MAX_KEYS} at one time");
        return raw::ERR_LIMIT;
    };
    *round = *round % (c_int::MAX / MAX_KEYS as c_int) + 1;
    *key = *round * MAX_KEYS as c_int + index as c_int;
    let slot = &SLOTS[index];
    slot.on_delete.store(on_delete, Relaxed);
    slot.on_complete.store(0, Relaxed);
    slot.state.store(state, Relaxed);
    slot.key.store(*key, Release);
    raw::SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn qmpi_key_on_complete(key: c_int, on_complete: usize) -> c_int {
    slot(key).map(|slot| slot.on_complete.store(on_complete, Relaxed)).map_or(raw::ERR_KEY, |()| raw::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_key_free(key: Option<&mut c_int>) -> c_int {
    let Some(key) = key else { return raw::ERR_ARG };
    let Some(slot) = slot(*key) else { return raw::ERR_KEY };
    slot.key.store(0, Release);
    *key = raw::KEY_INVALID;
    raw::SUCCESS
}
