//! Writes calls and their messages as events, once for `trace` and `check` together.

mod accesses;
mod meetings;
mod messages;
mod partitions;
mod skipped;
mod tags;
mod while_off;

use crate::current_call::outputs_shared_handle;
use crate::events::Events;
use crate::polling;
use crate::recorder::GroupState;
use crate::sites::SiteId;
use meetings::Meetings;
pub use meetings::{Numbered, may_meet, ranks_in_window};
use messages::{matched, received, sent};
use partitions::PartitionedRequests;
pub use partitions::is_partitioned;
use qmpi_records::events::{BLOCKING, Collective, Detail, Event, Meeting, Part, Readers, RequestId, WindowPart};
use qmpi_sdk::handles::{self, Key, Watcher};
use qmpi_sdk::{Call, Function, Handle, Kind, Result, Role, Traits, Transfer, mpi, raw};
use std::sync::atomic::AtomicU64;
use tags::{Tag, Tags};
use while_off::WhileOff;
pub use while_off::{Skipping, has_partner};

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

/// What is recorded of a call in progress, and for whom.
#[derive(Clone, Copy)]
pub struct Traced {
    /// They get its messages.
    readers: Readers,
    /// They also get its beginning and its end.
    framed: Readers,
    /// They know `request` from a matching probe.
    probed: Readers,
    descriptions: Descriptions,
    pub request: RequestId,
}

/// How a call has ended.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// It comes apart from the call, so that the compiler may know it.
    pub function: Function,
    pub error: i32,
    /// It has succeeded, or is a receive that has taken a message too long for its buffer.
    pub has_moved_data: bool,
    /// Its first operation.
    pub transfer: Option<Transfer>,
    /// The transfer has the true source, tag and size of a message that was received or found.
    pub has_received: bool,
    /// It is a `Test` or a nonblocking probe that has succeeded and has found nothing.
    pub is_empty_poll: bool,
}

pub struct Tracer {
    state: GroupState,
    tags: Tags,
    next_request_ids: AtomicU64,
    partitioned: PartitionedRequests,
    meetings: Meetings,
    while_off: WhileOff,
}

