//! The ground on which the accessors stand: one call, and those of its handles that MPI can still be asked about.
//!
//! No accessor may make MPI raise an error, because the program's handler would then run for our call.

use super::Services;
use super::comms::{FreesHeld, Peer};
use crate::abi::{LiveHandle, Mpi};
use crate::chain::{self, Flags, ValidCall};
use qmpi_model::{Handle, Kind, Role};
use qmpi_sdk::raw::{self, CommInfo};
use std::ffi::c_int;

/// A look at one call. `arguments.rs`, `transfer.rs`, `collectives.rs` and `format.rs` add the questions.
pub struct Inspection<'a> {
    pub(super) services: &'a Services,
    pub(super) mpi: &'a Mpi,
    pub(super) call: &'a ValidCall,
    /// The call's communicator or window, unless it is invalid or has been freed, or MPI is down.
    pub(super) object: Option<LiveHandle>,
    /// The call has returned, so another thread or an error handler may have freed its datatypes.
    has_returned: bool,
    _frees_held: Option<FreesHeld<'a>>,
}

impl<'a> Inspection<'a> {
    /// `None` until an MPI has been found.
    #[inline(always)]
    pub fn of(services: &'a Services, call: &'a ValidCall) -> Option<Inspection<'a>> {
        let mpi = services.mpi()?;
        let has_returned = call.has(Flags::AFTER);
        let mut object = call.object(mpi).filter(|_| mpi.is_running());
        let mut frees_held = None;
        if let Some(in_doubt) = object.filter(|object| has_returned && object.handle() != mpi.comm_world) {
            frees_held = services.comms.hold_frees_off(in_doubt);
            object = object.filter(|_| frees_held.is_some());
        }
        Some(Inspection { services, mpi, call, object, has_returned, _frees_held: frees_held })
    }

    /// For a question that a tool asks once the call has returned, whatever the call's flags say.
    #[inline(always)]
    pub fn after_return(self) -> Inspection<'a> {
        Inspection { has_returned: true, ..self }
    }

    /// The communicator that the call acts on.
    #[inline]
    pub(super) fn comm(&self) -> Option<LiveHandle> {
        self.object.filter(|object| object.kind() == Kind::Comm)
    }

    #[inline]
    pub fn comm_info(&self) -> Option<CommInfo> {
        self.services.comm_info(self.mpi, self.comm()?)
    }

    /// What a rank argument of the call means.
    #[inline(always)]
    pub(super) fn peer(&self, rank: c_int) -> Option<Peer> {
        self.services.peer(self.mpi, self.object?, rank)
    }

    /// The world rank of a peer in the call's communicator, or one of `raw::RANK_*`.
    #[inline]
    pub fn world_rank(&self, rank: c_int) -> c_int {
        self.comm().and_then(|_| self.peer(rank)).map_or(raw::RANK_NONE, |peer| peer.world_rank)
    }

    /// The size of a datatype that the call uses; 0 for one that is null or garbage.
    #[inline]
    pub(super) fn type_size(&self, datatype: Handle) -> i64 {
        let last_size = || self.has_returned.then(|| self.services.datatypes.last_size(datatype))?;
        // SAFETY: the program is passing the datatype to MPI. If the call has returned, only one that we have never
        // seen made or committed is left here.
        let ask = || unsafe { self.services.type_size(self.mpi, datatype) };
        self.mpi.known_type_size(datatype).or_else(last_size).unwrap_or_else(ask)
    }

    /// Runs the error handler that MPI would run for the call, unless its object is gone, and returns the error.
    pub fn raise(self, error: c_int) -> c_int {
        let (mpi, call) = (self.mpi, self.call);
        let is_gone = self.object.is_none() && call.object(mpi).is_some();
        // The handler may free the object, or never return.
        drop(self);
        if is_gone { error } else { chain::raise(mpi, call, error) }
    }

    /// Whether this process is the root of a call that is no collective of data, such as `MPI_Comm_spawn`.
    pub(super) fn is_root(&self) -> bool {
        self.comm_info().is_some_and(|comm| Some(comm.rank) == self.call.int(Role::Root))
    }
}
