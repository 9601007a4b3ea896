//! What a function does, as flags.

/// What a function does: the `QMPI_TRAIT_*` bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits(pub u32);

bitflags::bitflags! {
    impl Traits: u32 {
        /// Sends a point-to-point message.
        const SENDS = 0x1;
        /// Receives a point-to-point message.
        const RECEIVES = 0x2;
        /// Looks for a message without receiving it.
        const PROBES = 0x4;
        /// A collective that moves data, or a barrier.
        const COLLECTIVE = 0x8;
        /// A collective among the neighbours in a topology.
        const NEIGHBOR = 0x10;
        /// Reads or writes another rank's window.
        const ONE_SIDED = 0x20;
        /// Reads or writes a file.
        const FILE_IO = 0x40;
        /// Makes an active request.
        const NONBLOCKING = 0x80;
        /// Makes an inactive request.
        const PERSISTENT = 0x100;
        /// Starts persistent requests.
        const STARTS = 0x200;
        /// The `Wait` and `Test` forms.
        const COMPLETES = 0x400;
        /// Hands out a handle, other than a request, that must be freed.
        const MAKES = 0x800;
        /// Frees a handle.
        const FREES = 0x1000;
        /// Starts or ends MPI, a session or the job.
        const LIFE_CYCLE = 0x2000;
        /// Has a `_c` form.
        const LARGE_FORM = 0x4000;
        /// Any of the traits of a function that moves, or describes, a payload.
        const MOVES_DATA =
            Self::SENDS.0 | Self::RECEIVES.0 | Self::COLLECTIVE.0 | Self::ONE_SIDED.0 | Self::FILE_IO.0;
        /// Either of the traits of a function that makes a request.
        const MAKES_REQUEST = Self::NONBLOCKING.0 | Self::PERSISTENT.0;
    }
}

impl Traits {
    /// Whether it has any of these.
    pub const fn any(self, of: Traits) -> bool {
        self.intersects(of)
    }
}
