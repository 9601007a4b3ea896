//! The owner of the process's state. It finds MPI, loads the tools, and wires the lower layers together.
//!
//! A thread takes these locks only in this order:
//!
//! 1. The loader's main lock, through [`Process::with_objects`]. Constructors run under it, and may call MPI.
//! 2. The set-up lock, under which tools are started. While we hold it, we never wait for the loader.
//! 3. The lock under which chains are built, or the loader's list of objects. Neither runs any foreign code.
//! 4. The small locks of the services, each of which guards one table.

mod arrival;
mod attach;
mod direct;
mod exit;
mod finish_guard;
mod fortran;
mod life;
mod lookups;
mod object;
mod objects;
mod open_requests;
mod rebind;
mod refusal;
mod relay;
mod setup_lock;
mod site;
mod startup;
mod switching;
mod tools;
mod unbind;
mod wiring;

use crate::arch::{Arguments, Caller, DISPATCH, Returned, Upcalls};
use crate::chain::{Chain, Instances, ValidCall};
use crate::frontends::draft::DraftTools;
use crate::frontends::fortran::FortranRoutines;
use crate::frontends::pmpi::unwind::{UnwindHost, Unwinders};
use crate::frontends::{self, pmpi};
use crate::names::{Form, Symbol};
use crate::services::Services;
use crate::support::keeping_errno;
use once_cell::race::OnceBox;
use qmpi_sdk::raw;
use qmpi_select::recognise::UnknownMpi;
use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;

/// All that QMPI knows about this process, apart from the tables that the assembly reads.
pub struct Process {
    pub chain: Chain,
    pub instances: Instances,
    pub services: Services,
    pub drafts: DraftTools,
    fortran_routines: FortranRoutines,
    unwinders: Unwinders,
    objects: objects::ObjectCache,
    arrivals: arrival::Arrivals,
    attachment: attach::Attachment,
    refusal: OnceBox<UnknownMpi>,
    constructing: startup::Constructing,
    setup: setup_lock::SetupLock,
    tools: tools::ToolLoader,
    mailbox: switching::Mailbox,
    wiring: wiring::Wiring,
    exit: exit::Exit,
    finish_guard: finish_guard::FinishGuard,
}

pub static PROCESS: Process = Process {
    chain: Chain::new(&DISPATCH.heads),
    instances: Instances::new(),
    services: Services::new(),
    drafts: DraftTools::new(),
    fortran_routines: FortranRoutines::new(),
    unwinders: Unwinders::new(),
    objects: objects::ObjectCache::new(),
    arrivals: arrival::Arrivals::new(),
    attachment: attach::Attachment::new(),
    refusal: OnceBox::new(),
    constructing: startup::Constructing::new(),
    setup: setup_lock::SetupLock::new(),
    tools: tools::ToolLoader::new(),
    mailbox: switching::Mailbox::new(),
    wiring: wiring::Wiring::new(),
    exit: exit::Exit::new(),
    finish_guard: finish_guard::FinishGuard::new(),
};

/// Where this kind of caller's calls to a form enter.
fn entry(form: Form, caller: Caller) -> usize {
    frontends::entry_address::<Process>(form, caller)
}

impl Upcalls for Process {
    extern "C-unwind" fn arrival(symbol_index: usize, return_address: usize) -> usize {
        keeping_errno(|| PROCESS.arrive(Symbol::at(symbol_index), return_address))
    }

    unsafe extern "C-unwind" fn call_from_tool(call: *mut raw::Call) -> c_int {
        // SAFETY: the entry has packed the call in its own frame, from arguments that the tool is passing to MPI.
        pmpi::call_from_tool(&PROCESS.chain, unsafe { ValidCall::from_mut(call) })
    }

    unsafe fn watch_fortran_call(arguments: &Arguments) -> Returned {
        let mpi = PROCESS.services.mpi().expect("a thunk is handed out only after MPI has been found");
        // SAFETY: a thunk has noted the call, and has left the program's arguments as they were.
        unsafe { PROCESS.fortran_routines.watch(mpi, &PROCESS.chain, arguments) }
    }

    unsafe fn continue_draft_call(form: Form, arguments: &Arguments) -> Returned {
        // SAFETY: the arguments are a context, a tool id and those of this form.
        unsafe { PROCESS.drafts.continue_call(&PROCESS.chain, form, arguments) }
    }

    unsafe extern "C" fn answer_dlsym(scope: *mut c_void, name: *const c_char, is_tools: bool) -> usize {
        // SAFETY: the name is null or terminated, and the caller keeps it until `dlsym` returns.
        let Some(name) = (unsafe { raw::text(name) }) else { return 0 };
        if is_tools {
            return PROCESS.look_up_for_tool(name).unwrap_or(0);
        }
        // SAFETY: the caller is passing the scope to `dlsym`.
        unsafe { PROCESS.look_up_for_program(scope, name) }.unwrap_or(0)
    }
}

impl UnwindHost for Process {
    fn own_addresses() -> Range<usize> {
        PROCESS.objects.ours().image.span()
    }

    fn unwinders() -> &'static Unwinders {
        &PROCESS.unwinders
    }
}
