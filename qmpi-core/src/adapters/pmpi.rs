//! Unmodified PMPI tools. The tool's call to the function being intercepted continues down the chain; its other
//! calls go straight to MPI.

use super::{narrow, unwind};
use crate::arch::{self, FROM_TOOL, UNWINDERS};
use crate::forward::{self, REPORTED, SERVICED};
use crate::instance::Instance;
use crate::loader::rebind::swap_pointers;
use crate::loader::{Loaded, Owner, Role, Scene, Wanted};
use crate::symbols::Form;
use crate::{chain, mpi};
use qmpi_sdk::raw::{self, Call, Link};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Error, Function, Kind, Result, Traits};
use qmpi_select::Style;
use rustc_hash::FxHashMap;
use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;

/// Imports for which a PMPI tool gets our own version.
pub const HOOKS: [&str; 4] = ["dlsym", "backtrace", UNWINDERS[0][0], UNWINDERS[1][0]];

/// A link's state: the tool's wrappers of one function.
struct Wrapper {
    function: Function,
    /// By form; 0 for one that the tool does not wrap.
    code: [usize; 2],
    /// The argument that tells the program's call from one of the tool's own to the same function.
    mark: Option<usize>,
    /// The words of a call that hold its counts, from the header on. The header stands in for a missing one.
    counts: [u8; 2],
    /// The link's callback where only MPI comes after it.
    at_end: raw::Callback,
    /// The option `expose`.
    exposes: bool,
}

/// The interception whose wrapper is running on this thread. It is cleared whenever control leaves the tool through
/// MPI, so an error handler that jumps leaves nothing stale.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Running {
    /// First, for the assembly.
    link: *const Link,
    pub call: *const Call,
    pub progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum Progress {
    Waiting = 0,
    Continued,
    /// The tool has called the function, but not in a way that looks like the program's call.
    Strayed,
}

/// Where the thread keeps it. It is read a word at a time, as it is written: a wider read would have to wait.
#[repr(transparent)]
pub struct RunningCell(std::cell::Cell<Running>);

impl RunningCell {
    #[inline(always)]
    fn get(&self) -> Running {
        let at = self.0.as_ptr();
        // SAFETY: the cell is this thread's own.
        unsafe {
            Running {
                link: (&raw const (*at).link).read_volatile(),
                call: (&raw const (*at).call).read_volatile(),
                progress: (&raw const (*at).progress).read_volatile(),
            }
        }
    }

    #[inline(always)]
    fn get_link(&self) -> *const Link {
        // SAFETY: the cell is this thread's own.
        unsafe { (*self.0.as_ptr()).link }
    }

    #[inline(always)]
    fn set(&self, running: Running) {
        self.0.set(running);
    }

    #[inline(always)]
    fn progress(&self) -> Progress {
        // SAFETY: the cell is this thread's own.
        unsafe { (*self.0.as_ptr()).progress }
    }

    /// Without a link, the other fields mean nothing.
    #[inline(always)]
    fn clear(&self) {
        // SAFETY: the cell is this thread's own.
        unsafe { (*self.0.as_ptr()).link = null() };
    }
}

/// The application's return address, while a PMPI tool's wrapper runs.
pub fn caller() -> Option<usize> {
    let (running, last) = (arch::thread().wrapper.get(), arch::thread().unawaited_caller.get());
    // SAFETY: the call lies on this thread's stack.
    Some(if running.link.is_null() { last } else { unsafe { (*running.call).caller } }).filter(|&caller| caller != 0)
}

/// The common case. `COUNT` words are passed; the wrapper ignores those that it does not take.
///
/// Where only MPI comes after the tool, the program's call and the tool's own go the same way, so none is awaited.
unsafe extern "C-unwind" fn enter<const COUNT: usize, const AT_END: bool>(link: *const Link, call: *mut Call) -> c_int {
    let thread = arch::thread();
    // SAFETY: `init` made the state a `Wrapper` of this function, whose `counts` lie within a call.
    unsafe {
        let wrapper = &*(*link).state.cast::<Wrapper>();
        let [first, second] = wrapper.counts.map(|word| call.cast::<u64>().add(word.into()).read());
        if !forward::is_common(&*call, first | second) || !thread.wrapper.get_link().is_null() {
            std::hint::cold_path();
            return enter_any(link, call);
        }
        let deliver = || forward::deliver(wrapper.code[0], call, Function::SEND, COUNT, Kind::Error);
        if !AT_END {
            return awaiting(link, call, deliver);
        }
        called_from((*call).caller, deliver)
    }
}

