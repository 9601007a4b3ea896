//! The core's own questions to MPI, as safe functions. None of them makes MPI raise an error, because the program's
//! handler would then run for our call.

use super::Mpi;
use crate::arch::{self, HandleWidth};
use crate::names::Form;
use qmpi_model::{Address, Args, Function, Handle, Kind, args};
use qmpi_select::Abi as Family;
use std::ffi::c_int;

/// A handle that MPI can be asked about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LiveHandle {
    kind: Kind,
    handle: Handle,
}

impl LiveHandle {
    #[inline]
    pub fn kind(self) -> Kind {
        self.kind
    }

    #[inline]
    pub fn handle(self) -> Handle {
        self.handle
    }
}

/// A group that the core holds for a moment.
pub struct Group<'a> {
    mpi: &'a Mpi,
    handle: Handle,
}

/// The members of a communicator or a window.
pub struct Groups<'a> {
    pub local: Group<'a>,
    /// The other group of an intercommunicator.
    pub remote: Option<Group<'a>>,
}

/// The neighbours of a process in a communicator's topology.
pub struct Topology {
    /// How many it receives from.
    pub sources: c_int,
    /// How many it sends to.
    pub destinations: c_int,
    pub is_cartesian: bool,
}

/// How a datatype was made.
pub struct Envelope {
    pub combiner: c_int,
    /// How many datatypes it is made of.
    pub datatypes: i64,
}

impl Group<'_> {
    pub fn size(&self) -> c_int {
        // SAFETY: the group is ours until it is dropped.
        unsafe { self.mpi.functions.get(|size| args::GroupSize { group: self.handle, size }) }.unwrap_or(0)
    }

    pub fn rank(&self) -> c_int {
        // SAFETY: the group is ours until it is dropped.
        unsafe { self.mpi.functions.get(|rank| args::GroupRank { group: self.handle, rank }) }.unwrap_or(-1)
    }

    /// The ranks in `other` of these members, each below the size. One that is not in `other` is negative.
    pub fn translate(&self, ranks: &[c_int], other: &Group) -> Vec<c_int> {
        let mut translated = vec![-1; ranks.len()];
        let arguments = args::GroupTranslateRanks {
            group1: self.handle,
            n: ranks.len() as i64,
            ranks1: Address::of(ranks),
            group2: other.handle,
            ranks2: Address::of_output(&mut translated[..]),
        };
        // SAFETY: both groups are ours, and both arrays have that length.
        unsafe { self.mpi.functions.call(arguments) };
        translated
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        // SAFETY: MPI has handed the group out to us, and nothing else frees it.
        unsafe { self.mpi.functions.call(args::GroupFree { group: Address::of_output(&mut self.handle) }) };
    }
}

/// The functions that turn a Fortran handle into a C one, and back.
fn converters(kind: Kind) -> (Function, Function) {
    use Function as F;
    match kind {
        Kind::Comm => (F::COMM_F2C, F::COMM_C2F),
        Kind::Type => (F::TYPE_F2C, F::TYPE_C2F),
        Kind::Group => (F::GROUP_F2C, F::GROUP_C2F),
        Kind::Op => (F::OP_F2C, F::OP_C2F),
        Kind::Info => (F::INFO_F2C, F::INFO_C2F),
        Kind::Win => (F::WIN_F2C, F::WIN_C2F),
        Kind::File => (F::FILE_F2C, F::FILE_C2F),
        Kind::Errhandler => (F::ERRHANDLER_F2C, F::ERRHANDLER_C2F),
        Kind::Session => (F::SESSION_F2C, F::SESSION_C2F),
        Kind::Message => (F::MESSAGE_F2C, F::MESSAGE_C2F),
        _ => (F::REQUEST_F2C, F::REQUEST_C2F),
    }
}

impl Mpi {
    /// The handle, unless it is null or plainly garbage.
    ///
    /// # Safety
    /// Its object has not been freed, and is not freed while the result is used.
    #[inline]
    pub unsafe fn live(&self, kind: Kind, handle: Handle) -> Option<LiveHandle> {
        self.looks_valid(kind, handle).then_some(LiveHandle { kind, handle })
    }

    /// The size of a predefined datatype, if it is known without asking.
    #[inline(always)]
    pub fn known_type_size(&self, datatype: Handle) -> Option<i64> {
        self.type_sizes.get(datatype)
    }

    pub fn type_size(&self, datatype: LiveHandle) -> i64 {
        let datatype = datatype.handle;
        let spelt_out = self.size_in_handle(datatype).filter(|_| self.family == Family::Mpich);
        // SAFETY: the datatype is live, and its size is an `MPI_Count`.
        let ask = || unsafe { self.functions.get(|size| args::TypeSizeX { datatype, size }) };
        let size = spelt_out.or_else(ask).unwrap_or(0);
        self.type_sizes.learn(datatype, size);
        size.max(0)
    }

