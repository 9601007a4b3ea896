//! `watchdog` says when a thread has been in one MPI call for too long, or has only polled, and can end the job.

use crate::current_call::CurrentCall;
use crate::member::Member;
use crate::open_operations;
use crate::recorder::{GroupState, Recorder};
use parking_lot::Mutex;
use qmpi_records::cells::Peer;
use qmpi_records::file::without_signals;
use qmpi_sdk::{Error, Result, Setup, Want, mpi, raw};
use std::path::Path;
use std::time::{Duration, Instant};

/// What `timeout(1)` exits with.
const EXIT_STATUS: i32 = 124;

pub struct Watchdog {
    member: &'static Member,
    recorder: &'static Recorder,
    timeout: Duration,
    abort: bool,
    /// Whether its thread runs.
    watching: Mutex<bool>,
}

/// How many peers a message names.
const PEERS_NAMED: usize = 16;

/// A way in which a thread may be stuck, with the tick that tells one such time from the next.
#[derive(Clone, Copy, PartialEq)]
enum Stay {
    InCall(u64),
    Polling(u64),
    /// It is outside MPI, and left it at this tick.
    Moving(u64),
}

impl Stay {
    fn of(call: CurrentCall, polls_before: u64) -> Stay {
        let cell = call.cell;
        let is_idle = call.is_polling() && cell.is_only_polling.get() != 0;
        // A thread that has been inside one call since the last look is held by that call.
        if is_idle && (cell.polls.get() != polls_before || !call.is_surely_inside()) {
            Stay::Polling(cell.polling_since.get())
        } else if call.is_surely_inside() {
            Stay::InCall(cell.since.get())
        } else {
            Stay::Moving(cell.since.get())
        }
    }
}

/// What the watchdog has seen of one thread.
#[derive(Clone, Copy)]
struct Sighting {
    stay: Stay,
    polls: u64,
    first_seen: Instant,
    is_reported: bool,
}

