//! Communicators and windows: their members as world ranks, and an id that all members share.

use crate::abi::{self, Abi};
use crate::chain::Service;
use crate::mpi::{self, Group};
use crate::{Table, life};
use qmpi_sdk::raw::{self, CommInfo};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Address, Function, Handle, Kind, PerThread, Traits, args};

use std::ffi::c_int;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Once};

pub const WORLD_ID: u64 = 1;
const UNKNOWN: c_int = c_int::MIN;

/// What we know of a communicator or a window. It holds no handle of its own, so it may outlive the object.
pub struct Members {
    kind: Kind,
    handle: Handle,
    pub info: CommInfo,
    /// Each peer's world rank, found when first asked for: MPI takes linear time for one.
    world_ranks: Box<[AtomicI32]>,
    all_known: Once,
    /// Whether one thread may free it while another is in a call on it.
    is_threaded: bool,
    stale: AtomicBool,
}

static MEMBERS: Table<(Kind, Handle), Arc<Members>> = crate::table();

/// Spares threads the table's locks. A `thread_local!` would take the loader's lock to register its destructor.
static RECENT: LazyLock<PerThread<[Option<Arc<Members>>; 4]>> = LazyLock::new(PerThread::default);

/// Where a communicator comes from. Its members make the same calls in the same order, so they agree on it.
#[derive(Clone, Copy)]
struct Lineage {
    hash: u64,
    children: u64,
}

static LINEAGES: Table<Handle, Lineage> = crate::table();

fn hash(value: impl Hash) -> u64 {
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(value).max(WORLD_ID + 1)
}

fn root_lineage(abi: &Abi, comm: Handle) -> Option<Lineage> {
    [abi.world, abi.own].iter().position(|&root| root == comm).map(|index| Lineage { hash: index as u64, children: 0 })
}

/// The local group and, on an intercommunicator, the remote one.
///
/// # Safety
/// The handle is live.
unsafe fn groups(kind: Kind, handle: Handle) -> Option<(Group, Option<Group>)> {
    // SAFETY: the caller's promise.
    unsafe {
        if kind == Kind::Win {
            return Some((Group::from(|group| args::WinGetGroup { win: handle, group })?, None));
        }
        let is_inter = mpi::get::<c_int, _>(|flag| args::CommTestInter { comm: handle, flag })? != 0;
        let remote = is_inter.then(|| Group::from(|group| args::CommRemoteGroup { comm: handle, group })).flatten();
        Some((Group::from(|group| args::CommGroup { comm: handle, group })?, remote))
    }
}

impl Members {
    /// # Safety
    /// The handle is live.
    unsafe fn new(abi: &Abi, kind: Kind, handle: Handle) -> Option<Members> {
        // SAFETY: the caller's promise.
        let ((local, remote), world) = (unsafe { groups(kind, handle) }?, life::world_group()?);
        // One call can make several communicators; their first members tell them apart.
        let first = [Some(&local), remote.as_ref()].into_iter().flatten().map(|g| g.translate(&[0], &world)[0]).min();
        let lineage = LINEAGES.get(&handle).map(|lineage| *lineage).or(root_lineage(abi, handle));
        let id = lineage.filter(|_| kind == Kind::Comm).map_or(0, |lineage| hash((lineage.hash, first)));
        let info = CommInfo {
            id,
            rank: local.rank(),
            size: local.size(),
            remote_size: remote.as_ref().map_or(0, Group::size),
            spare: 0,
        };
        let world_ranks = (0..peer_count(&info)).map(|_| AtomicI32::new(UNKNOWN)).collect();
        // SAFETY: the world model is up. Each session has a thread level of its own.
        let level =
            life::has_world().then(|| unsafe { mpi::get::<c_int, _>(|provided| args::QueryThread { provided }) });
        let is_serial = level.flatten().is_some_and(|level| abi.constant("MPI_THREAD_MULTIPLE") != Some(level.into()));
        let is_threaded = !is_serial || life::has_sessions();
        Some(Members { kind, handle, info, world_ranks, all_known: Once::new(), is_threaded, stale: false.into() })
    }

    #[cold]
    fn look_up(&self, ranks: &[c_int]) {
        // SAFETY: only called while the program passes this handle to MPI.
        if let Some(((local, remote), world)) = unsafe { groups(self.kind, self.handle) }.zip(life::world_group()) {
            for (&rank, found) in ranks.iter().zip(remote.unwrap_or(local).translate(ranks, &world)) {
                self.world_ranks[rank as usize].store(if found < 0 { raw::RANK_OUTSIDE } else { found }, Relaxed);
            }
        }
    }

