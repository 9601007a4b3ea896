//! The functions that have a twin with 64-bit results, and those whose results we can work out.

use crate::job::{Job, Outcome};
use crate::types::size;
use qmpi_sdk::{Address, Call, Function as F, Role, args, mpi};

/// Writes an `MPI_Count` through one of the program's outputs, unless that is null.
///
/// # Safety
/// The address is an output of a `_c` form that is an `MPI_Count`.
unsafe fn write_count(output: Address, value: i64) -> Option<()> {
    // SAFETY: the program has left room for an `MPI_Count` there.
    *unsafe { (output.0 as *mut i64).as_mut() }? = value;
    Some(())
}

fn call_twin(job: &mut Job, twin: F) -> Outcome {
    // SAFETY: the twin takes the arguments of the `_c` form as they are.
    let mut call = unsafe { job.plain_copy() };
    call.raw_mut().function = twin;
    job.submit(call)
}

/// `None` leaves a bad argument to MPI.
fn get_count(job: &Job) -> Option<()> {
    let (size, bytes) = (size(job.datatype(Role::Datatype)), job.call().status(0)?.bytes);
    let count = if bytes.checked_rem(size)? == 0 { bytes / size } else { mpi::constant(c"MPI_UNDEFINED")? };
    // SAFETY: `count` is the result of `MPI_Get_count_c`.
    unsafe { write_count(job.call().args::<args::GetCount>()?.count, count) }
}

fn get_envelope(job: &mut Job, large: args::TypeGetEnvelopeC) -> Outcome {
    let [mut integers, mut addresses, mut datatypes] = [0i32; 3];
    let plain = args::TypeGetEnvelope {
        datatype: large.datatype,
        num_integers: Address::of_output(&mut integers),
        num_addresses: Address::of_output(&mut addresses),
        num_datatypes: Address::of_output(&mut datatypes),
        combiner: large.combiner,
    };
    // SAFETY: the plain form gets the program's datatype and combiner, and three ints of ours. The program's four
    // counts are `MPI_Count`s.
    unsafe {
        job.submit(Call::new(plain))?;
        write_count(large.num_integers, integers.into());
        write_count(large.num_addresses, addresses.into());
        write_count(large.num_large_counts, 0);
        write_count(large.num_datatypes, datatypes.into());
    }
    Ok(())
}

fn get_contents(job: &mut Job, large: args::TypeGetContentsC) -> Outcome {
    let room = |room: i64| room.min(i32::MAX.into());
    let plain = args::TypeGetContents {
        datatype: large.datatype,
        max_integers: room(large.max_integers),
        max_addresses: room(large.max_addresses),
        max_datatypes: room(large.max_datatypes),
        array_of_integers: large.array_of_integers,
        array_of_addresses: large.array_of_addresses,
        array_of_datatypes: large.array_of_datatypes,
    };
    // SAFETY: the arrays are the program's, and have at least that much room.
    job.submit(unsafe { Call::new(plain) })
}

/// `None` if the function is none of these.
pub fn convert(job: &mut Job) -> Option<Outcome> {
    Some(match job.function() {
        F::GET_COUNT => Ok(get_count(job)?),
        F::TYPE_GET_ENVELOPE_C => get_envelope(job, *job.call().args()?),
        F::TYPE_GET_CONTENTS_C => get_contents(job, *job.call().args()?),
        F::TYPE_SIZE => call_twin(job, F::TYPE_SIZE_X),
        F::GET_ELEMENTS => call_twin(job, F::GET_ELEMENTS_X),
        F::STATUS_SET_ELEMENTS => call_twin(job, F::STATUS_SET_ELEMENTS_X),
        _ => return None,
    })
}
