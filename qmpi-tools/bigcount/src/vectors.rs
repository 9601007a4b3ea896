//! Collectives with arrays of counts.
//!
//! A rank alone can divide its counts and displacements by a common factor. Anything more needs `MPI_Alltoallw`, on
//! every rank; and since no rank knows the others' arrays, a blocking collective first agrees on that.

use crate::job::{Job, Outcome};
use crate::types::{block, bounds, handle_array, out, structure, times};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Call, Function as F, Handle, Traits, args, mpi};

pub fn is_vector(function: F) -> bool {
    function.is(Traits::COLLECTIVE) && function.index_of(&["displs", "sdispls"]).is_some()
}

fn has_type_arrays(function: F) -> bool {
    function.index_of(&["sendtypes"]).is_some()
}

fn needs_agreement(function: F) -> bool {
    is_vector(function) && !has_type_arrays(function) && function.blocking() == function
}

pub fn common_factor(numbers: &[i64]) -> i64 {
    let gcd = |mut a: u64, mut b: u64| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    numbers.iter().fold(0, |factor, number| gcd(factor, number.unsigned_abs())).clamp(1, i64::MAX as u64) as i64
}

/// The index of each direction's buffer. A count follows it, then for an array its displacements, then the datatype.
fn sides(job: &Job) -> [usize; 2] {
    [0, job.index(&["recvbuf"])]
}

fn is_array(job: &Job, side: usize) -> bool {
    job.call.function().parameters()[side + 1].shape != Shape::Value
}

/// What to divide a side's arrays by so that they fit; `None` if nothing does.
fn factor(job: &Job, side: usize) -> Option<i64> {
    let numbers = if is_array(job, side) { [job.array(side + 1), job.array(side + 2)].concat() } else { Vec::new() };
    [1, common_factor(&numbers)]
        .into_iter()
        .find(|factor| numbers.iter().all(|number| (number / factor).saturating_abs() <= job.threshold))
}

unsafe fn scale(job: &mut Job) -> Outcome {
    // SAFETY: see the crate's documentation.
    unsafe {
        for side in sides(job) {
            let Some(factor @ 2..) = factor(job, side) else { continue };
            let datatype = block(job, factor, job.handle(side + 3))?;
            job.set(side + 3, datatype.0);
            for index in [side + 1, side + 2] {
                let scaled = job.array(index).iter().map(|number| number / factor).collect();
                let scaled = job.scratch.keep::<i64>(scaled);
                job.set(index, scaled);
            }
        }
        job.fold_counts()?;
        job.pass()
    }
}

/// Whether any rank of either group says yes.
unsafe fn any_rank(job: &Job, mut answer: i32, is_intercomm: bool) -> Outcome<bool> {
    let comm = job.handle(job.index(&["comm"]));
    let [datatype, op] = [c"MPI_INT", c"MPI_MAX"].map(|name| Handle(mpi::constant(name).unwrap_or(0) as u64));
    // On an intercommunicator each round brings the other group's answer.
    for _ in 0..=usize::from(is_intercomm) {
        let mut others = 0i32;
        // SAFETY: the communicator is the program's, and every rank is here.
        unsafe {
            mpi::call(args::Allreduce {
                sendbuf: out(&mut answer),
                recvbuf: out(&mut others),
                count: 1,
                datatype,
                op,
                comm,
            })
        }?;
        answer |= others;
    }
    Ok(answer != 0)
}

/// For one peer: a count, a displacement in bytes, and a datatype.
type Block = (i64, i64, Handle);

/// One direction's block for each of `peers`.
unsafe fn blocks(job: &Job, side: usize, peers: usize) -> Outcome<Vec<Block>> {
    let mut blocks = vec![(0, 0, Handle(0)); peers];
    if is_array(job, side) {
        let in_bytes = has_type_arrays(job.call.function());
        let given =
            job.array(side + 1).into_iter().zip(job.array(side + 2)).zip(job.array(side + 3).into_iter().cycle());
        for (block, ((count, at), datatype)) in blocks.iter_mut().zip(given).filter(|(_, ((count, _), _))| *count != 0)
        {
            let datatype = Handle(datatype as u64);
            // SAFETY: see the crate's documentation.
            *block = (count, if in_bytes { at } else { times(at, unsafe { bounds(datatype) }?.1)? }, datatype);
        }
    } else if job.call.length(side + 1) == 1 {
        let root = job.call.function().index_of(&["root"]).map(|index| job.int(index) as usize);
        let meant = blocks.iter_mut().enumerate().filter(|(peer, _)| root.is_none_or(|root| root == *peer));
        meant.for_each(|(_, block)| *block = (job.int(side + 1), 0, job.handle(side + 2)));
    }
    Ok(blocks)
}

