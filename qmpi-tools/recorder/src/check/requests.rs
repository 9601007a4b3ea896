//! Follows each request through its starts and completions, with its buffers.

use super::buffers::{Buffers, Operation};
use super::findings::{Counted, Findings};
use super::rules;
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Function, Handle, Kind, Result, Role, Traits, Transfer, raw};
use std::sync::OnceLock;

/// They can tell the program that a request is complete, and its buffer free, without ending it.
pub const PEEKS: [Function; 4] = [
    Function::REQUEST_GET_STATUS,
    Function::REQUEST_GET_STATUS_ALL,
    Function::REQUEST_GET_STATUS_ANY,
    Function::REQUEST_GET_STATUS_SOME,
];

/// A call that completes one of more requests than this is not looked into, since a loop of them would take squared time.
pub const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    NeverStarted,
    /// By the call at this site.
    Active(u32),
    Inactive,
}

/// What a request's attribute points to.
struct Followed {
    operation: Operation,
    function: Function,
    made: u32,
    state: State,
    /// That of the buffers, when the state was last known to be right.
    generation: u32,
    /// The finding that it was waited for and never started, which a start takes back.
    idle_wait: Option<Counted>,
}

/// What will become the attribute of the request that a call makes.
#[derive(Clone, Copy)]
pub struct Making(*mut Followed);

pub struct Requests {
    findings: &'static Findings,
    buffers: &'static Buffers,
    key: OnceLock<Key>,
}

/// Whether the call has told the program that requests are complete, without ending them.
fn has_peeked(call: &Call) -> bool {
    let says_yes = |role| call.values_of(role).any(|answer| answer != 0);
    PEEKS.contains(&call.function()) && (says_yes(Role::Flag) || says_yes(Role::CompletedCount))
}

