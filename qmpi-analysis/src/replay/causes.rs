//! Watches a replay on the hosts' own clocks, and gathers the bounds by which they are aligned.

use super::alignment::{Bounds, Moment};
use super::collectives::CollectiveId;
use super::observer::{At, Matched, Observer};
use super::trace::Trace;
use crate::sites::Sites;
use qmpi_model::Collective as Kind;
use qmpi_records::events::{BLOCKING, Collective, Message, RequestId};
use rustc_hash::FxHashMap;

/// Past this many, the collectives that some member has not been seen to leave are given up.
const MAX_OPEN: usize = 1 << 16;

/// One member's stay in a collective.
#[derive(Clone, Copy)]
struct Stay {
    entered: Moment,
    left: Moment,
}

pub struct CauseFinder<'a> {
    pub bounds: Bounds,
    trace: &'a Trace<'a>,
    sites: &'a Sites,
    /// By thread: the collective that it is in, and how many members that has.
    inside: FxHashMap<usize, (CollectiveId, u64)>,
    stays: FxHashMap<CollectiveId, Vec<Stay>>,
}

impl<'a> CauseFinder<'a> {
    pub fn new(trace: &'a Trace<'a>, sites: &'a Sites) -> CauseFinder<'a> {
        CauseFinder {
            bounds: Bounds::new(trace.host_spans()),
            trace,
            sites,
            inside: FxHashMap::default(),
            stays: FxHashMap::default(),
        }
    }

    fn moment(&self, at: At, time: i64) -> Moment {
        Moment { host: self.trace.processes[at.process].host, time }
    }
}

impl Observer for CauseFinder<'_> {
    type Attachment = ();

    fn receive(&mut self, at: At, _: &Message, _: RequestId, matched: Matched<()>) {
        if let Some(sent) = matched.sent {
            self.bounds.add(self.moment(sent.at, sent.at.time), self.moment(at, at.time));
        }
    }

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, request: RequestId) {
        let function =
            at.site.and_then(|site| self.sites.all[site].model).filter(|function| function.blocking() == *function);
        let needs_everyone = match function.and_then(|function| function.collective()) {
            Some(Kind::Barrier) => true,
            Some(Kind::Allreduce | Kind::Allgather | Kind::Alltoall) => call.received > 0,
            _ => false,
        };
        if let Some(id) = id.filter(|_| needs_everyone && request == BLOCKING && !call.is_inter) {
            self.inside.insert(at.thread, (id, call.members));
        }
    }

    fn fail(&mut self, at: At) {
        self.inside.remove(&at.thread);
    }

    /// Each member is held against the one on the first host, which keeps the pairs of hosts few.
    fn leave(&mut self, at: At) {
        // A call that its rank was killed in, or that another call is made inside, has no end of its own here.
        let Some((id, members)) = self.inside.remove(&at.thread).filter(|_| at.time > at.entered) else { return };
        if self.stays.len() > MAX_OPEN {
            self.stays.clear();
        }
        let stay = Stay { entered: self.moment(at, at.entered), left: self.moment(at, at.time) };
        let stays = self.stays.entry(id).or_default();
        stays.push(stay);
        if stays.len() as u64 == members
            && let Some(stays) = self.stays.remove(&id)
            && let Some(&first) = stays.iter().min_by_key(|stay| stay.left.host)
        {
            for stay in stays {
                self.bounds.add(first.entered, stay.left);
                self.bounds.add(stay.entered, first.left);
            }
        }
    }

    fn enter(&mut self, at: At) {
        self.inside.remove(&at.thread);
    }
}
