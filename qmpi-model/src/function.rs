//! The table of functions.

use crate::{Direction, Kind, Parameter, Role, Shape, Traits};
use std::fmt;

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

/// For each role, the index of the parameter that has it, or `NO_PARAMETER`.
type Positions = [u8; Role::COUNT];
const NO_PARAMETER: u8 = u8::MAX;

impl Function {
    /// How many functions this release knows. A Rust tool is never handed a later one.
    pub const COUNT: usize = ROWS.len();
    /// No function has more parameters.
    pub const MAX_PARAMETERS: usize = 16;

    /// Every function, in the order of their numbers.
    pub fn all() -> impl Iterator<Item = Function> {
        (0..Self::COUNT as u16).map(Function)
    }

    /// The function of this name, in any letter case and with or without `MPI_`.
    pub fn named(name: &str) -> Option<Function> {
        Self::all().find(|known| known.name().eq_ignore_ascii_case(name) || known.stem().eq_ignore_ascii_case(name))
    }

    /// The function with this number, if this release knows it.
    pub fn numbered(number: i32) -> Option<Function> {
        u16::try_from(number).ok().map(Function).filter(|function| function.index() < Self::COUNT)
    }

    /// Its number, as an index into a table of [`Function::COUNT`] entries.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    const fn row(self) -> &'static Row {
        &ROWS[self.index()]
    }

    /// Its name, such as `MPI_Send`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// Its name without `MPI_`, such as `Send`.
    pub fn stem(self) -> &'static str {
        &self.name()["MPI_".len()..]
    }

    /// The parameters of its C binding.
    #[inline]
    pub const fn parameters(self) -> &'static [Parameter] {
        self.row().parameters
    }

    /// What it does, as flags.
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

    /// The kind of its result, which for most functions is [`Kind::Error`].
    pub const fn returns(self) -> Kind {
        self.row().returns
    }

    /// The index of the parameter that has this role.
    #[inline(always)]
    pub const fn position(self, role: Role) -> Option<usize> {
        let position = POSITIONS[self.index()][role as usize] as usize;
        if position < Self::MAX_PARAMETERS { Some(position) } else { None }
    }

    /// Whether one of its parameters has this role.
    #[inline(always)]
    pub const fn has(self, role: Role) -> bool {
        self.position(role).is_some()
    }

    /// The parameter that has this role.
    #[inline]
    pub fn parameter(self, role: Role) -> Option<&'static Parameter> {
        self.parameters().get(self.position(role)?)
    }

    /// Whether the parameter with this role is passed by pointer, as one count for each peer is.
    #[inline]
    pub fn is_array(self, role: Role) -> bool {
        self.parameter(role).is_some_and(|parameter| parameter.shape != Shape::Value)
    }

    /// The direction whose data the parameter at this index describes; `None` if it describes both or neither.
    pub fn direction_of(self, index: usize) -> Option<Direction> {
        let describes = |direction: Direction| {
            let side = direction.side();
            let roles = [side.buffer, side.count, side.displacements, side.datatype];
            roles.into_iter().any(|role| self.position(role) == Some(index))
        };
        match (describes(Direction::Send), describes(Direction::Receive)) {
            (true, false) => Some(Direction::Send),
            (false, true) => Some(Direction::Receive),
            _ => None,
        }
    }

    /// The index of the first parameter that has one of these names. [`Function::position`] is quicker, and does not
    /// depend on the names that the standard happens to use.
    pub fn index_of(self, names: &[&str]) -> Option<usize> {
        self.parameters().iter().position(|parameter| names.contains(&parameter.name))
    }

    /// The index of the first parameter of this kind.
    #[inline]
    pub fn index_of_kind(self, kind: Kind) -> Option<usize> {
        self.parameters().iter().position(|parameter| parameter.kind == kind)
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
    /// The function that takes these arguments.
    const FUNCTION: Function;
}

struct Access {
    input: bool,
    output: bool,
    root_only: bool,
}

const IN: Access = Access { input: true, output: false, root_only: false };
const OUT: Access = Access { input: false, output: true, root_only: false };
const INOUT: Access = Access { input: true, output: true, root_only: false };
const IN_AT_ROOT: Access = Access { root_only: true, ..IN };
const OUT_AT_ROOT: Access = Access { root_only: true, ..OUT };

const fn positions(roles: &[(Role, u8)]) -> Positions {
    let mut positions = [NO_PARAMETER; Role::COUNT];
    let mut rest = roles;
    while let [(role, position), others @ ..] = rest {
        positions[*role as usize] = *position;
        rest = others;
    }
    positions
}

#[rustfmt::skip]
macro_rules! shape {
    (VALUE) => { Shape::Value };
    (POINTER) => { Shape::Pointer };
    (IMPLIED) => { Shape::Implied };
    ($length:literal) => { Shape::Array($length) };
}

