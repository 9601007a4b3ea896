//! Datatype constructors whose counts do not fit.

use crate::job::{BAD_ARGUMENT, Datatype, Job, Outcome, constant};
use crate::types::{Block, Bounds, bounds, contiguous, resized, strided, structure, times};
use qmpi_sdk::{Function as F, Role};

fn subarray(job: &mut Job, element: Datatype) -> Outcome<Datatype> {
    let [sizes, subsizes, starts] =
        [Role::ArraySizes, Role::SubarraySizes, Role::SubarrayStarts].map(|role| job.array(role));
    let mut dimensions: Vec<_> = sizes.into_iter().zip(subsizes).zip(starts).collect();
    if job.word(Role::ArrayOrder) == constant(c"MPI_ORDER_C") {
        dimensions.reverse();
    }
    let (mut datatype, mut stride, mut displacement) = (element, bounds(element)?.extent, 0);
    for ((size, subsize), start) in dimensions {
        if subsize < 1 || start < 0 || subsize > size.saturating_sub(start) {
            return Err(BAD_ARGUMENT);
        }
        datatype = strided(job, subsize, stride, datatype)?;
        displacement += times(start, stride)?;
        stride = times(stride, size)?;
    }
    let placed = structure(job, &[Block { count: 1, displacement, datatype }])?;
    resized(job, placed, Bounds { lb: 0, extent: stride })
}

/// A constructor with an array of displacements, each of `unit` bytes.
fn indexed(job: &mut Job, unit: i64) -> Outcome<Datatype> {
    // The length, and the datatype, may each be one for all blocks.
    let lengths = job.array(Role::BlockLengths).into_iter().cycle();
    let datatypes = job.datatypes(Role::BlockDatatypes).into_iter().cycle();
    let mut blocks = Vec::new();
    for ((displacement, count), datatype) in job.array(Role::BlockDisplacements).into_iter().zip(lengths).zip(datatypes)
    {
        blocks.push(Block { count, displacement: times(displacement, unit)?, datatype });
    }
    structure(job, &blocks)
}

pub fn convert(job: &mut Job) -> Outcome {
    let (element, count) = (job.datatype(Role::Datatype), job.int(Role::BlockCount));
    let counts_in_elements = matches!(job.function(), F::TYPE_VECTOR | F::TYPE_INDEXED | F::TYPE_CREATE_INDEXED_BLOCK);
    let unit = if counts_in_elements { bounds(element)?.extent } else { 1 };
    let made = match job.function() {
        F::TYPE_CONTIGUOUS => contiguous(job, count, element)?,
        F::TYPE_VECTOR | F::TYPE_CREATE_HVECTOR => {
            let block = contiguous(job, job.int(Role::BlockLengths), element)?;
            strided(job, count, times(job.int(Role::BlockStride), unit)?, block)?
        }
        F::TYPE_CREATE_SUBARRAY => subarray(job, element)?,
        F::TYPE_CREATE_DARRAY => return job.pass(),
        _ => indexed(job, unit)?,
    };
    job.write_output(Role::NewDatatype, made.handle().0 as i64)?;
    job.scratch.types.retain(|&datatype| datatype != made.handle());
    Ok(())
}
