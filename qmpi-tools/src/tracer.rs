//! Writes calls and their messages as events, for `trace` and `check`.

use crate::messages::{matched, received, sent};
use crate::partitions::{PartitionedRequests, is_partitioned};
use crate::recorder::{Local, Recorder};
use crate::skipped::SkippedOperations;
use parking_lot::Mutex;
use qmpi_records::cells::Flags;
use qmpi_records::events::{BLOCKING, Collective, Event, RequestId, Sequence};
use qmpi_records::{EventWriter, RecordingTool, Writer, clock};
use qmpi_sdk::handles::{self, Key, Watcher};
use qmpi_sdk::{Call, Function, Handle, Kind, Operation, Result, Role, Setup, Traits, Transfer, Want, mpi, raw};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// How many request ids a thread takes at a time.
const ID_BATCH: u64 = 1024;
/// How many communicators a thread remembers having described. It describes any other again.
const DESCRIBED_COMMS: usize = 64;

/// What a request's attribute holds.
#[derive(Clone, Copy)]
struct RequestTag {
    id: RequestId,
    /// The text that describes the datatype, for each start of a persistent request.
    signature: u64,
}

impl RequestTag {
    const ID_BITS: u32 = 40;

    fn pack(self) -> usize {
        (self.id | self.signature << Self::ID_BITS) as usize
    }

    fn unpack(value: usize) -> RequestTag {
        RequestTag { id: value as u64 % (1 << Self::ID_BITS), signature: value as u64 >> Self::ID_BITS }
    }
}

/// One thread's events.
pub struct Events {
    stream: EventWriter,
    request_ids: Range<u64>,
    /// The ids of the communicators that have a `Member` event, each at its low bits.
    described_comms: [u64; DESCRIBED_COMMS],
}

/// What a tracer's threads share.
pub struct Shared {
    /// In bytes, for all events.
    limit: u64,
    next_request_id: AtomicU64,
    skipped: Mutex<SkippedOperations>,
    /// Whether `skipped` may hold anything, so that a trace which is on need not lock it.
    has_skipped: AtomicBool,
}

impl Events {
    fn new_request_id(&mut self, shared: &Shared) -> RequestId {
        if self.request_ids.is_empty() {
            let first = shared.next_request_id.fetch_add(ID_BATCH, Relaxed);
            self.request_ids = first..first + ID_BATCH;
        }
        self.request_ids.next().unwrap_or(BLOCKING)
    }

    /// Says which rank this process has in a communicator, unless that has been said. The export to OTF2 needs it.
    #[inline(always)]
    fn describe_comm(&mut self, writer: &Writer, id: u64, info: impl FnOnce() -> Option<raw::CommInfo>) {
        #[cold]
        #[inline(never)]
        fn write(stream: &mut EventWriter, writer: &Writer, info: Option<raw::CommInfo>) {
            if let Some(comm) = info.filter(|comm| comm.remote_size == 0) {
                stream.write(writer, Event::Member { comm: comm.id, rank: comm.rank as u64 });
            }
        }
        if id > raw::WORLD_COMM_ID
            && std::mem::replace(&mut self.described_comms[id as usize % DESCRIBED_COMMS], id) != id
        {
            write(&mut self.stream, writer, info());
        }
    }
}

impl Local for Events {
    type Site = ();
    type Shared = Shared;

    fn new(shared: &Shared, _: &Writer, thread: u64) -> Events {
        Events {
            stream: EventWriter::new(thread, shared.limit),
            request_ids: 0..0,
            described_comms: [0; DESCRIBED_COMMS],
        }
    }

    fn site(&mut self, _: &Writer, _: u32, _: Function) {}

    fn region_begins(&mut self, writer: &Writer, region: u32, tick: u64) {
        self.stream.write(writer, Event::RegionBegin { region: region.into(), tick });
    }

    fn region_ends(&mut self, writer: &Writer, tick: u64) {
        self.stream.write(writer, Event::RegionEnd { tick });
    }

    fn switched_on(recorder: &Recorder<Events>) {
        with_skipped(recorder, |_| {});
    }
}