/// Turns the rows of the generated file into the constants, the tables and the structs of arguments.
macro_rules! functions {
    ($(
        $number:literal $constant:ident $args:ident $name:ident -> $returns:ident like $blocking:ident [$($trait:ident)*]
        ($($parameter:ident: $field:ident = $kind:ident $access:ident $shape:tt),*)
        {$($role:ident: $position:literal),*}
    )*) => {
        impl Function {
            $(
                #[doc = concat!("`", stringify!($name), "`.")]
                pub const $constant: Function = Function($number);
            )*
        }

        static ROWS: [Row; [$($number),*].len()] = [$(Row {
            name: stringify!($name),
            parameters: &[$(Parameter {
                name: stringify!($parameter),
                kind: Kind::$kind,
                shape: shape!($shape),
                input: $access.input,
                output: $access.output,
                root_only: $access.root_only,
            }),*],
            traits: Traits(0 $(| Traits::$trait.0)*),
            blocking: Function::$blocking,
            returns: Kind::$returns,
        }),*];

        static POSITIONS: [Positions; ROWS.len()] = [$(positions(&[$((Role::$role, $position)),*])),*];

        /// One struct of arguments for each function, with the standard's parameter names.
        pub mod args {
            mod field {
                pub use crate::{Address, Handle};
                pub use std::primitive::i64;
            }
            use super::{Args, Function};
            $(
                #[doc = concat!("The arguments of `", stringify!($name), "`.")]
                #[derive(Clone, Copy)]
                #[repr(C)]
                pub struct $args {
                    $(
                        #[doc = concat!("The standard's parameter `", stringify!($parameter), "`.")]
                        pub $parameter: field::$field,
                    )*
                }
                // SAFETY: every field is an eight-byte integer, and no function has more than 16.
                unsafe impl Args for $args {
                    const FUNCTION: Function = Function::$constant;
                }
            )*
        }
    };
}

include!("generated/functions.rs");

#[cfg(test)]
mod tests {
    use super::*;

    fn name_of(function: Function, role: Role) -> Option<&'static str> {
        function.parameter(role).map(|parameter| parameter.name)
    }

    #[test]
    fn each_direction_of_a_send_receive_has_its_own_parameters() {
        let roles = [Role::SendCount, Role::Destination, Role::SendTag, Role::ReceiveCount, Role::ReceiveTag];
        let names = roles.map(|role| name_of(Function::SENDRECV, role).unwrap());
        assert_eq!(names, ["sendcount", "dest", "sendtag", "recvcount", "recvtag"]);
    }

    #[test]
    fn a_direction_that_a_function_lacks_has_no_roles() {
        assert_eq!(name_of(Function::SEND, Role::ReceiveBuffer), None);
        assert_eq!(name_of(Function::GET, Role::Destination), None);
        assert_eq!(name_of(Function::FILE_WRITE_AT, Role::ReceiveCount), None);
    }

    #[test]
    fn displacements_belong_to_the_side_that_has_an_array_of_counts() {
        assert_eq!(name_of(Function::SCATTERV, Role::SendDisplacements), Some("displs"));
        assert_eq!(name_of(Function::SCATTERV, Role::ReceiveDisplacements), None);
        assert_eq!(name_of(Function::IGATHERV, Role::ReceiveDisplacements), Some("displs"));
    }

    #[test]
    fn a_parameter_of_both_directions_has_no_direction_of_its_own() {
        let direction = |role| Function::ALLREDUCE.direction_of(Function::ALLREDUCE.position(role).unwrap());
        assert_eq!([direction(Role::SendBuffer), direction(Role::SendCount)], [Some(Direction::Send), None]);
    }

    #[test]
    fn every_function_has_the_roles_that_its_traits_call_for() {
        let needs = [
            (
                Traits::SENDS,
                &[Role::SendBuffer, Role::SendCount, Role::SendDatatype, Role::Destination, Role::Comm][..],
            ),
            (Traits::RECEIVES, &[Role::ReceiveBuffer, Role::ReceiveCount, Role::ReceiveDatatype]),
            (Traits::PROBES, &[Role::Source, Role::ReceiveTag, Role::Comm, Role::Status]),
            (Traits::COLLECTIVE, &[Role::Comm]),
            (Traits::ONE_SIDED, &[Role::Window]),
            (Traits::MAKES_REQUEST | Traits::STARTS, &[Role::Requests]),
            (Traits::COMPLETES, &[Role::Requests, Role::Status]),
            (Traits::FREES, &[Role::Freed]),
        ];
        for (traits, roles) in needs {
            for function in Function::all().filter(|function| function.is(traits)) {
                assert!(roles.iter().all(|&role| function.has(role)), "{function:?} lacks one of {roles:?}");
            }
        }
    }
}
