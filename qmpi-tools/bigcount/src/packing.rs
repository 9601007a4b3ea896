//! Packing, in pieces that each start at position 0.

use crate::job::{Fault, Job, Outcome, TOO_LARGE};
use crate::types::{PIECE, bounds, out, times};
use qmpi_sdk::{Function as F, raw};

unsafe fn pack(job: &mut Job) -> Outcome {
    let function = job.call.function();
    let (count_at, position_at) = (job.index(&["incount", "outcount"]), job.index(&["position"]));
    let (count, datatype) = (job.int(count_at), job.handle(count_at + 1));
    let (packed_at, room) = (position_at - 2, job.int(position_at - 1));
    let is_external = [F::PACK_EXTERNAL, F::UNPACK_EXTERNAL].contains(&function);
    // SAFETY: see the crate's documentation.
    unsafe {
        let size = raw::qmpi_type_size(datatype);
        let fits = job.fits(job.threshold) && times(count, size)? <= job.threshold;
        let Some(mut position) =
            job.call.values(position_at).next().filter(|&position| !fits && position >= 0 && count >= 0)
        else {
            return job.pass();
        };
        let extent = bounds(datatype)?.1;
        if !is_external && size > i32::MAX.into() {
            return Err(TOO_LARGE);
        } else if !is_external && times(count, size)? > room - position {
            return Err(Fault::Ours(c"MPI_ERR_TRUNCATE"));
        }
        let step = (job.threshold.min(PIECE) / size.max(1)).max(1);
        for first in (0..if size == 0 { 0 } else { count }).step_by(step as usize) {
            // Zeroed, so that it reads the same whether MPI writes 32 bits of it or 64.
            let (mut words, mut advance) = (job.call.raw_mut().args, 0i64);
            words[count_at - 1] = words[count_at - 1].wrapping_add_signed(first * extent);
            words[count_at] = step.min(count - first) as u64;
            words[packed_at] = words[packed_at].wrapping_add_signed(position);
            words[position_at - 1] = (room - position).min(if is_external { i64::MAX } else { i32::MAX.into() }) as u64;
            words[position_at] = out(&mut advance).0 as u64;
            job.resubmit(function, &words)?;
            position += advance;
        }
        job.call.write(position_at, position).map_err(|_| TOO_LARGE)
    }
}

/// The size of one element, as MPI gives it, times the count.
unsafe fn pack_size(job: &mut Job) -> Outcome {
    let (function, count_at) = (job.call.function(), job.index(&["incount"]));
    let (count, mut words, mut one) = (job.int(count_at), job.call.raw_mut().args, 0i64);
    // SAFETY: see the crate's documentation.
    unsafe {
        let size = raw::qmpi_type_size(job.handle(count_at + 1));
        if count <= job.threshold && times(count, size)? <= job.threshold {
            return job.pass();
        }
        (words[count_at], words[3]) = (1, out(&mut one).0 as u64);
        match function {
            F::PACK_SIZE if size > i32::MAX.into() => one = size,
            _ => job.resubmit(function, &words)?,
        }
        job.call.write(3, times(count, one)?).map_err(|_| Fault::Ours(c"MPI_ERR_ARG"))
    }
}

pub unsafe fn convert(job: &mut Job) -> Option<Outcome> {
    // SAFETY: see the crate's documentation.
    unsafe {
        match job.call.function() {
            F::PACK | F::UNPACK | F::PACK_EXTERNAL | F::UNPACK_EXTERNAL => Some(pack(job)),
            F::PACK_SIZE | F::PACK_EXTERNAL_SIZE => Some(pack_size(job)),
            _ => None,
        }
    }
}
