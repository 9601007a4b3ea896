//! A datatype's sequence of basic types, as text that ranks can compare: `MPI_INT:8 MPI_DOUBLE:8`, in bytes.
//!
//! A message repeats the sequence, so only a struct adds anything to that of its parts.

use super::contents::{Contents, contents};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Handle, Kind, args, raw};

/// A longer sequence is not compared.
const MAX_RUNS: usize = 64;

/// Bytes of one basic type that follow each other.
#[derive(Clone, Debug, PartialEq)]
struct Run {
    name: String,
    bytes: i64,
}

/// # Safety
/// The datatype is live.
pub unsafe fn name_of(datatype: Handle) -> Option<String> {
    let (mut name, mut length) = ([0u8; 256], 0i32);
    let (type_name, resultlen) = (Address::of_output(&mut name), Address::of_output(&mut length));
    // SAFETY: the buffer is longer than any MPI's names, and the datatype is live.
    unsafe { mpi::call(args::TypeGetName { datatype, type_name, resultlen }) }.ok()?;
    String::from_utf8(name[..length as usize].into()).ok()
}

/// Whether a predefined type is one of those for `MPI_MAXLOC`.
pub fn is_pair(name: &str) -> bool {
    name.starts_with("MPI_2")
        || ["MPI_FLOAT_INT", "MPI_DOUBLE_INT", "MPI_LONG_INT", "MPI_SHORT_INT", "MPI_LONG_DOUBLE_INT"].contains(&name)
}

/// A predefined type's one run. There is none for a type that matches anything, or is a pair.
///
/// # Safety
/// The datatype is live.
unsafe fn basic(datatype: Handle) -> Option<Run> {
    // SAFETY: the datatype is live.
    let (name, bytes) = unsafe { (name_of(datatype)?, raw::qmpi_type_size(datatype)) };
    let is_compared = name.starts_with("MPI_") && !is_pair(&name) && !["MPI_BYTE", "MPI_PACKED"].contains(&&*name);
    is_compared.then_some(Run { name, bytes })
}

/// Appends `bytes` of a repeating sequence. It returns `None` if the result is too long to compare.
fn extend(runs: &mut Vec<Run>, repeating: &[Run], mut bytes: i64) -> Option<()> {
    for run in repeating.iter().cycle() {
        let taken = if repeating.len() == 1 { bytes } else { bytes.min(run.bytes) };
        if taken <= 0 {
            break;
        }
        match runs.last_mut() {
            Some(last) if last.name == run.name => last.bytes += taken,
            _ => runs.push(Run { name: run.name.clone(), bytes: taken }),
        }
        bytes -= taken;
        if runs.len() > MAX_RUNS {
            return None;
        }
    }
    Some(())
}

fn flatten_contents(contents: &Contents) -> Option<Vec<Run>> {
    // SAFETY: each datatype that is asked about is one of the parts, which live as long as the contents.
    unsafe {
        if !contents.is(c"MPI_COMBINER_STRUCT") {
            return flatten(*contents.parts.first()?);
        }
        let mut runs = Vec::new();
        for (&part, length) in contents.parts.iter().zip(contents.numbers.get(1..)?) {
            let bytes = length.saturating_mul(raw::qmpi_type_size(part));
            if bytes != 0 {
                extend(&mut runs, &flatten(part)?, bytes)?;
            }
        }
        Some(runs)
    }
}

/// # Safety
/// The datatype has not been freed.
unsafe fn flatten(datatype: Handle) -> Option<Vec<Run>> {
    // SAFETY: a datatype that is not null is live.
    unsafe {
        match mpi::origin(Kind::Type, datatype) {
            Origin::Null => None,
            Origin::Predefined => Some(vec![basic(datatype)?]),
            Origin::User => flatten_contents(&contents(datatype)?),
        }
    }
}

/// It is empty if the datatype is not to be compared.
///
/// # Safety
/// The datatype has not been freed.
pub unsafe fn text_of(datatype: Handle) -> String {
    // SAFETY: the caller's.
    let runs = unsafe { flatten(datatype) }.unwrap_or_default();
    Vec::from_iter(runs.iter().map(|run| format!("{}:{}", run.name, run.bytes))).join(" ")
}

#[test]
fn a_repeated_struct_joins_its_ends_and_stops_at_the_given_bytes() {
    let run = |name: &str, bytes| Run { name: name.into(), bytes };
    let mut runs = vec![run("int", 4)];
    extend(&mut runs, &[run("int", 4), run("double", 8)], 16).unwrap();
    assert_eq!(runs, [run("int", 8), run("double", 8), run("int", 4)]);
}
