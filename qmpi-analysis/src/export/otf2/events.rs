//! Writes a replay's calls, regions, messages and collectives. Peers and roots are ranks in their communicator.

use super::accesses::Accesses;
use super::definitions::{Definitions, RegionRole, UNDEFINED, collective_op};
use super::members::Members;
use super::output::{Output, event};
use crate::replay::{At, CollectiveId, Matched, Observer, Trace};
use crate::sites::{Site, Sites};
use qmpi_model::Function;
use qmpi_records::events::{Access, BLOCKING, Collective, Message, Opened, RequestId};
use rustc_hash::FxHashMap;

/// What a call site is to OTF2.
#[derive(Clone, Copy, Default)]
struct SiteRegion {
    region: u32,
    collective_op: Option<u8>,
    function: Option<Function>,
    /// The number of the user's own line.
    line: Option<u32>,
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

pub struct Exporter<'a> {
    pub output: Output<'a>,
    pub definitions: Definitions,
    pub members: Members,
    trace: &'a Trace<'a>,
    /// By site.
    sites: Vec<SiteRegion>,
    accesses: Accesses,
    /// By thread.
    in_collective: FxHashMap<usize, Collective>,
    /// By rank and request.
    requests: FxHashMap<(u32, RequestId), Half>,
    /// By rank and request, each with its `OTF2_CollectiveOp`.
    collective_requests: FxHashMap<(u32, RequestId), (u8, Collective)>,
}

impl<'a> Exporter<'a> {
    pub fn new(output: Output<'a>, trace: &'a Trace, sites: &Sites) -> Exporter<'a> {
        let mut definitions = Definitions::default();
        let site_region = |site: &Site| SiteRegion {
            region: definitions.region(&site.function, RegionRole::of(site)),
            collective_op: collective_op(site),
            function: site.model,
            line: definitions.line(site),
        };
        Exporter {
            output,
            sites: sites.all.iter().map(|site| &**site).map(site_region).collect(),
            definitions,
            members: Members::of(trace),
            trace,
            accesses: Accesses::default(),
            in_collective: FxHashMap::default(),
            requests: FxHashMap::default(),
            collective_requests: FxHashMap::default(),
        }
    }

    fn site(&mut self, at: At) -> SiteRegion {
        match at.site {
            Some(site) => self.sites[site],
            None => SiteRegion { region: self.definitions.region("?", RegionRole::Function), ..SiteRegion::default() },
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
        let SiteRegion { region, line, .. } = self.site(at);
        if let Some(line) = line {
            self.output.add_source_location(line);
        }
        event!(self.output, self.output.otf2.enter, at, region);
    }

    fn leave(&mut self, at: At) {
        self.accesses.leave(&mut self.output, at);
        let SiteRegion { region, collective_op, .. } = self.site(at);
        if let Some(op) = collective_op
            && let Some(Collective { comm, root, sent, received, .. }) = self.in_collective.remove(&at.thread)
        {
            let (root, comm) = (self.members.rank_in(comm, root).unwrap_or(UNDEFINED), self.definitions.comm(comm));
            event!(self.output, self.output.otf2.collective_end, at, op, comm, root, sent, received);
        }
        event!(self.output, self.output.otf2.leave, at, region);
    }

    fn region_begins(&mut self, at: At, name: &str) {
        let region = self.definitions.region(name, RegionRole::Code);
        event!(self.output, self.output.otf2.enter, at, region);
    }

    fn region_ends(&mut self, at: At, name: &str) {
        let region = self.definitions.region(name, RegionRole::Code);
        event!(self.output, self.output.otf2.leave, at, region);
    }

    fn send(&mut self, at: At, message: &Message, _: u64, request: RequestId) {
        let Some((peer, comm)) = self.address(message) else { return };
        if request == BLOCKING {
            event!(self.output, self.output.otf2.send, at, peer, comm, message.tag as u32, message.bytes);
        } else {
            self.requests.insert((at.rank, request), Half::Send);
            event!(
                self.output,
                self.output.otf2.isend,
                at,
                peer,
                comm,
                message.tag as u32,
                message.bytes,
                Half::Send.of(request)
            );
        }
    }

    fn post(&mut self, at: At, _: &Message, request: RequestId) {
        self.requests.entry((at.rank, request)).or_insert(Half::Receive);
        event!(self.output, self.output.otf2.ireceive_request, at, Half::Receive.of(request));
    }

    fn receive(&mut self, at: At, message: &Message, request: RequestId, _: Matched<()>) {
        if self.requests.get(&(at.rank, request)) == Some(&Half::Receive) {
            self.requests.remove(&(at.rank, request));
        }
        let Some((peer, comm)) = self.address(message) else { return };
        if request == BLOCKING {
            event!(self.output, self.output.otf2.receive, at, peer, comm, message.tag as u32, message.bytes);
        } else {
            event!(
                self.output,
                self.output.otf2.ireceive,
                at,
                peer,
                comm,
                message.tag as u32,
                message.bytes,
                Half::Receive.of(request)
            );
        }
    }

    /// OTF2 has events for nonblocking collectives since its version 3.
    fn collective(&mut self, at: At, collective: &Collective, _: Option<CollectiveId>, request: RequestId) {
        let Some(op) = self.site(at).collective_op else { return };
        if request == BLOCKING {
            self.in_collective.insert(at.thread, *collective);
            event!(self.output, self.output.otf2.collective_begin, at);
        } else if let Some(write) = self.output.otf2.collective_request {
            self.collective_requests.insert((at.rank, request), (op, *collective));
            event!(self.output, write, at, Half::Send.of(request));
        }
    }

    fn open(&mut self, at: At, opened: &Opened) {
        let path = self.trace.processes[at.process].records.text(opened.path);
        self.accesses.open(&mut self.definitions, at.rank, opened, path);
    }

    fn access(&mut self, at: At, access: &Access, request: RequestId) {
        if let Some(function) = self.site(at).function {
            self.accesses.begin(&mut self.output, &self.members, at, function, access, request);
        }
    }

    fn synchronised(&mut self, at: At, window: u64, target: Option<u32>) {
        self.accesses.synchronise(&mut self.output, at, window, target);
    }

    fn done(&mut self, at: At, request: RequestId) {
        self.accesses.complete(&mut self.output, at, request);
        if let Some((op, Collective { comm, root, sent, received, .. })) =
            self.collective_requests.remove(&(at.rank, request))
            && let Some(write) = self.output.otf2.collective_complete
        {
            let (root, comm) = (self.members.rank_in(comm, root).unwrap_or(UNDEFINED), self.definitions.comm(comm));
            event!(self.output, write, at, op, comm, root, sent, received, Half::Send.of(request));
        }
        match self.requests.remove(&(at.rank, request)) {
            Some(Half::Send) => event!(self.output, self.output.otf2.isend_complete, at, Half::Send.of(request)),
            Some(Half::Receive) => {
                event!(self.output, self.output.otf2.request_cancelled, at, Half::Receive.of(request))
            }
            None => {}
        }
    }
}
