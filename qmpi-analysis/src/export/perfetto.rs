//! Perfetto's protobuf format. The messages below have the few fields that we use, under Perfetto's numbers.

use crate::replay::{At, Matched, Observer, Thread, Trace};
use crate::run::Problem;
use crate::sites::Sites;
use prost::Message as _;
use qmpi_records::events::{Message, RequestId};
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

struct Exporter<'a> {
    sites: &'a Sites,
    start: i64,
    /// Each site's place in the source, by its id.
    places: Vec<String>,
    /// The packet that is being written. It keeps its room from one to the next.
    encoded: Vec<u8>,
    out: BufWriter<File>,
    outcome: io::Result<()>,
}

impl Exporter<'_> {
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

fn about(name: &str, peer: &str, message: &Message) -> TrackEvent {
    let facts = [(peer, message.peer.into()), ("tag", message.tag.into()), ("bytes", message.bytes as i64)];
    let debug_annotations =
        facts.map(|(name, value)| Annotation { name: name.into(), int_value: Some(value), string_value: None }).into();
    TrackEvent { name: name.into(), debug_annotations, ..TrackEvent::default() }
}

impl Observer for Exporter<'_> {
    type Attachment = ();

    fn enter(&mut self, at: At) {
        let site = at.site.map(|site| &self.sites.all[site]);
        let debug_annotations = at
            .site
            .iter()
            .map(|&id| Annotation {
                name: "source".into(),
                string_value: Some(self.places[id].clone()),
                int_value: None,
            })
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

pub fn write(trace: &Trace, sites: &Sites, output: &Path, problems: &mut Vec<Problem>) -> io::Result<()> {
    let mut exporter = Exporter {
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
    trace.play(&mut exporter, problems);
    exporter.outcome?;
    exporter.out.flush()
}
