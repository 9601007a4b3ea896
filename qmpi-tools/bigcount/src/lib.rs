//! Supplies MPI 4's large-count functions where the MPI has none, without copying the payload.
//!
//! Nearly all of it is `unsafe`, for one reason: it rewrites the program's call. Each function that takes a `Job`
//! relies on that job holding a copy of a call whose arguments are valid for MPI.

mod constructors;
mod job;
mod packing;
mod reductions;
mod types;
mod vectors;

use job::{Job, Outcome, Scratch};
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Address, Call, Function, Kind, Next, Result, Setup, Tool, Traits, args, mpi, raw};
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
        match SPLIT.contains(&function) {
            true => !mpi::has(function, false),
            false => {
                function.is(Traits::LARGE_FORM)
                    && (self.force || !mpi::has(function, true))
                    && (mpi::has(function, false) || mpi::library().is_none())
            }
        }
    }
}

/// The functions that have a twin with 64-bit results, and those whose results we can work out.
unsafe fn query(job: &mut Job) -> Option<Outcome> {
    use Function as F;
    let twin = |function| {
        [
            (F::TYPE_SIZE, F::TYPE_SIZE_X),
            (F::GET_ELEMENTS, F::GET_ELEMENTS_X),
            (F::STATUS_SET_ELEMENTS, F::STATUS_SET_ELEMENTS_X),
        ]
        .into_iter()
        .find(|pair| pair.0 == function)
        .map(|pair| pair.1)
    };
    let (function, words) = (job.call.function(), job.call.raw_mut().args);
    // SAFETY: see the crate's documentation.
    unsafe {
        Some(match function {
            F::GET_COUNT => {
                let (size, bytes) = (raw::qmpi_type_size(job.handle(1)), job.call.status(0)?.bytes);
                let count = if bytes.checked_rem(size)? == 0 { bytes / size } else { mpi::constant(c"MPI_UNDEFINED")? };
                job.call.write(2, count).ok().map(Ok)?
            }
            F::TYPE_GET_ENVELOPE_C => {
                let mut counts = [0i32; 3];
                let [num_integers, num_addresses, num_datatypes] = counts.each_mut().map(types::out);
                let plain = args::TypeGetEnvelope {
                    datatype: job.handle(0),
                    num_integers,
                    num_addresses,
                    num_datatypes,
                    combiner: Address(words[5] as usize),
                };
                job.submit(&mut Call::new(plain)).map(|()| {
                    (1..)
                        .zip([counts[0], counts[1], 0, counts[2]])
                        .for_each(|(index, count)| _ = job.call.write(index, count.into()));
                })
            }
            F::TYPE_GET_CONTENTS_C => {
                let room = |index: usize| (words[index] as i64).min(i32::MAX.into()) as u64;
                job.resubmit(F::TYPE_GET_CONTENTS, &[words[0], room(1), room(2), room(4), words[5], words[6], words[8]])
            }
            _ => job.resubmit(twin(function)?, &words[..3]),
        })
    }
}

unsafe fn convert(job: &mut Job, agree: bool) -> Outcome {
    let function = job.call.function();
    // SAFETY: see the crate's documentation.
    unsafe {
        if vectors::is_vector(function) {
            vectors::convert(job, agree)
        } else if let Some(outcome) = query(job).or_else(|| packing::convert(job)) {
            outcome
        } else if job.fits(job.threshold) && !reductions::has_large_total(job) {
            job.pass()
        } else if function.is(Traits::MAKES) && function.index_of(&["newtype"]).is_some() {
            constructors::convert(job)
        } else if function.index_of_kind(Kind::Op).is_some() && !function.is(Traits::ONE_SIDED) {
            reductions::convert(job)
        } else {
            job.fold_counts()?;
            job.pass()
        }
    }
}

impl Tool for BigCount {
    type Carry = ();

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
        Function::all().filter(|&function| tool.supplies(function)).try_for_each(|function| setup.provide(function))?;
        Ok(tool)
    }

    fn wants(&self, function: Function) -> bool {
        self.supplies(function)
    }

    fn before(&self, _: &Call) {}

    unsafe fn forward(&self, call: &mut Call, next: Next) -> i32 {
        let function = call.function();
        let is_ours = call.large() || SPLIT.contains(&function);
        // SAFETY: the copy is of a valid call, and ends here. An error handler may jump over this frame.
        unsafe {
            if !is_ours || call.reported() || !self.supplies(function) {
                return next.pass(call);
            }
            let mut job = ManuallyDrop::new(Job {
                call: call.copy(),
                next,
                threshold: self.threshold,
                scratch: Scratch::default(),
            });
            let outcome = convert(&mut job, self.agree);
            let scratch = ManuallyDrop::into_inner(job).scratch;
            if outcome.is_ok() && function.is(Traits::NONBLOCKING | Traits::PERSISTENT) && !scratch.is_empty() {
                // It fails only for a null request, which a successful call does not make.
                let _ = self.key.set_on_request(call, Box::into_raw(Box::new(scratch)) as usize);
            } else {
                drop(scratch);
            }
            match outcome {
                Ok(()) => 0,
                Err(job::Fault::Mpi(error)) => error,
                Err(job::Fault::Ours(class)) => call.raise(mpi::constant(class).unwrap_or(1) as i32),
            }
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