impl Tracer {
    pub fn new(state: GroupState) -> Result<&'static Tracer> {
        let tracer: &Tracer = Box::leak(Box::new(Tracer {
            state,
            tags: Tags::default(),
            next_request_ids: 1.into(),
            partitioned: PartitionedRequests::default(),
            meetings: Meetings::default(),
            while_off: WhileOff::default(),
        }));
        let key = Key::new(tracer)?;
        tracer.tags.key.get_or_init(|| key);
        Ok(tracer)
    }

    /// Each operation that `MPI_Start` or `MPI_Startall` starts, with its request's tag.
    fn started<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = (Transfer, Tag)> + 'a {
        let operations = call.transfers().zip(call.handles(Kind::Request));
        operations.filter_map(|(transfer, request)| {
            self.tags.of_request(request).map(|tag| (self.partitioned.apart(tag.id, &transfer), tag))
        })
    }

    /// Decides what to record of a call. `check` gets no frames of loops that poll, which would fill the disk.
    #[inline(always)]
    pub fn plan(&self, call: &Call, function: Function, readers: Readers, descriptions: Descriptions) -> Traced {
        let framed = if has_partner(function) || may_block(function) { readers } else { readers & Readers::TRACE };
        let probed = self.tags.of_probed(call, function);
        let (request, probed) = probed.map_or((BLOCKING, Readers::empty()), |tag| (tag.id, tag.readers));
        Traced { readers, framed, probed, descriptions, request }
    }

    /// Records that a call begins.
    #[inline(always)]
    pub fn enter(&self, events: &mut Events, call: &Call, entry: Entry, traced: &mut Traced) {
        let Entry { function, site, tick, transfer, numbered } = entry;
        if polling::is_poll(function) && traced.framed == Readers::TRACE {
            events.enter_poll(site.into(), tick);
        } else if !traced.framed.is_empty() {
            events.write(traced.framed, Event::Enter { site: site.into(), tick });
        }
        let needs_id = function.is(Traits::MAKES_REQUEST) || function.blocking() == Function::MPROBE;
        if needs_id && traced.request == BLOCKING {
            traced.request = events.new_request_id(&self.next_request_ids);
        }
        if function.is(Traits::COLLECTIVE) {
            enter_collective(events, call, transfer, numbered, *traced);
        } else if let Some(transfer) = transfer {
            events.describe_comm(transfer.comm_id, || call.comm());
        }
    }

    /// Gives a collective its place on its communicator, whether or not it is recorded.
    #[inline(never)]
    pub fn number_collective(&self, call: &Call) -> Option<Numbered> {
        self.meetings.number_collective(call)
    }

    #[cold]
    pub fn take_number_back(&self, numbered: Numbered) {
        self.meetings.take_number_back(numbered);
    }

    /// `check` reads only those that all members join.
    fn write_meetings(&self, meetings: impl IntoIterator<Item = Meeting>, traced: Option<&Traced>) {
        let Some(traced) = traced else { return };
        for meeting in meetings {
            let readers = if meeting.part == Part::Joins { traced.readers } else { traced.readers & Readers::TRACE };
            self.state.with(|thread, _| thread.events.write_rare(readers, Event::Meeting(meeting, traced.request)));
        }
    }

    /// For `check`: the messages that a blocking call is about to wait for. A trace that reads along passes over them, which
    /// takes less room than a change of readers.
    #[inline(always)]
    pub fn announce(&self, function: Function, transfer: &Transfer, traced: &Traced) {
        let transfer = &Transfer { function: function.0.into(), ..*transfer };
        self.state.with(
            #[inline(always)]
            |thread, _| {
                if let Some(message) = sent(transfer, traced.descriptions.sent) {
                    thread.events.write(traced.readers, Event::Sending(message));
                }
                if let Some(message) = received(transfer, traced.descriptions.received) {
                    thread.events.write(traced.readers, Event::Receiving(message));
                }
            },
        );
    }

    pub fn write_details(&self, details: Vec<Detail>) {
        if !details.is_empty() {
            let write = |events: &mut Events| {
                details.into_iter().for_each(|detail| events.write_rare(Readers::CHECK, Event::Detail(detail)))
            };
            self.state.with(|thread, _| write(&mut thread.events));
        }
    }

    /// The id under which `check` knows a request, or [`BLOCKING`] if it does not.
    pub fn id_of(&self, request: Handle) -> RequestId {
        self.tags.of_request(request).filter(|tag| tag.readers.contains(Readers::CHECK)).map_or(BLOCKING, |tag| tag.id)
    }

    /// This process's part in the window that a call is making, and how many ranks that has.
    pub fn window_being_made(&self, call: &Call) -> Option<(WindowPart, u32)> {
        self.meetings.window_being_made(call)
    }

    /// For a call that [may meet](may_meet) other ranks, once it has been entered.
    #[inline(never)]
    pub fn meet_before(&self, call: &Call, traced: Option<Traced>) {
        self.write_meetings(self.meetings.before(call), traced.as_ref());
    }

    /// For such a call that has succeeded, before it is left.
    #[inline(never)]
    pub fn meet_after(&self, call: &Call, traced: Option<Traced>) {
        self.write_meetings(self.meetings.after(call), traced.as_ref());
    }

    #[inline(never)]
    fn leave_start_or_cancel(&self, events: &mut Events, call: &Call, readers: Readers) {
        if call.function().is(Traits::STARTS) {
            for (transfer, Tag { id, signature, readers: tagged }) in self.started(call) {
                let descriptions = Descriptions { sent: signature, received: signature, op: 0 };
                begin_operation(events, readers & tagged, transfer, id, descriptions);
            }
        } else {
            for tag in call.handles(Kind::Request).filter_map(|request| self.tags.of_request(request)) {
                events.write_rare(readers & tag.readers, Event::Cancel(tag.id));
            }
        }
    }

    /// Records what a call has done, and that it ends.
    #[inline(always)]
    pub fn leave(&self, events: &mut Events, call: &Call, traced: &Traced, outcome: Outcome, site: SiteId, tick: u64) {
        let (function, Traced { readers, framed, request, descriptions, .. }) = (outcome.function, *traced);
        if !outcome.has_moved_data {
            events.write_rare(framed, Event::Failed);
        } else if let Some(transfer) = &outcome.transfer {
            if function.is(Traits::ONE_SIDED | Traits::FILE_IO) {
                if let Some(access) = accesses::access(call, *transfer) {
                    events.write_rare(readers & Readers::TRACE, Event::Access(access, request));
                }
            } else if !function.is(Traits::MAKES_REQUEST) {
                leave_blocking(events, function, traced, transfer, outcome.has_received);
            } else if outcome.error == 0 {
                begin_operation(events, readers, *transfer, request, descriptions);
            }
        } else if function.is(Traits::STARTS) || function == Function::CANCEL {
            self.leave_start_or_cancel(events, call, readers);
        } else if accesses::synchronises(function)
            && let Some(event) = accesses::synchronised(call)
        {
            events.write_rare(readers & Readers::TRACE, event);
        }
        if outcome.is_empty_poll && framed == Readers::TRACE {
            events.leave_empty_poll(site.into(), tick);
        } else if !framed.is_empty() {
            events.write(framed, Event::Leave { tick });
        }
    }

    /// Gives the request that a call has made its tag.
    #[inline(always)]
    fn follow_request(&self, call: &Call, tag: Tag) {
        if is_partitioned(call.function())
            && let Some(transfer) = call.handles(Kind::Request).next().and_then(mpi::request_transfer)
        {
            self.partitioned.add(tag.id, &transfer);
        }
        self.tags.set_on_request(call, tag);
    }

    /// After a recorded call has succeeded, tags the request or the message that it has made.
    #[inline(always)]
    pub fn follow(&self, call: &Call, function: Function, traced: Traced, skipping: Option<Skipping>) {
        let Traced { request: id, descriptions, mut readers, .. } = traced;
        if function.is(Traits::MAKES_REQUEST) {
            let signature = if function.is(Traits::SENDS) { descriptions.sent } else { descriptions.received };
            let may_start_later = function.is(Traits::PERSISTENT) && self.while_off.has_trace();
            if (skipping.is_some() || may_start_later) && while_off::follows_request_of(function) {
                readers |= Readers::TRACE;
            }
            self.follow_request(call, Tag { id, signature, readers });
        } else if function.blocking() == Function::MPROBE && call.values_of(Role::Flag).all(|flag| flag != 0) {
            self.tags.set_on_message(call, Tag { id, signature: 0, readers });
        }
    }

    /// Describes the communicator, window or file that a call has made. That is done even while recording is off,
    /// because later events may name it.
    #[inline(never)]
    pub fn describe_made(&self, call: &Call) {
        let mut info = raw::CommInfo::default();
        match call.made().next() {
            // SAFETY: MPI has just made the communicator, and the call has not returned to the program.
            Some((Kind::Comm, comm)) if unsafe { raw::qmpi_comm_read(comm, &mut info) } == raw::SUCCESS => {
                self.state.with(|thread, _| thread.events.describe_comm(info.id, || Some(info)));
            }
            Some((Kind::Win | Kind::File, handle)) if self.state.log.readers().contains(Readers::TRACE) => {
                self.state.with(|thread, _| {
                    if let Some(comm) = call.comm() {
                        thread.events.describe_comm(comm.id, || Some(comm));
                    }
                    thread.events.describe(Readers::TRACE, accesses::opened(call, handle, &self.state.recorder.writer));
                });
            }
            _ => {}
        }
    }
}

