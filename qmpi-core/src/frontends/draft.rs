//! Tools written for MPICH's QMPI draft, whose callbacks take a context and a tool id before MPI's arguments.

use crate::abi::Mpi;
use crate::arch::{self, Arguments, Returned};
use crate::chain::{Chain, Flags, Instance, ValidCall, count_pointers, counts_fit};
use crate::names::Form;
use crate::support::fatal;
use parking_lot::Mutex;
use qmpi_model::{Function, Kind, Shape};
use qmpi_sdk::raw::{self, Call, Link};
use qmpi_sdk::{Error, Result};
use qmpi_select::MAX_TOOLS;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::*};

pub type InitFn = unsafe extern "C-unwind" fn(tool_id: c_int);

/// Where `qmpi_draft.h` starts its numbers.
const OUR_NUMBERS: c_int = 0x10000;
/// For the MPICH releases that we know, the form of each number, or -1 for an extension.
const NUMBERINGS: &[(&str, &[i16])] = &include!("../generated/draft_numberings.rs");
/// The context and the tool id.
const LEADING_WORDS: usize = 2;

/// What a tool's constructor has registered.
#[derive(Clone)]
pub struct Registration {
    pub name: String,
    pub init: InitFn,
}

pub struct DraftTool {
    id: c_int,
    pub instance: &'static Instance,
    pub storage: AtomicUsize,
    /// By form, with 0 for one that the tool does not intercept.
    callbacks: Vec<AtomicUsize>,
}

pub struct DraftTools {
    registrations: Mutex<Vec<Registration>>,
    /// Id 0 is MPI itself.
    by_id: [OnceLock<DraftTool>; MAX_TOOLS + 1],
}

/// What a callback is told about its call, and hands back to pass it on. The draft has one word for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    pub caller: usize,
    function: Function,
    binding: u8,
    was_reported: bool,
    /// A `_c` call, shown to a tool that has only the plain callback.
    was_narrowed: bool,
}

impl Context {
    const FUNCTION_SHIFT: u32 = arch::ADDRESS_BITS;
    const BINDING_SHIFT: u32 = 60;
    const REPORTED_SHIFT: u32 = 62;
    const NARROWED_SHIFT: u32 = 63;

    fn to_word(self) -> u64 {
        self.caller as u64
            | u64::from(self.function.0) << Self::FUNCTION_SHIFT
            | u64::from(self.binding) << Self::BINDING_SHIFT
            | u64::from(self.was_reported) << Self::REPORTED_SHIFT
            | u64::from(self.was_narrowed) << Self::NARROWED_SHIFT
    }

    pub fn from_word(word: u64) -> Context {
        let bits = |from: u32, to: u32| (word >> from) % (1 << (to - from));
        Context {
            caller: bits(0, Self::FUNCTION_SHIFT) as usize,
            function: Function(bits(Self::FUNCTION_SHIFT, Self::BINDING_SHIFT) as u16),
            binding: bits(Self::BINDING_SHIFT, Self::REPORTED_SHIFT) as u8,
            was_reported: bits(Self::REPORTED_SHIFT, Self::NARROWED_SHIFT) != 0,
            was_narrowed: bits(Self::NARROWED_SHIFT, u64::BITS) != 0,
        }
    }
}

impl DraftTool {
    /// The form that has this number, or `None` for an extension of MPICH's, which we do not intercept. The numbers in
    /// a binary are those of the `mpi.h` that it was built with, which has to be the running MPICH's.
    pub fn form_numbered(&self, mpi: Option<&Mpi>, number: c_int) -> Option<Form> {
        if number >= OUR_NUMBERS {
            return Form::at((number - OUR_NUMBERS) as usize);
        }
        let library = mpi.map(Mpi::name).unwrap_or_default();
        let release = library.trim_start_matches("MPICH Version: ").replace(" Version: ", "-");
        let numbering = NUMBERINGS.iter().find(|(releases, _)| releases.split(',').any(|known| known == release));
        let Some((_, forms)) = numbering else {
            let known: Vec<&str> = NUMBERINGS.iter().flat_map(|(releases, _)| releases.split(',')).collect();
            fatal(format_args!(
                "the tool `{}` uses the function numbers of MPICH's QMPI draft, which differ between releases, and \
                 the numbering for this MPI ({library}) is unknown. Known are MPICH {}. If its mpi.h lacks the draft, build the \
                 tool with `-include qmpi_draft.h`",
                self.instance.choice.name,
                known.join(", ")
            ))
        };
        let index = *forms.get(usize::try_from(number).ok()?)?;
        Form::at(usize::try_from(index).ok()?)
    }

    /// # Safety
    /// The callback takes a context, a tool id and this form's arguments.
    pub unsafe fn intercept(&'static self, form: Form, callback: usize) {
        self.callbacks[form.index()].store(callback, Release);
        // SAFETY: `enter` takes a `DraftTool`, and serves any function.
        unsafe { self.instance.intercept(form.function(), Some(enter), std::ptr::from_ref(self) as usize) };
    }

    fn callback(&self, form: Form) -> Option<usize> {
        Some(self.callbacks[form.index()].load(Relaxed)).filter(|&callback| callback != 0)
    }

