//! From being loaded to intercepting: the constructor, the first call, and calls from objects not yet seen.

use crate::arch::{PAGE, RELOCATION_JUMP};
use crate::loader::rebind::{self, Way, rebind};
use crate::loader::{self, Import, Loaded, Role, Scene, Wanted};
use crate::symbols::{Form, Symbol};
use crate::{abi, chain, fatal, keeping_errno, life, mpi, tools};
use parking_lot::ReentrantMutex;
use qmpi_sdk::Function;
use std::ffi::{c_char, c_int};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::time::Duration;

/// Held while tools are loaded, started or stopped, and while the chain changes. Tools' callbacks may come back in.
pub static SETUP: ReentrantMutex<()> = ReentrantMutex::new(());

static CONSTRUCTED: AtomicBool = AtomicBool::new(false);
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
            Scene::with(|scene| {
                rebind(scene, false);
                rebind::show_names(scene);
            });
            CONSTRUCTED.store(true, Release);
        });
    }
    construct
};

/// The real MPI, if one is loaded.
fn find_functions(scene: &Scene, caller: usize) -> Option<Arc<Loaded>> {
    let real = scene.mpi()?;
    real.pin();
    for form in Form::all() {
        let own = real.image.find(&format!("P{}", form.name())).or_else(|| real.image.find(form.name()));
        mpi::REAL[form.0].store(own.unwrap_or(0), Relaxed);
    }
    find_next(scene, caller);
    Some(real.clone())
}

