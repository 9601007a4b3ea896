//! OTF2, for Vampir and Scalasca. Peers and roots are ranks in their communicator.

use super::otf2_definitions::{Definitions, RegionRole, UNDEFINED, collective_op};
use super::otf2_library::{FLUSH, Library, MEMORY, Object};
use super::otf2_members::Members;
use crate::replay::{At, CollectiveId, Matched, Observer, Span, Trace};
use crate::run::Problem;
use crate::sites::Sites;
use qmpi_records::events::{BLOCKING, Collective, Message, RequestId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::path::Path;

const MAX_RANKS: u64 = 1 << 22;
const EVENT_CHUNK: u64 = 256 << 10;
const MODE_WRITE: u8 = 0;
const SUBSTRATE_POSIX: u8 = 1;
const COMPRESSION_NONE: u8 = 1;

/// What a call site is to OTF2.
#[derive(Clone, Copy)]
struct SiteRegion {
    region: u32,
    collective_op: Option<u8>,
}

/// A send-receive has one request of ours, and needs two of OTF2's.
#[derive(Clone, Copy, PartialEq)]
enum Half {
    Send = 0,
    Receive = 1,
}

impl Half {
    fn of(self, request: RequestId) -> u64 {
        request << 1 | self as u64
    }
}

struct Exporter<'a> {
    otf2: &'a Library,
    /// From the trace's start to the last event so far.
    span: Span,
    /// By thread.
    writers: Vec<Object>,
    /// By site.
    sites: Vec<SiteRegion>,
    definitions: Definitions,
    members: Members,
    /// By thread.
    in_collective: FxHashMap<usize, Collective>,
    /// By rank and request.
    requests: FxHashMap<(u32, RequestId), Half>,
    /// OTF2's codes, or-ed together.
    errors: i32,
}

/// Writes one event at `$at`.
macro_rules! event {
    ($self:ident.$function:ident($at:ident $(, $argument:expr)*)) => {{
        $self.span.end = $self.span.end.max($at.time);
        let time = $at.time.saturating_sub($self.span.start).max(0) as u64;
        // SAFETY: the writer is open, and the attribute list may be null.
        $self.errors |= unsafe { ($self.otf2.$function)($self.writers[$at.thread], 0, time $(, $argument)*) };
    }};
}

impl Exporter<'_> {
    fn site(&mut self, at: At) -> SiteRegion {
        match at.site {
            Some(site) => self.sites[site],
            None => SiteRegion { region: self.definitions.region("?", RegionRole::Function), collective_op: None },
        }
    }

    /// A message's peer and communicator, unless the peer is of another world.
    fn address(&mut self, message: &Message) -> Option<(u32, u32)> {
        Some((self.members.rank_in(message.comm, message.peer)?, self.definitions.comm(message.comm)))
    }
}

impl Observer for Exporter<'_> {
    type Attachment = ();

    fn enter(&mut self, at: At) {
        let region = self.site(at).region;
        event!(self.enter(at, region));
    }

    fn leave(&mut self, at: At) {
        let SiteRegion { region, collective_op } = self.site(at);
        if let Some(op) = collective_op
            && let Some(Collective { comm, root, sent, received, .. }) = self.in_collective.remove(&at.thread)
        {
            let (root, comm) = (self.members.rank_in(comm, root).unwrap_or(UNDEFINED), self.definitions.comm(comm));
            event!(self.collective_end(at, op, comm, root, sent, received));
        }
        event!(self.leave(at, region));
    }

    fn region_begins(&mut self, at: At, name: &str) {
        let region = self.definitions.region(name, RegionRole::Code);
        event!(self.enter(at, region));
    }

    fn region_ends(&mut self, at: At, name: &str) {
        let region = self.definitions.region(name, RegionRole::Code);
        event!(self.leave(at, region));
    }

    fn send(&mut self, at: At, message: &Message, _: u64, request: RequestId) {
        let Some((peer, comm)) = self.address(message) else { return };
        if request == BLOCKING {
            event!(self.send(at, peer, comm, message.tag as u32, message.bytes));
        } else {
            self.requests.insert((at.rank, request), Half::Send);
            event!(self.isend(at, peer, comm, message.tag as u32, message.bytes, Half::Send.of(request)));
        }
    }

    fn post(&mut self, at: At, request: RequestId) {
        self.requests.entry((at.rank, request)).or_insert(Half::Receive);
        event!(self.ireceive_request(at, Half::Receive.of(request)));
    }

    fn receive(&mut self, at: At, message: &Message, request: RequestId, _: Matched<()>) {
        if self.requests.get(&(at.rank, request)) == Some(&Half::Receive) {
            self.requests.remove(&(at.rank, request));
        }
        let Some((peer, comm)) = self.address(message) else { return };
        if request == BLOCKING {
            event!(self.receive(at, peer, comm, message.tag as u32, message.bytes));
        } else {
            event!(self.ireceive(at, peer, comm, message.tag as u32, message.bytes, Half::Receive.of(request)));
        }
    }

    fn collective(&mut self, at: At, collective: &Collective, _: Option<CollectiveId>, _: RequestId) {
        if self.site(at).collective_op.is_some() {
            self.in_collective.insert(at.thread, *collective);
            event!(self.collective_begin(at));
        }
    }

    fn done(&mut self, at: At, request: RequestId) {
        match self.requests.remove(&(at.rank, request)) {
            Some(Half::Send) => event!(self.isend_complete(at, Half::Send.of(request))),
            Some(Half::Receive) => event!(self.request_cancelled(at, Half::Receive.of(request))),
            None => {}
        }
    }
}

