//! Packing, in pieces that each start at position 0.

use crate::job::{Fault, Job, Outcome, TOO_LARGE};
use crate::types::{PIECE, bounds, size, times};
use qmpi_sdk::{Address, Direction, Function as F, Role};

/// `MPI_Pack`, `MPI_Unpack` and their external forms.
pub fn pack_or_unpack(job: &mut Job) -> Outcome {
    let function = job.function();
    let side = if function.has(Role::SendCount) { Direction::Send } else { Direction::Receive }.side();
    let (count, datatype, room) = (job.int(side.count), job.datatype(side.datatype), job.int(Role::PackedSize));
    let size = size(datatype);
    let fits = job.fits(job.threshold) && times(count, size)? <= job.threshold;
    let position = job.array(Role::PackedPosition).pop().filter(|&position| !fits && position >= 0 && count >= 0);
    let Some(mut position) = position else { return job.pass() };

    let extent = bounds(datatype)?.extent;
    // The external forms have 64-bit sizes in their plain form too.
    let is_external = matches!(function, F::PACK_EXTERNAL | F::UNPACK_EXTERNAL);
    if !is_external && size > i32::MAX.into() {
        return Err(TOO_LARGE);
    }
    if !is_external && times(count, size)? > room - position {
        return Err(Fault::Ours(c"MPI_ERR_TRUNCATE"));
    }
    let step = (job.threshold.min(PIECE) / size.max(1)).max(1);
    for first in (0..if size == 0 { 0 } else { count }).step_by(step as usize) {
        // It starts as zero, so that it reads the same whether MPI writes 32 bits of it or 64.
        let mut advance = 0i64;
        // SAFETY: the piece lies within both of the program's buffers, and its position is our own variable.
        let mut piece = unsafe { job.plain_copy() };
        let raw = piece.raw_mut();
        raw.set_word(side.buffer, job.word(side.buffer).wrapping_add_signed(first * extent));
        raw.set_word(side.count, step.min(count - first) as u64);
        raw.set_word(Role::PackedBuffer, job.word(Role::PackedBuffer).wrapping_add_signed(position));
        raw.set_word(
            Role::PackedSize,
            (room - position).min(if is_external { i64::MAX } else { i32::MAX.into() }) as u64,
        );
        raw.set_word(Role::PackedPosition, Address::of_output(&mut advance).0 as u64);
        job.submit(piece)?;
        position += advance;
    }
    job.write_output(Role::PackedPosition, position)
}

/// The packed size of one element, as MPI gives it, times the count.
pub fn pack_size(job: &mut Job) -> Outcome {
    let (count, size) = (job.int(Role::SendCount), size(job.datatype(Role::Datatype)));
    if count <= job.threshold && times(count, size)? <= job.threshold {
        return job.pass();
    }
    // It starts as zero, so that it reads the same whether MPI writes 32 bits of it or 64.
    let mut packed_element = 0i64;
    if job.function() == F::PACK_SIZE && size > i32::MAX.into() {
        packed_element = size;
    } else {
        // SAFETY: the only count that the call points to becomes our own variable.
        let mut one = unsafe { job.plain_copy() };
        one.raw_mut().set_word(Role::SendCount, 1);
        one.raw_mut().set_word(Role::PackedSize, Address::of_output(&mut packed_element).0 as u64);
        job.submit(one)?;
    }
    job.write_output(Role::PackedSize, times(count, packed_element)?)
}
