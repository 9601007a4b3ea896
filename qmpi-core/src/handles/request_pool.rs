//! Empty requests, kept for their next use. Each thread has its own, so neither taking nor giving needs a lock.

use super::request_table::Request;
use crate::arch;
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

/// A list for ordinary requests and one for those with a stand-in. Zeros are empty lists with no room.
pub struct Pool([List; 2]);

struct List {
    first: Cell<Option<Box<Request>>>,
    room: Cell<usize>,
}

const PER_THREAD: usize = 256;

/// Those with a stand-in for which a thread had no room, or whose thread has ended.
#[expect(clippy::vec_box, reason = "a request keeps its box from use to use")]
static SURPLUS: Mutex<Vec<Box<Request>>> = Mutex::new(Vec::new());

#[inline(always)]
fn list(with_stand_in: bool) -> &'static List {
    &arch::thread().requests.0[usize::from(with_stand_in)]
}

/// Overwrites what is known to be `None`, without the code to drop it.
#[inline(always)]
fn fill(place: &Cell<Option<Box<Request>>>, request: Option<Box<Request>>) {
    let _ = ManuallyDrop::new(place.replace(request));
}

/// The thread's next request, if it has one and `accept` gives something for it.
#[inline(always)]
pub fn take_if<T>(with_stand_in: bool, accept: impl FnOnce(&Request) -> Option<T>) -> Option<(Box<Request>, T)> {
    let list = list(with_stand_in);
    // SAFETY: the list is this thread's own, and `accept` only looks at the request.
    let accepted = accept(unsafe { &*list.first.as_ptr() }.as_ref()?)?;
    let mut request = list.first.take()?;
    fill(&list.first, request.next_idle.take());
    list.room.set(list.room.get() + 1);
    Some((request, accepted))
}

fn pop(with_stand_in: bool) -> Option<Box<Request>> {
    take_if(with_stand_in, |_| Some(())).map(|(request, ())| request)
}

#[inline(always)]
pub fn take(with_stand_in: bool) -> Box<Request> {
    #[cold]
    fn find(with_stand_in: bool) -> Box<Request> {
        let stand_in = || with_stand_in.then(|| &*Box::leak(Box::default()));
        let surplus = with_stand_in.then(|| SURPLUS.lock().pop()).flatten();
        surplus.unwrap_or_else(|| Box::new(Request { stand_in: stand_in(), ..Request::default() }))
    }
    pop(with_stand_in).unwrap_or_else(|| find(with_stand_in))
}

#[inline(always)]
pub fn give(mut request: Box<Request>) {
    request.clear();
    let list = list(request.stand_in.is_some());
    let Some(room) = list.room.get().checked_sub(1) else { return give_without_room(request) };
    list.room.set(room);
    fill(Cell::from_mut(&mut request.next_idle), list.first.take());
    fill(&list.first, Some(request));
}

fn set_aside(request: Box<Request>) {
    if request.stand_in.is_some() {
        SURPLUS.lock().push(request);
    }
}

unsafe extern "C" fn at_thread_exit(_: *mut c_void) {
    for with_stand_in in [false, true] {
        std::iter::from_fn(|| pop(with_stand_in)).for_each(set_aside);
        list(with_stand_in).room.set(0);
    }
}

/// A thread's lists have room only while it has a value under this key. Unlike a `thread_local!` destructor, the key's
/// needs no lock of the loader's and does not run in `exit`, where a forked child could find `SURPLUS` locked for good.
static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: the pointer is valid, and we are never unloaded.
    (unsafe { libc::pthread_key_create(&mut key, Some(at_thread_exit)) } == 0).then_some(key)
});

#[cold]
fn give_without_room(request: Box<Request>) {
    // SAFETY: the key exists, and its value is never read through.
    let is_new = |key| unsafe {
        libc::pthread_getspecific(key).is_null() && libc::pthread_setspecific(key, std::ptr::dangling()) == 0
    };
    if KEY.is_some_and(is_new) {
        arch::thread().requests.0.iter().for_each(|list| list.room.set(PER_THREAD));
    }
    set_aside(request);
}
