//! Asks MPI how a derived datatype was made.

use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Call, Function, Handle, Kind, Role, args};
use std::ffi::CStr;

/// How a derived type was made. Each count starts as zero, so it reads the same whether MPI writes 32 bits or 64.
#[derive(Default)]
struct Envelope {
    integers: i64,
    addresses: i64,
    large_counts: i64,
    datatypes: i64,
    combiner: i32,
}

/// What a derived type is made of.
pub struct Contents {
    pub combiner: i64,
    /// The constructor's integers and addresses, in the order of its arguments; for a subarray, with the order second.
    pub numbers: Vec<i64>,
    pub parts: Vec<Handle>,
}

/// The plain forms are errors for a datatype that was made with large counts, so they serve only where MPI has no other.
fn has_large_forms() -> bool {
    mpi::has(Function::TYPE_GET_CONTENTS_C, false)
}

/// # Safety
/// The datatype is live.
unsafe fn envelope(datatype: Handle) -> Option<Envelope> {
    let mut envelope = Envelope::default();
    let Envelope { integers, addresses, large_counts, datatypes, combiner } = &mut envelope;
    let [num_integers, num_addresses, num_large_counts, num_datatypes] =
        [integers, addresses, large_counts, datatypes].map(Address::of_output);
    let combiner = Address::of_output(combiner);
    // SAFETY: the datatype is live, and each output is a field of ours.
    let outcome = unsafe {
        if has_large_forms() {
            mpi::call(args::TypeGetEnvelopeC {
                datatype,
                num_integers,
                num_addresses,
                num_large_counts,
                num_datatypes,
                combiner,
            })
        } else {
            mpi::call(args::TypeGetEnvelope { datatype, num_integers, num_addresses, num_datatypes, combiner })
        }
    };
    outcome.ok().map(|()| envelope)
}

/// # Safety
/// The datatype is live and derived.
pub unsafe fn contents(datatype: Handle) -> Option<Contents> {
    // SAFETY: the datatype is live.
    let envelope = unsafe { envelope(datatype) }?;
    let Envelope {
        integers: max_integers,
        addresses: max_addresses,
        large_counts: max_large_counts,
        datatypes: max_datatypes,
        combiner,
    } = envelope;
    let mut integers = vec![0i32; max_integers as usize + 1];
    let [mut addresses, mut large_counts, mut datatypes] =
        [max_addresses, max_large_counts, max_datatypes].map(|count| vec![0i64; count as usize + 1]);
    let array_of_integers = Address::of_output(&mut integers[..]);
    let [array_of_addresses, array_of_large_counts, array_of_datatypes] =
        [&mut addresses[..], &mut large_counts[..], &mut datatypes[..]].map(Address::of_output);
    let plain = args::TypeGetContents {
        datatype,
        max_integers,
        max_addresses,
        max_datatypes,
        array_of_integers,
        array_of_addresses,
        array_of_datatypes,
    };
    let large = args::TypeGetContentsC {
        datatype,
        max_integers,
        max_addresses,
        max_large_counts,
        max_datatypes,
        array_of_integers,
        array_of_addresses,
        array_of_large_counts,
        array_of_datatypes,
    };
    // SAFETY: each array has the length that the envelope gives. The handles' width depends on the MPI, so they are
    // read as a call's argument.
    let parts = unsafe {
        if has_large_forms() { mpi::call(large) } else { mpi::call(plain) }.ok()?;
        Call::new(plain).values_of(Role::NewDatatype).map(|word| Handle(word as u64)).collect()
    };
    let mut numbers = Vec::from_iter(integers[..max_integers as usize].iter().copied().map(i64::from));
    numbers.extend(addresses[..max_addresses as usize].iter().chain(&large_counts[..max_large_counts as usize]));
    let contents = |numbers| Some(Contents { combiner: combiner.into(), numbers, parts });
    if max_large_counts == 0 && mpi::constant(c"MPI_COMBINER_SUBARRAY") == Some(combiner.into()) {
        numbers.get_mut(1..)?.rotate_right(1);
    }
    contents(numbers)
}

impl Contents {
    pub fn is(&self, combiner: &CStr) -> bool {
        mpi::constant(combiner) == Some(self.combiner)
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        for part in &mut self.parts {
            // SAFETY: the parts that are not predefined are ours to free. Should that fail, MPI has said so itself.
            unsafe {
                if mpi::origin(Kind::Type, *part) == Origin::User {
                    let _ = mpi::call(args::TypeFree { datatype: Address::of_output(part) });
                }
            }
        }
    }
}
