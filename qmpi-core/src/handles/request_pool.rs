//! Empty requests, kept for their next use. Each thread has its own, so neither taking nor giving needs a lock.

use super::request_table::Request;
use crate::arch;
use parking_lot::Mutex;
use std::cell::Cell;
use std::mem::ManuallyDrop;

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

/// A thread's lists have room only while this exists.
struct Tenancy;

impl Drop for Tenancy {
    fn drop(&mut self) {
        for with_stand_in in [false, true] {
            std::iter::from_fn(|| pop(with_stand_in)).for_each(set_aside);
            list(with_stand_in).room.set(0);
        }
    }
}

#[cold]
fn give_without_room(request: Box<Request>) {
    thread_local!(static TENANCY: Tenancy = {
        arch::thread().requests.0.iter().for_each(|list| list.room.set(PER_THREAD));
        Tenancy
    });
    let _ = TENANCY.try_with(|_| ());
    set_aside(request);
}
