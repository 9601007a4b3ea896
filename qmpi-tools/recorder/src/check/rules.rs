//! What the standard requires, for each fault that one rank can see.

use super::findings::Rule;

pub const DOUBLE_FREE: Rule = Rule {
    kind: "double-free",
    sentence: "A handle is invalid once it has been freed, and a null handle cannot be freed.",
};
pub const NULL_HANDLE: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A null handle is an erroneous argument, unless the function says that it takes one.",
};
pub const FREED_HANDLE: Rule =
    Rule { kind: "invalid-argument", sentence: "A handle, and every copy of it, is invalid once it has been freed." };
pub const UNCOMMITTED: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A datatype must be committed with MPI_Type_commit before it is used in communication.",
};
pub const COUNT: Rule = Rule {
    kind: "invalid-argument",
    sentence: "Counts, lengths, sizes and displacements into a window must not be negative.",
};
pub const RANK: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A rank must lie in the group that the call addresses, or be MPI_PROC_NULL; only a source may be MPI_ANY_SOURCE.",
};
pub const ROOT: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A root must be a rank of the communicator; between two groups it is a remote rank, MPI_ROOT or MPI_PROC_NULL.",
};
pub const TAG: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A tag must lie from 0 to MPI_TAG_UB; only a receive or a probe may give MPI_ANY_TAG.",
};
pub const OPERATION: Rule = Rule {
    kind: "invalid-argument",
    sentence: "Each predefined operation is defined for certain predefined datatypes only, and MPI_REPLACE and MPI_NO_OP only for windows.",
};
pub const NULL_POINTER: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A buffer with data in it, and every variable that MPI reads or writes, must be valid memory.",
};
pub const IN_PLACE: Rule = Rule {
    kind: "invalid-argument",
    sentence: "MPI_IN_PLACE may stand only for the buffer of a collective that names it.",
};
pub const ALIASED: Rule = Rule {
    kind: "invalid-argument",
    sentence: "What a call writes must not overlap its other arguments; a collective has MPI_IN_PLACE for that.",
};
pub const TOPOLOGY: Rule = Rule {
    kind: "invalid-argument",
    sentence: "A topology needs positive dimensions and no more ranks than there are, and its functions need a communicator that has one of their kind.",
};
pub const CHOICE: Rule =
    Rule { kind: "invalid-argument", sentence: "The argument must have one of the values that the function names." };
pub const TOO_SMALL: Rule =
    Rule { kind: "invalid-argument", sentence: "A buffer must have room for all the data that it gets." };
pub const SEND_BUFFER: Rule = Rule {
    kind: "buffer-changed",
    sentence: "A buffer must not be changed until the operation that sends it has completed.",
};
pub const RECEIVE_BUFFER: Rule = Rule {
    kind: "buffer-changed",
    sentence: "A buffer must be neither read nor written until the operation that receives into it has completed.",
};
pub const OVERLAP: Rule = Rule {
    kind: "overlap",
    sentence: "A buffer must be neither read nor written, by MPI calls too, until the operation that receives into it has completed.",
};
pub const NEVER_STARTED: Rule = Rule {
    kind: "life-cycle",
    sentence: "A persistent request communicates only after MPI_Start; a wait for an inactive one returns at once.",
};
pub const STARTED_TWICE: Rule =
    Rule { kind: "life-cycle", sentence: "Only an inactive persistent request may be started." };
pub const COLLECTIVE_REQUEST: Rule = Rule {
    kind: "life-cycle",
    sentence: "The request of a collective that is under way must be completed, and neither freed nor cancelled.",
};
pub const OUTSIDE_MPI: Rule = Rule {
    kind: "life-cycle",
    sentence: "With few exceptions, MPI may be called only after MPI_Init and before MPI_Finalize, and each of these only once.",
};
pub const FUNNELED: Rule = Rule {
    kind: "thread-level",
    sentence: "Under MPI_THREAD_SINGLE and MPI_THREAD_FUNNELED, only the thread that started MPI may call it.",
};
pub const SERIALIZED: Rule =
    Rule { kind: "thread-level", sentence: "Under MPI_THREAD_SERIALIZED, only one thread at a time may be in MPI." };
pub const NO_EPOCH: Rule = Rule {
    kind: "epoch",
    sentence: "A one-sided call needs an access epoch to its target: a fence, MPI_Win_start, or a lock.",
};
pub const NOT_PASSIVE: Rule = Rule {
    kind: "epoch",
    sentence: "Flushes, and one-sided calls with a request, are valid only while the target is locked.",
};
pub const UNOPENED_EPOCH: Rule =
    Rule { kind: "epoch", sentence: "An epoch is closed once, by the call that belongs to the one that opened it." };
pub const MIXED_EPOCHS: Rule = Rule {
    kind: "epoch",
    sentence: "A process's access epochs on one window must not overlap, nor its exposure epochs, but for locks on different targets.",
};
pub const OPEN_EPOCH: Rule = Rule {
    kind: "epoch",
    sentence: "Every epoch must be closed, and its calls completed, before the window is freed or MPI ends.",
};
