//! Arguments by index: how many elements each has, and their values whatever their width.

use super::Inspection;
use crate::abi::{ProgramArray, StatusArray};
use crate::arch;
use qmpi_model::{Collective, Kind, Parameter, Role, Shape, Traits};
use std::ffi::c_int;

/// One argument of a call.
#[derive(Clone, Copy)]
pub struct Argument {
    pub index: usize,
    pub parameter: &'static Parameter,
    pub word: u64,
}

impl Inspection<'_> {
    pub fn argument(&self, index: usize) -> Option<Argument> {
        Some(Argument { index, parameter: self.call.function.parameters().get(index)?, word: self.call.args[index] })
    }

    /// How many blocks the direction has that a collective's argument describes; `None` if MPI ignores the argument.
    fn blocks_of(&self, argument: Argument) -> Option<c_int> {
        let Some(participation) = self.participation() else { return Some(0) };
        if participation.collective == Collective::ReduceScatter {
            return Some(participation.comm.size);
        }
        let Some(direction) = self.call.function.direction_of(argument.index) else { return Some(1) };
        // In place, only the buffer argument of that direction counts.
        let is_replaced = participation.in_place == Some(direction) && argument.parameter.kind != Kind::Buffer;
        participation.blocks.of(direction).filter(|_| !is_replaced)
    }

    /// The length that the argument has if the operation implies it; `None` if MPI ignores the argument.
    fn implied_length(&self, argument: Argument) -> Option<usize> {
        let (function, parameter) = (self.call.function, argument.parameter);
        if function.is(Traits::COLLECTIVE) && !matches!(parameter.kind, Kind::Comm | Kind::Request | Kind::Info) {
            self.blocks_of(argument).map(|blocks| blocks.max(0) as usize)
        } else if parameter.root_only {
            self.is_root().then_some(0)
        } else if function.has(Role::CompletedCount) {
            // Before the call, the count is garbage.
            let completed = self.call.output(self.mpi, Role::CompletedCount).unwrap_or(0);
            Some((completed.max(0) as usize).min(self.call.request_count()))
        } else {
            Some(if function.has(Role::RequestCount) { self.call.request_count() } else { 0 })
        }
    }

    /// How many elements of an argument MPI reads or writes: 0 where it ignores the argument.
    pub fn length(&self, argument: Argument) -> usize {
        let Argument { parameter, word, .. } = argument;
        let Some(implied) = self.implied_length(argument) else { return 0 };
        let points_nowhere = word == 0 || (parameter.kind == Kind::Status && word == self.mpi.status_ignore);
        if parameter.shape != Shape::Value && points_nowhere {
            return 0;
        }
        match parameter.shape {
            Shape::Value | Shape::Pointer => 1,
            Shape::Implied => implied,
            Shape::Array(length) => {
                // The length that MPI_T_event_get_info takes is itself an output.
                let length = self.argument(length.into()).filter(|length| length.parameter.shape == Shape::Value);
                length.map_or(0, |length| (length.word as i64).max(0) as usize)
            }
        }
    }

    /// One element of an argument: an integer, a handle, or the address of a status.
    ///
    /// # Safety
    /// The element is below the argument's [length](Self::length).
    pub unsafe fn element(&self, argument: Argument, element: usize) -> u64 {
        let Argument { parameter, word, .. } = argument;
        // SAFETY: an argument that is not a value points to at least that element.
        unsafe {
            if parameter.shape == Shape::Value {
                arch::extend(parameter.kind, true, word)
            } else if parameter.kind == Kind::Status {
                StatusArray::new(self.mpi, word, element + 1).address_of(element)
            } else {
                self.array(argument, element + 1).get(element).unwrap_or(0)
            }
        }
    }

    /// # Safety
    /// The argument is null or points to that many integers or handles.
    pub unsafe fn array(&self, argument: Argument, length: usize) -> ProgramArray {
        // SAFETY: the elements have the parameter's kind, in the width of the call's form.
        unsafe { ProgramArray::new(self.mpi, argument.parameter.kind, self.call.large != 0, argument.word, length) }
    }

    /// All the elements that MPI reads or writes.
    pub fn elements(&self, argument: Argument) -> impl ExactSizeIterator<Item = u64> {
        // SAFETY: each element is below the length.
        (0..self.length(argument)).map(move |element| unsafe { self.element(argument, element) })
    }
}
