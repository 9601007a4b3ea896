//! What a trace does while it is off: unless it is away, it counts the messages.

use super::Tracer;
use super::messages::{matched, received, sent};
use super::skipped::SkippedOperations;
use super::tags::Tag;
use crate::member::Member;
use parking_lot::Mutex;
use qmpi_records::cells::Flags;
use qmpi_records::events::{Event, Readers, RequestId};
use qmpi_sdk::{Call, Function, Kind, Traits, Transfer};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct WhileOff {
    trace: OnceLock<&'static Member>,
    skipped: Mutex<SkippedOperations>,
    may_hold_any: AtomicBool,
}

impl WhileOff {
    #[inline(always)]
    pub fn has_trace(&self) -> bool {
        self.trace.get().is_some()
    }

    #[inline(always)]
    pub fn is_away(&self) -> bool {
        self.trace.get().is_some_and(|trace| trace.is_away())
    }

    /// A trace that is on need not take the lock unless this holds.
    #[inline(always)]
    pub fn may_hold_any(&self) -> bool {
        self.may_hold_any.load(Relaxed)
    }
}

/// A call in progress that is only counted.
#[derive(Clone, Copy)]
pub struct Skipping;

/// Whether a function's operations meet those of another rank.
#[inline(always)]
pub fn has_partner(function: Function) -> bool {
    function.is(Traits::SENDS | Traits::RECEIVES | Traits::COLLECTIVE | Traits::STARTS)
}

/// Whether something is left to count when the function's request is started or completes.
pub fn follows_request_of(function: Function) -> bool {
    let receives_later = function.is(Traits::NONBLOCKING) && function.is(Traits::RECEIVES);
    receives_later || (function.is(Traits::PERSISTENT) && !function.is(Traits::COLLECTIVE))
}

impl Tracer {
    /// Says that what this instance of `trace` does not record will be counted.
    pub fn count_skipped_calls(&self, trace: &'static Member) {
        let _pinned = trace.cells.writer.pin();
        trace.cells.own.add_flags(Flags::SKIPS_COUNTED);
        self.while_off.trace.get_or_init(|| trace);
    }

    /// Works on the counts, and then writes them out if that is due.
    fn with_skipped<R>(&self, work: impl FnOnce(&mut SkippedOperations) -> R) -> Option<R> {
        self.state.with(|thread, _| {
            let mut skipped = self.while_off.skipped.lock();
            let result = work(&mut skipped);
            let is_on = self.while_off.trace.get().is_some_and(|trace| trace.is_on());
            if is_on || skipped.is_full() {
                let posted = if is_on { skipped.take_posted() } else { Vec::new() };
                for event in skipped.take_counts().into_iter().chain(posted) {
                    thread.events.write_rare(Readers::TRACE, event);
                }
            }
            self.while_off.may_hold_any.store(!is_on, Relaxed);
            result
        })
    }

    /// The program has switched the trace.
    pub fn note_switch(&self, is_on: bool, tick: u64) {
        if is_on {
            self.with_skipped(|_| {});
        }
        self.state.with(|thread, _| thread.events.write_rare(Readers::TRACE, Event::Switched { is_on, tick }));
    }

    /// The trace has gone away, so that counts no longer help.
    pub fn forget_skipped(&self) {
        *self.while_off.skipped.lock() = SkippedOperations::default();
    }

    /// Tags the persistent requests that were made while the members were away, before a call starts them.
    #[inline(always)]
    pub fn adopt_started(&self, call: &Call) {
        if self.while_off.trace.get().is_some_and(|trace| trace.has_been_off()) {
            self.adopt(call);
        }
    }

    #[inline(never)]
    fn adopt(&self, call: &Call) {
        for request in call.handles(Kind::Request).filter(|&request| self.tags.of_request(request).is_none()) {
            if let Some(id) = self.state.with(|thread, _| thread.events.new_request_id(&self.next_request_ids)) {
                self.tags.set_on_persistent(request, Tag { id, signature: 0, readers: Readers::TRACE });
            }
        }
    }

    /// Begins a call that [has a partner](has_partner).
    #[inline(never)]
    pub fn skip(&self, call: &Call) -> Skipping {
        let function = call.function();
        if let Some(Tag { id, readers, .. }) = self.tags.of_probed(call, function) {
            // The message is about to be counted, so its probe no longer holds a place for it.
            self.state.with(|thread, _| thread.events.write_rare(readers & Readers::TRACE, Event::Done(id)));
        }
        Skipping
    }

    fn skip_start(&self, transfer: &Transfer, request: RequestId) {
        self.with_skipped(|skipped| {
            if let Some(message) = sent(transfer, 0) {
                skipped.count_send(message);
            }
            skipped.start(request, received(transfer, 0));
        });
    }

    /// The id of the request that a call has made. If `check` has recorded the call, the request has its tag already.
    fn skipped_request(&self, call: &Call, tagged: Option<RequestId>) -> Option<RequestId> {
        if tagged.is_some() {
            return tagged;
        }
        let id = self.state.with(|thread, _| thread.events.new_request_id(&self.next_request_ids))?;
        self.follow_request(call, Tag { id, signature: 0, readers: Readers::TRACE });
        Some(id)
    }

    /// Counts what such a call has done, which has moved its data.
    #[inline(never)]
    pub fn leave_skipped(&self, call: &Call, tagged: Option<RequestId>, transfer: Option<&Transfer>) {
        let function = call.function();
        if function.is(Traits::COLLECTIVE) {
            // It has its number.
        } else if function.is(Traits::STARTS) {
            for (transfer, tag) in self.started(call) {
                self.skip_start(&transfer, tag.id);
            }
        } else if follows_request_of(function) {
            if let Some((id, transfer)) =
                self.skipped_request(call, tagged).zip(transfer).filter(|_| !self.while_off.is_away())
            {
                self.skip_start(transfer, id);
            }
        } else if let Some(transfer) = transfer {
            let (sent, received) = (sent(transfer, 0), matched(transfer));
            if sent.is_some() || received.is_some() {
                self.with_skipped(|skipped| {
                    if let Some(message) = sent {
                        skipped.count_send(message);
                    }
                    if let Some(message) = received {
                        skipped.count_receive(message);
                    }
                });
            }
        }
    }

    /// If the request was started while the trace was off, and it still is, counts its message and returns true.
    #[cold]
    pub(super) fn complete_skipped(&self, request: RequestId, transfer: &Transfer) -> bool {
        let complete = |skipped: &mut SkippedOperations| {
            let was_skipped = skipped.finish(request);
            if let Some(message) = matched(transfer).filter(|_| was_skipped) {
                skipped.count_receive(message);
            }
            was_skipped
        };
        self.with_skipped(complete).unwrap_or(false)
    }
}
