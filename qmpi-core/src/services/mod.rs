//! What the core does for tools: it follows handles, requests and statuses, and answers questions about calls.
//!
//! A service is a link of the core's own, below the tools. Those on communication calls exist only once something
//! needs them, so a call that no tool asked for costs nothing.

mod arguments;
mod attributes;
mod collectives;
mod comms;
mod datatypes;
mod escapes;
mod format;
mod handle_table;
mod inspection;
mod keys;
mod life;
mod lineage;
mod objects;
mod outcomes;
mod output;
mod paths;
mod receives;
mod requests;
mod transfer;

pub use inspection::Inspection;
pub use keys::{KeyOwner, RawCallback};
pub use life::Model;
pub use outcomes::{CallOrigin, in_nested_scope};
pub use output::{Output, Owner};

use crate::abi::Mpi;
use crate::chain::Step;
use qmpi_model::Function;
use qmpi_sdk::raw;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::*};

bitflags::bitflags! {
    /// The services that cost something on communication calls, and so are switched on only on demand.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Demand: u32 {
        /// A transfer for each receive request.
        const RECEIVES = raw::WANT_RECEIVES as u32;
        /// A transfer, and a handle of its own, for every request.
        const REQUESTS = raw::WANT_REQUESTS as u32;
        const REQUEST_ATTRIBUTES = 1 << 16;
        const MESSAGE_ATTRIBUTES = 1 << 17;
    }
}

impl Demand {
    /// Those for which `Wait` and `Test` pass a service.
    const COMPLETIONS: Demand = Demand::RECEIVES.union(Demand::REQUESTS).union(Demand::REQUEST_ATTRIBUTES);
}

/// Demands that only ever grow, and that any thread may read.
pub struct SharedDemand(AtomicU32);

impl SharedDemand {
    pub const fn new() -> SharedDemand {
        SharedDemand(AtomicU32::new(0))
    }

    #[inline(always)]
    pub fn get(&self) -> Demand {
        Demand::from_bits_retain(self.0.load(Acquire))
    }

    pub fn add(&self, demand: Demand) {
        self.0.fetch_or(demand.bits(), AcqRel);
    }
}

/// What the tools in the chain ask for, which decides the services that a function needs.
pub struct Interest<'a> {
    pub has_tools: bool,
    /// What the tools want that have not left the chain.
    pub wanted: Demand,
    /// A tool may ask what `MPI_Start` starts, now or when it has come back.
    pub may_watch_starts: bool,
    /// Whether any tool intercepts a function.
    pub is_watched: &'a dyn Fn(Function) -> bool,
    /// Whether several of the tools that intercept a function want its paths.
    pub shares_paths: &'a dyn Fn(Function) -> bool,
}

/// The state of all services.
pub struct Services {
    mpi: OnceLock<Mpi>,
    /// All that has ever been wanted. A request that was followed once must be followed to its end.
    pub demand: SharedDemand,
    /// It is 1 once the program has an error handler of its own. Tools read it too.
    pub escape_flag: AtomicI32,
    /// The program can make handles where we do not see it, so one that we do not know may be valid.
    pub has_unseen_handles: AtomicBool,
    pub life: life::LifeCycle,
    pub output: output::Output,
    pub keys: keys::Keys,
    pub paths: paths::Paths,
    objects: objects::Objects,
    comms: comms::Communicators,
    lineages: lineage::Lineages,
    datatypes: datatypes::Datatypes,
    matched_messages: receives::MatchedMessages,
    requests: requests::Requests,
}

impl Services {
    pub const fn new() -> Services {
        Services {
            mpi: OnceLock::new(),
            demand: SharedDemand::new(),
            escape_flag: AtomicI32::new(0),
            has_unseen_handles: AtomicBool::new(false),
            life: life::LifeCycle::new(),
            output: output::Output::new(),
            keys: keys::Keys::new(),
            paths: paths::Paths::new(),
            objects: objects::Objects::new(),
            comms: comms::Communicators::new(),
            lineages: lineage::Lineages::new(),
            datatypes: datatypes::Datatypes::new(),
            matched_messages: receives::MatchedMessages::new(),
            requests: requests::Requests::new(),
        }
    }

    /// Binds the services to the process's MPI. Only the first call counts.
    pub fn set_mpi(&self, mpi: Mpi) -> &Mpi {
        self.mpi.get_or_init(|| mpi)
    }

    /// The process's MPI, once it has been found.
    #[inline(always)]
    pub fn mpi(&self) -> Option<&Mpi> {
        self.mpi.get()
    }

    /// The process's MPI, while it is up.
    #[inline(always)]
    pub fn running_mpi(&self) -> Option<&Mpi> {
        self.mpi().filter(|mpi| mpi.is_running())
    }

    /// The services that a function's calls pass before they reach the tools.
    pub fn steps_before_tools(&'static self, function: Function, interest: &Interest) -> Vec<Step> {
        let scope = self.receive_step(function, interest).map(|_| outcomes::scope_step(function));
        scope.into_iter().chain((interest.shares_paths)(function).then(paths::sharing_step)).collect()
    }

    /// The services that a function's calls pass after the tools, in order.
    pub fn steps_after_tools(&'static self, function: Function, interest: &Interest) -> Vec<Step> {
        let steps = [
            self.request_step(function, interest),
            self.receive_step(function, interest),
            self.escape_step(function),
            self.object_step(function),
            self.datatype_step(function, interest),
            self.lineage_step(function, interest),
        ];
        steps.into_iter().flatten().collect()
    }
}
