//! Communicators and windows: their members as world ranks.

use super::Services;
use crate::abi::{LiveHandle, Mpi};
use crate::support::{Table, cache_place};
use once_cell::race::OnceBox;
use parking_lot::{RwLock, RwLockReadGuard};
use qmpi_model::{Handle, Kind};
use qmpi_sdk::PerThread;
use qmpi_sdk::raw::{self, CommInfo, WORLD_COMM_ID};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::{Arc, Once};

const NOT_LOOKED_UP: c_int = c_int::MIN;
const RECENT_PLACES: usize = 4;

/// What we know of a communicator or a window. It holds nothing of MPI's, so it may outlive the object.
pub struct Members {
    kind: Kind,
    handle: Handle,
    info: CommInfo,
    /// Each peer's world rank, found when it is first asked for: MPI takes linear time for one.
    world_ranks: Box<[AtomicI32]>,
    all_looked_up: Once,
    /// Whether one thread may free the object while another is in a call on it.
    is_threaded: bool,
    /// The handle has been freed, and may mean something else now.
    is_stale: AtomicBool,
}

impl Members {
    /// A peer's world rank, as far as it has been looked up.
    #[inline]
    pub fn known_world_rank(&self, rank: c_int) -> c_int {
        self.world_ranks.get(rank as usize).map_or(raw::RANK_NONE, |found| found.load(Relaxed).max(raw::RANK_OUTSIDE))
    }
}

/// How many ranks a rank argument can name: on an intercommunicator, those of the remote group.
pub fn peer_count(info: &CommInfo) -> c_int {
    if info.remote_size > 0 { info.remote_size } else { info.size }
}

/// A rank argument in terms that all ranks share.
pub struct Peer {
    /// A world rank, or one of `raw::RANK_*`.
    pub world_rank: c_int,
    pub comm_id: u64,
}

type FreedHandles = FxHashSet<(Kind, Handle)>;

/// While this is held, no communicator or window is freed.
pub type FreesHeld<'a> = RwLockReadGuard<'a, FreedHandles>;

pub struct Communicators {
    members: Table<(Kind, Handle), Arc<Members>>,
    /// Spares threads the table's locks. A `thread_local!` would take the loader's lock to register its destructor.
    recent: OnceBox<PerThread<[Option<Arc<Members>>; RECENT_PLACES]>>,
    /// The handles that have been given to a free, and have not been seen alive since.
    freed: RwLock<FreedHandles>,
}

fn has_members(kind: Kind) -> bool {
    matches!(kind, Kind::Comm | Kind::Win)
}

impl Communicators {
    pub const fn new() -> Communicators {
        Communicators {
            members: Table::new(),
            recent: OnceBox::new(),
            freed: RwLock::new(FxHashSet::with_hasher(FxBuildHasher)),
        }
    }

    /// Drops what is cached about a handle, whose value may now mean something else.
    pub fn forget_members(&self, kind: Kind, handle: Handle) {
        if let Some((_, members)) = has_members(kind).then(|| self.members.remove(&(kind, handle))).flatten() {
            members.is_stale.store(true, Relaxed);
        }
    }

    pub fn note_made(&self, kind: Kind, handle: Handle) {
        if has_members(kind) {
            self.freed.write().remove(&(kind, handle));
            self.forget_members(kind, handle);
        }
    }

    /// Comes just before MPI gets the free. It waits for those who hold frees off, and returns whether the
    /// object is one with members that had not been freed before.
    pub fn note_freeing(&self, kind: Kind, handle: Handle) -> bool {
        has_members(kind) && self.freed.write().insert((kind, handle))
    }

    /// Holds frees off, unless this object has been freed already.
    pub fn hold_frees_off(&self, object: LiveHandle) -> Option<FreesHeld<'_>> {
        Some(self.freed.read_recursive()).filter(|freed| !freed.contains(&(object.kind(), object.handle())))
    }

    fn is_freed(&self, object: LiveHandle) -> bool {
        self.freed.read_recursive().contains(&(object.kind(), object.handle()))
    }
}

impl Services {
    fn ask_members(&self, mpi: &Mpi, object: LiveHandle) -> Option<Members> {
        let (groups, world) = (mpi.groups(object)?, self.life.world_group(mpi)?);
        let both = [Some(&groups.local), groups.remote.as_ref()].into_iter().flatten();
        let first_member = both.flat_map(|group| group.translate(&[0], &world)).min()?;
        let info = CommInfo {
            id: if object.kind() == Kind::Comm { self.lineages.id(mpi, object.handle(), first_member) } else { 0 },
            rank: groups.local.rank(),
            size: groups.local.size(),
            remote_size: groups.remote.as_ref().map_or(0, |remote| remote.size()),
            spare: 0,
        };
        Some(Members {
            kind: object.kind(),
            handle: object.handle(),
            info,
            world_ranks: (0..peer_count(&info)).map(|_| AtomicI32::new(NOT_LOOKED_UP)).collect(),
            all_looked_up: Once::new(),
            is_threaded: self.life.is_threaded(mpi),
            is_stale: false.into(),
        })
    }

