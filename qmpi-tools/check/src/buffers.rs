//! Send buffers that change while in flight, and receive buffers that overlap.

use crate::findings::Findings;
use crate::signature::out;
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Address, Call, Function, Handle, Kind, Result, Traits, args, mpi, raw};
use qmpi_tools::lock;
use std::collections::BTreeMap;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

const PIECE: usize = 64 << 10;

/// They can tell the program that a request is complete, and its buffer free, without ending it.
pub const PEEKS: [Function; 4] = [
    Function::REQUEST_GET_STATUS,
    Function::REQUEST_GET_STATUS_ALL,
    Function::REQUEST_GET_STATUS_ANY,
    Function::REQUEST_GET_STATUS_SOME,
];

/// A buffer as a datatype lays it out.
struct Layout {
    count: usize,
    size: usize,
    extent: isize,
    /// From the first element's first byte to the last element's last.
    span: Range<usize>,
    /// For one with gaps: our own datatype, since the program may free its at any time. Ours counts from the span's start,
    /// because MPICH 4 packs nothing from `MPI_BOTTOM`.
    sparse: Option<Handle>,
}

/// Copies memory without faulting: the program may have freed it, or it may lie on a device.
fn read(address: usize, into: &mut [u8]) -> Option<()> {
    let [local, remote] =
        [into.as_mut_ptr() as usize, address].map(|base| libc::iovec { iov_base: base as _, iov_len: into.len() });
    // SAFETY: the kernel writes only into our slice, and checks the other range.
    (unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) } == into.len() as isize).then_some(())
}

impl Layout {
    /// # Safety
    /// MPI is about to get these arguments, or has just returned a request for them.
    unsafe fn new([buffer, count, datatype]: [u64; 3], keep_type: bool) -> Option<Layout> {
        let (datatype, count) = (Handle(datatype), usize::try_from(count as i64).ok().filter(|&count| count > 0)?);
        let [mut lb, mut extent, mut first, mut length] = [0isize; 4];
        // SAFETY: the caller's promise.
        unsafe {
            let size = Some(raw::qmpi_type_size(datatype) as usize).filter(|&size| size > 0)?;
            mpi::call(args::TypeGetExtent { datatype, lb: out(&mut lb), extent: out(&mut extent) }).ok()?;
            mpi::call(args::TypeGetTrueExtent { datatype, true_lb: out(&mut first), true_extent: out(&mut length) })
                .ok()?;
            let start = (buffer as usize).wrapping_add_signed(first);
            let span = start
                ..start
                    .checked_add((count - 1).checked_mul(usize::try_from(extent).ok()?)?)?
                    .checked_add(length as usize)?;
            let mut layout = Layout { count, size, extent, span, sparse: None };
            if keep_type && !layout.is_dense() {
                // Not MPI_Type_dup, which would run the program's attribute callbacks.
                let (mut own, mut shift) = (Handle(0), first.wrapping_neg());
                let (array_of_displacements, newtype) = (out(&mut shift), out(&mut own));
                mpi::call(args::TypeCreateHindexedBlock {
                    count: 1,
                    blocklength: 1,
                    array_of_displacements,
                    oldtype: datatype,
                    newtype,
                })
                .ok()?;
                mpi::call(args::TypeCommit { datatype: out(&mut own) }).ok()?;
                layout.sparse = Some(own);
            }
            Some(layout)
        }
    }

    fn is_dense(&self) -> bool {
        Some(self.span.len()) == self.count.checked_mul(self.size)
    }

    /// Bytes that are surely part of it.
    fn surely(&self) -> Range<usize> {
        if self.is_dense() { self.span.clone() } else { self.span.start..self.span.start + 1 }
    }

    fn checksum(&self) -> Option<u64> {
        let mut hasher = rustc_hash::FxHasher::default();
        let Some(datatype) = self.sparse else {
            let mut piece = vec![0; self.span.len().min(PIECE)];
            for start in self.span.clone().step_by(PIECE) {
                let piece = &mut piece[..(self.span.end - start).min(PIECE)];
                read(start, piece)?;
                hasher.write(piece);
            }
            return Some(hasher.finish());
        };
        [self.span.start, self.span.end - 1].into_iter().try_for_each(|address| read(address, &mut [0]))?;
        let (step, mut is_up) = ((PIECE / self.size).max(1), 0i32);
        let comm = Handle(mpi::constant(c"MPI_COMM_SELF")? as u64);
        // SAFETY: the buffer is mapped, our datatype describes it, and each piece fits. Sessions have no MPI_COMM_SELF.
        unsafe {
            mpi::call(args::Initialized { flag: out(&mut is_up) })
                .ok()
                .filter(|()| is_up != 0 && self.size < 64 << 20)?;
            let mut piece = vec![0u8; step.min(self.count) * self.size];
            for first in (0..self.count).step_by(step) {
                let (inbuf, incount) = (
                    Address(self.span.start.wrapping_add(first * self.extent as usize)),
                    step.min(self.count - first) as i64,
                );
                let (outsize, mut position) = (piece.len() as i64, 0i32);
                mpi::call(args::Pack {
                    inbuf,
                    incount,
                    datatype,
                    outbuf: out(&mut piece[0]),
                    outsize,
                    position: out(&mut position),
                    comm,
                })
                .ok()?;
                hasher.write(&piece[..position as usize]);
            }
        }
        Some(hasher.finish())
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        self.sparse.as_mut().map(|own| unsafe { mpi::call(args::TypeFree { datatype: out(own) }) });
    }
}

