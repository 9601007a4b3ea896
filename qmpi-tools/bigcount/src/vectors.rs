//! Collectives with arrays of counts.
//!
//! A rank alone can divide its counts and displacements by a common factor. Anything more needs `MPI_Alltoallw`, on
//! every rank. Since no rank knows the others' arrays, a blocking collective first agrees on that.

use crate::job::{Datatype, Job, Outcome, constant};
use crate::types::{Block, bounds, common_factor, contiguous, handle_array, structure, times};
use qmpi_sdk::raw::CommInfo;
use qmpi_sdk::{Address, Call, Collective, Direction, Function as F, Handle, Role, Traits, args, mpi};

pub fn is_vector(function: F) -> bool {
    function.has(Role::SendDisplacements) || function.has(Role::ReceiveDisplacements)
}

/// Whether it is an `Alltoallw` already, whose displacements are in bytes.
fn has_type_arrays(function: F) -> bool {
    function.is_array(Role::SendDatatype)
}

/// What to divide a direction's arrays by so that they fit, or `None` if nothing does.
fn factor(job: &Job, direction: Direction) -> Option<i64> {
    let side = direction.side();
    if !job.function().is_array(side.count) {
        return Some(1);
    }
    let numbers = [job.array(side.count), job.array(side.displacements)].concat();
    let fits = |factor: &i64| numbers.iter().all(|number| (number / factor).saturating_abs() <= job.threshold);
    [1, common_factor(&numbers)].into_iter().find(fits)
}

fn scale(job: &mut Job) -> Outcome {
    for direction in Direction::BOTH {
        let (side, Some(factor @ 2..)) = (direction.side(), factor(job, direction)) else { continue };
        let datatype = contiguous(job, factor, job.datatype(side.datatype))?;
        let [counts, displacements] = [side.count, side.displacements].map(|role| {
            let scaled: Vec<i64> = job.array(role).iter().map(|number| number / factor).collect();
            job.scratch.keep(scaled)
        });
        // SAFETY: the arrays shrink by as much as the element grows, and all three live in the scratch.
        unsafe {
            job.set(side.datatype, datatype.handle().0);
            job.set(side.count, counts);
            job.set(side.displacements, displacements);
        }
    }
    job.fold_counts(contiguous)?;
    job.pass()
}

/// Whether any rank of either group says yes. Every rank has to ask.
fn any_rank(job: &Job, comm_info: &CommInfo, own_answer: bool) -> Outcome<bool> {
    let comm = Handle(job.word(Role::Comm));
    let [datatype, op] = [c"MPI_INT", c"MPI_MAX"].map(|name| Handle(constant(name)));
    // On an intercommunicator each round brings the other group's answer.
    let rounds = if comm_info.remote_size > 0 { 2 } else { 1 };
    let mut answer = i32::from(own_answer);
    for _ in 0..rounds {
        let mut others = 0i32;
        let (sendbuf, recvbuf) = (Address::of(&answer), Address::of_output(&mut others));
        // SAFETY: the communicator is the program's, and each buffer is an int of ours.
        unsafe { mpi::call(args::Allreduce { sendbuf, recvbuf, count: 1, datatype, op, comm }) }?;
        answer |= others;
    }
    Ok(answer != 0)
}

/// One direction of an all-to-all with a datatype for each peer.
struct Exchange {
    buffer: u64,
    blocks: Vec<Block>,
}

/// How many peers a direction of `target` has, which is the length that its array of counts would have.
fn peer_count(job: &Job, target: F, direction: Direction) -> usize {
    let comm = Handle(job.word(Role::Comm));
    // SAFETY: only a length is asked for, which depends on the communicator and reads no array.
    let mut probe = unsafe { Call::new(args::Barrier { comm }) };
    let raw = probe.raw_mut();
    raw.function = target;
    raw.args.fill(std::ptr::dangling::<u64>() as u64);
    raw.set_word(Role::Comm, comm.0);
    probe.values_of(direction.side().count).len()
}

