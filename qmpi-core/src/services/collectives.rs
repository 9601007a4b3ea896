//! This process's part in a collective: which arguments count, and how many bytes it moves.

use super::Inspection;
use super::comms::peer_count;
use crate::abi::ProgramArray;
use qmpi_model::{Collective, Direction, Handle, Role, Shape, Traits};
use qmpi_sdk::raw::{self, CommInfo, Transfer};
use std::ffi::c_int;

/// For each direction, how many blocks it has. It is `None` where MPI ignores that direction's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocks {
    pub send: Option<c_int>,
    pub receive: Option<c_int>,
}

impl Blocks {
    pub fn of(self, direction: Direction) -> Option<c_int> {
        if direction == Direction::Send { self.send } else { self.receive }
    }
}

/// What this process is to a rooted collective.
#[derive(Clone, Copy, Default)]
struct Rooting {
    is_root: bool,
    /// It exchanges a block with the root. On an intercommunicator, the root's own group does not.
    takes_part: bool,
}

pub struct Participation {
    pub collective: Collective,
    pub comm: CommInfo,
    pub blocks: Blocks,
    /// The direction whose buffer is `MPI_IN_PLACE`, so that MPI ignores its count and its datatype.
    pub in_place: Option<Direction>,
    /// One bit for each neighbour that is `MPI_PROC_NULL`.
    absent_neighbours: u128,
}

/// The blocks of a collective that does not depend on a topology.
fn blocks(collective: Collective, comm: &CommInfo, Rooting { is_root, takes_part }: Rooting) -> Blocks {
    use Collective::*;
    let peers = peer_count(comm);
    let (send, receive) = match collective {
        Barrier => (None, None),
        Bcast => (is_root.then_some(1), (takes_part && !is_root).then_some(1)),
        Reduce => (takes_part.then_some(1), is_root.then_some(1)),
        Gather | Gatherv => (takes_part.then_some(1), is_root.then_some(peers)),
        Scatter | Scatterv => (is_root.then_some(peers), takes_part.then_some(1)),
        Allgather | Allgatherv => (Some(1), Some(peers)),
        Alltoall | Alltoallv | Alltoallw => (Some(peers), Some(peers)),
        ReduceScatter | ReduceScatterBlock => (Some(comm.size), Some(1)),
        _ => (Some(1), Some(1)),
    };
    Blocks { send, receive }
}

impl Participation {
    fn is_present(&self, peer: c_int) -> bool {
        self.absent_neighbours.checked_shr(peer as u32).unwrap_or(0) & 1 == 0
    }
}

