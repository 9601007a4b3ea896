//! Writes calls and their messages as events, for `trace` and `check`.

use crate::{Local, Recorder};
use qmpi_records::events::{Collective, Event, EventWriter, Message};
use qmpi_records::{Writer, clock};
use qmpi_sdk::handles::{self, Key, Watcher};
use qmpi_sdk::{Call, Function, Kind, Result, Setup, Traits, Transfer, Want, raw};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A request's attribute holds its id, and above that the signature that a persistent one starts with.
const ID_BITS: u32 = 40;

pub struct Events {
    stream: EventWriter,
    request_ids: Range<u64>,
}

impl Local for Events {
    type Site = ();
    /// The cap, in bytes.
    type Settings = u64;

    fn new(&cap: &u64, _: &Writer, thread: u64) -> Events {
        Events { stream: EventWriter::new(thread, cap), request_ids: 0..0 }
    }

    fn site(&mut self, _: &Writer, _: u32, _: Function) {}

    fn region(&mut self, writer: &Writer, entered: Option<u32>, tick: u64) {
        self.stream.write(
            writer,
            entered.map_or(Event::RegionEnd { tick }, |region| Event::RegionBegin { region: region.into(), tick }),
        );
    }
}

pub struct Tracer {
    pub recorder: Recorder<Events>,
    key: OnceLock<Key>,
    next_request_id: AtomicU64,
}

/// A call in progress.
#[derive(Clone, Copy)]
pub struct Traced {
    pub site: u32,
    pub transfer: Option<Transfer>,
    /// The texts that describe the datatypes sent and received, or 0.
    pub signatures: [u64; 2],
    request: u64,
    has_events: bool,
}

#[inline(always)]
fn sent(transfer: &Transfer, signature: u64) -> Option<Message> {
    let Transfer { destination: peer, send_tag: tag, comm_id: comm, .. } = *transfer;
    (peer != raw::RANK_NONE && transfer.function().is(Traits::SENDS)).then_some(Message {
        peer,
        tag,
        comm,
        bytes: transfer.sent as u64,
        signature,
    })
}

#[inline(always)]
fn received(transfer: &Transfer, signature: u64) -> Option<Message> {
    let Transfer { source: peer, receive_tag: tag, comm_id: comm, .. } = *transfer;
    (peer != raw::RANK_NONE && transfer.function().is(Traits::RECEIVES | Traits::PROBES)).then_some(Message {
        peer,
        tag,
        comm,
        bytes: transfer.received as u64,
        signature,
    })
}

impl Tracer {
    /// The tool declares the option `limit`.
    pub fn new(setup: &Setup, tool: &str) -> Result<Tracer> {
        let cap = setup.parse_with("limit", |text| {
            parse_size::Config::new().with_binary().parse_size(text).or(Err("give a size, such as 10MiB"))
        })?;
        setup.want(Want::Requests)?;
        Ok(Tracer { recorder: Recorder::new(setup, tool, cap)?, key: OnceLock::new(), next_request_id: 1.into() })
    }

    pub fn ready(&'static self) -> Result<()> {
        Key::new(self).map(|key| _ = self.key.set(key))
    }

    /// Without `has_events`, the call only moves the thread's standing. `signatures` are those of a collective.
    #[inline(always)]
    pub fn enter(&self, call: &Call, has_events: bool, signatures: [u64; 2]) -> Option<Traced> {
        let (function, writer) = (call.function(), &self.recorder.writer);
        let transfer = if function.is(Traits::MOVES_DATA | Traits::PROBES) { call.transfer(0) } else { None };
        self.recorder.with(
            #[inline(always)]
            |thread| {
                let (site, tick) = (thread.site(&self.recorder, function, call.caller()).id, clock::ticks());
                thread.standing.enter(site, function, call, transfer.as_ref(), tick);
                let events = &mut thread.local;
                let mut traced = Traced { site, transfer, signatures, request: 0, has_events };
                if has_events {
                    events.stream.write(writer, Event::Enter { site: site.into(), tick });
                }
                if function.is(Traits::NONBLOCKING | Traits::PERSISTENT | Traits::COLLECTIVE) {
                    traced.request = self.enter_rare(events, call, signatures);
                }
                traced
            },
        )
    }

    /// A collective is written before it runs, because one that does not match may never return.
    /// Returns the id for the call's request, or 0.
    #[inline(never)]
    fn enter_rare(&self, events: &mut Events, call: &Call, signatures: [u64; 2]) -> u64 {
        let (function, writer, mut request) = (call.function(), &self.recorder.writer, 0);
        if function.is(Traits::NONBLOCKING | Traits::PERSISTENT) {
            if events.request_ids.is_empty() {
                let first = self.next_request_id.fetch_add(1024, Relaxed);
                events.request_ids = first..first + 1024;
            }
            request = events.request_ids.next().unwrap_or(0);
        }
        if let Some(comm) = function.is(Traits::COLLECTIVE).then(|| call.comm()).flatten() {
            let transfer = call.transfer(0).unwrap_or(Transfer::none(function));
            let collective = Collective {
                comm: comm.id,
                members: (comm.size + comm.remote_size) as u64,
                is_inter: comm.remote_size > 0,
                root: transfer.root,
                sent: transfer.sent as u64,
                received: transfer.received as u64,
                signature: signatures[0],
                op: signatures[1],
            };
            events.stream.write(
                writer,
                Event::Collective(collective, if function.is(Traits::NONBLOCKING) { request } else { 0 }),
            );
        }
        request
    }

