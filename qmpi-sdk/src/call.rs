//! One intercepted call, and what can be asked about it.

use crate::raw::{self, CommInfo};
use crate::table::Args;
use crate::{Command, Error, Function, Handle, Kind, Result, Role, Status, Transfer};
use std::ffi::c_int;
use std::hint::assert_unchecked;
use std::mem::MaybeUninit;

/// The language interface through which the program made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// C, and every language that calls the C functions.
    C,
    /// `mpif.h` and `use mpi`.
    Fortran,
    /// `use mpi_f08`.
    F08,
}

/// An MPI call. Safe code only ever borrows one, so its pointers are those that the program gave MPI.
///
/// Every safe method may be used at any time: before the call has run, after it has failed, and after another thread
/// has freed its handles. What is not known then is left out of the answer.
#[repr(transparent)]
pub struct Call(pub(crate) raw::Call);

/// Reads what the core has just written in the widths that it wrote: a wider read would wait for those writes to
/// reach the cache, which costs more than the accessor.
///
/// # Safety
/// The core has filled the transfer.
#[inline(always)]
unsafe fn read_by_field(transfer: *const Transfer) -> Transfer {
    macro_rules! read {
        ($($field:ident)*) => {
            // SAFETY: the core has written each of these fields.
            unsafe { Transfer { $($field: (&raw const (*transfer).$field).read_volatile(),)* spare: [0; 2] } }
        };
    }
    read!(sent received destination source send_tag receive_tag root function comm_id)
}

impl Call {
    /// A call of the tool's own.
    ///
    /// # Safety
    /// The arguments are valid for MPI as long as the call is used.
    pub unsafe fn new<A: Args>(args: A) -> Call {
        let mut call = raw::Call::new(A::FUNCTION);
        // SAFETY: `Args` promises a struct of at most 16 words, for which `call.args` has room.
        unsafe { call.args.as_mut_ptr().cast::<A>().write(args) };
        Call(call)
    }

    /// A copy to change and pass on, so that the tools before this one still see their arguments.
    ///
    /// # Safety
    /// The copy does not outlive this call, and whatever is written into it is valid for MPI.
    pub unsafe fn copy(&self) -> Call {
        let flags = self.0.flags & !((raw::CALL_BEFORE | raw::CALL_AFTER) as u32);
        let mut copy = raw::Call { flags, args: [0; 16], spare: [0; 5], result: 0, ..self.0 };
        let used = if self.function().has(Role::Variadic) { raw::VARIADIC_WORDS } else { self.words().len() };
        copy.args[..used].copy_from_slice(&self.0.args[..used]);
        Call(copy)
    }

    /// The function that was called.
    #[inline]
    pub fn function(&self) -> Function {
        self.0.function
    }

    /// The language interface that the call came through.
    pub fn binding(&self) -> Binding {
        match c_int::from(self.0.binding) {
            raw::BINDING_FORTRAN => Binding::Fortran,
            raw::BINDING_F08 => Binding::F08,
            _ => Binding::C,
        }
    }

    /// The return address in the application.
    #[inline]
    pub fn caller(&self) -> usize {
        self.0.caller
    }

    /// Whether it came through the `_c` form.
    pub fn large(&self) -> bool {
        self.0.large != 0
    }

    /// Whether MPI has already done the call, so that tools can see it and cannot change it.
    pub fn reported(&self) -> bool {
        self.0.flags & raw::CALL_REPORTED as u32 != 0
    }

    /// Afterwards, the bits of the value of a function that returns no error code.
    pub fn result(&self) -> u64 {
        if self.function().returns() == Kind::Error { 0 } else { self.0.result }
    }

    /// The arguments, if this is that function: `call.args::<args::Send>()`.
    #[inline]
    pub fn args<A: Args>(&self) -> Option<&A> {
        // SAFETY: `Args` promises a struct of this function's words, which is valid whatever they hold.
        (self.function() == A::FUNCTION).then(|| unsafe { &*self.0.args.as_ptr().cast() })
    }

