//! The topologies of communicators: calls that need one, and who the neighbours are.

use super::arguments::{Verdict, doubtful};
use super::constants::value;
use super::rules;
use qmpi_sdk::{Address, Call, Function, Handle, Role, Traits, args, mpi};

#[derive(Clone, Copy, PartialEq)]
enum Topology {
    Cartesian,
    Graph,
    Distributed,
    None,
}

/// That of the call's communicator, if MPI can be asked about it.
fn of(call: &Call) -> Option<(Handle, Topology)> {
    let (comm, mut status) = (call.comm().and(call.word(Role::Comm)).map(Handle)?, 0i32);
    // SAFETY: the core knows the communicator, and the output is ours.
    unsafe { mpi::call(args::TopoTest { comm, status: Address::of_output(&mut status) }) }.ok()?;
    let kinds = [
        (c"MPI_CART", Topology::Cartesian),
        (c"MPI_GRAPH", Topology::Graph),
        (c"MPI_DIST_GRAPH", Topology::Distributed),
    ];
    Some((
        comm,
        kinds.into_iter().find(|(name, _)| value(name) == status.into()).map_or(Topology::None, |(_, kind)| kind),
    ))
}

fn new_grid(call: &Call) -> Verdict {
    let Some((index, comm)) = call.function().index_of(&["dims"]).zip(call.comm()) else { return Ok(()) };
    let dimensions = Vec::from_iter(call.values(index));
    let ranks = dimensions.iter().copied().fold(1, i64::saturating_mul);
    if dimensions.iter().all(|&length| length > 0) && ranks <= comm.size.into() {
        return Ok(());
    }
    let wrong = doubtful(&rules::TOPOLOGY, format!("`dims` is {dimensions:?}, for {} ranks", comm.size));
    wrong
        .map_err(|wrong| super::arguments::Wrong { is_doubtful: dimensions.iter().all(|&length| length >= 0), ..wrong })
}

pub fn verdict(call: &Call) -> Verdict {
    use Function as F;
    let (needed, name) = match call.function() {
        F::CART_CREATE => return new_grid(call),
        F::CART_GET | F::CARTDIM_GET | F::CART_RANK | F::CART_COORDS | F::CART_SHIFT | F::CART_SUB => {
            (Some(Topology::Cartesian), "Cartesian topology")
        }
        F::GRAPH_GET | F::GRAPHDIMS_GET | F::GRAPH_NEIGHBORS | F::GRAPH_NEIGHBORS_COUNT => {
            (Some(Topology::Graph), "graph topology")
        }
        F::DIST_GRAPH_NEIGHBORS | F::DIST_GRAPH_NEIGHBORS_COUNT => {
            (Some(Topology::Distributed), "distributed graph topology")
        }
        function if function.is(Traits::NEIGHBOR) => (None, "topology"),
        _ => return Ok(()),
    };
    match of(call) {
        Some((_, found)) if needed.map_or(found == Topology::None, |needed| found != needed) => {
            doubtful(&rules::TOPOLOGY, format!("the communicator has no {name}"))
        }
        _ => Ok(()),
    }
}

/// Ranks of a communicator, in the order of a neighbourhood collective's blocks. A negative one is `MPI_PROC_NULL`.
pub struct Neighbours {
    pub destinations: Vec<i32>,
    pub sources: Vec<i32>,
}

pub fn neighbours(call: &Call) -> Option<Neighbours> {
    let ((comm, topology), rank, out) = (of(call)?, i64::from(call.comm()?.rank), Address::of_output::<i32>);
    let [mut count, mut other_count, mut is_weighted] = [0i32; 3];
    let array = |ranks: &mut Vec<i32>| Address::of_output(ranks.as_mut_slice());
    // SAFETY: the communicator has the topology that each call asks about, and each output has room for what it gets.
    unsafe {
        let sources = match topology {
            Topology::None => return None,
            Topology::Cartesian => {
                mpi::call(args::CartdimGet { comm, ndims: out(&mut count) }).ok()?;
                let pair = |direction: i32| {
                    let [mut below, mut above] = [0i32; 2];
                    let (rank_source, rank_dest) = (out(&mut below), out(&mut above));
                    mpi::call(args::CartShift { comm, direction: direction.into(), disp: 1, rank_source, rank_dest })
                        .ok()?;
                    Some([below, above])
                };
                (0..count).map(pair).collect::<Option<Vec<_>>>()?.concat()
            }
            Topology::Graph => {
                mpi::call(args::GraphNeighborsCount { comm, rank, nneighbors: out(&mut count) }).ok()?;
                let mut ranks = vec![0; count as usize];
                mpi::call(args::GraphNeighbors {
                    comm,
                    rank,
                    maxneighbors: count.into(),
                    neighbors: array(&mut ranks),
                })
                .ok()?;
                ranks
            }
            Topology::Distributed => {
                let (indegree, outdegree, weighted) = (out(&mut count), out(&mut other_count), out(&mut is_weighted));
                mpi::call(args::DistGraphNeighborsCount { comm, indegree, outdegree, weighted }).ok()?;
                let [mut sources, mut destinations, mut weights] =
                    [count, other_count, count.max(other_count)].map(|length| vec![0; length as usize]);
                mpi::call(args::DistGraphNeighbors {
                    comm,
                    maxindegree: count.into(),
                    sources: array(&mut sources),
                    sourceweights: array(&mut weights),
                    maxoutdegree: other_count.into(),
                    destinations: array(&mut destinations),
                    destweights: array(&mut weights),
                })
                .ok()?;
                return Some(Neighbours { destinations, sources });
            }
        };
        Some(Neighbours { destinations: sources.clone(), sources })
    }
}
