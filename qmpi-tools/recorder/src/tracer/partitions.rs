//! Keeps partitioned messages apart from all others.
//!
//! MPI pairs `MPI_Psend_init` with `MPI_Precv_init` once, in the order of those calls for each communicator, peer and
//! tag, and never with an ordinary call. So each such pair is recorded as if it had a communicator of its own.

use parking_lot::Mutex;
use qmpi_records::events::{RequestId, Sequence};
use qmpi_sdk::{Function, Transfer};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct PartitionedRequests(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    /// How many requests have been made in each row.
    counts: FxHashMap<Sequence, u64>,
    comm_ids: FxHashMap<RequestId, u64>,
}

#[inline(always)]
pub fn is_partitioned(function: Function) -> bool {
    matches!(function, Function::PSEND_INIT | Function::PRECV_INIT)
}

impl PartitionedRequests {
    /// Notes a request that has just been made.
    #[cold]
    pub fn add(&self, request: RequestId, transfer: &Transfer) {
        let (comm, mut tables) = (transfer.comm_id, self.0.lock());
        let (sequence, tag) = match transfer.function() {
            Function::PSEND_INIT => {
                (Sequence::Sends { comm, peer: transfer.destination, tag: transfer.send_tag }, transfer.send_tag)
            }
            _ => (Sequence::Receives { comm, peer: transfer.source, tag: transfer.receive_tag }, transfer.receive_tag),
        };
        let number = *tables.counts.entry(sequence).and_modify(|count| *count += 1).or_default();
        let id = xxhash_rust::xxh3::xxh3_64([comm, tag as u64, number].map(u64::to_le_bytes).as_flattened());
        tables.comm_ids.insert(request, if comm == 0 { 0 } else { id });
    }

    #[cold]
    pub fn remove(&self, request: RequestId) {
        self.0.lock().comm_ids.remove(&request);
    }

    /// A request's transfer as it is recorded.
    #[inline(always)]
    pub fn apart(&self, request: RequestId, transfer: &Transfer) -> Transfer {
        if !is_partitioned(transfer.function()) {
            return *transfer;
        }
        qmpi_sdk::table::hint::cold_path();
        Transfer { comm_id: self.0.lock().comm_ids.get(&request).copied().unwrap_or(0), ..*transfer }
    }
}
