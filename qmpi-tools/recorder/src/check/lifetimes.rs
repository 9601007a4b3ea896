//! Leaks and double frees. Each handle carries the site that made it.

use super::findings::{Fault, Findings, noun};
use parking_lot::Mutex;
use qmpi_sdk::handles::{Event, Key, Reason, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Call, Handle, Kind, Result, Role, Traits};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Freed handles remembered at one time.
const MAX_FREED: usize = 1 << 14;

/// A free that is in progress.
#[derive(Clone, Copy)]
pub enum Freeing {
    /// Of a handle that was made at this site.
    Followed { kind: Kind, handle: Handle, made: u32 },
    /// Of a null handle. The finding is withdrawn if the call succeeds.
    Null(Fault),
}

pub struct Lifetimes {
    findings: &'static Findings,
    key: OnceLock<Key>,
    /// A freed handle can carry no attribute, so its site is kept here until MPI hands the value out again.
    freed: Mutex<FxHashMap<(Kind, Handle), u32>>,
}

impl Lifetimes {
    pub fn new(findings: &'static Findings) -> Result<&'static Lifetimes> {
        let lifetimes: &Lifetimes =
            Box::leak(Box::new(Lifetimes { findings, key: OnceLock::new(), freed: Mutex::default() }));
        let key = Key::new(lifetimes)?;
        lifetimes.key.get_or_init(|| key);
        Ok(lifetimes)
    }

    /// A call that is not checked may hand out any freed value again.
    pub fn overlook(&self, call: &Call) {
        if call.function().is(Traits::MAKES | Traits::MAKES_REQUEST) {
            self.forget_freed();
        }
    }

    pub fn forget_freed(&self) {
        self.freed.lock().clear();
    }

    /// A wrong free may never return, so it is counted now.
    pub fn before(&self, call: &Call, site: u32) -> Option<Freeing> {
        let kind = call.function().parameter(Role::Freed)?.kind;
        let handle = call.handles(kind).next()?;
        if let Some(&made) = self.freed.lock().get(&(kind, handle)) {
            let fault = Fault { kind: "double-free", site: made, other: Some(site) };
            self.findings.add(fault, &format!("the {} made here is freed twice", noun(kind)));
            return None;
        }
        if let Ok(Some(made)) = self.key.get()?.get(kind, handle) {
            return Some(Freeing::Followed { kind, handle, made: made as u32 });
        }
        // SAFETY: the handle is not among those that have been freed.
        if unsafe { mpi::origin(kind, handle) } != Origin::Null {
            return None;
        }
        let fault = Fault { kind: "double-free", site, other: None };
        self.findings.add(fault, &format!("this frees a null {}: was it freed before?", noun(kind)));
        Some(Freeing::Null(fault))
    }

    fn follow(&self, kind: Kind, mut handle: Handle, site: u32) {
        if self.key.get().is_some_and(|key| key.set(kind, &mut handle, site as usize).is_ok()) {
            self.findings.count_alive(site, kind, 1);
        }
    }

    /// After a call has failed. A free that fails has freed nothing, though the handle has lost our attribute.
    pub fn after_failure(&self, freeing: Option<Freeing>) {
        if let Some(Freeing::Followed { kind, handle, made }) = freeing
            && self.freed.lock().remove(&(kind, handle)).is_some()
        {
            self.follow(kind, handle, made);
        }
    }

    /// After a call has succeeded.
    pub fn after(&self, call: &Call, site: u32, freeing: Option<Freeing>) {
        if let Some(Freeing::Null(fault)) = freeing {
            self.findings.withdraw(fault);
        }
        let makes_request = call.function().is(Traits::MAKES_REQUEST);
        let requests = call.handles(Kind::Request).take(makes_request.into()).map(|request| (Kind::Request, request));
        for (kind, handle) in call.made().chain(requests) {
            self.freed.lock().remove(&(kind, handle));
            self.follow(kind, handle, site);
        }
    }
}

impl Watcher for Lifetimes {
    fn deleted(&self, event: &Event) {
        self.findings.count_alive(event.value() as u32, event.kind(), -1);
        if event.reason() == Reason::Freed {
            let mut freed = self.freed.lock();
            if freed.len() >= MAX_FREED {
                freed.clear();
            }
            freed.insert((event.kind(), event.handle()), event.value() as u32);
        }
    }
}
