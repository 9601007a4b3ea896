//! What a member of a collective sends to single others and expects from them, so that each pair can be compared.

use super::datatypes::Datatypes;
use super::topology;
use qmpi_records::events::Block;
use qmpi_sdk::table::Collective;
use qmpi_sdk::{Call, Direction, Handle, Role, Traits};

/// Vector collectives are compared between ranks that are at most this far apart, around the ring. Totals cover the others.
const REACH: i32 = 16;

/// The ranks within reach of one, each once.
fn near(rank: i32, size: i32) -> impl Iterator<Item = i32> {
    (0..size.min(2 * REACH + 1)).map(move |step| (rank - REACH + step).rem_euclid(size))
}

/// Each block's place in the call's arrays and its peer, if the direction has any.
fn peers(call: &Call, direction: Direction) -> Option<Vec<(usize, i32)>> {
    use Collective::*;
    let (function, comm) = (call.function(), call.comm().filter(|comm| comm.remote_size == 0)?);
    let sends = direction == Direction::Send;
    if function.is(Traits::NEIGHBOR) {
        let neighbours = topology::neighbours(call)?;
        return Some(
            (if sends { neighbours.destinations } else { neighbours.sources }).into_iter().enumerate().collect(),
        );
    }
    let root = call.word(Role::Root).map_or(comm.rank, |root| root as i32);
    let ranks: Vec<i32> = match (function.collective()?, sends) {
        // All blocks are alike, and the members' own are compared with each other.
        (Gather | Scatter | Allgather | Alltoall, _) if root == comm.rank => vec![root],
        (Gatherv, true) | (Scatterv, false) => near(comm.rank, comm.size).filter(|&rank| rank == root).collect(),
        (Gatherv | Scatterv | Allgatherv | Alltoallv | Alltoallw, _) => near(comm.rank, comm.size).collect(),
        _ => return None,
    };
    Some(ranks.into_iter().map(|rank| (rank as usize, rank)).collect())
}

/// A direction that MPI ignores, or that is in place, has none.
pub fn of(call: &Call, direction: Direction, datatypes: &Datatypes) -> Option<Vec<Block>> {
    let (function, side, peers) = (call.function(), direction.side(), peers(call, direction)?);
    let [counts, types] = [side.count, side.datatype].map(|role| Vec::from_iter(call.values_of(role)));
    let pick =
        |values: &[i64], role, place: usize| values.get(if function.is_array(role) { place } else { 0 }).copied();
    let block = |(place, peer): (usize, i32)| {
        let (count, peer) = (u64::try_from(pick(&counts, side.count, place)?).ok()?, call.world_rank_of(peer)?);
        let is_sent = direction == Direction::Send;
        if count == 0 {
            return Some(Block { peer, is_sent, bytes: 0, signature: 0 });
        }
        let described = datatypes.of(Handle(pick(&types, side.datatype, place)? as u64))?;
        Some(Block {
            peer,
            is_sent,
            bytes: count.saturating_mul(described.map.size as u64),
            signature: described.signature,
        })
    };
    peers.into_iter().filter(|&(_, peer)| peer >= 0).map(block).collect()
}

#[test]
fn two_ranks_agree_on_whether_they_are_near() {
    for size in [1, 2, 33, 34, 100] {
        for (one, other) in (0..size).flat_map(|one| (0..size).map(move |other| (one, other))) {
            let times = |from, to| near(from, size).filter(|&rank| rank == to).count();
            assert!(times(one, other) == times(other, one) && times(one, other) <= 1, "{one} and {other} of {size}");
        }
    }
}
