//! What `check` knows of each datatype. It is worked out once, and kept as the datatype's attribute.

use super::signature;
use super::typemap::Typemap;
use qmpi_records::Writer;
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Handle, Kind, Result};
use std::sync::OnceLock;

const QUICK_PLACES: usize = 64;

#[derive(Clone)]
pub struct Described {
    /// The text of its signature, or 0 if that is not to be compared.
    pub signature: u64,
    pub map: Typemap,
    /// Only a predefined one has it.
    pub name: Option<String>,
}

pub struct Datatypes {
    writer: &'static Writer,
    key: Key,
    /// Predefined ones, which are found here without a lock.
    quick: [OnceLock<(Handle, Described)>; QUICK_PLACES],
}

struct Owner;

impl Watcher for Owner {
    fn deleted(&self, event: &Event) {
        // SAFETY: the attribute is our box, and this is its end.
        drop(unsafe { Box::from_raw(event.value() as *mut Described) });
    }
}

impl Datatypes {
    pub fn new(writer: &'static Writer) -> Result<Datatypes> {
        Ok(Datatypes { writer, key: Key::new(&Owner)?, quick: std::array::from_fn(|_| OnceLock::new()) })
    }

    #[inline(always)]
    fn quick_place(&self, Handle(word): Handle) -> &OnceLock<(Handle, Described)> {
        &self.quick[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - QUICK_PLACES.ilog2())) as usize]
    }

    /// It answers for most predefined datatypes that have been used before, and for no other.
    #[inline(always)]
    pub fn predefined(&self, datatype: Handle) -> Option<&Described> {
        self.quick_place(datatype).get().filter(|(known, _)| *known == datatype).map(|(_, described)| described)
    }

    #[inline(never)]
    fn look_up(&self, mut datatype: Handle) -> Option<&Described> {
        // Threads that describe one datatype at once would replace each other's attribute.
        static DESCRIBING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        // SAFETY: the attribute is our box, which lives as long as the datatype; the program is passing that to MPI.
        let unbox = |value: usize| unsafe { &*(value as *const Described) };
        let known = |datatype| self.key.get(Kind::Type, datatype).map(|value| value.map(unbox));
        if let Some(described) = known(datatype).ok()? {
            return Some(described);
        }
        // SAFETY: the core takes the handle for a live one, and the program is passing it to MPI.
        let (map, text, name) = unsafe {
            let is_predefined = mpi::origin(Kind::Type, datatype) == Origin::Predefined;
            let name = is_predefined.then(|| signature::name_of(datatype).unwrap_or_default());
            (Typemap::of(datatype)?, signature::text_of(datatype), name)
        };
        let described = Described { signature: if text.is_empty() { 0 } else { self.writer.text(text) }, map, name };
        if described.name.is_some() {
            self.quick_place(datatype).get_or_init(|| (datatype, described.clone()));
        }
        let _alone = DESCRIBING.lock();
        if known(datatype).ok()?.is_none() {
            self.key.set(Kind::Type, &mut datatype, Box::into_raw(Box::new(described)) as usize).ok()?;
        }
        known(datatype).ok()?
    }

    /// For a datatype that the program is passing to MPI. The answer must not be kept beyond the call.
    #[inline(always)]
    pub fn of(&self, datatype: Handle) -> Option<&Described> {
        self.predefined(datatype).or_else(|| self.look_up(datatype))
    }

    #[inline(always)]
    pub fn signature(&self, datatype: Handle) -> u64 {
        self.of(datatype).map_or(0, |described| described.signature)
    }
}
