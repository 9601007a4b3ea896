//! A call on its way through the chain, with safe access to what its arguments point to.

use crate::abi::{HandleVariable, LiveHandle, Mpi, ProgramArray, StatusArray};
use qmpi_model::{Function, Handle, Kind, Role, Shape};
use qmpi_sdk::raw;
use std::ffi::c_int;

bitflags::bitflags! {
    /// The bits of `qmpi_call::flags`.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// MPI has done the call already.
        const REPORTED = raw::CALL_REPORTED as u32;
        /// The tool that asks an accessor says that the call has not run yet.
        const BEFORE = raw::CALL_BEFORE as u32;
        /// The tool that asks an accessor says that the call has returned.
        const AFTER = raw::CALL_AFTER as u32;
        /// A tool's own call. It skips a profiler that stands behind us, too.
        const OWN = 1 << 16;
        /// A reported call that the services have seen already, when a PMPI tool made it in its own way.
        const SERVICED = 1 << 17;
    }
}

/// A call that the program or a tool is making. Each pointer in it is null or leads where the standard says, and each
/// handle is null, plainly garbage, or was live when the call began.
#[repr(transparent)]
pub struct ValidCall(raw::Call);

impl std::ops::Deref for ValidCall {
    type Target = raw::Call;

    #[inline(always)]
    fn deref(&self) -> &raw::Call {
        &self.0
    }
}

impl ValidCall {
    /// # Safety
    /// The call is as the type describes, for `'a`.
    #[inline(always)]
    pub unsafe fn from_ref<'a>(call: *const raw::Call) -> &'a ValidCall {
        // SAFETY: the type is transparent.
        unsafe { &*call.cast() }
    }

    /// # Safety
    /// The call is as the type describes, and nothing else uses it, for `'a`.
    #[inline(always)]
    pub unsafe fn from_mut<'a>(call: *mut raw::Call) -> &'a mut ValidCall {
        // SAFETY: the type is transparent.
        unsafe { &mut *call.cast() }
    }

    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut raw::Call {
        &mut self.0
    }

    /// Whether it has any of these flags.
    #[inline(always)]
    pub fn has(&self, flags: Flags) -> bool {
        Flags::from_bits_retain(self.0.flags).intersects(flags)
    }

    /// Gives it exactly these flags, and returns those that it had.
    pub fn replace_flags(&mut self, flags: Flags) -> Flags {
        Flags::from_bits_retain(std::mem::replace(&mut self.0.flags, flags.bits()))
    }

    /// Makes a tool's call stand for the program's: it takes that one's caller, binding, flags and reported result.
    #[inline(always)]
    pub fn inherit_from(&mut self, original: &ValidCall) {
        crate::arch::inherit_header(&mut self.0, original);
        self.0.caller = original.caller;
        if original.has(Flags::REPORTED) {
            qmpi_model::hint::cold_path();
            self.0.result = original.result;
        }
    }

    /// An integer that is passed by value.
    #[inline(always)]
    pub fn int(&self, role: Role) -> Option<c_int> {
        self.word(role).map(|word| word as c_int)
    }

    /// A handle that is passed by value.
    #[inline(always)]
    pub fn handle(&self, role: Role) -> Option<Handle> {
        self.word(role).map(Handle)
    }

    /// The communicator or the window that the call acts on. Once the call has returned, another thread may have freed
    /// it, which `Inspection` guards against.
    #[inline]
    pub fn object(&self, mpi: &Mpi) -> Option<LiveHandle> {
        let (kind, handle) = match self.handle(Role::Comm) {
            Some(comm) => (Kind::Comm, comm),
            None => (Kind::Win, self.handle(Role::Window)?),
        };
        // SAFETY: the program is passing the handle to MPI.
        unsafe { mpi.live(kind, handle) }
    }

    /// What a pointer argument leads to, or the first element of an array; `None` if the pointer is null.
    #[inline(always)]
    fn first_element(&self, function: Function, mpi: &Mpi, role: Role) -> Option<ProgramArray> {
        let parameter = function.parameter(role).filter(|parameter| parameter.shape == Shape::Pointer)?;
        let address = Some(self.args[function.position(role)?]).filter(|_| function == self.function)?;
        // SAFETY: the argument is null or points to one element of its kind.
        Some(unsafe { ProgramArray::new(mpi, parameter.kind, self.large != 0, address, 1) })
    }

