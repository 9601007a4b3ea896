//! Fortran calls. We convert no arguments: a thunk notes the call and goes on to the MPI's own binding, and a gate in
//! that binding's imports lets the noted function into the chain.

mod externals;
mod report;

use crate::arch::{self, Returned, StackWords};
use crate::chain;
use crate::loader::{Loaded, Role, Scene};
use crate::symbols::{FORTRAN_COUNT, Form, Symbol};
use qmpi_sdk::{Function, Traits};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::*};

/// What the assembly of one Fortran name reads.
#[repr(C)]
pub struct Thunk {
    /// From the low end: the function's number plus one (16 bits), the binding (16), `WATCHED`, and the symbol (31).
    note: AtomicU64,
    /// The binding, or `watch`.
    target: AtomicUsize,
}

const WATCHED: u64 = 1 << 32;

pub static THUNKS: [Thunk; FORTRAN_COUNT] =
    [const { Thunk { note: AtomicU64::new(0), target: AtomicUsize::new(0) } }; _];
static BINDINGS: [AtomicUsize; FORTRAN_COUNT] = [const { AtomicUsize::new(0) }; _];

/// A name's definition in any Fortran library of MPI's.
pub fn definition<'a>(scene: &'a Scene, name: &str) -> Option<(usize, &'a Arc<Loaded>)> {
    let bindings =
        scene.objects.iter().zip(scene.roles()).filter(|(object, role)| **role == Role::Binding || object.is_mpi);
    bindings.into_iter().find_map(|(object, _)| Some((object.image.find(name)?, object)))
}

/// The same routine under its profiling name, which no preloaded profiler hides from the gate.
fn profiling_definition<'a>(scene: &'a Scene, name: &str) -> Option<(usize, &'a Arc<Loaded>)> {
    let prefixes: &[&str] = if name.starts_with('M') { &["PMPI"] } else { &["pmpi", "pmpir"] };
    prefixes
        .iter()
        .find_map(|prefix| definition(scene, &format!("{prefix}{}", &name[3..])))
        .or_else(|| definition(scene, name))
}

/// Whether the binding passes this function to C whatever its arguments, so that nobody need watch for its return.
fn always_reaches_gate(scene: &Scene, function: Function) -> bool {
    const PLAIN: [Function; 5] =
        [Function::COMM_RANK, Function::COMM_SIZE, Function::WAIT, Function::TEST, Function::IPROBE];
    let imports = scene
        .objects
        .iter()
        .zip(scene.roles())
        .filter(|(_, role)| **role == Role::Binding)
        .flat_map(|(o, _)| o.imports());
    (function.is(Traits::MOVES_DATA) || PLAIN.contains(&function))
        && imports.filter_map(|import| import.wanted.form()).any(|form| form.function() == function)
}

/// Where the application's call to a Fortran name leads.
pub fn route(scene: &Scene, from: usize, symbol: Symbol) -> Option<usize> {
    let (function, binding) = symbol.fortran()?;
    let native = || scene.native(from, symbol.name()).or_else(|| definition(scene, symbol.name()));
    let profiling = chain::is_chained(function).then(|| profiling_definition(scene, symbol.name())).flatten();
    let (address, library) = profiling.or_else(native)?;
    library.pin();
    if profiling.is_none() {
        return Some(address);
    }
    let index = symbol.0 - Form::COUNT;
    let watched = !always_reaches_gate(scene, function);
    let note =
        u64::from(function.0 + 1) | u64::from(binding) << 16 | if watched { WATCHED } else { 0 } | (index as u64) << 33;
    BINDINGS[index].store(address, Relaxed);
    THUNKS[index].note.store(note, Relaxed);
    THUNKS[index].target.store(if watched { watch as *const () as usize } else { address }, Release);
    Some(arch::fortran_thunk(index))
}

/// Calls the binding, and reports the call to the tools afterwards if it never came to a gate.
unsafe extern "C-unwind" fn watch(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, stack: StackWords) -> Returned {
    let thread = arch::thread();
    let (index, caller) = ((thread.note.get() >> 33) as usize, thread.note_caller.get());
    let mut words = [0; 20];
    words[..6].copy_from_slice(&[a, b, c, d, e, f]);
    words[6..].copy_from_slice(&stack.0);
    // A callback inside the call may bring us here again.
    let outer = thread.taken.replace(0);
    // SAFETY: the binding gets the words that the program gave, and ignores any more.
    let returned = unsafe { arch::invoke::<Returned>(BINDINGS[index].load(Relaxed), words.as_ptr(), words.len()) };
    thread.note.set(0);
    if thread.taken.replace(outer) & WATCHED == 0 {
        // SAFETY: the words are this routine's arguments, which MPI has just used.
        unsafe { report::report(Symbol(Form::COUNT + index), caller, &words, returned) };
    }
    returned
}
