//! What each thread has to itself, so that recording takes no lock.

use crate::counts::{Cells, Counts, Row};
use crate::current_call::CurrentCall;
use crate::events::Events;
use crate::open_operations::OpenOperations;
use crate::polling::PollingLoop;
use crate::regions::Regions;
use crate::sites::{SiteId, SiteKey};
use crate::subjects::{SubjectId, SubjectKey};
use crate::traffic::Traffic;
use qmpi_records::{EventLog, RecordingTool, cells};
use qmpi_sdk::Call;
use rustc_hash::FxHashMap;

/// A power of two.
const RECENT_SITES: usize = 256;

/// A call site, as one group knows it on one thread.
#[derive(Clone, Copy)]
pub struct KnownSite {
    /// Its region and its subject are those of `profile`, or 0.
    pub row: Row,
    /// The counters of that row, if the group's `profile` is on.
    pub cells: Option<Cells>,
}

#[derive(Clone, Copy)]
pub struct RecentSite {
    pub key: SiteKey,
    pub subject: SubjectKey,
    /// That of the subjects, when the key stood for the row's.
    pub epoch: u32,
    pub site: KnownSite,
}

/// One thread's state in one group.
pub struct InGroup {
    /// By [`InGroup::recent_place`].
    pub recent: Box<[Option<RecentSite>; RECENT_SITES]>,
    /// The text of the name of the innermost region that a member has open, or 0.
    pub region_name: u32,
    /// By the epoch of the subjects too.
    pub subjects: FxHashMap<(SubjectKey, u32), SubjectId>,
    pub site_ids: FxHashMap<SiteKey, SiteId>,
    pub counts: Counts,
    pub traffic: Traffic,
    pub events: Events,
    /// By tool.
    pub regions: [Regions; RecordingTool::ALL.len()],
}

impl InGroup {
    pub fn new(log: &'static EventLog, thread: u64) -> InGroup {
        InGroup {
            // It is too large for the stack of a coroutine.
            recent: vec![None; RECENT_SITES].try_into().ok().expect("it has that length"),
            region_name: 0,
            subjects: FxHashMap::default(),
            site_ids: FxHashMap::default(),
            counts: Counts::new(thread),
            traffic: Traffic::default(),
            events: Events::new(log, thread),
            regions: Default::default(),
        }
    }

    /// The high bits of a product depend on all bits of its factor.
    #[inline(always)]
    pub fn recent_place(key: &SiteKey, subject: SubjectKey) -> usize {
        let place = key.path.map_or(key.caller as u64, |path| path.id().into());
        ((place ^ subject.value() << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - RECENT_SITES.ilog2()))
            as usize
    }

    /// A member has begun or ended a region.
    pub fn note_regions(&mut self) {
        self.region_name = self.regions.iter().find_map(Regions::innermost_text).unwrap_or(0);
    }

    /// The innermost region that a member has open, or 0.
    #[inline(always)]
    pub fn region(&self, tool: RecordingTool) -> u32 {
        self.regions[tool as usize].current
    }
}

/// How a call that passes a group stands to the one that the thread was in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// The thread was in none.
    Outermost,
    /// It is that call, which an earlier group has seen.
    Same,
    /// A callback or a tool makes it inside that call, which is saved at this depth.
    Inner(u32),
}

/// Tells one call in progress from another.
#[derive(Clone, Copy, Default)]
struct Passage {
    /// Where its arguments lie on the stack.
    address: usize,
    /// The first group that it has passed.
    group: usize,
}

struct OuterCall {
    passage: Passage,
    cell: cells::CurrentCall,
}

/// Where a thread stands.
pub struct Position {
    pub current: CurrentCall,
    passage: Passage,
    outer: Vec<OuterCall>,
    pub open: OpenOperations,
    polling: PollingLoop,
}

impl Position {
    pub fn new(current: CurrentCall, open: OpenOperations) -> Position {
        Position { current, passage: Passage::default(), outer: Vec::new(), open, polling: PollingLoop::default() }
    }

    pub fn look_at_polling(&mut self, call: &Call, site: SiteId, tick: u64) {
        self.polling.look(self.current, &mut self.open, call, site, tick);
    }

    #[cold]
    #[inline(never)]
    fn begin_inside(&mut self, passage: Passage) -> Nesting {
        if passage.address == self.passage.address && passage.group > self.passage.group {
            return Nesting::Same;
        }
        let outer = std::mem::replace(&mut self.passage, passage);
        // Stacks grow downwards, so a call that lies no deeper shows that the earlier ones were jumped out of.
        if passage.address >= outer.address {
            self.outer.clear();
            return Nesting::Outermost;
        }
        self.outer.push(OuterCall { passage: outer, cell: self.current.save() });
        Nesting::Inner(self.outer.len() as u32 - 1)
    }

    /// A call comes to a group. Unless it is the same, the caller then writes it into `current`.
    #[inline(always)]
    pub fn begin(&mut self, call: &Call, group: usize) -> Nesting {
        let passage = Passage { address: std::ptr::from_ref(call) as usize, group };
        if self.current.is_inside() {
            return self.begin_inside(passage);
        }
        self.passage = passage;
        Nesting::Outermost
    }

    /// An inner call has returned.
    #[cold]
    pub fn return_to(&mut self, depth: u32, tick: u64) {
        self.outer.truncate(depth as usize + 1);
        match self.outer.pop() {
            Some(OuterCall { passage, cell }) => {
                self.passage = passage;
                self.current.restore(&cell, tick);
            }
            None => self.current.leave(tick),
        }
    }
}

pub struct Thread {
    /// It counts from 0 in the order of the threads' first calls.
    pub number: u64,
    pub position: Position,
    /// As a rule there is only one group, and here it is found without a pointer.
    pub first_group: InGroup,
    /// In the order of their numbers.
    pub other_groups: Vec<InGroup>,
}
