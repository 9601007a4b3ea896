//! The exported MPI names, and the code made for each from the function table.

use crate::arch::{self, Code};
use crate::forward::terminal;
use qmpi_sdk::{Function, Traits, raw};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// One C name: twice the function's number, plus one for the `_c` form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form(pub usize);

impl Form {
    pub const COUNT: usize = 2 * Function::COUNT;

    #[inline]
    pub const fn new(function: Function, large: bool) -> Form {
        Form(2 * function.0 as usize + large as usize)
    }

    pub const fn function(self) -> Function {
        Function((self.0 / 2) as u16)
    }

    pub const fn large(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn exists(self) -> bool {
        self.0 < Self::COUNT && (!self.large() || self.function().is(Traits::LARGE_FORM))
    }

    pub fn all() -> impl Iterator<Item = Form> {
        (0..Self::COUNT).map(Form).filter(|form| form.exists())
    }

    pub fn name(self) -> &'static str {
        Symbol(self.0).name()
    }

    /// The code that packs this form's arguments, for one of the `arch::FROM_*` callers.
    pub fn entry(self, from: u8) -> usize {
        let offset = arch::entry_offset(self.function(), self.large());
        ENTRIES[self.0 / 2][self.0 % 2].map_or(0, |entries| entries[usize::from(from)] as usize + offset)
    }
}

/// One exported name: the forms, then the Fortran names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol(pub usize);

pub const FORTRAN_COUNT: usize = FORTRAN.len();

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| ALL_NAMES.split(' ').collect());

impl Symbol {
    pub const COUNT: usize = Form::COUNT + FORTRAN_COUNT;

    pub fn named(name: &[u8]) -> Option<Symbol> {
        static INDEX: LazyLock<FxHashMap<&[u8], usize>> =
            LazyLock::new(|| NAMES.iter().enumerate().map(|(index, name)| (name.as_bytes(), index)).collect());
        name.get(..4)?.eq_ignore_ascii_case(b"mpi_").then(|| INDEX.get(name).copied().map(Symbol))?
    }

    pub fn name(self) -> &'static str {
        NAMES[self.0]
    }

    pub fn form(self) -> Option<Form> {
        (self.0 < Form::COUNT).then_some(Form(self.0))
    }

    /// The function and the binding of a Fortran name.
    pub fn fortran(self) -> Option<(Function, u8)> {
        FORTRAN.get(self.0.checked_sub(Form::COUNT)?).copied()
    }

    pub fn stub(self) -> usize {
        crate::loader::own_definition(self.name())
    }
}

/// Whether Fortran programs can call the function. The conversions of handles, which bindings use, are for C alone.
pub fn has_fortran_name(function: Function) -> bool {
    FORTRAN.binary_search_by_key(&function.0, |(function, _)| function.0).is_ok()
}

/// The last link's callback for a function.
pub fn terminal_of(function: Function) -> raw::Callback {
    TERMINALS[usize::from(function.0)]
}

macro_rules! entries {
    ($function:ident $large:literal) => {
        Some([
            arch::entry::<{ Function::$function.0 }, $large, { arch::FROM_PROGRAM }>,
            arch::entry::<{ Function::$function.0 }, $large, { arch::FROM_BINDING }>,
            arch::entry::<{ Function::$function.0 }, $large, { arch::FROM_TOOL }>,
        ])
    };
    ($function:ident []) => { None };
    ($function:ident [$large:ident]) => { entries!($function true) };
}

macro_rules! exports {
    ($($function:ident $plain:ident [$($large:ident)?] [$($classic:ident)*] [$($modern:ident)*])*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum FortranName { $($($classic,)* $($modern,)*)* }

        // One string, because a table of them would cost every process thousands of relocations.
        const ALL_NAMES: &str = concat!(
            $(stringify!($plain), " ", $(stringify!($large),)? " ",)*
            $($(stringify!($classic), " ",)* $(stringify!($modern), " ",)*)*
        );

        const FORTRAN: &[(Function, u8)] = &[$(
            $({ let _ = FortranName::$classic; (Function::$function, raw::BINDING_FORTRAN as u8) },)*
            $({ let _ = FortranName::$modern; (Function::$function, raw::BINDING_F08 as u8) },)*
        )*];

        static ENTRIES: [[Option<[Code; 3]>; 2]; Function::COUNT] =
            [$([entries!($function false), entries!($function [$($large)?])]),*];

        static TERMINALS: [raw::Callback; Function::COUNT] = [$(terminal::<{ Function::$function.0 }>),*];

        $(
            arch::stub!($plain, Form::new(Function::$function, false).0);
            $(arch::stub!($large, Form::new(Function::$function, true).0);)?
            $(arch::stub!($classic, Form::COUNT + FortranName::$classic as usize);)*
            $(arch::stub!($modern, Form::COUNT + FortranName::$modern as usize);)*
        )*
    };
}

include!("generated/exports.rs");
