//! What a call moves: its bytes in each direction, and its peers as world ranks.

use super::plan::{self, Plan, Side, word};
use super::{comms, received};
use crate::abi::{self, Abi};
use crate::handles::requests;
use crate::mpi;
use qmpi_sdk::raw::{self, Call, CommInfo};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Function, Handle, Kind, Traits, Transfer, args};
use std::ffi::c_int;

#[inline]
pub fn type_size(abi: &Abi, datatype: Handle) -> i64 {
    // SAFETY: the program is passing the datatype to MPI, and it is not null.
    let ask = || unsafe { mpi::get(|size| args::TypeSizeX { datatype, size }) };
    let find = || abi.size_in_handle(datatype).or_else(|| abi.is_live(Kind::Type, datatype).then(ask)?);
    let learn = || find().inspect(|&size| abi.type_sizes.learn(datatype, size));
    abi.type_sizes.get(datatype).or_else(learn).unwrap_or(0).max(0)
}

#[inline]
fn product(abi: &Abi, count: i64, datatype: impl FnOnce() -> Option<u64>) -> i64 {
    // With a count of zero the datatype is not looked at.
    if count > 0 { count.saturating_mul(datatype().map_or(0, |datatype| type_size(abi, Handle(datatype)))) } else { 0 }
}

/// The bytes of a side whose count and datatype are plain values.
#[inline]
fn plain_bytes(abi: &Abi, call: &Call, side: &Side) -> i64 {
    product(abi, word(call, side.count).unwrap_or(1) as i64, || word(call, side.datatype))
}

/// The bytes of one peer's block, where counts or datatypes may be arrays.
///
/// # Safety
/// MPI reads that element of this side's arrays.
unsafe fn block_bytes(abi: &Abi, call: &Call, side: &Side, peer: c_int) -> i64 {
    let element = |index: Option<u8>| {
        let (parameter, word) = (call.function.parameters()[usize::from(index?)], word(call, index)?);
        match parameter.shape {
            Shape::Value => Some(word),
            // SAFETY: the caller's promise.
            _ => (word != 0).then(|| unsafe { abi.read(parameter.kind, call.large != 0, word, peer as usize) }),
        }
    };
    product(abi, element(side.count).unwrap_or(0) as i64, || element(side.datatype))
}

/// This process's part in a collective.
pub struct Part {
    pub comm: CommInfo,
    /// For each direction, how many blocks it has; `None` where MPI ignores that side's arguments.
    pub send_blocks: Option<c_int>,
    pub receive_blocks: Option<c_int>,
    pub in_place: bool,
}

pub fn part(abi: &Abi, call: &Call) -> Option<Part> {
    use Function as F;
    let plan = plan::of(call.function);
    let handle = Handle(word(call, plan.object)?);
    let comm = comms::info(abi, handle)?;
    let (peers, root) = (comms::peer_count(&comm), word(call, plan.root).map(|root| root as c_int));
    let is_root = root == Some(if comm.remote_size > 0 { abi.root } else { comm.rank });
    // On an intercommunicator, the root's group passes MPI_ROOT or MPI_PROC_NULL and contributes nothing.
    let is_member = root.is_some_and(|root| root >= 0);
    let (send_blocks, receive_blocks) = match call.function.blocking() {
        F::BARRIER => (None, None),
        F::BCAST => (is_root.then_some(1), (is_member && !is_root).then_some(1)),
        F::REDUCE => (is_member.then_some(1), is_root.then_some(1)),
        F::GATHER | F::GATHERV => (is_member.then_some(1), is_root.then_some(peers)),
        F::SCATTER | F::SCATTERV => (is_root.then_some(peers), is_member.then_some(1)),
        F::ALLGATHER | F::ALLGATHERV => (Some(1), Some(peers)),
        F::ALLTOALL | F::ALLTOALLV | F::ALLTOALLW => (Some(peers), Some(peers)),
        F::REDUCE_SCATTER | F::REDUCE_SCATTER_BLOCK => (Some(comm.size), Some(1)),
        F::NEIGHBOR_ALLGATHER | F::NEIGHBOR_ALLGATHERV => {
            comms::degrees(abi, handle, comm.rank).map(|(i, o)| (Some(o.min(1)), Some(i)))?
        }
        other if other.is(Traits::NEIGHBOR) => {
            comms::degrees(abi, handle, comm.rank).map(|(i, o)| (Some(o), Some(i)))?
        }
        _ => (Some(1), Some(1)),
    };
    let in_place = match call.function.blocking() {
        _ if comm.remote_size > 0 => false,
        F::SCATTER => is_root && call.args[3] == abi.in_place,
        F::SCATTERV => is_root && call.args[4] == abi.in_place,
        F::BARRIER | F::BCAST => false,
        _ => call.args[0] == abi.in_place && (root.is_none() || is_root),
    };
    Some(Part { comm, send_blocks, receive_blocks, in_place })
}

