//! Builds each function's chain of links: the tools that asked for it, the core's services, and MPI.

use crate::access::{comms, received};
use crate::adapters::pmpi;
use crate::arch::FROM_PROGRAM;
use crate::attach::{self, SETUP};
use crate::handles::{objects, requests};
use crate::instance::Instance;
use crate::loader::{Scene, rebind};
use crate::symbols::{Form, Symbol, terminal_of};
use crate::{forward, life, mpi, tools};
use qmpi_sdk::raw::{self, Callback, Link};
use qmpi_sdk::{Function, Traits};
use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering::*};

/// Where the application's call to each exported name leads: to an entry, or straight on. 0 until it is known.
pub static SLOTS: [AtomicUsize; Symbol::COUNT] = [const { AtomicUsize::new(0) }; _];
/// Each function's first link. Links are immutable and never freed; a change publishes a new head.
pub static HEADS: [AtomicPtr<Link>; Function::COUNT] = [const { AtomicPtr::new(null_mut()) }; _];
/// Each function's first link after the tools.
static BOTTOMS: [AtomicPtr<Link>; Function::COUNT] = [const { AtomicPtr::new(null_mut()) }; _];
/// The real MPI's function for each form whose calls no service needs to see, and 0 for the others.
pub static UNSERVICED: [AtomicUsize; Form::COUNT] = [const { AtomicUsize::new(0) }; _];
static PROVIDED: [AtomicBool; Function::COUNT] = [const { AtomicBool::new(false) }; _];

/// The services that are switched on: `raw::WANT_*`, and the bits below.
static SERVICES: AtomicU32 = AtomicU32::new(0);
pub const REQUEST_ATTRIBUTES: u32 = 1 << 16;
pub const MESSAGE_ATTRIBUTES: u32 = 1 << 17;

#[inline]
pub fn has_service(service: u32) -> bool {
    SERVICES.load(Acquire) & service != 0
}

/// Those whose links every later call passes.
static IN_EFFECT: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn is_in_effect(service: u32) -> bool {
    IN_EFFECT.load(Acquire) & service == service
}

/// Switches a service on for good. When this returns, it is in effect.
#[inline(always)]
pub fn require(service: u32) {
    #[cold]
    fn switch_on(service: u32) {
        let _setup = SETUP.lock();
        // Publishing waits for the loader, and is needless where another service has brought the same links.
        if SERVICES.fetch_or(service, AcqRel) & service != service && attach::is_ready() {
            crate::keeping_errno(|| build().then(publish));
        }
        IN_EFFECT.fetch_or(service, Release);
    }
    if !is_in_effect(service) {
        switch_on(service);
    }
}

pub fn provide(function: Function) {
    PROVIDED[usize::from(function.0)].store(true, Relaxed);
}

pub fn is_provided(form: Form) -> bool {
    PROVIDED[form.0 / 2].load(Relaxed) && (form.large() || !form.function().is(Traits::LARGE_FORM))
}

fn links(list: &AtomicPtr<Link>) -> impl Iterator<Item = &'static Link> {
    // SAFETY: links are never freed.
    unsafe { std::iter::successors(list.load(Acquire).as_ref(), |link| link.next.as_ref()) }
}

/// Whether anything stands between the application and MPI.
pub fn is_chained(function: Function) -> bool {
    links(&HEADS[usize::from(function.0)]).nth(1).is_some()
}

/// Whether one of the core's services must see even a tool's own calls.
pub fn is_serviced(function: Function) -> bool {
    links(&BOTTOMS[usize::from(function.0)]).nth(1).is_some()
}

/// A link of the core's own.
pub type Service = unsafe fn(link: *const Link, call: &mut raw::Call) -> c_int;

unsafe extern "C-unwind" fn serve(link: *const Link, call: *mut raw::Call) -> c_int {
    // SAFETY: `build` made the state a `Service`.
    unsafe {
        match (*call).flags & forward::SERVICED {
            0 => std::mem::transmute::<*mut std::ffi::c_void, Service>((*link).state)(link, &mut *call),
            _ => raw::next(link, call),
        }
    }
}

fn same(a: &Link, b: &Link) -> bool {
    std::ptr::fn_addr_eq(a.callback, b.callback) && a.state == b.state && a.tool == b.tool
}

