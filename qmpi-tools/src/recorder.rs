//! One instance's records: its file, its threads, and their call sites.

use crate::current_call::CurrentCall;
use crate::names::{self, Names, SiteKey};
use crate::regions::Regions;
use parking_lot::Mutex;
use qmpi_records::{RecordingTool, Writer, clock};
use qmpi_sdk::{Command, Function, Instance, PerThread, Result, Setup, Want, app, mpi};
use rustc_hash::FxHashMap;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const RECENT_SITES: usize = 64;

/// What a tool keeps for each thread.
#[expect(unused_variables, reason = "the hooks do nothing unless a tool needs them")]
pub trait Local: Send + Sized + 'static {
    /// What it keeps there for each call site.
    type Site: Copy + Send;
    /// What its threads share.
    type Shared: Sync;

    /// Makes the state of the thread with this number.
    fn new(shared: &Self::Shared, writer: &Writer, thread: u64) -> Self;
    /// The thread has come to a site for the first time.
    fn site(&mut self, writer: &Writer, id: u32, function: Function) -> Self::Site;
    /// The thread enters a region.
    fn region_begins(&mut self, writer: &Writer, region: u32, tick: u64) {}
    /// The thread leaves its innermost region.
    fn region_ends(&mut self, writer: &Writer, tick: u64) {}
    /// Recording has been switched on.
    fn switched_on(recorder: &Recorder<Self>) {}
}

/// A call site, as one thread knows it.
#[derive(Clone, Copy)]
pub struct Site<S> {
    /// Its number in the file.
    pub id: u32,
    /// What the tool keeps for it.
    pub data: S,
}

#[derive(Clone, Copy)]
struct RecentSite<S> {
    key: SiteKey,
    site: Site<S>,
}

/// One thread's state.
pub struct Thread<L: Local> {
    /// What the tool keeps.
    pub local: L,
    /// The call that the thread is in.
    pub current_call: CurrentCall,
    pub(crate) regions: Regions,
    sites: FxHashMap<SiteKey, Site<L::Site>>,
    by_id: FxHashMap<u32, L::Site>,
    /// In front of `sites`, by the caller's low bits.
    recent: [Option<RecentSite<L::Site>>; RECENT_SITES],
}

/// One instance's records.
pub struct Recorder<L: Local> {
    /// Its file.
    pub writer: Writer,
    pub(crate) shared: L::Shared,
    pub(crate) names: Mutex<Names>,
    pub(crate) on: AtomicBool,
    instance: Instance,
    name: String,
    /// The option `ranks`.
    ranks: Option<String>,
    threads: PerThread<Thread<L>>,
    /// By the thread's number.
    current_calls: Mutex<Vec<CurrentCall>>,
}

impl<L: Local> Recorder<L> {
    /// Begins an instance's records. The tool declares the option `off`.
    pub fn new(setup: &Setup, tool: RecordingTool, shared: L::Shared) -> Result<Self> {
        setup.want(Want::Output)?;
        let recorder = Recorder {
            writer: Writer::new(tool.name(), &setup.name()),
            shared,
            names: Mutex::default(),
            on: true.into(),
            instance: setup.instance(),
            name: setup.name(),
            ranks: setup.option("ranks"),
            threads: PerThread::default(),
            current_calls: Mutex::default(),
        };
        let instance = recorder.instance;
        recorder.writer.ask_before_warning(move || instance.may_warn());
        if setup.switch("off")? {
            recorder.control(Command::Off)?;
        }
        Ok(recorder)
    }

    /// Whether recording is on.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    #[cold]
    fn new_thread(&self) -> Thread<L> {
        let current_call = CurrentCall::new(&self.writer);
        let mut all = self.current_calls.lock();
        let local = L::new(&self.shared, &self.writer, all.len() as u64);
        all.push(current_call);
        Thread {
            local,
            current_call,
            regions: Regions::default(),
            sites: FxHashMap::default(),
            by_id: FxHashMap::default(),
            recent: [None; RECENT_SITES],
        }
    }

