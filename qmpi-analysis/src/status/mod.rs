//! Where each rank stands, and which ranks wait for each other.

mod deadlock;
mod snapshot;

use crate::error::{Error, Result};
use crate::run::Run;
use crate::sites::{Site, Sites};
use crate::words;
use qmpi_records::cells::Peer;
use serde::Serialize;
pub use snapshot::State;
pub(crate) use snapshot::seconds_inside;
use snapshot::{Snapshot, Thread};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The ranks are not read at one instant, so only those that have not moved after this long count as stuck.
const SECOND_LOOK: Duration = Duration::from_millis(300);

/// Ranks that stand at the same place.
#[derive(Serialize)]
pub struct Group {
    /// The ranks, in order.
    pub ranks: Vec<u32>,
    /// Whether they are in the call.
    pub state: State,
    /// The call.
    #[serde(flatten)]
    pub site: Arc<Site>,
    /// Whom they wait for, in words.
    pub waiting: String,
    /// For how long all of them have been in the call. It is 0 if that is not known.
    pub seconds: f64,
    /// The requests that they still wait for, where that has been found out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<OpenRequest>,
}

/// One direction of a request, or a probe, that has not completed.
#[derive(Serialize)]
pub struct OpenRequest {
    /// The rank that waits for it.
    pub rank: u32,
    /// Its place in the call's array, if there is one.
    pub index: Option<u32>,
    /// `send`, `receive` or `other`.
    pub kind: &'static str,
    /// The other end. There is none for a wildcard.
    pub peer: Option<u32>,
    /// Its tag. There is none for a wildcard.
    pub tag: Option<u32>,
    /// It could not be asked about, or is one of several that may have completed.
    pub may_be_complete: bool,
}

fn open_requests(thread: &Thread) -> impl Iterator<Item = OpenRequest> {
    thread.open.iter().flat_map(|open| &open.operations).map(|&(peer, index)| OpenRequest {
        rank: thread.rank,
        index,
        kind: if peer == Peer::OTHER {
            "other"
        } else if peer.sending {
            "send"
        } else {
            "receive"
        },
        peer: peer.rank.try_into().ok(),
        tag: peer.tag.try_into().ok(),
        may_be_complete: thread.has_rough_peers(),
    })
}

/// Where all ranks stand.
#[derive(Default, Serialize)]
pub struct Status {
    /// How far the job has come.
    pub state: JobState,
    /// In the order of their lowest ranks.
    pub groups: Vec<Group>,
    /// Ranks of which each waits for the next, and the last for the first.
    pub cycle: Vec<u32>,
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    /// Every rank has finalized MPI.
    #[default]
    Finished,
    /// One of its ranks is alive on this host.
    Running,
    /// It was killed, or is running on other hosts.
    Unfinished,
}

/// The status of a job that may be running.
pub struct LiveStatus {
    /// The size of its world.
    pub ranks: u32,
    /// Where its ranks stand.
    pub status: Status,
    /// What could not be read, and why some sites have no lines.
    pub notes: Vec<String>,
}

/// A thread's peers with their distance from it, around the ring of all ranks, in the place of their rank.
fn relative_peers(thread: &Thread, size: u32) -> Vec<Peer> {
    let half = i64::from(size / 2);
    let distance = |rank: i32| (i64::from(rank) - i64::from(thread.rank) + half).rem_euclid(size.max(1).into()) - half;
    let relative =
        |peer: Peer| Peer { rank: if peer.rank < 0 { i32::MIN } else { distance(peer.rank) as i32 }, ..peer };
    thread.peers().into_iter().map(relative).collect()
}

/// A group's peers in few words: the same for all, the same distance for all, or the first few.
fn describe_peers(threads: &[&Thread], size: u32) -> String {
    const SHOWN: usize = 4;
    const PEERS_SHOWN: usize = 128;
    let list = |thread: &Thread| {
        let peers = thread.peers();
        let more = (peers.len() > PEERS_SHOWN).then(|| format!("and {} more", peers.len() - PEERS_SHOWN));
        Vec::from_iter(peers.iter().take(PEERS_SHOWN).map(Peer::to_string).chain(more)).join(", ")
    };
    if threads.iter().all(|thread| thread.peers() == threads[0].peers()) {
        return list(threads[0]);
    }
    let distances = relative_peers(threads[0], size);
    if threads.len() > SHOWN
        && distances.len() <= PEERS_SHOWN
        && distances.iter().all(|peer| peer.rank != i32::MIN)
        && threads.iter().all(|thread| relative_peers(thread, size) == distances)
    {
        let describe = |peer: &Peer| {
            format!("{} its rank{:+} (tag {})", if peer.sending { "to" } else { "from" }, peer.rank, peer.tag)
        };
        return format!("each {}", distances.iter().map(describe).collect::<Vec<_>>().join(", "));
    }
    let mut parts: Vec<String> =
        threads.iter().take(SHOWN).map(|thread| format!("rank {} {}", thread.rank, list(thread))).collect();
    if threads.len() > SHOWN {
        parts.push("...".into());
    }
    parts.join("; ")
}

