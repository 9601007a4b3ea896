//! What a function does, as a type that can be matched on.

use crate::{Function, Role, Traits};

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

    /// Whether it only asks for what the process knows already, as `MPI_Wtime` and `MPI_Comm_rank` do.
    pub fn is_local_query(self) -> bool {
        const WHOLE: [&str; 22] = [
            "wtime",
            "wtick",
            "initialized",
            "finalized",
            "query_thread",
            "is_thread_main",
            "pcontrol",
            "topo_test",
            "comm_test_inter",
            "test_cancelled",
            "cart_coords",
            "cart_shift",
            "cart_get",
            "cartdim_get",
            "dims_create",
            "graph_get",
            "graphdims_get",
            "error_class",
            "error_string",
            "aint_add",
            "aint_diff",
            "win_shared_query",
        ];
        const PARTS: [&str; 10] =
            ["get_", "_rank", "_size", "_compare", "graph_neighbors", "_c2f", "_f2c", "_toint", "_fromint", "attr_get"];
        let name = self.name()["MPI_".len()..].to_lowercase();
        let may_communicate =
            self.is(Traits::MOVES_DATA) || name.starts_with("file_") || name.starts_with("request_get_");
        !may_communicate && (WHOLE.contains(&name.as_str()) || PARTS.iter().any(|part| name.contains(part)))
    }

    /// Whether it returns at once, and says if something has happened: the `Test` forms and the like.
    pub fn is_poll(self) -> bool {
        let has_flag = self.has(Role::Flag) && self.is(Traits::COMPLETES.union(Traits::PROBES));
        has_flag || matches!(self, Function::TESTSOME | Function::WIN_TEST)
    }

    /// Whether a tool that is switched off still sees it, so that it can come back: those that start or end MPI, those that
    /// make or free a lasting handle, and `MPI_Pcontrol`.
    pub fn is_followed_while_off(self) -> bool {
        self.is(Traits::LIFE_CYCLE | Traits::MAKES | Traits::FREES | Traits::PERSISTENT)
            || matches!(self, Function::PCONTROL | Function::TYPE_COMMIT)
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
    fn queries_and_polls_are_told_from_other_calls() {
        use Function as F;
        assert!(
            [F::WTIME, F::COMM_RANK, F::TYPE_SIZE, F::GET_COUNT, F::COMM_GET_ATTR].into_iter().all(F::is_local_query)
        );
        assert!(
            ![F::GET, F::GET_ACCUMULATE, F::FILE_SET_SIZE, F::REQUEST_GET_STATUS, F::PACK]
                .into_iter()
                .any(F::is_local_query)
        );
        assert_eq!(Vec::from_iter(F::all().filter(|function| function.is_poll())).len(), 7);
    }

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