/// Sends the call on as an all-to-all with a datatype for each peer.
unsafe fn as_alltoallw(job: &mut Job) -> Outcome {
    let (function, [_, receive]) = (job.call.function(), sides(job));
    let (comm_at, is_neighbor) = (job.index(&["comm"]), function.is(Traits::NEIGHBOR));
    let target = if has_type_arrays(function) {
        function
    } else if is_neighbor {
        F::NEIGHBOR_ALLTOALLW
    } else {
        F::ALLTOALLW
    };
    let (in_place, byte) =
        (mpi::constant(c"MPI_IN_PLACE").unwrap_or(0) as u64, Handle(mpi::constant(c"MPI_BYTE").unwrap_or(0) as u64));
    // SAFETY: see the crate's documentation.
    unsafe {
        // How many peers each direction has is the length that such a call's arrays would have.
        let mut probe = Call::new(args::Barrier { comm: byte });
        (probe.raw_mut().function, probe.raw_mut().args) = (target, [8; 16]);
        probe.raw_mut().args[8] = job.handle(comm_at).0;
        let mut both = [blocks(job, 0, probe.length(1))?, blocks(job, receive, probe.length(5))?];
        let mut buffers = [job.call.words()[0], job.call.words()[receive]];
        let rank = job.call.comm().map_or(0, |comm| comm.rank as usize);
        if function.index_of(&["displs"]).is_some()
            && buffers.contains(&in_place)
            && !is_neighbor
            && job.call.comm().is_some_and(|c| c.remote_size == 0)
        {
            // This rank's own block is in its place already; an all-gather sends it from there.
            let own = both[1][rank];
            if function == F::ALLGATHERV {
                both[0].fill(own);
                buffers[0] = buffers[1];
            }
            (both[0][rank].0, both[1][rank].0) = (0, 0);
        }
        let mut words = [0; 16];
        words[8..16 - comm_at.saturating_sub(8)].copy_from_slice(&job.call.raw_mut().args[comm_at..comm_at.min(8) + 8]);
        for (side, (blocks, buffer)) in [0, 4].into_iter().zip(both.into_iter().zip(buffers)) {
            let is_unused = function.index_of(&["root"]).is_some() && blocks.iter().all(|block| block.0 == 0);
            let types = blocks
                .iter()
                .map(|&block| if block.0 == 0 { Ok(byte) } else { structure(job, &[block]) })
                .collect::<Outcome<Vec<_>>>()?;
            words[side] = if is_unused { job.scratch.keep(vec![0u8]) } else { buffer };
            words[side + 1] = job.scratch.keep(blocks.iter().map(|block| i32::from(block.0 != 0)).collect());
            words[side + 2] = job.scratch.keep(vec![0i64; blocks.len()]);
            words[side + 3] = handle_array(job, &types);
        }
        job.resubmit(target, &words)
    }
}

pub unsafe fn convert(job: &mut Job, agree: bool) -> Outcome {
    let function = job.call.function();
    // SAFETY: see the crate's documentation.
    unsafe {
        let Some(comm) = job.call.comm() else { return job.pass() };
        let needs_alltoallw = match has_type_arrays(function) {
            true => !job.fits(job.threshold),
            false => {
                agree
                    && needs_agreement(function)
                    && any_rank(
                        job,
                        sides(job).iter().any(|&side| factor(job, side).is_none()).into(),
                        comm.remote_size > 0,
                    )?
            }
        };
        match needs_alltoallw {
            true => as_alltoallw(job),
            false if has_type_arrays(function) => job.pass(),
            false => scale(job),
        }
    }
}