    /// Runs `work` on this thread's state, with the records pinned. It must not set or delete attributes, whose
    /// callbacks come back here. A signal handler that has interrupted such work gets `None`, and goes unrecorded.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut Thread<L>) -> R) -> Option<R> {
        let _pinned = self.writer.pin();
        self.threads.try_with(|| self.new_thread(), work)
    }

    /// The call that each thread is in, in the order of their numbers.
    pub fn current_calls(&self) -> Vec<CurrentCall> {
        self.current_calls.lock().clone()
    }

    /// A site's function, and its place as `module+0x1234`.
    pub fn describe(&self, site: u32) -> Option<(Function, String)> {
        let key = self.names.lock().site(site)?;
        let location = names::locate(key.caller);
        let library = location.as_ref().map(|location| location.path.to_string_lossy()).filter(|path| !path.is_empty());
        let module = library.unwrap_or_else(|| program_name().to_string_lossy().into_owned().into());
        Some((
            key.function,
            format!("{module}+{:#x}", location.as_ref().map_or(key.caller, |location| location.offset)),
        ))
    }

    pub(crate) fn note(&self, text: String) {
        self.names.lock().note(&self.writer, text);
    }

    /// MPI has come up. The first time, the records move into their file.
    pub fn start(&'static self) {
        self.writer.process.stopped.set(0);
        if self.writer.process.started.get() == 0 {
            self.persist();
        }
        if self.writer.has_twin() {
            self.writer.keep_copying();
        }
    }

    fn persist(&'static self) {
        let (writer, process) = (&self.writer, self.writer.process);
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        process.rank.set(mpi::world_rank().unwrap_or(0).into());
        process.size.set(mpi::world_size().unwrap_or(1).into());
        process.pid.set(std::process::id().into());
        process.host.set(writer.text(host.trim()));
        process.program.set(writer.text(program_name().as_bytes()));
        process.library.set(writer.text(mpi::library().unwrap_or_default()));
        let every_rank = || format!("0-{}", process.size.get() - 1);
        process.ranks.set(writer.text(self.ranks.clone().unwrap_or_else(every_rank)));
        process.instances.set(writer.text(app::tools().unwrap_or_default().join("/")));
        process.started.set(clock::ticks());
        if let Some(folder) = mpi::output_directory() {
            writer.persist(&folder.join(format!("{}.{}", self.name, qmpi_records::EXTENSION)));
        }
        if writer.has_twin() {
            self.instance.on_finish(|| writer.finish());
        }
    }

    /// MPI is about to go down.
    pub fn stop(&self) {
        self.with(|thread| thread.regions.count_time_until(clock::ticks()));
        self.writer.process.stopped.set(clock::ticks());
        self.writer.copy_out();
    }
}

fn program_name() -> std::ffi::OsString {
    std::env::args_os().next().unwrap_or_default()
}

/// A call instruction has at least four bytes, as a rule.
#[inline(always)]
fn recent_place(caller: usize) -> usize {
    caller / 4 % RECENT_SITES
}

impl<L: Local> Thread<L> {
    /// The innermost open region, or 0.
    #[inline]
    pub fn region(&self) -> u32 {
        self.regions.current
    }

    /// The site of a call that the thread is making.
    #[inline(always)]
    pub fn site(&mut self, recorder: &Recorder<L>, function: Function, caller: usize) -> &Site<L::Site> {
        let (key, place) = (SiteKey { caller, function, region: self.regions.current }, recent_place(caller));
        if self.recent[place].as_ref().is_none_or(|recent| recent.key != key) {
            return self.find_site(recorder, function, caller);
        }
        &self.recent[place].as_ref().expect("it has just been seen").site
    }

    #[cold]
    #[inline(never)]
    fn find_site(&mut self, recorder: &Recorder<L>, function: Function, caller: usize) -> &Site<L::Site> {
        let key = SiteKey { caller, function, region: self.regions.current };
        let site = self.sites.get(&key).copied().unwrap_or_else(|| self.new_site(recorder, key));
        &self.recent[recent_place(caller)].insert(RecentSite { key, site }).site
    }

    /// For a request that may complete on another thread than the one that started it.
    pub fn site_by_id(&mut self, recorder: &Recorder<L>, id: u32) -> Option<L::Site> {
        self.by_id.get(&id).copied().or_else(|| {
            let key = recorder.names.lock().site(id)?;
            Some(self.new_site(recorder, key).data)
        })
    }

    #[cold]
    #[inline(never)]
    fn new_site(&mut self, recorder: &Recorder<L>, key: SiteKey) -> Site<L::Site> {
        let id = recorder.names.lock().site_id(&recorder.writer, key);
        let site = Site { id, data: self.local.site(&recorder.writer, id, key.function) };
        self.sites.insert(key, site);
        self.by_id.insert(id, site.data);
        site
    }
}