/// # Safety
/// The call is valid.
unsafe fn collective(abi: &Abi, call: &Call, plan: &Plan, transfer: &mut Transfer) {
    use Function as F;
    let Some(part) = part(abi, call) else { return };
    let is_array =
        |side: &Side| side.count.is_some_and(|i| call.function.parameters()[usize::from(i)].shape != Shape::Value);
    let comm = Handle(word(call, plan.object).unwrap_or(0));
    let absent = match part.receive_blocks {
        Some(count) if call.function.is(Traits::NEIGHBOR) => comms::absent_neighbours(abi, comm, count),
        _ => 0,
    };
    let is_present = |peer: &c_int| absent.checked_shr(*peer as u32).unwrap_or(0) & 1 == 0;
    // SAFETY: `part` says how many blocks each side has, and this process's own is one of them.
    let block = |side: &Side, peer: c_int| unsafe { block_bytes(abi, call, side, peer) };
    let own = |side: &Side| block(side, part.comm.rank);
    let all = |side: &Side, blocks: Option<c_int>| match blocks.unwrap_or(0) {
        blocks if is_array(side) => {
            (0..blocks).filter(is_present).fold(0, |sum: i64, peer| sum.saturating_add(block(side, peer)))
        }
        0 => 0,
        blocks => block(side, 0).saturating_mul(i64::from(blocks) - i64::from(absent.count_ones())),
    };
    let (send, receive) = (&plan.send, &plan.receive);
    (transfer.sent, transfer.received) = match call.function.blocking() {
        F::REDUCE_SCATTER => (all(send, part.send_blocks), own(receive)),
        F::EXSCAN if part.comm.rank == 0 => (own(send), 0),
        F::NEIGHBOR_ALLGATHER | F::NEIGHBOR_ALLGATHERV if absent != 0 => {
            let has_neighbour = (0..part.receive_blocks.unwrap_or(0)).any(|peer| is_present(&peer));
            (if has_neighbour { own(send) } else { 0 }, all(receive, part.receive_blocks))
        }
        F::SCATTER | F::SCATTERV if part.in_place => (all(send, part.send_blocks), own(send)),
        F::GATHER | F::GATHERV | F::ALLGATHER | F::ALLGATHERV if part.in_place => {
            (own(receive), all(receive, part.receive_blocks))
        }
        F::ALLTOALL | F::ALLTOALLV | F::ALLTOALLW if part.in_place => [all(receive, part.receive_blocks); 2].into(),
        _ => (all(send, part.send_blocks), all(receive, part.receive_blocks)),
    };
    transfer.comm_id = part.comm.id;
    transfer.root = match word(call, plan.root).map(|root| root as c_int) {
        Some(root) if root == abi.root => crate::life::RANK.load(std::sync::atomic::Ordering::Relaxed),
        Some(root) if root >= 0 => comms::peer(abi, Kind::Comm, comm, root).0,
        _ => raw::RANK_NONE,
    };
}

/// Fills in the sides that have a peer: point-to-point and one-sided.
#[inline(always)]
fn pairwise(abi: &Abi, call: &Call, plan: &Plan, kind: Kind, (sends, receives): (bool, bool), transfer: &mut Transfer) {
    let mut side = |side: &Side, wanted: bool| {
        let rank = word(call, side.peer).map(|rank| rank as c_int).filter(|&rank| wanted && rank != abi.proc_null)?;
        let (peer, comm_id) = comms::peer(abi, kind, Handle(word(call, plan.object)?), rank);
        transfer.comm_id = comm_id;
        let bytes =
            plain_bytes(abi, call, side).saturating_mul((word(call, plan.partitions).unwrap_or(1) as i64).max(0));
        let tag = word(call, side.tag).unwrap_or(0) as c_int;
        (peer != raw::RANK_NONE).then_some((peer, if tag == abi.any_tag { raw::TAG_ANY } else { tag }, bytes))
    };
    let (sent, received) = (side(&plan.send, sends), side(&plan.receive, receives));
    if let Some(sent) = sent {
        (transfer.destination, transfer.send_tag, transfer.sent) = sent;
    }
    if let Some(received) = received {
        (transfer.source, transfer.receive_tag, transfer.received) = received;
    }
}

/// What the call's arguments ask for. For a call that makes a persistent request, what each start will move.
///
/// # Safety
/// The call is valid.
#[inline(always)]
pub unsafe fn describe(abi: &Abi, call: &Call, transfer: &mut Transfer) {
    let (function, plan) = (call.function, plan::of(call.function));
    *transfer = Transfer::none(function);
    if function.is(Traits::SENDS | Traits::RECEIVES | Traits::PROBES) && plan.object.is_some() {
        let directions = (function.is(Traits::SENDS), function.is(Traits::RECEIVES | Traits::PROBES));
        pairwise(abi, call, plan, Kind::Comm, directions, transfer);
    } else {
        // SAFETY: the caller's promise.
        unsafe { describe_others(abi, call, plan, transfer) }
    }
}

