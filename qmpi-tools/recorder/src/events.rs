//! One thread's events, which `trace` and `check` both read.

use crate::member::Member;
use qmpi_records::events::{BLOCKING, Event, Readers, RequestId};
use qmpi_records::{EventLog, EventWriter};
use qmpi_sdk::raw;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many request ids a thread takes at a time.
const ID_BATCH: u64 = 1024;
/// How many communicators a thread remembers having described. It describes any other again.
const DESCRIBED_COMMS: usize = 64;

pub struct Events {
    stream: EventWriter<'static>,
    log: &'static EventLog<'static>,
    request_ids: Range<u64>,
    /// The ids of the communicators that have a `Member` event, each at its low bits.
    described_comms: [u64; DESCRIBED_COMMS],
}

impl Events {
    pub fn new(log: &'static EventLog, thread: u64) -> Events {
        Events { stream: EventWriter::new(log, thread), log, request_ids: 0..0, described_comms: [0; DESCRIBED_COMMS] }
    }

    #[inline(always)]
    pub fn write(&mut self, readers: Readers, event: Event) {
        self.stream.write(readers, event);
    }

    /// `write` for an event that is too rare to have its own copy of the encoder.
    #[inline(never)]
    pub fn write_rare(&mut self, readers: Readers, event: Event) {
        self.stream.write(readers, event);
    }

    #[inline(always)]
    pub fn enter_poll(&mut self, site: u64, tick: u64) {
        self.stream.enter_poll(site, tick);
    }

    #[inline(always)]
    pub fn leave_empty_poll(&mut self, site: u64, tick: u64) {
        self.stream.leave_empty_poll(site, tick);
    }

    /// `write` for an event that later ones refer to.
    #[inline(never)]
    pub fn describe(&mut self, readers: Readers, event: Event) {
        self.stream.describe(readers, event);
    }

    /// A trace that is away for hours must not fill its limit with regions.
    pub fn begin_region(&mut self, trace: &Member, region: u32, tick: u64) {
        if trace.is_away() {
            self.stream.begin_region_lazily(region.into(), tick);
        } else {
            self.stream.begin_region(region.into(), tick);
        }
    }

    pub fn end_region(&mut self, tick: u64) {
        self.stream.end_region(tick);
    }

    /// `next_batch` is shared by all threads.
    pub fn new_request_id(&mut self, next_batch: &AtomicU64) -> RequestId {
        if self.request_ids.is_empty() {
            let first = next_batch.fetch_add(ID_BATCH, Relaxed);
            self.request_ids = first..first + ID_BATCH;
        }
        self.request_ids.next().unwrap_or(BLOCKING)
    }

    #[cold]
    #[inline(never)]
    fn write_member(&mut self, info: Option<raw::CommInfo>) {
        if let Some(comm) = info.filter(|comm| comm.remote_size == 0) {
            let member = Event::Member { comm: comm.id, rank: comm.rank as u64, size: comm.size as u64 };
            self.describe(self.log.readers(), member);
        }
    }

    /// Says which rank this process has in a communicator, unless that has been said. The export to OTF2 needs it.
    #[inline(always)]
    pub fn describe_comm(&mut self, id: u64, info: impl FnOnce() -> Option<raw::CommInfo>) {
        if id > raw::WORLD_COMM_ID
            && std::mem::replace(&mut self.described_comms[id as usize % DESCRIBED_COMMS], id) != id
        {
            self.write_member(info());
        }
    }
}