/// How many of a call's requests the peers stand for.
fn describe_requests(thread: &Thread) -> String {
    let all = thread.call.requests;
    match (&thread.open, thread.has_rough_peers()) {
        (Some(_), true) => " (some may be complete)".into(),
        (None, true) => {
            format!(" (among its {all} requests, of which some may be complete; -t watchdog tells which are open)")
        }
        (Some(open), false) if thread.state == State::Inside => {
            let still_open = open.operations.chunk_by(|(_, one), (_, other)| one == other).count();
            format!(" ({still_open} of {} still open)", words::several(all, "request"))
        }
        _ => String::new(),
    }
}

impl Status {
    fn of_snapshot(snapshot: &Snapshot, is_stuck: impl Fn(&Thread) -> bool) -> Status {
        let absentees = deadlock::absentees(snapshot);
        let mut alike: BTreeMap<_, Vec<&Thread>> = BTreeMap::new();
        for thread in &snapshot.threads {
            alike.entry((thread.state, &thread.site, thread.collective())).or_default().push(thread);
        }
        let mut groups = Vec::new();
        for ((state, site, collective), threads) in alike {
            let waiting = match collective.map(|key| &absentees[&key]).filter(|absent| !absent.is_empty()) {
                Some(absent) => format!("waiting for {}", words::ranks(absent)),
                None => describe_peers(&threads, snapshot.size) + &describe_requests(threads[0]),
            };
            let mut ranks: Vec<u32> = threads.iter().map(|thread| thread.rank).collect();
            ranks.dedup();
            let seconds = threads.iter().map(|thread| thread.seconds).fold(f64::MAX, f64::min);
            let requests = threads.iter().flat_map(|thread| open_requests(thread)).collect();
            groups.push(Group { ranks, state, site: site.clone(), waiting, seconds, requests });
        }
        groups.sort_by_key(|group| group.ranks[0]);
        let state = if snapshot.threads.iter().all(|thread| thread.state == State::Finished) {
            JobState::Finished
        } else if snapshot.is_running {
            JobState::Running
        } else {
            JobState::Unfinished
        };
        Status { state, groups, cycle: deadlock::cycle(snapshot, &absentees, is_stuck) }
    }

    /// Where the ranks stand, without a search for a deadlock.
    pub(crate) fn without_cycle(run: &Run, sites: &mut Sites) -> Status {
        Status::of_snapshot(&Snapshot::take(run, sites), |_| false)
    }

    /// One look at a job that may be running elsewhere proves no deadlock, unless a watchdog has seen it stand still.
    pub(crate) fn at_one_look(run: &Run, sites: &mut Sites) -> Status {
        let has_alarm = run.has_alarm();
        Status::of_snapshot(&Snapshot::take(run, sites), |_| has_alarm)
    }

    /// A sentence about the deadlock, if there is one.
    pub fn cycle_in_words(&self) -> Option<String> {
        const SHOWN: usize = 12;
        let first = self.cycle.first()?;
        let shown: String = self.cycle.iter().take(SHOWN).map(|rank| format!("rank {rank} -> ")).collect();
        let more =
            if self.cycle.len() > SHOWN { format!("... ({} ranks) -> ", self.cycle.len()) } else { String::new() };
        let polls =
            |group: &Group| group.state == State::Polling && group.ranks.iter().any(|rank| self.cycle.contains(rank));
        let unless = if self.groups.iter().any(polls) { ", unless one that polls gives up" } else { "" };
        Some(format!("Deadlock{unless}: these ranks wait for each other in a cycle: {shown}{more}rank {first}."))
    }
}

impl LiveStatus {
    /// Looks at the run. What seems to be a deadlock is one only if it is still there a moment later.
    pub fn of(run: &Run) -> Result<LiveStatus> {
        let mut sites = Sites::of(run);
        let (snapshot, taken) = (Snapshot::take(run, &mut sites), Instant::now());
        if snapshot.threads.is_empty() {
            let problem = snapshot.problems.into_iter().next().map(|problem| problem.message);
            return Err(Error::NoCurrentCalls { run: run.title(), problem });
        }
        let mut status = Status::of_snapshot(&snapshot, |_| true);
        if !status.cycle.is_empty() {
            // A copy that has not been renewed shows no movement either, so a deadlock must outlast the next copy.
            let must_outlast_copy = snapshot.may_lag && !run.has_alarm();
            let pause =
                if must_outlast_copy { qmpi_records::LONGEST_LAG + Duration::from_secs(1) } else { SECOND_LOOK };
            std::thread::sleep(pause.saturating_sub(taken.elapsed()));
            let stays = snapshot.stays_now(run, &mut sites);
            let is_stuck = |thread: &Thread| stays.contains(&thread.stay());
            if !snapshot.threads.iter().filter(|thread| thread.is_inside()).all(is_stuck) {
                status.cycle = deadlock::cycle(&snapshot, &deadlock::absentees(&snapshot), is_stuck);
            }
        }
        let notes = snapshot.problems.into_iter().map(|problem| problem.message).chain(sites.places.notes).collect();
        Ok(LiveStatus { ranks: snapshot.size, status, notes })
    }
}