/// Runs a wrapper whose call is not awaited. A jump leaves the address behind, so every way into a tool sets its own.
#[inline(always)]
fn called_from(caller: usize, wrapper: impl FnOnce() -> c_int) -> c_int {
    let outer = arch::thread().unawaited_caller.replace(caller);
    let error = wrapper();
    arch::thread().unawaited_caller.set(outer);
    error
}

/// Every other case, such as a `_c` call.
#[inline(never)]
unsafe extern "C-unwind" fn enter_any(link: *const Link, call: *mut Call) -> c_int {
    let cell = &arch::thread().wrapper;
    // Another wrapper may be running, if it has called the program back.
    let outer = cell.get();
    cell.clear();
    // SAFETY: `init` made the state a `Wrapper` of this function.
    let error = unsafe {
        let [plain, large] = (*(*link).state.cast::<Wrapper>()).code;
        let run = |code| move |link, call| awaiting(link, call, || forward::deliver_any(code, call));
        let error = match if (*call).large != 0 { large } else { plain } {
            // A wrapper would make a reported call's communication again, and would cut a count that does not fit.
            _ if (*call).flags & SERVICED != 0 || !forward::fits(&*call) => None,
            0 if plain != 0 => narrow::with_plain_form(link, call, run(plain)),
            0 => None,
            code => Some(run(code)(link, call)),
        };
        error.unwrap_or_else(|| raw::next(link, call))
    };
    cell.set(outer);
    error
}

/// Runs the tool's wrapper, and waits for it to pass the call on.
#[inline(always)]
unsafe fn awaiting(link: *const Link, call: *mut Call, deliver: impl FnOnce() -> c_int) -> c_int {
    arch::thread().wrapper.set(Running { link, call, progress: Progress::Waiting });
    let error = deliver();
    if arch::thread().wrapper.progress() == Progress::Strayed {
        // SAFETY: a link in the cell is this one, with its call.
        return unsafe { report(error) };
    }
    arch::thread().wrapper.clear();
    error
}

/// Gives the link before MPI its shorter path, if it is a PMPI tool's.
pub fn make_last(link: &mut Link) {
    // SAFETY: a link's tool is null or an instance, and `init` made a PMPI tool's state a `Wrapper`.
    unsafe {
        if link.tool.cast::<Instance>().as_ref().is_some_and(|tool| tool.choice.file.style == Style::Pmpi) {
            link.callback = (*link.state.cast::<Wrapper>()).at_end;
        }
    }
}

/// A wrapper cannot pass the further arguments on, and many pass nothing on; so we do, after it.
unsafe extern "C-unwind" fn enter_pcontrol(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: `init` made the state a `Wrapper` of this function.
    unsafe {
        called_from((*call).caller, || forward::deliver_any((*(*link).state.cast::<Wrapper>()).code[0], call));
        raw::next(link, call)
    }
}

/// Ends the running interception, whose tool made the call in its own way: the tools below hear of it now.
#[cold]
#[inline(never)]
unsafe extern "C-unwind" fn report(error: c_int) -> c_int {
    let Running { link, call, .. } = arch::thread().wrapper.get();
    arch::thread().wrapper.clear();
    // The wrapper has caught an exception from MPI.
    if link.is_null() {
        return error;
    }
    // SAFETY: the call is the one that the link got.
    unsafe {
        let result = if (*call).function.returns() == Kind::Error { error as u64 } else { (*call).result };
        raw::next(link, &mut Call { flags: (*call).flags | REPORTED | SERVICED, result, ..*call });
    }
    error
}

/// Whether a call is the program's though it has other buffers, as when a tool works on a copy. A reported call is
/// always taken for it, since MPI must not do that again.
#[cold]
fn is_alike(call: &Call, original: &Call) -> bool {
    let mut values = call
        .function
        .parameters()
        .iter()
        .enumerate()
        .filter(|(_, p)| p.kind != Kind::Buffer && p.shape == Shape::Value);
    original.flags & REPORTED != 0
        || (call.function.is(Traits::MOVES_DATA) && values.all(|(i, _)| call.args[i] == original.args[i]))
}

/// Takes every MPI call that a tool makes through an entry of ours.
pub unsafe extern "C-unwind" fn from_tool(call: *mut Call) -> c_int {
    let cell = &arch::thread().wrapper;
    let running = cell.get();
    // SAFETY: the call was just packed. A running link is an adapter's, and its call lies on this thread's stack.
    unsafe {
        if let Some(link) = running.link.as_ref() {
            let wrapper = &*link.state.cast::<Wrapper>();
            let same = |mark: usize| (*call).args[mark % 16] == (*running.call).args[mark % 16];
            if is_awaited(running, &*call) && wrapper.mark.is_none_or(same) {
                return go_on(running, call);
            }
        }
        own_call(call)
    }
}

