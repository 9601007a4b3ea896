//! Compares the two ends of each message, and the members of each collective.

use super::findings::{Fault, Findings};
use super::rules;
use super::signatures::first_difference;
use crate::replay::{At, CollectiveId, Matched, Observer, Process, Sent, Trace};
use crate::sites::{Site, SiteId};
use qmpi_model::Collective as Kind;
use qmpi_records::events::{Block, Collective, Detail, Event, Message, RequestId};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// How many collectives are kept that some member has yet to enter.
const MAX_OPEN_COLLECTIVES: usize = 1 << 20;

/// One rank's call to a collective.
#[derive(Clone, Copy)]
struct Member<'a> {
    rank: u32,
    site_id: SiteId,
    site: &'a Site,
    call: Collective,
    op: &'a str,
    signature: &'a str,
}

/// What differs between two members, and what each has.
struct Difference {
    what: &'static str,
    values: [String; 2],
}

impl Member<'_> {
    fn kind(&self) -> Option<Kind> {
        self.site.model?.collective()
    }

    /// The bytes that every member must agree on, where the function has such a number.
    fn block(&self) -> Option<u64> {
        use Kind::*;
        let Collective { sent, received, is_inter, .. } = self.call;
        match self.kind().filter(|_| !is_inter)? {
            Bcast => Some(sent.max(received)),
            Scatter | Allgatherv => Some(received),
            Gather | Allgather | Alltoall | Reduce | Allreduce | Scan | Exscan | ReduceScatter | ReduceScatterBlock => {
                Some(sent)
            }
            _ => None,
        }
    }

    fn difference(&self, other: &Member) -> Option<Difference> {
        let both =
            |what, describe: fn(&Member) -> String| Some(Difference { what, values: [self, other].map(describe) });
        // On an intercommunicator, most of the root's own group does not know the root.
        let knows_root = |member: &Member| !member.call.is_inter || member.call.root >= 0;
        if self.site.function != other.site.function {
            both("function", |member| member.site.function.clone())
        } else if self.call.root != other.call.root && knows_root(self) && knows_root(other) {
            both("root", |member| format!("root {}", member.call.root))
        } else if self.op != other.op && !self.call.is_inter {
            both("operation", |member| member.op.into())
        } else if self.block() != other.block() {
            both("size", |member| format!("{} bytes", member.block().unwrap_or(0)))
        } else {
            let (ours, theirs) = first_difference(self.signature, other.signature, self.block()?)?;
            Some(Difference { what: "datatype", values: [ours.into(), theirs.into()] })
        }
    }

    fn mismatch_with(&self, other: &Member) -> Fault<'static> {
        let (site, second) = (self.site_id.min(other.site_id), self.site_id.max(other.site_id));
        Fault { rule: rules::COLLECTIVE, site, other: (second != site).then_some(second) }
    }
}

