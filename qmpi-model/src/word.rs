//! The arguments that are not integers. Like the integers, each fits one 64-bit word on every MPI.

/// An MPI handle of any kind, as a zero-extended word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub u64);

/// A pointer argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    /// The address of something that MPI will read or write.
    pub fn of<T: ?Sized>(place: *const T) -> Address {
        Address(place.cast::<u8>() as usize)
    }

    /// The address of a variable into which MPI will write.
    pub fn of_output<T: ?Sized>(place: &mut T) -> Address {
        Address::of(std::ptr::from_mut(place))
    }
}
