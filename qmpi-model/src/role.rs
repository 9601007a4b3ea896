//! What a parameter is for. `xtask/src/roles.rs` has the rules by which the generator assigns the roles.

/// What a parameter is for. One parameter may have two roles, as the buffer of `MPI_Bcast` is both sent and received.
///
/// The sending roles describe the data that leaves the caller's buffer, also towards a window, a file or a packed
/// buffer. The receiving roles describe the data that arrives there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Role {
    /// The buffer that is sent.
    SendBuffer,
    /// How many elements are sent: one count, or one for each peer.
    SendCount,
    /// Where each peer's block begins in the buffer that is sent.
    SendDisplacements,
    /// The datatype that is sent: one, or one for each peer.
    SendDatatype,
    /// The rank that gets the data.
    Destination,
    /// The tag of the message that is sent.
    SendTag,
    /// The buffer that is received into.
    ReceiveBuffer,
    /// How many elements are received: one count, or one for each peer.
    ReceiveCount,
    /// Where each peer's block begins in the buffer that is received into.
    ReceiveDisplacements,
    /// The datatype that is received: one, or one for each peer.
    ReceiveDatatype,
    /// The rank that the data comes from.
    Source,
    /// The tag of the message that is received or probed for.
    ReceiveTag,
    /// The communicator that the call acts on, passed by value.
    Comm,
    /// The window that the call acts on, passed by value.
    Window,
    /// The first datatype that is passed by value.
    Datatype,
    /// The root of a collective.
    Root,
    /// The operation of a reduction or an accumulation.
    Op,
    /// The number of partitions of a partitioned message.
    Partitions,
    /// The variable that holds a matched message.
    Message,
    /// The status, or the array of statuses.
    Status,
    /// The output that says whether the call found or completed anything.
    Flag,
    /// The variable or the array that holds the requests.
    Requests,
    /// The length of the array of requests.
    RequestCount,
    /// The output that says which request, or which requests, completed.
    CompletedIndices,
    /// The output that says how many requests completed.
    CompletedCount,
    /// The variable that holds the handle to be freed.
    Freed,
    /// The variable that holds the datatype to be committed.
    Committed,
    /// The variable that gets a new communicator.
    NewComm,
    /// The variable or the array that gets datatypes, new or not.
    NewDatatype,
    /// The variable that holds a session as it starts or ends.
    Session,
    /// The function of a user-defined operation.
    UserFunction,
    /// The buffer that holds packed data.
    PackedBuffer,
    /// The size of the packed data in bytes.
    PackedSize,
    /// The variable that holds the position in the packed data.
    PackedPosition,
    /// How many blocks a datatype constructor lays out, or how many elements `MPI_Type_contiguous` does.
    BlockCount,
    /// How many elements a constructor's blocks have: one length, or one for each block.
    BlockLengths,
    /// Where each of a constructor's blocks begins.
    BlockDisplacements,
    /// How far apart a vector's blocks begin.
    BlockStride,
    /// The datatype of a constructor's blocks: one, or one for each block.
    BlockDatatypes,
    /// The size of each dimension of the array that a subarray lies in.
    ArraySizes,
    /// The size of each dimension of a subarray.
    SubarraySizes,
    /// Where a subarray begins in each dimension.
    SubarrayStarts,
    /// Whether an array's dimensions are in C's order or in Fortran's.
    ArrayOrder,
    /// How much room the caller has left for an output string.
    StringCapacity,
    /// The program's `argc`, which Fortran does not pass.
    Argc,
    /// The program's `argv`, which Fortran does not pass.
    Argv,
    /// The further arguments of `MPI_Pcontrol`, which Fortran does not pass.
    Variadic,
}

impl Role {
    pub(crate) const COUNT: usize = Role::Variadic as usize + 1;
}

/// One of the two ways in which a call moves data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Out of the caller's buffer.
    Send,
    /// Into the caller's buffer.
    Receive,
}

/// The roles of one direction, for code that treats both alike.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    /// [`Role::SendBuffer`] or [`Role::ReceiveBuffer`].
    pub buffer: Role,
    /// [`Role::SendCount`] or [`Role::ReceiveCount`].
    pub count: Role,
    /// [`Role::SendDisplacements`] or [`Role::ReceiveDisplacements`].
    pub displacements: Role,
    /// [`Role::SendDatatype`] or [`Role::ReceiveDatatype`].
    pub datatype: Role,
    /// [`Role::Destination`] or [`Role::Source`].
    pub peer: Role,
    /// [`Role::SendTag`] or [`Role::ReceiveTag`].
    pub tag: Role,
}

impl Direction {
    /// Sending, and then receiving.
    pub const BOTH: [Direction; 2] = [Direction::Send, Direction::Receive];

    /// The roles of this direction.
    #[inline(always)]
    pub const fn side(self) -> Side {
        match self {
            Direction::Send => Side {
                buffer: Role::SendBuffer,
                count: Role::SendCount,
                displacements: Role::SendDisplacements,
                datatype: Role::SendDatatype,
                peer: Role::Destination,
                tag: Role::SendTag,
            },
            Direction::Receive => Side {
                buffer: Role::ReceiveBuffer,
                count: Role::ReceiveCount,
                displacements: Role::ReceiveDisplacements,
                datatype: Role::ReceiveDatatype,
                peer: Role::Source,
                tag: Role::ReceiveTag,
            },
        }
    }
}