/// Builds the chains and fills the slots. Rebinding comes after, in `publish`. Returns whether a chain has changed.
pub fn build() -> bool {
    let _setup = SETUP.lock();
    let instances: Vec<&Instance> = tools::instances().filter(|instance| instance.is_active()).collect();
    let watched = |function: Function| instances.iter().any(|instance| instance.link(function).is_some());
    let core = |callback: Callback, state: usize| Link { callback, state: state as _, next: null(), tool: null() };
    let mut has_changed = false;
    for function in Function::all() {
        let index = usize::from(function.0);
        let mut chain: Vec<Link> = instances.iter().filter_map(|instance| instance.link(function)).collect();
        let tool_links = chain.len();
        let services = [
            requests::service(function, &watched),
            received::service(function, &watched),
            objects::service(function),
            comms::service(function),
            life::service(function),
        ];
        chain.extend(services.into_iter().flatten().map(|service| core(serve, service as usize)));
        let (next, is_serviced) = (mpi::NEXT[2 * index].load(Relaxed), chain.len() > tool_links);
        if let Some(last) = chain.last_mut().filter(|_| next == mpi::real(function)) {
            pmpi::make_last(last);
        }
        chain.push(core(if next == 0 { forward::irregular } else { terminal_of(function) }, 0));

        let old = || links(&HEADS[index]);
        if old().count() != chain.len() || !old().zip(&chain).all(|(old, new)| same(old, new)) {
            let chain = chain.leak().as_mut_ptr_range();
            // SAFETY: all of these lie within the new chain, which no other thread sees yet.
            unsafe {
                (0..chain.end.offset_from_unsigned(chain.start) - 1)
                    .for_each(|i| (*chain.start.add(i)).next = chain.start.add(i + 1));
                BOTTOMS[index].store(chain.start.add(tool_links), Release);
            }
            HEADS[index].store(chain.start, Release);
            has_changed = true;
        }
        for form in [false, true].map(|large| Form::new(function, large)).into_iter().filter(|form| form.exists()) {
            let next = mpi::NEXT[form.0].load(Relaxed);
            let target = if is_chained(function) || next == 0 { form.entry(FROM_PROGRAM) } else { next };
            SLOTS[form.0].store(target, Release);
            UNSERVICED[form.0].store(if is_serviced { 0 } else { mpi::REAL[form.0].load(Relaxed) }, Release);
        }
    }
    has_changed
}

/// Makes every object's calls follow the slots.
pub fn publish() {
    Scene::with(|scene| {
        SLOTS[Form::COUNT..].iter().filter(|slot| slot.load(Relaxed) != 0).for_each(|slot| slot.store(0, Release));
        rebind::rebind(scene, true);
        rebind::show_names(scene);
    });
}

/// Puts a change of tools or services into effect.
pub fn update() {
    let _setup = SETUP.lock();
    if attach::is_ready() {
        build();
        publish();
    }
}

/// Takes every tool out at once. It takes no lock and makes no system call, so it serves at exit and after `fork`.
pub fn drop_tools() {
    tools::instances().for_each(Instance::deactivate);
    HEADS.iter().zip(&BOTTOMS).for_each(|(head, bottom)| head.store(bottom.load(Acquire), Release));
}

/// Sends a call down its function's chain, starting after the tool at `position`.
///
/// # Safety
/// The call is valid, and the chains are built.
pub unsafe fn submit(position: usize, call: *mut raw::Call) -> c_int {
    // SAFETY: a link's tool is null or an instance, and each chain ends with a link that has none.
    unsafe {
        let after = |link: &&Link| link.tool.cast::<Instance>().as_ref().is_none_or(|tool| tool.position > position);
        let first = links(&HEADS[usize::from((*call).function.0)]).find(after).unwrap_unchecked();
        (first.callback)(first, call)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_submit(link: &Link, call: *mut raw::Call) -> c_int {
    // SAFETY: a tool's link names its instance, and the call is valid.
    unsafe {
        assert!(usize::from((*call).function.0) < Function::COUNT, "qmpi_submit: no such function");
        submit((*link.tool.cast::<Instance>()).position, call)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_call_mpi(call: *mut raw::Call) -> c_int {
    // SAFETY: the call is valid.
    unsafe {
        let flags = std::mem::replace(&mut (*call).flags, forward::OWN);
        let Some(bottom) = links(&BOTTOMS[usize::from((*call).function.0)]).next() else {
            crate::fatal(format_args!("a tool called {:?} with no MPI loaded", (*call).function))
        };
        let error = (bottom.callback)(bottom, call);
        (*call).flags = flags;
        error
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_call_init(call: *mut raw::Call, function: c_int) {
    // SAFETY: the pointer is valid.
    unsafe { call.write(raw::Call::new(Function(function as u16))) }
}
