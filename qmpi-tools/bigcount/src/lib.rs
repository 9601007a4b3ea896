//! Supplies MPI 4's large-count functions where the MPI has none, without copying the payload.

mod constructors;
mod job;
mod packing;
mod queries;
mod reductions;
mod types;
mod vectors;

use job::{Fault, Job, Outcome, Scratch};
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Function, Next, Result, Role, Setup, Tool, Traits, mpi};
use std::mem::ManuallyDrop;

/// Their `_c` forms are functions of their own.
const SPLIT: [Function; 2] = [Function::TYPE_GET_ENVELOPE_C, Function::TYPE_GET_CONTENTS_C];

struct BigCount {
    threshold: i64,
    force: bool,
    agree: bool,
    /// On a request: the scratch that must live until it ends.
    key: Key,
}

struct Release;

impl Watcher for Release {
    fn deleted(&self, event: &Event) {
        // SAFETY: the attribute is the box that `forward` made.
        drop(unsafe { Box::from_raw(event.value() as *mut Scratch) });
    }
}

impl BigCount {
    fn supplies(&self, function: Function) -> bool {
        if SPLIT.contains(&function) {
            return !mpi::has(function, false);
        }
        let lacks_large_form = self.force || !mpi::has(function, true);
        // Before an MPI is loaded, it may turn out to have any function.
        let has_plain_form = mpi::has(function, false) || mpi::library().is_none();
        function.is(Traits::LARGE_FORM) && lacks_large_form && has_plain_form
    }

    fn convert(&self, job: &mut Job) -> Outcome {
        let function = job.function();
        if vectors::is_vector(function) {
            vectors::convert(job, self.agree)
        } else if let Some(outcome) = queries::convert(job) {
            outcome
        } else if function.has(Role::PackedPosition) {
            packing::pack_or_unpack(job)
        } else if function.has(Role::PackedSize) {
            packing::pack_size(job)
        } else if job.fits(job.threshold) && reductions::scattered_total(job) <= job.threshold {
            job.pass()
        } else if function.has(Role::BlockDatatypes) {
            constructors::convert(job)
        } else if function.has(Role::Op) && !function.is(Traits::ONE_SIDED) {
            reductions::convert(job)
        } else {
            job.fold_counts(types::contiguous)?;
            job.pass()
        }
    }
}

impl Tool for BigCount {
    type Carry = ();
    const HAS_FINISH: bool = false;

    fn new(setup: &Setup) -> Result<BigCount> {
        let in_range = |text: &str| {
            text.parse().ok().filter(|n| (2..=i32::MAX).contains(n)).ok_or("give a number from 2 to 2147483647")
        };
        let tool = BigCount {
            threshold: setup.parse_with("threshold", in_range)?.into(),
            force: setup.switch("force")?,
            agree: setup.switch("agree")?,
            key: Key::new(&Release)?,
        };
        for function in Function::all().filter(|&function| tool.supplies(function)) {
            setup.provide(function)?;
        }
        setup.instance().refuse_outside_commands();
        Ok(tool)
    }

    fn wants(&self, function: Function) -> bool {
        self.supplies(function)
    }

    fn before(&self, _: &Call) {}

    unsafe fn forward(&self, call: &mut Call, next: Next) -> i32 {
        let function = call.function();
        if !(call.large() || SPLIT.contains(&function)) || call.reported() || !self.supplies(function) {
            // SAFETY: the call is unchanged.
            return unsafe { next.pass(call) };
        }
        // SAFETY: the job ends in this function. It has no destructor, as an error handler may jump over this frame.
        let mut job = ManuallyDrop::new(unsafe { Job::new(call, next, self.threshold) });
        let outcome = self.convert(&mut job);
        let scratch = ManuallyDrop::into_inner(job).scratch;
        if outcome.is_ok() && function.is(Traits::MAKES_REQUEST) && !scratch.is_empty() {
            // It fails only for a null request, which a successful call does not make.
            let _ = self.key.set_on_request(call, Box::into_raw(Box::new(scratch)) as usize);
        } else {
            drop(scratch);
        }
        match outcome {
            Ok(()) => 0,
            Err(Fault::Mpi(error)) => error,
            Err(Fault::Ours(class)) => call.raise(mpi::constant(class).unwrap_or(1) as i32),
        }
    }
}

qmpi_sdk::define_tool!(
    BigCount,
    name = "bigcount",
    help = "supplies the large-count (_c) functions where the MPI has none",
    options = [
        ("threshold", "2147483647", "the largest count that passes straight on; lower it to test"),
        ("force", "false", "do so even where the MPI has its own"),
        ("agree", "true", "let blocking vector collectives take any counts, for one small MPI_Allreduce each"),
    ],
);
