//! Perfetto's protobuf format. The messages below have the few fields that we use, under Perfetto's numbers.

use crate::replay::{At, CollectiveId, Matched, Observer, Thread, Trace};
use crate::scan::Problem;
use crate::sites::Sites;
use prost::Message as _;
use qmpi_model::Traits;
use qmpi_records::events::{Access, BLOCKING, Collective, Message, Opened, RequestId};
use rustc_hash::FxHashMap;
use std::io::{self, BufWriter, Write};
use std::{fs::File, path::Path};

/// Traces concatenate, so each packet is written as a trace of its own.
#[derive(prost::Message)]
struct OnePacket {
    #[prost(message, required, tag = "1")]
    packet: Packet,
}

#[derive(prost::Message)]
struct Packet {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, required, tag = "10")]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "60")]
    track_descriptor: Option<TrackDescriptor>,
}

#[derive(prost::Message)]
struct TrackDescriptor {
    #[prost(uint64, required, tag = "1")]
    uuid: u64,
    #[prost(message, optional, tag = "3")]
    process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    thread: Option<ThreadDescriptor>,
}

#[derive(prost::Message)]
struct ProcessDescriptor {
    #[prost(int32, required, tag = "1")]
    pid: i32,
    #[prost(string, tag = "6")]
    process_name: String,
}

#[derive(prost::Message)]
struct ThreadDescriptor {
    #[prost(int32, required, tag = "1")]
    pid: i32,
    #[prost(int32, required, tag = "2")]
    tid: i32,
    #[prost(string, tag = "5")]
    thread_name: String,
}

#[derive(prost::Message)]
struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    debug_annotations: Vec<Annotation>,
    #[prost(int32, tag = "9")]
    kind: i32,
    #[prost(uint64, tag = "11")]
    track_uuid: u64,
    #[prost(string, tag = "23")]
    name: String,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    terminating_flow_ids: Vec<u64>,
}

#[derive(prost::Message)]
struct Annotation {
    #[prost(int64, optional, tag = "4")]
    int_value: Option<i64>,
    #[prost(string, optional, tag = "6")]
    string_value: Option<String>,
    #[prost(string, tag = "10")]
    name: String,
}

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const INSTANT: i32 = 3;

/// The ids of flows from a request's start to its end lie above those of messages.
const FIRST_REQUEST_FLOW: u64 = 1 << 63;

struct Exporter<'a> {
    trace: &'a Trace<'a>,
    sites: &'a Sites,
    start: i64,
    /// Each site's place in the source, by its id.
    places: Vec<String>,
    /// By rank and handle.
    file_names: FxHashMap<(u32, u64), &'a str>,
    /// By rank and request, the flows of collectives and accesses that have yet to complete.
    flows: FxHashMap<(u32, RequestId), u64>,
    last_flow: u64,
    /// The packet that is being written. It keeps its room from one to the next.
    encoded: Vec<u8>,
    out: BufWriter<File>,
    outcome: io::Result<()>,
}

impl Exporter<'_> {
    /// Marks the start of an operation. If it has a request, an arrow leads from there to its completion.
    fn begin(&mut self, at: At, request: RequestId, mut event: TrackEvent) {
        if request != BLOCKING {
            self.last_flow += 1;
            self.flows.insert((at.rank, request), self.last_flow);
            event.flow_ids.push(self.last_flow);
        }
        self.event(at, INSTANT, event);
    }

    fn packet(&mut self, packet: Packet) {
        if self.outcome.is_ok() {
            self.encoded.clear();
            OnePacket { packet: Packet { trusted_packet_sequence_id: 1, ..packet } }.encode_raw(&mut self.encoded);
            self.outcome = self.out.write_all(&self.encoded);
        }
    }

    fn event(&mut self, at: At, kind: i32, event: TrackEvent) {
        let track_event = Some(TrackEvent { kind, track_uuid: at.thread as u64 + 1, ..event });
        self.packet(Packet {
            timestamp: Some(at.time.saturating_sub(self.start).max(0) as u64),
            track_event,
            ..Packet::default()
        });
    }
}

impl Annotation {
    fn text(name: &str, value: &str) -> Annotation {
        Annotation { name: name.into(), string_value: Some(value.into()), int_value: None }
    }
}

fn instant(name: &str, facts: &[(&str, i64)]) -> TrackEvent {
    let annotation =
        |&(name, value): &(&str, i64)| Annotation { name: name.into(), int_value: Some(value), string_value: None };
    TrackEvent { name: name.into(), debug_annotations: facts.iter().map(annotation).collect(), ..TrackEvent::default() }
}

fn about(name: &str, peer: &str, message: &Message) -> TrackEvent {
    instant(name, &[(peer, message.peer.into()), ("tag", message.tag.into()), ("bytes", message.bytes as i64)])
}

