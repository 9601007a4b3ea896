//! Numbers the points at which ranks depend on each other without a message.
//!
//! The members of a communicator, a file or a window make its collective calls in the same order, so each counts them
//! alone. They count while the trace is off too.

use crate::current_call::outputs_shared_handle;
use parking_lot::Mutex;
use qmpi_records::events::{Meeting, Part, WindowPart};
use qmpi_sdk::{Address, Call, Function, Handle, Kind, Role, Traits, args, mpi};
use rustc_hash::FxHashMap;

/// What a series of meetings is about. Together with a communicator or a window it gives the series its name.
#[derive(Clone, Copy)]
enum Topic {
    Making,
    Made,
    Post,
    Complete,
    Lock,
}

fn series<const N: usize>(topic: Topic, words: [u64; N]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(words.map(u64::to_le_bytes).as_flattened(), topic as u64)
}

/// The epochs of one kind that this process has had with each rank of a window.
#[derive(Default)]
struct Epochs {
    counts: FxHashMap<u64, u64>,
    /// The ranks of the latest.
    open: Vec<u64>,
}

impl Epochs {
    fn begin(&mut self, ranks: Vec<u64>) {
        for &rank in &ranks {
            *self.counts.entry(rank).or_default() += 1;
        }
        self.open = ranks;
    }
}

/// A file or a window.
#[derive(Default)]
struct Shared {
    series: u64,
    members: u64,
    own_rank: u64,
    collectives: u64,
    access: Epochs,
    exposure: Epochs,
}

impl Shared {
    /// One meeting with each target of the access epoch.
    fn with_targets(&self, topic: Topic, part: Part) -> Vec<Meeting> {
        let meeting = |&target: &u64| Meeting {
            series: series(topic, [self.series, self.own_rank, target]),
            number: self.access.counts[&target],
            members: 0,
            part,
        };
        self.access.open.iter().map(meeting).collect()
    }

    /// One meeting with each origin of the exposure epoch.
    fn with_origins(&self, topic: Topic, part: Part) -> Vec<Meeting> {
        let meeting = |&origin: &u64| Meeting {
            series: series(topic, [self.series, origin, self.own_rank]),
            number: self.exposure.counts[&origin],
            members: 0,
            part,
        };
        self.exposure.open.iter().map(meeting).collect()
    }