/// Whether a function without a message of its own may wait for other ranks, or reaches their memory.
#[inline(always)]
fn may_block(function: Function) -> bool {
    use Function as F;
    matches!(function, F::WAIT | F::WAITALL | F::WAITANY | F::WAITSOME | F::PROBE | F::MPROBE | F::WIN_WAIT)
        || function.is(Traits::ONE_SIDED)
        || meetings::is_collective_on_handle(function)
        || (function.is(Traits::MAKES) && outputs_shared_handle(function))
}

/// What each start of the persistent request that a call makes will move.
pub fn transfer_of_starts(call: &Call) -> Option<Transfer> {
    let (function, blocking) = (call.function(), call.function().blocking());
    if !function.is(Traits::PERSISTENT) || function.has(Role::Partitions) {
        return None;
    }
    // SAFETY: the copy is only looked at, and the blocking function's inputs are the first of the persistent one's.
    let mut started = unsafe { call.copy() };
    started.raw_mut().function = blocking;
    started.transfer(0)
}

/// Whether the members count or describe a function's calls even while they are away.
pub fn is_followed_while_away(function: Function) -> bool {
    let frees_shared = || {
        function.parameter(Role::Freed).is_some_and(|freed| matches!(freed.kind, Kind::Comm | Kind::Win | Kind::File))
    };
    function.is(Traits::COLLECTIVE)
        || is_partitioned(function)
        || meetings::is_counted(function)
        || outputs_shared_handle(function)
        || frees_shared()
}

/// Whether [`Tracer::describe_made`] has anything to say about a function. The copy of `MPI_Comm_idup` is not ready yet.
#[inline(always)]
pub fn makes_described(function: Function) -> bool {
    function.is(Traits::MAKES) && !function.is(Traits::MAKES_REQUEST) && outputs_shared_handle(function)
}

