//! What all groups of a process share: the file, the call sites and the threads.

use crate::current_call::CurrentCall;
use crate::facts;
use crate::member::Member;
use crate::open_operations::{Lists, OpenOperations};
use crate::sites::Sites;
use crate::thread::{InGroup, Position, Thread};
use parking_lot::Mutex;
use qmpi_records::{Author, EventLog, InstanceWriter, RecordingTool, Writer, clock};
use qmpi_sdk::table::hint::cold_path;
use qmpi_sdk::{Instance, PerThread, Result, Setup, mpi};

pub struct Recorder {
    pub writer: Writer,
    pub sites: Mutex<Sites>,
    /// The first of its instances.
    first: Instance,
    /// A leak checker must find even those that could not start.
    members: Mutex<Vec<&'static Member>>,
    threads: PerThread<Thread>,
    /// By the thread's number.
    current_calls: Mutex<Vec<CurrentCall>>,
    pub lists: Lists,
    /// By the group's number.
    logs: Mutex<Vec<&'static EventLog<'static>>>,
}

/// One group's way to its state on each thread.
#[derive(Clone, Copy)]
pub struct GroupState {
    pub recorder: &'static Recorder,
    /// It grows along the chain.
    pub number: usize,
    pub log: &'static EventLog<'static>,
}

impl Recorder {
    pub fn new(first: Instance) -> &'static Recorder {
        let writer = Writer::default();
        writer.ask_before_warning(move || first.may_warn());
        facts::note_launch(&writer);
        Box::leak(Box::new(Recorder {
            writer,
            sites: Mutex::default(),
            first,
            members: Mutex::default(),
            threads: PerThread::default(),
            current_calls: Mutex::default(),
            lists: Lists::default(),
            logs: Mutex::default(),
        }))
    }

    pub fn add_member(&'static self, setup: &Setup, tool: RecordingTool) -> Result<&'static Member> {
        let member = Member::new(setup, tool, &self.writer)?;
        self.members.lock().push(member);
        Ok(member)
    }

    /// Begins a group with its first member.
    pub fn add_group(&'static self, first: &Member) -> GroupState {
        let (log, mut logs) = (&*Box::leak(Box::new(EventLog::new(first.cells))), self.logs.lock());
        logs.push(log);
        GroupState { recorder: self, number: logs.len() - 1, log }
    }

    #[cold]
    #[inline(never)]
    fn new_thread(&'static self) -> Thread {
        let (current, mut all) = (CurrentCall::new(&self.writer), self.current_calls.lock());
        let (number, log) = (all.len() as u64, self.logs.lock()[0]);
        all.push(current);
        Thread {
            number,
            position: Position::new(current, OpenOperations::new(&self.writer, number, self.lists.clone())),
            first_group: InGroup::new(log, number),
            other_groups: Vec::new(),
        }
    }

    /// The call that each thread is in, in the order of their numbers.
    pub fn current_calls(&self) -> Vec<CurrentCall> {
        self.current_calls.lock().clone()
    }

    /// MPI has come up, and this instance runs on this rank; `ranks` is its option of that name. The first time, the records move into their file.
    pub fn start(&'static self, instance: Instance, cells: InstanceWriter, ranks: Option<&str>) {
        self.start_as(instance, cells, ranks, (mpi::world_rank().unwrap_or(0), mpi::world_size().unwrap_or(1)));
    }

    /// The same with a rank and a size that need not come from MPI.
    pub fn start_as(
        &'static self,
        instance: Instance,
        cells: InstanceWriter,
        ranks: Option<&str>,
        (rank, size): (u32, u32),
    ) {
        let (writer, process) = (&self.writer, self.writer.process);
        let every_rank = || format!("0-{}", size - 1);
        cells.own.ranks.set(cells.text(ranks.map_or_else(every_rank, String::from)));
        process.stopped.set(0);
        if process.started.get() == 0 {
            facts::note_start(writer, rank, size);
            process.started.set(clock::ticks());
            if let Some(host) = instance.host_path() {
                let mut path = host.as_os_str().to_owned();
                path.push(format!(".{}", qmpi_records::EXTENSION));
                let author = Author { rank, writer: self.first.position() };
                writer.persist(path.as_ref(), author);
            }
            instance.on_finish(|| self.finish());
        }
        if writer.has_twin() {
            writer.keep_copying();
        }
    }

    /// The process exits. An MPI that aborts may do so from inside a call.
    fn finish(&'static self) {
        let (process, pinned) = (self.writer.process, self.writer.pin());
        let is_in_a_call = || self.current_calls().iter().any(|call| call.is_inside());
        if process.pid.get() == u64::from(std::process::id()) && process.stopped.get() == 0 && !is_in_a_call() {
            process.exited.set(clock::ticks());
        }
        drop(pinned);
        if self.writer.has_twin() {
            self.writer.finish();
        }
    }

    /// MPI is about to go down. Each member says so.
    pub fn stop(&self) {
        if self.writer.process.stopped.get() == 0 {
            self.writer.process.stopped.set(clock::ticks());
            facts::note_usage(&self.writer);
        }
        self.writer.copy_out();
    }
}

impl GroupState {
    #[inline(never)]
    fn among_others<'a>(&self, groups: &'a mut Vec<InGroup>, thread: u64) -> &'a mut InGroup {
        if groups.len() < self.number {
            let logs = self.recorder.logs.lock();
            groups.extend(logs[1 + groups.len()..].iter().map(|log| InGroup::new(log, thread)));
        }
        &mut groups[self.number - 1]
    }

    /// Runs `work` on this thread's state, with the records pinned. It must not set or delete attributes, whose
    /// callbacks come back here. A signal handler that has interrupted such work gets `None`, and goes unrecorded.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut InGroup, &mut Position) -> R) -> Option<R> {
        let _pinned = self.recorder.writer.pin();
        self.recorder.threads.try_with(
            || self.recorder.new_thread(),
            #[inline(always)]
            |thread| {
                let group = if self.number == 0 {
                    &mut thread.first_group
                } else {
                    cold_path();
                    self.among_others(&mut thread.other_groups, thread.number)
                };
                work(group, &mut thread.position)
            },
        )
    }
}