    /// The arguments of a [copy](Self::copy), to change.
    pub fn args_mut<A: Args>(&mut self) -> Option<&mut A> {
        // SAFETY: `Args` promises a struct of this function's words, which is valid whatever they hold.
        (self.function() == A::FUNCTION).then(|| unsafe { &mut *self.0.args.as_mut_ptr().cast() })
    }

    /// The arguments as words, in the order of [`Function::parameters`].
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.0.args[..self.function().parameters().len()]
    }

    /// The argument that has this role, as a word: `call.word(Role::Root)`.
    #[inline]
    pub fn word(&self, role: Role) -> Option<u64> {
        self.0.word(role)
    }

    /// All of a [copy](Self::copy), to change.
    pub fn raw_mut(&mut self) -> &mut raw::Call {
        &mut self.0
    }

    /// How many elements of an argument MPI reads or writes: 0 where it ignores the argument.
    pub fn length(&self, index: usize) -> usize {
        // SAFETY: the call holds the program's arguments, and the core checks the index.
        unsafe { raw::qmpi_arg_length(&self.0, index as c_int) as usize }
    }

    /// The integers or handles in an argument, whether it is a value, a pointer or an array, of any width.
    pub fn values(&self, index: usize) -> impl ExactSizeIterator<Item = i64> + '_ {
        // SAFETY: each element is below the length that the core has just given.
        (0..self.length(index)).map(move |i| unsafe { raw::qmpi_arg_get(&self.0, index as c_int, i as i64) })
    }

    /// The [values](Self::values) of the argument that has this role; none if the function lacks it.
    pub fn values_of(&self, role: Role) -> impl ExactSizeIterator<Item = i64> + '_ {
        self.values(self.function().position(role).unwrap_or(Function::MAX_PARAMETERS))
    }

    /// Writes an integer or handle through a pointer argument.
    ///
    /// # Safety
    /// The program expects MPI to write there.
    pub unsafe fn write(&mut self, index: usize, value: i64) -> Result<()> {
        // SAFETY: the argument is an output, so it points to one element; the core refuses a null one.
        Error::check(unsafe { raw::qmpi_arg_set(&mut self.0, index as c_int, 0, value) })
    }

    /// The decoded argument. Outputs hold their values only after the call has succeeded.
    ///
    /// # Safety
    /// An output string has been written, so that it is terminated; no handle in the argument has been freed.
    pub unsafe fn format(&self, index: usize) -> String {
        let mut text = vec![0; 512];
        // SAFETY: `text` has the size given, and a string in the argument is terminated.
        let length = unsafe { raw::qmpi_arg_format(&self.0, index as c_int, text.as_mut_ptr().cast(), text.len()) };
        String::from_utf8_lossy(&text[..length.min(text.len() - 1)]).into()
    }

    /// The call's status of that number, unless the program ignores statuses or MPI has yet to write them.
    pub fn status(&self, element: usize) -> Option<Status> {
        let index = self.function().position(Role::Status)?;
        if self.0.flags & raw::CALL_BEFORE as u32 != 0 || element >= self.length(index) {
            return None;
        }
        let mut status = Status::default();
        // SAFETY: the program's array of statuses has more elements than `element`.
        let code = unsafe { raw::qmpi_status_read(self.0.args[index] as _, element as i64, &mut status) };
        (code == raw::SUCCESS).then_some(status)
    }

    /// The call's operation of that number, as its arguments ask. Only `MPI_Startall` has more than one.
    #[inline(always)]
    pub fn transfer(&self, index: usize) -> Option<Transfer> {
        let function = self.function();
        let mut transfer = MaybeUninit::uninit();
        // SAFETY: the core only reads the call, and it fills the transfer when it answers yes.
        let transfer = unsafe {
            let found = raw::qmpi_call_transfer(&self.0, index as c_int, transfer.as_mut_ptr()) != 0;
            assert_unchecked(self.function() == function);
            found.then(|| read_by_field(transfer.as_ptr()))?
        };
        // Only what a call starts is described by another function. Saying so lets the compiler drop later tests.
        let is_start = function == Function::START || function == Function::STARTALL;
        Some(if is_start { transfer } else { Transfer { function: function.0.into(), ..transfer } })
    }

    /// All of the call's operations.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> + '_ {
        (0..).map_while(|index| self.transfer(index))
    }

    /// After a blocking receive or probe has succeeded, puts the true source, tag and bytes into its transfer.
    /// At any other time it returns false and changes nothing.
    #[inline(always)]
    pub fn received(&self, transfer: &mut Transfer) -> bool {
        let function = self.function();
        let mut copy = *transfer;
        // SAFETY: the core only reads the call, and `copy` is ours.
        unsafe {
            if raw::qmpi_call_received(&self.0, &mut copy) == 0 {
                return false;
            }
            assert_unchecked(self.function() == function);
            transfer.source = (&raw const copy.source).read_volatile();
            transfer.receive_tag = (&raw const copy.receive_tag).read_volatile();
            transfer.received = (&raw const copy.received).read_volatile();
        }
        true
    }

    /// The bytes that this process sends in the call or, if none, receives. Until a receive has succeeded, they are
    /// those that its buffer has room for.
    pub fn bytes(&self) -> u64 {
        // SAFETY: the call holds the program's arguments, and its flags tell the core how far it has come.
        unsafe { raw::qmpi_call_bytes(&self.0) as u64 }
    }

    /// The world rank of the destination or, if none, the source. A receive from any source has one once it has
    /// succeeded.
    pub fn peer(&self) -> Option<u32> {
        // SAFETY: the call holds the program's arguments, and its flags tell the core how far it has come.
        unsafe { raw::qmpi_call_peer(&self.0) }.try_into().ok()
    }

    /// The handles in the first argument of that kind.
    pub fn handles(&self, kind: Kind) -> impl Iterator<Item = Handle> + '_ {
        self.function().index_of_kind(kind).into_iter().flat_map(|i| self.values(i)).map(|word| Handle(word as u64))
    }

    /// After success: the new handles, other than requests, that the program must free.
    pub fn made(&self) -> impl Iterator<Item = (Kind, Handle)> + '_ {
        (0..).map_while(|index| {
            let mut handle = Handle(0);
            // SAFETY: the core asks MPI about none of the call's outputs, so they need not be written yet.
            let kind = unsafe { raw::qmpi_call_made(&self.0, index, &mut handle) };
            Some((Kind::of_handle(kind)?, handle))
        })
    }

    /// The communicator that the call acts on.
    pub fn comm(&self) -> Option<CommInfo> {
        let mut info = CommInfo::default();
        // SAFETY: the call's flags tell the core whether the communicator may have been freed by now.
        let code = unsafe { raw::qmpi_call_comm(&self.0, &mut info) };
        (code == raw::SUCCESS).then_some(info)
    }

    /// The world rank of a peer in that communicator.
    pub fn world_rank_of(&self, rank: i32) -> Option<u32> {
        // SAFETY: the call's flags tell the core whether the communicator may have been freed by now.
        unsafe { raw::qmpi_call_world_rank(&self.0, rank) }.try_into().ok()
    }

    /// What `MPI_Pcontrol` means to the bundled tools: 0, 1, 2 are off, on, flush; 9093 and 9094 mark a region.
    pub fn pcontrol(&self) -> Option<Command<'_>> {
        let args = self.args::<crate::args::Pcontrol>()?;
        let command = match args.level as c_int {
            level @ (raw::CONTROL_OFF | raw::CONTROL_ON | raw::CONTROL_FLUSH) => level,
            raw::PCONTROL_REGION_BEGIN => raw::CONTROL_REGION_BEGIN,
            raw::PCONTROL_REGION_END => raw::CONTROL_REGION_END,
            _ => return None,
        };
        // SAFETY: the levels of a region come with its name, or with null from Fortran; the others read no argument.
        unsafe { Command::from_raw(command, args.arg.0 as _) }.ok()
    }

    /// Runs the error handler that MPI would run for this call, and returns the code.
    pub fn raise(&self, error: i32) -> i32 {
        // SAFETY: the call holds the program's handles, and the core passes over one that is null or freed.
        unsafe { raw::qmpi_raise(&self.0, error) }
    }
}
