//! Send buffers that change while in flight, and receive buffers that overlap.

use super::findings::{Fault, Findings};
use super::layout::{Layout, Payload};
use parking_lot::Mutex;
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Direction, Function, Kind, Result, Role, Traits, mpi, raw};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

/// They can tell the program that a request is complete, and its buffer free, without ending it.
pub const PEEKS: [Function; 4] = [
    Function::REQUEST_GET_STATUS,
    Function::REQUEST_GET_STATUS_ALL,
    Function::REQUEST_GET_STATUS_ANY,
    Function::REQUEST_GET_STATUS_SOME,
];

/// What a request's attribute points to.
struct Pending {
    send: Option<Layout>,
    receive: Option<Range<usize>>,
    /// The call that started it, while it is active.
    site: u32,
    checksum: Option<u64>,
    /// Its receive is among the active ones.
    is_listed: bool,
}

struct ActiveReceive {
    end: usize,
    site: u32,
}

/// The active receives by their first byte. None overlaps another.
type ActiveReceives = BTreeMap<usize, ActiveReceive>;

pub struct Buffers {
    findings: &'static Findings,
    key: OnceLock<Key>,
    receiving: Mutex<ActiveReceives>,
}

/// Whether the call has told the program that requests are complete, without ending them.
fn has_peeked(call: &Call) -> bool {
    let says_yes = |role| call.values_of(role).any(|answer| answer != 0);
    PEEKS.contains(&call.function()) && (says_yes(Role::Flag) || says_yes(Role::CompletedCount))
}

impl Buffers {
    pub fn new(findings: &'static Findings) -> Result<&'static Buffers> {
        let buffers: &Buffers =
            Box::leak(Box::new(Buffers { findings, key: OnceLock::new(), receiving: Mutex::default() }));
        let key = Key::new(buffers)?;
        buffers.key.get_or_init(|| key);
        Ok(buffers)
    }

    /// Reports an overlap with an active receive, and returns whether there is one.
    fn report_overlap(&self, receiving: &ActiveReceives, bytes: &Range<usize>, site: u32) -> bool {
        let last_before_end = receiving.range(..bytes.end).next_back().map(|(_, active)| active);
        let Some(other) = last_before_end.filter(|active| active.end > bytes.start) else { return false };
        let fault = Fault { kind: "overlap", site, other: Some(other.site) };
        self.findings.add(fault, "this receive's buffer overlaps that of a receive that is still pending");
        true
    }

    fn activate(&self, pending: &mut Pending, site: u32) {
        pending.site = site;
        pending.checksum = pending.send.as_ref().and_then(Layout::checksum);
        if let Some(bytes) = &pending.receive {
            let mut receiving = self.receiving.lock();
            pending.is_listed = !self.report_overlap(&receiving, bytes, site);
            if pending.is_listed {
                receiving.insert(bytes.start, ActiveReceive { end: bytes.end, site });
            }
        }
    }

    fn settle(&self, pending: &mut Pending) {
        if let Some(before) = pending.checksum.take()
            && pending.send.as_ref().and_then(Layout::checksum).is_some_and(|now| now != before)
        {
            let fault = Fault { kind: "buffer-changed", site: pending.site, other: None };
            self.findings.add(fault, "the send buffer was changed before the request completed");
        }
        self.release(pending);
    }

    fn release(&self, pending: &mut Pending) {
        if let Some(bytes) = pending.receive.as_ref().filter(|_| pending.is_listed) {
            self.receiving.lock().remove(&bytes.start);
        }
        pending.is_listed = false;
    }

    /// A blocking receive's buffer must be free of the pending ones.
    pub fn before(&self, call: &Call, site: u32) {
        if !call.function().is(Traits::MAKES_REQUEST)
            && let Some(payload) = Payload::of(call, Direction::Receive)
            && call.transfer(0).is_some_and(|transfer| transfer.source != raw::RANK_NONE)
            // SAFETY: the program is about to pass the datatype to MPI.
            && let Some(layout) = unsafe { Layout::of(payload) }
        {
            self.report_overlap(&self.receiving.lock(), &layout.sure_bytes(), site);
        }
    }

    /// What to keep for the request of a point-to-point call that has just made it.
    fn new_pending(call: &Call, site: u32) -> Option<Pending> {
        let transfer = mpi::request_transfer(call.handles(Kind::Request).next()?)?;
        let is_sent_buffer_kept = call.function().blocking() != Function::SENDRECV_REPLACE;
        let send = Payload::of(call, Direction::Send)
            .filter(|_| transfer.destination != raw::RANK_NONE && is_sent_buffer_kept);
        let receive = Payload::of(call, Direction::Receive).filter(|_| transfer.source != raw::RANK_NONE);
        // SAFETY: MPI has just accepted both datatypes, and the call has not returned to the program.
        let (send, receive) = unsafe {
            (send.and_then(|send| Layout::for_checksums(send)), receive.and_then(|receive| Layout::of(receive)))
        };
        Some(Pending {
            send,
            receive: receive.map(|layout| layout.sure_bytes()),
            site,
            checksum: None,
            is_listed: false,
        })
    }

    /// After a call has succeeded.
    pub fn after(&self, call: &Call, site: u32) {
        let (Some(key), function) = (self.key.get(), call.function()) else { return };
        if function.is(Traits::STARTS) || has_peeked(call) {
            for pending in call.handles(Kind::Request).filter_map(|request| key.get(Kind::Request, request).ok()?) {
                // SAFETY: the attribute is our box, and only one thread at a time may use a request.
                let pending = unsafe { &mut *(pending as *mut Pending) };
                if function.is(Traits::STARTS) { self.activate(pending, site) } else { self.settle(pending) }
            }
        } else if function.is(Traits::MAKES_REQUEST)
            && function.is(Traits::SENDS | Traits::RECEIVES)
            && let Some(mut pending) = Self::new_pending(call, site)
        {
            if function.is(Traits::NONBLOCKING) {
                self.activate(&mut pending, site);
            }
            // It fails only for a null request, which a successful call does not make.
            let _ = key.set_on_request(call, Box::into_raw(Box::new(pending)) as usize);
        }
    }
}

impl Watcher for Buffers {
    fn completed(&self, event: &Event) {
        // SAFETY: the attribute is our box, and only the thread that completes the request is using it.
        self.settle(unsafe { &mut *(event.value() as *mut Pending) });
    }

    fn deleted(&self, event: &Event) {
        // SAFETY: the attribute is our box, and this is its end.
        self.release(&mut *unsafe { Box::from_raw(event.value() as *mut Pending) });
    }
}