    fn at_lock(&self, call: &Call, part: Part) -> Vec<Meeting> {
        let target = call.function().index_of_kind(Kind::Rank).and_then(|index| call.values(index).next());
        let meeting =
            |target| Meeting { series: series(Topic::Lock, [self.series, target]), number: 0, members: 0, part };
        Vec::from_iter(target.and_then(|target| u64::try_from(target).ok()).map(meeting))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SharedKey {
    is_file: bool,
    handle: Handle,
}

impl SharedKey {
    fn of(call: &Call) -> Option<SharedKey> {
        let file = call.handles(Kind::File).next().map(|handle| SharedKey { is_file: true, handle });
        file.or_else(|| call.handles(Kind::Win).next().map(|handle| SharedKey { is_file: false, handle }))
    }
}

#[derive(Default)]
struct Counts {
    /// By a communicator's id, how many communicators, files and windows have been made on it.
    made: FxHashMap<u64, u64>,
    /// The same for the collectives that move data.
    collectives: FxHashMap<u64, u64>,
    shared: FxHashMap<SharedKey, Shared>,
}

/// A collective's place on its communicator.
#[derive(Clone, Copy)]
pub struct Numbered {
    comm: u64,
    /// It counts from 1.
    pub number: u64,
}

#[derive(Default)]
pub struct Meetings(Mutex<Counts>);

fn makes_together(function: Function) -> bool {
    function.is(Traits::MAKES) && function != Function::COMM_CREATE_GROUP && outputs_shared_handle(function)
}

#[inline(always)]
pub fn is_collective_on_handle(function: Function) -> bool {
    use Function as F;
    let is_on_file = matches!(
        function,
        F::FILE_CLOSE
            | F::FILE_SYNC
            | F::FILE_SET_VIEW
            | F::FILE_SET_SIZE
            | F::FILE_PREALLOCATE
            | F::FILE_SET_INFO
            | F::FILE_SET_ATOMICITY
            | F::FILE_SEEK_SHARED
    );
    is_on_file
        || matches!(function, F::WIN_FENCE | F::WIN_FREE | F::WIN_SET_INFO)
        || (function.is(Traits::FILE_IO) && function.is_collective_io())
}

/// Whether a call on a file or a window moves a count on.
pub fn is_counted(function: Function) -> bool {
    is_collective_on_handle(function) || matches!(function, Function::WIN_POST | Function::WIN_START)
}

/// Whether [`Meetings::before`] or [`Meetings::after`] may have anything to say about a function.
#[inline(always)]
pub fn may_meet(function: Function) -> bool {
    let synchronises = function.has(Role::Window) && !function.is(Traits::ONE_SIDED);
    synchronises || function.is(Traits::MAKES | Traits::FREES) || is_collective_on_handle(function)
}

/// The ranks in its window of the group that `MPI_Win_post` or `MPI_Win_start` has accepted.
pub fn ranks_in_window(call: &Call) -> Option<Vec<u64>> {
    let (group, win) = (call.handles(Kind::Group).next()?, call.handles(Kind::Win).next()?);
    let (mut size, mut whole) = (0i32, Handle(0));
    // SAFETY: MPI has just accepted both handles, and each output has room for what it gets.
    unsafe {
        mpi::call(args::GroupSize { group, size: Address::of_output(&mut size) }).ok().filter(|()| size > 0)?;
        mpi::call(args::WinGetGroup { win, group: Address::of_output(&mut whole) }).ok()?;
        let (own, mut ranks) = (Vec::from_iter(0..size), vec![-1i32; size as usize]);
        let (ranks1, ranks2) = (Address::of(own.as_slice()), Address::of_output(ranks.as_mut_slice()));
        let translated =
            mpi::call(args::GroupTranslateRanks { group1: group, n: size.into(), ranks1, group2: whole, ranks2 });
        mpi::call(args::GroupFree { group: Address::of_output(&mut whole) }).and(translated).ok()?;
        Some(ranks.into_iter().filter_map(|rank| rank.try_into().ok()).collect())
    }
}

impl Meetings {
    pub fn number_collective(&self, call: &Call) -> Option<Numbered> {
        let comm = call.comm().map(|comm| comm.id).filter(|&id| id != 0)?;
        Some(Numbered {
            comm,
            number: *self.0.lock().collectives.entry(comm).and_modify(|count| *count += 1).or_insert(1),
        })
    }

    pub fn take_number_back(&self, Numbered { comm, number }: Numbered) {
        self.0.lock().collectives.insert(comm, number - 1);
    }

    /// The meeting that a collective call is about to join.
    pub fn before(&self, call: &Call) -> Option<Meeting> {
        let function = call.function();
        if makes_together(function) {
            let comm = call.comm().filter(|comm| comm.id != 0)?;
            let (made, members) = (&mut self.0.lock().made, (comm.size + comm.remote_size) as u64);
            let number = made.entry(comm.id).or_default();
            *number += 1;
            Some(Meeting { series: series(Topic::Making, [comm.id]), number: *number, members, part: Part::Joins })
        } else if is_collective_on_handle(function) {
            let (key, all) = (SharedKey::of(call)?, &mut self.0.lock().shared);
            let shared = all.get_mut(&key)?;
            shared.collectives += 1;
            let meeting = Meeting {
                series: shared.series,
                number: shared.collectives,
                members: shared.members,
                part: Part::Joins,
            };
            if function.is(Traits::FREES) {
                all.remove(&key);
            }
            Some(meeting)
        } else {
            if matches!(function, Function::COMM_FREE | Function::COMM_DISCONNECT)
                && let Some(comm) = call.comm()
            {
                let counts = &mut *self.0.lock();
                counts.made.remove(&comm.id);
                counts.collectives.remove(&comm.id);
            }
            None
        }
    }

    /// This process's part in the window that a call is making, and how many ranks that has.
    pub fn window_being_made(&self, call: &Call) -> Option<(WindowPart, u32)> {
        let makes_window = call.function().is(Traits::MAKES) && call.function().index_of_kind(Kind::Win).is_some();
        let comm = makes_window.then(|| call.comm())??;
        let number = *self.0.lock().made.get(&comm.id)?;
        Some((WindowPart { window: series(Topic::Made, [comm.id, number]), rank: comm.rank as u32 }, comm.size as u32))
    }

    fn note_made(&self, call: &Call) {
        let Some(((kind @ (Kind::File | Kind::Win), handle), comm)) = call.made().next().zip(call.comm()) else {
            return;
        };
        let counts = &mut *self.0.lock();
        let Some(&number) = counts.made.get(&comm.id) else { return };
        let (members, own_rank) = (comm.size as u64, comm.rank as u64);
        let shared = Shared { series: series(Topic::Made, [comm.id, number]), members, own_rank, ..Shared::default() };
        counts.shared.insert(SharedKey { is_file: kind == Kind::File, handle }, shared);
    }

    /// The one-sided meetings of a call that has succeeded.
    pub fn after(&self, call: &Call) -> Vec<Meeting> {
        use Function as F;
        let function = call.function();
        if makes_together(function) {
            self.note_made(call);
        }
        if !function.has(Role::Window) || function.is(Traits::FREES | Traits::MAKES) {
            return Vec::new();
        }
        let ranks =
            matches!(function, F::WIN_POST | F::WIN_START).then(|| ranks_in_window(call)).flatten().unwrap_or_default();
        let (key, all) = (SharedKey::of(call), &mut self.0.lock().shared);
        let Some(window) = key.and_then(|key| all.get_mut(&key)) else { return Vec::new() };
        match function {
            F::WIN_POST => {
                window.exposure.begin(ranks);
                window.with_origins(Topic::Post, Part::Signals)
            }
            F::WIN_START => {
                window.access.begin(ranks);
                window.with_targets(Topic::Post, Part::Awaits)
            }
            // MPI may wait for the targets only here.
            F::WIN_COMPLETE => {
                [window.with_targets(Topic::Post, Part::Awaits), window.with_targets(Topic::Complete, Part::Signals)]
                    .concat()
            }
            F::WIN_WAIT | F::WIN_TEST if call.values_of(Role::Flag).all(|flag| flag != 0) => {
                window.with_origins(Topic::Complete, Part::Awaits)
            }
            F::WIN_LOCK => {
                let is_exclusive =
                    call.args::<args::WinLock>().map(|args| args.lock_type) == mpi::constant(c"MPI_LOCK_EXCLUSIVE");
                window.at_lock(call, if is_exclusive { Part::LocksExclusive } else { Part::LocksShared })
            }
            F::WIN_FLUSH | F::WIN_FLUSH_LOCAL => window.at_lock(call, Part::Flushes),
            F::WIN_UNLOCK => window.at_lock(call, Part::Unlocks),
            _ => Vec::new(),
        }
    }
}
