//! Compares the two ends of each message, and the members of each collective.

use super::signatures::first_difference;
use crate::replay::{At, CollectiveId, Matched, Observer, Process, Sent, Trace};
use crate::sites::{Site, SiteId, Sites};
use qmpi_model::Collective as Kind;
use qmpi_records::events::{Collective, Message, RequestId};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// How many collectives are kept that some member has yet to enter.
const MAX_OPEN_COLLECTIVES: usize = 1 << 20;
const COLLECTIVE_MISMATCH: &str = "collective-mismatch";

/// A wrong use of MPI, however often it happened.
#[derive(Serialize)]
pub struct Finding {
    /// One of the kinds in `docs/tools.md`.
    pub kind: String,
    /// The call that made the object or started the operation.
    #[serde(flatten)]
    pub site: Arc<Site>,
    /// The ranks on which it happened.
    pub ranks: BTreeSet<u32>,
    /// How often.
    pub count: u64,
    /// What was wrong, the first time.
    pub message: String,
    /// A second call that is involved.
    pub other: Option<Arc<Site>>,
}

/// What makes two findings the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub kind: String,
    pub site: SiteId,
    pub other: Option<SiteId>,
}

pub struct Findings<'a> {
    pub sites: &'a Sites,
    by_fault: BTreeMap<Fault, Finding>,
}

impl Findings<'_> {
    pub fn new(sites: &Sites) -> Findings<'_> {
        Findings { sites, by_fault: BTreeMap::new() }
    }

    pub fn add(&mut self, fault: Fault, ranks: &[u32], count: u64, message: impl FnOnce() -> String) {
        let site = |id: SiteId| self.sites.all[id].clone();
        let finding = self.by_fault.entry(fault).or_insert_with_key(|fault| Finding {
            kind: fault.kind.clone(),
            site: site(fault.site),
            ranks: BTreeSet::new(),
            count: 0,
            message: message(),
            other: fault.other.map(site),
        });
        finding.ranks.extend(ranks);
        finding.count = finding.count.saturating_add(count);
    }
}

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

    fn mismatch_with(&self, other: &Member) -> Fault {
        let (site, second) = (self.site_id.min(other.site_id), self.site_id.max(other.site_id));
        Fault { kind: COLLECTIVE_MISMATCH.into(), site, other: (second != site).then_some(second) }
    }
}

/// One collective, as far as its members have come.
struct OpenCollective<'a> {
    first: Member<'a>,
    arrived: u64,
    sent: u64,
    received: u64,
    has_difference: bool,
}

impl OpenCollective<'_> {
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
    open: FxHashMap<CollectiveId, OpenCollective<'a>>,
    /// After one mismatch of functions, the rest on that communicator are out of step.
    derailed_comms: BTreeSet<u64>,
}

impl<'a> Comparison<'a> {
    pub fn new(trace: &'a Trace<'a>, findings: Findings<'a>) -> Comparison<'a> {
        Comparison { trace, findings, open: FxHashMap::default(), derailed_comms: BTreeSet::new() }
    }

    fn text(&self, at: At, id: u64) -> &'a str {
        self.trace.processes[at.process].records.text(id)
    }

    fn is_compared(&self, at: At) -> bool {
        // Texts that are lost would differ from those of every other rank.
        let process = &self.trace.processes[at.process];
        !process.was_paused() && process.records.damage().is_none()
    }

    fn arrive(&mut self, id: CollectiveId, member: Member<'a>) {
        let unopened = OpenCollective { first: member, arrived: 0, sent: 0, received: 0, has_difference: false };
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
        use qmpi_model::Function as F;
        let joins_worlds = |site: &Arc<Site>| {
            matches!(
                site.model,
                Some(
                    F::COMM_SPAWN
                        | F::COMM_SPAWN_MULTIPLE
                        | F::COMM_ACCEPT
                        | F::COMM_CONNECT
                        | F::COMM_JOIN
                        | F::INTERCOMM_MERGE
                )
            )
        };
        let has_every_rank = self.trace.size() == self.trace.processes.len() as u64;
        if !has_every_rank
            || !self.trace.processes.iter().all(Process::is_whole)
            || self.findings.sites.all.iter().any(joins_worlds)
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

    pub fn finish(mut self) -> Vec<Finding> {
        self.add_abandoned();
        self.findings.by_fault.into_values().collect()
    }
}

impl Observer for Comparison<'_> {
    type Attachment = ();

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, _: RequestId) {
        if let (Some(id), Some(site_id)) = (id, at.site)
            && self.is_compared(at)
            && !self.derailed_comms.contains(&id.comm)
        {
            let (op, signature) = (self.text(at, call.op), self.text(at, call.signature));
            self.arrive(
                id,
                Member { rank: at.rank, site_id, site: &self.findings.sites.all[site_id], call: *call, op, signature },
            );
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
            self.findings.add(
                Fault { kind: "type-mismatch".into(), site, other: sent.at.site },
                &[at.rank],
                1,
                message,
            );
        }
    }

    fn unreceived(&mut self, sent: Sent<()>) {
        let Message { peer, tag, bytes, comm, .. } = sent.message;
        let is_sure =
            comm != 0 && self.is_compared(sent.at) && self.trace.process_of(peer).is_some_and(Process::is_whole);
        if let Some(site) = sent.at.site.filter(|_| is_sure) {
            let message = || format!("a message to rank {peer} (tag {tag}, {bytes} bytes) was never received");
            self.findings.add(Fault { kind: "unreceived".into(), site, other: None }, &[sent.at.rank], 1, message);
        }
    }
}
