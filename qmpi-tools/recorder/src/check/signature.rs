//! A datatype's sequence of basic types, as text that ranks can compare: `MPI_INT:8 MPI_DOUBLE:8`, in bytes.
//!
//! A message repeats the sequence, so only a struct adds anything to that of its parts.

use qmpi_records::Writer;
use qmpi_sdk::handles::{Key, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Call, Function, Handle, Kind, Result, Role, args, raw};

/// A longer sequence is not compared.
const MAX_RUNS: usize = 64;

/// Bytes of one basic type that follow each other.
#[derive(Clone, Debug, PartialEq)]
struct Run {
    name: String,
    bytes: i64,
}

pub struct Signatures {
    pub writer: &'static Writer,
    /// Caches the text's id on the datatype.
    key: Key,
}

struct Cache;
impl Watcher for Cache {}

/// A predefined type's one run. There is none for a type that matches anything, or is a pair.
///
/// # Safety
/// The datatype is live.
unsafe fn basic(datatype: Handle) -> Option<Run> {
    let (mut name, mut length) = ([0u8; 256], 0i32);
    let (type_name, resultlen) = (Address::of_output(&mut name), Address::of_output(&mut length));
    // SAFETY: the buffer is longer than any MPI's names, and the datatype is live.
    let bytes = unsafe {
        mpi::call(args::TypeGetName { datatype, type_name, resultlen }).ok()?;
        raw::qmpi_type_size(datatype)
    };
    let name = std::str::from_utf8(&name[..length as usize]).ok()?;
    let is_pair = name.starts_with("MPI_2")
        || ["MPI_FLOAT_INT", "MPI_DOUBLE_INT", "MPI_LONG_INT", "MPI_SHORT_INT", "MPI_LONG_DOUBLE_INT"].contains(&name);
    let is_compared = name.starts_with("MPI_") && !is_pair && !["MPI_BYTE", "MPI_PACKED"].contains(&name);
    is_compared.then(|| Run { name: name.into(), bytes })
}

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
struct Contents {
    /// Those that are not predefined have to be freed.
    parts: Vec<Handle>,
    /// For a struct, each part's block length.
    lengths: Option<Vec<i64>>,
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
unsafe fn contents(datatype: Handle) -> Option<Contents> {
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
    // A struct's numbers begin with its count of blocks.
    let numbers = if max_large_counts > 0 { large_counts } else { integers.into_iter().map(i64::from).collect() };
    let is_struct = mpi::constant(c"MPI_COMBINER_STRUCT") == Some(combiner.into());
    Some(Contents { parts, lengths: is_struct.then(|| numbers[1..].to_vec()) })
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

/// # Safety
/// The parts are live.
unsafe fn flatten_contents(Contents { parts, lengths }: &Contents) -> Option<Vec<Run>> {
    // SAFETY: each datatype that is asked about is one of the parts.
    unsafe {
        let Some(lengths) = lengths else { return flatten(*parts.first()?) };
        let mut runs = Vec::new();
        for (&part, length) in parts.iter().zip(lengths) {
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
    // SAFETY: a datatype that is not null is live, and its parts are ours until we free them.
    unsafe {
        match mpi::origin(Kind::Type, datatype) {
            Origin::Null => None,
            Origin::Predefined => Some(vec![basic(datatype)?]),
            Origin::User => {
                let contents = contents(datatype)?;
                let runs = flatten_contents(&contents);
                for mut part in contents.parts.into_iter().filter(|&part| mpi::origin(Kind::Type, part) == Origin::User)
                {
                    mpi::call(args::TypeFree { datatype: Address::of_output(&mut part) }).ok()?;
                }
                runs
            }
        }
    }
}

impl Signatures {
    pub fn new(writer: &'static Writer) -> Result<Signatures> {
        Ok(Signatures { writer, key: Key::new(&Cache)? })
    }

    /// The id of the text for a datatype that the program is passing to MPI, or 0 if it is not to be compared.
    pub fn of(&self, mut datatype: Handle) -> u64 {
        match self.key.get(Kind::Type, datatype) {
            Ok(Some(id)) => return id as u64,
            Ok(None) => {}
            Err(_) => return 0,
        }
        // SAFETY: the program is about to pass the datatype to MPI.
        let runs = unsafe { flatten(datatype) }.unwrap_or_default();
        let words: Vec<String> = runs.iter().map(|run| format!("{}:{}", run.name, run.bytes)).collect();
        let id = if words.is_empty() { 0 } else { self.writer.text(words.join(" ")) };
        self.key.set(Kind::Type, &mut datatype, id as usize).map_or(0, |()| id)
    }
}

#[test]
fn a_repeated_struct_joins_its_ends_and_stops_at_the_given_bytes() {
    let run = |name: &str, bytes| Run { name: name.into(), bytes };
    let mut runs = vec![run("int", 4)];
    extend(&mut runs, &[run("int", 4), run("double", 8)], 16).unwrap();
    assert_eq!(runs, [run("int", 8), run("double", 8), run("int", 4)]);
}