    #[cold]
    fn find_members(&self, mpi: &Mpi, object: LiveHandle) -> Option<Arc<Members>> {
        let key = (object.kind(), object.handle());
        if let Some(members) = self.comms.members.get(&key) {
            return Some(members.clone());
        }
        if self.comms.is_freed(object) {
            // The program is using a freed handle, unless it has made another object with it where we did not see it.
            if !self.has_unseen_handles.load(Relaxed) {
                return None;
            }
            self.comms.note_made(object.kind(), object.handle());
        }
        let members = Arc::new(self.ask_members(mpi, object)?);
        Some(self.comms.members.entry(key).or_insert(members).clone())
    }

    #[inline]
    fn with_members<T>(&self, mpi: &Mpi, object: LiveHandle, work: impl FnOnce(&Arc<Members>) -> T) -> Option<T> {
        let recent = self.comms.recent.get_or_init(Box::default);
        let place = cache_place::<RECENT_PLACES>(object.handle());
        let is_current = |members: &Arc<Members>| {
            members.handle == object.handle() && members.kind == object.kind() && !members.is_stale.load(Relaxed)
        };
        let cached = recent.try_with(Default::default, |recent| recent[place].take()).flatten();
        let members = cached.filter(is_current).or_else(|| self.find_members(mpi, object))?;
        let result = work(&members);
        recent.try_with(Default::default, |recent| recent[place] = Some(members));
        Some(result)
    }

    #[cold]
    fn look_up(&self, mpi: &Mpi, object: LiveHandle, members: &Members, ranks: &[c_int]) {
        let (Some(groups), Some(world)) = (mpi.groups(object), self.life.world_group(mpi)) else { return };
        let found = groups.remote.unwrap_or(groups.local).translate(ranks, &world);
        for (&rank, world_rank) in ranks.iter().zip(found) {
            members.world_ranks[rank as usize]
                .store(if world_rank < 0 { raw::RANK_OUTSIDE } else { world_rank }, Relaxed);
        }
    }

    /// The members with all their world ranks, for a receive from any source that may end after the communicator has.
    pub(super) fn all_members(&self, mpi: &Mpi, comm: LiveHandle) -> Option<Arc<Members>> {
        let members = self.with_members(mpi, comm, Arc::clone)?;
        members
            .all_looked_up
            .call_once(|| self.look_up(mpi, comm, &members, &Vec::from_iter(0..peer_count(&members.info))));
        Some(members)
    }

    /// The same for a blocking receive, which needs them only if another thread may free the communicator meanwhile.
    pub(super) fn all_members_if_threaded(&self, mpi: &Mpi, comm: LiveHandle) -> Option<Arc<Members>> {
        self.with_members(mpi, comm, |members| members.is_threaded)?.then(|| self.all_members(mpi, comm))?
    }

    #[inline]
    pub fn comm_info(&self, mpi: &Mpi, comm: LiveHandle) -> Option<CommInfo> {
        if comm.handle() == mpi.comm_world {
            let (rank, size) = (self.life.world_rank(), self.life.world_size());
            return Some(CommInfo { id: WORLD_COMM_ID, rank, size, ..CommInfo::default() });
        }
        self.with_members(mpi, comm, |members| members.info)
    }

    /// What a rank argument means on a communicator or a window.
    #[inline]
    pub fn peer(&self, mpi: &Mpi, object: LiveHandle, rank: c_int) -> Option<Peer> {
        let peer = if object.kind() == Kind::Comm && object.handle() == mpi.comm_world {
            let is_member = (0..self.life.world_size()).contains(&rank);
            Peer { world_rank: if is_member { rank } else { raw::RANK_NONE }, comm_id: WORLD_COMM_ID }
        } else {
            self.with_members(mpi, object, |members| {
                if members.world_ranks.get(rank as usize).is_some_and(|found| found.load(Relaxed) == NOT_LOOKED_UP) {
                    self.look_up(mpi, object, members, &[rank]);
                }
                Peer { world_rank: members.known_world_rank(rank), comm_id: members.info.id }
            })?
        };
        Some(if rank == mpi.any_source { Peer { world_rank: raw::RANK_ANY, ..peer } } else { peer })
    }
}