/// What a request's attribute points to.
struct Pending {
    send: Option<Layout>,
    receive: Option<Range<usize>>,
    /// The call that started it, while it is active.
    site: u32,
    checksum: Option<u64>,
    holds_range: bool,
}

pub struct Buffers {
    findings: &'static Findings,
    key: OnceLock<Key>,
    /// The active receives' bytes, none overlapping another: each start with its end and its site.
    receiving: Mutex<BTreeMap<usize, (usize, u32)>>,
}

impl Buffers {
    pub fn new(findings: &'static Findings) -> Result<&'static Buffers> {
        let buffers: &Buffers =
            Box::leak(Box::new(Buffers { findings, key: OnceLock::new(), receiving: Mutex::default() }));
        Key::new(buffers).map(|key| _ = buffers.key.set(key)).map(|()| buffers)
    }

    /// Reports an overlap with an active receive; else, if asked, becomes one. Returns whether it did.
    fn claim(&self, range: &Range<usize>, site: u32, hold: bool) -> bool {
        let mut receiving = lock(&self.receiving);
        match receiving.range(..range.end).next_back().filter(|(_, (end, _))| *end > range.start) {
            Some((_, &(_, other))) => {
                self.findings.add(
                    "overlap",
                    site,
                    other,
                    "this receive's buffer overlaps that of a receive that is still pending",
                );
                false
            }
            None => hold && receiving.insert(range.start, (range.end, site)).is_none(),
        }
    }

    fn activate(&self, pending: &mut Pending, site: u32) {
        pending.site = site;
        pending.checksum = pending.send.as_ref().and_then(Layout::checksum);
        pending.holds_range = pending.receive.as_ref().is_some_and(|range| self.claim(range, site, true));
    }

    fn settle(&self, pending: &mut Pending) {
        let now = || pending.send.as_ref().and_then(Layout::checksum);
        if pending.checksum.take().is_some_and(|before| now().is_some_and(|now| now != before)) {
            self.findings.add(
                "buffer-changed",
                pending.site,
                0,
                "the send buffer was changed before the request completed",
            );
        }
        self.release(pending);
    }

    fn release(&self, pending: &mut Pending) {
        if let Some(range) = pending.receive.as_ref().filter(|_| std::mem::take(&mut pending.holds_range)) {
            lock(&self.receiving).remove(&range.start);
        }
    }

    /// After a call has succeeded.
    /// A blocking receive's buffer must be free of the pending ones.
    pub fn before(&self, call: &Call, site: u32) {
        let blocks = !call.function().is(Traits::NONBLOCKING | Traits::PERSISTENT);
        let has_source = || call.transfer(0).is_some_and(|transfer| transfer.source != raw::RANK_NONE);
        let side = crate::side(call, false).filter(|_| blocks && has_source());
        // SAFETY: MPI is about to get these arguments.
        side.and_then(|side| unsafe { Layout::new(side, false) })
            .map(|layout| self.claim(&layout.surely(), site, false));
    }

    pub fn after(&self, call: &Call, site: u32) {
        let (Some(key), function) = (self.key.get(), call.function()) else { return };
        let has_peeked = PEEKS.contains(&function)
            && function.index_of(&["flag", "outcount"]).is_some_and(|index| !call.values(index).eq([0]));
        if function.is(Traits::STARTS) || has_peeked {
            for pending in call.handles(Kind::Request).filter_map(|request| key.get(Kind::Request, request).ok()?) {
                // SAFETY: the attribute is our box, and only one thread at a time may use a request.
                let pending = unsafe { &mut *(pending as *mut Pending) };
                if has_peeked { self.settle(pending) } else { self.activate(pending, site) }
            }
            return;
        }
        let has_request = function.is(Traits::NONBLOCKING | Traits::PERSISTENT);
        let transfer = || mpi::request_transfer(call.handles(Kind::Request).next()?);
        let is_message = has_request && function.is(Traits::SENDS | Traits::RECEIVES);
        let Some(transfer) = is_message.then(transfer).flatten() else { return };
        let layout = |sends, peer| {
            let side = crate::side(call, sends).filter(|_| peer != raw::RANK_NONE)?;
            // SAFETY: the call has succeeded.
            unsafe { Layout::new(side, sends) }
        };
        let receive = layout(false, transfer.source).map(|layout| layout.surely());

        let send =
            (function.blocking() != Function::SENDRECV_REPLACE).then(|| layout(true, transfer.destination)).flatten();
        let mut pending = Box::new(Pending { send, receive, site, checksum: None, holds_range: false });
        if function.is(Traits::NONBLOCKING) {
            self.activate(&mut pending, site);
        }
        // It fails only for a null request, which a successful call does not make.
        let _ = key.set_on_request(call, Box::into_raw(pending) as usize);
    }
}

impl Watcher for Buffers {
    fn completed(&self, event: &Event) {
        // SAFETY: as in `after`.
        self.settle(unsafe { &mut *(event.value() as *mut Pending) });
    }

    fn deleted(&self, event: &Event) {
        // SAFETY: the attribute is our box, and this is its end.
        self.release(&mut *unsafe { Box::from_raw(event.value() as *mut Pending) });
    }
}