/// One collective, as far as its members have come.
struct OpenCollective<'a> {
    first: Member<'a>,
    arrived: u64,
    sent: u64,
    received: u64,
    has_difference: bool,
    /// The first pair whose blocks differ, and how.
    pair_difference: Option<([Member<'a>; 2], String)>,
    /// By the sender and the receiver: what the first sends, and what the second expects.
    pairs: BTreeMap<(u32, u32), [Option<End<'a>>; 2]>,
}

/// The blocks that one member of a collective has for one other. Neighbours may have several.
#[derive(Clone, Copy)]
struct End<'a> {
    member: Member<'a>,
    bytes: u64,
    signature: &'a str,
}

/// A member whose blocks are still being read.
struct Arriving<'a> {
    id: CollectiveId,
    member: Member<'a>,
    blocks: Vec<(Block, &'a str)>,
}

impl<'a> OpenCollective<'a> {
    fn add_blocks(&mut self, member: Member<'a>, blocks: Vec<(Block, &'a str)>) {
        for (Block { peer, is_sent, bytes, .. }, signature) in blocks {
            let pair = if is_sent { (member.rank, peer) } else { (peer, member.rank) };
            let end = self.pairs.entry(pair).or_default()[usize::from(!is_sent)].get_or_insert(End {
                member,
                bytes: 0,
                signature,
            });
            end.bytes = end.bytes.saturating_add(bytes);
            if end.signature != signature {
                end.signature = "";
            }
        }
    }

    /// It waits for the last member, so that a difference counts once in whatever order they come.
    fn report_pair(&mut self, findings: &mut Findings) {
        if let Some(([sender, receiver], message)) = self.pair_difference.take().filter(|_| !self.has_difference) {
            findings.add(sender.mismatch_with(&receiver), &[sender.rank, receiver.rank], 1, || message);
            self.has_difference = true;
        }
    }

    /// The first pair whose ends differ, with how they do. A pair is forgotten once it has both.
    fn differing_pair(&mut self) -> Option<([Member<'a>; 2], String)> {
        let mut found = None;
        self.pairs.retain(|&(from, to), ends| {
            let [Some(sent), Some(expected)] = *ends else { return true };
            let difference = if sent.bytes != expected.bytes {
                Some(("size", format!("{} bytes", sent.bytes), expected.bytes.to_string()))
            } else {
                first_difference(sent.signature, expected.signature, sent.bytes)
                    .map(|(given, taken)| ("datatype", given.into(), taken.into()))
            };
            if let Some((what, given, taken)) = difference {
                let message =
                    format!("the {what} differs: rank {from} sends {given} to rank {to}, which expects {taken}");
                found.get_or_insert(([sent.member, expected.member], message));
            }
            false
        });
        found
    }

    /// The bytes that all members together get if they agree, where that follows from what they send.
    fn expected_bytes(&self) -> Option<u64> {
        use Kind::*;
        match self.first.kind()? {
            Gather | Gatherv | Scatter | Scatterv | Alltoall | Alltoallv | Alltoallw => Some(self.sent),
            Allgather | Allgatherv if !self.first.call.is_inter => {
                Some(self.sent.saturating_mul(self.first.call.members))
            }
            _ => None,
        }
    }
}

pub struct Comparison<'a> {
    trace: &'a Trace<'a>,
    findings: Findings<'a>,
    /// By thread.
    arriving: FxHashMap<usize, Arriving<'a>>,
    open: FxHashMap<CollectiveId, OpenCollective<'a>>,
    /// After one mismatch of functions, the rest on that communicator are out of step.
    derailed_comms: BTreeSet<u64>,
}

impl<'a> Comparison<'a> {
    pub fn new(trace: &'a Trace<'a>, findings: Findings<'a>) -> Comparison<'a> {
        Comparison {
            trace,
            findings,
            arriving: FxHashMap::default(),
            open: FxHashMap::default(),
            derailed_comms: BTreeSet::new(),
        }
    }

    fn text(&self, at: At, id: u64) -> &'a str {
        self.trace.processes[at.process].records.text(id)
    }

    fn is_compared(&self, at: At) -> bool {
        // Texts that are lost would differ from those of every other rank.
        let process = &self.trace.processes[at.process];
        !process.was_paused() && process.records.damage().is_none()
    }

    fn arrive(&mut self, Arriving { id, member, blocks }: Arriving<'a>) {
        if self.derailed_comms.contains(&id.comm) {
            return;
        }
        let unopened = OpenCollective {
            first: member,
            arrived: 0,
            sent: 0,
            received: 0,
            has_difference: false,
            pair_difference: None,
            pairs: BTreeMap::new(),
        };
        let mut collective = self.open.remove(&id).unwrap_or(unopened);
        let (lower, higher) =
            if collective.first.rank <= member.rank { (collective.first, member) } else { (member, collective.first) };
        let ranks = [lower.rank, higher.rank];
        if let Some(Difference { what, values: [left, right] }) = lower.difference(&higher) {
            let message =
                || format!("the {what} differs: rank {} has {left}, and rank {} has {right}", lower.rank, higher.rank);
            self.findings.add(lower.mismatch_with(&higher), &ranks, 1, message);
            collective.has_difference = true;
        }
        if lower.site.function != higher.site.function {
            self.derailed_comms.insert(id.comm);
        }
        collective.add_blocks(member, blocks);
        let differing = collective.differing_pair();
        collective.pair_difference = collective.pair_difference.take().or(differing);
        if collective.arrived + 1 >= member.call.members {
            collective.report_pair(&mut self.findings);
        }
        collective.arrived += 1;
        collective.sent = collective.sent.saturating_add(member.call.sent);
        collective.received = collective.received.saturating_add(member.call.received);
        if collective.arrived < member.call.members {
            if self.open.len() < MAX_OPEN_COLLECTIVES {
                self.open.insert(id, collective);
            }
        } else if let Some(expected) = collective.expected_bytes()
            && expected != collective.received
            && !collective.has_difference
        {
            let message = || {
                format!("the size differs: the ranks send {expected} bytes in all, and expect {}", collective.received)
            };
            self.findings.add(lower.mismatch_with(&higher), &ranks, 1, message);
        }
    }

