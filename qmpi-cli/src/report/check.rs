//! Gathers the ranks' findings, and adds those that show only when ranks are compared.

use super::Reading;
use crate::replay::{At, Matched, Observer, Process, Sent, Trace};
use crate::results::Run;
use crate::sites::{Site, SiteId, Sites};
use crate::text;
use qmpi_records::cells;
use qmpi_records::events::{Collective, Message};
use qmpi_sdk::{Function, Traits};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Collectives that some member has yet to enter.
const MAX_MEETINGS: usize = 1 << 20;

#[derive(Serialize)]
pub struct Finding {
    pub kind: String,
    /// The call that made the object or started the operation.
    #[serde(flatten)]
    pub site: Rc<Site>,
    pub ranks: BTreeSet<u32>,
    pub count: u64,
    /// As it was the first time.
    pub message: String,
    /// A second call that is involved.
    pub other: Option<Rc<Site>>,
}

#[derive(Serialize)]
pub struct Check {
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy)]
struct Arrival {
    at: At,
    call: Collective,
}

/// One collective, as far as its members have come.
struct Meeting {
    first: Arrival,
    arrived: u64,
    sent: u64,
    received: u64,
    differs: bool,
}

struct Comparison<'a> {
    trace: &'a Trace,
    sites: &'a Sites,
    found: BTreeMap<(String, SiteId, Option<SiteId>), Finding>,
    /// Each thread's collective in progress. It counts unless it returns an error at once on this rank alone.
    entering: FxHashMap<usize, Arrival>,
    turns: FxHashMap<(u32, u64), u64>,
    meetings: FxHashMap<(u64, u64), Meeting>,
    /// After one mismatch of functions, the rest on that communicator are out of step.
    derailed: BTreeSet<u64>,
}

