//! One instance's records: its file, its threads, and their call sites.

use crate::annotations::Regions;
use crate::lock;
use crate::names::{self, Names, SiteKey};
use crate::standing::Standing;
use qmpi_records::{Writer, cells, clock};
use qmpi_sdk::{Call, Function, PerThread, Result, Setup, Want, mpi};
use rustc_hash::FxHashMap;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// What a tool keeps for each thread.
pub trait Local: Send + 'static {
    /// What it keeps there for each call site.
    type Site: Copy + Send;
    type Settings: Sync;

    fn new(settings: &Self::Settings, writer: &Writer, thread: u64) -> Self;
    fn site(&mut self, writer: &Writer, id: u32, function: Function) -> Self::Site;
    /// The thread enters that region, or with `None` leaves its innermost one.
    fn region(&mut self, _writer: &Writer, _entered: Option<u32>, _tick: u64) {}
}

#[derive(Clone, Copy)]
pub struct Site<S> {
    pub id: u32,
    pub data: S,
}

pub struct Thread<L: Local> {
    pub local: L,
    pub standing: Standing,
    pub(crate) regions: Regions,
    sites: FxHashMap<SiteKey, Site<L::Site>>,
    by_id: FxHashMap<u32, L::Site>,
    /// In front of `sites`, by the caller's low bits.
    recent: [Option<(SiteKey, Site<L::Site>)>; 64],
}

pub struct Recorder<L: Local> {
    pub writer: Writer,
    settings: L::Settings,
    instance: String,
    pub(crate) names: Mutex<Names>,
    pub(crate) on: AtomicBool,
    threads: PerThread<Thread<L>>,
    thread_count: AtomicU64,
    standings: Mutex<Vec<&'static cells::Standing<cells::Counter>>>,
}

impl<L: Local> Recorder<L> {
    /// The tool declares the option `off`, or lacks it.
    pub fn new(setup: &Setup, tool: &str, settings: L::Settings) -> Result<Self> {
        setup.want(Want::Output)?;
        let recorder = Recorder {
            writer: Writer::new(tool, &setup.name()),
            settings,
            instance: setup.name(),
            names: Mutex::default(),
            on: true.into(),
            threads: PerThread::default(),
            thread_count: 0.into(),
            standings: Mutex::default(),
        };
        if setup.switch("off")? {
            recorder.control(qmpi_sdk::Command::Off)?;
        }
        Ok(recorder)
    }

    /// Whether to record this call. It also obeys `MPI_Pcontrol`, which counts if recording was on before it.
    #[inline(always)]
    pub fn admits(&self, call: &Call) -> bool {
        let on = self.on.load(Relaxed);
        if call.function() == Function::PCONTROL {
            std::hint::cold_path();
            // MPI_Pcontrol has no way to return our error, which is in the report.
            call.pcontrol().map(|command| self.control(command));
        }
        on
    }

    /// Runs `work` on this thread's state. It must not set or delete attributes, whose callbacks come back here.
    /// A signal handler that has interrupted such work gets `None`, and its call goes unrecorded.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut Thread<L>) -> R) -> Option<R> {
        let new = || {
            let standing = Standing::new(&self.writer);
            lock(&self.standings).push(standing.cell);
            let local = L::new(&self.settings, &self.writer, self.thread_count.fetch_add(1, Relaxed));
            Thread {
                local,
                standing,
                regions: Regions::default(),
                sites: FxHashMap::default(),
                by_id: FxHashMap::default(),
                recent: [None; _],
            }
        };
        self.threads.try_with(new, work)
    }

    /// Where each thread stands.
    pub fn standings(&self) -> Vec<&'static cells::Standing<cells::Counter>> {
        lock(&self.standings).clone()
    }

    /// A site's function, and its place as `module+0x1234`.
    pub fn describe(&self, site: u64) -> Option<(Function, String)> {
        let key = *lock(&self.names).sites.get((site as usize).checked_sub(1)?)?;
        let (name, base) = names::locate(key.caller).unwrap_or_default();
        let name =
            if name.is_empty() { std::env::args_os().next().unwrap_or_default().into_encoded_bytes() } else { name };
        Some((key.function, format!("{}+{:#x}", String::from_utf8_lossy(&name), key.caller - base)))
    }

    pub fn note(&self, text: String) {
        lock(&self.names).note(&self.writer, text);
    }

    pub fn start(&self) {
        let (writer, process) = (&self.writer, self.writer.process);
        process.stopped.set(0);
        if process.started.get() != 0 {
            return;
        }
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let program = std::env::args_os().next().unwrap_or_default();
        process.rank.set(mpi::world_rank().unwrap_or(0).into());
        process.size.set(mpi::world_size().unwrap_or(1).into());
        process.pid.set(std::process::id().into());
        process.host.set(writer.text(host.trim()));
        process.program.set(writer.text(program.as_bytes()));
        process.library.set(writer.text(mpi::library().unwrap_or_default()));
        process.started.set(clock::ticks());
        if let Some(folder) = mpi::output_directory() {
            writer.persist(&folder.join(format!("{}.{}", self.instance, qmpi_records::EXTENSION)));
        }
    }

    pub fn stop(&self) {
        self.with(|thread| self.close_regions(thread));
        self.writer.process.stopped.set(clock::ticks());
        self.writer.read_clocks();
    }
}

impl<L: Local> Thread<L> {
    /// The innermost open region; 0 if none.
    #[inline]
    pub fn region(&self) -> u32 {
        self.regions.current
    }

    #[inline(always)]
    pub fn site(&mut self, recorder: &Recorder<L>, function: Function, caller: usize) -> &Site<L::Site> {
        let (key, place) = (SiteKey { caller, function, region: self.regions.current }, caller / 4 % 64);
        if self.recent[place].as_ref().is_none_or(|(known, _)| *known != key) {
            return self.find_site(recorder, function, caller);
        }
        &self.recent[place].as_ref().expect("just seen").1
    }

    #[cold]
    #[inline(never)]
    fn find_site(&mut self, recorder: &Recorder<L>, function: Function, caller: usize) -> &Site<L::Site> {
        let key = SiteKey { caller, function, region: self.regions.current };
        let site = self.sites.get(&key).copied().unwrap_or_else(|| self.new_site(recorder, key));
        &self.recent[caller / 4 % 64].insert((key, site)).1
    }

    /// For a request that completes on another thread than the one that started it.
    pub fn site_by_id(&mut self, recorder: &Recorder<L>, id: u32) -> L::Site {
        self.by_id.get(&id).copied().unwrap_or_else(|| {
            let key = lock(&recorder.names).sites[id as usize - 1];
            self.new_site(recorder, key).data
        })
    }

    #[cold]
    #[inline(never)]
    fn new_site(&mut self, recorder: &Recorder<L>, key: SiteKey) -> Site<L::Site> {
        let id = lock(&recorder.names).site(&recorder.writer, key);
        let site = Site { id, data: self.local.site(&recorder.writer, id, key.function) };
        self.sites.insert(key, site);
        self.by_id.insert(id, site.data);
        site
    }
}
