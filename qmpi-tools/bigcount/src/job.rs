//! One call being converted, and what it needs to stay alive.

use crate::types::{self, out};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Call, Function, Handle, Kind, Next, args, mpi};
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

/// Freed when the call, or its request, has ended.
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
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: we own one reference to each. Should a free fail, MPI has said so itself.
        unsafe {
            self.types.iter_mut().for_each(|datatype| _ = mpi::call(args::TypeFree { datatype: out(datatype) }));
            self.ops.iter_mut().for_each(|op| _ = mpi::call(args::OpFree { op: out(op) }));
        }
    }
}

pub struct Job {
    pub call: Call,
    pub next: Next,
    pub threshold: i64,
    pub scratch: Scratch,
}

fn checked(error: i32) -> Outcome {
    if error == 0 { Ok(()) } else { Err(Fault::Mpi(error)) }
}

impl Job {
    pub fn int(&self, index: usize) -> i64 {
        self.call.words()[index] as i64
    }

    pub fn handle(&self, index: usize) -> Handle {
        Handle(self.call.words()[index])
    }

    pub fn set(&mut self, index: usize, word: u64) {
        self.call.raw_mut().args[index] = word;
    }

    pub fn array(&self, index: usize) -> Vec<i64> {
        self.call.values(index).collect()
    }

    /// The index of the first parameter with one of these names.
    pub fn index(&self, names: &[&str]) -> usize {
        self.call.function().index_of(names).expect("the function has such a parameter")
    }

    fn counts(&self) -> impl Iterator<Item = (usize, qmpi_sdk::table::Parameter)> + use<> {
        self.call.function().parameters().iter().copied().enumerate().filter(|(_, p)| p.kind == Kind::Count)
    }

    /// Whether every count that MPI would read is at most `limit` either way.
    pub fn fits(&self, limit: i64) -> bool {
        self.counts()
            .filter(|(_, p)| p.input)
            .all(|(index, _)| self.call.values(index).all(|value| (-limit - 1..=limit).contains(&value)))
    }

    /// Turns each count above the threshold, with the datatype that follows it, into one element of a new type.
    pub unsafe fn fold_counts(&mut self) -> Outcome {
        let parameters = self.call.function().parameters();
        for (index, p) in self.counts() {
            let has_type =
                parameters.get(index + 1).is_some_and(|next| next.kind == Kind::Type && next.shape == Shape::Value);
            if p.shape == Shape::Value && has_type && self.call.length(index) == 1 && self.int(index) > self.threshold {
                // SAFETY: see the crate's documentation.
                let block = unsafe { types::block(self, self.int(index), self.handle(index + 1)) }?;
                self.set(index, 1);
                self.set(index + 1, block.0);
            }
        }
        Ok(())
    }

    /// Sends the call on in its plain form. What does not fit an `int` is refused, never cut.
    pub unsafe fn pass(&mut self) -> Outcome {
        if !self.fits(i32::MAX.into()) {
            return Err(TOO_LARGE);
        }
        // SAFETY: see the crate's documentation. Narrowed arrays and outputs live in the scratch.
        unsafe {
            let mut plain = self.call.copy();
            for (index, p) in self.counts().filter(|_| self.call.large()).collect::<Vec<_>>() {
                plain.raw_mut().args[index] = match p.shape {
                    Shape::Value if self.call.length(index) == 0 => 0,
                    _ if p.shape == Shape::Value || self.int(index) == 0 => continue,
                    _ => self
                        .scratch
                        .keep(self.call.values(index).map(|value| if p.input { value as i32 } else { 0 }).collect()),
                };
            }
            plain.raw_mut().large = 0;
            checked(self.next.pass(&mut plain))?;
            for (index, _) in self.counts().filter(|(_, p)| p.output) {
                plain.values(index).for_each(|value| _ = self.call.write(index, value));
            }
        }
        Ok(())
    }

    /// Sends a call of ours down the chain in the program's name.
    pub unsafe fn submit(&mut self, call: &mut Call) -> Outcome {
        let (ours, theirs) = (call.raw_mut(), self.call.raw_mut());
        (ours.caller, ours.binding) = (theirs.caller, theirs.binding);
        // SAFETY: the caller has made valid arguments.
        checked(unsafe { self.next.submit(call) })
    }

    /// Sends another function down the chain, in its plain form, in place of this one.
    pub unsafe fn resubmit(&mut self, function: Function, words: &[u64]) -> Outcome {
        // SAFETY: the caller has made valid arguments.
        unsafe {
            let mut other = self.call.copy();
            let raw = other.raw_mut();
            (raw.function, raw.large) = (function, 0);
            raw.args[..words.len()].copy_from_slice(words);
            self.submit(&mut other)
        }
    }
}
