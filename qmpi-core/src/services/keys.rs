//! Attribute keys, and the list of attributes on one handle.

use crate::chain::ValidCall;
use crate::support::say;
use parking_lot::Mutex;
use qmpi_model::{Handle, Kind};
use qmpi_sdk::raw::{DeleteFn, Deletion};
use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::*};

/// Keys that exist at one time. A key is its slot plus a multiple of this, so that a freed key stays invalid.
const MAX_KEYS: usize = 4096;

/// A key's callback, or none.
pub type RawCallback = Option<DeleteFn>;

/// Whose code a key's callbacks are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyOwner {
    Application,
    /// They are not run once the tools have finished.
    Tool,
}

struct Slot {
    /// 0 while the slot is free.
    key: AtomicI32,
    belongs_to_tool: AtomicBool,
    on_delete: AtomicUsize,
    on_complete: AtomicUsize,
    state: AtomicUsize,
}

pub struct Keys {
    slots: [Slot; MAX_KEYS],
    /// The multiple of `MAX_KEYS` that the newest key has.
    round: Mutex<c_int>,
    tools_have_finished: AtomicBool,
}

/// An attribute carries its key's callbacks, so it outlives the key.
#[derive(Clone, Copy)]
pub struct Attribute {
    key: c_int,
    belongs_to_tool: bool,
    value: usize,
    on_delete: usize,
    on_complete: usize,
    state: usize,
}

/// A key that exists.
pub struct Key<'a> {
    number: c_int,
    slot: &'a Slot,
}

impl Key<'_> {
    #[inline(always)]
    pub fn attribute(self, value: usize) -> Attribute {
        Attribute {
            key: self.number,
            belongs_to_tool: self.slot.belongs_to_tool.load(Relaxed),
            value,
            on_delete: self.slot.on_delete.load(Relaxed),
            on_complete: self.slot.on_complete.load(Relaxed),
            state: self.slot.state.load(Relaxed),
        }
    }

    /// The key's state, if it was made with this callback.
    pub fn state_if_made_with(&self, on_delete: DeleteFn) -> Option<usize> {
        (self.slot.on_delete.load(Relaxed) == on_delete as usize).then(|| self.slot.state.load(Relaxed))
    }

    /// # Safety
    /// The callback takes the key's state.
    pub unsafe fn set_on_complete(&self, on_complete: RawCallback, owner: KeyOwner) {
        self.slot.belongs_to_tool.fetch_or(owner == KeyOwner::Tool, Relaxed);
        self.slot.on_complete.store(address_of(on_complete), Relaxed);
    }

    pub fn free(self) {
        self.slot.key.store(0, Release);
    }
}

fn address_of(callback: RawCallback) -> usize {
    callback.map_or(0, |callback| callback as usize)
}

/// What a callback is told, with no status and no transfer. It points to the handle and the call.
#[inline]
pub fn event(kind: Kind, handle: &Handle, reason: c_int, call: Option<&ValidCall>) -> Deletion {
    Deletion {
        kind: kind as c_int,
        reason,
        handle: std::ptr::from_ref(handle).cast(),
        value: null_mut(),
        status: null(),
        transfer: null(),
        call: call.map_or(null(), |call| &**call),
    }
}

impl Keys {
    pub const fn new() -> Keys {
        Keys {
            slots: [const {
                Slot {
                    key: AtomicI32::new(0),
                    belongs_to_tool: AtomicBool::new(false),
                    on_delete: AtomicUsize::new(0),
                    on_complete: AtomicUsize::new(0),
                    state: AtomicUsize::new(0),
                }
            }; MAX_KEYS],
            round: Mutex::new(0),
            tools_have_finished: AtomicBool::new(false),
        }
    }