fn exchange(job: &Job, target: F, direction: Direction) -> Outcome<Exchange> {
    let (function, side) = (job.function(), direction.side());
    let empty = Block { count: 0, displacement: 0, datatype: Datatype::byte() };
    let mut blocks = vec![empty; peer_count(job, target, direction)];
    let counts = job.array(side.count);
    if function.is_array(side.count) {
        let given =
            counts.into_iter().zip(job.array(side.displacements)).zip(job.datatypes(side.datatype).into_iter().cycle());
        for (block, ((count, displacement), datatype)) in blocks.iter_mut().zip(given) {
            if count != 0 {
                let unit = if has_type_arrays(function) { 1 } else { bounds(datatype)?.extent };
                *block = Block { count, displacement: times(displacement, unit)?, datatype };
            }
        }
    } else if let [count] = counts[..] {
        let root = job.call().word(Role::Root);
        for (peer, block) in (0..).zip(&mut blocks) {
            if root.is_none_or(|root| root == peer) {
                *block = Block { count, displacement: 0, datatype: job.datatype(side.datatype) };
            }
        }
    }
    Ok(Exchange { buffer: job.word(side.buffer), blocks })
}

/// Sends the call on as an all-to-all with a datatype for each peer.
fn as_alltoallw(job: &mut Job, comm: &CommInfo) -> Outcome {
    let function = job.function();
    let target = if has_type_arrays(function) {
        function
    } else if function.is(Traits::NEIGHBOR) {
        F::NEIGHBOR_ALLTOALLW
    } else {
        F::ALLTOALLW
    };
    let (mut send, mut receive) = (exchange(job, target, Direction::Send)?, exchange(job, target, Direction::Receive)?);
    let is_in_place = comm.remote_size == 0 && [send.buffer, receive.buffer].contains(&constant(c"MPI_IN_PLACE"));
    if is_in_place
        && matches!(function.collective(), Some(Collective::Gatherv | Collective::Scatterv | Collective::Allgatherv))
    {
        // This rank's own block is in its place already. An all-gather sends it from there.
        let rank = comm.rank as usize;
        if function.collective() == Some(Collective::Allgatherv) {
            send.blocks.fill(receive.blocks[rank]);
            send.buffer = receive.buffer;
        }
        send.blocks[rank].count = 0;
        receive.blocks[rank].count = 0;
    }

    // SAFETY: both directions and the communicator are set below. Only a call that is an `Alltoallw` already has
    // further arguments, and it keeps them.
    let mut call = unsafe { job.plain_copy() };
    let raw = call.raw_mut();
    raw.function = target;
    raw.set_word(Role::Comm, job.word(Role::Comm));
    for (direction, Exchange { buffer, blocks }) in Direction::BOTH.into_iter().zip([send, receive]) {
        let side = direction.side();
        let datatype_of =
            |&block: &Block| if block.count == 0 { Ok(Datatype::byte()) } else { structure(job, &[block]) };
        let datatypes = blocks.iter().map(datatype_of).collect::<Outcome<Vec<_>>>()?;
        // A buffer that the rooted collective ignores may be anything, and the all-to-all would look at it.
        let is_ignored = function.has(Role::Root) && blocks.iter().all(|block| block.count == 0);
        raw.set_word(side.buffer, if is_ignored { job.scratch.keep(vec![0u8]) } else { buffer });
        raw.set_word(side.count, job.scratch.keep(blocks.iter().map(|block| i32::from(block.count != 0)).collect()));
        raw.set_word(side.displacements, job.scratch.keep(vec![0i64; blocks.len()]));
        raw.set_word(side.datatype, handle_array(job, &datatypes));
    }
    job.submit(call)
}

/// `may_agree` is the option `agree`.
pub fn convert(job: &mut Job, may_agree: bool) -> Outcome {
    let Some(comm) = job.call().comm() else { return job.pass() };
    if has_type_arrays(job.function()) {
        return if job.fits(job.threshold) { job.pass() } else { as_alltoallw(job, &comm) };
    }
    let cannot_scale = Direction::BOTH.into_iter().any(|direction| factor(job, direction).is_none());
    if may_agree && !job.function().is(Traits::MAKES_REQUEST) && any_rank(job, &comm, cannot_scale)? {
        as_alltoallw(job, &comm)
    } else {
        scale(job)
    }
}
