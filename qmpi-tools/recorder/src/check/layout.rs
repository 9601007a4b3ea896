//! Which bytes of memory a message's buffer covers, and a checksum of them.

use qmpi_sdk::{Address, Call, Direction, Handle, Kind, Role, Traits, args, mpi, raw};
use std::hash::Hasher;
use std::ops::Range;

/// How many bytes are read at a time.
const PIECE: usize = 64 << 10;
/// A larger element with gaps gets no checksum, because it would have to be packed in one piece.
const LARGEST_ELEMENT: usize = 64 << 20;

/// One direction of a point-to-point call that is not empty.
#[derive(Clone, Copy)]
pub struct Payload {
    buffer: usize,
    count: usize,
    pub datatype: Handle,
}

impl Payload {
    pub fn of(call: &Call, direction: Direction) -> Option<Payload> {
        let (function, side) = (call.function(), direction.side());
        let moves = if direction == Direction::Send { Traits::SENDS } else { Traits::RECEIVES };
        if !function.is(moves) || function.has(Role::Partitions) {
            return None;
        }
        let count = usize::try_from(call.word(side.count)? as i64).ok().filter(|&count| count > 0)?;
        Some(Payload { buffer: call.word(side.buffer)? as usize, count, datatype: Handle(call.word(side.datatype)?) })
    }
}

/// A buffer as a datatype lays it out.
pub struct Layout {
    count: usize,
    /// The bytes of data in one element.
    size: usize,
    extent: usize,
    /// From the first element's first byte to the last element's last.
    span: Range<usize>,
    /// How far the span's start lies from the buffer's address.
    true_lb: isize,
    /// For one with gaps: our own datatype, since the program may free its at any time. Ours counts from the span's
    /// start, because MPICH 4 packs nothing from `MPI_BOTTOM`.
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
    /// The payload's datatype has not been freed.
    pub unsafe fn of(Payload { buffer, count, datatype }: Payload) -> Option<Layout> {
        let [mut lb, mut extent, mut true_lb, mut true_extent] = [0isize; 4];
        let out = Address::of_output;
        // SAFETY: MPI is asked only about a datatype that is live, and each output is an `MPI_Aint` of ours.
        let size = unsafe {
            let is_live = mpi::origin(Kind::Type, datatype) != mpi::Origin::Null;
            let size = Some(raw::qmpi_type_size(datatype) as usize).filter(|&size| is_live && size > 0)?;
            mpi::call(args::TypeGetExtent { datatype, lb: out(&mut lb), extent: out(&mut extent) }).ok()?;
            mpi::call(args::TypeGetTrueExtent {
                datatype,
                true_lb: out(&mut true_lb),
                true_extent: out(&mut true_extent),
            })
            .ok()?;
            size
        };
        let (start, extent) = (buffer.wrapping_add_signed(true_lb), usize::try_from(extent).ok()?);
        let end = start.checked_add((count - 1).checked_mul(extent)?)?.checked_add(true_extent as usize)?;
        Some(Layout { count, size, extent, span: start..end, true_lb, sparse: None })
    }

    /// The same, for a layout whose checksum will be asked for.
    ///
    /// # Safety
    /// The payload's datatype has not been freed.
    pub unsafe fn for_checksums(payload: Payload) -> Option<Layout> {
        // SAFETY: the datatype is live, and the one displacement and the new handle are our own variables.
        unsafe {
            let mut layout = Layout::of(payload)?;
            if !layout.is_dense() {
                // Not MPI_Type_dup, which would run the program's attribute callbacks.
                let (mut own, shift) = (Handle(0), layout.true_lb.wrapping_neg());
                let (array_of_displacements, newtype) = (Address::of(&shift), Address::of_output(&mut own));
                let oldtype = payload.datatype;
                mpi::call(args::TypeCreateHindexedBlock {
                    count: 1,
                    blocklength: 1,
                    array_of_displacements,
                    oldtype,
                    newtype,
                })
                .ok()?;
                mpi::call(args::TypeCommit { datatype: Address::of_output(&mut own) }).ok()?;
                layout.sparse = Some(own);
            }
            Some(layout)
        }
    }

    fn is_dense(&self) -> bool {
        Some(self.span.len()) == self.count.checked_mul(self.size)
    }

    /// Bytes that are surely part of it.
    pub fn sure_bytes(&self) -> Range<usize> {
        if self.is_dense() { self.span.clone() } else { self.span.start..self.span.start + 1 }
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
        read(self.span.start, &mut [0])?;
        read(self.span.end - 1, &mut [0])?;
        // Packing needs MPI_COMM_SELF, which a program that uses only sessions lacks.
        let (comm, mut has_world) = (Handle(mpi::constant(c"MPI_COMM_SELF")? as u64), 0i32);
        // SAFETY: the call is allowed at any time, and writes our own int.
        unsafe { mpi::call(args::Initialized { flag: Address::of_output(&mut has_world) }) }.ok()?;
        if has_world == 0 || self.size >= LARGEST_ELEMENT {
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
