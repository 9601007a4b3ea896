//! The life cycle: MPI coming up and going down, and the end of the process.

use crate::attach::SETUP;
use crate::chain::{self, Service};
use crate::forward::OWN;
use crate::instance::{Event, Instance};
use crate::mpi::{self, Group};
use crate::symbols::Form;
use crate::{abi, handles, keeping_errno, output, tools};
use parking_lot::Mutex;
use qmpi_sdk::{Address, Function, Handle, Kind, args, raw};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::*};

/// The sessions that are up; `None` is the world model.
static MODELS: Mutex<Vec<Option<Handle>>> = Mutex::new(Vec::new());
static STARTING: AtomicBool = AtomicBool::new(false);
pub static RANK: AtomicI32 = AtomicI32::new(-1);
pub static SIZE: AtomicI32 = AtomicI32::new(-1);

/// Whether `MPI_Init`, `MPI_Init_thread` or `MPI_Session_init` was ever entered.
pub fn is_starting() -> bool {
    STARTING.load(Acquire)
}

pub fn has_world() -> bool {
    MODELS.lock().contains(&None)
}

pub fn has_sessions() -> bool {
    MODELS.lock().iter().any(Option::is_some)
}

/// The group of `mpi://WORLD`, while MPI is up.
pub fn world_group() -> Option<Group> {
    let model = MODELS.lock().iter().min().copied()?;
    let (comm, pset_name) = (abi::get()?.world, Address::of(c"mpi://WORLD".as_ptr()));
    // SAFETY: that model is up.
    unsafe {
        match model {
            None => Group::from(|group| args::CommGroup { comm, group }),
            Some(session) => Group::from(|newgroup| args::GroupFromSessionPset { session, pset_name, newgroup }),
        }
    }
}

fn notify(event: Event) {
    tools::instances().filter(|instance| instance.is_active()).for_each(|instance| instance.notify(event));
}

