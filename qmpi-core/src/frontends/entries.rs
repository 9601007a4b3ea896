//! The table of entries: for each C name, the code that packs its arguments into a call.

use crate::arch::{self, Caller, Entries, Upcalls};
use crate::names::Form;
use qmpi_model::Function;
use std::marker::PhantomData;

struct EntryTable<U>(PhantomData<U>);

macro_rules! entries {
    ($function:ident $large:literal) => {
        Some(Entries([
            arch::entry::<U, { Function::$function.0 }, $large, { Caller::Program as u8 }>,
            arch::entry::<U, { Function::$function.0 }, $large, { Caller::Binding as u8 }>,
            arch::entry::<U, { Function::$function.0 }, $large, { Caller::Tool as u8 }>,
        ]))
    };
    ($function:ident []) => {
        None
    };
    ($function:ident [$large:ident]) => {
        entries!($function true)
    };
}

macro_rules! exports {
    ($($function:ident $plain:ident $large:tt $classic:tt $modern:tt)*) => {
        impl<U: Upcalls> EntryTable<U> {
            const BY_FORM: &[Option<Entries>] = &[$(entries!($function false), entries!($function $large)),*];
        }
    };
}

include!("../generated/exports.rs");

/// Where this kind of caller's calls to a form enter.
#[inline(never)]
pub fn entry_address<U: Upcalls>(form: Form, caller: Caller) -> usize {
    EntryTable::<U>::BY_FORM[form.index()].expect("each form that exists has entries").address(form.function(), caller)
}