/// Finds what each form's last link calls. A tool that is both preloaded and in the chain does not count.
pub fn find_next(scene: &Scene, caller: usize) {
    let from = scene.index_at(caller).unwrap_or(0);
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
    let real = Scene::with(|scene| find_functions(scene, caller));
    if let Some(real) = &real {
        abi::identify(real);
        chain::build();
    }
    tools::load_listed().unwrap_or_else(|error| fatal(error));
    if let Some(real) = &real {
        Scene::with(|scene| find_next(scene, caller));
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

fn remember_page(caller: usize) {
    KNOWN_PAGES[caller / PAGE % 256].store(caller, Release);
    ALL_KNOWN_PAGES.insert(caller / PAGE, ());
}

/// Whether the call is one of MPI's or a tool's own. Once such an object is rebound, a call that seems to be from there
/// is a callback's tail call.
fn is_own(scene: &Scene, from: usize, symbol: Symbol) -> bool {
    let object = &scene.objects[from];
    let is_new = !object.rebound.load(Acquire) || !object.calls_mpi.load(Relaxed);
    let imports_it = object.imports().iter().any(|import| import.wanted == Wanted::Name(symbol));
    object.calls_mpi.fetch_or(imports_it, Relaxed);
    scene.roles()[from] != Role::Application && imports_it && is_new
}

fn route(symbol: Symbol, caller: usize) -> usize {
    let from = |scene: &Scene| scene.index_at(caller).unwrap_or(0);
    let (own, needs_mpi) = Scene::with(|scene| {
        let is_foreign = || matches!(rebind::way(scene, from(scene), symbol), Way::Foreign(_));
        (is_own(scene, from(scene), symbol), !is_ready() && scene.mpi().is_some() && !is_foreign())
    });
    // A constructor may ask these while it holds the loader, for which another thread's attach is waiting.
    let asks = [Function::INITIALIZED, Function::FINALIZED, Function::GET_VERSION, Function::GET_LIBRARY_VERSION];
    let only_asks = symbol.form().is_some_and(|form| asks.contains(&form.function()));
    if needs_mpi && !own {
        let turn = if only_asks { SETUP.try_lock_for(Duration::from_secs(2)) } else { Some(SETUP.lock()) };
        turn.inspect(|_| attach(caller));
    }
    let target = Scene::with(|scene| {
        let from = from(scene);
        let way = rebind::way(scene, from, symbol);
        // The loader has only now bound a lazy slot to the stub.
        if (matches!(way, Way::Foreign(_)) || is_ready()) && has_stub(&scene.objects[from], symbol, true) {
            scene.objects[from].rebound.fetch_and(matches!(way, Way::Nowhere), Release);
        }
        rebind(scene, false);
        match way {
            _ if own => rebind::for_others(scene, from, Wanted::Name(symbol)),
            Way::Foreign(address) => Some(address),
            Way::Nowhere => None,
            // Tools are being loaded, and a library that comes meanwhile calls MPI.
            Way::Ours if !is_ready() => scene.native(from, symbol.name()).map(|found| found.0),
            Way::Ours => rebind::slot(scene, from, symbol).inspect(|&target| {
                if symbol.form().is_none() {
                    chain::SLOTS[symbol.0].store(target, Release);
                }
                remember_page(caller);
            }),
        }
    });
    target.unwrap_or_else(|| nowhere(symbol))
}

/// Whether one of the object's jump slots, or else one of its pointers, leads to the symbol's stub.
fn has_stub(object: &Loaded, symbol: Symbol, jump: bool) -> bool {
    let is_it =
        |import: &&Import| import.wanted == Wanted::Name(symbol) && (import.relocation == RELOCATION_JUMP) == jump;
    object.imports().iter().filter(is_it).any(|import| object.image.word(import.place) == symbol.stub())
}

/// Whether rebinding has left the caller's object with the stub's address, as the application's way into the chain.
fn was_given_stub(symbol: Symbol, caller: usize) -> bool {
    Scene::now().at(caller).is_some_and(|object| {
        object.rebound.load(Acquire) && object.was_applications.load(Relaxed) && has_stub(object, symbol, false)
    })
}

/// Where a call that came through an exported stub, from a page not known to be the application's, goes on.
///
/// `route` comes last: it waits for any `dlopen`, whose constructors may wait for this thread, and it clears `dlerror`.
pub extern "C-unwind" fn arrival(symbol: usize, caller: usize) -> usize {
    keeping_errno(|| match (is_ready(), chain::SLOTS[symbol].load(Acquire)) {
        (true, target @ 1..) if ALL_KNOWN_PAGES.contains_key(&(caller / PAGE)) => target,
        (true, target @ 1..) if was_given_stub(Symbol(symbol), caller) => {
            remember_page(caller);
            target
        }
        _ => route(Symbol(symbol), caller),
    })
}

/// The object at this address is relocated, and none of its code has run. Its first call may never come to a stub: it
/// may test a weak reference, look MPI up, or be bound to MPI ahead of us, as under `RTLD_DEEPBIND`.
pub extern "C" fn before_constructors(address: usize) {
    keeping_errno(|| {
        tools::claim_while_loading();
        let Some((image, is_program)) = loader::image_at(address) else { return };
        if is_program {
            life::finish_before_destructors();
        }
        if is_ready() {
            // A scene that has missed loads and an unload cannot tell which objects are old.
            Scene::now();
            // It may stand where an object of the application's stood.
            let pages = image.pages();
            ALL_KNOWN_PAGES.retain(|page, ()| !pages.contains(page));
            let stale = KNOWN_PAGES.iter().filter(|known| pages.contains(&(known.load(Relaxed) / PAGE)));
            stale.for_each(|known| known.store(0, Release));
        }
        // Until our own constructor's turn, another preloaded library's `malloc` may not work; so only a probe is served.
        let is_due = match CONSTRUCTED.load(Acquire) {
            true => image.undefined().any(loader::like_mpi),
            false => image.weak().any(loader::like_mpi),
        };
        let is_new = |object: &Arc<Loaded>| !object.rebound.load(Acquire) && !object.is_component();
        if (is_due && Scene::now().at(address).is_some_and(is_new)) || tools::lends_library() {
            Scene::with(|scene| rebind(scene, false));
        }
    });
}

/// AddressSanitizer refuses to start behind a preloaded library, lest that define `malloc`. We define nothing of libc's.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
