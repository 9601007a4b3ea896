//! A datatype's sequence of basic types, as text that ranks can compare: `MPI_INT:8 MPI_DOUBLE:8`, in bytes.
//!
//! A message repeats the sequence, so only a struct adds anything to that of its parts.

use qmpi_records::Writer;
use qmpi_sdk::handles::{Key, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Function, Handle, Kind, Result, args, raw};

/// A longer sequence is not compared.
const MAX_RUNS: usize = 64;

type Runs = Vec<(String, i64)>;

pub struct Signatures {
    pub writer: &'static Writer,
    /// Caches the text's id on the datatype.
    key: Key,
}

struct Cache;
impl Watcher for Cache {}

pub fn out<T>(place: &mut T) -> Address {
    Address::of(std::ptr::from_mut(place))
}

/// A predefined type's name; `None` for one that matches anything, or is a pair.
unsafe fn basic(datatype: Handle) -> Option<Runs> {
    let (mut name, mut length) = ([0u8; 256], 0i32);
    // SAFETY: the buffer is longer than any MPI's names, and the datatype is live.
    let size = unsafe {
        mpi::call(args::TypeGetName { datatype, type_name: out(&mut name), resultlen: out(&mut length) }).ok()?;
        raw::qmpi_type_size(datatype)
    };
    let name = std::str::from_utf8(&name[..length as usize]).ok()?;
    let pairs = ["MPI_FLOAT_INT", "MPI_DOUBLE_INT", "MPI_LONG_INT", "MPI_SHORT_INT", "MPI_LONG_DOUBLE_INT"];
    let is_compared = name.starts_with("MPI_")
        && !name.starts_with("MPI_2")
        && !["MPI_BYTE", "MPI_PACKED"].contains(&name)
        && !pairs.contains(&name);
    is_compared.then(|| vec![(name.into(), size)])
}

/// A derived type's parts, which the caller frees, and for a struct their block lengths.
unsafe fn contents(datatype: Handle) -> Option<(Vec<Handle>, Option<Vec<i64>>)> {
    let (mut counts, mut combiner, large) = ([0i64; 4], 0i32, mpi::has(Function::TYPE_GET_CONTENTS_C, false));
    let [num_integers, num_addresses, num_large_counts, num_datatypes] = counts.each_mut().map(out);
    let combiner_out = out(&mut combiner);
    // SAFETY: the datatype is live, and each array has the length that the envelope gives.
    unsafe {
        match large {
            true => mpi::call(args::TypeGetEnvelopeC {
                datatype,
                num_integers,
                num_addresses,
                num_large_counts,
                num_datatypes,
                combiner: combiner_out,
            }),
            false => mpi::call(args::TypeGetEnvelope {
                datatype,
                num_integers,
                num_addresses,
                num_datatypes,
                combiner: combiner_out,
            }),
        }
        .ok()?;
        let [max_integers, max_addresses, max_large_counts, max_datatypes] = counts;
        let mut integers = vec![0i32; max_integers as usize + 1];
        let [mut addresses, mut larges, mut types] =
            [max_addresses, max_large_counts, max_datatypes].map(|n| vec![0i64; n as usize + 1]);
        let [array_of_addresses, array_of_large_counts, array_of_datatypes] =
            [&mut addresses, &mut larges, &mut types].map(|v| out(&mut v[0]));
        let array_of_integers = out(&mut integers[0]);
        let plain = args::TypeGetContents {
            datatype,
            max_integers,
            max_addresses,
            max_datatypes,
            array_of_integers,
            array_of_addresses,
            array_of_datatypes,
        };
        match large {
            true => mpi::call(args::TypeGetContentsC {
                datatype,
                max_integers,
                max_addresses,
                max_large_counts,
                max_datatypes,
                array_of_integers,
                array_of_addresses,
                array_of_large_counts,
                array_of_datatypes,
            }),
            false => mpi::call(plain),
        }
        .ok()?;
        // The handles' width depends on the MPI, so they are read as a call's argument.
        let parts = qmpi_sdk::Call::new(plain).values(6).map(|word| Handle(word as u64)).collect();
        let lengths =
            if max_large_counts > 0 { larges[1..].to_vec() } else { integers[1..].iter().map(|&n| n.into()).collect() };
        Some((parts, (mpi::constant(c"MPI_COMBINER_STRUCT") == Some(combiner.into())).then_some(lengths)))
    }
}

/// Appends `bytes` of a repeating sequence.
fn extend(runs: &mut Runs, part: &Runs, mut bytes: i64) -> Option<()> {
    for (name, size) in part.iter().cycle() {
        let size = if part.len() == 1 { bytes } else { bytes.min(*size) };
        match runs.last_mut() {
            _ if size <= 0 => break,
            Some((last, sum)) if last == name => *sum += size,
            _ => runs.push((name.clone(), size)),
        }
        bytes -= size;
        (runs.len() <= MAX_RUNS).then_some(())?;
    }
    Some(())
}

/// # Safety
/// The datatype is live.
unsafe fn flatten(datatype: Handle) -> Option<Runs> {
    // SAFETY: the caller's promise; the parts are ours until we free them.
    unsafe {
        match mpi::origin(Kind::Type, datatype) {
            Origin::Null => return None,
            Origin::Predefined => return basic(datatype),
            Origin::User => {}
        }
        let (parts, lengths) = contents(datatype)?;
        let runs = match lengths {
            None => parts.first().and_then(|&part| flatten(part)),
            Some(lengths) => parts.iter().zip(lengths).try_fold(Runs::new(), |mut runs, (&part, length)| {
                let bytes = length.saturating_mul(raw::qmpi_type_size(part));
                (bytes == 0 || extend(&mut runs, &flatten(part)?, bytes).is_some()).then_some(runs)
            }),
        };
        for mut part in parts.into_iter().filter(|&part| mpi::origin(Kind::Type, part) == Origin::User) {
            mpi::call(args::TypeFree { datatype: out(&mut part) }).ok()?;
        }
        runs
    }
}

impl Signatures {
    pub fn new(writer: &'static Writer) -> Result<Signatures> {
        Ok(Signatures { writer, key: Key::new(&Cache)? })
    }

    /// The id of the text for a datatype that the program is passing to MPI; 0 if it is not to be compared.
    pub fn of(&self, datatype: u64) -> u64 {
        let mut datatype = Handle(datatype);
        let Ok(cached) = self.key.get(Kind::Type, datatype) else { return 0 };
        cached.unwrap_or_else(|| {
            // SAFETY: MPI gets this datatype too.
            let runs = unsafe { flatten(datatype) }.filter(|runs| !runs.is_empty());
            let text = runs
                .map(|runs| runs.iter().map(|(name, bytes)| format!("{name}:{bytes}")).collect::<Vec<_>>().join(" "));
            let id = text.map_or(0, |text| self.writer.text(text) as usize);
            self.key.set(Kind::Type, &mut datatype, id).map_or(0, |()| id)
        }) as u64
    }
}
