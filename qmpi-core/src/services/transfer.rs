//! What a call moves: its bytes in each direction, and its peers as world ranks.

use super::{Inspection, Services};
use crate::abi::Mpi;
use crate::chain::ValidCall;
use qmpi_model::{Direction, Function, Handle, Operation, Role, Traits};
use qmpi_sdk::raw::{self, Transfer, WORLD_COMM_ID};
use std::ffi::c_int;

/// One direction of an operation that has a peer.
struct Leg {
    peer: c_int,
    tag: c_int,
    bytes: i64,
}

impl Leg {
    #[inline(always)]
    fn put(self, direction: Direction, transfer: &mut Transfer) {
        let Leg { peer, tag, bytes } = self;
        match direction {
            Direction::Send => (transfer.destination, transfer.send_tag, transfer.sent) = (peer, tag, bytes),
            Direction::Receive => (transfer.source, transfer.receive_tag, transfer.received) = (peer, tag, bytes),
        }
    }
}

#[inline(always)]
fn portable_tag(mpi: &Mpi, tag: c_int) -> c_int {
    if tag == mpi.any_tag { raw::TAG_ANY } else { tag }
}

impl Services {
    /// A short cut for `MPI_Send`, `MPI_Recv`, `MPI_Probe` and their nonblocking forms: it answers for `MPI_PROC_NULL`, and for a
    /// predefined datatype on the world, and returns whether it did. The call's arguments begin like those of `like`.
    #[inline(always)]
    pub fn quick_transfer(&self, like: Function, mpi: &Mpi, call: &ValidCall, transfer: &mut Transfer) -> bool {
        match like {
            Function::SEND | Function::ISEND => self.quick_leg(mpi, call, Function::SEND, Direction::Send, transfer),
            Function::RECV | Function::IRECV => self.quick_leg(mpi, call, Function::RECV, Direction::Receive, transfer),
            Function::IPROBE | Function::PROBE => self.quick_probe(mpi, call, transfer),
            _ => false,
        }
    }

    /// A loop may probe millions of times.
    #[inline(always)]
    fn quick_probe(&self, mpi: &Mpi, call: &ValidCall, transfer: &mut Transfer) -> bool {
        let word = |role| Function::PROBE.position(role).map_or(0, |position| call.args[position]);
        let (rank, is_any) = (word(Role::Source), word(Role::Source) as c_int == mpi.any_source);
        let is_quick = Handle(word(Role::Comm)) == mpi.comm_world && (is_any || rank < self.life.world_size() as u64);
        if is_quick {
            *transfer = Transfer { comm_id: WORLD_COMM_ID, ..Transfer::none(call.function) };
            let (peer, tag) = (
                if is_any { raw::RANK_ANY } else { rank as c_int },
                portable_tag(mpi, word(Role::ReceiveTag) as c_int),
            );
            Leg { peer, tag, bytes: 0 }.put(Direction::Receive, transfer);
        }
        is_quick
    }

    /// The call's arguments begin like those of `like`, which is known as we are compiled.
    #[inline(always)]
    fn quick_leg(
        &self,
        mpi: &Mpi,
        call: &ValidCall,
        like: Function,
        direction: Direction,
        transfer: &mut Transfer,
    ) -> bool {
        let word = |role| like.position(role).map_or(0, |position| call.args[position]);
        let side = direction.side();
        let (rank, count) = (word(side.peer), word(side.count));
        // As unsigned numbers, negative ranks and counts are too large.
        if Handle(word(Role::Comm)) == mpi.comm_world
            && rank < self.life.world_size() as u64
            && count <= c_int::MAX as u64
            && let Some(size) = mpi.known_type_size(Handle(word(side.datatype)))
        {
            let mut found = Transfer { comm_id: WORLD_COMM_ID, ..Transfer::none(call.function) };
            let tag = portable_tag(mpi, word(side.tag) as c_int);
            Leg { peer: rank as c_int, tag, bytes: count as i64 * size }.put(direction, &mut found);
            *transfer = found;
            return true;
        }
        *transfer = Transfer::none(call.function);
        rank as c_int == mpi.proc_null
    }
}

