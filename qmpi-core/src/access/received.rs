//! Statuses, and what a receive really got, even where the program does not ask.

use super::comms;
use super::plan::{self, word};
use crate::abi::{self, Abi};
use crate::chain::{self, Service};
use crate::forward::REPORTED;
use crate::{Table, mpi};
use qmpi_sdk::raw::{self, Call};
use qmpi_sdk::{Address, Function, Handle, Kind, Status, Traits, Transfer, args};
use qmpi_select::Abi as Family;
use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// Room for any MPI's status.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct RawStatus([c_int; 8]);

impl RawStatus {
    pub const EMPTY: RawStatus = RawStatus([0; 8]);

    /// # Safety
    /// `array` holds that element.
    #[inline(always)]
    pub unsafe fn at(abi: &Abi, array: u64, element: usize) -> RawStatus {
        let start = (array as usize + element * abi.width(Kind::Status, false)) as *const c_int;
        let words = abi.width(Kind::Status, false) / 4;
        // SAFETY: the caller's promise.
        RawStatus(std::array::from_fn(|i| if i < 5 || i < words { unsafe { start.add(i).read_volatile() } } else { 0 }))
    }

    /// `MPI_SOURCE`, `MPI_TAG` and `MPI_ERROR` follow each other from this word on.
    #[inline]
    fn public(abi: &Abi) -> usize {
        if abi.family == Family::Mpich { 2 } else { 0 }
    }

    fn source(&self, abi: &Abi) -> c_int {
        self.0[Self::public(abi)]
    }

    #[inline]
    pub fn error(&mut self, abi: &Abi) -> &mut c_int {
        &mut self.0[Self::public(abi) + 2]
    }

    #[inline(always)]
    pub fn decode(&self, abi: &Abi) -> Status {
        decode(abi.family, |index| self.0[index]).unwrap_or_else(|| {
            let ([source, tag, error, ..], (cancelled, bytes)) = (self.0, Self::ask(*self, abi));
            Status { source, tag, error, cancelled, bytes }
        })
    }

    /// The standard ABI leaves the rest of the layout to each MPI.
    #[inline(never)]
    fn ask(self, abi: &Abi) -> (c_int, i64) {
        let (status, datatype) = (Address::of(&self), Handle(abi.constant("MPI_BYTE").unwrap_or(0) as u64));
        // SAFETY: the status is one that MPI wrote.
        let ask = || unsafe {
            mpi::get(|flag| args::TestCancelled { status, flag }).zip(mpi::get(|count| args::GetElementsX {
                status,
                datatype,
                count,
            }))
        };
        abi::running().and_then(|_| ask()).unwrap_or_default()
    }
}

/// The status that has these words, where the ABI fixes its whole layout.
#[inline(always)]
fn decode(family: Family, word: impl Fn(usize) -> c_int) -> Option<Status> {
    let join = |low: c_int, high: u32| i64::from(low as u32) | i64::from(high) << 32;
    let (public, cancelled, bytes) = match family {
        Family::Mpich => (2, word(1) & 1, join(word(0), word(1) as u32 >> 1)),
        Family::OpenMpi => (0, word(3), join(word(4), word(5) as u32)),
        _ => return None,
    };
    Some(Status { source: word(public), tag: word(public + 1), error: word(public + 2), cancelled, bytes })
}

/// Puts what a status says into a receive's transfer. `source` turns its rank into a world rank.
#[inline]
pub fn settle(abi: &Abi, transfer: &mut Transfer, status: &Status, source: impl FnOnce(c_int) -> c_int) {
    if status.cancelled != 0 || status.source == abi.proc_null {
        (transfer.source, transfer.received) = (raw::RANK_NONE, 0);
    } else if transfer.source != raw::RANK_NONE {
        if transfer.source == raw::RANK_ANY {
            transfer.source = source(status.source);
        }
        (transfer.receive_tag, transfer.received) = (status.tag, status.bytes.max(0));
    }
}

thread_local! {
    /// What the message of its last `MPI_Mrecv` or `MPI_Imrecv` held: the handle is null afterwards.
    static CONSUMED: Cell<Transfer> = const { Cell::new(Transfer::none(Function::MRECV)) };
    /// If its last blocking receive held the communicator: that, and the source's rank in it and in the world.
    static SOURCE: Cell<Option<(Handle, c_int, c_int)>> = const { Cell::new(None) };
}

