//! Keeps in the file which operations a thread is still waiting for, however many.

use parking_lot::Mutex;
use qmpi_records::Writer;
use qmpi_records::cells::{self, Cell, Live, OPERATIONS_PER_CELL, Peer};
use qmpi_sdk::{Call, Handle, Role, Traits, Transfer, mpi, raw};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operation {
    pub peer: Peer,
    /// Its place in the call's array of requests, if there is one.
    pub index: Option<u32>,
}

/// Whom an operation sends to and receives from.
pub fn peers_of(transfer: Option<Transfer>) -> Vec<Peer> {
    let Some(transfer) =
        transfer.filter(|transfer| transfer.function().is(Traits::SENDS | Traits::RECEIVES | Traits::PROBES))
    else {
        return vec![Peer::OTHER];
    };
    let destination = Peer { rank: transfer.destination, tag: transfer.send_tag, sending: true };
    let source = Peer { rank: transfer.source, tag: transfer.receive_tag, sending: false };
    [destination, source].into_iter().filter(|peer| peer.rank != raw::RANK_NONE).collect()
}

/// Those of the call's requests that have these indices and are not null.
pub fn of_requests(call: &Call, indices: impl Iterator<Item = usize>) -> Vec<Operation> {
    let (requests, null) = (Vec::from_iter(call.values_of(Role::Requests)), mpi::constant(c"MPI_REQUEST_NULL"));
    let is_array = call.function().has(Role::RequestCount);
    let mut operations = Vec::new();
    for (index, &request) in indices.filter_map(|index| Some((index, requests.get(index)?))) {
        if Some(request) != null {
            let peers = peers_of(mpi::request_transfer(Handle(request as u64)));
            operations
                .extend(peers.into_iter().map(|peer| Operation { peer, index: is_array.then_some(index as u32) }));
        }
    }
    operations
}

/// The cells of all threads' lists, for the watchdog.
#[derive(Clone, Default)]
pub struct Lists(Arc<Mutex<Vec<&'static Live<cells::OpenOperations>>>>);

impl Lists {
    /// The peers in a thread's list, if that belongs to this call or run of polls.
    pub fn peers(&self, thread: u64, since: u64) -> Vec<Peer> {
        let cells = self.0.lock();
        let own = cells.iter().filter(|cell| cell.thread.get() == thread && cell.since.get() == since);
        own.flat_map(|cell| cell.peers.iter().take(cell.count.get() as usize))
            .map(|peer| Peer::unpack(peer.get()))
            .collect()
    }
}

/// One thread's list.
pub struct OpenOperations {
    writer: &'static Writer,
    thread: u64,
    all: Lists,
    cells: Vec<&'static Live<cells::OpenOperations>>,
    /// What the cells hold.
    pub operations: Vec<Operation>,
}

impl OpenOperations {
    pub fn new(writer: &'static Writer, thread: u64, all: Lists) -> OpenOperations {
        OpenOperations { writer, thread, all, cells: Vec::new(), operations: Vec::new() }
    }

    /// `since` tells which call, or which run of polls, the list belongs to.
    pub fn write(&mut self, since: u64, is_rough: bool) {
        while self.cells.len() * OPERATIONS_PER_CELL < self.operations.len() {
            let cell = self.writer.cell(cells::OpenOperations { thread: self.thread, ..Cell::zero() });
            self.cells.push(cell);
            self.all.0.lock().push(cell);
        }
        let mut chunks = self.operations.chunks(OPERATIONS_PER_CELL);
        for cell in &self.cells {
            let chunk = chunks.next().unwrap_or_default();
            for (place, operation) in chunk.iter().enumerate() {
                cell.peers[place].set(operation.peer.pack());
                cell.indices[place].set(operation.index.map_or(u64::MAX, u64::from));
            }
            cell.count.set(chunk.len() as u64);
            cell.is_rough.set(is_rough.into());
            cell.since.set(since);
        }
    }
}
