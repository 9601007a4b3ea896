//! State that each thread has to itself, for tools that count without locks.

use crate::arch::thread_id;
use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::*, compiler_fence};
use std::sync::{Mutex, PoisonError};

/// One `T` a thread. A new thread takes over the value of one that has exited, so memory stays flat.
///
/// Unlike `thread_local!`, it belongs to one instance of a tool, and it still works in `atexit` handlers.
pub struct PerThread<T: 'static> {
    key: libc::pthread_key_t,
    /// Slots by a hash of their owner, which is quicker than the key.
    recent: [AtomicPtr<Slot<T>>; 256],
    idle: &'static Idle<T>,
}

type Idle<T> = Mutex<Vec<AtomicPtr<Slot<T>>>>;

/// Never freed. It has cache lines of its own.
#[repr(align(128))]
struct Slot<T: 'static> {
    /// Only this thread may touch the value; 0 for none.
    owner: AtomicU64,
    value: RefCell<T>,
    idle: &'static Idle<T>,
}

impl<T> Slot<T> {
    #[inline(always)]
    fn try_with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let mut value = self.value.try_borrow_mut().ok()?;
        compiler_fence(SeqCst);
        let result = work(&mut value);
        compiler_fence(SeqCst);
        Some(result)
    }
}

impl<T: Send> Default for PerThread<T> {
    fn default() -> Self {
        unsafe extern "C" fn release<T: 'static>(slot: *mut c_void) {
            // SAFETY: `find` put a leaked slot under the key, and its thread is ending.
            let Slot { owner, idle, .. } = unsafe { &*slot.cast::<Slot<T>>() };
            owner.store(0, Relaxed);
            idle.lock().unwrap_or_else(PoisonError::into_inner).push(AtomicPtr::new(slot.cast()));
        }
        let mut key = 0;
        // SAFETY: `key` is ours to write, and `release` takes what `find` puts under the key.
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(release::<T>)) }, 0, "out of thread keys");
        PerThread {
            key,
            recent: [const { AtomicPtr::new(std::ptr::null_mut()) }; 256],
            idle: Box::leak(Box::default()),
        }
    }
}

impl<T: Send> PerThread<T> {
    /// Runs `work` on this thread's value, made by `new` if there is none to take over. Do not nest it.
    #[inline(always)]
    pub fn with<R>(&self, new: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.slot(new).value.borrow_mut())
    }

    /// `with`, or `None` within `with`: a signal handler that calls MPI may have interrupted that.
    #[inline(always)]
    pub fn try_with<R>(&self, new: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.slot(new).try_with(work)
    }

    /// `try_with` without a call, for a short cut. It also gives `None` if the thread's value is not at hand.
    #[doc(hidden)]
    #[inline(always)]
    pub fn try_with_recent<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.recent_slot(thread_id())?.try_with(work)
    }

    #[inline(always)]
    fn recent_place(&self, me: u64) -> &AtomicPtr<Slot<T>> {
        &self.recent[(me.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize]
    }

    #[inline(always)]
    fn recent_slot(&self, me: u64) -> Option<&Slot<T>> {
        // SAFETY: slots are never freed, and of another thread's only the owner is read.
        unsafe { self.recent_place(me).load(Acquire).as_ref() }.filter(|slot| slot.owner.load(Relaxed) == me)
    }

    #[inline(always)]
    fn slot(&self, new: impl FnOnce() -> T) -> &Slot<T> {
        let me = thread_id();
        match self.recent_slot(me) {
            Some(slot) => slot,
            None => self.find(me, self.recent_place(me), new),
        }
    }

    #[cold]
    #[inline(never)]
    fn find(&self, me: u64, recent: &AtomicPtr<Slot<T>>, new: impl FnOnce() -> T) -> &Slot<T> {
        // SAFETY: the key holds null, or a slot that only this thread uses until it ends.
        unsafe {
            if let Some(slot) = libc::pthread_getspecific(self.key).cast::<Slot<T>>().as_ref() {
                return slot;
            }
            let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let slot = idle.map(AtomicPtr::into_inner).unwrap_or_else(|| {
                Box::into_raw(Box::new(Slot { owner: 0.into(), value: RefCell::new(new()), idle: self.idle }))
            });
            (*slot).owner.store(me, Relaxed);
            libc::pthread_setspecific(self.key, slot.cast());
            recent.store(slot, Release);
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