impl Sighting {
    fn new(stay: Stay, polls: u64) -> Sighting {
        Sighting { stay, polls, first_seen: Instant::now(), is_reported: false }
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    qmpi_select::parse_time(text)
        .filter(|time| !time.is_zero())
        .ok_or("give a positive time, such as 30, 500ms or 10min")
}

fn say(text: std::fmt::Arguments) {
    qmpi_records::file::say(&format!("qmpi: watchdog: rank {} {text}\n", mpi::world_rank().unwrap_or(0)));
}

impl Watchdog {
    pub fn new(setup: &Setup, member: &'static Member, state: GroupState) -> Result<&'static Watchdog> {
        setup.want(Want::Requests)?;
        let (timeout, abort) = (setup.parse_with("timeout", parse_timeout)?, setup.switch("abort")?);
        if abort && member.instance.is_sites() {
            return Err(Error::new(raw::ERR_OPTION, "a site's tool never stops a job, so it cannot have abort"));
        }
        member.instance.on_open_requests(timeout.saturating_mul(2), move |open| {
            let operations = open_operations::of_requests(open.call, open.indices.iter().map(|&index| index as usize));
            state.with(|_, position| {
                position.open.operations = operations;
                position.open.write(position.current.cell.since.get(), open.is_rough);
            });
        });
        Ok(Box::leak(Box::new(Watchdog { member, recorder: state.recorder, timeout, abort, watching: false.into() })))
    }

    fn describe_peers(&self, thread: u64, CurrentCall { cell }: CurrentCall, stay: Stay) -> String {
        let (Stay::InCall(since) | Stay::Polling(since) | Stay::Moving(since)) = stay;
        let mut peers = self.recorder.lists.peers(thread, since);
        if peers.is_empty() && stay == Stay::InCall(since) {
            peers.extend(cell.peers.iter().take(cell.count.get() as usize).map(|peer| Peer::unpack(peer.get())));
        }
        let mut words = Vec::from_iter(peers.iter().take(PEERS_NAMED).map(|peer| format!(" {peer}")));
        if peers.len() > PEERS_NAMED {
            words.push(format!(" and {} more", peers.len() - PEERS_NAMED));
        }
        words.join(",")
    }

    fn alarm(&self, thread: u64, call: CurrentCall, stay: Stay) {
        let (site, what) = match stay {
            Stay::Polling(_) => (&call.cell.poll_site, "polling in vain with"),
            _ => (&call.cell.site, "in"),
        };
        let Some(site) = self.recorder.sites.lock().key(site.get() as u32) else { return };
        let region =
            self.member.region_name(site.region_name).map_or(String::new(), |name| format!(" in the region {name:?}"));
        let (function, place) = (site.function, site.place() + &region);
        let (peers, run) =
            (self.describe_peers(thread, call, stay), self.member.instance.host_path().and_then(Path::parent));
        let hint = run.map_or(String::new(), |run| format!(". For lines and cycles: qmpi status {}", run.display()));
        say(format_args!("has been {what} {function:?}{peers} for {:?}, at {place}{hint}", self.timeout));
        self.recorder.writer.flush();
        if let Some(run) = run {
            // `qmpi run` looks for it. Without it only the command's own account is missing.
            let _ = std::fs::write(run.join(qmpi_records::ALARM_FILE), "");
        }
        if self.abort {
            // The other ranks get the time to speak.
            std::thread::sleep(Duration::from_secs(1) + self.period());
            say(format_args!("ends the job"));
            // SAFETY: `_exit` has no preconditions. The stuck thread may hold locks that `exit` would need.
            unsafe { libc::_exit(EXIT_STATUS) }
        }
    }

    fn period(&self) -> Duration {
        (self.timeout / 10).clamp(Duration::from_millis(1), Duration::from_secs(1))
    }

    fn watch(&self) {
        let mut sightings: Vec<Sighting> = Vec::new();
        loop {
            std::thread::sleep(self.period());
            let calls = self.recorder.current_calls();
            // A program whose `main` ends with `pthread_exit` lasts as long as this thread does.
            let mut watching = self.watching.lock();
            if self.recorder.writer.process.stopped.get() != 0 && !calls.iter().any(|call| call.is_surely_inside()) {
                *watching = false;
                return;
            }
            drop(watching);
            self.compare(&calls, &mut sightings);
        }
    }

    fn compare(&self, calls: &[CurrentCall], sightings: &mut Vec<Sighting>) {
        sightings.resize(calls.len(), Sighting::new(Stay::Moving(0), 0));
        let stays =
            Vec::from_iter(calls.iter().zip(&*sightings).map(|(&call, sighting)| Stay::of(call, sighting.polls)));
        // A thread that listens for messages may poll for hours while the others work.
        let has_any_moved = stays.iter().zip(&*sightings).any(|(&stay, sighting)| stay != sighting.stay);
        for (((thread, &call), stay), sighting) in (0..).zip(calls).zip(stays).zip(sightings) {
            let (polls, is_polling) = (call.cell.polls.get(), matches!(stay, Stay::Polling(_)));
            let has_polled = std::mem::replace(&mut sighting.polls, polls) != polls;
            let is_stuck = if is_polling { has_polled } else { matches!(stay, Stay::InCall(_)) };
            if !self.member.is_on() || stay != sighting.stay || (is_polling && has_any_moved) {
                *sighting = Sighting::new(stay, polls);
            } else if is_stuck && sighting.first_seen.elapsed() >= self.timeout && !sighting.is_reported {
                sighting.is_reported = true;
                self.alarm(thread, call, stay);
            }
        }
    }

    /// MPI has come up.
    pub fn start(&'static self) {
        if std::mem::replace(&mut self.watching.lock(), true) {
            return;
        }
        let thread = std::thread::Builder::new().name("qmpi-watchdog".into());
        if let Err(why) = without_signals(|| thread.spawn(|| self.watch())) {
            say(format_args!("cannot watch: {why}"));
        }
    }
}
