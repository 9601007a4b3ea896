//! The thread that waits for commands, gives them to the tools, and undoes those whose time is up.

use crate::bell::{self, Bell};
use crate::folder::Folder;
use qmpi_records::control::{Action, Answer, Command, Listener};
use qmpi_records::file::without_signals;
use qmpi_sdk::{Instance, mpi, raw};
use qmpi_select::spec::Ranks;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

struct Shared {
    instance: Instance,
    listener: Listener,
    folder: Folder,
    bell: Bell,
    has_stopped: AtomicBool,
}

/// A command that is to be undone.
struct Timer {
    due: Instant,
    action: Action,
}

impl Shared {
    fn give(&self, tool: &str, action: Action) -> i32 {
        let command = match action {
            Action::Off => raw::CONTROL_OFF,
            Action::On => raw::CONTROL_ON,
            Action::Flush => raw::CONTROL_FLUSH,
        };
        self.instance.send_from_outside(tool, command).err().map_or(raw::SUCCESS, |error| error.code)
    }

    /// A tool has one timer, by its name in lower case, and any later switch replaces that.
    fn obey(&self, id: &str, timers: &mut BTreeMap<String, Timer>) {
        let Some(Command { tool, action, duration, ranks }) = self.folder.command(id) else { return };
        let rank = self.listener.rank;
        if !ranks.is_empty() && !ranks.parse::<Ranks>().is_ok_and(|ranks| ranks.contains(rank)) {
            return;
        }
        let code = self.give(&tool, action);
        if let Some(action) = action.opposite().filter(|_| [raw::SUCCESS, raw::ERR_PENDING].contains(&code)) {
            match duration.and_then(|duration| Instant::now().checked_add(duration)) {
                Some(due) => timers.insert(tool.to_lowercase(), Timer { due, action }),
                None => timers.remove(&tool.to_lowercase()),
            };
        }
        self.folder.answer(id, Answer { rank, code });
    }

    /// Periods count from 1970, so that all hosts look at about the same moment and their windows overlap.
    fn listen(&self) {
        let (mut timers, mut obeyed, mut heard) = (BTreeMap::<String, Timer>::new(), Vec::new(), 0);
        loop {
            let (now, period) =
                (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), self.listener.period);
            if self.bell.take_turn((now.as_nanos() / period.as_nanos()) as u32) {
                self.bell.report(&self.folder.command_ids());
            }
            let rings = self.bell.rings();
            if self.has_stopped.load(Acquire) {
                return;
            }
            if std::mem::replace(&mut heard, rings) != rings {
                let ids = self.folder.command_ids();
                for id in ids.iter().filter(|id| obeyed.binary_search(*id).is_err()) {
                    self.obey(id, &mut timers);
                }
                obeyed = ids;
            }
            timers.retain(|tool, timer| {
                let is_due = timer.due <= Instant::now();
                if is_due {
                    self.give(tool, timer.action);
                }
                !is_due
            });
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            let until_next_look = period - Duration::from_nanos((now.as_nanos() % period.as_nanos()) as u64);
            let until_due = timers.values().map(|timer| timer.due.saturating_duration_since(Instant::now()));
            self.bell.sleep(rings, until_due.fold(until_next_look, Duration::min));
        }
    }
}

pub struct Listening {
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
}

impl Listening {
    /// MPI has come up.
    pub fn start(instance: Instance, period: Duration) -> io::Result<Listening> {
        let host_path = instance.host_path().ok_or(io::Error::other("the run has no folder"))?;
        let (rank, size) = (mpi::world_rank().unwrap_or(0), mpi::world_size().unwrap_or(1));
        let listener =
            Listener { rank, size, pid: std::process::id(), period, tools: instance.outside_targets().collect() };
        let (folder, bell) = (Folder::beside(host_path)?, Bell::of(host_path)?);
        folder.announce(&listener)?;
        let shared = Arc::new(Shared { instance, listener, folder, bell, has_stopped: false.into() });
        let (for_thread, builder) = (shared.clone(), std::thread::Builder::new().name("qmpi-live".into()));
        Ok(Listening { shared, thread: without_signals(|| builder.spawn(move || for_thread.listen()))? })
    }

    /// MPI is about to go down. The thread may be waiting for the loader's lock, which a destructor that ends MPI holds, so it is
    /// waited for only briefly.
    pub fn stop(self) {
        const PATIENCE: Duration = Duration::from_secs(1);
        let (Listening { shared, thread }, start) = (self, Instant::now());
        shared.has_stopped.store(true, Release);
        shared.bell.wake();
        while !thread.is_finished() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
            shared.bell.wake();
        }
        if thread.is_finished() {
            // It has returned, and a panic would have ended the process.
            let _ = thread.join();
        }
        // Without the line, a sender waits for this rank in vain and says so.
        let _ = shared.folder.announce(&Listener { pid: 0, ..shared.listener.clone() });
        drop(shared);
        bell::clear_up();
    }
}