/// Works on the counts of what is not recorded, and then writes them out if that is due.
fn with_skipped<R>(recorder: &Recorder<Events>, work: impl FnOnce(&mut SkippedOperations) -> R) -> Option<R> {
    recorder.with(|thread| {
        let mut skipped = recorder.shared.skipped.lock();
        let result = work(&mut skipped);
        let is_on = recorder.is_on();
        if is_on || skipped.is_full() {
            let posted = if is_on { skipped.take_posted() } else { Vec::new() };
            for event in skipped.take_counts().into_iter().chain(posted) {
                thread.local.stream.write(&recorder.writer, event);
            }
        }
        recorder.shared.has_skipped.store(!is_on, Relaxed);
        result
    })
}

/// How much of a call is recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Its beginning and its end are events.
    Events,
    /// It is only the thread's current call.
    CurrentCall,
    /// Recording is off, so its messages and collectives are only counted.
    Count,
}

/// The texts that describe a call's data, each as its id or 0.
#[derive(Clone, Copy, Default)]
pub struct Descriptions {
    /// The datatype that is sent, or a collective's.
    pub sent: u64,
    /// The datatype that is received.
    pub received: u64,
    /// A collective's operation.
    pub op: u64,
}

/// A call in progress.
#[derive(Clone, Copy)]
pub struct Traced {
    /// The call's site.
    pub site: u32,
    transfer: Option<Transfer>,
    descriptions: Descriptions,
    request: RequestId,
    detail: Detail,
}

/// One instance's events.
pub struct Tracer {
    /// Its records.
    pub recorder: Recorder<Events>,
    /// On a request its tag, and on a message the id under which its probe has taken it.
    key: OnceLock<Key>,
    partitioned: PartitionedRequests,
}

/// A receive whose buffer is too small has still taken its message.
#[inline(always)]
fn has_moved_data(error: i32) -> bool {
    error == 0 || mpi::error_name(error) == Some("MPI_ERR_TRUNCATE")
}

impl Tracer {
    /// Begins an instance's events. The tool declares the option `limit`.
    pub fn new(setup: &Setup, tool: RecordingTool) -> Result<Tracer> {
        let parse_size =
            |text: &str| parse_size::Config::new().with_binary().parse_size(text).or(Err("give a size, such as 10MiB"));
        let limit = setup.parse_with("limit", parse_size)?;
        setup.want(Want::Requests)?;
        let shared = Shared { limit, next_request_id: 1.into(), skipped: Mutex::default(), has_skipped: false.into() };
        Ok(Tracer {
            recorder: Recorder::new(setup, tool, shared)?,
            key: OnceLock::new(),
            partitioned: PartitionedRequests::default(),
        })
    }

    /// For `Tool::ready`.
    pub fn ready(&'static self) -> Result<()> {
        let key = Key::new(self)?;
        self.key.get_or_init(|| key);
        Ok(())
    }

    fn tag_of(&self, request: Handle) -> Option<RequestTag> {
        self.key.get()?.get(Kind::Request, request).ok()?.map(RequestTag::unpack)
    }

    #[inline]
    fn set_tag(&self, call: &Call, tag: RequestTag) {
        if let Some(key) = self.key.get() {
            // A call that MPI has done without us leaves no request to follow.
            let _ = key.set_on_request(call, tag.pack());
        }
    }

