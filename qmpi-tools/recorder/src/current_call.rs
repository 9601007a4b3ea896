//! Keeps in the file which call a thread is in and whom it waits for, for `qmpi status` and the watchdog.

use crate::sites::SiteId;
use qmpi_records::Writer;
use qmpi_records::cells::{self, Cell, LISTED_PEERS, Live, Peer};
use qmpi_sdk::{Call, Function, Kind, Role, Traits, Transfer, mpi, raw};

/// The values of [`cells::CurrentCall::inside`] above 0.
const ENTERED: u64 = 1;
const BACK_INSIDE: u64 = 2;

/// One thread's record of its current call.
#[derive(Clone, Copy)]
pub struct CurrentCall {
    /// Its cell, which another thread may read.
    pub cell: &'static Live<cells::CurrentCall>,
}

/// A run of polls is first looked at after this many ticks: a millisecond or two with a common counter.
pub const FIRST_LOOK: u64 = 1 << 22;

/// Whether a function hands out a communicator, a window or a file.
#[inline(always)]
pub fn outputs_shared_handle(function: Function) -> bool {
    let is_shared = |kind| matches!(kind, Kind::Comm | Kind::Win | Kind::File);
    function.parameters().iter().any(|parameter| parameter.output && is_shared(parameter.kind))
}

/// Whether every member of the call's communicator has to make the call before it returns.
fn waits_for_members(function: Function) -> bool {
    let makes_together = || function != Function::COMM_CREATE_GROUP && outputs_shared_handle(function);
    !function.is(Traits::NONBLOCKING) && (function.is(Traits::COLLECTIVE) || makes_together())
}

impl CurrentCall {
    pub fn new(writer: &Writer) -> CurrentCall {
        CurrentCall { cell: writer.cell(cells::CurrentCall::zero()) }
    }

    /// `transfer` is the call's first, if it has one. The function comes apart, so that the compiler may know it.
    #[inline(always)]
    pub fn enter(self, site: SiteId, function: Function, call: &Call, transfer: Option<&Transfer>, tick: u64) {
        let cell = self.cell;
        cell.count.set(0);
        cell.members.set(0);
        if let Some(transfer) = transfer.filter(|_| !function.is(Traits::COLLECTIVE)) {
            cell.count.set(self.add_peers(0, transfer));
        } else if function.is(Traits::COMPLETES | Traits::COLLECTIVE | Traits::MAKES | Traits::LIFE_CYCLE)
            && !function.is_poll()
        {
            self.enter_others(call);
        }
        cell.site.set(site.into());
        cell.since.set(tick);
        cell.inside.set(ENTERED);
    }

    #[inline(always)]
    pub fn is_inside(self) -> bool {
        self.cell.inside.get() != 0
    }

    /// A call in which others have been made may be one that a signal handler has long since jumped out of.
    pub fn is_surely_inside(self) -> bool {
        self.cell.inside.get() == ENTERED
    }

    /// What the cell holds now.
    pub fn save(self) -> cells::CurrentCall {
        let cell = self.cell;
        cells::CurrentCall {
            site: cell.site.get(),
            inside: cell.inside.get(),
            since: cell.since.get(),
            comm: cell.comm.get(),
            members: cell.members.get(),
            stride: cell.stride.get(),
            count: cell.count.get(),
            peers: cell.peers.each_ref().map(|peer| peer.get()),
            requests: cell.requests.get(),
            ..Cell::zero()
        }
    }

    /// The thread is back in a call that it was in before, and has been moving until `tick`.
    pub fn restore(self, saved: &cells::CurrentCall, tick: u64) {
        let cell = self.cell;
        for (slot, &peer) in cell.peers.iter().zip(&saved.peers) {
            slot.set(peer);
        }
        cell.site.set(saved.site);
        cell.comm.set(saved.comm);
        cell.members.set(saved.members);
        cell.stride.set(saved.stride);
        cell.count.set(saved.count);
        cell.requests.set(saved.requests);
        cell.since.set(tick);
        cell.inside.set(BACK_INSIDE);
    }

    /// The call has returned.
    #[inline(always)]
    pub fn leave(self, tick: u64) {
        self.cell.inside.set(0);
        self.cell.since.set(tick);
    }

    #[inline(always)]
    pub fn is_polling(self) -> bool {
        self.cell.polling_since.get() != 0
    }

    /// A poll has found nothing. Returns whether it is time for a closer look.
    #[inline(always)]
    pub fn count_poll(self, site: SiteId, tick: u64) -> bool {
        let cell = self.cell;
        if !self.is_polling() {
            cell.polls.set(0);
            cell.is_only_polling.set(0);
            cell.poll_site.set(site.into());
            cell.next_look.set(tick + FIRST_LOOK);
            cell.polling_since.set(tick);
        }
        cell.polls.add(1);
        cell.polled_at.set(tick);
        tick >= cell.next_look.get()
    }

    /// The thread has made progress.
    #[inline(always)]
    pub fn end_polling(self) {
        self.cell.polling_since.set(0);
    }

    /// Writes the peers after the first `count`, and returns the new count.
    #[inline(always)]
    fn add_peers(self, mut count: u64, transfer: &Transfer) -> u64 {
        let destination = Peer { rank: transfer.destination, tag: transfer.send_tag, sending: true };
        let source = Peer { rank: transfer.source, tag: transfer.receive_tag, sending: false };
        for peer in [destination, source] {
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
        let function = call.function();
        if matches!(function, Function::WAIT | Function::WAITALL | Function::WAITANY | Function::WAITSOME) {
            let requests = call.values_of(Role::Requests);
            self.cell.requests.set(requests.len() as u64);
            let requests = requests.take(LISTED_PEERS);
            let transfers = requests.filter_map(|request| mpi::request_transfer(qmpi_sdk::Handle(request as u64)));
            self.cell.count.set(transfers.fold(0, |count, transfer| self.add_peers(count, &transfer)));
        } else if function == Function::FINALIZE {
            self.set_members(raw::WORLD_COMM_ID, mpi::world_size().unwrap_or(0), Some);
        } else if waits_for_members(function)
            && let Some(comm) = call.comm()
        {
            let peers = if comm.remote_size > 0 { comm.remote_size } else { comm.size };
            self.set_members(comm.id, peers as u32, |rank| call.world_rank_of(rank as i32));
        }
    }

    fn set_members(self, comm: u64, count: u32, world_rank_of: impl Fn(u32) -> Option<u32>) {
        let (cell, member) = (self.cell, |rank| world_rank_of(rank).map_or(-1, i64::from));
        cell.comm.set(comm);
        cell.members.set(count.into());
        for (slot, rank) in cell.peers.iter().zip(0..count) {
            slot.set(member(rank) as u64);
        }
        if count as usize > LISTED_PEERS {
            // Asking for every member would cost too much, so a regular pattern is recognised from a few.
            let (first, stride) = (member(0), member(1) - member(0));
            let is_regular =
                [2, count / 2, count - 1].into_iter().all(|rank| member(rank) == first + stride * i64::from(rank));
            cell.stride.set(if is_regular { stride as u64 } else { 0 });
        }
    }
}
