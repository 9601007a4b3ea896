//! Reductions, whose predefined operations take no derived type. A blocking one goes in pieces. Any other gets one
//! large element and an operation of ours, which applies the program's in pieces.

use crate::job::{Job, Outcome, TOO_LARGE, constant};
use crate::types::{PIECE, bounds, common_factor, contiguous};
use qmpi_sdk::handles::{self, Key, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Call, Collective, Function as F, Handle, Kind, Role, Traits, args};
use std::ffi::c_void;
use std::sync::OnceLock;

/// What one large element holds.
struct Elements {
    count: i64,
    extent: i64,
    /// How many are reduced at a time.
    step: i64,
    datatype: Handle,
    op: Handle,
}

struct Unowned;
impl Watcher for Unowned {}

/// On the large datatype: its `Elements`, which the scratch owns. An operation's function is told nothing else.
static KEY: OnceLock<Key> = OnceLock::new();

unsafe extern "C" fn apply(input: usize, inout: usize, length: &i32, datatype: *const c_void) {
    // SAFETY: MPI points to a handle. Its width depends on the MPI, so it is read as a call's argument.
    let large = unsafe { Call::new(args::TypeCommit { datatype: Address::of(datatype) }) }.handles(Kind::Type).next();
    let attribute = KEY.get().zip(large).and_then(|(key, large)| key.get(Kind::Type, large).ok()?);
    // SAFETY: the attribute is the box that `enlarge` has put into the scratch, which lasts until the reduction ends.
    let elements = unsafe { &*(attribute.expect("MPI passes the datatype that it was given") as *const Elements) };
    let &Elements { count, extent, step, datatype, op } = elements;
    let total = count * i64::from(*length);
    for first in (0..total).step_by(step as usize) {
        let [inbuf, inoutbuf] =
            [input, inout].map(|buffer| Address(buffer.wrapping_add_signed((first * extent) as isize)));
        // SAFETY: both buffers hold `total` elements. An error has been raised, and an operation cannot return one.
        let _ =
            unsafe { mpi::call(args::ReduceLocal { inbuf, inoutbuf, count: step.min(total - first), datatype, op }) };
    }
}

fn step(job: &Job, extent: i64) -> i64 {
    job.threshold.min(PIECE / extent.abs().max(1)).max(1)
}

/// Makes us an owner of one of the program's objects, which it may free while the request is active.
///
/// # Safety
/// The object has not been freed.
unsafe fn share(kind: Kind, handle: Handle, owned: &mut Vec<Handle>) {
    // SAFETY: the object is live or null.
    if unsafe { mpi::origin(kind, handle) } == Origin::User && handles::incref(kind, handle).is_ok() {
        owned.push(handle);
    }
}

/// Makes the call's element `count` of the program's.
///
/// # Safety
/// The call's counts are divided by `count` before it goes on.
unsafe fn enlarge(job: &mut Job, count: i64) -> Outcome {
    let (datatype, op) = (job.datatype(Role::Datatype), Handle(job.word(Role::Op)));
    let (mut large, extent) = (contiguous(job, count, datatype)?.handle(), bounds(datatype)?.extent);
    let (mut commutes, mut ours) = (0i32, Handle(0));
    // SAFETY: the program is passing both handles to MPI, and `apply` has the signature of a user function.
    unsafe {
        mpi::call(args::OpCommutative { op, commute: Address::of_output(&mut commutes) })?;
        let user_fn = Address::of(apply as *const ());
        mpi::call(args::OpCreate { user_fn, commute: commutes.into(), op: Address::of_output(&mut ours) })?;
        job.scratch.ops.push(ours);
        share(Kind::Type, datatype.handle(), &mut job.scratch.types);
        share(Kind::Op, op, &mut job.scratch.ops);
    }
    let elements = Box::new(Elements { count, extent, step: step(job, extent), datatype: datatype.handle(), op });
    let key = KEY.get_or_init(|| Key::new(&Unowned).expect("a key is left"));
    key.set(Kind::Type, &mut large, Address::of(&*elements).0).map_err(|_| TOO_LARGE)?;
    job.scratch.values.push(elements);
    // SAFETY: both handles live in the scratch, and our operation takes this datatype.
    unsafe {
        job.set(Role::Datatype, large.0);
        job.set(Role::Op, ours.0);
    }
    Ok(())
}

