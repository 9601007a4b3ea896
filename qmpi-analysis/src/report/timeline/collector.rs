//! Follows a replay, and fills a timeline's lanes until they have as much as a page can hold.

use super::Timeline;
use super::lane::{Call, CallId, Operation, OperationKind, RegionVisit, Stretch};
use crate::replay::{At, CollectiveId, Matched, Observer, Sent, Trace};
use qmpi_records::events::{Access, Collective, Message, RequestId};
use rustc_hash::FxHashMap;

/// Calls and visits to regions together.
const MAX_SPANS: usize = 2_000_000;
const MAX_OPERATIONS: usize = 3_000_000;
/// What stands for the peer or the tag of an operation that has none.
const NONE: i32 = -1;

/// A call or a region that a thread is in.
struct Open {
    start: i64,
    /// Its place in the lane, if it is kept.
    index: Option<usize>,
}

#[derive(Default)]
struct Thread {
    calls: Vec<Open>,
    regions: Vec<Open>,
    /// How many calls have been taken out of the lane again, because they ended before the window.
    dropped: usize,
}

pub struct Collector<'a> {
    timeline: &'a mut Timeline,
    trace: &'a Trace<'a>,
    /// By lane.
    threads: Vec<Thread>,
    region_indices: FxHashMap<String, usize>,
    /// By process: since when it has been switched off by its program. A process that never was has no entry.
    off_since: FxHashMap<usize, Option<i64>>,
    spans: usize,
    operations: usize,
}

impl<'a> Collector<'a> {
    pub fn new(timeline: &'a mut Timeline, trace: &'a Trace<'a>) -> Collector<'a> {
        let threads = timeline.lanes.iter().map(|_| Thread::default()).collect();
        Collector {
            timeline,
            trace,
            threads,
            region_indices: FxHashMap::default(),
            off_since: FxHashMap::default(),
            spans: 0,
            operations: 0,
        }
    }

    /// The lane and the time of an event, if its rank is selected.
    fn place(&self, at: At) -> Option<(usize, i64)> {
        Some((self.timeline.lane_of_thread[at.thread]?, self.timeline.offset(at.time)))
    }

    /// Whether a call or a visit that begins now is kept.
    fn admit(&mut self, start: i64) -> bool {
        let timeline = &mut *self.timeline;
        if start > timeline.window.end {
            return false;
        }
        if self.spans >= MAX_SPANS || self.operations >= MAX_OPERATIONS {
            timeline.detail_until = timeline.detail_until.min(start);
        }
        self.spans += usize::from(start < timeline.detail_until);
        start < timeline.detail_until
    }

    /// The call that the thread is in, if it is kept.
    fn current(&self, at: At) -> Option<CallId> {
        let (lane, _) = self.place(at)?;
        Some(CallId { lane, call: self.threads[lane].calls.last()?.index? })
    }

    fn add(&mut self, at: At, kind: OperationKind, message: &Message, sender: Option<CallId>) {
        if let Some(CallId { lane, call }) = self.current(at) {
            let &Message { peer, tag, bytes, .. } = message;
            self.timeline.lanes[lane].operations.push(Operation { call, kind, peer, tag, bytes, sender });
            self.operations += 1;
        }
    }

    fn add_bytes(&mut self, at: At, kind: OperationKind, peer: i32, bytes: u64) {
        if bytes > 0 {
            self.add(at, kind, &Message { peer, tag: NONE, bytes, ..Message::default() }, None);
        }
    }

    fn add_pause(&mut self, process: usize, pause: Stretch) {
        let threads = &self.trace.threads;
        for thread in threads.partition_point(|thread| thread.process < process)
            ..threads.partition_point(|thread| thread.process <= process)
        {
            if let Some(lane) = self.timeline.lane_of_thread[thread]
                && pause.touches(self.timeline.window)
                && self.admit(pause.start)
            {
                self.timeline.lanes[lane].gaps.push(pause);
            }
        }
    }

    pub fn finish(mut self) {
        for (index, process) in self.trace.processes.iter().enumerate() {
            match self.off_since.get(&index) {
                Some(&Some(start)) => self.add_pause(index, Stretch { start, end: self.timeline.length }),
                Some(None) => {}
                None => self.timeline.has_unmarked_pauses |= process.was_paused() && process.absences.is_empty(),
            }
        }
    }

    /// Takes all of a lane's calls out again.
    fn drop_calls(&mut self, index: usize) {
        let lane = &mut self.timeline.lanes[index];
        self.threads[index].dropped += lane.calls.len();
        self.spans -= lane.calls.len();
        self.operations -= lane.operations.len();
        lane.calls.clear();
        lane.operations.clear();
    }
}

impl Observer for Collector<'_> {
    /// The sending call, whose index counts the dropped calls too.
    type Attachment = Option<CallId>;