    /// Returns the new key's number, or `None` past the limit.
    ///
    /// # Safety
    /// The callback takes this state for as long as an attribute has the key.
    pub unsafe fn create(&self, on_delete: RawCallback, state: usize, owner: KeyOwner) -> Option<c_int> {
        let mut round = self.round.lock();
        let Some(index) = self.slots.iter().position(|slot| slot.key.load(Acquire) == 0) else {
            say(format_args!("an attribute key was refused, past the limit of {MAX_KEYS} at one time"));
            return None;
        };
        *round = *round % (c_int::MAX / MAX_KEYS as c_int) + 1;
        let number = *round * MAX_KEYS as c_int + index as c_int;
        let slot = &self.slots[index];
        slot.belongs_to_tool.store(owner == KeyOwner::Tool, Relaxed);
        slot.on_delete.store(address_of(on_delete), Relaxed);
        slot.on_complete.store(0, Relaxed);
        slot.state.store(state, Relaxed);
        slot.key.store(number, Release);
        Some(number)
    }

    #[inline(always)]
    pub fn find(&self, number: c_int) -> Option<Key<'_>> {
        let slot = &self.slots[number as usize % MAX_KEYS];
        (number > 0 && slot.key.load(Acquire) == number).then_some(Key { number, slot })
    }

    /// From now on, no callback of a tool's key is run.
    pub fn silence_tools(&self) {
        self.tools_have_finished.store(true, SeqCst);
    }

    /// No lock may be held: the callback may call MPI, and us.
    #[inline(always)]
    fn run(&self, attribute: &Attribute, callback: usize, event: &mut Deletion) {
        if callback == 0 || (attribute.belongs_to_tool && self.tools_have_finished.load(Relaxed)) {
            return;
        }
        event.value = attribute.value as _;
        // SAFETY: the address is that of the key's callback, which was given with this state.
        unsafe { std::mem::transmute::<usize, DeleteFn>(callback)(event, attribute.state as _) }
    }

    #[inline(always)]
    pub(super) fn report_deleted(&self, attribute: &Attribute, event: &mut Deletion) {
        self.run(attribute, attribute.on_delete, event);
    }

    #[inline(always)]
    pub(super) fn report_completed(&self, attribute: &Attribute, event: &mut Deletion) {
        self.run(attribute, attribute.on_complete, event);
    }
}

/// The attributes of one handle, oldest first.
#[derive(Clone, Default)]
pub struct Attributes(Vec<Attribute>);

impl Attributes {
    #[inline(always)]
    pub fn get(&self, key: c_int) -> Option<usize> {
        self.0.iter().find(|attribute| attribute.key == key).map(|attribute| attribute.value)
    }

    #[inline]
    pub fn remove(&mut self, key: c_int) -> Option<Attribute> {
        let index = self.0.iter().position(|attribute| attribute.key == key)?;
        Some(self.0.remove(index))
    }

    /// Returns the one that it replaces.
    #[inline]
    pub fn set(&mut self, attribute: Attribute) -> Option<Attribute> {
        let old = self.remove(attribute.key);
        self.0.push(attribute);
        old
    }

    /// `set` for a new key where there is room, which calls nothing. It returns whether it has done the work.
    #[inline(always)]
    pub fn add(&mut self, key: Key, value: usize) -> bool {
        let is_simple = self.0.len() < self.0.capacity() && self.get(key.number).is_none();
        if is_simple {
            self.0.push(key.attribute(value));
        }
        is_simple
    }

    /// Whether one attribute can be kept without allocating.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.0.capacity() > 0
    }

    /// Makes this the only attribute, if there is [room](Self::has_room). Unlike `set`, it calls nothing.
    #[inline(always)]
    pub fn set_only(&mut self, attribute: Attribute) {
        self.0.clear();
        if let Some(first) = self.0.spare_capacity_mut().first_mut() {
            first.write(attribute);
            // SAFETY: the first element has just been written.
            unsafe { self.0.set_len(1) };
        }
    }

    #[inline(always)]
    pub fn only(&self) -> Option<&Attribute> {
        if let [only] = &self.0[..] { Some(only) } else { None }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Attribute> {
        self.0.iter().rev()
    }

    /// After a free has failed. An attribute whose delete callback has run is gone, since that may have freed its value.
    pub fn keep_those_without_callback(&mut self) {
        self.0.retain(|attribute| attribute.on_delete == 0);
    }

    pub fn take_newest(&mut self) -> Option<Attribute> {
        self.0.pop()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}