    /// The form in which the tool is to see a call, if it is to see it.
    fn form_for(&self, call: &ValidCall) -> Option<Form> {
        let form = Form::of(call);
        if call.has(Flags::SERVICED) {
            return None;
        }
        if form.is_large() && self.callback(form).is_some() {
            return Some(form);
        }
        let has_plain_words = !form.is_large() || count_pointers(call.function).next().is_none();
        (has_plain_words && counts_fit(call)).then_some(Form::plain(call.function))
    }
}

unsafe extern "C-unwind" fn enter(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: `intercept` has made the state a `DraftTool`, and the chain has handed us the call.
    let (tool, valid) = unsafe { (&*(*link).state.cast::<DraftTool>(), ValidCall::from_ref(call)) };
    let Some((form, callback)) = tool.form_for(valid).and_then(|form| Some((form, tool.callback(form)?))) else {
        // SAFETY: the link and the call are the ones that we got.
        return unsafe { raw::next(link, call) };
    };
    let function = valid.function;
    let context = Context {
        caller: valid.caller,
        function,
        binding: valid.binding,
        was_reported: valid.has(Flags::REPORTED),
        was_narrowed: form != Form::of(valid),
    };
    let mut words = [0; LEADING_WORDS + Function::MAX_PARAMETERS];
    words[..LEADING_WORDS].copy_from_slice(&[context.to_word(), tool.id as u64]);
    words[LEADING_WORDS..].copy_from_slice(&valid.args);
    // SAFETY: the callback takes a context, an id and this form's arguments, and ignores any more.
    let result = unsafe { arch::invoke_for_value(callback, words.as_ptr(), words.len()) }.bits(function.returns());
    if function.returns() == Kind::Error {
        return result as c_int;
    }
    // SAFETY: the call is ours until we return.
    unsafe { (*call).result = result };
    0
}

impl DraftTools {
    pub const fn new() -> DraftTools {
        DraftTools { registrations: Mutex::new(Vec::new()), by_id: [const { OnceLock::new() }; MAX_TOOLS + 1] }
    }

    pub fn register(&self, registration: Registration) {
        self.registrations.lock().push(registration);
    }

    pub fn registration(&self, is_wanted: impl Fn(&Registration) -> bool) -> Option<Registration> {
        self.registrations.lock().iter().find(|registration| is_wanted(registration)).cloned()
    }

    pub fn get(&self, id: c_int) -> Option<&DraftTool> {
        self.by_id.get(usize::try_from(id).ok()?)?.get()
    }

    /// Gives the instance a tool id, and runs the tool's own `init`. One thread at a time may do this.
    pub fn install(&self, instance: &'static Instance, registration: &Registration) -> Result<()> {
        let free_id = (1..self.by_id.len()).find(|&id| self.by_id[id].get().is_none());
        let id = free_id.ok_or(Error::new(raw::ERR_LIMIT, "too many tools"))?;
        let callbacks = (0..Form::COUNT).map(|_| AtomicUsize::new(0)).collect();
        let tool = self.by_id[id].get_or_init(|| DraftTool { id: id as c_int, instance, storage: 0.into(), callbacks });
        // SAFETY: it is the function that the tool has registered for this, and tools are never unloaded.
        unsafe { (registration.init)(tool.id) };
        Ok(())
    }

    /// What `QMPI_Get_function` hands out: the rest of the chain.
    ///
    /// # Safety
    /// The arguments are a context, a tool id, and valid ones for this form.
    pub unsafe fn continue_call(&self, chain: &Chain, form: Form, arguments: &Arguments) -> Returned {
        let [context, id, words @ ..] = arguments;
        let (context, function) = (Context::from_word(*context), form.function());
        // What the context says about the program's call holds only if the tool is passing that function on.
        let is_passed_on = context.function == function;
        let mut call = Call {
            caller: context.caller,
            binding: context.binding,
            large: (form.is_large() || (is_passed_on && context.was_narrowed)).into(),
            flags: if is_passed_on && context.was_reported { Flags::REPORTED.bits() } else { 0 },
            ..Call::new(function)
        };
        call.args.copy_from_slice(&words[..Function::MAX_PARAMETERS]);
        for (word, parameter) in call.args.iter_mut().zip(function.parameters()) {
            if parameter.shape == Shape::Value {
                *word = arch::extend(parameter.kind, form.is_large(), *word);
            }
        }
        let position = self.get(*id as c_int).map_or(usize::MAX, |tool| tool.instance.position);
        // SAFETY: these are the arguments that the tool wants MPI to get.
        let call = unsafe { ValidCall::from_mut(&mut call) };
        let passed_on = if is_passed_on { chain.call_after_tool(position, call) } else { None };
        let error = passed_on.unwrap_or_else(|| super::submit(chain, position, call));
        Returned::from_bits(if function.returns() == Kind::Error { error as u64 } else { call.result })
    }
}

#[test]
fn a_context_survives_its_word() {
    let function = Function::all().last().unwrap();
    for was_reported in [false, true] {
        let context =
            Context { caller: 0x7fff_ffff_fff0, function, binding: 2, was_reported, was_narrowed: !was_reported };
        assert_eq!(Context::from_word(context.to_word()), context);
    }
}