    fn enter(&mut self, at: At) {
        let Some((lane, start)) = self.place(at) else { return };
        let (site, mut index) = (at.site.filter(|_| self.admit(start)), None);
        if let Some(site) = site {
            let calls = &mut self.timeline.lanes[lane].calls;
            index = Some(calls.len());
            calls.push(Call { time: Stretch { start, end: start }, site, depth: self.threads[lane].calls.len() });
        }
        self.threads[lane].calls.push(Open { start, index });
    }

    fn leave(&mut self, at: At) {
        let Some((lane, end)) = self.place(at) else { return };
        let Some(Open { start, index }) = self.threads[lane].calls.pop() else { return };
        let time = Stretch { start, end };
        self.timeline.calls += u64::from(time.touches(self.timeline.window));
        if let Some(index) = index {
            self.timeline.lanes[lane].calls[index].time = time;
        }
        if self.threads[lane].calls.is_empty() {
            self.timeline.grid.add_call(lane, time);
            if end < self.timeline.window.start {
                self.drop_calls(lane);
            }
        }
    }

    fn region_begins(&mut self, at: At, name: &str) {
        let Some((lane, start)) = self.place(at) else { return };
        let mut index = None;
        if self.admit(start) {
            let names = &mut self.timeline.regions;
            let region = *self.region_indices.entry(name.into()).or_insert_with(|| {
                names.push(name.into());
                names.len() - 1
            });
            let (visits, depth) = (&mut self.timeline.lanes[lane].regions, self.threads[lane].regions.len());
            index = Some(visits.len());
            visits.push(RegionVisit { time: Stretch { start, end: start }, region, depth });
        }
        self.threads[lane].regions.push(Open { start, index });
    }

    fn region_ends(&mut self, at: At, _: &str) {
        let Some((lane, end)) = self.place(at) else { return };
        let Some(Open { index: Some(index), .. }) = self.threads[lane].regions.pop() else { return };
        let visits = &mut self.timeline.lanes[lane].regions;
        visits[index].time.end = end;
        if end < self.timeline.window.start {
            visits.truncate(index);
            self.spans -= 1;
        }
    }

    fn send(&mut self, at: At, message: &Message, _: u64, _: RequestId) -> Option<CallId> {
        self.add(at, OperationKind::Send, message, None);
        self.current(at).map(|CallId { lane, call }| CallId { lane, call: call + self.threads[lane].dropped })
    }

    fn post(&mut self, at: At, message: &Message, _: RequestId) {
        self.add(at, OperationKind::Post, message, None);
    }

    fn receive(&mut self, at: At, message: &Message, _: RequestId, matched: Matched<Option<CallId>>) {
        let sender = matched.sent.and_then(|sent| sent.attachment).and_then(|CallId { lane, call }| {
            Some(CallId { lane, call: call.checked_sub(self.threads[lane].dropped)? })
        });
        // A call that began before the window may yet be dropped, and another would then get its index.
        let began_before =
            |id: &CallId| self.timeline.lanes[id.lane].calls[id.call].time.end < self.timeline.window.start;
        self.add(at, OperationKind::Receive, message, sender.filter(|id| !began_before(id)));
    }

    fn probe(&mut self, at: At, sent: &Sent<Option<CallId>>) {
        self.add(at, OperationKind::Probe, &Message { peer: sent.at.rank as i32, ..sent.message }, None);
    }

    fn collective(&mut self, at: At, collective: &Collective, _: Option<CollectiveId>, _: RequestId) {
        self.add_bytes(at, OperationKind::Contribute, collective.root, collective.sent);
        self.add_bytes(at, OperationKind::Obtain, collective.root, collective.received);
    }

    fn access(&mut self, at: At, access: &Access, _: RequestId) {
        self.add_bytes(at, OperationKind::Write, access.target, access.written);
        self.add_bytes(at, OperationKind::Read, access.target, access.read);
    }

    fn fail(&mut self, at: At) {
        self.add(at, OperationKind::Fail, &Message::default(), None);
    }

    fn switch(&mut self, at: At, is_on: bool) {
        let now = self.timeline.offset(at.time);
        let before = self.off_since.insert(at.process, (!is_on).then_some(now));
        // A trace that is first switched on has started off.
        if let Some(start) = before.unwrap_or(Some(0)).filter(|_| is_on) {
            self.add_pause(at.process, Stretch { start, end: now });
        }
    }

    /// A pause that has led into an absence ends with that.
    fn come_back(&mut self, at: At, time: i64) {
        if let Some(start) = self.off_since.insert(at.process, None).flatten() {
            self.add_pause(at.process, Stretch { start, end: self.timeline.offset(time).max(start) });
        }
    }

    fn events_end(&mut self, at: At) {
        let Some((lane, start)) = self.place(at) else { return };
        self.add(at, OperationKind::NeverReturn, &Message::default(), None);
        if self.trace.processes[at.process].has_lost_its_end() {
            self.timeline.lanes[lane].gaps.push(Stretch { start, end: self.timeline.length });
        }
    }
}