    /// Collectives that some member never entered, which shows only where every member's events are whole.
    fn add_abandoned(&mut self) {
        let has_every_rank = self.trace.size() == self.trace.processes.len() as u64;
        if !has_every_rank
            || !self.trace.processes.iter().all(Process::is_whole)
            || super::joins_worlds(self.trace, self.findings.sites)
        {
            return;
        }
        for (id, OpenCollective { first, arrived, .. }) in self.open.drain().collect::<BTreeMap<_, _>>() {
            if !first.call.is_inter && self.derailed_comms.insert(id.comm) {
                let message = || format!("only {arrived} of the communicator's {} ranks call it", first.call.members);
                self.findings.add(first.mismatch_with(&first), &[first.rank], 1, message);
            }
        }
    }

    pub fn finish(mut self) -> Findings<'a> {
        for (_, arriving) in self.arriving.drain().collect::<BTreeMap<_, _>>() {
            self.arrive(arriving);
        }
        for collective in self.open.values_mut() {
            collective.report_pair(&mut self.findings);
        }
        self.add_abandoned();
        self.findings
    }
}

impl Observer for Comparison<'_> {
    type Attachment = ();

    fn event(&mut self, at: At, event: &Event) {
        if let Event::Detail(Detail::Block(block)) = *event {
            let signature = self.text(at, block.signature);
            if let Some(arriving) = self.arriving.get_mut(&at.thread) {
                arriving.blocks.push((block, signature));
            }
        } else if !self.arriving.is_empty()
            && let Some(arriving) = self.arriving.remove(&at.thread)
        {
            self.arrive(arriving);
        }
    }

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, _: RequestId) {
        if let (Some(id), Some(site_id)) = (id, at.site)
            && self.is_compared(at)
        {
            let (op, signature) = (self.text(at, call.op), self.text(at, call.signature));
            let member =
                Member { rank: at.rank, site_id, site: &self.findings.sites.all[site_id], call: *call, op, signature };
            self.arriving.insert(at.thread, Arriving { id, member, blocks: Vec::new() });
        }
    }

    fn receive(&mut self, at: At, message: &Message, _: RequestId, matched: Matched<()>) {
        if let (Some(sent), Some(site)) = (matched.sent, matched.posted.site)
            && matched.is_certain
            && message.comm != 0
            && self.is_compared(sent.at)
            && self.is_compared(at)
            && let Some((given, taken)) = first_difference(
                self.text(sent.at, sent.message.signature),
                self.text(at, matched.signature),
                message.bytes,
            )
        {
            let message =
                || format!("rank {} sends {given}, and rank {} receives it as {taken}", sent.at.rank, at.rank);
            self.findings.add(Fault { rule: rules::TYPES, site, other: sent.at.site }, &[at.rank], 1, message);
        }
    }

    fn unreceived(&mut self, sent: Sent<()>) {
        let Message { peer, tag, bytes, comm, .. } = sent.message;
        let is_sure =
            comm != 0 && self.is_compared(sent.at) && self.trace.process_of(peer).is_some_and(Process::is_whole);
        if let Some(site) = sent.at.site.filter(|_| is_sure) {
            let message = || format!("a message to rank {peer} (tag {tag}, {bytes} bytes) was never received");
            self.findings.add(Fault { rule: rules::UNRECEIVED, site, other: None }, &[sent.at.rank], 1, message);
        }
    }
}