fn first_start() {
    let Some(world) = world_group() else { return };
    let (rank, size) = (world.rank(), world.size());
    RANK.store(rank, Relaxed);
    SIZE.store(size, Relaxed);
    let excluded =
        |instance: &&Instance| instance.choice.ranks.as_ref().is_some_and(|ranks| !ranks.contains(rank as u32));
    for instance in tools::instances().filter(excluded) {
        instance.deactivate();
        if instance.choice.file.style == qmpi_select::Style::Pmpi
            && !(0..rank as u32).any(|lower| instance.choice.ranks.as_ref().is_some_and(|ranks| !ranks.contains(lower)))
        {
            say!(
                "the PMPI tool `{}` runs on only some ranks; if it communicates, the job will hang",
                instance.choice.name
            );
        }
        if rank == 0 && instance.choice.ranks.as_ref().is_some_and(|ranks| ranks.lowest() >= size as u32) {
            say!("the tool `{}` runs nowhere: its ranks= names no rank below {size}", instance.choice.name);
        }
    }
    if tools::instances().any(|instance| !instance.is_active()) {
        chain::update();
    }
    extern "C" fn in_child() {
        // The child shares the parent's mapped records.
        chain::drop_tools();
    }
    // SAFETY: the handler only stores to atomics.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

fn came_up(model: Option<Handle>) {
    let _setup = SETUP.lock();
    STARTING.store(true, Release);
    MODELS.lock().push(model);
    if model.is_none() {
        handles::stand_ins::probe();
    }
    if !abi::set_running(true) {
        if RANK.load(Relaxed) < 0 {
            first_start();
        }
        output::claim();
        notify(Event::Start);
    }
}

/// For a program that started MPI where we could not see it, as through `PMPI_Init`.
pub fn notice_running_mpi() {
    // SAFETY: both calls are allowed at any time.
    let flags: [Option<c_int>; 2] =
        unsafe { [mpi::get(|flag| args::Initialized { flag }), mpi::get(|flag| args::Finalized { flag })] };
    if flags[0].is_some_and(|flag| flag != 0) && flags[1] == Some(0) {
        came_up(None);
    }
}

/// The session that the call starts or ends.
unsafe fn session_of(call: &raw::Call) -> Option<Handle> {
    let pointer =
        call.function.index_of_kind(Kind::Session).map(|index| call.args[index]).filter(|&pointer| pointer != 0)?;
    // SAFETY: the argument points to the program's session.
    Some(Handle(unsafe { abi::get()?.read(Kind::Session, false, pointer, 0) }))
}

unsafe fn start(link: *const raw::Link, call: &mut raw::Call) -> c_int {
    STARTING.store(true, Release);
    // SAFETY: the call is the one that we got.
    unsafe {
        let error = raw::next(link, call);
        if error == 0 {
            keeping_errno(|| came_up(session_of(call)));
        }
        error
    }
}

unsafe fn stop(link: *const raw::Link, call: &mut raw::Call) -> c_int {
    // SAFETY: the call is the one that we got.
    let model = unsafe { session_of(call) };
    let is_up = MODELS.lock().contains(&model) && model.is_none() == (call.function == Function::FINALIZE);
    if is_up && model.is_none() {
        handles::objects::finalize(call);
    }
    let is_last = is_up && MODELS.lock().len() == 1;
    if is_last {
        notify(Event::Stop);
        // Another thread may have started a session meanwhile.
        let _setup = SETUP.lock();
        if MODELS.lock().len() == 1 {
            handles::stand_ins::release();
        }
    }
    // SAFETY: as above.
    let error = unsafe { raw::next(link, call) };
    if is_up && error == 0 {
        let _setup = SETUP.lock();
        let mut models = MODELS.lock();
        models.retain(|other| *other != model);
        abi::set_running(!models.is_empty());
        if models.is_empty() {
            handles::stand_ins::forget_all();
        }
    }
    error
}

unsafe fn abort(link: *const raw::Link, call: &mut raw::Call) -> c_int {
    finish();
    // SAFETY: the call is the one that we got.
    unsafe { raw::next(link, call) }
}

/// MPI ends the job at an `MPI_Pcontrol` made while it is down, though the call is meant for the tools alone.
unsafe fn pcontrol(link: *const raw::Link, call: &mut raw::Call) -> c_int {
    let has_profiler = mpi::NEXT[Form::new(call.function, false).0].load(Relaxed) != mpi::real(call.function);
    if abi::running().is_some() || (has_profiler && call.flags & OWN == 0) {
        // SAFETY: the call is the one that we got.
        unsafe { raw::next(link, call) }
    } else {
        0
    }
}

/// Whether MPI comes up or goes down in this function.
pub fn is_event(function: Function) -> bool {
    function != Function::PCONTROL && service(function).is_some()
}

pub fn service(function: Function) -> Option<Service> {
    match function {
        Function::PCONTROL if tools::instances().next().is_some() => Some(pcontrol),
        Function::INIT | Function::INIT_THREAD | Function::SESSION_INIT => Some(start),
        Function::FINALIZE | Function::SESSION_FINALIZE => Some(stop),
        Function::ABORT => Some(abort),
        _ => None,
    }
}

/// After this no tool is called again.
fn finish() {
    static FINISHED: AtomicBool = AtomicBool::new(false);
    if !FINISHED.swap(true, AcqRel) {
        let active: Vec<&Instance> = tools::instances().filter(|instance| instance.is_active()).collect();
        chain::drop_tools();
        active.into_iter().for_each(|instance| instance.notify(Event::Finish));
    }
}

type ExitHandler = unsafe extern "C-unwind" fn(usize);
static DEFERRED: Mutex<Vec<(ExitHandler, usize)>> = Mutex::new(Vec::new());

/// A tool's `__cxa_atexit`. Its objects must outlive an `MPI_Finalize` made at exit, and its `on_finish`.
pub extern "C" fn defer_exit_handler(handler: ExitHandler, arg: usize) -> c_int {
    DEFERRED.lock().push((handler, arg));
    0
}

fn finish_at_exit() {
    if tools::instances().next().is_some() {
        finish();
    }
    while let Some((handler, arg)) = { DEFERRED.lock().pop() } {
        // SAFETY: the tool registered it with this argument, and tools are never unloaded.
        unsafe { handler(arg) }
    }
}

fn at_exit(handler: extern "C" fn(*mut c_void)) {
    unsafe extern "C" {
        fn __cxa_atexit(handler: extern "C" fn(*mut c_void), arg: *mut c_void, library: *mut c_void) -> c_int;
    }
    // SAFETY: we are never unloaded. With no library named, the handler is not run among our destructors.
    unsafe { __cxa_atexit(handler, std::ptr::null_mut(), std::ptr::null_mut()) };
}

/// Registered before anything else, so it runs last: after an `atexit` handler or a destructor has finalized MPI.
pub fn await_exit() {
    extern "C" fn last(_: *mut c_void) {
        finish_at_exit();
    }
    at_exit(last);
}

/// With MPI already down, tools finish before their libraries' destructors run. This is registered ahead of the program's
/// own exit handlers, so that tools see their calls; or, where that moment is missed, with the first tool.
pub fn finish_before_destructors() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn early(_: *mut c_void) {
        if abi::running().is_none() {
            finish_at_exit();
        }
    }
    if !REGISTERED.swap(true, Relaxed) {
        at_exit(early);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_world_rank() -> c_int {
    RANK.load(Relaxed)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_world_size() -> c_int {
    SIZE.load(Relaxed)
}
