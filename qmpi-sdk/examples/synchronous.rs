//! Turns every `MPI_Send` into `MPI_Ssend`, so that a program which relies on buffering hangs at any message size.

use qmpi_sdk::{Call, Function, Next, Result, Setup, Tool};

struct Synchronous;

impl Tool for Synchronous {
    type Carry = ();

    fn new(_: &Setup) -> Result<Synchronous> {
        Ok(Synchronous)
    }

    fn wants(&self, function: Function) -> bool {
        function == Function::SEND
    }

    fn before(&self, _: &Call) {}

    unsafe fn forward(&self, call: &mut Call, next: Next) -> i32 {
        // SAFETY: the two functions have the same parameters.
        unsafe {
            let mut copy = call.copy();
            copy.raw_mut().function = Function::SSEND;
            if call.reported() { next.pass(call) } else { next.submit(&mut copy) }
        }
    }
}

qmpi_sdk::define_tool!(Synchronous, name = "synchronous", help = "turns MPI_Send into MPI_Ssend");
