//! Tools written for MPICH's QMPI draft, whose callbacks take a context and a tool id before MPI's arguments.

use super::narrow;
use crate::arch::{self, Returned, StackWords};
use crate::forward::{REPORTED, SERVICED};
use crate::instance::Instance;
use crate::loader::{Loaded, Owner, Scene};
use crate::symbols::Form;
use crate::{abi, chain, fatal};
use parking_lot::Mutex;
use qmpi_sdk::raw::{self, Call, Link};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Error, Kind, Result};
use qmpi_select::MAX_TOOLS;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::*};

type InitFn = unsafe extern "C-unwind" fn(tool_id: c_int);

/// The names that constructors have registered.
static REGISTERED: Mutex<Vec<(String, InitFn)>> = Mutex::new(Vec::new());

struct Tool {
    id: c_int,
    instance: &'static Instance,
    storage: AtomicUsize,
    callbacks: Vec<AtomicUsize>,
}

/// By tool id. Id 0 is MPI itself.
static TOOLS: [OnceLock<Tool>; MAX_TOOLS + 1] = [const { OnceLock::new() }; _];

/// Where `qmpi_draft.h` starts its numbers.
const OUR_NUMBERS: c_int = 0x10000;
/// For the MPICH releases that we know, the form of each number, or -1 for an extension.
const NUMBERINGS: &[(&str, &[i16])] = &include!("../generated/draft_numberings.rs");

fn tool(id: c_int) -> Option<&'static Tool> {
    TOOLS.get(usize::try_from(id).ok()?)?.get()
}

/// The numbers in a binary are those of the `mpi.h` that it was built with, which has to be the running MPICH's.
fn form_of(tool: &Tool, number: c_int) -> Option<Form> {
    if number >= OUR_NUMBERS {
        return Some(Form((number - OUR_NUMBERS) as usize)).filter(|form| form.exists());
    }
    let library = abi::library();
    let release = library.strip_prefix("MPICH Version: ").unwrap_or_default();
    let Some((_, forms)) = NUMBERINGS.iter().find(|(releases, _)| releases.split(',').any(|known| known == release))
    else {
        let known = NUMBERINGS.iter().map(|(releases, _)| releases.replace(',', ", ")).collect::<Vec<_>>().join(", ");
        fatal(format_args!(
            "the tool `{}` uses the function numbers of MPICH's QMPI draft, which differ between releases, and the \
             numbering for this MPI ({library}) is unknown. Known are MPICH {known}. For another MPI, build the tool \
             with `-include qmpi_draft.h`",
            tool.instance.choice.name
        ))
    };
    usize::try_from(*forms.get(usize::try_from(number).ok()?)?).ok().map(Form)
}

pub fn is_registered(name: &str) -> bool {
    REGISTERED.lock().iter().any(|(known, _)| known.eq_ignore_ascii_case(name))
}

/// `library` is the tool's file, unless it was given by its registered name.
pub fn init(instance: &'static Instance, library: Option<&Loaded>) -> Result<()> {
    let file = &instance.choice.file;
    let is_it = |(name, init): &&(String, InitFn)| {
        library.map_or(name.eq_ignore_ascii_case(&file.name), |library| library.image.contains(*init as usize))
    };
    let init = REGISTERED.lock().iter().find(is_it).map(|(_, init)| *init).ok_or_else(|| {
        Error::new(
            raw::ERR_BAD_TOOL,
            format!("the tool {} did not call QMPI_Register_tool_name when it was loaded", file.path.display()),
        )
    })?;
    Scene::now().at(init as usize).inspect(|object| crate::tools::adopt(object, Owner::Tool));
    let id =
        (1..TOOLS.len()).find(|&id| TOOLS[id].get().is_none()).ok_or(Error::new(raw::ERR_LIMIT, "too many tools"))?;
    let callbacks = (0..Form::COUNT).map(|_| AtomicUsize::new(0)).collect();
    TOOLS[id].get_or_init(|| Tool { id: id as c_int, instance, storage: 0.into(), callbacks });
    // SAFETY: it is the function that the tool registered.
    unsafe { init(id as c_int) };
    Ok(())
}

/// A context is one word: the caller's address, the call's function, its binding, and two marks. The marks hold only
/// when the tool passes that same function on.
const FUNCTION_SHIFT: u32 = 48;
const BINDING_SHIFT: u32 = 60;
const WAS_REPORTED: u64 = 1 << 62;
/// A `_c` call, shown to a tool that has only the plain callback.
const WAS_NARROWED: u64 = 1 << 63;