    #[inline(always)]
    pub fn leave(&self, call: &Call, mut traced: Traced, error: i32) {
        let (function, writer, tick) = (call.function(), &self.recorder.writer, clock::ticks());
        // A receive that was too small has still taken its message.
        let has_moved = error == 0 || qmpi_sdk::mpi::error_name(error) == Some("MPI_ERR_TRUNCATE");
        self.recorder.with(
            #[inline(always)]
            |thread| {
                let stream = &mut thread.local.stream;
                match traced.transfer.as_mut() {
                    _ if !has_moved && traced.has_events => stream.write(writer, Event::Failed),
                    Some(transfer) if has_moved && traced.request == 0 => {
                        if let Some(message) = sent(transfer, traced.signatures[0]) {
                            stream.write(writer, Event::Send(message, 0));
                        }
                        if function.is(Traits::RECEIVES | Traits::PROBES)
                            && transfer.source != raw::RANK_NONE
                            && call.received(transfer)
                            && let Some(message) = received(transfer, traced.signatures[1])
                        {
                            match function.is(Traits::PROBES) {
                                true => stream.write(writer, Event::Probe(message, 0)),
                                false => stream.write(writer, Event::Receive(message, 0)),
                            }
                        }
                    }
                    _ if error == 0
                        && (traced.request != 0 || function.is(Traits::STARTS) || function == Function::CANCEL) =>
                    {
                        self.leave_requests(stream, call, traced.request, traced.signatures);
                    }
                    _ => {}
                }
                if traced.has_events {
                    stream.write(writer, Event::Leave { tick });
                }
                thread.standing.leave(tick);
            },
        );
        if let Some(key) = self.key.get().filter(|_| error == 0 && traced.request != 0) {
            let signature = if function.is(Traits::SENDS) { traced.signatures[0] } else { traced.signatures[1] };
            // A call that MPI has done without us leaves no request to follow.
            let _ = key.set_on_request(call, (traced.request | signature << ID_BITS) as usize);
        }
    }

    #[inline(never)]
    fn leave_requests(&self, stream: &mut EventWriter, call: &Call, request: u64, signatures: [u64; 2]) {
        let writer = &self.recorder.writer;
        let mut begin = |transfer: &Transfer, request: u64, signatures: [u64; 2]| {
            let events = [
                sent(transfer, signatures[0]).map(|m| Event::Send(m, request)),
                received(transfer, signatures[1]).map(|m| Event::Post(m, request)),
            ];
            events.into_iter().flatten().for_each(|event| stream.write(writer, event));
        };
        let values = call.handles(Kind::Request).map(|request| self.key.get()?.get(Kind::Request, request).ok()?);
        if call.function().is(Traits::STARTS) {
            for (transfer, value) in
                call.transfers().zip(values).filter_map(|(transfer, value)| Some((transfer, value? as u64)))
            {
                begin(&transfer, value % (1 << ID_BITS), [value >> ID_BITS; 2]);
            }
        } else if call.function() == Function::CANCEL {
            values.flatten().for_each(|value| stream.write(writer, Event::Cancel(value as u64 % (1 << ID_BITS))));
        } else if let Some(transfer) = call.transfer(0) {
            begin(&transfer, request, signatures);
        }
    }
}

impl Watcher for Tracer {
    fn completed(&self, event: &handles::Event) {
        let Some(transfer) = event.transfer() else { return };
        let (request, writer) = (event.value() as u64 % (1 << ID_BITS), &self.recorder.writer);
        self.recorder.with(|thread| {
            let message =
                received(transfer, 0).filter(|message| message.peer != raw::RANK_ANY && message.tag != raw::TAG_ANY);
            if let Some(message) = message {
                thread.local.stream.write(writer, Event::Receive(message, request));
            }
            // A send-receive from any source does not say whom it matched, so its receive stays open.
            if sent(transfer, 0).is_some() || received(transfer, 0).is_none() {
                thread.local.stream.write(writer, Event::Done(request));
            }
        });
    }

    fn deleted(&self, event: &handles::Event) {
        // Nothing will complete a freed send; a freed receive may still take a message, so it stays open.
        if event.reason() == handles::Reason::Freed
            && event.transfer().is_some_and(|transfer| received(transfer, 0).is_none())
        {
            let request = event.value() as u64 % (1 << ID_BITS);
            self.recorder.with(|thread| thread.local.stream.write(&self.recorder.writer, Event::Done(request)));
        }
    }
}
