//! State that each thread has to itself, for tools that count without locks.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

/// One `T` a thread. A new thread takes over the value of one that has exited, so memory stays flat.
///
/// Unlike `thread_local!`, it belongs to one instance of a tool, and it still works in `atexit` handlers.
pub struct PerThread<T: 'static> {
    key: libc::pthread_key_t,
    idle: &'static Idle<T>,
}

type Idle<T> = Mutex<Vec<Box<Slot<T>>>>;

struct Slot<T: 'static> {
    value: RefCell<T>,
    idle: &'static Idle<T>,
}

impl<T: Send> Default for PerThread<T> {
    fn default() -> Self {
        unsafe extern "C" fn release<T: 'static>(slot: *mut c_void) {
            // SAFETY: `adopt` put a boxed slot under the key, and its thread is ending.
            let slot = unsafe { Box::from_raw(slot.cast::<Slot<T>>()) };
            slot.idle.lock().unwrap_or_else(PoisonError::into_inner).push(slot);
        }
        let mut key = 0;
        // SAFETY: the pointer is valid.
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(release::<T>)) }, 0, "out of thread keys");
        PerThread { key, idle: Box::leak(Box::default()) }
    }
}

impl<T: Send> PerThread<T> {
    /// Runs `work` on this thread's value, made by `new` if there is none to take over. Do not nest it.
    #[inline(always)]
    pub fn with<R>(&self, new: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the key holds null, or a slot that only this thread uses until it ends.
        let slot = match unsafe { libc::pthread_getspecific(self.key).cast::<Slot<T>>().as_ref() } {
            Some(slot) => slot,
            None => self.adopt(new),
        };
        work(&mut slot.value.borrow_mut())
    }

    #[cold]
    #[inline(never)]
    fn adopt(&self, new: impl FnOnce() -> T) -> &Slot<T> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let slot =
            Box::into_raw(idle.unwrap_or_else(|| Box::new(Slot { value: RefCell::new(new()), idle: self.idle })));
        // SAFETY: the key is ours, and the slot lives until `release`.
        unsafe {
            libc::pthread_setspecific(self.key, slot.cast());
            &*slot
        }
    }
}

#[test]
fn a_new_thread_takes_over_the_value_of_an_ended_one() {
    let counts = std::sync::Arc::new(PerThread::<u32>::default());
    let count = || {
        let counts = counts.clone();
        std::thread::spawn(move || counts.with(|| 0, |n| std::mem::replace(n, *n + 1))).join().unwrap()
    };
    assert_eq!([count(), count(), count()], [0, 1, 2]);
}
