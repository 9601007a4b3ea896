//! Datatype constructors whose counts do not fit.

use crate::job::{Fault, Job, Outcome};
use crate::types::{block, bounds, resized, strided, structure, times};
use qmpi_sdk::{Function as F, Handle, mpi};

unsafe fn subarray(job: &mut Job, oldtype: Handle) -> Outcome<Handle> {
    let mut dimensions: Vec<_> = job.array(1).into_iter().zip(job.array(2)).zip(job.array(3)).collect();
    if Some(job.int(4)) == mpi::constant(c"MPI_ORDER_C") {
        dimensions.reverse();
    }
    // SAFETY: see the crate's documentation.
    unsafe {
        let (mut datatype, mut stride, mut offset) = (oldtype, bounds(oldtype)?.1, 0);
        for ((size, subsize), start) in dimensions {
            if subsize < 1 || start < 0 || subsize > size.saturating_sub(start) {
                return Err(Fault::Ours(c"MPI_ERR_ARG"));
            }
            datatype = strided(job, subsize, stride, datatype)?;
            offset += times(start, stride)?;
            stride = times(stride, size)?;
        }
        let placed = structure(job, &[(1, offset, datatype)])?;
        resized(job, placed, (0, stride))
    }
}

pub unsafe fn convert(job: &mut Job) -> Outcome {
    let function = job.call.function();
    let last = function.parameters().len() - 1;
    let old = job.handle(last - 1);
    // SAFETY: see the crate's documentation.
    unsafe {
        let in_elements = [F::TYPE_VECTOR, F::TYPE_INDEXED, F::TYPE_CREATE_INDEXED_BLOCK].contains(&function);
        let unit = if in_elements { bounds(old)?.1 } else { 1 };
        let made = match function {
            F::TYPE_CONTIGUOUS => block(job, job.int(0), old)?,
            F::TYPE_VECTOR | F::TYPE_CREATE_HVECTOR => {
                let row = block(job, job.int(1), old)?;
                strided(job, job.int(0), times(job.int(2), unit)?, row)?
            }
            F::TYPE_CREATE_SUBARRAY => subarray(job, old)?,
            F::TYPE_CREATE_DARRAY => return job.pass(),
            _ => {
                // The block length, and the datatype, may each be one for all.
                let (lengths, types) = (job.array(1).into_iter().cycle(), job.array(3).into_iter().cycle());
                let blocks = job
                    .array(2)
                    .into_iter()
                    .zip(lengths)
                    .zip(types)
                    .map(|((at, n), t)| Ok((n, times(at, unit)?, Handle(t as u64))));
                structure(job, &blocks.collect::<Outcome<Vec<_>>>()?)?
            }
        };
        job.call.write(last, made.0 as i64).map_err(|_| Fault::Ours(c"MPI_ERR_ARG"))?;
        job.scratch.types.retain(|&datatype| datatype != made);
    }
    Ok(())
}