/// Whether the running wrapper has yet to pass on a call to this function.
#[inline(always)]
unsafe fn is_awaited(running: Running, call: &Call) -> bool {
    // SAFETY: a running wrapper's call lies on this thread's stack.
    running.progress != Progress::Continued && unsafe { (*running.call).function } == call.function
}

/// Sends the tool's call down the chain in place of the program's.
#[inline(always)]
unsafe fn go_on(running: Running, call: *mut Call) -> c_int {
    let cell = &arch::thread().wrapper;
    // SAFETY: as in `from_tool`.
    unsafe {
        inherit(call, running.call);
        cell.clear();
        let error = raw::next(running.link, call);
        cell.set(Running { progress: Progress::Continued, ..running });
        error
    }
}

#[inline(always)]
unsafe fn inherit(call: *mut Call, original: *const Call) {
    const LARGE: u64 = 0xff << 24;
    // SAFETY: both are valid. The first word holds the function, the binding, `large` and the flags.
    unsafe {
        let header = call.cast::<u64>();
        header.write(header.read() & (LARGE | 0xffff) | original.cast::<u64>().read() & !(LARGE | 0xffff));
        (*call).caller = (*original).caller;
        if (*original).flags & REPORTED != 0 {
            std::hint::cold_path();
            (*call).result = (*original).result;
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn own_call(call: *mut Call) -> c_int {
    let cell = &arch::thread().wrapper;
    let mut running = cell.get();
    // SAFETY: as in `from_tool`.
    unsafe {
        let Some(link) = running.link.as_ref() else { return chain::qmpi_call_mpi(call) };
        if is_awaited(running, &*call) && is_alike(&*call, &*running.call) {
            return go_on(running, call);
        }
        let (wrapper, position) = (&*link.state.cast::<Wrapper>(), (*link.tool.cast::<Instance>()).position);
        let waiting = running.progress != Progress::Continued;
        // Tools start MPI with whichever function suits them, and the tools below must start too.
        let starts =
            [wrapper.function, (*call).function].iter().all(|f| [Function::INIT, Function::INIT_THREAD].contains(f));
        cell.clear();
        let error = if wrapper.exposes || (starts && waiting) {
            inherit(call, running.call);
            (*call).flags = 0;
            chain::submit(position, call)
        } else {
            if waiting && wrapper.function == (*call).function {
                running.progress = Progress::Strayed;
            }
            chain::qmpi_call_mpi(call)
        };
        cell.set(running);
        error
    }
}

fn entry(form: Form) -> Option<usize> {
    let exists = mpi::REAL[form.0].load(Relaxed) != 0 || crate::abi::get().is_none();
    exists.then(|| form.entry(FROM_TOOL))
}

/// Where one of the tool's imports leads.
pub fn import(scene: &Scene, from: usize, wanted: Wanted) -> Option<usize> {
    // Alone, the tool's calls to a name that it defines would reach its own wrapper.
    let own = |name: &str| {
        let is_part = |index: &usize| scene.objects[*index].owner.get() == Some(&Owner::PmpiTool);
        let needs_us =
            |index: &usize| scene.scope(*index).any(|object| std::sync::Arc::ptr_eq(object, &scene.objects[from]));
        [from]
            .into_iter()
            .chain((0..scene.objects.len()).filter(is_part).filter(needs_us))
            .find_map(|i| scene.objects[i].image.find(name))
    };
    match wanted {
        Wanted::Name(symbol) => own(symbol.name()).or_else(|| match symbol.form() {
            Some(form) => entry(form),
            None => crate::fortran::definition(scene, symbol.name()).map(|found| found.0),
        }),
        Wanted::Profiling(form) => own(&format!("P{}", form.name())).or_else(|| entry(form)),
        Wanted::AtExit => None,
        Wanted::Hook(0) => Some(arch::tool_dlsym as arch::Code as usize),
        Wanted::Hook(1) => Some(unwind::backtrace as *const () as usize),
        Wanted::Hook(hook) => unwind::step(scene, hook - 2),
    }
}

/// What a tool's `dlsym` gets for a C function of MPI; 0 leaves the answer to the loader.
pub unsafe extern "C" fn answer_dlsym(_scope: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the name is the one that the tool gave dlsym.
    let wanted = unsafe { raw::text(name) }.and_then(|name| Wanted::named(name.to_bytes()));
    wanted.and_then(Wanted::form).and_then(entry).unwrap_or(0)
}

fn mark(function: Function) -> Option<usize> {
    let parameters = function.parameters();
    let pointer = || parameters.iter().position(|p| p.shape != Shape::Value && p.kind != Kind::Status);
    let is_marked = !function.is(Traits::LIFE_CYCLE) && !parameters.is_empty();
    is_marked.then(|| function.index_of_kind(Kind::Buffer).or_else(pointer).unwrap_or(0))
}

/// `QMPI_Control` becomes `MPI_Pcontrol` for this tool alone.
unsafe extern "C-unwind" fn control(pcontrol: *mut c_void, command: c_int, arg: *mut c_void) -> c_int {
    let level = match command {
        raw::CONTROL_OFF | raw::CONTROL_ON | raw::CONTROL_FLUSH => command,
        raw::CONTROL_REGION_BEGIN => 9093,
        raw::CONTROL_REGION_END => 9094,
        raw::CONTROL_USER.. => command - raw::CONTROL_USER,
        _ => return raw::ERR_UNHANDLED,
    };
    let mut words = [0; 14];
    words[..2].copy_from_slice(&[level as u64, arg as u64]);
    // SAFETY: the state is the tool's MPI_Pcontrol.
    called_from(0, || unsafe { arch::invoke_variadic(pcontrol as usize, words.as_ptr()) });
    raw::SUCCESS
}

/// A tool that was preloaded has already looked MPI up, perhaps in its constructor, and keeps the addresses.
fn redirect_cached_pointers(scene: &Scene, object: &std::sync::Arc<Loaded>) {
    let addresses = Form::all().flat_map(|form| {
        let native = scene.mpi().and_then(|real| real.image.find(form.name())).unwrap_or(0);
        let behind = scene
            .objects
            .iter()
            .filter(|other| other.wraps_mpi() && !other.is_mpi && !std::sync::Arc::ptr_eq(other, object));
        let behind = behind.filter_map(move |other| other.image.find(form.name()));
        [mpi::REAL[form.0].load(Relaxed), native].into_iter().chain(behind).map(move |address| (address, form))
    });
    let forms: FxHashMap<usize, Form> = addresses.filter(|(address, _)| *address != 0).collect();
    let root = scene.objects.iter().position(|other| std::sync::Arc::ptr_eq(other, object)).unwrap_or(0);
    for part in scene.scope(root) {
        let index = scene.objects.iter().position(|other| std::sync::Arc::ptr_eq(other, part)).unwrap_or(0);
        if scene.roles()[index] == Role::Tool(Owner::PmpiTool) {
            crate::tools::adopt(part, Owner::PmpiTool);
            swap_pointers(scene, part, |address| forms.get(&address).map(|form| form.entry(FROM_TOOL)));
        }
    }
}

pub fn init(instance: &'static Instance, object: &std::sync::Arc<Loaded>, was_loaded: bool) -> Result<()> {
    let expose = instance.choice.options.iter().find(|(key, _)| key == "expose").map_or("", |(_, value)| value);
    let exposes = qmpi_sdk::parse_switch(expose).ok_or_else(|| {
        Error::new(
            raw::ERR_OPTION,
            format!("the tool `{}`: bad option expose={expose}: use true or false", instance.choice.name),
        )
    })?;
    if was_loaded {
        Scene::with(|scene| redirect_cached_pointers(scene, object));
    }
    let wrapper_of = |form: Form| {
        let find = || object.image.find(form.name()).or_else(|| object.image.find(&format!("P{}", form.name())));
        form.exists().then(find).flatten().unwrap_or(0)
    };
    for function in Function::all() {
        let code = [false, true].map(|large| wrapper_of(Form::new(function, large)));
        if code != [0, 0] {
            let mut counts = (0..16).filter(|index| forward::counts(function) >> index & 1 != 0);
            let mut count = || counts.next().map_or(0, |index| (offset_of!(Call, args) / 8 + index) as u8);
            let (counts, has_more) = ([count(), count()], count() != 0);
            let [callback, at_end]: [raw::Callback; 2] = match function.parameters().len() {
                _ if function == Function::PCONTROL => [enter_pcontrol; 2],
                _ if function.returns() != Kind::Error || code[0] == 0 || has_more => [enter_any; 2],
                ..=6 => [enter::<6, false>, enter::<6, true>],
                7..=8 => [enter::<8, false>, enter::<8, true>],
                _ => [enter::<14, false>, enter::<14, true>],
            };
            let at_end = if exposes { callback } else { at_end };
            let wrapper = Box::new(Wrapper { function, code, mark: mark(function), counts, at_end, exposes });
            instance.intercept(function, Some(callback), Box::into_raw(wrapper) as usize);
        }
    }
    if let pcontrol @ 1.. = wrapper_of(Form::new(Function::PCONTROL, false)) {
        instance.set_control(control, pcontrol);
    }
    Ok(())
}
