//! Questions to the loader itself. Each takes its main lock.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;

fn look_up(scope: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is terminated, and the scope is an open library or one of the two that are always valid.
    let address = unsafe { libc::dlsym(scope, name.as_ptr()) } as usize;
    if address == 0 {
        // SAFETY: `dlerror` has no preconditions. It drops the message of our lookup, which is not the program's.
        unsafe { libc::dlerror() };
        return None;
    }
    Some(address)
}

/// The definition that the global scope offers first.
pub fn first_definition(name: &str) -> Option<usize> {
    look_up(libc::RTLD_DEFAULT, name)
}

/// The definition that the global scope offers after that of the object into which this crate is linked.
pub fn next_definition(name: &str) -> Option<usize> {
    look_up(libc::RTLD_NEXT, name)
}

/// The public start of the loader's `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    path: *const c_char,
    dynamic_section: usize,
}

/// Loads a library with all its symbols bound and none made global, and never unloads it. Returns an address inside
/// it, or the loader's own words for why it could not.
///
/// # Safety
/// The library's constructors may be run.
pub unsafe fn open_for_good(path: &Path) -> Result<usize, String> {
    let path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|why| why.to_string())?;
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: the path is terminated. `RTLD_DI_LINKMAP` writes a pointer to the open library's `link_map`, and after
    // either call has failed, `dlerror` has a message.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL | libc::RTLD_NODELETE);
        if handle.is_null() || libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0 {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
        Ok((*map).dynamic_section)
    }
}

/// The name of the exported symbol that lies at exactly this address.
pub fn symbol_at(address: usize) -> Option<CString> {
    // SAFETY: zeros are a valid `Dl_info`, `dladdr` takes any address, and the name is copied at once.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as _, &mut info) != 0 && info.dli_saddr as usize == address;
        (is_found && !info.dli_sname.is_null()).then(|| CStr::from_ptr(info.dli_sname).into())
    }
}

/// What `dlsym` finds through the handle of a library.
///
/// # Safety
/// The handle is that of an open library.
pub unsafe fn definition_through(handle: *mut c_void, name: &str) -> Option<usize> {
    look_up(handle, name)
}