/// A rank's first thread has the rank as its location, and the others have their number above that. The threads come
/// first, and then the ranks without events, which still need their location.
fn locations(trace: &Trace) -> Vec<u64> {
    let mut locations = Vec::new();
    for threads in trace.threads.chunk_by(|a, b| a.process == b.process) {
        let rank = u64::from(trace.processes[threads[0].process].rank);
        locations.extend((0..threads.len() as u64).map(|number| number << 32 | rank));
    }
    let with_events: rustc_hash::FxHashSet<u64> = locations.iter().copied().collect();
    locations.extend((0..trace.size()).filter(|rank| !with_events.contains(rank)));
    locations
}

/// Each thread's writer keeps a file open.
fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls use only our own `rlimit`.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
    }
}

fn require(holds: bool, otherwise: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(otherwise)) }
}

pub fn write(trace: &Trace, sites: &Sites, output: &Path, problems: &mut Vec<Problem>) -> io::Result<()> {
    let otf2 = &Library::load()?;
    let is_taken = output.is_file() || output.join("traces").exists() || output.join("traces.otf2").exists();
    require(!is_taken, "it exists already; OTF2 needs a new folder")?;
    require(trace.size() <= MAX_RANKS, &format!("the run claims {} ranks, more than can be exported", trace.size()))?;
    std::fs::create_dir_all(output)?;
    raise_open_file_limit();
    let (path, locations) = (CString::new(output.as_os_str().as_encoded_bytes())?, locations(trace));
    let definition_chunk = (10 * trace.size()).clamp(EVENT_CHUNK, 16 << 20);

    // SAFETY: the names are terminated, and the calls follow the order that OTF2 prescribes for a serial writer.
    let (archive, writers) = unsafe {
        let archive = (otf2.open)(
            path.as_ptr(),
            c"traces".as_ptr(),
            MODE_WRITE,
            EVENT_CHUNK,
            definition_chunk,
            SUBSTRATE_POSIX,
            COMPRESSION_NONE,
        );
        require(!archive.is_null(), "OTF2 cannot open the archive")?;
        let errors = (otf2.set_flush_callbacks)(archive, &FLUSH, 0)
            | (otf2.set_memory_callbacks)(archive, &MEMORY, 0)
            | (otf2.set_serial)(archive)
            | (otf2.open_event_files)(archive);
        let writers: Vec<Object> = locations.iter().map(|&location| (otf2.event_writer)(archive, location)).collect();
        require(errors == 0 && !writers.iter().any(|writer| writer.is_null()), "OTF2 cannot write there")?;
        (archive, writers)
    };

    let (mut definitions, start) = (Definitions::default(), trace.span().start);
    let site_region = |site| SiteRegion {
        collective_op: collective_op(site),
        region: definitions.region(&site.function, RegionRole::of(site)),
    };
    let sites = sites.all.iter().map(|site| &**site).map(site_region).collect();
    let mut exporter = Exporter {
        otf2,
        span: Span { start, end: start },
        writers,
        sites,
        definitions,
        members: Members::of(trace),
        in_collective: FxHashMap::default(),
        requests: FxHashMap::default(),
        errors: 0,
    };
    trace.play(&mut exporter, problems);

    let (mut errors, mut events) = (exporter.errors, BTreeMap::new());
    // SAFETY: each writer is closed once, and the definitions are written after the events' files have been closed.
    unsafe {
        for (&location, &writer) in locations.iter().zip(&exporter.writers) {
            errors |= (otf2.event_count)(writer, events.entry(location).or_default());
            errors |= (otf2.close_event_writer)(archive, writer);
        }
        errors |= (otf2.close_event_files)(archive) | (otf2.open_definition_files)(archive);
        for &location in &locations {
            errors |= (otf2.close_definition_writer)(archive, (otf2.definition_writer)(archive, location));
        }
        errors |= (otf2.close_definition_files)(archive);
        errors |= exporter.definitions.write(otf2, archive, trace, &exporter.members, exporter.span, &events);
        errors |= (otf2.close)(archive);
    }
    require(errors == 0, "OTF2 reported an error")
}