    /// Looks all peers up now, for a receive from any source that may complete after the communicator is freed.
    pub fn look_up_all(&self) {
        self.all_known.call_once(|| self.look_up(&(0..peer_count(&self.info)).collect::<Vec<_>>()));
    }

    #[inline]
    pub fn world_rank(&self, rank: c_int) -> c_int {
        let Some(slot) = self.world_ranks.get(rank as usize) else { return raw::RANK_NONE };
        if slot.load(Relaxed) == UNKNOWN && !self.stale.load(Relaxed) {
            self.look_up(&[rank]);
        }
        slot.load(Relaxed).max(raw::RANK_OUTSIDE)
    }
}

pub fn peer_count(info: &CommInfo) -> c_int {
    if info.remote_size > 0 { info.remote_size } else { info.size }
}

/// Runs `work` on the members of a communicator or window that the program is passing to MPI.
#[inline]
pub fn with<T>(abi: &Abi, kind: Kind, handle: Handle, work: impl FnOnce(&Arc<Members>) -> T) -> Option<T> {
    #[cold]
    fn find(abi: &Abi, kind: Kind, handle: Handle) -> Option<Arc<Members>> {
        MEMBERS.get(&(kind, handle)).map(|members| members.clone()).or_else(|| {
            // SAFETY: the program is passing the handle to MPI, and it is not null.
            let members = Arc::new(unsafe { Members::new(abi, kind, handle) }?);
            Some(MEMBERS.entry((kind, handle)).or_insert(members).clone())
        })
    }
    if !abi.is_live(kind, handle) {
        return None;
    }
    let place = (handle.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 62) as usize;
    let recent = RECENT.try_with(Default::default, |recent| recent[place].take()).flatten();
    let members = recent.filter(|m| m.handle == handle && m.kind == kind && !m.stale.load(Relaxed));
    let members = members.or_else(|| find(abi, kind, handle))?;
    let result = work(&members);
    RECENT.try_with(Default::default, |recent| recent[place] = Some(members));
    Some(result)
}

#[inline]
pub fn info(abi: &Abi, comm: Handle) -> Option<CommInfo> {
    if comm == abi.world {
        return Some(CommInfo {
            id: WORLD_ID,
            rank: life::RANK.load(Relaxed),
            size: life::SIZE.load(Relaxed),
            ..Default::default()
        });
    }
    with(abi, Kind::Comm, comm, |members| members.info)
}

/// A rank argument as a world rank, and the communicator's id.
#[inline]
pub fn peer(abi: &Abi, kind: Kind, handle: Handle, rank: c_int) -> (c_int, u64) {
    let or_any = |found| if rank == abi.any_source { raw::RANK_ANY } else { found };
    if kind == Kind::Comm && handle == abi.world {
        return (or_any(if (0..life::SIZE.load(Relaxed)).contains(&rank) { rank } else { raw::RANK_NONE }), WORLD_ID);
    }
    with(abi, kind, handle, |members| (or_any(members.world_rank(rank)), members.info.id))
        .unwrap_or((raw::RANK_NONE, 0))
}

/// For a blocking receive from any source: its communicator's members, if another thread may free that meanwhile.
pub fn hold(abi: &Abi, comm: Handle) -> Option<Arc<Members>> {
    let members = with(abi, Kind::Comm, comm, |members| members.is_threaded.then(|| members.clone()))??;
    members.look_up_all();
    Some(members)
}

/// One bit for each neighbour that is `MPI_PROC_NULL`, as at the edge of a Cartesian grid.
pub fn absent_neighbours(abi: &Abi, comm: Handle, count: c_int) -> u128 {
    // SAFETY: the caller has found the communicator live, and a Cartesian one has two neighbours in each direction.
    unsafe {
        let topology = mpi::get::<c_int, _>(|status| args::TopoTest { comm, status });
        let directions = if topology.map(i64::from) == abi.constant("MPI_CART") { count.min(128) / 2 } else { 0 };
        (0..directions.into()).fold(0, |absent, direction| {
            let mut ranks: [c_int; 2] = [0; 2];
            let [rank_source, rank_dest] = ranks.each_mut().map(|place| Address::of(&raw mut *place));
            mpi::call(args::CartShift { comm, direction, disp: 1, rank_source, rank_dest });
            let [lower, upper] = ranks.map(|rank| u128::from(rank == abi.proc_null));
            absent | (lower | upper << 1) << (2 * direction)
        })
    }
}