impl Inspection<'_> {
    /// With a count of zero the datatype is not looked at.
    #[inline(always)]
    pub(super) fn bytes_of(&self, count: i64, datatype: impl FnOnce() -> Option<Handle>) -> i64 {
        if count <= 0 {
            return 0;
        }
        count.saturating_mul(datatype().map_or(0, |datatype| self.type_size(datatype)))
    }

    /// The bytes of a direction whose count and datatype are plain values. Without a count it has one element.
    #[inline(always)]
    fn plain_bytes(&self, direction: Direction) -> i64 {
        let side = direction.side();
        let bytes = self.bytes_of(self.call.word(side.count).unwrap_or(1) as i64, || self.call.handle(side.datatype));
        bytes.saturating_mul((self.call.word(Role::Partitions).unwrap_or(1) as i64).max(0))
    }

    /// Fills in a direction that has a peer, if the call has that direction.
    #[inline(always)]
    fn describe_leg(&self, direction: Direction, transfer: &mut Transfer) {
        let side = direction.side();
        let rank = self.call.int(side.peer).filter(|&rank| rank != self.mpi.proc_null);
        let Some(peer) = rank.and_then(|rank| self.peer(rank)) else { return };
        transfer.comm_id = peer.comm_id;
        if peer.world_rank != raw::RANK_NONE {
            let tag = portable_tag(self.mpi, self.call.int(side.tag).unwrap_or(0));
            Leg { peer: peer.world_rank, tag, bytes: self.plain_bytes(direction) }.put(direction, transfer);
        }
    }

    /// What the call's arguments ask for. For a call that makes a persistent request, what each start will move.
    #[inline(always)]
    pub(super) fn describe(&self) -> Transfer {
        let function = self.call.function;
        let mut transfer = Transfer::none(function);
        if function.is(Traits::SENDS | Traits::RECEIVES | Traits::PROBES) && function.has(Role::Comm) {
            self.describe_leg(Direction::Send, &mut transfer);
            self.describe_leg(Direction::Receive, &mut transfer);
        } else {
            self.describe_others(&mut transfer);
        }
        transfer
    }

    #[inline(never)]
    fn describe_others(&self, transfer: &mut Transfer) {
        match self.call.function.operation() {
            Operation::Collective(_) => self.describe_collective(transfer),
            Operation::OneSided => {
                if self.call.handle(Role::Op) != Some(self.mpi.no_op) {
                    self.describe_leg(Direction::Send, transfer);
                }
                self.describe_leg(Direction::Receive, transfer);
            }
            Operation::FileAccess => {
                transfer.sent = self.plain_bytes(Direction::Send);
                transfer.received = self.plain_bytes(Direction::Receive);
            }
            Operation::MatchedReceive => {
                if let Some(matched) = self.matched_message() {
                    *transfer = Transfer { function: transfer.function, ..matched };
                }
            }
            _ => {}
        }
    }

    /// The call's operation of this number. Only `MPI_Startall` has more than one.
    #[inline(always)]
    pub fn transfer(&self, index: usize) -> Option<Transfer> {
        let function = self.call.function;
        if !self.mpi.is_running() {
            return None;
        }
        if function.is(Traits::STARTS) {
            let request = Handle(self.call.requests(self.mpi).get(index)?);
            return Some(self.services.request_transfer(request).unwrap_or(Transfer::none(function)));
        }
        let has_one = function.is(Traits::MOVES_DATA | Traits::PROBES) && !function.is(Traits::PERSISTENT);
        (has_one && index == 0).then(|| self.describe())
    }

    /// The call's operations, each with what it has received if that is known.
    fn outcomes(&self) -> impl Iterator<Item = Transfer> {
        (0..).map_while(|index| {
            let mut transfer = self.transfer(index)?;
            self.fill_in_received(&mut transfer);
            Some(transfer)
        })
    }

    /// The bytes that this process sends in the call or, if none, receives.
    pub fn bytes(&self) -> i64 {
        if self.call.function.is(Traits::PROBES) {
            return 0;
        }
        self.outcomes().map(|transfer| transfer.bytes()).fold(0, i64::saturating_add)
    }

    /// The world rank of the destination or, if none, of the source or the root.
    pub fn first_peer(&self) -> c_int {
        let peers = self.outcomes().next().map(|transfer| [transfer.destination, transfer.source, transfer.root]);
        peers.into_iter().flatten().find(|&peer| peer != raw::RANK_NONE).unwrap_or(raw::RANK_NONE)
    }
}
