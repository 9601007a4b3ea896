//! Unmodified PMPI tools. The tool's call to the function being intercepted continues down the chain, and its other
//! calls go straight to MPI.
//!
//! `enter.rs` takes a call into a wrapper, and `leave.rs` takes the calls that come out of it.

mod enter;
mod leave;
mod narrow;
pub mod unwind;

pub use leave::call_from_tool;

use crate::arch;
use crate::chain::{ControlCallback, Instance, Step, counts_by_value};
use crate::names::Form;
use crate::services::Services;
use qmpi_model::{Function, Kind, Shape, Traits};
use qmpi_sdk::raw::{self, Call, Link};
use qmpi_sdk::{Error, Result};
use qmpi_select::Style;
use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A link's state: the tool's wrappers of one function.
struct Wrapper {
    /// The wrapper of the plain form, or 0 if the tool has none.
    plain: usize,
    /// The wrapper of the `_c` form, or 0 if the tool has none.
    large: usize,
    /// The index of the argument that tells the program's call from one of the tool's own to the same function.
    telltale: Option<usize>,
    /// The words of a call that hold its counts, counted from its first. That one stands in for a missing count.
    count_words: [u8; 2],
    /// The link's callback where only MPI comes after it.
    before_mpi: raw::Callback,
    /// The option `expose`.
    exposes: bool,
    /// The place in the chain of the tool, or of the last that it is bound to.
    position: AtomicUsize,
    services: &'static Services,
}

impl Wrapper {
    /// # Safety
    /// The link is a PMPI tool's.
    #[inline(always)]
    unsafe fn of(link: *const Link) -> &'static Wrapper {
        // SAFETY: `install` has made the state of such a link a `Wrapper` that is never freed.
        unsafe { &*(*link).state.cast() }
    }
}

/// The first buffer, or else the first pointer, or else the first argument.
fn telltale_of(function: Function) -> Option<usize> {
    let parameters = function.parameters();
    if function.is(Traits::LIFE_CYCLE) || parameters.is_empty() {
        return None;
    }
    let first_pointer =
        || parameters.iter().position(|parameter| parameter.shape != Shape::Value && parameter.kind != Kind::Status);
    Some(function.index_of_kind(Kind::Buffer).or_else(first_pointer).unwrap_or(0))
}

/// `None` if the function has more than two counts.
fn count_words_of(function: Function) -> Option<[u8; 2]> {
    let indices = (0..Function::MAX_PARAMETERS).filter(|index| counts_by_value(function) >> index & 1 != 0);
    let mut words = indices.map(|index| (offset_of!(Call, args) / size_of::<u64>() + index) as u8);
    let first_two = [words.next().unwrap_or(0), words.next().unwrap_or(0)];
    words.next().is_none().then_some(first_two)
}

/// `QMPI_Control` becomes `MPI_Pcontrol` for this tool alone.
unsafe extern "C-unwind" fn control(pcontrol: *mut c_void, command: c_int, arg: *mut c_void) -> c_int {
    let level = match command {
        raw::CONTROL_OFF | raw::CONTROL_ON | raw::CONTROL_FLUSH => command,
        raw::CONTROL_REGION_BEGIN => raw::PCONTROL_REGION_BEGIN,
        raw::CONTROL_REGION_END => raw::PCONTROL_REGION_END,
        raw::CONTROL_USER.. => command - raw::CONTROL_USER,
        _ => return raw::ERR_UNHANDLED,
    };
    let mut words = [0; raw::VARIADIC_WORDS];
    words[..2].copy_from_slice(&[level as u64, arg as u64]);
    // SAFETY: `install` has made the state the tool's `MPI_Pcontrol`.
    enter::called_from(0, || unsafe { arch::invoke_variadic(pcontrol as usize, &words) });
    raw::SUCCESS
}

fn switch(instance: &Instance, key: &str) -> Result<bool> {
    let text = instance.option(key.as_bytes()).unwrap_or_default().to_string_lossy();
    qmpi_sdk::parse_switch(&text).ok_or_else(|| {
        let name = &instance.choice.name;
        Error::new(raw::ERR_OPTION, format!("the tool `{name}`: bad option {key}={text}: use true or false"))
    })
}

/// Gives the instance a link for each function that the tool wraps.
///
/// # Safety
/// `find` gives the addresses of the tool's functions, which stay loaded.
pub unsafe fn install(
    instance: &'static Instance,
    services: &'static Services,
    find: impl Fn(&str) -> Option<usize>,
) -> Result<()> {
    let exposes = switch(instance, "expose")?;
    if switch(instance, "off")? {
        instance.leave(Function::is_followed_while_off);
    }
    let wrapper_of = |form: Form| find(form.name()).or_else(|| find(&form.profiling_name()));
    for function in Function::all() {
        let plain = wrapper_of(Form::plain(function));
        let large = Form::all_of(function).find(|form| form.is_large()).and_then(wrapper_of);
        if plain.is_none() && large.is_none() {
            continue;
        }
        let count_words = count_words_of(function).filter(|_| plain.is_some());
        let callbacks = enter::Callbacks::for_function(function, count_words);
        let wrapper = Wrapper {
            plain: plain.unwrap_or(0),
            large: large.unwrap_or(0),
            telltale: telltale_of(function),
            count_words: count_words.unwrap_or_default(),
            before_mpi: if exposes { callbacks.anywhere } else { callbacks.before_mpi },
            exposes,
            position: instance.position.into(),
            services,
        };
        // SAFETY: the callback takes this function's `Wrapper`, which is never freed.
        unsafe { instance.intercept(function, Some(callbacks.anywhere), Box::into_raw(Box::new(wrapper)) as usize) };
    }
    if let Some(pcontrol) = wrapper_of(Form::plain(Function::PCONTROL)) {
        // SAFETY: `control` takes the tool's `MPI_Pcontrol`.
        unsafe { instance.on_control(ControlCallback { callback: control, state: pcontrol }) };
    }
    Ok(())
}

/// A PMPI tool's wrappers of one function.
#[derive(Clone, Copy)]
pub struct Wrappers(&'static Wrapper);

impl Wrappers {
    /// There are none in the step of another kind of tool, or of a service.
    pub fn of(step: Step) -> Option<Wrappers> {
        step.instance().filter(|tool| tool.choice.file.style == Style::Pmpi)?;
        // SAFETY: `install` has made the state of a PMPI tool's step a `Wrapper` that is never freed.
        Some(Wrappers(unsafe { &*(step.state() as *const Wrapper) }))
    }

    pub fn address(self, form: Form) -> Option<usize> {
        Some(if form.is_large() { self.0.large } else { self.0.plain }).filter(|&address| address != 0)
    }

    /// If the tool's own calls are shown to others: the position after which those stand.
    pub fn exposes_after(self) -> Option<usize> {
        self.0.exposes.then(|| self.0.position.load(Relaxed))
    }

    /// The calls that come out of them have passed the tools up to this position too.
    pub fn reach_to(self, position: usize) {
        self.0.position.store(position, Relaxed);
    }
}

/// The step to use if only MPI itself comes after this one. A PMPI tool has a shorter path there.
pub fn step_before_mpi(step: Step) -> Step {
    let Some(Wrappers(wrapper)) = Wrappers::of(step) else { return step };
    // SAFETY: the wrapper's other callback takes the same state.
    unsafe { Step::new(wrapper.before_mpi, step.state(), step.instance()) }
}
