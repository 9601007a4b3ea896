//! Leaks and double frees, and which handles cannot be used. Each handle carries the site that made it.

use super::findings::{Counted, Findings, noun};
use super::rules;
use parking_lot::Mutex;
use qmpi_sdk::handles::{Event, Key, Reason, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Call, Function, Handle, Kind, Result, Role, Traits};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Unusable handles remembered at one time.
const MAX_UNUSABLE: usize = 1 << 14;

/// A free that is in progress.
#[derive(Clone, Copy)]
pub enum Freeing {
    /// Of a handle that was made at this site.
    Followed { kind: Kind, handle: Handle, made: u32 },
    /// Of a null handle, or of one that may have been made again past QMPI. The finding is withdrawn if the call succeeds.
    Doubtful(Counted),
}

/// Why a handle cannot be used, with the sites that have to do with that. One that is not known is 0.
#[derive(Clone, Copy)]
pub enum Unusable {
    Freed { made: u32, freed: u32 },
    Uncommitted { made: u32 },
}

pub struct Lifetimes {
    findings: &'static Findings,
    key: OnceLock<Key>,
    /// A freed handle can carry no attribute, so it is kept here until MPI hands the value out again.
    unusable: Mutex<FxHashMap<(Kind, Handle), Unusable>>,
}

/// Whether a function hands out a handle that the program need not free, and that may have a freed one's value.
fn lends_handle(function: Function) -> bool {
    use Function as F;
    matches!(
        function,
        F::TYPE_CREATE_F90_REAL
            | F::TYPE_CREATE_F90_COMPLEX
            | F::TYPE_CREATE_F90_INTEGER
            | F::TYPE_MATCH_SIZE
            | F::TYPE_GET_VALUE_INDEX
            | F::COMM_GET_PARENT
    )
}

impl Lifetimes {
    pub fn new(findings: &'static Findings) -> Result<&'static Lifetimes> {
        let lifetimes: &Lifetimes =
            Box::leak(Box::new(Lifetimes { findings, key: OnceLock::new(), unusable: Mutex::default() }));
        let key = Key::new(lifetimes)?;
        lifetimes.key.get_or_init(|| key);
        Ok(lifetimes)
    }

    /// Whether a function's calls concern it.
    #[inline(always)]
    pub fn follows(function: Function) -> bool {
        function.is(Traits::MAKES | Traits::MAKES_REQUEST | Traits::FREES)
            || function.has(Role::Freed)
            || function == Function::TYPE_COMMIT
            || lends_handle(function)
    }

    /// A call that is not checked may hand out any freed value again, or commit a datatype.
    pub fn overlook(&self, call: &Call) {
        if Self::follows(call.function()) {
            self.forget_unusable();
        }
    }

    pub fn forget_unusable(&self) {
        self.unusable.lock().clear();
    }

    pub fn unusable(&self, kind: Kind, handle: Handle) -> Option<Unusable> {
        self.unusable.lock().get(&(kind, handle)).copied()
    }

    fn remember(&self, kind: Kind, handle: Handle, why: Unusable) {
        let mut unusable = self.unusable.lock();
        if unusable.len() >= MAX_UNUSABLE {
            unusable.clear();
        }
        unusable.insert((kind, handle), why);
    }

    /// A wrong free may never return, so it is counted now.
    pub fn before(&self, call: &Call, site: u32) -> Option<Freeing> {
        let kind = call.function().parameter(Role::Freed)?.kind;
        let handle = call.handles(kind).next()?;
        if let Some(Unusable::Freed { made, .. }) = self.unusable(kind, handle) {
            let what = || format!("the {} made here is freed twice", noun(kind));
            let finding = self.findings.add(rules::DOUBLE_FREE.at(made).with(site), what);
            return mpi::has_unseen_handles().then_some(Freeing::Doubtful(finding));
        }
        if let Ok(Some(made)) = self.key.get()?.get(kind, handle) {
            return Some(Freeing::Followed { kind, handle, made: made as u32 });
        }
        // SAFETY: the handle is not among those that have been freed.
        if unsafe { mpi::origin(kind, handle) } != Origin::Null {
            return None;
        }
        let what = || format!("this frees a null {}: was it freed before?", noun(kind));
        Some(Freeing::Doubtful(self.findings.add(rules::DOUBLE_FREE.at(site), what)))
    }

    fn follow(&self, kind: Kind, mut handle: Handle, site: u32) {
        if self.key.get().is_some_and(|key| key.set(kind, &mut handle, site as usize).is_ok()) {
            self.findings.count_alive(site, kind, 1);
        }
    }

    /// After a call has failed. A free that fails has freed nothing, though the handle has lost our attribute.
    pub fn after_failure(&self, freeing: Option<Freeing>) {
        if let Some(Freeing::Followed { kind, handle, made }) = freeing
            && let Some(Unusable::Freed { .. }) = { self.unusable.lock().remove(&(kind, handle)) }
        {
            self.follow(kind, handle, made);
        }
    }

    /// A copy is committed if its original is, and so may be the parts of a datatype and the view of a file.
    fn makes_uncommitted(&self, call: &Call) -> bool {
        match call.function() {
            Function::TYPE_DUP => {
                call.handles(Kind::Type).next().is_some_and(|old| self.unusable(Kind::Type, old).is_some())
            }
            function => {
                function != Function::TYPE_GET_CONTENTS
                    && function != Function::TYPE_GET_CONTENTS_C
                    && function.name().starts_with("MPI_Type_")
            }
        }
    }

    /// After a call has succeeded.
    pub fn after(&self, call: &Call, site: u32, freeing: Option<Freeing>) {
        let function = call.function();
        match freeing {
            Some(Freeing::Doubtful(finding)) => self.findings.withdraw(finding),
            Some(Freeing::Followed { kind, handle, .. }) => {
                if let Some(Unusable::Freed { freed, .. }) = self.unusable.lock().get_mut(&(kind, handle)) {
                    *freed = site;
                }
            }
            None if lends_handle(function) => self.forget_unusable(),
            None => {}
        }
        for datatype in call.values_of(Role::Committed) {
            self.unusable.lock().remove(&(Kind::Type, Handle(datatype as u64)));
        }
        let requests = call.handles(Kind::Request).take(function.is(Traits::MAKES_REQUEST).into());
        for (kind, handle) in call.made().chain(requests.map(|request| (Kind::Request, request))) {
            self.unusable.lock().remove(&(kind, handle));
            self.follow(kind, handle, site);
            if kind == Kind::Type && self.makes_uncommitted(call) {
                self.remember(kind, handle, Unusable::Uncommitted { made: site });
            }
        }
    }
}

impl Watcher for Lifetimes {
    fn deleted(&self, event: &Event) {
        let made = event.value() as u32;
        self.findings.count_alive(made, event.kind(), -1);
        if event.reason() == Reason::Freed {
            self.remember(event.kind(), event.handle(), Unusable::Freed { made, freed: 0 });
        }
    }
}
