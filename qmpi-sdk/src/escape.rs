//! Runs code when an error handler leaves an MPI call by an exception or by `longjmp`, before the frames are gone.
//!
//! An exception runs destructors. A jump runs none, but glibc's `longjmp` first runs the clean-up routines that
//! `_pthread_cleanup_push` has registered in the frames that it is about to leave.

use std::ffi::{c_int, c_void};

/// Room for glibc's `struct _pthread_cleanup_buffer`.
type CleanupBuffer = [usize; 4];

unsafe extern "C" {
    fn _pthread_cleanup_push(
        buffer: *mut CleanupBuffer,
        routine: unsafe extern "C" fn(*mut c_void),
        state: *mut c_void,
    );
    fn _pthread_cleanup_pop(buffer: *mut CleanupBuffer, execute: c_int);
}

/// Takes the routine off glibc's list when the call returns or an exception passes, and runs it in the second case.
struct Registration {
    buffer: *mut CleanupBuffer,
    has_returned: bool,
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the buffer is this thread's newest, because every frame below has taken its own off.
        unsafe { _pthread_cleanup_pop(self.buffer, (!self.has_returned).into()) }
    }
}

/// Runs `work`. If that is left by an exception or a jump, `on_escape` runs once, on the way out.
pub fn guarded<T, F: FnOnce()>(work: impl FnOnce() -> T, on_escape: F) -> T {
    unsafe extern "C" fn run<F: FnOnce()>(state: *mut c_void) {
        // SAFETY: the state is the variable below, whose frame is still there.
        if let Some(on_escape) = unsafe { &mut *state.cast::<Option<F>>() }.take() {
            on_escape();
        }
    }
    let (mut on_escape, mut buffer) = (Some(on_escape), CleanupBuffer::default());
    let buffer = &raw mut buffer;
    // SAFETY: both variables outlive the registration.
    unsafe { _pthread_cleanup_push(buffer, run::<F>, (&raw mut on_escape).cast()) };
    let mut registration = Registration { buffer, has_returned: false };
    let result = work();
    registration.has_returned = true;
    result
}

#[test]
fn the_routine_runs_only_if_the_work_does_not_return() {
    let runs = std::sync::atomic::AtomicU32::new(0);
    let count = || {
        runs.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    };
    assert_eq!(guarded(|| 7, count), 7);
    assert!(std::panic::catch_unwind(|| guarded(|| std::panic::resume_unwind(Box::new(())), count)).is_err());
    assert_eq!(runs.into_inner(), 1);
}