/// Where and when a call begins. The function comes apart from the call, so that the compiler may know it.
#[derive(Clone, Copy)]
pub struct Entry {
    pub function: Function,
    pub site: SiteId,
    pub tick: u64,
    pub transfer: Option<Transfer>,
    pub numbered: Option<Numbered>,
}

/// A collective is written before it runs, because one that does not match may never return.
#[inline(never)]
fn enter_collective(
    events: &mut Events,
    call: &Call,
    transfer: Option<Transfer>,
    numbered: Option<Numbered>,
    traced: Traced,
) {
    let Some(comm) = call.comm() else { return };
    events.describe_comm(comm.id, || Some(comm));
    let transfer = transfer.unwrap_or(Transfer::none(call.function()));
    let collective = Collective {
        comm: comm.id,
        members: (comm.size + comm.remote_size) as u64,
        is_inter: comm.remote_size > 0,
        root: transfer.root,
        sent: transfer.sent as u64,
        received: transfer.received as u64,
        signature: traced.descriptions.sent,
        op: traced.descriptions.op,
        number: numbered.map_or(0, |numbered| numbered.number),
    };
    let request = if call.function().is(Traits::NONBLOCKING) { traced.request } else { BLOCKING };
    // Making a persistent collective moves nothing, but its members must agree on what its starts will.
    let of_starts = traced.readers.contains(Readers::CHECK).then(|| transfer_of_starts(call)).flatten();
    if let Some(Transfer { root, sent, received, .. }) = of_starts {
        let started = Collective { root, sent: sent as u64, received: received as u64, ..collective };
        events.write_rare(Readers::CHECK, Event::Collective(started, request));
        events.write_rare(traced.readers - Readers::CHECK, Event::Collective(collective, request));
    } else {
        events.write(traced.readers, Event::Collective(collective, request));
    }
}

#[inline(always)]
fn leave_blocking(events: &mut Events, function: Function, traced: &Traced, transfer: &Transfer, has_received: bool) {
    let Traced { readers, probed, descriptions, request, .. } = *traced;
    if let Some(message) = sent(transfer, descriptions.sent) {
        events.write(readers, Event::Send(message, BLOCKING));
    }
    let Some(message) = received(transfer, descriptions.received).filter(|_| has_received) else { return };
    if function.is(Traits::PROBES) {
        events.write_rare(readers, Event::Probe(message, request));
    } else if function.has(Role::Message) {
        events.write_rare(readers & probed, Event::Receive(message, request));
        events.write_rare(readers - probed, Event::Receive(message, BLOCKING));
    } else {
        events.write(readers, Event::Receive(message, BLOCKING));
    }
}

#[inline(always)]
fn begin_operation(
    events: &mut Events,
    readers: Readers,
    transfer: Transfer,
    request: RequestId,
    descriptions: Descriptions,
) {
    if let Some(message) = sent(&transfer, descriptions.sent) {
        events.write(readers, Event::Send(message, request));
    }
    if let Some(message) = received(&transfer, descriptions.received) {
        events.write(readers, Event::Post(message, request));
    }
}

impl Watcher for Tracer {
    fn completed(&self, event: &handles::Event) {
        let (Some(transfer), Tag { id, mut readers, .. }) = (event.transfer(), Tag::unpack(event.value())) else {
            return;
        };
        let transfer = &self.partitioned.apart(id, transfer);
        if self.while_off.is_away() || (self.while_off.may_hold_any() && self.complete_skipped(id, transfer)) {
            readers.remove(Readers::TRACE);
        }
        self.state.with(|thread, _| {
            if let Some(message) = matched(transfer) {
                thread.events.write(readers, Event::Receive(message, id));
            }
            // A receive whose message is not known stays open.
            if sent(transfer, 0).is_some() || received(transfer, 0).is_none() {
                thread.events.write(readers, Event::Done(id));
            }
        });
    }

    fn deleted(&self, event: &handles::Event) {
        let (Some(transfer), Tag { id, readers, .. }) = (event.transfer(), Tag::unpack(event.value())) else { return };
        if is_partitioned(transfer.function()) {
            self.partitioned.remove(id);
        }
        // Nothing will complete a freed send. A freed receive may still take a message, so it stays open.
        if event.reason() == handles::Reason::Freed && received(transfer, 0).is_none() {
            self.state.with(|thread, _| thread.events.write_rare(readers, Event::Done(id)));
        }
    }
}
