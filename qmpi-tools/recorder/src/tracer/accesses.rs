//! The events of windows and files.

use qmpi_records::Writer;
use qmpi_records::events::{Access, Event, Opened};
use qmpi_sdk::{Call, Function, Handle, Kind, Traits, Transfer, args, raw};

/// The read or write that a call has begun, unless its target is `MPI_PROC_NULL`.
pub fn access(call: &Call, transfer: Transfer) -> Option<Access> {
    let is_file = call.function().is(Traits::FILE_IO);
    let Handle(handle) = call.handles(if is_file { Kind::File } else { Kind::Win }).next()?;
    let target = if transfer.destination == raw::RANK_NONE { transfer.source } else { transfer.destination };
    let access = Access { handle, target, written: transfer.sent as u64, read: transfer.received as u64 };
    (is_file || target != raw::RANK_NONE).then_some(access)
}

/// Whether a function completes the one-sided accesses that this process has begun.
#[inline(always)]
pub fn synchronises(function: Function) -> bool {
    use Function as F;
    matches!(
        function,
        F::WIN_FENCE
            | F::WIN_COMPLETE
            | F::WIN_UNLOCK
            | F::WIN_UNLOCK_ALL
            | F::WIN_FLUSH
            | F::WIN_FLUSH_ALL
            | F::WIN_FLUSH_LOCAL
            | F::WIN_FLUSH_LOCAL_ALL
    )
}

/// The event of such a call, unless its target is `MPI_PROC_NULL`.
pub fn synchronised(call: &Call) -> Option<Event> {
    let Handle(handle) = call.handles(Kind::Win).next()?;
    let target = call.function().index_of_kind(Kind::Rank).and_then(|index| call.values(index).next());
    target.is_none_or(|rank| rank >= 0).then_some(Event::Synchronised { handle, target: target.unwrap_or(-1) as i32 })
}

/// The event of a call that has succeeded in making a window or a file.
pub fn opened(call: &Call, Handle(handle): Handle, writer: &Writer) -> Event {
    // SAFETY: MPI has just accepted the name, so it is terminated, and the call has not returned to the program.
    let name = call.args::<args::FileOpen>().and_then(|args| unsafe { raw::text(args.filename.0 as _) });
    let path = name.map_or(0, |name| writer.text(name.to_bytes()));
    Event::Open(Opened { handle, comm: call.comm().map_or(0, |comm| comm.id), path })
}
