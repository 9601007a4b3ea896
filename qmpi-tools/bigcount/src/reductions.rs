//! Reductions, whose predefined operations take no derived type. A blocking one goes in pieces. Any other gets one
//! large element and an operation of ours, which applies the program's in pieces.

use crate::job::{Job, Outcome, TOO_LARGE};
use crate::types::{PIECE, block, bounds, out};
use crate::vectors::common_factor;
use qmpi_sdk::handles::{self, Key, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Function as F, Handle, Kind, Traits, args};
use std::ffi::c_void;
use std::sync::OnceLock;

/// What one large element holds.
struct Elements {
    count: i64,
    extent: i64,
    step: i64,
    datatype: Handle,
    op: Handle,
}

struct Unowned;
impl Watcher for Unowned {}

/// On the large datatype: its `Elements`, which the scratch owns. An operation's function is told nothing else.
static KEY: OnceLock<Key> = OnceLock::new();

unsafe extern "C" fn apply(input: usize, inout: usize, length: &i32, datatype: *const c_void) {
    // SAFETY: MPI passes the datatype that we gave it with this operation, and that many of its elements.
    unsafe {
        // A handle's width depends on the MPI, so it is read as a call's argument.
        let datatype =
            qmpi_sdk::Call::new(args::TypeCommit { datatype: Address::of(datatype) }).handles(Kind::Type).next();
        let found = KEY.get().zip(datatype).and_then(|(key, datatype)| key.get(Kind::Type, datatype).ok()?);
        let &Elements { count, extent, step, datatype, op } =
            &*(found.expect("MPI passes the datatype that it was given") as *const Elements);
        let total = count * i64::from(*length);
        for first in (0..total).step_by(step as usize) {
            let [inbuf, inoutbuf] =
                [input, inout].map(|buffer| Address(buffer.wrapping_add_signed((first * extent) as isize)));
            // An error here has been raised, and an operation has no way to return one.
            let _ = mpi::call(args::ReduceLocal { inbuf, inoutbuf, count: step.min(total - first), datatype, op });
        }
    }
}

fn step(job: &Job, extent: i64) -> i64 {
    job.threshold.min(PIECE / extent.abs().max(1)).max(1)
}

/// Makes the call's element `count` of the program's.
unsafe fn enlarge(job: &mut Job, count: i64) -> Outcome {
    let (type_at, op_at) = (job.index(&["datatype"]), job.index(&["op"]));
    let (datatype, op) = (job.handle(type_at), job.handle(op_at));
    let (mut commutes, mut ours) = (0i32, Handle(0));
    // SAFETY: see the crate's documentation.
    unsafe {
        let (mut large, extent) = (block(job, count, datatype)?, bounds(datatype)?.1);
        mpi::call(args::OpCommutative { op, commute: out(&mut commutes) })?;
        mpi::call(args::OpCreate {
            user_fn: Address::of(apply as *const ()),
            commute: commutes.into(),
            op: out(&mut ours),
        })?;
        job.scratch.ops.push(ours);
        // The program may free its own while the request is active.
        for (kind, handle, list) in
            [(Kind::Type, datatype, &mut job.scratch.types), (Kind::Op, op, &mut job.scratch.ops)]
        {
            list.extend(
                (mpi::origin(kind, handle) == Origin::User && handles::incref(kind, handle).is_ok()).then_some(handle),
            );
        }
        let elements = Box::new(Elements { count, extent, step: step(job, extent), datatype, op });
        let key = KEY.get_or_init(|| Key::new(&Unowned).expect("a key is left"));
        key.set(Kind::Type, &mut large, Address::of(&*elements).0).map_err(|_| TOO_LARGE)?;
        job.scratch.values.push(elements);
        job.set(type_at, large.0);
        job.set(op_at, ours.0);
    }
    Ok(())
}

/// Runs a reduction whose first arguments are two buffers, a count and a datatype, in pieces.
unsafe fn in_pieces(job: &mut Job, function: F, words: [u64; 16]) -> Outcome {
    let (count, in_place) = (words[2] as i64, mpi::constant(c"MPI_IN_PLACE").unwrap_or(0) as u64);
    // SAFETY: see the crate's documentation. A buffer that MPI ignores stays ignored wherever it points.
    unsafe {
        let extent = bounds(Handle(words[3]))?.1;
        let step = step(job, extent);
        (0..count).step_by(step as usize).try_for_each(|first| {
            let mut piece = words;
            piece[..2]
                .iter_mut()
                .filter(|buffer| **buffer != in_place)
                .for_each(|buffer| *buffer = buffer.wrapping_add_signed(first * extent));
            piece[2] = step.min(count - first) as u64;
            job.resubmit(function, &piece)
        })
    }
}

/// MPI adds up the blocks of a reduce-scatter in an `int`.
pub fn has_large_total(job: &Job) -> bool {
    let total = match job.call.function().blocking() {
        F::REDUCE_SCATTER => job.call.values(2).fold(0, i64::saturating_add),
        F::REDUCE_SCATTER_BLOCK => job.int(2).saturating_mul(job.call.comm().map_or(0, |comm| comm.size.into())),
        _ => 0,
    };
    total > job.threshold
}

/// Every rank has the same counts, so all choose the same way.
unsafe fn reduce_scatter(job: &mut Job) -> Outcome {
    let (counts, words) = (job.array(2), job.call.raw_mut().args);
    let is_simple = job.call.function() == F::REDUCE_SCATTER && Some(job.int(0)) != mpi::constant(c"MPI_IN_PLACE");
    // SAFETY: see the crate's documentation.
    unsafe {
        if is_simple
            && job.call.comm().is_some_and(|comm| comm.remote_size == 0)
            && counts.iter().all(|&count| count >= 0)
        {
            let (extent, mut piece) = (bounds(job.handle(3))?.1, words);
            for (root, &count) in counts.iter().enumerate() {
                (piece[2], piece[5], piece[6]) = (count as u64, root as u64, words[5]);
                in_pieces(job, F::REDUCE, piece)?;
                piece[0] = piece[0].wrapping_add_signed(count * extent);
            }
            return Ok(());
        }
        let factor = common_factor(&counts);
        if factor > 1 && job.call.comm().is_some_and(|comm| comm.remote_size == 0) {
            enlarge(job, factor)?;
            let scaled = job.scratch.keep(counts.iter().map(|count| count / factor).collect());
            job.set(2, scaled);
        }
        if job.call.values(2).fold(0, i64::saturating_add) > i32::MAX.into() { Err(TOO_LARGE) } else { job.pass() }
    }
}

pub unsafe fn convert(job: &mut Job) -> Outcome {
    let (function, count, words) = (job.call.function(), job.int(2), job.call.raw_mut().args);
    let is_intercomm = job.call.comm().is_some_and(|comm| comm.remote_size > 0);
    // SAFETY: see the crate's documentation.
    unsafe {
        match function.blocking() {
            F::REDUCE_SCATTER => reduce_scatter(job),
            // The two groups' blocks differ, so they would not agree on an element.
            F::REDUCE_SCATTER_BLOCK if is_intercomm => job.pass(),
            _ if count < 0 || mpi::origin(Kind::Op, job.handle(4)) == Origin::Null => job.pass(),
            blocking
                if blocking == F::REDUCE_SCATTER_BLOCK || function.is(Traits::NONBLOCKING | Traits::PERSISTENT) =>
            {
                enlarge(job, count)?;
                job.set(2, 1);
                job.pass()
            }
            _ => in_pieces(job, function, words),
        }
    }
}