/// What each message that a matching probe took holds.
static MATCHED: Table<Handle, Transfer> = crate::table();

/// # Safety
/// The call is valid.
unsafe fn message_of(abi: &Abi, call: &Call) -> Option<Handle> {
    let pointer = word(call, plan::of(call.function).message).filter(|&pointer| pointer != 0)?;
    // SAFETY: the caller's promise.
    Some(Handle(unsafe { abi.read(Kind::Message, false, pointer, 0) }))
        .filter(|&message| message != abi.null(Kind::Message))
}

/// The transfer of `MPI_Mrecv` or `MPI_Imrecv`.
///
/// # Safety
/// The call is valid.
pub unsafe fn matched(abi: &Abi, call: &Call, transfer: &mut Transfer) {
    // SAFETY: the caller's promise.
    let found = unsafe { message_of(abi, call) }
        .map_or(Some(CONSUMED.get()), |message| MATCHED.get(&message).map(|found| *found));
    *transfer = Transfer { function: transfer.function, ..found.unwrap_or(*transfer) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_call_received(call: &Call, transfer: &mut Transfer) -> c_int {
    let Some(abi) = abi::running() else { return 0 };
    // SAFETY: the call has succeeded, so MPI has written its status.
    unsafe {
        // A reply waits for this, so `MPI_Recv` from a given source has a short cut.
        let is_plain = call.function == Function::RECV && transfer.source >= 0;
        let status = written(abi, call.args[6]) as *const c_int;
        let plain = is_plain.then(|| decode(abi.family, |index| status.add(index).read())).flatten();
        let Some(status) = plain.filter(|status| status.source >= 0) else { return any_received(call, transfer, abi) };
        (transfer.receive_tag, transfer.received) = (status.tag, status.bytes.max(0));
    }
    1
}

/// Where a blocking receive has left the status, given the program's argument.
#[inline(always)]
fn written(abi: &Abi, status: u64) -> u64 {
    if status == abi.status_ignore { crate::arch::thread().ignored_status.as_ptr() as u64 } else { status }
}

#[inline(never)]
unsafe extern "C-unwind" fn any_received(call: &Call, transfer: &mut Transfer, abi: &Abi) -> c_int {
    let plan = plan::of(call.function);
    let Some(pointer) = word(call, plan.status).filter(|_| call.function.is(Traits::RECEIVES | Traits::PROBES)) else {
        return 0;
    };
    // SAFETY: the call has succeeded, so MPI has written its flag and its status.
    let status = unsafe {
        match word(call, plan.flag) {
            Some(flag) if *(flag as *const c_int) == 0 => Status { cancelled: 1, ..Status::default() },
            // Nothing cancels a blocking call, and MPICH's probes leave that bit as the program's variable had it.
            _ => Status { cancelled: 0, ..RawStatus::at(abi, written(abi, pointer), 0).decode(abi) },
        }
    };
    let comm = Handle(word(call, plan.object).unwrap_or(0));
    settle(abi, transfer, &status, |rank| match SOURCE.get() {
        Some((held, source, world_rank)) if (held, source) == (comm, rank) => world_rank,
        _ => comms::peer(abi, Kind::Comm, comm, rank).0,
    });
    1
}

/// Whether a receive's source will need its communicator to become a world rank.
#[inline(always)]
fn is_wildcard(abi: &Abi, source: u64, comm: u64) -> bool {
    source as c_int == abi.any_source && comm != abi.world.0
}

/// `MPI_Recv`, with no copy of the call and the status written in place. If an error handler jumps, the call that
/// has our status in it is abandoned too.
unsafe fn receive_plainly(link: *const raw::Link, call: &mut Call) -> c_int {
    let [_, _, _, source, _, comm, given, ..] = call.args;
    match abi::running() {
        // SAFETY: the call is the one that we got.
        Some(abi) if is_wildcard(abi, source, comm) => return unsafe { receive(link, call) },
        Some(abi) if given == abi.status_ignore => call.args[6] = crate::arch::thread().ignored_status.as_ptr() as u64,
        _ => {}
    }
    // SAFETY: the call is the one that we got, and the thread's status outlives it.
    let error = unsafe { raw::next(link, call) };
    call.args[6] = given;
    error
}

unsafe fn receive(link: *const raw::Link, call: &mut Call) -> c_int {
    let plan = plan::of(call.function);
    // SAFETY: the call is the one that we got, and our status outlives it.
    unsafe {
        let (Some(abi), Some(index)) = (abi::running(), plan.status) else { return raw::next(link, call) };
        let index = usize::from(index) % 16;
        let comm = word(call, plan.receive.peer).zip(word(call, plan.object)).filter(|_| plan.flag.is_none());
        let comm = comm.filter(|&(source, comm)| is_wildcard(abi, source, comm)).map(|(_, comm)| Handle(comm));
        // An error handler may jump over this frame.
        let held = ManuallyDrop::new(comm.and_then(|comm| Some((comm, comms::hold(abi, comm)?))));
        let error = if call.args[index] == abi.status_ignore {
            // A copy, so that the tools' arguments stay theirs even if it does.
            let (mut status, mut copy) = (RawStatus::default(), *call);
            copy.args[index] = &raw mut status as u64;
            let error = raw::next(link, &mut copy);
            crate::arch::thread().ignored_status.set(status);
            error
        } else {
            raw::next(link, call)
        };
        let has_status = || call.args[index] != 0 || abi.status_ignore == 0;
        SOURCE.set(ManuallyDrop::into_inner(held).filter(|_| has_status()).map(|(comm, members)| {
            let source = RawStatus::at(abi, written(abi, call.args[index]), 0).source(abi);
            (comm, source, members.world_rank(source))
        }));
        error
    }
}

unsafe fn probe_matching(link: *const raw::Link, call: &mut Call) -> c_int {
    // SAFETY: the call is the one that we got, and its outputs are read after it has succeeded.
    unsafe {
        let error = receive(link, call);
        if let Some(abi) = abi::running().filter(|_| error == 0 && call.flags & REPORTED == 0) {
            let mut transfer = Transfer::none(call.function);
            super::transfer::describe(abi, call, &mut transfer);
            qmpi_call_received(call, &mut transfer);
            if let Some(message) = message_of(abi, call).filter(|_| transfer.source != raw::RANK_NONE) {
                MATCHED.insert(message, transfer);
            }
        }
        error
    }
}

unsafe fn receive_matched(link: *const raw::Link, call: &mut Call) -> c_int {
    // SAFETY: the call is the one that we got.
    unsafe {
        let mut consumed = Transfer::none(call.function);
        if let Some(message) = abi::running().and_then(|abi| message_of(abi, call)) {
            consumed = MATCHED.remove(&message).map_or(consumed, |(_, transfer)| transfer);
            crate::handles::objects::delete_all(Kind::Message, message, raw::REASON_FREED, call);
        }
        let error = receive(link, call);
        CONSUMED.set(consumed);
        error
    }
}

pub fn service(function: Function, watched: &dyn Fn(Function) -> bool) -> Option<Service> {
    let wanted = chain::MESSAGE_ATTRIBUTES | (raw::WANT_RECEIVES | raw::WANT_REQUESTS) as u32;
    let follows_messages = || watched(Function::MRECV) || watched(Function::IMRECV) || chain::has_service(wanted);
    let has_status = function.is(Traits::RECEIVES | Traits::PROBES) && function.index_of_kind(Kind::Status).is_some();
    match function.blocking() {
        Function::MPROBE if follows_messages() => Some(probe_matching),
        Function::MRECV if follows_messages() => Some(receive_matched),
        _ if function == Function::RECV => watched(function).then_some(receive_plainly),
        _ => (has_status && watched(function)).then_some(receive),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_status_read(statuses: u64, element: i64, status: &mut Status) -> c_int {
    let Some(abi) = abi::get() else { return raw::ERR_NO_MPI };
    if statuses == abi.status_ignore || statuses == 0 || element < 0 {
        return raw::ERR_ARG;
    }
    // SAFETY: the array holds that element.
    *status = unsafe { RawStatus::at(abi, statuses, element as usize) }.decode(abi);
    raw::SUCCESS
}
