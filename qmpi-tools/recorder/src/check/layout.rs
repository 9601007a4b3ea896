//! Which bytes of memory a call's buffer covers, and a checksum of them.

use super::datatypes::{Datatypes, Described};
use super::typemap::Runs;
use qmpi_sdk::{Address, Call, Direction, Handle, Role, Traits, Transfer, args, mpi};
use std::hash::Hasher;
use std::ops::Range;

/// How many bytes are read at a time.
const PIECE: usize = 64 << 10;
/// A larger element with gaps gets no checksum, because it would have to be packed in one piece.
const LARGEST_ELEMENT: usize = 64 << 20;

/// Elements of one datatype that a call reads or writes. Of a collective with displacements, it is the first block.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    buffer: usize,
    count: usize,
    datatype: Handle,
    described: &'a Described,
}

impl<'a> Payload<'a> {
    /// There is none where the direction is empty, ignored or in place.
    pub fn of(call: &Call, transfer: &Transfer, direction: Direction, datatypes: &'a Datatypes) -> Option<Payload<'a>> {
        let (function, side) = (call.function(), direction.side());
        let bytes = if direction == Direction::Send { transfer.sent } else { transfer.received };
        let is_left_out = function.is(Traits::NEIGHBOR) || function.has(Role::Partitions);
        if bytes <= 0 || is_left_out || function.is_array(side.datatype) {
            return None;
        }
        let mut buffer = call.word(side.buffer)? as usize;
        if function.is(Traits::COLLECTIVE) && mpi::constant(c"MPI_IN_PLACE") == Some(buffer as i64) {
            return None;
        }
        let datatype = Handle(call.word(side.datatype)?);
        let described = datatypes.of(datatype).filter(|described| described.map.size > 0)?;
        let mut count = bytes / described.map.size;
        if function.has(side.displacements) {
            let mut blocks = call.values_of(side.count).zip(call.values_of(side.displacements));
            let (length, start) = blocks.find(|&(length, _)| length > 0)?;
            (count, buffer) = (length, buffer.wrapping_add_signed(start.wrapping_mul(described.map.extent) as isize));
        } else if function.has(Role::Message) {
            count = count.min(call.word(side.count)? as i64);
        }
        (count > 0).then_some(Payload { buffer, count: count as usize, datatype, described })
    }

    fn runs(&self) -> Runs {
        self.described.map.runs.repeated(self.buffer as i64, self.count as i64, self.described.map.extent)
    }

    /// Bytes that are surely part of it.
    pub fn sure_bytes(&self) -> Vec<Range<usize>> {
        self.runs().first.into_iter().map(|run| run.start as usize..run.end as usize).collect()
    }
}

/// A buffer whose checksum will be asked for.
pub struct Layout {
    count: usize,
    /// The bytes of data in one element.
    size: usize,
    extent: usize,
    /// From the first element's first byte to the last element's last.
    span: Range<usize>,
    /// Its first stretch of bytes.
    first: Range<usize>,
    /// For one with gaps or repeats: our own datatype, since the program may free its at any time. Ours counts from the
    /// span's start, because MPICH 4 packs nothing from `MPI_BOTTOM`.
    sparse: Option<Handle>,
}

/// Copies memory without faulting: the program may have freed it, or it may lie on a device.
pub fn read(address: usize, into: &mut [u8]) -> Option<()> {
    let [local, remote] =
        [into.as_mut_ptr() as usize, address].map(|base| libc::iovec { iov_base: base as _, iov_len: into.len() });
    // SAFETY: the kernel writes only into our slice, and checks the other range.
    (unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) } == into.len() as isize).then_some(())
}

impl Layout {
    pub fn of(payload: Payload) -> Option<Layout> {
        let (map, runs, count) = (&payload.described.map, payload.runs(), payload.count);
        let first = runs.first.first().map(|run| run.start as usize..run.end as usize)?;
        let (size, extent) = (map.size as usize, usize::try_from(map.extent).ok()?);
        if runs.only().is_some() {
            return Some(Layout { count, size, extent, span: first.clone(), first, sparse: None });
        }
        let [start, end] = [map.true_bounds.start, map.true_bounds.end]
            .map(|bound| payload.buffer.wrapping_add_signed(bound as isize));
        let span = start..end.checked_add((count - 1).checked_mul(extent)?)?;
        // Not MPI_Type_dup, which would run the program's attribute callbacks.
        let (mut own, shift) = (Handle(0), map.true_bounds.start.wrapping_neg());
        let (array_of_displacements, newtype) = (Address::of(&shift), Address::of_output(&mut own));
        let oldtype = payload.datatype;
        // SAFETY: the program is passing the datatype to MPI, and the displacement and the new handle are our own variables.
        unsafe {
            mpi::call(args::TypeCreateHindexedBlock {
                count: 1,
                blocklength: 1,
                array_of_displacements,
                oldtype,
                newtype,
            })
            .ok()?;
            mpi::call(args::TypeCommit { datatype: Address::of_output(&mut own) }).ok()?;
        }
        Some(Layout { count, size, extent, span, first, sparse: Some(own) })
    }

    fn hash_dense(&self, hasher: &mut impl Hasher) -> Option<()> {
        let mut piece = vec![0; self.span.len().min(PIECE)];
        for start in self.span.clone().step_by(PIECE) {
            let piece = &mut piece[..(self.span.end - start).min(PIECE)];
            read(start, piece)?;
            hasher.write(piece);
        }
        Some(())
    }

    fn hash_sparse(&self, datatype: Handle, hasher: &mut impl Hasher) -> Option<()> {
        read(self.first.start, &mut [0])?;
        read(self.span.end - 1, &mut [0])?;
        // Packing needs MPI_COMM_SELF, which a program that uses only sessions lacks.
        let comm = Handle(mpi::constant(c"MPI_COMM_SELF")? as u64);
        if !super::constants::has_world() || self.size >= LARGEST_ELEMENT {
            return None;
        }
        let step = (PIECE / self.size).max(1);
        let mut piece = vec![0u8; step.min(self.count) * self.size];
        for first in (0..self.count).step_by(step) {
            let mut packed = 0i32;
            let pack = args::Pack {
                inbuf: Address(self.span.start.wrapping_add(first * self.extent)),
                incount: step.min(self.count - first) as i64,
                datatype,
                outsize: piece.len() as i64,
                outbuf: Address::of_output(&mut piece[..]),
                position: Address::of_output(&mut packed),
                comm,
            };
            // SAFETY: both ends of the buffer are mapped, our datatype describes it, and the piece holds that many.
            unsafe { mpi::call(pack) }.ok()?;
            hasher.write(&piece[..packed as usize]);
        }
        Some(())
    }

    /// `None` if the memory cannot be read. It is compared only with another from this process.
    pub fn checksum(&self) -> Option<u64> {
        let mut hasher = rustc_hash::FxHasher::default();
        match self.sparse {
            Some(datatype) => self.hash_sparse(datatype, &mut hasher)?,
            None => self.hash_dense(&mut hasher)?,
        }
        Some(hasher.finish())
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        if let Some(own) = &mut self.sparse {
            // SAFETY: we have made the datatype, and nothing else frees it. Should that fail, MPI has said so itself.
            let _ = unsafe { mpi::call(args::TypeFree { datatype: Address::of_output(own) }) };
        }
    }
}
