//! What any code needs that runs inside someone else's process.

use once_cell::race::OnceBox;
use rustc_hash::FxBuildHasher;
use std::fmt::Display;
use std::hash::Hash;
use std::io::Write;

/// Writes one line to standard error in one piece, so that the ranks' lines do not mix.
pub fn say(message: impl Display) {
    // A closed or full stream is the program's own affair.
    let _ = std::io::stderr().write_all(format!("qmpi: {message}\n").as_bytes());
}

/// Ends the job before it runs without a tool that it asked for.
pub fn fatal(cause: impl Display) -> ! {
    say(cause);
    // SAFETY: a null stream makes `fflush` flush all. `exit` would run the program's handlers, which may call MPI.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(1)
    }
}

/// Makes a panic end the job with a message that names QMPI. It must not unwind into the program, and catching it
/// would stop C++ exceptions too, which have to pass. Installing the hook allocates nothing.
pub fn abort_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        say(format_args!("internal error: libqmpi.so {} {panic}", env!("CARGO_PKG_VERSION")));
        std::process::abort()
    }));
}

/// Runs work that the program must not notice.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's own `errno`, which lasts as long as the thread.
    let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: we are still on that thread.
    unsafe { *errno = before };
    result
}

/// A number for this thread, which is never 0.
pub fn this_thread() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// Whether a word can be read. It asks the kernel, which copies a signal mask in before it finds that it is told
/// to do nothing valid with it.
pub fn is_readable(address: usize) -> bool {
    // SAFETY: the call fails either way, and changes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0, size_of::<usize>()) };
    std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

/// A hash table that threads share. It is made at its first use, without blocking.
pub struct Table<K, V>(OnceBox<dashmap::DashMap<K, V, FxBuildHasher>>);

impl<K, V> Table<K, V> {
    pub const fn new() -> Self {
        Table(OnceBox::new())
    }
}

impl<K: Eq + Hash, V> std::ops::Deref for Table<K, V> {
    type Target = dashmap::DashMap<K, V, FxBuildHasher>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.0.get_or_init(|| Box::new(dashmap::DashMap::with_hasher_and_shard_amount(FxBuildHasher, 64)))
    }
}

/// A place for a handle in a cache of `SIZE` entries, which is a power of two. Handles differ mostly in their middle
/// bits, which the multiplication by the golden ratio carries to the top.
#[inline(always)]
pub const fn cache_place<const SIZE: usize>(handle: qmpi_model::Handle) -> usize {
    ((handle.0 as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - SIZE.ilog2())) as usize
}

#[test]
fn the_kernel_tells_what_can_be_read() {
    assert_eq!([&0usize as *const usize as usize, 8].map(is_readable), [true, false]);
}