impl Observer for Exporter<'_> {
    type Attachment = ();

    fn enter(&mut self, at: At) {
        let site = at.site.map(|site| &self.sites.all[site]);
        let source = at.site.map(|id| Annotation::text("source", &self.places[id]));
        let context = site.into_iter().flat_map(|site| [("via", &site.via), ("region", &site.region)]);
        let debug_annotations = source
            .into_iter()
            .chain(context.filter_map(|(name, value)| Some(Annotation::text(name, value.as_ref()?))))
            .collect();
        self.event(
            at,
            SLICE_BEGIN,
            TrackEvent {
                name: site.map_or("?".into(), |site| site.function.clone()),
                debug_annotations,
                ..TrackEvent::default()
            },
        );
    }

    fn leave(&mut self, at: At) {
        self.event(at, SLICE_END, TrackEvent::default());
    }

    fn region_begins(&mut self, at: At, name: &str) {
        self.event(at, SLICE_BEGIN, TrackEvent { name: name.into(), ..TrackEvent::default() });
    }

    fn region_ends(&mut self, at: At, _: &str) {
        self.leave(at);
    }

    fn collective(&mut self, at: At, collective: &Collective, _: Option<CollectiveId>, request: RequestId) {
        if request != BLOCKING {
            let facts = [
                ("ranks", collective.members as i64),
                ("sent", collective.sent as i64),
                ("received", collective.received as i64),
            ];
            self.begin(at, request, instant("collective", &facts));
        }
    }

    fn open(&mut self, at: At, opened: &Opened) {
        if opened.path != 0 {
            self.file_names
                .insert((at.rank, opened.handle), self.trace.processes[at.process].records.text(opened.path));
        }
    }

    fn access(&mut self, at: At, access: &Access, request: RequestId) {
        let bytes = [("written", access.written as i64), ("read", access.read as i64)];
        let event = if at.site.is_some_and(|site| self.sites.all[site].is(Traits::FILE_IO)) {
            let (mut event, name) = (instant("file access", &bytes), self.file_names.get(&(at.rank, access.handle)));
            event.debug_annotations.extend(name.map(|name| Annotation::text("file", name)));
            event
        } else {
            instant("one-sided", &[("target", access.target.into()), bytes[0], bytes[1]])
        };
        self.begin(at, request, event);
    }

    fn done(&mut self, at: At, request: RequestId) {
        if let Some(flow) = self.flows.remove(&(at.rank, request)) {
            self.event(at, INSTANT, TrackEvent { terminating_flow_ids: vec![flow], ..instant("complete", &[]) });
        }
    }

    fn send(&mut self, at: At, message: &Message, id: u64, _: RequestId) {
        self.event(at, INSTANT, TrackEvent { flow_ids: vec![id], ..about("send", "to", message) });
    }

    fn receive(&mut self, at: At, message: &Message, _: RequestId, matched: Matched<()>) {
        self.event(
            at,
            INSTANT,
            TrackEvent {
                terminating_flow_ids: matched.sent.iter().map(|sent| sent.id).collect(),
                ..about("receive", "from", message)
            },
        );
    }
}

pub fn write(trace: &Trace, sites: &Sites, output: &Path) -> io::Result<Vec<Problem>> {
    let mut exporter = Exporter {
        trace,
        file_names: FxHashMap::default(),
        flows: FxHashMap::default(),
        last_flow: FIRST_REQUEST_FLOW,
        sites,
        start: trace.span().start,
        places: sites.all.iter().map(|site| site.place()).collect(),
        encoded: Vec::new(),
        out: BufWriter::with_capacity(1 << 20, File::create(output)?),
        outcome: Ok(()),
    };
    // Perfetto gives process 0 a meaning of its own.
    let pid = |process: usize| (trace.processes[process].rank as i32).saturating_add(1);
    let processes = trace.processes.iter().enumerate().map(|(index, process)| {
        let process = Some(ProcessDescriptor { pid: pid(index), process_name: format!("rank {}", process.rank) });
        TrackDescriptor { uuid: (1 << 32) + index as u64, process, thread: None }
    });
    let threads = trace.threads.iter().enumerate().map(|(index, &Thread { process, number })| {
        let thread = Some(ThreadDescriptor {
            pid: pid(process),
            tid: (1 << 24) + index as i32,
            thread_name: format!("thread {number}"),
        });
        TrackDescriptor { uuid: index as u64 + 1, process: None, thread }
    });
    for track in processes.chain(threads) {
        exporter.packet(Packet { track_descriptor: Some(track), ..Packet::default() });
    }
    let problems = trace.play(&mut exporter);
    exporter.outcome?;
    exporter.out.flush().map(|()| problems)
}
