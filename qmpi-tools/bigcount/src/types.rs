//! Derived types that stand for more elements than an `int` can count. Each is committed, and goes into the scratch.

use crate::job::{Fault, Job, Outcome, TOO_LARGE};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::table::Args;
use qmpi_sdk::{Address, Call, Handle, Kind, args};

/// Larger pieces overflow inside some MPIs.
pub const PIECE: i64 = 1 << 30;

pub fn out<T>(place: &mut T) -> Address {
    Address::of(std::ptr::from_mut(place))
}

pub fn times(a: i64, b: i64) -> Outcome<i64> {
    a.checked_mul(b).ok_or(TOO_LARGE)
}

/// The lower bound and the extent.
pub unsafe fn bounds(datatype: Handle) -> Outcome<(i64, i64)> {
    let (mut lb, mut extent) = (0, 0);
    // SAFETY: the datatype is the program's, or ours. A null one is the call's error, not that of our question.
    unsafe {
        if mpi::origin(Kind::Type, datatype) == Origin::Null {
            return Err(Fault::Ours(c"MPI_ERR_TYPE"));
        }
        mpi::call(args::TypeGetExtent { datatype, lb: out(&mut lb), extent: out(&mut extent) })?;
    }
    Ok((lb, extent))
}

unsafe fn make<A: Args>(job: &mut Job, constructor: impl FnOnce(Address) -> A) -> Outcome<Handle> {
    let mut datatype = Handle(0);
    // SAFETY: the caller has made valid arguments.
    unsafe {
        mpi::call(constructor(out(&mut datatype)))?;
        job.scratch.types.push(datatype);
        mpi::call(args::TypeCommit { datatype: out(&mut datatype) })?;
    }
    Ok(datatype)
}

/// An array of handles, whose width depends on the MPI.
pub fn handle_array(job: &mut Job, handles: &[Handle]) -> u64 {
    let address = job.scratch.keep(vec![0u64; handles.len()]);
    // SAFETY: the array has room at any width, and only this argument of the call is used.
    unsafe {
        let array_of_types = Address(address as usize);
        let (count, none) = (handles.len() as i64, Address(0));
        let mut call = Call::new(args::TypeCreateStruct {
            count,
            array_of_blocklengths: none,
            array_of_displacements: none,
            array_of_types,
            newtype: none,
        });
        (0..)
            .zip(handles)
            .for_each(|(i, handle)| _ = qmpi_sdk::raw::qmpi_arg_set(call.raw_mut(), 3, i, handle.0 as i64));
    }
    address
}

/// Blocks of any length at byte displacements.
pub unsafe fn structure(job: &mut Job, blocks: &[(i64, i64, Handle)]) -> Outcome<Handle> {
    let (mut lengths, mut types) = (Vec::new(), Vec::new());
    // SAFETY: the datatypes are live, and the arrays have that length.
    unsafe {
        for &(length, _, datatype) in blocks {
            let (length, datatype) =
                if length > job.threshold { (1, block(job, length, datatype)?) } else { (length, datatype) };
            lengths.push(i32::try_from(length).map_err(|_| TOO_LARGE)?);
            types.push(datatype);
        }
        let count = i32::try_from(blocks.len()).map_err(|_| TOO_LARGE)?.into();
        let arrays = [
            job.scratch.keep(lengths),
            job.scratch.keep(blocks.iter().map(|block| block.1).collect()),
            handle_array(job, &types),
        ];
        let [array_of_blocklengths, array_of_displacements, array_of_types] =
            arrays.map(|address| Address(address as usize));
        make(job, |newtype| args::TypeCreateStruct {
            count,
            array_of_blocklengths,
            array_of_displacements,
            array_of_types,
            newtype,
        })
    }
}

/// The type with these bounds. A struct may have padded its extent.
pub unsafe fn resized(job: &mut Job, oldtype: Handle, (lb, extent): (i64, i64)) -> Outcome<Handle> {
    // SAFETY: the datatype is live.
    unsafe { make(job, |newtype| args::TypeCreateResized { oldtype, lb, extent, newtype }) }
}

/// `count` elements, `stride` bytes apart.
pub unsafe fn strided(job: &mut Job, count: i64, stride: i64, oldtype: Handle) -> Outcome<Handle> {
    let piece = job.threshold.min(PIECE);
    // SAFETY: the datatype is live.
    unsafe {
        let (lb, extent) = bounds(oldtype)?;
        if count < 0 {
            return Err(TOO_LARGE);
        } else if count <= piece && stride == extent {
            return make(job, |newtype| args::TypeContiguous { count, oldtype, newtype });
        } else if count <= piece {
            return make(job, |newtype| args::TypeCreateHvector { count, blocklength: 1, stride, oldtype, newtype });
        }
        let (reach, whole) = (times(count - 1, stride)?, count / piece);
        let one = strided(job, piece, stride, oldtype)?;
        let mut all = strided(job, whole, piece * stride, one)?;
        if count % piece > 0 {
            let rest = strided(job, count % piece, stride, oldtype)?;
            all = structure(job, &[(1, 0, all), (1, whole * piece * stride, rest)])?;
        }
        let expected = (lb + reach.min(0), extent + reach.abs());
        if bounds(all)? == expected { Ok(all) } else { resized(job, all, expected) }
    }
}

/// `count` elements in a row.
pub unsafe fn block(job: &mut Job, count: i64, datatype: Handle) -> Outcome<Handle> {
    // SAFETY: `bounds` checks the datatype.
    unsafe { strided(job, count, bounds(datatype)?.1, datatype) }
}