unsafe extern "C-unwind" fn enter(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: the state is a `Tool`, and its callback takes a context, an id and this form's arguments.
    unsafe {
        let (tool, function) = (&*(*link).state.cast::<Tool>(), (*call).function);
        let callback_of = |large: bool| tool.callbacks[Form::new(function, large).0].load(Relaxed);
        let is_narrowed = (*call).large != 0 && callback_of(true) == 0 && narrow::has_plain_words(&*call);
        let callback = callback_of((*call).large != 0 && !is_narrowed);
        if callback == 0 || (*call).flags & SERVICED != 0 || !crate::forward::fits(&*call) {
            return raw::next(link, call);
        }
        let mut words = [0; 16];
        words[0] = (*call).caller as u64
            | u64::from(function.0) << FUNCTION_SHIFT
            | u64::from((*call).binding) << BINDING_SHIFT
            | if (*call).flags & REPORTED != 0 { WAS_REPORTED } else { 0 }
            | if is_narrowed { WAS_NARROWED } else { 0 };
        words[1] = tool.id as u64;
        words[2..].copy_from_slice(&(&(*call).args)[..14]);
        let returned = arch::invoke::<Returned>(callback, words.as_ptr(), words.len());
        if function.returns() == Kind::Error {
            return returned.word as c_int;
        }
        (*call).result = returned.bits(function.returns());
        0
    }
}

/// What `QMPI_Get_function` hands out: the rest of the chain. Its thunk has put the form above the tool id.
pub unsafe extern "C-unwind" fn next(
    context: u64,
    id: u64,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    stack: StackWords,
) -> Returned {
    let form = Form((id >> 32) as usize);
    let mut call = Call::new(form.function());
    let marks = if context >> FUNCTION_SHIFT & 0xfff == u64::from(form.function().0) { context } else { 0 };
    call.caller = (context % (1 << FUNCTION_SHIFT)) as usize;
    call.binding = (context >> BINDING_SHIFT & 3) as u8;
    call.large = (form.large() || marks & WAS_NARROWED != 0).into();
    call.flags = if marks & WAS_REPORTED != 0 { REPORTED } else { 0 };
    call.args[..4].copy_from_slice(&[a, b, c, d]);
    call.args[4..].copy_from_slice(&stack.0[..12]);
    for (word, parameter) in
        call.args.iter_mut().zip(form.function().parameters()).filter(|(_, p)| p.shape == Shape::Value)
    {
        *word = arch::extend(parameter.kind, form.large(), *word);
    }
    let position = tool(id as c_int).map_or(usize::MAX, |tool| tool.instance.position);
    // SAFETY: these are the arguments that the tool wants MPI to get.
    let error = unsafe { chain::submit(position, &mut call) };
    Returned::from_bits(if form.function().returns() == Kind::Error { error as u64 } else { call.result })
}

fn outcome(done: Option<()>) -> c_int {
    done.map_or_else(|| abi::error("MPI_ERR_ARG"), |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Register_tool_name(name: *const c_char, init: Option<InitFn>) -> c_int {
    // SAFETY: the name is null or terminated.
    let name = unsafe { raw::text(name) }.map(|name| name.to_string_lossy().into());
    outcome(name.zip(init).map(|tool| REGISTERED.lock().push(tool)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Register_tool_storage(id: c_int, storage: usize) -> c_int {
    outcome(tool(id).map(|tool| tool.storage.store(storage, Release)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Get_tool_storage(_context: u64, id: c_int, storage: &mut usize) -> c_int {
    outcome(tool(id).map(|tool| *storage = tool.storage.load(Acquire)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Register_function(id: c_int, number: c_int, callback: usize) -> c_int {
    outcome(tool(id).map(|tool| {
        // An MPICH extension is not intercepted, so its callback is never due.
        let Some(form) = form_of(tool, number) else { return };
        tool.callbacks[form.0].store(callback, Release);
        tool.instance.intercept(form.function(), Some(enter), std::ptr::from_ref(tool) as usize);
        if tool.instance.is_active() {
            chain::update();
        }
    }))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Get_function(id: c_int, number: c_int, function: &mut usize, next_id: &mut c_int) -> c_int {
    outcome(
        tool(id)
            .and_then(|tool| form_of(tool, number))
            .map(|form| (*function, *next_id) = (arch::draft_thunk(form), id)),
    )
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Get_calling_address(context: u64, address: &mut u64) -> c_int {
    *address = context % (1 << FUNCTION_SHIFT);
    0
}
