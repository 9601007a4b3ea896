//! The buffers of operations that are under way: those that change too early, and those that overlap.

use super::datatypes::Datatypes;
use super::findings::Findings;
use super::landing::Landing;
use super::layout::{Layout, Payload};
use super::rules;
use parking_lot::Mutex;
use qmpi_sdk::{Call, Direction, Function, Traits, Transfer};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Each look at a buffer is a system call. So of one site's receives, this many are watched, and then one in this many.
const SAMPLING: u32 = 64;

/// One operation's buffers.
#[derive(Default)]
pub struct Operation {
    send: Option<Layout>,
    receive: Vec<Range<usize>>,
    /// MPI writes each byte of its receive buffer only once.
    lands_once: bool,
    active: Option<Active>,
}

/// What is kept from an operation's start to its completion.
struct Active {
    site: u32,
    /// That of [`Buffers`] when it started.
    generation: u32,
    checksum: Option<u64>,
    landing: Option<Landing>,
    /// Its receive is among the active ones.
    is_listed: bool,
}

struct ActiveReceive {
    end: usize,
    site: u32,
}

#[derive(Default)]
struct Receiving {
    /// By their first byte. None overlaps another.
    active: BTreeMap<usize, ActiveReceive>,
    /// How many each site has started.
    started: FxHashMap<u32, u32>,
}

pub struct Buffers {
    findings: &'static Findings,
    receiving: Mutex<Receiving>,
    has_active_receives: AtomicBool,
    /// It grows when calls have gone unseen that may have told the program that its buffers are free.
    generation: AtomicU32,
}

impl Operation {
    /// That of a call which is about to be passed on.
    pub fn of(call: &Call, transfer: &Transfer, datatypes: &Datatypes) -> Operation {
        let function = call.function();
        let [send, receive] = Direction::BOTH.map(|direction| Payload::of(call, transfer, direction, datatypes));
        let replaces = function.blocking() == Function::SENDRECV_REPLACE;
        Operation {
            send: send.filter(|_| !replaces).and_then(Layout::of),
            receive: receive.map(|payload| payload.sure_bytes()).unwrap_or_default(),
            lands_once: !function.is(Traits::COLLECTIVE | Traits::FILE_IO) || function.blocking() == Function::BCAST,
            active: None,
        }
    }

    pub fn is_watched(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.landing.is_some())
    }
}

impl Buffers {
    pub fn new(findings: &'static Findings) -> Buffers {
        Buffers { findings, receiving: Mutex::default(), has_active_receives: false.into(), generation: 0.into() }
    }

    pub fn generation(&self) -> u32 {
        self.generation.load(Relaxed)
    }

    /// Nothing more is said about the operations that are under way.
    pub fn forget_all(&self) {
        let mut receiving = self.receiving.lock();
        self.generation.fetch_add(1, Relaxed);
        receiving.active.clear();
    }

    /// Reports an overlap with an active receive, and returns whether there is one.
    fn report_overlap(&self, receiving: &Receiving, bytes: &[Range<usize>], site: u32, direction: Direction) -> bool {
        let overlapping = |bytes: &Range<usize>| {
            receiving.active.range(..bytes.end).next_back().filter(|(_, active)| active.end > bytes.start)
        };
        let Some((_, other)) = bytes.iter().find_map(overlapping) else { return false };
        let whose = if direction == Direction::Send { "send" } else { "receive" };
        let what = || format!("this {whose}'s buffer overlaps that of a receive that is still pending");
        self.findings.add(rules::OVERLAP.at(site).with(other.site), what);
        true
    }

    /// One direction of a call must keep clear of the pending receives.
    #[inline(always)]
    pub fn keep_clear(&self, call: &Call, transfer: &Transfer, direction: Direction, datatypes: &Datatypes, site: u32) {
        if self.has_active_receives.load(Relaxed) {
            self.compare_with_receives(call, transfer, direction, datatypes, site);
        }
    }

    #[inline(never)]
    fn compare_with_receives(
        &self,
        call: &Call,
        transfer: &Transfer,
        direction: Direction,
        datatypes: &Datatypes,
        site: u32,
    ) {
        if let Some(payload) = Payload::of(call, transfer, direction, datatypes) {
            self.report_overlap(&self.receiving.lock(), &payload.sure_bytes(), site, direction);
        }
    }

    /// The operation is about to start.
    pub fn start(&self, operation: &mut Operation, site: u32) {
        self.release(operation);
        let checksum = operation.send.as_ref().and_then(Layout::checksum);
        let mut active = Active { site, generation: self.generation(), checksum, landing: None, is_listed: false };
        if let Some(first) = operation.receive.first() {
            let mut receiving = self.receiving.lock();
            active.is_listed = !self.report_overlap(&receiving, &operation.receive, site, Direction::Receive);
            for bytes in operation.receive.iter().filter(|_| active.is_listed) {
                receiving.active.insert(bytes.start, ActiveReceive { end: bytes.end, site });
                self.has_active_receives.store(true, Relaxed);
            }
            let count = *receiving.started.entry(site).and_modify(|count| *count = count.wrapping_add(1)).or_default();
            drop(receiving);
            if active.is_listed && operation.lands_once && (count < SAMPLING || count.is_multiple_of(SAMPLING)) {
                active.landing = Landing::of(first);
            }
        }
        operation.active = Some(active);
    }

    /// Looks at the receive buffer of an operation that is under way.
    pub fn look(&self, operation: &mut Operation) {
        let Some(active) = operation.active.as_mut().filter(|active| active.generation == self.generation()) else {
            return;
        };
        if active.landing.take_if(Landing::has_changed_twice).is_some() {
            let what = || "the receive buffer was written to before the operation completed".into();
            self.findings.add(rules::RECEIVE_BUFFER.at(active.site), what);
        }
    }

    /// The operation has completed.
    pub fn settle(&self, operation: &mut Operation) {
        self.look(operation);
        if let Some(Active { site, generation, checksum: Some(before), .. }) = operation.active
            && generation == self.generation()
            && operation.send.as_ref().and_then(Layout::checksum).is_some_and(|now| now != before)
        {
            let what = || "the send buffer was changed before the operation completed".into();
            self.findings.add(rules::SEND_BUFFER.at(site), what);
        }
        self.release(operation);
    }

    /// Nothing more will be heard of the operation.
    pub fn release(&self, operation: &mut Operation) {
        if let Some(active) = operation.active.take().filter(|active| active.is_listed) {
            let mut receiving = self.receiving.lock();
            for bytes in operation.receive.iter().filter(|_| active.generation == self.generation()) {
                receiving.active.remove(&bytes.start);
            }
            self.has_active_receives.store(!receiving.active.is_empty(), Relaxed);
        }
    }
}