    /// Each operation that `MPI_Start` or `MPI_Startall` starts, with its request's tag.
    fn started<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = (Transfer, RequestTag)> + 'a {
        let operations = call.transfers().zip(call.handles(Kind::Request));
        operations.filter_map(|(transfer, request)| {
            self.tag_of(request).map(|tag| (self.partitioned.apart(tag.id, &transfer), tag))
        })
    }

    /// Gives the request that a call has made its tag.
    #[inline(always)]
    fn follow_request(&self, call: &Call, tag: RequestTag) {
        if is_partitioned(call.function())
            && let Some(transfer) = call.handles(Kind::Request).next().and_then(mpi::request_transfer)
        {
            self.partitioned.add(tag.id, &transfer);
        }
        self.set_tag(call, tag);
    }

    /// The id under which a matching probe has taken the message of an `MPI_Mrecv` or `MPI_Imrecv`, if it was recorded.
    #[inline(always)]
    fn probed_id(&self, call: &Call, function: Function) -> Option<RequestId> {
        let key = self.key.get().filter(|_| function.operation() == Operation::MatchedReceive)?;
        Some(key.get(Kind::Message, call.handles(Kind::Message).next()?).ok()?? as RequestId)
    }

    /// What follows a call that has succeeded in making a message or a communicator.
    #[inline(never)]
    fn follow_made(&self, call: &Call, request: RequestId) {
        if call.function().operation() == Operation::MatchingProbe {
            let has_found = call.values_of(Role::Flag).all(|flag| flag != 0);
            if let Some((key, mut message)) =
                self.key.get().zip(call.handles(Kind::Message).next().filter(|_| has_found))
            {
                // The message from no one carries no attribute, and has no place in any order.
                let _ = key.set(Kind::Message, &mut message, request as usize);
            }
        } else if let Some((Kind::Comm, comm)) = call.made().next() {
            let mut info = raw::CommInfo::default();
            // SAFETY: MPI has just made the communicator, and the call has not returned to the program.
            if unsafe { raw::qmpi_comm_read(comm, &mut info) } == raw::SUCCESS {
                self.recorder.with(|thread| thread.local.describe_comm(&self.recorder.writer, info.id, || Some(info)));
            }
        }
    }

    /// Records that a call begins.
    #[inline(always)]
    pub fn enter(&self, call: &Call, detail: Detail, descriptions: Descriptions) -> Option<Traced> {
        let function = call.function();
        let transfer = if function.is(Traits::MOVES_DATA | Traits::PROBES) { call.transfer(0) } else { None };
        let probed = self.probed_id(call, function);
        self.recorder.with(
            #[inline(always)]
            |thread| {
                let (site, tick) = (thread.site(&self.recorder, function, call.caller()).id, clock::ticks());
                thread.current_call.enter(site, function, call, transfer.as_ref(), tick);
                let events = &mut thread.local;
                if detail == Detail::Events {
                    events.stream.write(&self.recorder.writer, Event::Enter { site: site.into(), tick });
                }
                let needs_id = function.is(Traits::MAKES_REQUEST) || function.operation() == Operation::MatchingProbe;
                let request = match probed {
                    Some(id) => id,
                    None if needs_id => events.new_request_id(&self.recorder.shared),
                    None => BLOCKING,
                };
                if function.is(Traits::COLLECTIVE) {
                    self.enter_collective(events, call, request, descriptions);
                } else if let Some(transfer) = &transfer {
                    events.describe_comm(&self.recorder.writer, transfer.comm_id, || call.comm());
                }
                Traced { site, transfer, descriptions, request, detail }
            },
        )
    }

    /// A collective is written before it runs, because one that does not match may never return.
    #[inline(never)]
    fn enter_collective(&self, events: &mut Events, call: &Call, request: RequestId, descriptions: Descriptions) {
        let Some(comm) = call.comm() else { return };
        events.describe_comm(&self.recorder.writer, comm.id, || Some(comm));
        let transfer = call.transfer(0).unwrap_or(Transfer::none(call.function()));
        let collective = Collective {
            comm: comm.id,
            members: (comm.size + comm.remote_size) as u64,
            is_inter: comm.remote_size > 0,
            root: transfer.root,
            sent: transfer.sent as u64,
            received: transfer.received as u64,
            signature: descriptions.sent,
            op: descriptions.op,
        };
        let request = if call.function().is(Traits::NONBLOCKING) { request } else { BLOCKING };
        events.stream.write(&self.recorder.writer, Event::Collective(collective, request));
    }

    #[inline(always)]
    fn leave_blocking(
        &self,
        stream: &mut EventWriter,
        call: &Call,
        mut transfer: Transfer,
        probed: RequestId,
        descriptions: Descriptions,
    ) {
        let (function, writer) = (call.function(), &self.recorder.writer);
        if let Some(message) = sent(&transfer, descriptions.sent) {
            stream.write(writer, Event::Send(message, BLOCKING));
        }
        if function.is(Traits::RECEIVES | Traits::PROBES)
            && transfer.source != raw::RANK_NONE
            && call.received(&mut transfer)
            && let Some(message) = received(&transfer, descriptions.received)
        {
            if function.is(Traits::PROBES) {
                stream.write(writer, Event::Probe(message, probed));
            } else {
                stream.write(writer, Event::Receive(message, probed));
            }
        }
    }

    #[inline(never)]
    fn begin_operation(
        &self,
        stream: &mut EventWriter,
        transfer: &Transfer,
        request: RequestId,
        descriptions: Descriptions,
    ) {
        if let Some(message) = sent(transfer, descriptions.sent) {
            stream.write(&self.recorder.writer, Event::Send(message, request));
        }
        if let Some(message) = received(transfer, descriptions.received) {
            stream.write(&self.recorder.writer, Event::Post(message, request));
        }
    }

    #[inline(never)]
    fn leave_start_or_cancel(&self, stream: &mut EventWriter, call: &Call) {
        if call.function().is(Traits::STARTS) {
            for (transfer, RequestTag { id, signature }) in self.started(call) {
                self.begin_operation(
                    stream,
                    &transfer,
                    id,
                    Descriptions { sent: signature, received: signature, op: 0 },
                );
            }
        } else {
            for tag in call.handles(Kind::Request).filter_map(|request| self.tag_of(request)) {
                stream.write(&self.recorder.writer, Event::Cancel(tag.id));
            }
        }
    }

    /// Records what a call has done, and that it ends.
    #[inline(always)]
    pub fn leave(&self, call: &Call, traced: Traced, error: i32) {
        if traced.detail == Detail::Count {
            qmpi_sdk::table::hint::cold_path();
            return self.leave_skipped(call, traced.transfer, error);
        }
        let (function, writer, tick) = (call.function(), &self.recorder.writer, clock::ticks());
        let Traced { transfer, descriptions, request, detail, .. } = traced;
        let has_moved_data = has_moved_data(error);
        self.recorder.with(
            #[inline(always)]
            |thread| {
                let stream = &mut thread.local.stream;
                if !has_moved_data {
                    if detail == Detail::Events {
                        stream.write(writer, Event::Failed);
                    }
                } else if let Some(transfer) = transfer {
                    if !function.is(Traits::MAKES_REQUEST) {
                        let probed = if function.has(Role::Message) { request } else { BLOCKING };
                        self.leave_blocking(stream, call, transfer, probed, descriptions);
                    } else if error == 0 {
                        self.begin_operation(stream, &transfer, request, descriptions);
                    }
                } else if function.is(Traits::STARTS) || function == Function::CANCEL {
                    self.leave_start_or_cancel(stream, call);
                }
                if detail == Detail::Events {
                    stream.write(writer, Event::Leave { tick });
                }
                thread.current_call.leave(tick);
            },
        );
        if error == 0 && function.is(Traits::MAKES_REQUEST) {
            let signature = if function.is(Traits::SENDS) { descriptions.sent } else { descriptions.received };
            self.follow_request(call, RequestTag { id: request, signature });
        } else if error == 0 && (function.has(Role::NewComm) || function.operation() == Operation::MatchingProbe) {
            self.follow_made(call, request);
        }
    }

    /// Says that what is not recorded will be counted. Call it once, before any call is skipped.
    pub fn count_skipped_calls(&self) {
        self.recorder.writer.process.add_flags(Flags::SKIPS_COUNTED);
    }

    /// Begins a call while recording is off. It returns `None` for one that has no partner on another rank.
    #[inline(always)]
    pub fn skip(&self, call: &Call) -> Option<Traced> {
        let function = call.function();
        if !function.is(Traits::SENDS | Traits::RECEIVES | Traits::COLLECTIVE | Traits::STARTS) {
            return None;
        }
        if let Some(id) = self.probed_id(call, function) {
            // The message is about to be counted, so its probe no longer holds a place for it.
            self.recorder.with(|thread| thread.local.stream.write(&self.recorder.writer, Event::Done(id)));
        }
        let mut transfer = call.transfer(0);
        if function.is(Traits::COLLECTIVE) {
            let moved = transfer.unwrap_or(Transfer::none(function));
            transfer = call.comm().map(|comm| Transfer { comm_id: comm.id, ..moved });
        }
        Some(Traced {
            site: 0,
            transfer,
            descriptions: Descriptions::default(),
            request: BLOCKING,
            detail: Detail::Count,
        })
    }

    fn skip_start(&self, transfer: &Transfer, request: RequestId) {
        with_skipped(&self.recorder, |skipped| {
            if let Some(message) = sent(transfer, 0) {
                skipped.count_send(message);
            }
            skipped.start(request, received(transfer, 0));
        });
    }

    /// Counts what such a call has done.
    #[inline(never)]
    fn leave_skipped(&self, call: &Call, transfer: Option<Transfer>, error: i32) {
        let function = call.function();
        if let Some(transfer) = transfer.filter(|_| function.is(Traits::COLLECTIVE)) {
            // A failed call that moved nothing was refused for its arguments, and the other ranks never see it.
            if error == 0 || transfer.bytes() > 0 {
                with_skipped(&self.recorder, |skipped| skipped.count(Sequence::Collectives { comm: transfer.comm_id }));
            }
        } else if !has_moved_data(error) {
            // No message has been sent or taken.
        } else if function.is(Traits::STARTS) {
            for (transfer, tag) in self.started(call) {
                self.skip_start(&transfer, tag.id);
            }
        } else if function.is(Traits::PERSISTENT) || (function.is(Traits::NONBLOCKING) && function.is(Traits::RECEIVES))
        {
            let Some(id) = self.recorder.with(|thread| thread.local.new_request_id(&self.recorder.shared)) else {
                return;
            };
            self.follow_request(call, RequestTag { id, signature: 0 });
            if let Some(transfer) = &transfer {
                self.skip_start(transfer, id);
            }
        } else if let Some(mut transfer) = transfer {
            call.received(&mut transfer);
            let (sent, received) = (sent(&transfer, 0), matched(&transfer));
            if sent.is_some() || received.is_some() {
                with_skipped(&self.recorder, |skipped| {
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

    /// If the request was started while recording was off, and it still is, counts its message and returns true.
    #[cold]
    fn complete_skipped(&self, request: RequestId, transfer: &Transfer) -> bool {
        let complete = |skipped: &mut SkippedOperations| {
            let was_skipped = skipped.finish(request);
            if let Some(message) = matched(transfer).filter(|_| was_skipped) {
                skipped.count_receive(message);
            }
            was_skipped
        };
        with_skipped(&self.recorder, complete).unwrap_or(false)
    }
}

impl Watcher for Tracer {
    fn completed(&self, event: &handles::Event) {
        let Some(transfer) = event.transfer() else { return };
        let (request, writer) = (RequestTag::unpack(event.value()).id, &self.recorder.writer);
        let transfer = &self.partitioned.apart(request, transfer);
        if self.recorder.shared.has_skipped.load(Relaxed) && self.complete_skipped(request, transfer) {
            return;
        }
        self.recorder.with(|thread| {
            if let Some(message) = matched(transfer) {
                thread.local.stream.write(writer, Event::Receive(message, request));
            }
            // A receive whose message is not known stays open.
            if sent(transfer, 0).is_some() || received(transfer, 0).is_none() {
                thread.local.stream.write(writer, Event::Done(request));
            }
        });
    }

    fn deleted(&self, event: &handles::Event) {
        if event.transfer().is_some_and(|transfer| is_partitioned(transfer.function())) {
            self.partitioned.remove(RequestTag::unpack(event.value()).id);
        }
        // Nothing will complete a freed send. A freed receive may still take a message, so it stays open.
        let is_freed_send = event.reason() == handles::Reason::Freed
            && event.transfer().is_some_and(|transfer| received(transfer, 0).is_none());
        if is_freed_send {
            let request = RequestTag::unpack(event.value()).id;
            self.recorder.with(|thread| thread.local.stream.write(&self.recorder.writer, Event::Done(request)));
        }
    }
}