    /// The program's variable that a pointer to a handle leads to.
    #[inline(always)]
    pub fn variable(&self, mpi: &Mpi, role: Role) -> Option<HandleVariable> {
        self.variable_of(self.function, mpi, role)
    }

    /// The same, where the call's function may be known as we are compiled.
    #[inline(always)]
    pub fn variable_of(&self, function: Function, mpi: &Mpi, role: Role) -> Option<HandleVariable> {
        self.first_element(function, mpi, role)?.variable(0)
    }

    /// The integer that a pointer argument leads to.
    #[inline]
    pub fn output(&self, mpi: &Mpi, role: Role) -> Option<c_int> {
        self.first_element(self.function, mpi, role)?.get(0).map(|word| word as c_int)
    }

    /// Whether the call, which has succeeded, says that it found or completed nothing.
    #[inline]
    pub fn flag_is_false(&self, mpi: &Mpi) -> bool {
        self.flag_of_is_false(self.function, mpi)
    }

    /// The same, where the call's function may be known as we are compiled.
    #[inline(always)]
    pub fn flag_of_is_false(&self, function: Function, mpi: &Mpi) -> bool {
        self.first_element(function, mpi, Role::Flag).and_then(|flag| flag.get(0)) == Some(0)
    }

    /// How many requests the call is given.
    #[inline(always)]
    pub fn request_count(&self) -> usize {
        match self.int(Role::RequestCount) {
            Some(count) => count.max(0) as usize,
            None => self.function.has(Role::Requests).into(),
        }
    }

    /// The call's one request, or its array of them.
    #[inline(always)]
    pub fn requests(&self, mpi: &Mpi) -> ProgramArray {
        // SAFETY: the argument is null or points to that many requests.
        unsafe {
            ProgramArray::new(mpi, Kind::Request, false, self.word(Role::Requests).unwrap_or(0), self.request_count())
        }
    }

    /// The indices of the requests that a `Waitany` or a `Waitsome`, or its `Test`, has completed.
    pub fn completed_indices(&self, mpi: &Mpi) -> ProgramArray {
        let count = match self.output(mpi, Role::CompletedCount) {
            Some(count) => (count.max(0) as usize).min(self.request_count()),
            None => (!self.function.has(Role::CompletedCount)).into(),
        };
        // SAFETY: the argument is null, or points to one index or to one for each request.
        unsafe { ProgramArray::new(mpi, Kind::Int, false, self.word(Role::CompletedIndices).unwrap_or(0), count) }
    }

    /// How many statuses the call has room for, unless it ignores them.
    #[inline(always)]
    pub fn status_count(&self) -> usize {
        let is_one = self.function.parameter(Role::Status).is_some_and(|status| status.shape == Shape::Pointer);
        if is_one { 1 } else { self.request_count() }
    }

    #[inline(always)]
    pub fn statuses(&self, mpi: &Mpi) -> StatusArray {
        // SAFETY: the argument is null, ignored, or points to one status or to one for each request.
        unsafe { StatusArray::new(mpi, self.word(Role::Status).unwrap_or(0), self.status_count()) }
    }
}

/// The indices of the counts that a function takes by value, as one bit each.
pub const fn counts_by_value(function: Function) -> u32 {
    let parameters = function.parameters();
    let (mut bits, mut index) = (0, 0);
    while index < parameters.len() {
        if matches!((parameters[index].kind, parameters[index].shape), (Kind::Count, Shape::Value)) {
            bits |= 1 << index;
        }
        index += 1;
    }
    bits
}

/// The indices of the parameters that point to counts, whose width depends on the form.
pub fn count_pointers(function: Function) -> impl Iterator<Item = usize> {
    let parameters = function.parameters();
    (0..parameters.len())
        .filter(|&index| parameters[index].kind == Kind::Count && parameters[index].shape != Shape::Value)
}

/// Whether the plain form can carry the counts that the call has by value. A tool may have raised one.
pub fn counts_fit(call: &raw::Call) -> bool {
    let arguments = call.function.parameters().iter().zip(call.args);
    let mut counts =
        arguments.filter(|(parameter, _)| parameter.kind == Kind::Count && parameter.shape == Shape::Value);
    counts.all(|(_, count)| c_int::try_from(count as i64).is_ok())
}
