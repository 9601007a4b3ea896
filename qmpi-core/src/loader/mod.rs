//! What is loaded in the process, whose it is, and where its MPI calls lead.

mod image;
mod loaded;
pub mod rebind;
mod scene;

pub use image::Image;
pub use loaded::{Import, Loaded, Owner, Wanted, like_mpi};
pub use scene::{Role, Scene};

use std::cell::Cell;
use std::ffi::{CString, c_int, c_void};
use std::sync::{Arc, LazyLock};

/// Calls `visit` for each loaded object until it answers false. Meanwhile the loader adds and removes none, and
/// `visit` must not call `dlsym` or its kin, whose lock is taken before this one.
fn each_object<F: FnMut(&libc::dl_phdr_info) -> bool>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(&libc::dl_phdr_info) -> bool>(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: `visit` is the closure below, and the loader gives a valid `info`.
        c_int::from(!unsafe { (*visit.cast::<F>())(&*info) })
    }
    // SAFETY: the callback matches the data.
    unsafe { libc::dl_iterate_phdr(Some(step::<F>), (&raw mut visit).cast()) };
}

/// Runs `work` while the list of objects stands still. It gets how many were ever loaded and unloaded.
fn frozen<T>(work: impl FnOnce((u64, u64)) -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    each_object(|info| {
        result = work.take().map(|work| work((info.dlpi_adds, info.dlpi_subs)));
        false
    });
    result.expect("the program itself is always loaded")
}

thread_local! {
    static HELD_WORK: Cell<Option<*mut dyn FnMut()>> = const { Cell::new(None) };
}

/// The resolver of the indirect function `qmpi_hold_loader_`.
pub extern "C" fn do_held_work() -> usize {
    // SAFETY: `holding` has put it there, and its frame is above ours.
    HELD_WORK.take().inspect(|&work| unsafe { (*work)() });
    0
}

/// Runs `work` while no other thread is inside `dlopen` or `dlclose`, so that every listed object is relocated and
/// stays mapped. `work` may call the loader, and must not wait for `SETUP`.
///
/// The loader lends its lock to nothing but constructors, and to the resolver of an indirect function that `dlsym` finds.
pub fn holding<T>(work: impl FnOnce() -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    let mut once = || result = result.take().or_else(|| work.take().map(|work| work()));
    // SAFETY: the name is terminated, and the pointer is taken back before its closure ends.
    unsafe {
        HELD_WORK.set(Some(std::mem::transmute::<*mut (dyn FnMut() + '_), *mut dyn FnMut()>(&raw mut once)));
        libc::dlsym(libc::RTLD_DEFAULT, c"qmpi_hold_loader_".as_ptr());
    }
    // The lookup has not come here if another copy of us stands in front.
    do_held_work();
    result.expect("the work has run")
}

/// The object at an address, and whether it is the program. It allocates nothing.
pub fn image_at(address: usize) -> Option<(Image, bool)> {
    let (mut found, mut is_first) = (None, true);
    each_object(|info| {
        // SAFETY: `info` comes from the loader.
        let image = || (unsafe { Image::new(info) }, is_first);
        found = (info.dlpi_addr as usize <= address).then(image).filter(|(image, _)| image.contains(address));
        is_first = false;
        found.is_none()
    });
    found
}

/// `libqmpi.so` itself.
pub static OURS: LazyLock<Arc<Loaded>> = LazyLock::new(|| {
    let mut ours = None;
    each_object(|info| {
        // SAFETY: `info` comes from the loader.
        ours = Some(unsafe { Loaded::new(info) })
            .filter(|object| object.image.contains(own_definition as fn(_) -> _ as usize));
        ours.is_none()
    });
    Arc::new(ours.expect("this library is loaded"))
});

pub fn own_definition(name: &str) -> usize {
    OURS.image.find(name).unwrap_or(0)
}

fn lookup(scope: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is terminated. `dlerror` drops the message of a failed lookup, which is not the program's.
    unsafe {
        Some(libc::dlsym(scope, name.as_ptr()) as usize).filter(|&address| address != 0 || libc::dlerror().is_null())
    }
    .filter(|&address| address != 0)
}

/// The definition that the global scope offers first.
pub fn first_definition(name: &str) -> Option<usize> {
    lookup(libc::RTLD_DEFAULT, name)
}

/// The definition that the global scope offers after ours.
pub fn next_definition(name: &str) -> Option<usize> {
    lookup(libc::RTLD_NEXT, name)
}
