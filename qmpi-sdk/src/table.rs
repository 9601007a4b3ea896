//! The functions of MPI, with their parameters, as data.

use std::{fmt, ops::BitOr};

/// What a parameter holds. The kinds of handle have the values of `QMPI_KIND_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[non_exhaustive]
pub enum Kind {
    Comm = 1,
    Type,
    Group,
    Op,
    Info,
    Win,
    File,
    Errhandler,
    Session,
    Message,
    Request,
    Int,
    Rank,
    Tag,
    Logical,
    /// An `int` in the plain form and 64 bits in the `_c` form.
    Count,
    /// 64 bits in both forms.
    Long,
    Buffer,
    /// Any other pointer, or an `MPI_T` handle.
    Address,
    String,
    Function,
    Status,
    /// Only as a result.
    Error,
    /// Only as a result.
    Real,
}

impl Kind {
    /// The kinds of handle, in the order of their values.
    pub const HANDLES: [Kind; 11] = {
        use Kind::*;
        [Comm, Type, Group, Op, Info, Win, File, Errhandler, Session, Message, Request]
    };

    pub const fn is_handle(self) -> bool {
        self as u8 <= Kind::Request as u8
    }

    /// Whether C declares it as a 32-bit `int` in this form.
    pub const fn is_narrow(self, large: bool) -> bool {
        matches!(self, Kind::Int | Kind::Rank | Kind::Tag | Kind::Logical) || (matches!(self, Kind::Count) && !large)
    }

    /// The kind of handle with this `QMPI_KIND_*` value.
    pub fn of_handle(value: i32) -> Option<Kind> {
        Self::HANDLES.get(usize::try_from(value).ok()?.checked_sub(1)?).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Value,
    /// A pointer to one element.
    Pointer,
    /// An array whose length is the argument with this index.
    Array(u8),
    /// An array whose length follows from the operation.
    Implied,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The standard's name for it.
    pub name: &'static str,
    pub kind: Kind,
    pub shape: Shape,
    pub input: bool,
    pub output: bool,
    /// MPI ignores it except at the root.
    pub root_only: bool,
}

/// What a function does: the `QMPI_TRAIT_*` bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits(pub u32);

impl Traits {
    pub const SENDS: Traits = Traits(0x1);
    pub const RECEIVES: Traits = Traits(0x2);
    pub const PROBES: Traits = Traits(0x4);
    pub const COLLECTIVE: Traits = Traits(0x8);
    pub const NEIGHBOR: Traits = Traits(0x10);
    pub const ONE_SIDED: Traits = Traits(0x20);
    pub const FILE_IO: Traits = Traits(0x40);
    /// Makes an active request.
    pub const NONBLOCKING: Traits = Traits(0x80);
    /// Makes an inactive request.
    pub const PERSISTENT: Traits = Traits(0x100);
    pub const STARTS: Traits = Traits(0x200);
    /// The `Wait` and `Test` forms.
    pub const COMPLETES: Traits = Traits(0x400);
    /// Hands out a handle, other than a request, that must be freed.
    pub const MAKES: Traits = Traits(0x800);
    pub const FREES: Traits = Traits(0x1000);
    pub const LIFE_CYCLE: Traits = Traits(0x2000);
    pub const LARGE_FORM: Traits = Traits(0x4000);
    /// Any of the traits of a function that moves, or describes, a payload.
    pub const MOVES_DATA: Traits = Traits(0x1 | 0x2 | 0x8 | 0x20 | 0x40);

    /// Whether it has any of these.
    pub const fn any(self, of: Traits) -> bool {
        self.0 & of.0 != 0
    }
}

impl BitOr for Traits {
    type Output = Traits;
    fn bitor(self, other: Traits) -> Traits {
        Traits(self.0 | other.0)
    }
}

/// An MPI function by its number. `MPI_Send` and `MPI_Send_c` are one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Function(pub u16);

struct Row {
    name: &'static str,
    parameters: &'static [Parameter],
    traits: Traits,
    blocking: Function,
    returns: Kind,
}

impl Function {
    /// How many functions this SDK knows. A tool is never handed a later one.
    pub const COUNT: usize = ROWS.len();

