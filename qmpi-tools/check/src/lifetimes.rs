//! Leaks and double frees. Each handle carries the site that made it.

use crate::findings::{Fault, Findings, noun};
use parking_lot::Mutex;
use qmpi_sdk::handles::{Event, Key, Reason, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Call, Handle, Kind, Result, Role, Traits};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Freed handles remembered at one time.
const MAX_FREED: usize = 1 << 14;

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
            self.freed.lock().clear();
        }
    }

    /// A wrong free may never return, so it is counted now. The result is a finding that holds only if the free fails.
    pub fn before(&self, call: &Call, site: u32) -> Option<Fault> {
        let kind = call.function().parameter(Role::Freed)?.kind;
        let handle = call.handles(kind).next()?;
        if let Some(&made) = self.freed.lock().get(&(kind, handle)) {
            let fault = Fault { kind: "double-free", site: made, other: Some(site) };
            self.findings.add(fault, &format!("the {} made here is freed twice", noun(kind)));
            return None;
        }
        // SAFETY: the handle is not among those that have been freed.
        if unsafe { mpi::origin(kind, handle) } != Origin::Null {
            return None;
        }
        let fault = Fault { kind: "double-free", site, other: None };
        self.findings.add(fault, &format!("this frees a null {}: was it freed before?", noun(kind)));
        Some(fault)
    }

    /// After a call has succeeded.
    pub fn after(&self, call: &Call, site: u32, provisional: Option<Fault>) {
        if let Some(fault) = provisional {
            self.findings.withdraw(fault);
        }
        let makes_request = call.function().is(Traits::MAKES_REQUEST);
        let requests = call.handles(Kind::Request).take(makes_request.into()).map(|request| (Kind::Request, request));
        for (kind, mut handle) in call.made().chain(requests) {
            self.freed.lock().remove(&(kind, handle));
            if self.key.get().is_some_and(|key| key.set(kind, &mut handle, site as usize).is_ok()) {
                self.findings.count_alive(site, kind, 1);
            }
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
