//! Empty records, kept for their next use. Each thread has lists of its own, so neither taking nor giving needs a lock.

use super::Record;
use crate::arch::fast_thread_local;
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

const RECORDS_PER_THREAD: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    Ordinary,
    WithStandIn,
}

/// Zeros are an empty list with no room.
struct IdleList {
    first: Cell<Option<Box<Record>>>,
    room: Cell<usize>,
}

fast_thread_local! {
    /// By [`RecordKind`].
    unsafe zeroed fn idle_lists() -> [IdleList; 2] = "qmpi_idle_requests"
}

/// Overwrites what is known to be `None`, without the code to drop it.
#[inline(always)]
fn fill(place: &Cell<Option<Box<Record>>>, record: Option<Box<Record>>) {
    let _ = ManuallyDrop::new(place.replace(record));
}

impl IdleList {
    #[inline(always)]
    fn of(kind: RecordKind) -> &'static IdleList {
        &idle_lists()[kind as usize]
    }

    #[inline(always)]
    fn pop_if(&self, is_wanted: impl FnOnce(&Record) -> bool) -> Option<Box<Record>> {
        // SAFETY: the list is this thread's own, and `is_wanted` only looks at the record.
        if !unsafe { &*self.first.as_ptr() }.as_deref().is_some_and(is_wanted) {
            return None;
        }
        let mut record = self.first.take()?;
        fill(&self.first, record.next_idle.take());
        self.room.set(self.room.get() + 1);
        Some(record)
    }
}

pub struct Pool {
    /// Records with a stand-in for which a thread had no room, or whose thread has ended. Others are just freed.
    #[expect(clippy::vec_box, reason = "a record keeps its box from use to use")]
    surplus: Mutex<Vec<Box<Record>>>,
    /// A thread's lists have room only while it has this pool under the key. Unlike a `thread_local!` destructor, the
    /// key's needs no lock of the loader's. Nor does it run in `exit`, where a forked child could find `surplus` locked.
    thread_key: OnceLock<Option<libc::pthread_key_t>>,
}

unsafe extern "C" fn at_thread_exit(pool: *mut c_void) {
    // SAFETY: `give_thread_room` has put a `&'static Pool` under the key.
    let pool = unsafe { &*pool.cast::<Pool>() };
    for list in idle_lists() {
        while let Some(record) = list.pop_if(|_| true) {
            pool.set_aside(record);
        }
        list.room.set(0);
    }
}

impl Pool {
    pub const fn new() -> Pool {
        Pool { surplus: Mutex::new(Vec::new()), thread_key: OnceLock::new() }
    }

    /// This thread's next record with a stand-in, if it has one and that is wanted.
    #[inline(always)]
    pub fn take_own_if(&self, is_wanted: impl FnOnce(&Record) -> bool) -> Option<Box<Record>> {
        IdleList::of(RecordKind::WithStandIn).pop_if(is_wanted)
    }

    #[inline(always)]
    pub fn take(&self, kind: RecordKind) -> Option<Box<Record>> {
        IdleList::of(kind).pop_if(|_| true).or_else(|| self.take_surplus(kind))
    }

    #[cold]
    fn take_surplus(&self, kind: RecordKind) -> Option<Box<Record>> {
        if kind == RecordKind::WithStandIn { self.surplus.lock().pop() } else { None }
    }

    #[inline(always)]
    pub fn give(&'static self, mut record: Box<Record>) {
        record.clear();
        let list = IdleList::of(if record.stand_in.is_some() { RecordKind::WithStandIn } else { RecordKind::Ordinary });
        let Some(room) = list.room.get().checked_sub(1) else { return self.give_without_room(record) };
        list.room.set(room);
        fill(Cell::from_mut(&mut record.next_idle), list.first.take());
        fill(&list.first, Some(record));
    }

    #[cold]
    fn give_without_room(&'static self, record: Box<Record>) {
        self.give_thread_room();
        self.set_aside(record);
    }

    fn set_aside(&self, record: Box<Record>) {
        if record.stand_in.is_some() {
            self.surplus.lock().push(record);
        }
    }

    /// Gives the thread's lists their room, the first time that it comes here.
    fn give_thread_room(&'static self) {
        let key = self.thread_key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: `key` is ours to write, and the library that holds the destructor is never unloaded.
            (unsafe { libc::pthread_key_create(&mut key, Some(at_thread_exit)) } == 0).then_some(key)
        });
        // SAFETY: the key exists, and its destructor takes the pool.
        let is_first_time = key.is_some_and(|key| unsafe {
            libc::pthread_getspecific(key).is_null()
                && libc::pthread_setspecific(key, std::ptr::from_ref(self).cast()) == 0
        });
        if is_first_time {
            for list in idle_lists() {
                list.room.set(RECORDS_PER_THREAD);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_idle(pool: &Pool) -> usize {
        std::iter::from_fn(|| pool.take(RecordKind::Ordinary)).count()
    }

    #[test]
    fn a_record_comes_back_empty() {
        let pool: &Pool = Box::leak(Box::new(Pool::new()));
        for _ in 0..2 {
            pool.give(Box::new(Record { is_started: true, ..Record::default() }));
        }
        assert!(!pool.take(RecordKind::Ordinary).unwrap().is_started);
    }

    #[test]
    fn a_thread_keeps_a_bounded_number_of_records_to_itself() {
        let pool: &Pool = Box::leak(Box::new(Pool::new()));
        for _ in 0..10 * RECORDS_PER_THREAD {
            pool.give(Box::default());
        }
        assert_eq!(std::thread::spawn(|| count_idle(pool)).join().unwrap(), 0);
        assert_eq!(count_idle(pool), RECORDS_PER_THREAD);
    }
}