/// How many neighbours a process receives from and sends to.
pub fn degrees(abi: &Abi, comm: Handle, rank: c_int) -> Option<(c_int, c_int)> {
    // SAFETY: the caller has found the communicator live, and each question suits its topology.
    unsafe {
        let topology: c_int = mpi::get(|status| args::TopoTest { comm, status })?;
        let is = |name| abi.constant(name) == Some(topology.into());
        if is("MPI_CART") {
            mpi::get(|ndims| args::CartdimGet { comm, ndims }).map(|ndims: c_int| (2 * ndims, 2 * ndims))
        } else if is("MPI_GRAPH") {
            mpi::get(|nneighbors| args::GraphNeighborsCount { comm, rank: rank.into(), nneighbors }).map(|n| (n, n))
        } else {
            let mut found: [c_int; 3] = [0; 3];
            let [indegree, outdegree, weighted] = found.each_mut().map(|place| Address::of(&raw mut *place));
            (is("MPI_DIST_GRAPH") && mpi::call(args::DistGraphNeighborsCount { comm, indegree, outdegree, weighted }))
                .then_some((found[0], found[1]))
        }
    }
}

/// Drops what is cached about a handle, whose value now means something else.
pub fn forget(kind: Kind, handle: Handle) {
    if let Some((_, members)) = MEMBERS.remove(&(kind, handle)) {
        members.stale.store(true, Relaxed);
    }
}

/// For a communicator made by a call that not all members of one parent make: it is the nth with these members.
unsafe fn lineage_by_members(comm: Handle) -> Option<u64> {
    static COUNTS: Table<u64, u64> = crate::table();
    // SAFETY: MPI has just made the communicator.
    let ((local, remote), world) = (unsafe { groups(Kind::Comm, comm) }?, life::world_group()?);
    let members = |group: Group| hash(group.translate(&(0..group.size()).collect::<Vec<_>>(), &world));
    let members = members(local) ^ remote.map_or(0, members);
    let count = *COUNTS.entry(members).and_modify(|count| *count += 1).or_insert(0);
    Some(hash((members, count)))
}

unsafe fn make(link: *const raw::Link, call: &mut raw::Call) -> c_int {
    const BY_MEMBERS: [Function; 4] = [
        Function::COMM_CREATE_GROUP,
        Function::COMM_CREATE_FROM_GROUP,
        Function::INTERCOMM_CREATE,
        Function::INTERCOMM_CREATE_FROM_GROUPS,
    ];
    // SAFETY: the call is the one that we got.
    let error = unsafe { raw::next(link, call) };
    let Some(abi) = abi::running().filter(|_| error == 0 && crate::tools::instances().next().is_some()) else {
        return error;
    };
    let argument = |shape| {
        call.function.parameters().iter().zip(call.args).find(|(p, _)| p.kind == Kind::Comm && p.shape == shape)
    };
    // SAFETY: MPI has just written the handle there.
    let made = argument(Shape::Pointer).map(|(_, pointer)| Handle(unsafe { abi.read(Kind::Comm, false, pointer, 0) }));
    let made = made.filter(|&made| abi.is_live(Kind::Comm, made));
    let lineage = match argument(Shape::Value).map(|(_, parent)| Handle(parent)) {
        // SAFETY: MPI has just made the communicator.
        _ if BY_MEMBERS.contains(&call.function) => made.and_then(|made| unsafe { lineage_by_members(made) }),
        Some(parent) => {
            LINEAGES.entry(parent).or_try_insert_with(|| root_lineage(abi, parent).ok_or(())).ok().map(|mut parent| {
                parent.children += 1;
                hash((parent.hash, parent.children))
            })
        }
        None => None,
    };
    match (made, lineage) {
        (Some(made), Some(hash)) => drop(LINEAGES.insert(made, Lineage { hash, children: 0 })),
        (Some(made), None) => drop(LINEAGES.remove(&made)),
        _ => {}
    }
    error
}

/// Just before MPI frees a communicator, and so before another thread can be given its handle.
pub fn retire(abi: &Abi, comm: Handle) {
    if root_lineage(abi, comm).is_none() {
        LINEAGES.remove(&comm);
    }
}

pub fn service(function: Function) -> Option<Service> {
    (function.is(Traits::MAKES) && function.parameters().iter().any(|p| p.kind == Kind::Comm && p.output))
        .then_some(make)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_comm_read(comm: Handle, out: &mut CommInfo) -> c_int {
    let Some(abi) = abi::running() else { return raw::ERR_NO_MPI };
    info(abi, comm).map(|info| *out = info).map_or(raw::ERR_HANDLE, |()| raw::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_comm_world_rank(comm: Handle, rank: c_int) -> c_int {
    abi::running().map_or(raw::RANK_NONE, |abi| peer(abi, Kind::Comm, comm, rank).0)
}
