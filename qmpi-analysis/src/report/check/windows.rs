//! One-sided accesses that leave their window, and those that conflict with each other.
//!
//! Two accesses conflict only where nothing can have ordered them: they come from one origin with no completion between them;
//! or they lie between the same two fences, or in one exposure epoch; or both are under shared locks, and neither origin has
//! heard from any rank since a collective that both were in.

use super::findings::{Fault, Findings};
use super::rules;
use crate::replay::{At, Trace};
use crate::sites::SiteId;
use qmpi_records::events::{BLOCKING, Detail, Effect, Epoch, Event, Touch, WindowPart};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// Of accesses that nothing orders, this many are kept.
const MAX_ACCESSES: usize = 1 << 16;

#[derive(Clone)]
struct Access {
    bytes: Range<i128>,
    effect: Effect,
    rank: u32,
    site: SiteId,
}

/// Accesses that nothing orders: those that read, write, fetch and update, each by their first byte.
#[derive(Default)]
struct Unordered([BTreeMap<i128, Access>; 4]);

impl Unordered {
    /// Returns an earlier access that conflicts with it, of those that count.
    fn add(&mut self, access: &Access, counts: impl Fn(&Access) -> bool) -> Option<Access> {
        let (own, conflicting): (usize, &[usize]) = match access.effect {
            Effect::Reads => (0, &[1, 3]),
            Effect::Writes => (1, &[0, 1, 2, 3]),
            Effect::Fetches => (2, &[1]),
            Effect::Updates | Effect::FetchesAndUpdates => (3, &[0, 1]),
            Effect::Unknown => return None,
        };
        let nearest =
            conflicting.iter().filter_map(|&class| Some(self.0[class].range(..access.bytes.end).next_back()?.1));
        let found = nearest.into_iter().find(|other| other.bytes.end > access.bytes.start && counts(other)).cloned();
        if self.0[own].len() < MAX_ACCESSES {
            self.0[own].entry(access.bytes.start).or_insert_with(|| access.clone());
        }
        found
    }
}

/// Accesses that are unordered for as long as a key stays the same.
#[derive(Default)]
struct Span<Key> {
    key: Key,
    accesses: Unordered,
}

impl<Key: PartialEq> Span<Key> {
    fn of(&mut self, key: Key) -> &mut Unordered {
        if self.key != key {
            *self = Span { key, accesses: Unordered::default() };
        }
        &mut self.accesses
    }
}

/// A collective, by its communicator or its series, and its number there.
type Meeting = (u64, u64);

/// One rank's memory in a window.
#[derive(Default)]
struct Part {
    owner: u32,
    bytes: u64,
    unit: u64,
    /// By the origin's world rank, and keyed by its completions.
    by_origin: FxHashMap<u32, Span<u64>>,
    fenced: Span<u64>,
    shared: Span<Meeting>,
    /// By the origin's world rank and the number of its epoch, until the owner says which of its own that was.
    started: FxHashMap<(u32, u64), Vec<Access>>,
    /// Keyed by the owner's [`Knowledge::hearings`].
    exposed: Span<u64>,
}

pub struct Windows<'a> {
    trace: &'a Trace<'a>,
    pub findings: Findings<'a>,
    parts: FxHashMap<WindowPart, Part>,
    /// By rank.
    knowledge: FxHashMap<u32, Knowledge>,
}

/// What a rank may have learnt of the others.
#[derive(Default)]
struct Knowledge {
    /// The last collective that it has entered.
    latest: Option<Meeting>,
    /// It cannot have learnt anything since.
    is_quiet: bool,
    /// A rank that had left this collective has written into its memory, before it had come there itself.
    told_after: Option<Meeting>,
    /// It grows with each call that ends an exposure epoch, and with some others.
    hearings: u64,
}

impl Knowledge {
    fn enter(&mut self, meeting: Meeting) {
        (self.latest, self.is_quiet) = (Some(meeting), self.told_after.is_none());
        self.told_after.take_if(|told| *told == meeting);
    }
}

fn report_conflict(findings: &mut Findings, owner: u32, access: &Access, earlier: Option<Access>) {
    let Some(earlier) = earlier else { return };
    let verb = |access: &Access| match access.effect {
        Effect::Reads | Effect::Fetches => "reads",
        Effect::Writes => "writes",
        _ => "accumulates into",
    };
    let (start, end) = (access.bytes.start.max(earlier.bytes.start), access.bytes.end.min(earlier.bytes.end));
    let message = || {
        let (bytes, other) = (format!("the bytes {start} to {} of rank {owner}'s window", end - 1), earlier.rank);
        format!(
            "conflicting accesses: rank {} {} {bytes}, and rank {other} {} them in the same epoch",
            access.rank,
            verb(access),
            verb(&earlier)
        )
    };
    let fault = Fault {
        rule: rules::CONFLICT,
        site: access.site.max(earlier.site),
        other: Some(access.site.min(earlier.site)),
    };
    findings.add(fault, &[access.rank, earlier.rank], 1, message);
}

