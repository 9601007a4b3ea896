//! `qmpi status`: where each rank stands, and which ranks wait for each other.

use crate::results::Run;
use crate::sites::{Site, Sites};
use crate::text;
use anyhow::{Result, bail};
use qmpi_records::Records;
use qmpi_records::cells::{self, Peer, STANDING_PEERS};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The tools that keep a standing, the best informed first.
const SOURCES: [&str; 4] = ["watchdog", "trace", "profile", "check"];
const ANY_SOURCE: i32 = -2;

struct Thread {
    rank: u32,
    site: Rc<Site>,
    cell: cells::Standing,
    /// Its rank has finalized MPI.
    is_done: bool,
}

impl Thread {
    fn is_inside(&self) -> bool {
        self.cell.inside != 0
    }

    fn peers(&self) -> Vec<Peer> {
        let count = if self.is_inside() { self.cell.count as usize } else { 0 };
        self.cell.peers.iter().take(count).map(|&word| Peer::unpack(word)).collect()
    }

    /// The ranks of the collective that it is in, as far as they are known.
    fn members(&self, size: u32) -> Vec<u32> {
        let (cell, count) = (&self.cell, self.cell.members.min(size.into()));
        let member = |index: u64| {
            if count as usize <= STANDING_PEERS {
                cell.peers[index as usize]
            } else {
                cell.peers[0].wrapping_add(index.wrapping_mul(cell.stride))
            }
        };
        let is_known = self.is_inside() && (count as usize <= STANDING_PEERS || cell.stride != 0);
        (0..if is_known { count } else { 0 }).filter_map(|index| member(index).try_into().ok()).collect()
    }

    /// Threads in the same collective have the same.
    fn meeting(&self) -> Option<(u64, &str)> {
        (self.is_inside() && self.cell.members > 0).then_some((self.cell.comm, &self.site.function))
    }
}

#[derive(Serialize)]
pub struct Group {
    pub ranks: Vec<u32>,
    /// `inside` the call, `after` it, or `finished`.
    pub state: &'static str,
    #[serde(flatten)]
    pub site: Rc<Site>,
    /// Whom they wait for, in words.
    pub waiting: String,
}

#[derive(Default, Serialize)]
pub struct Status {
    pub groups: Vec<Group>,
    /// Ranks of which each waits for the next, and the last for the first.
    pub cycle: Vec<u32>,
}

struct Snapshot {
    threads: Vec<Thread>,
    size: u32,
    is_running: bool,
    problems: Vec<(u32, String)>,
}

fn is_alive(records: &Records) -> bool {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let maps = || std::fs::read_to_string(format!("/proc/{}/maps", records.process.pid)).unwrap_or_default();
    records.process.stopped == 0 && records.text(records.process.host) == host.trim() && maps().contains(".qrec")
}

fn snapshot(run: &Run, sites: &mut Sites) -> Snapshot {
    let mut snapshot = Snapshot { threads: Vec::new(), size: 0, is_running: false, problems: Vec::new() };
    let source =
        |instance: &String| SOURCES.iter().position(|&source| run.tool_of(instance).as_deref() == Some(source));
    let instances: BTreeSet<(usize, &String)> =
        run.instances.keys().filter_map(|instance| Some((source(instance)?, instance))).collect();
    let mut seen = BTreeSet::new();
    for (_, instance) in instances {
        if run.instances[instance].keys().all(|rank| seen.contains(rank)) {
            continue;
        }
        run.read(instance, &mut snapshot.problems, |records| {
            let (rank, local) = (records.process.rank as u32, sites.of(&records));
            snapshot.size = records.process.size as u32;
            snapshot.is_running = snapshot.is_running || is_alive(&records);
            let thread = |cell: cells::Standing| {
                Some(Thread {
                    rank,
                    site: sites.all[local.get(&cell.site)?.0].clone(),
                    cell,
                    is_done: records.process.stopped != 0,
                })
            };
            let mut threads: Vec<Thread> = records.all().filter_map(thread).collect();
            // Threads outside MPI say nothing about a hang, unless all are: then the last to leave stands for the rank.
            threads.sort_by_key(|thread| std::cmp::Reverse((thread.is_inside(), thread.cell.since)));
            threads.truncate(threads.iter().filter(|thread| thread.is_inside()).count().max(1));
            snapshot.threads.extend(threads.into_iter().filter(|_| !seen.contains(&rank)));
            seen.insert(rank);
        });
    }
    snapshot.threads.sort_by_key(|thread| thread.rank);
    snapshot
}

