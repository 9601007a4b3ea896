//! Who has come to each collective, one-sided epoch and lock, so that a call that leaves can tell whom it has waited for.

use super::critical_path::PathEnd;
use super::history::Activity;
use crate::replay::CollectiveId;
use rustc_hash::FxHashMap;

/// Past this many, all that are open are given up. Only a rank that never comes leaves one behind.
const MAX_OPEN: usize = 1 << 20;

/// The moment at which a thread did what another may be waiting for.
#[derive(Clone)]
pub struct Arrival {
    pub time: i64,
    pub rank: u32,
    pub thread: usize,
    /// The work that led up to its call.
    pub work: Activity,
    pub path: PathEnd,
}

#[derive(Default)]
struct Open {
    latest: Option<Arrival>,
    root: Option<Arrival>,
    arrived: u64,
    /// How many calls or requests may still wait for it.
    inside: u64,
}

/// A call's or a request's place in a meeting.
#[derive(Clone, Copy)]
pub struct Attendance {
    pub id: CollectiveId,
    /// How many have to come for all to be in step, or 0 if they never are.
    pub members: u64,
    pub needs_only_root: bool,
}

/// What a call finds as it leaves.
pub struct Outcome {
    pub awaited: Arrival,
    pub have_all_come: bool,
}

#[derive(Clone, Copy)]
struct Claim {
    time: i64,
    is_exclusive: bool,
}

#[derive(Default)]
pub struct Meetings {
    open: FxHashMap<CollectiveId, Open>,
    /// By lock and rank.
    claims: FxHashMap<(u64, u32), Claim>,
    /// By lock, the last time that it was given up.
    releases: FxHashMap<u64, (Claim, Arrival)>,
}

impl Meetings {
    fn entry(&mut self, id: CollectiveId) -> &mut Open {
        if self.open.len() > MAX_OPEN {
            self.open.clear();
        }
        self.open.entry(id).or_default()
    }

    pub fn arrive(&mut self, id: CollectiveId, arrival: Arrival, is_root: bool) {
        let open = self.entry(id);
        open.arrived += 1;
        if is_root {
            open.root.get_or_insert_with(|| arrival.clone());
        }
        if open.latest.as_ref().is_none_or(|latest| (latest.time, latest.rank) < (arrival.time, arrival.rank)) {
            open.latest = Some(arrival);
        }
    }

    pub fn attend(&mut self, id: CollectiveId) {
        self.entry(id).inside += 1;
    }

    pub fn leave(&mut self, Attendance { id, members, needs_only_root }: Attendance) -> Option<Outcome> {
        let open = self.open.get_mut(&id)?;
        open.inside = open.inside.saturating_sub(1);
        let awaited = if needs_only_root { open.root.clone() } else { open.latest.clone() };
        let have_all_come = !needs_only_root && open.arrived == members;
        // Those who come later have nobody here to wait for.
        if open.inside == 0 {
            self.open.remove(&id);
        }
        Some(Outcome { awaited: awaited?, have_all_come })
    }

    pub fn claim(&mut self, lock: u64, rank: u32, time: i64, is_exclusive: bool) {
        self.claims.insert((lock, rank), Claim { time, is_exclusive });
    }

    /// The last release of the lock, if that was by a rank which had asked for it earlier and could not share it.
    pub fn holder(&self, lock: u64, rank: u32) -> Option<Arrival> {
        let (own, (theirs, release)) = self.claims.get(&(lock, rank)).zip(self.releases.get(&lock))?;
        (theirs.time < own.time && (own.is_exclusive || theirs.is_exclusive)).then(|| release.clone())
    }

    /// Notes the release, as its call is entered.
    pub fn release(&mut self, lock: u64, arrival: Arrival) {
        if let Some(&claim) = self.claims.get(&(lock, arrival.rank)) {
            self.releases.insert(lock, (claim, arrival));
        }
    }

    pub fn forget_claims(&mut self, rank: u32) {
        self.claims.retain(|&(_, claimant), _| claimant != rank);
    }

    pub fn forget_claim(&mut self, lock: u64, rank: u32) {
        self.claims.remove(&(lock, rank));
    }
}