impl<'a> Windows<'a> {
    pub fn new(trace: &'a Trace<'a>, findings: Findings<'a>) -> Windows<'a> {
        Windows { trace, findings, parts: FxHashMap::default(), knowledge: FxHashMap::default() }
    }

    fn touch(&mut self, rank: u32, site: SiteId, touch: Touch) {
        let Some(part) = self.parts.get_mut(&touch.target) else { return };
        let start = i128::from(touch.displacement) * i128::from(part.unit as u32) + i128::from(touch.offset);
        let (access, owner) =
            (Access { bytes: start..start + i128::from(touch.length), effect: touch.effect, rank, site }, part.owner);
        if part.bytes != u64::MAX && (start < 0 || access.bytes.end > part.bytes.into()) {
            let message = || {
                format!(
                    "it reaches the bytes {start} to {} of rank {owner}'s window, which has {}",
                    access.bytes.end - 1,
                    part.bytes
                )
            };
            return self.findings.add(Fault { rule: rules::BEYOND_WINDOW, site, other: None }, &[rank], 1, message);
        }
        let own = part.by_origin.entry(rank).or_default().of(touch.completions).add(&access, |_| true);
        let is_others = |other: &Access| other.rank != rank;
        let origin = self.knowledge.entry(rank).or_default();
        let latest = origin.latest;
        let others = match (touch.epoch, latest.filter(|_| origin.is_quiet)) {
            (Epoch::Fence(count), _) if count >= part.fenced.key => part.fenced.of(count).add(&access, is_others),
            (Epoch::Shared, Some(meeting)) => part.shared.of(meeting).add(&access, is_others),
            (Epoch::Started(number), _) => {
                let kept = part.started.entry((rank, number)).or_default();
                kept.extend((kept.len() < MAX_ACCESSES).then(|| access.clone()));
                None
            }
            _ => None,
        };
        report_conflict(&mut self.findings, owner, &access, own.or(others));
        // An origin learns from what it reads, and a target from what is written into its memory.
        if !matches!(touch.effect, Effect::Writes | Effect::Updates) {
            origin.is_quiet = false;
        }
        if !matches!(touch.effect, Effect::Reads | Effect::Fetches) {
            let target = self.knowledge.entry(owner).or_default();
            (target.is_quiet, target.told_after) =
                (false, latest.filter(|_| latest != target.latest).or(target.told_after));
        }
    }

    fn end_exposure(&mut self, rank: u32, target: WindowPart, origin: u32, number: u64) {
        let hearings = self.knowledge.entry(rank).or_default().hearings;
        let origin = self.parts.get(&WindowPart { rank: origin, ..target }).map(|part| part.owner);
        let Some((origin, part)) = origin.zip(self.parts.get_mut(&target)) else { return };
        for access in part.started.remove(&(origin, number)).unwrap_or_default() {
            let earlier = part.exposed.of(hearings).add(&access, |other| other.rank != origin);
            report_conflict(&mut self.findings, part.owner, &access, earlier);
        }
    }

    pub fn event(&mut self, at: At, event: &Event) {
        if self.parts.is_empty() && !matches!(event, Event::Meeting(..) | Event::Detail(_))
            || self.trace.processes[at.process].was_paused()
        {
            return;
        }
        match (*event, at.site) {
            (Event::Detail(Detail::Window { part, bytes, unit }), _) => {
                self.parts.insert(part, Part { owner: at.rank, bytes, unit, ..Part::default() });
            }
            (Event::Detail(Detail::Touch(touch)), Some(site)) => self.touch(at.rank, site, touch),
            (Event::Detail(Detail::Exposed { part, origin, number }), _) => {
                self.end_exposure(at.rank, part, origin, number)
            }
            (Event::Meeting(meeting, BLOCKING), _) => {
                self.knowledge.entry(at.rank).or_default().enter((meeting.series, meeting.number));
            }
            (Event::Collective(call, BLOCKING), _) if call.comm != 0 => {
                self.knowledge.entry(at.rank).or_default().enter((call.comm, call.number));
            }
            (Event::Enter { .. } | Event::Leave { .. } | Event::Member { .. } | Event::Detail(Detail::Block(_)), _) => {
            }
            _ => {
                let knowledge = self.knowledge.entry(at.rank).or_default();
                knowledge.is_quiet = false;
                knowledge.hearings += u64::from(*event == Event::Detail(Detail::Hears));
            }
        }
    }
}

#[test]
fn only_a_write_conflicts_with_its_like() {
    use Effect::*;
    let access = |effect, bytes| Access { bytes, effect, rank: 0, site: 0 };
    let conflict = |first, second, bytes| {
        let mut unordered = Unordered::default();
        unordered.add(&access(first, 4..8), |_| true);
        unordered.add(&access(second, bytes), |_| true).is_some()
    };
    assert!(conflict(Writes, Writes, 7..9) && conflict(Reads, Updates, 0..5) && conflict(Fetches, Writes, 4..8));
    assert!(
        !conflict(Writes, Writes, 8..9) && !conflict(Reads, Reads, 4..8) && !conflict(Updates, FetchesAndUpdates, 4..8)
    );
}