/// For each collective in progress, the members that are not in it.
fn absentees(snapshot: &Snapshot) -> BTreeMap<(u64, &str), Vec<u32>> {
    let mut meetings: BTreeMap<_, Vec<&Thread>> = BTreeMap::new();
    snapshot
        .threads
        .iter()
        .filter_map(|thread| Some((thread.meeting()?, thread)))
        .for_each(|(key, thread)| meetings.entry(key).or_default().push(thread));
    let absent = |present: Vec<&Thread>| {
        let ranks: BTreeSet<u32> = present.iter().map(|thread| thread.rank).collect();
        present[0]
            .members(snapshot.size)
            .into_iter()
            .filter(|member| !ranks.contains(member))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    };
    meetings.into_iter().map(|(key, present)| (key, absent(present))).collect()
}

/// Depth-first, without recursion: a ring of 100,000 ranks is one path.
fn find_cycle(waits: &BTreeMap<u32, Vec<u32>>) -> Vec<u32> {
    let mut finished = BTreeSet::new();
    for &start in waits.keys() {
        let (mut path, mut on_path) = (vec![(start, 0)], BTreeSet::from([start]));
        while let Some((rank, tried)) = path.last_mut() {
            let next =
                waits.get(rank).filter(|_| !finished.contains(rank)).and_then(|awaited| awaited.get(*tried)).copied();
            *tried += 1;
            match next {
                Some(next) if !on_path.insert(next) => {
                    return path.iter().map(|step| step.0).skip_while(|&rank| rank != next).collect();
                }
                Some(next) => path.push((next, 0)),
                None => {
                    on_path.remove(rank);
                    finished.insert(*rank);
                    path.pop();
                }
            }
        }
    }
    Vec::new()
}

/// The group's peers in few words: the same for all, the same distance for all, or the first few.
fn describe_peers(threads: &[&Thread], size: u32) -> String {
    let list = |thread: &Thread| thread.peers().iter().map(Peer::to_string).collect::<Vec<_>>().join(", ");
    let distances = |thread: &Thread| -> Vec<Peer> {
        let distance = |peer: &Peer| {
            (i64::from(peer.rank) - i64::from(thread.rank) + i64::from(size / 2)).rem_euclid(size.max(1).into())
                - i64::from(size / 2)
        };
        thread
            .peers()
            .iter()
            .map(|peer| Peer { rank: if peer.rank < 0 { i32::MIN } else { distance(peer) as i32 }, ..*peer })
            .collect()
    };
    if threads.iter().all(|thread| thread.peers() == threads[0].peers()) {
        list(threads[0])
    } else if threads.len() > 4 && threads.iter().all(|thread| distances(thread) == distances(threads[0])) {
        let relative = |peer: &Peer| {
            format!("{} its rank{:+} (tag {})", if peer.sending { "to" } else { "from" }, peer.rank, peer.tag)
        };
        format!("each {}", distances(threads[0]).iter().map(relative).collect::<Vec<_>>().join(", "))
    } else {
        let first = threads.iter().take(4).map(|thread| format!("rank {} {}", thread.rank, list(thread)));
        first.chain((threads.len() > 4).then(|| "...".into())).collect::<Vec<_>>().join("; ")
    }
}