/// The first basic types that differ within `bytes` of two repeating sequences, each like `MPI_INT:8 MPI_DOUBLE:8`.
fn first_difference<'a>(a: &'a str, b: &'a str, mut bytes: u64) -> Option<(&'a str, &'a str)> {
    let runs = |text: &'a str| {
        text.split(' ')
            .filter_map(|run| {
                run.split_once(':').and_then(|(name, size)| Some((name, size.parse::<u64>().ok().filter(|&s| s > 0)?)))
            })
            .collect::<Vec<_>>()
    };
    let (a, b) = Some((runs(a), runs(b))).filter(|_| a != b)?;
    let stretch =
        |runs: &[(&'a str, u64)]| if let [(name, _)] = runs { vec![(*name, u64::MAX)] } else { runs.to_vec() };
    let (mut a, mut b) = (stretch(&a).into_iter().cycle(), stretch(&b).into_iter().cycle());
    let (mut left, mut right) = (a.next()?, b.next()?);
    for _ in 0..4096 {
        if bytes == 0 || left.0 != right.0 {
            return (bytes > 0).then_some((left.0, right.0));
        }
        let step = left.1.min(right.1).min(bytes);
        bytes -= step;
        left = if left.1 == step { a.next()? } else { (left.0, left.1 - step) };
        right = if right.1 == step { b.next()? } else { (right.0, right.1 - step) };
    }
    None
}

impl<'a> Comparison<'a> {
    fn add(
        &mut self,
        kind: &str,
        (site, other): (SiteId, Option<SiteId>),
        ranks: &[u32],
        count: u64,
        message: impl FnOnce() -> String,
    ) {
        let (at, with) = (self.sites.all[site].clone(), other.map(|other| self.sites.all[other].clone()));
        let new = || Finding {
            kind: kind.into(),
            site: at,
            ranks: BTreeSet::new(),
            count: 0,
            message: message(),
            other: with,
        };
        let finding = self.found.entry((kind.into(), site, other)).or_insert_with(new);
        finding.ranks.extend(ranks);
        finding.count = finding.count.saturating_add(count);
    }

    fn text(&self, at: At, id: u64) -> &'a str {
        self.trace.processes[at.process].records.text(id)
    }

    fn function(&self, arrival: &Arrival) -> &'a str {
        arrival.at.site.map_or("", |site| &self.sites.all[site].function)
    }

    /// The bytes that every member must agree on, where the function has such a number.
    fn block(&self, arrival: &Arrival) -> Option<u64> {
        use Function as F;
        let Collective { sent, received, .. } = arrival.call;
        match Function::named(self.function(arrival))?.blocking() {
            _ if arrival.call.is_inter => None,
            F::BCAST => Some(sent.max(received)),
            F::SCATTER | F::ALLGATHERV => Some(received),
            F::GATHER
            | F::ALLGATHER
            | F::ALLTOALL
            | F::REDUCE
            | F::ALLREDUCE
            | F::SCAN
            | F::EXSCAN
            | F::REDUCE_SCATTER
            | F::REDUCE_SCATTER_BLOCK => Some(sent),
            _ => None,
        }
    }

    /// What differs between two members, and what each has.
    fn difference(&self, a: &Arrival, b: &Arrival) -> Option<(&'static str, String, String)> {
        let differ = |what, pair: [String; 2]| (pair[0] != pair[1]).then(|| (what, pair[0].clone(), pair[1].clone()));
        let facts = |member: &Arrival| {
            let (at, call) = (member.at, &member.call);
            (
                self.function(member),
                call.root,
                self.text(at, call.op),
                self.text(at, call.signature),
                call.sent,
                call.received,
            )
        };
        if facts(a) == facts(b) {
            return None;
        }
        let types =
            || first_difference(self.text(a.at, a.call.signature), self.text(b.at, b.call.signature), self.block(a)?);
        differ("function", [a, b].map(|x| self.function(x).into()))
            .or_else(|| {
                differ("root", [a, b].map(|x| format!("root {}", x.call.root)))
                    .filter(|_| !a.call.is_inter || (a.call.root >= 0 && b.call.root >= 0))
            })
            .or_else(|| {
                differ("operation", [a, b].map(|x| self.text(x.at, x.call.op).into())).filter(|_| !a.call.is_inter)
            })
            .or_else(|| {
                differ("size", [a, b].map(|x| self.block(x).map_or(String::new(), |bytes| format!("{bytes} bytes"))))
            })
            .or_else(|| types().map(|(left, right)| ("datatype", left.into(), right.into())))
    }

    /// Collectives that some member never entered, which shows only where every rank's events are whole.
    fn abandoned(&mut self) {
        let joins_worlds = |site: &Rc<Site>| {
            ["spawn", "accept", "connect", "join", "merge"].iter().any(|word| site.function.contains(word))
        };
        let is_whole =
            |process: &Process| process.is_whole() && process.records.process.size == self.trace.processes.len() as u64;
        if !self.trace.processes.iter().all(is_whole) || self.sites.all.iter().any(joins_worlds) {
            return;
        }
        for ((comm, _), meeting) in std::mem::take(&mut self.meetings).into_iter().collect::<BTreeMap<_, _>>() {
            let Arrival { at, call } = meeting.first;
            if let Some(site) = at.site.filter(|_| !call.is_inter && self.derailed.insert(comm)) {
                let message =
                    || format!("only {} of the communicator's {} ranks call it", meeting.arrived, call.members);
                self.add("collective-mismatch", (site, None), &[at.rank], 1, message);
            }
        }
    }

    fn meet(&mut self, arrival: Arrival) {
        let (at, call) = (arrival.at, arrival.call);
        let key = (call.comm, *self.turns.entry((at.rank, call.comm)).and_modify(|turn| *turn += 1).or_default());
        let mut meeting = self.meetings.remove(&key).unwrap_or(Meeting {
            first: arrival,
            arrived: 0,
            sent: 0,
            received: 0,
            differs: false,
        });
        let (a, b) = if meeting.first.at.rank <= at.rank { (meeting.first, arrival) } else { (arrival, meeting.first) };
        let Some((site, other)) = a.at.site.zip(b.at.site).filter(|_| !self.derailed.contains(&call.comm)) else {
            return;
        };
        let sites = (site.min(other), Some(site.max(other)).filter(|_| site != other));
        if let Some((what, left, right)) = self.difference(&a, &b) {
            let ranks = [a.at.rank, b.at.rank];
            self.add("collective-mismatch", sites, &ranks, 1, || {
                format!("the {what} differs: rank {} has {left}, and rank {} has {right}", ranks[0], ranks[1])
            });
            self.derailed.extend((what == "function").then_some(call.comm));
            meeting.differs = true;
        }
        (meeting.arrived, meeting.sent, meeting.received) = (
            meeting.arrived + 1,
            meeting.sent.saturating_add(call.sent),
            meeting.received.saturating_add(call.received),
        );
        if meeting.arrived < call.members {
            self.meetings.extend((self.meetings.len() < MAX_MEETINGS).then_some((key, meeting)));
            return;
        }
        use Function as F;
        let expected = match Function::named(self.function(&a)).map(Function::blocking) {
            Some(F::GATHER | F::GATHERV | F::SCATTER | F::SCATTERV | F::ALLTOALL | F::ALLTOALLV | F::ALLTOALLW) => {
                meeting.sent
            }
            Some(F::ALLGATHER | F::ALLGATHERV) if !call.is_inter => meeting.sent.saturating_mul(call.members),
            _ => meeting.received,
        };
        if expected != meeting.received && !meeting.differs {
            let message =
                || format!("the size differs: the ranks send {expected} bytes in all, and expect {}", meeting.received);
            self.add("collective-mismatch", sites, &[a.at.rank, b.at.rank], 1, message);
        }
    }
}

