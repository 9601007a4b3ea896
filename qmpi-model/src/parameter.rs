//! What a parameter holds, and how it is passed.

/// What a parameter holds. The kinds of handle have the values of `QMPI_KIND_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[non_exhaustive]
pub enum Kind {
    /// `MPI_Comm`.
    Comm = 1,
    /// `MPI_Datatype`.
    Type,
    /// `MPI_Group`.
    Group,
    /// `MPI_Op`.
    Op,
    /// `MPI_Info`.
    Info,
    /// `MPI_Win`.
    Win,
    /// `MPI_File`.
    File,
    /// `MPI_Errhandler`.
    Errhandler,
    /// `MPI_Session`.
    Session,
    /// `MPI_Message`.
    Message,
    /// `MPI_Request`.
    Request,
    /// An `int` that is none of the kinds below.
    Int,
    /// A rank in a communicator, a group or a window.
    Rank,
    /// A message's tag.
    Tag,
    /// An `int` that is true or false.
    Logical,
    /// An `int` in the plain form and 64 bits in the `_c` form.
    Count,
    /// 64 bits in both forms.
    Long,
    /// The address of the data that a call moves.
    Buffer,
    /// Any other pointer, or an `MPI_T` handle.
    Address,
    /// A C string.
    String,
    /// A callback.
    Function,
    /// `MPI_Status`.
    Status,
    /// An error code. Only a function's result has this kind.
    Error,
    /// A `double`. Only a function's result has this kind.
    Real,
}

impl Kind {
    /// The kinds of handle, in the order of their values.
    pub const HANDLES: [Kind; 11] = {
        use Kind::*;
        [Comm, Type, Group, Op, Info, Win, File, Errhandler, Session, Message, Request]
    };

    /// Whether it is one of [`Kind::HANDLES`].
    pub const fn is_handle(self) -> bool {
        self as u8 <= Kind::Request as u8
    }

    /// Whether C declares it as a 32-bit `int` in this form.
    pub const fn is_narrow(self, large: bool) -> bool {
        match self {
            Kind::Int | Kind::Rank | Kind::Tag | Kind::Logical => true,
            Kind::Count => !large,
            _ => false,
        }
    }

    /// The kind of handle with this `QMPI_KIND_*` value.
    pub fn of_handle(value: i32) -> Option<Kind> {
        Self::HANDLES.get(usize::try_from(value).ok()?.checked_sub(1)?).copied()
    }
}

/// How a parameter is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The argument is the value itself. A buffer, a string and a callback count as values.
    Value,
    /// A pointer to one element.
    Pointer,
    /// An array whose length is the argument with this index.
    Array(u8),
    /// An array whose length follows from the operation, such as one count for each rank.
    Implied,
}

/// One parameter of a function's C binding.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The standard's name for it.
    pub name: &'static str,
    /// What it holds, or what each of its elements holds.
    pub kind: Kind,
    /// How it is passed.
    pub shape: Shape,
    /// MPI reads it.
    pub input: bool,
    /// MPI writes it.
    pub output: bool,
    /// MPI ignores it except at the root.
    pub root_only: bool,
}