/// `is_stuck` says which threads' waits count towards a cycle.
fn analyse(snapshot: &Snapshot, is_stuck: impl Fn(&Thread) -> bool) -> Status {
    let absent = absentees(snapshot);
    let blocked: BTreeSet<u32> = snapshot
        .threads
        .iter()
        .filter(|thread| thread.is_inside() && is_stuck(thread))
        .map(|thread| thread.rank)
        .collect();
    let blocked_absent: BTreeMap<_, Vec<u32>> = absent
        .iter()
        .map(|(key, ranks)| (key, ranks.iter().copied().filter(|rank| blocked.contains(rank)).take(16).collect()))
        .collect();
    let standing: BTreeSet<(u32, Peer)> =
        snapshot.threads.iter().flat_map(|thread| thread.peers().into_iter().map(|peer| (thread.rank, peer))).collect();
    // A send and its receive are under way, however long they take.
    let is_matched = |rank: u32, peer: &Peer| {
        let admits = |wanted: &Peer, rank: i32, tag: i32| {
            [rank, ANY_SOURCE].contains(&wanted.rank) && [tag, -1].contains(&wanted.tag)
        };
        let least = |rank: u32| (rank, Peer { rank: i32::MIN, tag: i32::MIN, sending: false });
        let others = if peer.rank < 0 {
            standing.range(..)
        } else {
            standing.range(least(peer.rank as u32)..least(peer.rank as u32 + 1))
        };
        others.filter(|(_, theirs)| theirs.sending != peer.sending).any(|(other, theirs)| match peer.sending {
            true => admits(theirs, rank as i32, peer.tag),
            false => theirs.rank == rank as i32 && admits(peer, *other as i32, theirs.tag),
        })
    };
    let mut waits: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    let mut groups: BTreeMap<_, Vec<&Thread>> = BTreeMap::new();
    for thread in &snapshot.threads {
        // Any rank could end a wildcard receive, so it waits for a particular one only when all are blocked.
        let any = || (blocked.len() == snapshot.size as usize).then(|| (thread.rank + 1) % snapshot.size);
        let peers = thread
            .peers()
            .into_iter()
            .filter(|peer| !is_matched(thread.rank, peer))
            .filter_map(|peer| if peer.rank == ANY_SOURCE { any() } else { peer.rank.try_into().ok() });
        let awaited =
            peers.chain(thread.meeting().iter().flat_map(|key| blocked_absent[key].clone())).collect::<Vec<_>>();
        waits
            .entry(thread.rank)
            .or_default()
            .extend(awaited.into_iter().filter(|rank| is_stuck(thread) && blocked.contains(rank)));
        let state = if thread.is_inside() {
            "inside"
        } else if thread.is_done {
            "finished"
        } else {
            "after"
        };
        groups.entry((state, &thread.site, thread.meeting())).or_default().push(thread);
    }
    let group = |((state, site, meeting), threads): ((&'static str, &Rc<Site>, Option<_>), Vec<&Thread>)| {
        let waiting = match meeting.map(|key| &absent[&key]) {
            Some(absent) if !absent.is_empty() => format!("waiting for {}", text::ranks(absent)),
            _ => describe_peers(&threads, snapshot.size),
        };
        let ranks = threads.iter().map(|thread| thread.rank).collect::<BTreeSet<_>>().into_iter().collect();
        Group { ranks, state, site: site.clone(), waiting }
    };
    let mut groups: Vec<Group> = groups.into_iter().map(group).collect();
    groups.sort_by_key(|group| group.ranks[0]);
    Status { groups, cycle: find_cycle(&waits) }
}

impl Status {
    pub fn of(run: &Run, sites: &mut Sites) -> Status {
        let snapshot = snapshot(run, sites);
        // One look at a job that may be running elsewhere proves no deadlock, unless a watchdog has seen it stand still.
        let has_alarm = run.folders.iter().any(|folder| folder.join(qmpi_records::ALARM_FILE).exists());
        analyse(&snapshot, |_| has_alarm)
    }

    pub fn cycle_in_words(&self) -> Option<String> {
        let (first, shown) = (
            self.cycle.first()?,
            self.cycle.iter().take(12).map(|rank| format!("rank {rank} -> ")).collect::<String>(),
        );
        let more = if self.cycle.len() > 12 { format!("... ({} ranks) -> ", self.cycle.len()) } else { String::new() };
        Some(format!("Deadlock: these ranks wait for each other in a cycle: {shown}{more}rank {first}."))
    }

    pub fn render(&self) -> String {
        const SHOWN: usize = 40;
        let line = |group: &Group| {
            let place = match group.state {
                "inside" => {
                    format!("in {}{}{}", group.site, if group.waiting.is_empty() { "" } else { ", " }, group.waiting)
                }
                "after" => format!("outside MPI, after {}", group.site),
                _ => "finished".into(),
            };
            text::wrap("  ", &format!("{}: {place}", text::ranks(&group.ranks)))
        };
        let more =
            (self.groups.len() > SHOWN).then(|| format!("  ... and {} more groups\n", self.groups.len() - SHOWN));
        self.groups.iter().take(SHOWN).map(line).chain(more).collect()
    }
}

/// Whether every file's rank has finalized MPI.
pub fn has_ended(run: &Run) -> bool {
    let ended = |path| {
        Records::open(path)
            .is_ok_and(|records| records.process.stopped != 0 && records.process.size as usize == run.ranks.len())
    };
    run.instances.values().flat_map(BTreeMap::values).all(|path| ended(path))
}

pub fn of_run(run: &Run) -> Result<String> {
    let mut sites = Sites::default();
    let first = snapshot(run, &mut sites);
    if first.threads.is_empty() {
        let problem = first.problems.first().map_or(String::new(), |(_, problem)| format!(" ({problem})"));
        bail!(
            "{} does not say where the ranks stand{problem}; that takes one of the tools {}",
            run.title(),
            SOURCES.join(", ")
        );
    }
    // The ranks are not read at one instant, so only those that have not moved on a second look count as stuck.
    std::thread::sleep(std::time::Duration::from_millis(300));
    let second = snapshot(run, &mut sites);
    let earlier: BTreeSet<(u32, u64)> = first.threads.iter().map(|thread| (thread.rank, thread.cell.since)).collect();
    let status = analyse(&second, |thread| earlier.contains(&(thread.rank, thread.cell.since)));
    let state = match second.threads.iter().all(|thread| thread.is_done && !thread.is_inside()) {
        true => "finished",
        false if second.is_running => "running",
        false => "unfinished (killed, or running on other hosts)",
    };
    let mut out = text::wrap("", &format!("{}: {}, {state}", run.title(), text::several(second.size.into(), "rank")))
        + &status.render();
    out.extend(status.cycle_in_words().map(|words| text::wrap("", &words)));
    out.extend(
        second
            .problems
            .iter()
            .map(|(_, problem)| problem)
            .chain(&sites.notes)
            .take(10)
            .map(|note| text::wrap("Note: ", note)),
    );
    Ok(out)
}

#[test]
fn a_cycle_is_found_past_a_tail_and_not_in_a_chain() {
    let graph =
        |edges: &[(u32, &[u32])]| find_cycle(&edges.iter().map(|(rank, awaited)| (*rank, awaited.to_vec())).collect());
    assert_eq!(graph(&[(0, &[1]), (1, &[4, 2]), (2, &[3]), (3, &[1])]), [1, 2, 3]);
    assert_eq!(graph(&[(0, &[1, 2]), (1, &[2]), (2, &[])]), [0; 0]);
}

#[test]
fn a_send_and_its_receive_are_no_cycle() {
    let cycle = |receive_tag| {
        let thread = |rank, peer: Peer| {
            let cell =
                cells::Standing { inside: 1, count: 1, peers: [peer.pack(); STANDING_PEERS], ..cells::Cell::zero() };
            Thread { rank, site: Rc::default(), cell, is_done: false }
        };
        let threads = vec![
            thread(0, Peer { rank: 1, tag: 5, sending: true }),
            thread(1, Peer { rank: 0, tag: receive_tag, sending: false }),
        ];
        analyse(&Snapshot { threads, size: 2, is_running: false, problems: Vec::new() }, |_| true).cycle
    };
    assert_eq!([cycle(5), cycle(-1), cycle(6)], [vec![], vec![], vec![0, 1]]);
}
