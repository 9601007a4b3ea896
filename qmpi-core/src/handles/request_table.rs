//! What we keep about each request, by its handle.
//!
//! A call that may free a request first takes it out of the table, and puts it back if it survives. MPI may give a
//! freed handle to another thread at once, and that thread must not find our entry.

use super::keys::Attributes;
use super::stand_ins::{self, StandIn};
use crate::Table;
use crate::access::comms::Members;
use qmpi_sdk::{Handle, Transfer};
use std::sync::Arc;

#[derive(Default)]
pub struct Request {
    pub attributes: Attributes,
    pub stand_in: Option<&'static StandIn>,
    pub transfer: Option<Transfer>,
    /// For a receive from any source on a communicator other than the world.
    pub members: Option<Arc<Members>>,
    /// A persistent request that has been started and has not completed.
    pub started: bool,
    /// In the pool, the next request.
    pub next_idle: Option<Box<Request>>,
}

impl Request {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.attributes.0.clear();
        (self.transfer, self.started) = (None, false);
        if self.members.is_some() {
            std::hint::cold_path();
            self.members = None;
        }
    }
}

enum Entry {
    Ordinary(Box<Request>),
    /// It stays here between its uses, and holds the request itself.
    StandIn(&'static StandIn),
}

static TABLE: Table<Handle, Entry> = crate::table();

#[inline(always)]
pub fn take(handle: Handle) -> Option<Box<Request>> {
    #[inline(never)]
    fn from_table(handle: Handle) -> Option<Box<Request>> {
        let mut held = None;
        let removed = TABLE.remove_if(&handle, |_, entry| {
            let Entry::StandIn(stand_in) = entry else { return true };
            held = stand_in.take_request();
            false
        });
        if let Some((_, Entry::Ordinary(request))) = removed { Some(request) } else { held }
    }
    stand_ins::recent(handle).map_or_else(|| from_table(handle), StandIn::take_request)
}

#[inline(always)]
pub fn put(handle: Handle, request: Box<Request>) {
    #[inline(never)]
    fn into_table(handle: Handle, request: Box<Request>) {
        TABLE.insert(handle, Entry::Ordinary(request));
    }
    match request.stand_in {
        Some(stand_in) => stand_in.hold(request),
        None => into_table(handle, request),
    }
}

impl Entry {
    fn with<T>(&mut self, work: impl FnOnce(&mut Request) -> T) -> Option<T> {
        match self {
            Entry::Ordinary(request) => Some(work(request)),
            Entry::StandIn(stand_in) => stand_in.with_request(work),
        }
    }
}

/// Runs `work` under a lock, if the request is known.
pub fn with<T>(handle: Handle, work: impl FnOnce(&mut Request) -> T) -> Option<T> {
    match stand_ins::recent(handle) {
        Some(stand_in) => stand_in.with_request(work),
        None => TABLE.get_mut(&handle)?.with(work),
    }
}

/// The same for any request but a stand-in that is not in use.
#[inline(never)]
pub fn with_new<T>(handle: Handle, work: impl FnOnce(&mut Request) -> T) -> Option<T> {
    match stand_ins::recent(handle) {
        Some(stand_in) => stand_in.with_request(work),
        None => TABLE.entry(handle).or_insert_with(|| Entry::Ordinary(super::request_pool::take(false))).with(work),
    }
}

pub fn add_stand_in(stand_in: &'static StandIn) {
    TABLE.insert(stand_in.handle(), Entry::StandIn(stand_in));
}

pub fn remove_stand_in(stand_in: &StandIn) {
    TABLE.remove(&stand_in.handle());
}

pub fn stand_ins() -> Vec<&'static StandIn> {
    TABLE.iter().filter_map(|entry| if let Entry::StandIn(stand_in) = *entry { Some(stand_in) } else { None }).collect()
}

pub fn clear() {
    TABLE.clear();
}