impl Inspection<'_> {
    fn in_place_direction(&self, collective: Collective, comm: &CommInfo, rooting: Rooting) -> Option<Direction> {
        let direction = match collective {
            Collective::Barrier | Collective::Bcast => return None,
            Collective::Scatter | Collective::Scatterv => Direction::Receive,
            _ => Direction::Send,
        };
        let is_allowed = comm.remote_size == 0 && (rooting.is_root || !self.call.function.has(Role::Root));
        (is_allowed && self.call.word(direction.side().buffer) == Some(self.mpi.in_place)).then_some(direction)
    }

    /// `None` if the call is no collective, or its communicator cannot be asked.
    pub(super) fn participation(&self) -> Option<Participation> {
        let (collective, comm) = (self.call.function.collective()?, self.comm_info()?);
        let rooting = self.call.int(Role::Root).map_or(Rooting::default(), |root| Rooting {
            is_root: root == if comm.remote_size > 0 { self.mpi.root } else { comm.rank },
            takes_part: root >= 0,
        });
        let mut participation = Participation {
            collective,
            comm,
            blocks: blocks(collective, &comm, rooting),
            in_place: self.in_place_direction(collective, &comm, rooting),
            absent_neighbours: 0,
        };
        if self.call.function.is(Traits::NEIGHBOR) {
            let topology = self.mpi.topology(self.comm()?, comm.rank)?;
            let sends_one_block = matches!(collective, Collective::NeighborAllgather | Collective::NeighborAllgatherv);
            let send = if sends_one_block { topology.destinations.min(1) } else { topology.destinations };
            participation.blocks = Blocks { send: Some(send), receive: Some(topology.sources) };
            participation.absent_neighbours = self.mpi.absent_neighbours(self.comm()?, &topology);
        }
        Some(participation)
    }

    /// A count or a datatype for one peer, whether the call has one for all or one for each.
    ///
    /// # Safety
    /// MPI reads that peer's element, if the argument is an array.
    unsafe fn for_peer(&self, role: Role, peer: c_int) -> Option<u64> {
        let (parameter, word) = (self.call.function.parameter(role)?, self.call.word(role)?);
        if parameter.shape == Shape::Value {
            return Some(word);
        }
        let peer = usize::try_from(peer).ok()?;
        // SAFETY: the array is null or reaches to that element.
        unsafe { ProgramArray::new(self.mpi, parameter.kind, self.call.large != 0, word, peer + 1) }.get(peer)
    }

    /// The bytes of one peer's block.
    ///
    /// # Safety
    /// MPI reads that peer's count and datatype in this direction.
    unsafe fn block_bytes(&self, direction: Direction, peer: c_int) -> i64 {
        let side = direction.side();
        // SAFETY: MPI reads both elements too.
        unsafe {
            let count = self.for_peer(side.count, peer).unwrap_or(0) as i64;
            self.bytes_of(count, || self.for_peer(side.datatype, peer).map(Handle))
        }
    }

    /// The bytes of all of a direction's blocks.
    fn total_bytes(&self, participation: &Participation, direction: Direction) -> i64 {
        let blocks = participation.blocks.of(direction).unwrap_or(0);
        // SAFETY: each peer that is asked for is below the number of blocks, and MPI reads that many elements.
        let block = |peer| unsafe { self.block_bytes(direction, peer) };
        if self.call.function.is_array(direction.side().count) {
            (0..blocks).filter(|&peer| participation.is_present(peer)).map(block).fold(0, i64::saturating_add)
        } else if blocks > 0 {
            block(0).saturating_mul(i64::from(blocks) - i64::from(participation.absent_neighbours.count_ones()))
        } else {
            0
        }
    }

    /// The bytes that this process sends and receives.
    fn collective_bytes(&self, participation: &Participation) -> (i64, i64) {
        use Collective::*;
        use Direction::{Receive, Send};
        let total = |direction| self.total_bytes(participation, direction);
        // SAFETY: below, this is used only where the direction has one count for all, or one for each member.
        let own = |direction| unsafe { self.block_bytes(direction, participation.comm.rank) };
        let is_in_place = participation.in_place.is_some();
        match participation.collective {
            ReduceScatter => (total(Send), own(Receive)),
            Exscan if participation.comm.rank == 0 => (own(Send), 0),
            NeighborAllgather | NeighborAllgatherv if participation.absent_neighbours != 0 => {
                let mut neighbours = 0..participation.blocks.receive.unwrap_or(0);
                (if neighbours.any(|peer| participation.is_present(peer)) { own(Send) } else { 0 }, total(Receive))
            }
            Scatter | Scatterv if is_in_place => (total(Send), own(Send)),
            Gather | Gatherv | Allgather | Allgatherv if is_in_place => (own(Receive), total(Receive)),
            Alltoall | Alltoallv | Alltoallw if is_in_place => (total(Receive), total(Receive)),
            _ => (total(Send), total(Receive)),
        }
    }

    pub(super) fn describe_collective(&self, transfer: &mut Transfer) {
        let Some(participation) = self.participation() else { return };
        (transfer.sent, transfer.received) = self.collective_bytes(&participation);
        transfer.comm_id = participation.comm.id;
        transfer.root = match self.call.int(Role::Root) {
            Some(root) if root == self.mpi.root => self.services.life.world_rank(),
            Some(root) if root >= 0 => self.world_rank(root),
            _ => raw::RANK_NONE,
        };
    }
}

#[test]
fn only_the_root_of_a_gather_between_two_groups_receives_and_only_the_other_group_sends() {
    let comm = CommInfo { size: 2, remote_size: 5, ..CommInfo::default() };
    let gather = |is_root, takes_part| blocks(Collective::Gather, &comm, Rooting { is_root, takes_part });
    assert_eq!(gather(true, false), Blocks { send: None, receive: Some(5) });
    assert_eq!(gather(false, false), Blocks { send: None, receive: None });
    assert_eq!(gather(false, true), Blocks { send: Some(1), receive: None });
}
