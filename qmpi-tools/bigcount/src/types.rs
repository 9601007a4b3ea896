//! Derived types that stand for more elements than an `int` can count. Each is committed, and goes into the scratch.

use crate::job::{Datatype, Fault, Job, Outcome, TOO_LARGE};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::table::Args;
use qmpi_sdk::{Address, Call, Function, Handle, Kind, Role, args, raw};

/// Larger pieces overflow inside some MPIs.
pub const PIECE: i64 = 1 << 30;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    pub lb: i64,
    pub extent: i64,
}

/// Elements of one datatype that follow each other.
#[derive(Clone, Copy)]
pub struct Block {
    pub count: i64,
    /// In bytes.
    pub displacement: i64,
    pub datatype: Datatype,
}

pub fn times(a: i64, b: i64) -> Outcome<i64> {
    a.checked_mul(b).ok_or(TOO_LARGE)
}

/// The bytes of data in one element, or 0 for a null datatype.
pub fn size(datatype: Datatype) -> i64 {
    // SAFETY: a `Datatype` is null or live.
    unsafe { raw::qmpi_type_size(datatype.handle()) }
}

pub fn bounds(datatype: Datatype) -> Outcome<Bounds> {
    let (datatype, mut bounds) = (datatype.handle(), Bounds::default());
    let (lb, extent) = (Address::of_output(&mut bounds.lb), Address::of_output(&mut bounds.extent));
    // SAFETY: a `Datatype` is null or live. A null one is the call's error, and not that of our question.
    unsafe {
        if mpi::origin(Kind::Type, datatype) == Origin::Null {
            return Err(Fault::Ours(c"MPI_ERR_TYPE"));
        }
        mpi::call(args::TypeGetExtent { datatype, lb, extent })?;
    }
    Ok(bounds)
}

/// # Safety
/// The arguments are valid for a constructor, which writes its new datatype at the address that it is given.
unsafe fn make<A: Args>(job: &mut Job, constructor: impl FnOnce(Address) -> A) -> Outcome<Datatype> {
    let mut handle = Handle(0);
    // SAFETY: the output is our own variable, and holds a new datatype once the constructor has succeeded.
    unsafe {
        mpi::call(constructor(Address::of_output(&mut handle)))?;
        let made = job.scratch.keep_datatype(handle);
        mpi::call(args::TypeCommit { datatype: Address::of_output(&mut handle) })?;
        Ok(made)
    }
}

/// An array of handles in the scratch. Their width depends on the MPI, so they are written as a call's argument.
pub fn handle_array(job: &mut Job, datatypes: &[Datatype]) -> u64 {
    const POSITION: usize = Function::TYPE_CREATE_STRUCT.position(Role::BlockDatatypes).unwrap();
    let address = job.scratch.keep(vec![0u64; datatypes.len()]);
    let holder = args::TypeCreateStruct {
        count: datatypes.len() as i64,
        array_of_blocklengths: Address(0),
        array_of_displacements: Address(0),
        array_of_types: Address(address as usize),
        newtype: Address(0),
    };
    // SAFETY: the array has room at any width, and no other argument of the call is used.
    unsafe {
        let mut holder = Call::new(holder);
        for (element, datatype) in (0..).zip(datatypes) {
            raw::qmpi_arg_set(holder.raw_mut(), POSITION as i32, element, datatype.handle().0 as i64);
        }
    }
    address
}

/// Blocks of any length.
pub fn structure(job: &mut Job, blocks: &[Block]) -> Outcome<Datatype> {
    let (mut lengths, mut datatypes) = (Vec::new(), Vec::new());
    for &Block { count, datatype, .. } in blocks {
        let (length, datatype) =
            if count > job.threshold { (1, contiguous(job, count, datatype)?) } else { (count, datatype) };
        lengths.push(i32::try_from(length).map_err(|_| TOO_LARGE)?);
        datatypes.push(datatype);
    }
    let count = i32::try_from(blocks.len()).map_err(|_| TOO_LARGE)?.into();
    let array_of_blocklengths = Address(job.scratch.keep(lengths) as usize);
    let array_of_displacements =
        Address(job.scratch.keep(blocks.iter().map(|block| block.displacement).collect()) as usize);
    let array_of_types = Address(handle_array(job, &datatypes) as usize);
    // SAFETY: the three arrays have that length, and each `Datatype` is null or live.
    unsafe {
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
pub fn resized(job: &mut Job, datatype: Datatype, Bounds { lb, extent }: Bounds) -> Outcome<Datatype> {
    // SAFETY: a `Datatype` is null or live, and the other arguments are numbers.
    unsafe { make(job, |newtype| args::TypeCreateResized { oldtype: datatype.handle(), lb, extent, newtype }) }
}

/// `count` elements, `stride` bytes apart.
pub fn strided(job: &mut Job, count: i64, stride: i64, element: Datatype) -> Outcome<Datatype> {
    let (piece, Bounds { lb, extent }) = (job.threshold.min(PIECE), bounds(element)?);
    if count < 0 {
        return Err(TOO_LARGE);
    }
    if count <= piece {
        let oldtype = element.handle();
        // SAFETY: the datatype has bounds, so it is live, and the other arguments are numbers.
        return unsafe {
            if stride == extent {
                make(job, |newtype| args::TypeContiguous { count, oldtype, newtype })
            } else {
                make(job, |newtype| args::TypeCreateHvector { count, blocklength: 1, stride, oldtype, newtype })
            }
        };
    }
    let (reach, whole_pieces) = (times(count - 1, stride)?, count / piece);
    let one_piece = strided(job, piece, stride, element)?;
    let mut all = strided(job, whole_pieces, piece * stride, one_piece)?;
    if count % piece > 0 {
        let rest = Block {
            count: 1,
            displacement: whole_pieces * piece * stride,
            datatype: strided(job, count % piece, stride, element)?,
        };
        all = structure(job, &[Block { count: 1, displacement: 0, datatype: all }, rest])?;
    }
    let expected = Bounds { lb: lb + reach.min(0), extent: extent + reach.abs() };
    if bounds(all)? == expected { Ok(all) } else { resized(job, all, expected) }
}

/// `count` elements in a row.
pub fn contiguous(job: &mut Job, count: i64, element: Datatype) -> Outcome<Datatype> {
    strided(job, count, bounds(element)?.extent, element)
}

/// The greatest common divisor, or 1 if all are 0.
pub fn common_factor(numbers: &[i64]) -> i64 {
    let gcd = |mut a: u64, mut b: u64| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    numbers.iter().fold(0, |factor, number| gcd(factor, number.unsigned_abs())).clamp(1, i64::MAX as u64) as i64
}