    pub fn envelope(&self, datatype: LiveHandle) -> Option<Envelope> {
        let datatype = datatype.handle;
        // They start as zeros, so each reads the same whether MPI writes 32 bits of it or 64.
        let [mut integers, mut addresses, mut large_counts, mut datatypes] = [0i64; 4];
        let num_integers = Address::of_output(&mut integers);
        let num_addresses = Address::of_output(&mut addresses);
        let num_large_counts = Address::of_output(&mut large_counts);
        let num_datatypes = Address::of_output(&mut datatypes);
        // SAFETY: the datatype is live. The plain form is an error for a datatype that was made with large counts, and
        // is used only where MPI has none.
        let combiner = unsafe {
            if self.functions.has(Function::TYPE_GET_ENVELOPE_C) {
                self.functions.get(|combiner| args::TypeGetEnvelopeC {
                    datatype,
                    num_integers,
                    num_addresses,
                    num_large_counts,
                    num_datatypes,
                    combiner,
                })
            } else {
                self.functions.get(|combiner| args::TypeGetEnvelope {
                    datatype,
                    num_integers,
                    num_addresses,
                    num_datatypes,
                    combiner,
                })
            }
        }?;
        Some(Envelope { combiner, datatypes })
    }

    /// # Safety
    /// The arguments are valid for MPI, and the output is a new group.
    unsafe fn group<A: Args>(&self, args: impl FnOnce(Address) -> A) -> Option<Group<'_>> {
        // SAFETY: a `Handle` starts as zero, and is wide enough for any MPI's group.
        Some(Group { mpi: self, handle: unsafe { self.functions.get(args) }? })
    }

    /// The groups of a communicator or a window.
    pub fn groups(&self, object: LiveHandle) -> Option<Groups<'_>> {
        let handle = object.handle;
        // SAFETY: the object is live, and only an intercommunicator is asked for its remote group.
        unsafe {
            if object.kind == Kind::Win {
                return Some(Groups {
                    local: self.group(|group| args::WinGetGroup { win: handle, group })?,
                    remote: None,
                });
            }
            let is_inter = self.functions.get::<c_int, _>(|flag| args::CommTestInter { comm: handle, flag })? != 0;
            let remote =
                if is_inter { self.group(|group| args::CommRemoteGroup { comm: handle, group }) } else { None };
            Some(Groups { local: self.group(|group| args::CommGroup { comm: handle, group })?, remote })
        }
    }

    /// The group of `MPI_COMM_WORLD`, or of a session's `mpi://WORLD`.
    pub fn world_group(&self, world_or_session: LiveHandle) -> Option<Group<'_>> {
        let (handle, pset_name) = (world_or_session.handle, Address::of(c"mpi://WORLD".as_ptr()));
        // SAFETY: the handle is live, and every session has that process set.
        unsafe {
            match world_or_session.kind {
                Kind::Session => {
                    self.group(|newgroup| args::GroupFromSessionPset { session: handle, pset_name, newgroup })
                }
                _ => self.group(|group| args::CommGroup { comm: handle, group }),
            }
        }
    }

    /// `rank` is this process's own in the communicator.
    pub fn topology(&self, comm: LiveHandle, rank: c_int) -> Option<Topology> {
        let (comm, functions) = (comm.handle, &self.functions);
        let symmetric = |count, is_cartesian| Topology { sources: count, destinations: count, is_cartesian };
        // SAFETY: the communicator is live, and each question suits its kind of topology.
        unsafe {
            let kind: c_int = functions.get(|status| args::TopoTest { comm, status })?;
            if self.constants.is("MPI_CART", kind) {
                let dimensions: c_int = functions.get(|ndims| args::CartdimGet { comm, ndims })?;
                return Some(symmetric(2 * dimensions, true));
            }
            if self.constants.is("MPI_GRAPH", kind) {
                let count =
                    functions.get(|nneighbors| args::GraphNeighborsCount { comm, rank: rank.into(), nneighbors })?;
                return Some(symmetric(count, false));
            }
            let [mut sources, mut destinations, mut is_weighted]: [c_int; 3] = [0; 3];
            let counts = args::DistGraphNeighborsCount {
                comm,
                indegree: Address::of_output(&mut sources),
                outdegree: Address::of_output(&mut destinations),
                weighted: Address::of_output(&mut is_weighted),
            };
            let is_known = self.constants.is("MPI_DIST_GRAPH", kind) && functions.call(counts);
            is_known.then_some(Topology { sources, destinations, is_cartesian: false })
        }
    }

    /// One bit for each of the first 128 neighbours that is `MPI_PROC_NULL`, as at the edge of a Cartesian grid.
    pub fn absent_neighbours(&self, comm: LiveHandle, topology: &Topology) -> u128 {
        let dimensions = if topology.is_cartesian { topology.sources.min(u128::BITS as c_int) / 2 } else { 0 };
        let mut absent = 0;
        for dimension in 0..i64::from(dimensions) {
            let [mut lower, mut upper]: [c_int; 2] = [0; 2];
            let (rank_source, rank_dest) = (Address::of_output(&mut lower), Address::of_output(&mut upper));
            let shift = args::CartShift { comm: comm.handle, direction: dimension, disp: 1, rank_source, rank_dest };
            // SAFETY: the communicator is live and Cartesian, with two neighbours in each dimension.
            unsafe { self.functions.call(shift) };
            absent |=
                (u128::from(lower == self.proc_null) | u128::from(upper == self.proc_null) << 1) << (2 * dimension);
        }
        absent
    }

    /// The class of an error code.
    pub fn error_class(&self, error: c_int) -> c_int {
        if error == 0 || !self.is_running() {
            return error;
        }
        // SAFETY: MPI is up, and the class is an int.
        unsafe { self.functions.get(|errorclass| args::ErrorClass { errorcode: error.into(), errorclass }) }
            .unwrap_or(error)
    }

    /// Runs the error handler of a communicator, a window, a file or a session.
    pub fn call_error_handler(&self, object: LiveHandle, error: c_int) {
        let (handle, errorcode) = (object.handle, error.into());
        // SAFETY: the object is live, and each function takes its kind.
        unsafe {
            match object.kind {
                Kind::Win => self.functions.call(args::WinCallErrhandler { win: handle, errorcode }),
                Kind::File => self.functions.call(args::FileCallErrhandler { fh: handle, errorcode }),
                Kind::Session => self.functions.call(args::SessionCallErrhandler { session: handle, errorcode }),
                _ => self.functions.call(args::CommCallErrhandler { comm: handle, errorcode }),
            }
        };
    }

    /// `MPI_COMM_WORLD`, from `MPI_Init` until `MPI_Finalize`, by MPI's own word.
    pub fn live_world(&self) -> Option<LiveHandle> {
        // SAFETY: both calls are allowed at any time, and each writes an int.
        let (initialized, finalized): (c_int, c_int) = unsafe {
            (
                self.functions.get(|flag| args::Initialized { flag })?,
                self.functions.get(|flag| args::Finalized { flag })?,
            )
        };
        (initialized != 0 && finalized == 0).then_some(LiveHandle { kind: Kind::Comm, handle: self.comm_world })
    }

    /// Whether the world model, which `_world` shows to be up, lets threads call MPI at once.
    pub fn is_thread_multiple(&self, _world: LiveHandle) -> bool {
        // SAFETY: the world model is up, and the level is an int.
        let level: Option<c_int> = unsafe { self.functions.get(|provided| args::QueryThread { provided }) };
        level.is_none_or(|level| self.constants.is("MPI_THREAD_MULTIPLE", level))
    }

    /// Whether another job has spawned this one, whose world model `_world` shows to be up.
    pub fn is_spawned(&self, _world: LiveHandle) -> bool {
        // SAFETY: the world model is up, and the parent is lent, so it needs no freeing.
        let parent = unsafe { self.functions.get(|parent| args::CommGetParent { parent }) };
        parent.is_some_and(|parent| self.looks_valid(Kind::Comm, parent))
    }

    /// Holds the ABI against the one answer of a running MPI that has a handle and needs none: the parent of a job.
    pub fn answers_in_its_abi(&self) -> bool {
        // SAFETY: the world model is up, and a `Handle` is wide enough for any MPI's communicator.
        let parent =
            self.live_world().and_then(|_| unsafe { self.functions.get(|parent| args::CommGetParent { parent }) });
        parent.is_none_or(|parent: Handle| {
            let has_width = self.handle_width(Kind::Comm) == HandleWidth::Pointer || u32::try_from(parent.0).is_ok();
            has_width && (parent == self.null(Kind::Comm) || self.looks_valid(Kind::Comm, parent))
        })
    }

    /// The C handle for a Fortran one.
    pub fn handle_from_fortran(&self, kind: Kind, fortran: c_int) -> Handle {
        if self.handle_width(kind) == HandleWidth::Int {
            return Handle((fortran as u32).into());
        }
        // Before MPI 4, Open MPI ends the job at any conversion that is made while it is down.
        let is_allowed_while_down =
            matches!(kind, Kind::Info | Kind::Errhandler | Kind::Session) && self.functions.has(Function::SESSION_INIT);
        let (to_c, _) = converters(kind);
        match self.functions.real(Form::plain(to_c)) {
            // SAFETY: the function takes any integer, and returns a handle that fills its word.
            Some(to_c) if self.is_running() || is_allowed_while_down => unsafe {
                arch::invoke(to_c, &(fortran as u64), 1)
            },
            _ => self.null(kind),
        }
    }

    /// The Fortran handle for a C one.
    pub fn handle_to_fortran(&self, object: LiveHandle) -> c_int {
        let (_, to_fortran) = converters(object.kind);
        match self.functions.real(Form::plain(to_fortran)) {
            Some(to_fortran) if self.handle_width(object.kind) == HandleWidth::Pointer => {
                // SAFETY: the handle is live, and the function takes nothing else.
                unsafe { arch::invoke(to_fortran, &object.handle.0, 1) }
            }
            _ => object.handle.0 as c_int,
        }
    }
}
