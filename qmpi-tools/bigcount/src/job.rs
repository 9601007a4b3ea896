//! One call being converted, and what it needs to stay alive.

use qmpi_sdk::table::{Parameter, Shape};
use qmpi_sdk::{Address, Call, Function, Handle, Kind, Next, Role, args, mpi};
use std::ffi::CStr;

pub enum Fault {
    /// MPI has raised it already.
    Mpi(i32),
    /// An error class for us to raise.
    Ours(&'static CStr),
}

impl From<i32> for Fault {
    fn from(error: i32) -> Fault {
        Fault::Mpi(error)
    }
}

pub type Outcome<T = ()> = Result<T, Fault>;
pub const TOO_LARGE: Fault = Fault::Ours(c"MPI_ERR_COUNT");
pub const BAD_ARGUMENT: Fault = Fault::Ours(c"MPI_ERR_ARG");

/// A predefined handle or a sentinel, as a word.
pub fn constant(name: &CStr) -> u64 {
    mpi::constant(name).unwrap_or(0) as u64
}

/// A datatype that is null, or live until the job ends: one of the call's, a predefined one, or one in the scratch.
#[derive(Clone, Copy, PartialEq)]
pub struct Datatype(Handle);

impl Datatype {
    pub fn byte() -> Datatype {
        Datatype(Handle(constant(c"MPI_BYTE")))
    }

    pub fn handle(self) -> Handle {
        self.0
    }
}

/// What is freed when the call, or its request, has ended.
#[derive(Default)]
pub struct Scratch {
    pub types: Vec<Handle>,
    pub ops: Vec<Handle>,
    pub values: Vec<Box<dyn std::any::Any>>,
}

impl Scratch {
    pub fn is_empty(&self) -> bool {
        self.types.is_empty() && self.values.is_empty()
    }

    /// Keeps an array, and returns its address, which is never null.
    pub fn keep<T: Default + 'static>(&mut self, mut array: Vec<T>) -> u64 {
        array.push(T::default());
        let address = array.as_mut_ptr() as u64;
        self.values.push(Box::new(array));
        address
    }

    /// # Safety
    /// MPI has just made the datatype for us.
    pub unsafe fn keep_datatype(&mut self, made: Handle) -> Datatype {
        self.types.push(made);
        Datatype(made)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: we own one reference to each. Should a free fail, MPI has said so itself.
        unsafe {
            for datatype in &mut self.types {
                let _ = mpi::call(args::TypeFree { datatype: Address::of_output(datatype) });
            }
            for op in &mut self.ops {
                let _ = mpi::call(args::OpFree { op: Address::of_output(op) });
            }
        }
    }
}

/// A copy of the program's call. It stays valid for MPI, apart from the size of its counts, as it is changed.
pub struct Job {
    call: Call,
    next: Next,
    /// The largest count that passes straight on.
    pub threshold: i64,
    pub scratch: Scratch,
}

fn checked(error: i32) -> Outcome {
    if error == 0 { Ok(()) } else { Err(Fault::Mpi(error)) }
}

/// The parameters that are counts, with their indices.
fn counts_of(function: Function) -> impl Iterator<Item = (usize, &'static Parameter)> {
    function.parameters().iter().enumerate().filter(|(_, parameter)| parameter.kind == Kind::Count)
}

impl Job {
    /// # Safety
    /// `forward` has been given the call and `next`, and the job ends before it returns.
    pub unsafe fn new(call: &Call, next: Next, threshold: i64) -> Job {
        // SAFETY: the copy lasts no longer than the job.
        Job { call: unsafe { call.copy() }, next, threshold, scratch: Scratch::default() }
    }

    pub fn call(&self) -> &Call {
        &self.call
    }

    pub fn function(&self) -> Function {
        self.call.function()
    }

    /// An argument as it is passed, or 0 if the function lacks it.
    pub fn word(&self, role: Role) -> u64 {
        self.call.word(role).unwrap_or(0)
    }

    pub fn int(&self, role: Role) -> i64 {
        self.word(role) as i64
    }

    /// The one or many integers that MPI reads from an argument.
    pub fn array(&self, role: Role) -> Vec<i64> {
        self.call.values_of(role).collect()
    }

    pub fn datatype(&self, role: Role) -> Datatype {
        Datatype(Handle(self.word(role)))
    }

