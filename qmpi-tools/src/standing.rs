//! Keeps in the file where a thread stands and whom it waits for, for `qmpi status` and the watchdog.

use qmpi_records::Writer;
use qmpi_records::cells::{self, Cell, Counter, Peer, STANDING_PEERS};
use qmpi_sdk::{Call, Function, Kind, Traits, Transfer, mpi, raw};

#[derive(Clone, Copy)]
pub struct Standing {
    pub(crate) cell: &'static cells::Standing<Counter>,
}

impl Standing {
    pub(crate) fn new(writer: &Writer) -> Standing {
        Standing { cell: writer.cell(cells::Standing::zero()) }
    }

    /// `transfer` is the call's first, if it has one. The function comes apart, so that the compiler may know it.
    #[inline(always)]
    pub fn enter(self, site: u32, function: Function, call: &Call, transfer: Option<&Transfer>, tick: u64) {
        let cell = self.cell;
        cell.count.set(0);
        cell.members.set(0);
        match transfer {
            Some(transfer) if !function.is(Traits::COLLECTIVE) => self.cell.count.set(self.add_peers(0, transfer)),
            _ if function.is(Traits::COMPLETES | Traits::COLLECTIVE | Traits::MAKES | Traits::LIFE_CYCLE) => {
                self.enter_others(call)
            }
            _ => {}
        }
        cell.site.set(site.into());
        cell.since.set(tick);
        cell.inside.set(1);
    }

    #[inline(always)]
    pub fn leave(self, tick: u64) {
        self.cell.inside.set(0);
        self.cell.since.set(tick);
    }

    /// Writes the peers after the first `count`, and returns the new count.
    #[inline(always)]
    fn add_peers(self, mut count: u64, transfer: &Transfer) -> u64 {
        let sent = Peer { rank: transfer.destination, tag: transfer.send_tag, sending: true };
        for peer in [sent, Peer { rank: transfer.source, tag: transfer.receive_tag, sending: false }] {
            if peer.rank != raw::RANK_NONE
                && let Some(slot) = self.cell.peers.get(count as usize)
            {
                slot.set(peer.pack());
                count += 1;
            }
        }
        count
    }

    #[inline(never)]
    fn enter_others(self, call: &Call) {
        const WAITS: [Function; 4] = [Function::WAIT, Function::WAITALL, Function::WAITANY, Function::WAITSOME];
        let function = call.function();
        let makes_together =
            || function.parameters().iter().any(|p| p.output && [Kind::Comm, Kind::Win, Kind::File].contains(&p.kind));
        if WAITS.contains(&function) {
            let transfers = call.handles(Kind::Request).take(4 * STANDING_PEERS).filter_map(mpi::request_transfer);
            self.cell.count.set(transfers.fold(0, |count, transfer| self.add_peers(count, &transfer)));
        } else if function == Function::FINALIZE {
            self.set_members(1, mpi::world_size().unwrap_or(0), Some);
        } else if (function.is(Traits::COLLECTIVE) || (function != Function::COMM_CREATE_GROUP && makes_together()))
            && !function.is(Traits::NONBLOCKING)
            && let Some(comm) = call.comm()
        {
            let peers = if comm.remote_size > 0 { comm.remote_size } else { comm.size };
            self.set_members(comm.id, peers as u32, |rank| call.world_rank_of(rank as i32));
        }
    }

    fn set_members(self, comm: u64, count: u32, member: impl Fn(u32) -> Option<u32>) {
        let (cell, member) = (self.cell, |rank| member(rank).map_or(-1, i64::from));
        cell.comm.set(comm);
        cell.members.set(count.into());
        cell.peers.iter().zip(0..count).for_each(|(slot, rank)| slot.set(member(rank) as u64));
        if count as usize > STANDING_PEERS {
            // Asking for every member would cost too much, so a regular pattern is recognised from a few.
            let (first, stride) = (member(0), member(1) - member(0));
            let is_regular =
                [2, count / 2, count - 1].into_iter().all(|rank| member(rank) == first + stride * i64::from(rank));
            cell.stride.set(if is_regular { stride as u64 } else { 0 });
        }
    }
}