/// Runs a blocking reduction of the job's datatype in pieces. Its count need not fit.
fn in_pieces(job: &mut Job, whole: &Call) -> Outcome {
    let (count, extent) =
        (whole.word(Role::SendCount).unwrap_or(0) as i64, bounds(job.datatype(Role::Datatype))?.extent);
    let (step, in_place) = (step(job, extent), constant(c"MPI_IN_PLACE"));
    for first in (0..count).step_by(step as usize) {
        // SAFETY: the piece lies within the whole's buffers. One that MPI ignores stays ignored wherever it points.
        let mut piece = unsafe { whole.copy() };
        for role in [Role::SendBuffer, Role::ReceiveBuffer] {
            if let Some(buffer) = whole.word(role).filter(|&buffer| buffer != in_place) {
                piece.raw_mut().set_word(role, buffer.wrapping_add_signed(first * extent));
            }
        }
        piece.raw_mut().set_word(Role::SendCount, step.min(count - first) as u64);
        job.submit(piece)?;
    }
    Ok(())
}

/// The sum of a reduce-scatter's blocks, which MPI keeps in an `int`; or 0 for another function.
pub fn scattered_total(job: &Job) -> i64 {
    match job.function().collective() {
        Some(Collective::ReduceScatter) => job.array(Role::ReceiveCount).into_iter().fold(0, i64::saturating_add),
        Some(Collective::ReduceScatterBlock) => {
            job.int(Role::ReceiveCount).saturating_mul(job.call().comm().map_or(0, |comm| comm.size.into()))
        }
        _ => 0,
    }
}

/// Does a blocking reduce-scatter as one reduction to each rank.
fn reduce_to_each(job: &mut Job, counts: &[i64]) -> Outcome {
    let (datatype, mut sendbuf) = (job.datatype(Role::Datatype), Address(job.word(Role::SendBuffer) as usize));
    let (op, comm) = (Handle(job.word(Role::Op)), Handle(job.word(Role::Comm)));
    let (recvbuf, extent) = (Address(job.word(Role::ReceiveBuffer) as usize), bounds(datatype)?.extent);
    for (root, &count) in (0..).zip(counts) {
        // SAFETY: this is the root's block of the program's buffer, and only the root's own receive buffer is used.
        let reduce =
            unsafe { Call::new(args::Reduce { sendbuf, recvbuf, count, datatype: datatype.handle(), op, root, comm }) };
        in_pieces(job, &reduce)?;
        sendbuf.0 = sendbuf.0.wrapping_add_signed((count * extent) as isize);
    }
    Ok(())
}

/// Every rank has the same counts, so all choose the same way.
fn reduce_scatter(job: &mut Job) -> Outcome {
    let counts = job.array(Role::ReceiveCount);
    let is_intracomm = job.call().comm().is_some_and(|comm| comm.remote_size == 0);
    let is_simple = job.function() == F::REDUCE_SCATTER && job.word(Role::SendBuffer) != constant(c"MPI_IN_PLACE");
    if is_simple && is_intracomm && counts.iter().all(|&count| count >= 0) {
        return reduce_to_each(job, &counts);
    }
    let factor = common_factor(&counts);
    if factor > 1 && is_intracomm {
        let scaled = job.scratch.keep(counts.iter().map(|count| count / factor).collect());
        // SAFETY: the counts shrink by as much as the element grows, and the new ones live in the scratch.
        unsafe {
            enlarge(job, factor)?;
            job.set(Role::ReceiveCount, scaled);
        }
    }
    if scattered_total(job) > i32::MAX.into() { Err(TOO_LARGE) } else { job.pass() }
}

pub fn convert(job: &mut Job) -> Outcome {
    let (function, count) = (job.function(), job.int(Role::SendCount));
    if function.collective() == Some(Collective::ReduceScatter) {
        return reduce_scatter(job);
    }
    let scatters_blocks = function.collective() == Some(Collective::ReduceScatterBlock);
    // The blocks of two groups differ, so they would not agree on an element.
    let is_between_groups = scatters_blocks && job.call().comm().is_some_and(|comm| comm.remote_size > 0);
    // SAFETY: MPI is not asked about an operation.
    let has_no_op = unsafe { mpi::origin(Kind::Op, Handle(job.word(Role::Op))) } == Origin::Null;
    if is_between_groups || has_no_op || count < 0 {
        job.pass()
    } else if scatters_blocks || function.is(Traits::MAKES_REQUEST) {
        // SAFETY: the count shrinks by as much as the element grows.
        unsafe {
            enlarge(job, count)?;
            job.set(Role::SendCount, 1);
        }
        job.pass()
    } else {
        // SAFETY: such a reduction points to no count, and the copy ends here.
        let whole = unsafe { job.plain_copy() };
        in_pieces(job, &whole)
    }
}
