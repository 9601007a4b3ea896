//! Leaks and double frees. Each handle carries the site that made it.

use crate::findings::{Findings, noun};
use qmpi_records::cells::Counter;
use qmpi_sdk::handles::{Event, Key, Reason, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Call, Handle, Kind, Result, Traits};
use qmpi_tools::lock;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, OnceLock};

/// Freed handles remembered at one time.
const MAX_FREED: usize = 1 << 14;

pub struct Lifetimes {
    findings: &'static Findings,
    key: OnceLock<Key>,
    /// A freed handle can carry no attribute, so its site is kept here until MPI hands the value out again.
    freed: Mutex<FxHashMap<(Kind, Handle), u32>>,
}

/// A finding made before a free, which may never return, and withdrawn if the free succeeds.
pub type Doubt = Option<&'static Counter>;

impl Lifetimes {
    pub fn new(findings: &'static Findings) -> Result<&'static Lifetimes> {
        let lifetimes: &Lifetimes =
            Box::leak(Box::new(Lifetimes { findings, key: OnceLock::new(), freed: Mutex::default() }));
        Key::new(lifetimes).map(|key| _ = lifetimes.key.set(key)).map(|()| lifetimes)
    }

    /// A call that is not checked may hand out any freed value again.
    pub fn overlook(&self, call: &Call) {
        if call.function().is(Traits::MAKES | Traits::NONBLOCKING | Traits::PERSISTENT) {
            lock(&self.freed).clear();
        }
    }

    pub fn before(&self, call: &Call, site: u32) -> Doubt {
        let kind = call.function().is(Traits::FREES).then(|| call.function().parameters()[0].kind)?;
        let handle = call.handles(kind).next()?;
        if let Some(&made) = lock(&self.freed).get(&(kind, handle)) {
            self.findings.add("double-free", made, site, &format!("the {} made here is freed twice", noun(kind)));
            return None;
        }
        // SAFETY: the handle has not been freed.
        let is_null = unsafe { mpi::origin(kind, handle) } == Origin::Null;
        is_null.then(|| {
            self.findings.add(
                "double-free",
                site,
                0,
                &format!("this frees a null {}: was it freed before?", noun(kind)),
            )
        })
    }

    pub fn after(&self, call: &Call, site: u32, doubt: Doubt) {
        doubt.inspect(|count| count.add_shared(-1));
        let makes_request = call.function().is(Traits::NONBLOCKING | Traits::PERSISTENT);
        let requests = call.handles(Kind::Request).take(makes_request.into()).map(|request| (Kind::Request, request));
        for (kind, mut handle) in call.made().chain(requests) {
            lock(&self.freed).remove(&(kind, handle));
            if self.key.get().is_some_and(|key| key.set(kind, &mut handle, site as usize).is_ok()) {
                self.findings.alive(site, kind, 1);
            }
        }
    }
}

impl Watcher for Lifetimes {
    fn deleted(&self, event: &Event) {
        self.findings.alive(event.value() as u32, event.kind(), -1);
        if event.reason() == Reason::Freed {
            let mut freed = lock(&self.freed);
            if freed.len() >= MAX_FREED {
                freed.clear();
            }
            freed.insert((event.kind(), event.handle()), event.value() as u32);
        }
    }
}
