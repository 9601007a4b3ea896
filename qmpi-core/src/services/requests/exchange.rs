//! A place for one boxed value, which any thread may take or work on. Taking it costs one atomic operation.

#[cfg(test)]
use loom::{sync::atomic::AtomicPtr, thread::yield_now};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
#[cfg(not(test))]
use std::{sync::atomic::AtomicPtr, thread::yield_now};

/// It is never dropped while it holds a value.
pub struct Exchange<T> {
    /// Null while it is empty, [`Exchange::LOCKED`] while a thread works on the value, and else the value's box.
    value: AtomicPtr<T>,
}

impl<T: Send> Exchange<T> {
    const LOCKED: *mut T = std::ptr::dangling_mut();

    pub fn new() -> Exchange<T> {
        Exchange { value: AtomicPtr::new(null_mut()) }
    }

    pub fn is_empty(&self) -> bool {
        self.value.load(Relaxed).is_null()
    }

    /// There is one value for each exchange, so the thread that has it finds the place empty or locked by itself.
    #[inline(always)]
    pub fn put(&self, value: Box<T>) {
        self.value.store(Box::into_raw(value), Release);
    }

    /// Takes the value, waiting while another thread works on it, and leaves `marker` in its place.
    #[inline(always)]
    fn take_leaving(&self, marker: *mut T) -> Option<Box<T>> {
        loop {
            let held = self.value.load(Relaxed);
            if held.is_null() {
                return None;
            }
            if held != Self::LOCKED && self.value.compare_exchange(held, marker, Acquire, Relaxed).is_ok() {
                // SAFETY: `put` made the pointer from a box, and only this thread's exchange has taken it away.
                return Some(unsafe { Box::from_raw(held) });
            }
            qmpi_model::hint::cold_path();
            yield_now();
        }
    }

    #[inline(always)]
    pub fn take(&self) -> Option<Box<T>> {
        self.take_leaving(null_mut())
    }

    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let mut value = self.take_leaving(Self::LOCKED)?;
        let result = work(&mut value);
        self.put(value);
        Some(result)
    }
}

/// `loom` runs each test in every order of its threads, and fails if two touch the value at once.
#[cfg(test)]
mod tests {
    use super::*;
    use loom::cell::Cell;
    use loom::sync::Arc;
    use loom::thread;

    fn holding_zero() -> Arc<Exchange<Cell<u32>>> {
        let exchange = Arc::new(Exchange::new());
        exchange.put(Box::new(Cell::new(0)));
        exchange
    }

    fn add_one(exchange: &Exchange<Cell<u32>>) -> bool {
        exchange.with(|value| value.set(value.get() + 1)).is_some()
    }

    #[test]
    fn a_wait_and_mpis_own_free_never_both_get_the_record() {
        loom::model(|| {
            let exchange = holding_zero();
            let theirs = exchange.clone();
            let other = thread::spawn(move || theirs.take().is_some());
            assert_ne!(exchange.take().is_some(), other.join().unwrap());
        });
    }

    #[test]
    fn a_wait_gets_the_record_with_every_attribute_that_was_set_in_time() {
        loom::model(|| {
            let exchange = holding_zero();
            let theirs = exchange.clone();
            let setter = thread::spawn(move || add_one(&theirs));
            let taken = exchange.take().expect("work on the record does not hide it");
            assert_eq!(taken.get(), u32::from(setter.join().unwrap()));
            assert!(exchange.is_empty());
        });
    }

    #[test]
    fn two_threads_that_set_attributes_lose_neither() {
        loom::model(|| {
            let exchange = holding_zero();
            let theirs = exchange.clone();
            let other = thread::spawn(move || add_one(&theirs));
            assert!(add_one(&exchange) && other.join().unwrap());
            assert_eq!(exchange.take().unwrap().get(), 2);
        });
    }

    #[test]
    fn a_record_that_is_put_back_carries_what_its_last_user_wrote() {
        loom::model(|| {
            let exchange = holding_zero();
            let record = exchange.take().unwrap();
            let theirs = exchange.clone();
            let reader = thread::spawn(move || theirs.with(|value| value.get()));
            record.set(7);
            exchange.put(record);
            assert!(matches!(reader.join().unwrap(), None | Some(7)));
        });
    }
}
