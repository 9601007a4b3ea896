//! The MPI names that the library exports, as numbers.

use once_cell::race::OnceBox;
use qmpi_model::{Function, Traits};
use qmpi_sdk::raw;
use rustc_hash::FxHashMap;
use std::ffi::CString;

/// One C name of a function: the plain one, or the large-count one that ends in `_c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form(usize);

impl Form {
    /// The size of a table by form. It has unused entries for the functions that lack a `_c` form.
    pub const COUNT: usize = 2 * Function::COUNT;

    #[inline]
    pub const fn new(function: Function, large: bool) -> Form {
        Form(2 * function.index() + large as usize)
    }

    #[inline]
    pub const fn plain(function: Function) -> Form {
        Form::new(function, false)
    }

    /// The form in which a call was made.
    #[inline]
    pub const fn of(call: &raw::Call) -> Form {
        Form::new(call.function, call.large != 0)
    }

    pub fn at(index: usize) -> Option<Form> {
        Some(Form(index)).filter(|form| index < Self::COUNT && form.exists())
    }

    pub fn all() -> impl Iterator<Item = Form> {
        (0..Self::COUNT).filter_map(Form::at)
    }

    /// The function's one or two forms.
    pub fn all_of(function: Function) -> impl Iterator<Item = Form> {
        [Form::plain(function), Form::new(function, true)].into_iter().filter(|form| form.exists())
    }

    /// Twice the function's number, plus one for the `_c` form.
    #[inline]
    pub const fn index(self) -> usize {
        self.0
    }

    pub const fn function(self) -> Function {
        Function((self.0 / 2) as u16)
    }

    pub const fn is_large(self) -> bool {
        self.0 % 2 == 1
    }

    fn exists(self) -> bool {
        !self.is_large() || self.function().is(Traits::LARGE_FORM)
    }

    /// `MPI_Send_c`.
    pub fn name(self) -> &'static str {
        Symbol::C(self).name()
    }

    /// `PMPI_Send_c`.
    pub fn profiling_name(self) -> String {
        format!("P{}", self.name())
    }
}

/// One linker name of a Fortran routine. Compilers spell each routine in several ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FortranName(usize);

struct FortranRoutine {
    function: Function,
    /// `raw::BINDING_FORTRAN` or `raw::BINDING_F08`.
    binding: u8,
}

impl FortranName {
    pub const COUNT: usize = FORTRAN_ROUTINES.len();

    pub const fn at(index: usize) -> FortranName {
        FortranName(index)
    }

    pub const fn index(self) -> usize {
        self.0
    }

    pub fn name(self) -> &'static str {
        Symbol::Fortran(self).name()
    }

    pub fn function(self) -> Function {
        FORTRAN_ROUTINES[self.0].function
    }

    pub fn binding(self) -> u8 {
        FORTRAN_ROUTINES[self.0].binding
    }

    /// Whether it is the large-count routine of `mpi_f08`.
    pub fn is_large(self) -> bool {
        let has_suffix = ["_large_", "_c_f08_", "_c_f08ts_"].iter().any(|suffix| self.name().ends_with(suffix));
        has_suffix && self.function().is(Traits::LARGE_FORM)
    }

    /// Whether Fortran programs can call the function. The conversions of handles, which bindings use, are for C alone.
    pub fn exists_for(function: Function) -> bool {
        FORTRAN_ROUTINES.binary_search_by_key(&function, |routine| routine.function).is_ok()
    }
}

/// One exported name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    C(Form),
    Fortran(FortranName),
}

struct NameTable {
    by_index: Vec<&'static str>,
    by_name: FxHashMap<&'static [u8], usize>,
}

fn name_table() -> &'static NameTable {
    static TABLE: OnceBox<NameTable> = OnceBox::new();
    TABLE.get_or_init(|| {
        let by_index: Vec<&str> = ALL_NAMES.split(' ').collect();
        let by_name = by_index.iter().enumerate().map(|(index, name)| (name.as_bytes(), index)).collect();
        Box::new(NameTable { by_index, by_name })
    })
}

impl Symbol {
    pub const COUNT: usize = Form::COUNT + FortranName::COUNT;

    pub fn at(index: usize) -> Symbol {
        match index.checked_sub(Form::COUNT) {
            None => Symbol::C(Form(index)),
            Some(index) => Symbol::Fortran(FortranName(index)),
        }
    }

    /// The forms come first, and then the Fortran names.
    pub const fn index(self) -> usize {
        match self {
            Symbol::C(form) => form.0,
            Symbol::Fortran(name) => Form::COUNT + name.0,
        }
    }

    pub fn named(name: &[u8]) -> Option<Symbol> {
        // Most names fail this test, so a process without MPI never builds the table.
        if !name.get(..4)?.eq_ignore_ascii_case(b"mpi_") {
            return None;
        }
        name_table().by_name.get(name).copied().map(Symbol::at)
    }

    pub fn name(self) -> &'static str {
        name_table().by_index[self.index()]
    }

    pub fn form(self) -> Option<Form> {
        match self {
            Symbol::C(form) => Some(form),
            Symbol::Fortran(_) => None,
        }
    }
}

/// The names of a function and of its parameters, as C strings.
pub struct CNames {
    pub function: CString,
    pub parameters: Vec<CString>,
}

pub fn c_names(function: Function) -> &'static CNames {
    static BY_FUNCTION: [OnceBox<CNames>; Function::COUNT] = [const { OnceBox::new() }; Function::COUNT];
    let c_string = |name: &str| CString::new(name).unwrap_or_default();
    BY_FUNCTION[function.index()].get_or_init(|| {
        let parameters = function.parameters().iter().map(|parameter| c_string(parameter.name)).collect();
        Box::new(CNames { function: c_string(function.name()), parameters })
    })
}

macro_rules! exports {
    ($($function:ident $plain:ident [$($large:ident)?] [$($classic:ident)*] [$($modern:ident)*])*) => {
        /// Gives each Fortran name its index at compile time.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        pub enum FortranIndex { $($($classic,)* $($modern,)*)* }

        /// One string, because a table of them would cost every process thousands of relocations.
        const ALL_NAMES: &str = concat!(
            $(stringify!($plain), " ", $(stringify!($large),)? " ",)*
            $($(stringify!($classic), " ",)* $(stringify!($modern), " ",)*)*
        );

        const FORTRAN_ROUTINES: &[FortranRoutine] = &[$(
            $(routine(FortranIndex::$classic, Function::$function, raw::BINDING_FORTRAN),)*
            $(routine(FortranIndex::$modern, Function::$function, raw::BINDING_F08),)*
        )*];
    };
}

/// The first argument only makes the macro above repeat for each name.
const fn routine(_: FortranIndex, function: Function, binding: i32) -> FortranRoutine {
    FortranRoutine { function, binding: binding as u8 }
}

include!("generated/exports.rs");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lead_to_their_function_and_back() {
        assert_eq!(Symbol::named(b"MPI_Send_c"), Some(Symbol::C(Form::new(Function::SEND, true))));
        let Some(Symbol::Fortran(name)) = Symbol::named(b"mpi_bcast_f08_large_") else { panic!("not exported") };
        assert_eq!((name.function(), name.is_large(), name.name()), (Function::BCAST, true, "mpi_bcast_f08_large_"));
        assert_eq!([Symbol::named(b"MPI_Barrier_c"), Symbol::named(b"PMPI_Send")], [None, None]);
    }
}
