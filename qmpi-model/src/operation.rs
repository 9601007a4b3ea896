//! What a function does, as a type that can be matched on.

use crate::{Function, Traits};

/// What a function does. The blocking, nonblocking and persistent forms of an operation have the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// A point-to-point send, receive or both, which names its peers and its communicator.
    PointToPoint,
    /// A receive of a message that a matching probe has taken.
    MatchedReceive,
    /// A probe that leaves the message for a later receive.
    Probe,
    /// A probe that takes the message, and hands out a handle for it.
    MatchingProbe,
    /// A collective that moves data, or a barrier.
    Collective(Collective),
    /// A read or a write of another rank's window.
    OneSided,
    /// A read or a write of a file.
    FileAccess,
    /// `MPI_Start` or `MPI_Startall`.
    Start,
    /// A `Wait` or a `Test`.
    Complete(Completion),
    /// Anything else.
    Other,
}

/// The collectives, each named after its blocking function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each has the name that the standard gives it")]
pub enum Collective {
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Alltoallw,
    Reduce,
    Allreduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
    Exscan,
    NeighborAllgather,
    NeighborAllgatherv,
    NeighborAlltoall,
    NeighborAlltoallv,
    NeighborAlltoallw,
}

/// Which of its requests a `Wait` or a `Test` completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// Its only one.
    One,
    /// All of them. Each has the status at its own index.
    All,
    /// One of them, whose index it returns with one status.
    Any,
    /// Some of them, whose indices and statuses it lists in the same order.
    Some,
}

impl Function {
    /// What the function does.
    #[inline]
    pub const fn operation(self) -> Operation {
        use Function as F;
        let collective = match self.blocking() {
            F::MRECV => return Operation::MatchedReceive,
            F::PROBE => return Operation::Probe,
            F::MPROBE => return Operation::MatchingProbe,
            F::START | F::STARTALL => return Operation::Start,
            F::WAIT | F::TEST => return Operation::Complete(Completion::One),
            F::WAITALL | F::TESTALL => return Operation::Complete(Completion::All),
            F::WAITANY | F::TESTANY => return Operation::Complete(Completion::Any),
            F::WAITSOME | F::TESTSOME => return Operation::Complete(Completion::Some),
            F::BARRIER => Collective::Barrier,
            F::BCAST => Collective::Bcast,
            F::GATHER => Collective::Gather,
            F::GATHERV => Collective::Gatherv,
            F::SCATTER => Collective::Scatter,
            F::SCATTERV => Collective::Scatterv,
            F::ALLGATHER => Collective::Allgather,
            F::ALLGATHERV => Collective::Allgatherv,
            F::ALLTOALL => Collective::Alltoall,
            F::ALLTOALLV => Collective::Alltoallv,
            F::ALLTOALLW => Collective::Alltoallw,
            F::REDUCE => Collective::Reduce,
            F::ALLREDUCE => Collective::Allreduce,
            F::REDUCE_SCATTER => Collective::ReduceScatter,
            F::REDUCE_SCATTER_BLOCK => Collective::ReduceScatterBlock,
            F::SCAN => Collective::Scan,
            F::EXSCAN => Collective::Exscan,
            F::NEIGHBOR_ALLGATHER => Collective::NeighborAllgather,
            F::NEIGHBOR_ALLGATHERV => Collective::NeighborAllgatherv,
            F::NEIGHBOR_ALLTOALL => Collective::NeighborAlltoall,
            F::NEIGHBOR_ALLTOALLV => Collective::NeighborAlltoallv,
            F::NEIGHBOR_ALLTOALLW => Collective::NeighborAlltoallw,
            _ => return self.operation_by_traits(),
        };
        Operation::Collective(collective)
    }

    #[inline]
    const fn operation_by_traits(self) -> Operation {
        if self.is(Traits::SENDS.union(Traits::RECEIVES)) {
            Operation::PointToPoint
        } else if self.is(Traits::ONE_SIDED) {
            Operation::OneSided
        } else if self.is(Traits::FILE_IO) {
            Operation::FileAccess
        } else {
            Operation::Other
        }
    }

    /// Whether it is a read or a write that all ranks of a file make together. The standard marks that only in the names.
    pub fn is_collective_io(self) -> bool {
        self.is(Traits::FILE_IO) && ["_all", "_ordered"].iter().any(|mark| self.name().contains(mark))
    }

    /// Which collective it is, if it is one.
    #[inline]
    pub const fn collective(self) -> Option<Collective> {
        match self.operation() {
            Operation::Collective(collective) => Some(collective),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_agree_with_the_generated_traits() {
        for function in Function::all() {
            let operation = function.operation();
            assert_eq!(function.collective().is_some(), function.is(Traits::COLLECTIVE), "{function:?}");
            assert_eq!(matches!(operation, Operation::Complete(_)), function.is(Traits::COMPLETES), "{function:?}");
            assert_eq!(operation == Operation::Start, function.is(Traits::STARTS), "{function:?}");
            let probes = matches!(operation, Operation::Probe | Operation::MatchingProbe);
            assert_eq!(probes, function.is(Traits::PROBES), "{function:?}");
        }
    }
}