    pub fn all() -> impl Iterator<Item = Function> {
        (0..Self::COUNT as u16).map(Function)
    }

    /// The function of this name, in any letter case and with or without `MPI_`.
    pub fn named(name: &str) -> Option<Function> {
        Self::all().find(|f| [f.name(), &f.name()[4..]].iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    #[inline]
    const fn row(self) -> &'static Row {
        &ROWS[self.0 as usize]
    }

    /// `MPI_Send`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    #[inline]
    pub const fn parameters(self) -> &'static [Parameter] {
        self.row().parameters
    }

    #[inline]
    pub const fn traits(self) -> Traits {
        self.row().traits
    }

    /// Whether it has any of these traits.
    #[inline]
    pub const fn is(self, traits: Traits) -> bool {
        self.traits().any(traits)
    }

    /// `MPI_Allreduce` for itself, `MPI_Iallreduce` and `MPI_Allreduce_init`.
    #[inline]
    pub const fn blocking(self) -> Function {
        self.row().blocking
    }

    pub const fn returns(self) -> Kind {
        self.row().returns
    }

    /// The index of the first parameter that has one of these names.
    pub fn index_of(self, names: &[&str]) -> Option<usize> {
        self.parameters().iter().position(|p| names.contains(&p.name))
    }

    /// The index of the first parameter of this kind.
    #[inline]
    pub fn index_of_kind(self, kind: Kind) -> Option<usize> {
        self.parameters().iter().position(|p| p.kind == kind)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The arguments of one function, as they lie in a call.
///
/// # Safety
/// The type is `repr(C)`, holds at most 16 eight-byte fields, and is valid for any bits.
pub unsafe trait Args: Copy {
    const FUNCTION: Function;
}

const IN: [bool; 3] = [true, false, false];
const OUT: [bool; 3] = [false, true, false];
const INOUT: [bool; 3] = [true, true, false];
const IN_AT_ROOT: [bool; 3] = [true, false, true];
const OUT_AT_ROOT: [bool; 3] = [false, true, true];

#[rustfmt::skip]
macro_rules! shape {
    (VALUE) => { Shape::Value };
    (POINTER) => { Shape::Pointer };
    (IMPLIED) => { Shape::Implied };
    ($length:literal) => { Shape::Array($length) };
}

macro_rules! functions {
    ($($number:literal $constant:ident $args:ident $name:ident -> $returns:ident like $blocking:ident [$($trait:ident)*]
       ($($parameter:ident: $field:ident = $kind:ident $direction:ident $shape:tt),*))*) => {
        impl Function {
            $(pub const $constant: Function = Function($number);)*
        }

        static ROWS: [Row; [$($number),*].len()] = [$(Row {
            name: stringify!($name),
            parameters: &[$(Parameter {
                name: stringify!($parameter),
                kind: Kind::$kind,
                shape: shape!($shape),
                input: $direction[0],
                output: $direction[1],
                root_only: $direction[2],
            }),*],
            traits: Traits(0 $(| Traits::$trait.0)*),
            blocking: Function::$blocking,
            returns: Kind::$returns,
        }),*];

        /// One struct of arguments a function, with the standard's parameter names. See [`Call::args`](crate::Call::args).
        pub mod args {
            mod field {
                pub use crate::raw::{Address, Handle};
                pub use std::primitive::i64;
            }
            use super::{Args, Function};
            $(
                #[derive(Clone, Copy)]
                #[repr(C)]
                pub struct $args { $(pub $parameter: field::$field),* }
                // SAFETY: every field is an eight-byte integer, and no function has more than 16.
                unsafe impl Args for $args { const FUNCTION: Function = Function::$constant; }
            )*
        }
    };
}

include!("generated/functions.rs");