impl Observer for Comparison<'_> {
    type Note = ();

    fn collective(&mut self, at: At, call: &Collective, _: u64) {
        let is_in_step = self.trace.processes[at.process].records.process.flags & cells::PAUSED == 0 && call.comm != 0;
        if let Some(outer) = is_in_step.then(|| self.entering.insert(at.lane, Arrival { at, call: *call })).flatten() {
            self.meet(outer);
        }
    }

    fn leave(&mut self, at: At, failed: bool) {
        // A failed call that moved nothing was refused for its arguments, and the other ranks never see it.
        let counts = |arrival: &Arrival| !failed || arrival.call.sent.max(arrival.call.received) > 0;
        if let Some(arrival) = self.entering.remove(&at.lane).filter(counts) {
            self.meet(arrival);
        }
    }

    fn receive(&mut self, at: At, message: &Message, _: u64, matched: Matched<()>) {
        let is_unpaused = |at: At| self.trace.processes[at.process].records.process.flags & cells::PAUSED == 0;
        let Some(sent) = matched
            .sent
            .filter(|sent| matched.is_certain && is_unpaused(sent.at) && is_unpaused(at) && message.comm != 0)
        else {
            return;
        };
        let difference = first_difference(
            self.text(sent.at, sent.message.signature),
            self.text(at, matched.signature),
            message.bytes,
        );
        if let Some(((given, taken), site)) = difference.zip(matched.posted.site) {
            let message =
                || format!("rank {} sends {given}, and rank {} receives it as {taken}", sent.at.rank, at.rank);
            self.add("type-mismatch", (site, sent.at.site), &[at.rank], 1, message);
        }
    }

    fn unreceived(&mut self, sent: Sent<()>) {
        let Message { peer, tag, bytes, comm, .. } = sent.message;
        let is_sure = comm != 0 && self.trace.process_of(peer).is_some_and(|receiver| receiver.is_whole());
        if let Some(site) = sent.at.site.filter(|_| is_sure) {
            self.add("unreceived", (site, None), &[sent.at.rank], 1, || {
                format!("a message to rank {peer} (tag {tag}, {bytes} bytes) was never received")
            });
        }
    }
}

impl Check {
    pub(super) fn read(run: &Run, instance: &str, reading: &mut Reading) -> Check {
        let trace =
            Trace::load(run, instance, &mut reading.sites, &mut reading.problems, |records| reading.facts.add(records));
        let (found, entering, turns, meetings, derailed) = Default::default();
        let mut comparison =
            Comparison { trace: &trace, sites: &reading.sites, found, entering, turns, meetings, derailed };
        for process in &trace.processes {
            let (records, site) = (&process.records, |id: u64| process.sites.get(&id).map(|site| site.0));
            for (cell, at) in records
                .all::<cells::Finding>()
                .filter(|cell| cell.count > 0)
                .filter_map(|cell| Some((cell, site(cell.site)?)))
            {
                comparison.add(records.text(cell.kind), (at, site(cell.other)), &[process.rank], cell.count, || {
                    records.text(cell.detail).into()
                });
            }
            // A rank that was cut short had no chance to free.
            let leaks =
                records.all::<cells::Alive>().filter(|cell| cell.count as i64 > 0 && records.process.stopped != 0);
            for (cell, at) in leaks.filter_map(|cell| Some((cell, site(cell.site)?))) {
                let end = if reading.sites.all[at].is(Traits::NONBLOCKING) && records.text(cell.what) == "request" {
                    "completed"
                } else {
                    "freed"
                };
                comparison.add("leak", (at, None), &[process.rank], cell.count, || {
                    format!("the {} made here was never {end}", records.text(cell.what))
                });
            }
        }
        trace.play(trace.align(), &mut comparison, &mut reading.problems);
        comparison.abandoned();
        let paused: Vec<u32> =
            trace.processes.iter().filter(|p| p.records.process.flags & cells::PAUSED != 0).map(|p| p.rank).collect();
        if !paused.is_empty() {
            reading.facts.about.notes.push(format!(
                "`{instance}` was off for a while on {}, so those are not compared with others",
                text::ranks(&paused)
            ));
        }
        let mut findings: Vec<Finding> = comparison.found.into_values().collect();
        findings.sort_by(|a, b| {
            (a.kind == "leak", &a.site.path, a.site.line).cmp(&(b.kind == "leak", &b.site.path, b.site.line))
        });
        Check { findings }
    }
}

#[test]
fn signatures_are_compared_as_repeating_sequences() {
    assert_eq!(first_difference("MPI_INT:4", "MPI_INT:12", 1 << 40), None);
    assert_eq!(first_difference("MPI_INT:4", "", 8), None);
    assert_eq!(first_difference("MPI_INT:4", "MPI_INT:8 MPI_DOUBLE:8", 8), None);
    assert_eq!(first_difference("MPI_INT:4", "MPI_INT:8 MPI_DOUBLE:8", 12), Some(("MPI_INT", "MPI_DOUBLE")));
    assert_eq!(first_difference("MPI_INT:4 MPI_FLOAT:4", "MPI_INT:4 MPI_FLOAT:4 MPI_INT:4 MPI_FLOAT:4", 1 << 20), None);
}
