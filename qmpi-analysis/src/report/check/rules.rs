//! What the standard requires, for each fault that shows only in the report.

/// A kind of finding, and the sentence that goes with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule<'a> {
    pub kind: &'a str,
    /// It is empty for a finding that an older release has recorded.
    pub sentence: &'a str,
}

pub const TOO_SMALL: Rule =
    Rule { kind: "invalid-argument", sentence: "A receive's buffer must have room for the whole message." };
pub const NO_FINALIZE: Rule =
    Rule { kind: "life-cycle", sentence: "A process that has started MPI must finalize it before it exits." };
pub const BEYOND_WINDOW: Rule = Rule {
    kind: "epoch",
    sentence: "A one-sided call must stay within the memory that its target has given to the window.",
};
pub const CONFLICT: Rule = Rule {
    kind: "epoch",
    sentence: "Accesses to the same bytes of a window must be ordered by synchronisation, unless all only read or all accumulate.",
};
pub const COLLECTIVE: Rule = Rule {
    kind: "collective-mismatch",
    sentence: "All ranks of a communicator must call its collectives in the same order, with the same root and operation, and each must expect exactly what it is sent.",
};
pub const TYPES: Rule = Rule {
    kind: "type-mismatch",
    sentence: "A message must be received as the same sequence of basic datatypes that it was sent as.",
};
pub const DEADLOCK: Rule = Rule {
    kind: "deadlock",
    sentence: "Every send needs a receive with the same communicator and tag, and every collective needs all ranks, without a rank having to get past its own wait first.",
};
pub const POTENTIAL_DEADLOCK: Rule = Rule {
    kind: "potential-deadlock",
    sentence: "MPI may hold a standard send until its receive is posted, and a collective until all ranks have come, so a program must not depend on either returning early.",
};
pub const UNRECEIVED: Rule =
    Rule { kind: "unreceived", sentence: "Every message must be received before MPI is finalized." };
pub const LEAK: Rule = Rule {
    kind: "leak",
    sentence: "A request must be completed or freed before MPI is finalized, and any other handle holds resources until it is freed.",
};
pub const RACE: Rule = Rule {
    kind: "race",
    sentence: "A receive from MPI_ANY_SOURCE may take any message that matches it, so the order can differ from run to run.",
};
