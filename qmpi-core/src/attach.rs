//! From being loaded to intercepting: the constructor, the first call, and calls from objects not yet seen.

use crate::arch::PAGE;
use crate::loader::rebind::{self, Way, rebind};
use crate::loader::{Role, Scene, Wanted};
use crate::symbols::{Form, Symbol};
use crate::{abi, chain, fatal, keeping_errno, life, mpi, tools};
use parking_lot::ReentrantMutex;
use qmpi_sdk::Function;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

/// Held while tools are loaded, started or stopped, and while the chain changes. Tools' callbacks may come back in.
pub static SETUP: ReentrantMutex<()> = ReentrantMutex::new(());

static READY: AtomicBool = AtomicBool::new(false);

/// Addresses in pages of the application's code, by page number modulo 256. Calls from there skip `arrival`.
pub static KNOWN_PAGES: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];

/// Those that another page has pushed out too.
static ALL_KNOWN_PAGES: crate::Table<usize, ()> = crate::table();

/// Whether MPI is found and the chain is built.
pub fn is_ready() -> bool {
    READY.load(Acquire)
}

/// Before `main`, only undo what our exports would change: weak references, and names that programs probe for.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        keeping_errno(|| {
            life::await_exit();
            rebind(true);
        });
    }
    construct
};

fn find_functions(scene: &Scene, from: usize) {
    let real = scene.mpi().expect("checked by the caller");
    real.pin();
    for form in Form::all() {
        let own = real.image.find(&format!("P{}", form.name())).or_else(|| real.image.find(form.name()));
        mpi::REAL[form.0].store(own.unwrap_or(0), Relaxed);
    }
    find_next(scene, from);
}

/// Finds what each form's last link calls. A tool that is both preloaded and in the chain does not count.
pub fn find_next(scene: &Scene, from: usize) {
    let profiled =
        scene.objects.iter().zip(scene.roles()).any(|(o, role)| *role == Role::Below && !o.is_mpi && o.wraps_mpi());
    for form in Form::all() {
        let profiler =
            profiled.then(|| scene.native(from, form.name())).flatten().filter(|(_, o)| !o.is_mpi && o.wraps_mpi());
        profiler.inspect(|(_, object)| object.pin());
        mpi::NEXT[form.0].store(profiler.map_or(mpi::REAL[form.0].load(Relaxed), |found| found.0), Relaxed);
    }
}

/// Attaches to MPI if one is loaded, and loads the tools in any case. `caller` is an address in the application.
pub fn attach(caller: usize) {
    static ATTACHING: AtomicBool = AtomicBool::new(false);
    if is_ready() {
        return;
    }
    let _setup = SETUP.lock();
    if is_ready() || ATTACHING.swap(true, Relaxed) {
        return;
    }
    let scene = Scene::now();
    if let Some(real) = scene.mpi() {
        find_functions(&scene, scene.index_at(caller).unwrap_or(0));
        abi::identify(real);
        chain::build();
    }
    tools::load_listed().unwrap_or_else(|error| fatal(error));
    if let Some(real) = scene.mpi() {
        let scene = Scene::now();
        find_next(&scene, scene.index_at(caller).unwrap_or(0));
        chain::build();
        READY.store(true, Release);
        chain::publish();
        tools::describe(real);
        life::notice_running_mpi();
    }
    ATTACHING.store(false, Relaxed);
}

extern "C" fn not_initialized(flag: &mut c_int) -> c_int {
    *flag = 0;
    0
}

/// What a call to a name that nothing defines comes to.
fn nowhere(symbol: Symbol) -> usize {
    match symbol.form() {
        Some(form) if is_ready() => form.entry(crate::arch::FROM_PROGRAM),
        Some(form) if [Function::INITIALIZED, Function::FINALIZED].contains(&form.function()) => {
            not_initialized as extern "C" fn(_) -> _ as usize
        }
        _ => fatal(format_args!(
            "{} was called, and no loaded library defines it. Is the program still linked to its MPI? Link it with \
             `qmpi config --libs`, which keeps the MPI under --as-needed",
            symbol.name()
        )),
    }
}

fn route(symbol: Symbol, caller: usize) -> usize {
    let mut scene = Scene::now();
    let from = scene.index_at(caller).unwrap_or(0);
    let object = scene.objects[from].clone();
    let is_new = !object.rebound.load(Acquire) || !object.calls_mpi.load(Relaxed);
    let imports_it = object.imports().iter().any(|import| import.wanted == Wanted::Name(symbol));
    object.calls_mpi.fetch_or(imports_it, Relaxed);
    // Once an object of MPI's or of a tool's is rebound, a call that seems to be from there is a callback's tail call.
    let own = scene.roles()[from] != Role::Application && imports_it && is_new;
    if !own && !is_ready() && scene.mpi().is_some() && !matches!(rebind::way(&scene, from, symbol), Way::Foreign(_)) {
        attach(caller);
    }
    rebind(false);
    scene = Scene::now();
    let from = scene.index_at(caller).unwrap_or(0);
    let target = match rebind::way(&scene, from, symbol) {
        _ if own => rebind::for_others(&scene, from, Wanted::Name(symbol)),
        Way::Foreign(address) => Some(address),
        Way::Nowhere => None,
        // This thread is loading tools, and one of their libraries calls MPI.
        Way::Ours if !is_ready() => scene.native(from, symbol.name()).map(|found| found.0),
        Way::Ours => rebind::slot(&scene, from, symbol).inspect(|&target| {
            if symbol.form().is_none() {
                chain::SLOTS[symbol.0].store(target, Release);
            }
            KNOWN_PAGES[caller / PAGE % 256].store(caller, Release);
            ALL_KNOWN_PAGES.insert(caller / PAGE, ());
        }),
    };
    target.unwrap_or_else(|| nowhere(symbol))
}

/// Where a call that came through an exported stub, from a page not known to be the application's, goes on.
pub extern "C-unwind" fn arrival(symbol: usize, caller: usize) -> usize {
    keeping_errno(|| match chain::SLOTS[symbol].load(Acquire) {
        target @ 1.. if ALL_KNOWN_PAGES.contains_key(&(caller / PAGE)) => target,
        _ => route(Symbol(symbol), caller),
    })
}

/// The start-up code that compilers put into a library calls this, if it exists, after the library is relocated and
/// before its constructors run. That is the only moment at which a tool can be rebound before it looks for MPI.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    tools::rebind_while_loading();
}