    /// The one or many datatypes that MPI reads from an argument.
    pub fn datatypes(&self, role: Role) -> Vec<Datatype> {
        self.call.values_of(role).map(|word| Datatype(Handle(word as u64))).collect()
    }

    /// # Safety
    /// The word is valid in that role. Before the call goes on, the other arguments are changed to agree with it.
    pub unsafe fn set(&mut self, role: Role, word: u64) {
        self.call.raw_mut().set_word(role, word);
    }

    /// Gives the program a result.
    pub fn write_output(&mut self, role: Role, value: i64) -> Outcome {
        let function = self.function();
        let position = function.position(role).filter(|&position| function.parameters()[position].output);
        // SAFETY: the program expects MPI to write through an output.
        unsafe { self.call.write(position.ok_or(BAD_ARGUMENT)?, value) }.map_err(|_| BAD_ARGUMENT)
    }

    /// Whether every count that MPI would read is at most `limit` either way.
    pub fn fits(&self, limit: i64) -> bool {
        let inputs = counts_of(self.function()).filter(|(_, parameter)| parameter.input);
        inputs.flat_map(|(index, _)| self.call.values(index)).all(|value| (-limit - 1..=limit).contains(&value))
    }

    /// Turns each count above the threshold, with the datatype that follows it, into one element of a new type.
    pub fn fold_counts(&mut self, block: impl Fn(&mut Job, i64, Datatype) -> Outcome<Datatype>) -> Outcome {
        let parameters = self.function().parameters();
        for (index, parameter) in counts_of(self.function()) {
            let has_datatype =
                parameters.get(index + 1).is_some_and(|next| next.kind == Kind::Type && next.shape == Shape::Value);
            let count = self.call.words()[index] as i64;
            if parameter.shape == Shape::Value && has_datatype && self.call.length(index) == 1 && count > self.threshold
            {
                let whole = block(self, count, Datatype(Handle(self.call.words()[index + 1])))?;
                self.call.raw_mut().args[index..=index + 1].copy_from_slice(&[1, whole.0.0]);
            }
        }
        Ok(())
    }

    /// The call in its plain form, with its arguments as they are.
    ///
    /// # Safety
    /// Before it is used, each count that it points to is made an `int`. It does not outlive the job.
    pub unsafe fn plain_copy(&self) -> Call {
        // SAFETY: the copy lasts no longer than the job.
        let mut copy = unsafe { self.call.copy() };
        copy.raw_mut().large = 0;
        copy
    }

    /// What a count argument becomes in the plain form.
    fn narrowed(&mut self, index: usize, parameter: &Parameter) -> u64 {
        let word = self.call.words()[index];
        if parameter.shape == Shape::Value {
            // A count that MPI ignores may be anything.
            return if self.call.length(index) == 0 { 0 } else { word };
        }
        if word == 0 {
            return word;
        }
        self.scratch.keep(self.call.values(index).map(|value| if parameter.input { value as i32 } else { 0 }).collect())
    }

    /// Sends the call on in its plain form. What does not fit an `int` is refused, never cut.
    pub fn pass(&mut self) -> Outcome {
        if !self.fits(i32::MAX.into()) {
            return Err(TOO_LARGE);
        }
        // SAFETY: the counts that the copy points to are narrowed, and live in the scratch. Each output is written
        // back where the program expects it.
        unsafe {
            let mut plain = self.plain_copy();
            if self.call.large() {
                for (index, parameter) in counts_of(self.function()) {
                    plain.raw_mut().args[index] = self.narrowed(index, parameter);
                }
            }
            checked(self.next.pass(&mut plain))?;
            for (index, _) in counts_of(self.function()).filter(|(_, parameter)| parameter.output) {
                if let Some(value) = plain.values(index).next() {
                    self.call.write(index, value).map_err(|_| BAD_ARGUMENT)?;
                }
            }
        }
        Ok(())
    }

    /// Sends a call of ours down the chain in the program's name.
    pub fn submit(&mut self, mut call: Call) -> Outcome {
        let (ours, theirs) = (call.raw_mut(), self.call.raw_mut());
        ours.caller = theirs.caller;
        ours.binding = theirs.binding;
        // SAFETY: whoever makes a `Call` vouches for its arguments.
        checked(unsafe { self.next.submit(&mut call) })
    }
}