impl Requests {
    pub fn new(findings: &'static Findings, buffers: &'static Buffers) -> Result<&'static Requests> {
        let requests: &Requests = Box::leak(Box::new(Requests { findings, buffers, key: OnceLock::new() }));
        let key = Key::new(requests)?;
        requests.key.get_or_init(|| key);
        Ok(requests)
    }

    fn each(&self, call: &Call, mut visit: impl FnMut(Handle, Option<&mut Followed>)) {
        for request in call.handles(Kind::Request) {
            let value = self.key.get().and_then(|key| key.get(Kind::Request, request).ok()?);
            // SAFETY: the attribute is our box, and only one thread at a time may use a request.
            visit(request, value.map(|value| unsafe { &mut *(value as *mut Followed) }));
        }
    }

    /// A call is about to make a request for this operation.
    pub fn begin(&self, function: Function, mut operation: Operation, transfer: &Transfer, site: u32) -> Making {
        let has_partner =
            function.is(Traits::COLLECTIVE) || [transfer.destination, transfer.source] != [raw::RANK_NONE; 2];
        let state = if function.is(Traits::NONBLOCKING) {
            self.buffers.start(&mut operation, site);
            State::Active(site)
        } else if has_partner {
            State::NeverStarted
        } else {
            State::Inactive
        };
        let generation = self.buffers.generation();
        Making(Box::into_raw(Box::new(Followed {
            operation,
            function,
            made: site,
            state,
            generation,
            idle_wait: None,
        })))
    }

    /// That call has returned.
    pub fn attach(&self, call: &Call, Making(made): Making, has_succeeded: bool) {
        // SAFETY: `begin` has made the box, and nothing else has it yet.
        let operation = unsafe { &mut (*made).operation };
        self.buffers.look(operation);
        if !has_succeeded || self.key.get().is_none_or(|key| key.set_on_request(call, made as usize).is_err()) {
            self.buffers.release(operation);
            // SAFETY: no request has got it.
            drop(unsafe { Box::from_raw(made) });
        }
    }

    fn start(&self, followed: &mut Followed, site: u32) {
        if let State::Active(earlier) = followed.state
            && followed.generation == self.buffers.generation()
        {
            let what = || "the request is still active from its last start".into();
            self.findings.add(rules::STARTED_TWICE.at(site).with(earlier), what);
            return;
        }
        if let Some(finding) = followed.idle_wait.take() {
            self.findings.withdraw(finding);
        }
        (followed.state, followed.generation) = (State::Active(site), self.buffers.generation());
        self.buffers.start(&mut followed.operation, site);
    }

    /// A loop may wait before each start, and an array may have requests that are not in use. So this is a finding only if
    /// the call has nothing else to wait for, and only until the request is started.
    fn note_idle_wait(&self, call: &Call, site: u32) {
        let (null, mut is_idle) = (qmpi_sdk::mpi::constant(c"MPI_REQUEST_NULL"), true);
        self.each(call, |Handle(request), followed| {
            let is_new = |followed: &mut Followed| {
                followed.state == State::NeverStarted && followed.generation == self.buffers.generation()
            };
            is_idle &= followed.map_or(null == Some(request as i64), is_new);
        });
        self.each(call, |_, followed| {
            if let Some(followed) = followed.filter(|followed| is_idle && followed.idle_wait.is_none()) {
                let what = || "the request made here is waited for, but was never started".into();
                followed.idle_wait = Some(self.findings.add(rules::NEVER_STARTED.at(followed.made).with(site), what));
            }
        });
    }

    fn before_completion(&self, call: &Call, site: u32) {
        let function = call.function();
        let waits_for_all = matches!(function, Function::WAIT | Function::WAITALL);
        if !waits_for_all && call.values_of(Role::Requests).len() > MAX_ALTERNATIVES {
            return;
        }
        let mut has_unstarted = false;
        self.each(call, |_, followed| {
            if let Some(followed) = followed {
                has_unstarted |= followed.state == State::NeverStarted;
                if followed.operation.is_watched() {
                    self.buffers.look(&mut followed.operation);
                }
            }
        });
        if has_unstarted && waits_for_all {
            self.note_idle_wait(call, site);
        }
    }

    /// For a call that is given requests.
    pub fn before(&self, call: &Call, site: u32) {
        let function = call.function();
        if function.is(Traits::STARTS) {
            self.each(call, |_, followed| followed.into_iter().for_each(|followed| self.start(followed, site)));
        } else if function.is(Traits::COMPLETES) {
            self.before_completion(call, site);
        } else if matches!(function, Function::REQUEST_FREE | Function::CANCEL) {
            self.each(call, |_, followed| {
                if let Some(&mut Followed { state: State::Active(started), function, generation, .. }) = followed
                    && function.is(Traits::COLLECTIVE)
                    && generation == self.buffers.generation()
                {
                    let what = || format!("the request of {} has not been completed", function.name());
                    self.findings.add(rules::COLLECTIVE_REQUEST.at(site).with(started), what);
                }
            });
        }
    }

    /// Such a call has returned.
    pub fn after(&self, call: &Call, has_succeeded: bool) {
        let starts = call.function().is(Traits::STARTS);
        if starts || (has_succeeded && has_peeked(call)) {
            self.each(call, |_, followed| match followed {
                Some(followed) if !has_succeeded => {
                    followed.state = State::Inactive;
                    self.buffers.release(&mut followed.operation);
                }
                Some(followed) if starts => self.buffers.look(&mut followed.operation),
                Some(followed) => self.buffers.settle(&mut followed.operation),
                None => {}
            });
        }
    }
}

impl Watcher for Requests {
    fn completed(&self, event: &Event) {
        // SAFETY: the attribute is our box, and only the thread that completes the request is using it.
        let followed = unsafe { &mut *(event.value() as *mut Followed) };
        followed.state = State::Inactive;
        self.buffers.settle(&mut followed.operation);
    }

    fn deleted(&self, event: &Event) {
        // SAFETY: the attribute is our box, and this is its end.
        self.buffers.release(&mut unsafe { Box::from_raw(event.value() as *mut Followed) }.operation);
    }
}