#[inline(never)]
unsafe fn describe_others(abi: &Abi, call: &Call, plan: &Plan, transfer: &mut Transfer) {
    let function = call.function;
    let outputs = || function.parameters().iter().any(|p| p.kind == Kind::Buffer && p.output);
    if function.is(Traits::COLLECTIVE) {
        // SAFETY: the caller's promise.
        unsafe { collective(abi, call, plan, transfer) }
    } else if function.is(Traits::ONE_SIDED) {
        let sends = function.blocking() != Function::GET && word(call, plan.op) != Some(abi.no_op.0);
        pairwise(abi, call, plan, Kind::Win, (sends, outputs()), transfer);
    } else if function.is(Traits::FILE_IO) {
        *(if outputs() { &mut transfer.received } else { &mut transfer.sent }) = plain_bytes(abi, call, &plan.send);
    } else if function.is(Traits::RECEIVES) {
        // SAFETY: the caller's promise.
        unsafe { received::matched(abi, call, transfer) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_call_transfer(call: &Call, index: c_int, transfer: &mut Transfer) -> c_int {
    let Some(abi) = abi::running() else { return 0 };
    let is_done = match call.function {
        Function::SEND | Function::ISEND if index == 0 => common::<true>(abi, call, transfer),
        Function::RECV | Function::IRECV if index == 0 => common::<false>(abi, call, transfer),
        _ => false,
    };
    // SAFETY: the call is valid.
    if is_done { 1 } else { unsafe { any_transfer(call, index, transfer, abi) } }
}

/// A short cut for a predefined datatype on the world. The call's arguments begin with a buffer, a count, a datatype, a
/// peer, a tag and a communicator.
#[inline(always)]
fn common<const SENDS: bool>(abi: &Abi, call: &Call, transfer: &mut Transfer) -> bool {
    let ([_, count, datatype, rank, tag, comm, ..], none) = (call.args, Transfer::none(call.function));
    if comm == abi.world.0
        && rank < crate::life::SIZE.load(std::sync::atomic::Ordering::Relaxed) as u64
        && count <= i32::MAX as u64
        && let Some(size) = abi.type_sizes.get(Handle(datatype))
    {
        let (rank, bytes, comm_id) = (rank as c_int, count as i64 * size, comms::WORLD_ID);
        let tag = if tag as c_int == abi.any_tag { raw::TAG_ANY } else { tag as c_int };
        *transfer = match SENDS {
            true => Transfer { destination: rank, send_tag: tag, sent: bytes, comm_id, ..none },
            false => Transfer { source: rank, receive_tag: tag, received: bytes, comm_id, ..none },
        };
        return true;
    }
    *transfer = none;
    rank as c_int == abi.proc_null
}

#[inline(never)]
unsafe extern "C-unwind" fn any_transfer(call: &Call, index: c_int, transfer: &mut Transfer, abi: &Abi) -> c_int {
    let function = call.function;
    if function.is(Traits::MOVES_DATA | Traits::PROBES) && !function.is(Traits::PERSISTENT) && index == 0 {
        // SAFETY: the call is valid.
        unsafe { describe(abi, call, transfer) };
        return 1;
    }
    let (count, array) =
        if function == Function::START { (1, call.args[0]) } else { (call.args[0] as c_int, call.args[1]) };
    if !function.is(Traits::STARTS) || !(0..count).contains(&index) || array == 0 {
        return 0;
    }
    // SAFETY: MPI reads that element.
    let request = Handle(unsafe { abi.read(Kind::Request, false, array, index as usize) });
    *transfer = requests::transfer(request).unwrap_or(Transfer::none(function));
    1
}

/// The call's transfers, after it has succeeded.
unsafe fn outcomes(call: &Call) -> impl Iterator<Item = Transfer> {
    (0..).map_while(|index| {
        let mut transfer = Transfer::none(call.function);
        // SAFETY: the call is valid.
        unsafe {
            (qmpi_call_transfer(call, index, &mut transfer) != 0).then(|| {
                received::qmpi_call_received(call, &mut transfer);
                transfer
            })
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_call_bytes(call: &Call) -> i64 {
    // SAFETY: the call is valid.
    let moved = unsafe { outcomes(call) }.filter(|_| !call.function.is(Traits::PROBES));
    moved.fold(0, |sum, transfer| sum.saturating_add(transfer.bytes()))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_call_peer(call: &Call) -> c_int {
    // SAFETY: the call is valid.
    let peers = unsafe { outcomes(call) }.take(1).flat_map(|t| [t.destination, t.source, t.root]);
    peers.into_iter().find(|&peer| peer != raw::RANK_NONE).unwrap_or(raw::RANK_NONE)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_type_size(datatype: Handle) -> i64 {
    abi::running().map_or(0, |abi| type_size(abi, datatype))
}
