//! Call paths: the frames from which the program has made a call, as one small id.
//!
//! A walk up the stack begins in the tool that asks, passes over the frames before the call's own return address, and is
//! remembered by each thread. Where a thread runs Python, the interpreter's frames take the place of its native ones.

mod cache;
mod code;
mod python;
mod rules;
mod sharing;
mod table;
mod walk;

use crate::arch::{FrameRecord, fast_thread_local};
use crate::chain::ValidCall;
use crate::support::keeping_errno;
use cache::{Cache, Start};
use code::Code;
use once_cell::race::OnceBox;
use parking_lot::Mutex;
use python::Interpreter;
use qmpi_sdk::{PerThread, raw};
use rustc_hash::FxHashMap;
pub use sharing::sharing_step;
use std::cell::Cell;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};
use table::{Frame, MAX_FRAMES, PathTable};
use walk::{Reading, Walk};

/// No more frames than this lie between a tool and the program's call.
const MAX_FRAMES_BEFORE_CALL: usize = 1024;
/// With more paths through Python than this, a thread begins its list anew.
const MAX_PYTHON_PATHS: usize = 1 << 16;

fast_thread_local! {
    unsafe zeroed fn holds_lock() -> Cell<bool> = "qmpi_holds_paths_lock"
}

#[derive(Default)]
struct Shared {
    code: Code,
    table: PathTable,
    /// The last walk's. Their memory serves again, so that a walk by a known path allocates none in a signal handler.
    frames: Vec<Frame>,
    readings: Vec<Reading>,
}

/// A native path, and the Python frames outside it.
#[derive(PartialEq, Eq, Hash)]
struct PythonPath {
    native: u32,
    depth: u16,
    fingerprint: u64,
}

/// What one thread remembers.
#[derive(Default)]
struct ThreadPaths {
    /// The count of [`Paths::changes`] for which the rest holds.
    changes: u32,
    python: Option<Arc<Interpreter>>,
    cache: Cache,
    python_paths: FxHashMap<PythonPath, u32>,
    /// The kernel's id of the thread, and its stack. A new thread takes all this over from one that has ended.
    stack: (libc::c_long, Range<usize>),
}

#[derive(Default)]
struct State {
    /// It is taken before the loader's list of objects.
    shared: Mutex<Shared>,
    threads: PerThread<ThreadPaths>,
}

pub struct Paths {
    /// Counts the times that code has been loaded, or Python has been found.
    changes: AtomicU32,
    state: OnceBox<State>,
}

#[inline(always)]
fn start_of(call: &ValidCall, depth: u16, record: &FrameRecord) -> Start {
    Start { record: std::ptr::from_ref(record) as usize, caller: call.caller, depth, has_python: false }
}

impl ThreadPaths {
    fn own_stack(&mut self) -> &Range<usize> {
        // SAFETY: `gettid` cannot fail.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        if self.stack.0 != thread {
            self.stack = (thread, walk::own_stack());
        }
        &self.stack.1
    }
}

impl Shared {
    /// Finds the call's native frames. If the walk does not come to the call, there is only its return address.
    fn walk(&mut self, walk: &mut Walk, start: &Start) {
        let Shared { code, table, frames, .. } = self;
        for _ in 0..MAX_FRAMES_BEFORE_CALL {
            if walk.return_address == start.caller
                || walk.step(code.place(walk.return_address, table).unwinding).is_none()
            {
                break;
            }
        }
        let (mut place, is_found) = (code.place(start.caller, table), walk.return_address == start.caller);
        frames.clear();
        frames.push(place.frame);
        while is_found && frames.len() < start.depth.into() && walk.step(place.unwinding).is_some() {
            place = code.place(walk.return_address, table);
            let is_interpreters = code.python.as_ref().is_some_and(|python| python.span.contains(&walk.return_address));
            if start.has_python && is_interpreters {
                break;
            }
            frames.push(place.frame);
        }
    }
}

impl Paths {
    pub const fn new() -> Paths {
        Paths { changes: AtomicU32::new(0), state: OnceBox::new() }
    }

    /// An object has been loaded, perhaps where another has been.
    pub fn note_new_code(&self) {
        self.changes.fetch_add(1, Relaxed);
    }

    #[inline(always)]
    fn state(&self) -> &State {
        self.state.get_or_init(Box::default)
    }

    /// Gives `None` in a signal handler that has interrupted such work, which would otherwise wait for its own thread.
    fn with_shared<R>(&self, work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
        if holds_lock().replace(true) {
            return None;
        }
        compiler_fence(SeqCst);
        let result = keeping_errno(|| work(&mut self.state().shared.lock()));
        compiler_fence(SeqCst);
        holds_lock().set(false);
        Some(result)
    }

    #[cold]
    #[inline(never)]
    fn start_anew(&self, thread: &mut ThreadPaths) -> Option<()> {
        let changes = self.changes.load(Relaxed);
        self.with_shared(|shared| {
            shared.code.refresh();
            (thread.changes, thread.python) = (changes, shared.code.python.clone());
            thread.cache.clear();
            thread.python_paths.clear();
        })
    }

    /// Returns `None` if the walk has come upon news, so that every thread has to start anew.
    #[cold]
    #[inline(never)]
    fn walk(&self, thread: &mut ThreadPaths, record: &FrameRecord, start: Start) -> Option<u32> {
        let find = |shared: &mut Shared| {
            let mut walk = Walk::new(record, thread.own_stack(), std::mem::take(&mut shared.readings));
            let has_code_changed = shared.code.refresh();
            shared.walk(&mut walk, &start);
            shared.readings = walk.readings;
            if has_code_changed || shared.code.python.is_some() != thread.python.is_some() {
                self.note_new_code();
                return None;
            }
            let path = shared.table.id(&shared.frames);
            // A handler stands at another address each time.
            if !walk.is_in_signal_handler {
                thread.cache.add(start, &shared.readings, path);
            }
            Some(path)
        };
        self.with_shared(find).unwrap_or(Some(0))
    }

    /// The frames are found anew under the lock, since the interpreter may have ended while this thread waited for it.
    #[cold]
    #[inline(never)]
    fn join(&self, native: u32, depth: u16, python: &Interpreter) -> Option<u32> {
        self.with_shared(|Shared { table, .. }| {
            let mut frames: Vec<Frame> = table.frames(native).collect();
            // SAFETY: the interpreter is loaded, and this thread is in our code.
            for frame in unsafe { python.frames() }.take(usize::from(depth).saturating_sub(frames.len())) {
                if let Some(line) = frame.line() {
                    let [file, function] = [frame.file(), frame.function()].map(|text| table.text(text.as_bytes()));
                    frames.push(Frame::Python { file, function, line });
                }
            }
            table.id(&frames)
        })
    }

    #[inline(always)]
    fn native_path(&self, thread: &mut ThreadPaths, record: &FrameRecord, start: Start) -> Option<u32> {
        // SAFETY: the start is this call's, and the cache has been cleared since code was last loaded.
        unsafe { thread.cache.find(start) }.or_else(|| self.walk(thread, record, start))
    }

    #[inline(never)]
    fn path_through_python(&self, thread: &mut ThreadPaths, record: &FrameRecord, start: Start) -> Option<u32> {
        // SAFETY: the interpreter is loaded, and this thread is in our code.
        let frames = unsafe { thread.python.as_ref()?.frames() }.take(start.depth.into());
        let Some(fingerprint) = frames.fold(None, |inner, frame| Some(frame.fingerprint(inner.unwrap_or(0)))) else {
            return self.native_path(thread, record, start);
        };
        let native = self.native_path(thread, record, Start { has_python: true, ..start })?;
        let key = PythonPath { native, depth: start.depth, fingerprint };
        if let Some(&path) = thread.python_paths.get(&key) {
            return Some(path);
        }
        let python = thread.python.as_ref().filter(|_| native != 0);
        let Some(path) = python.and_then(|python| self.join(native, start.depth, python)) else { return Some(0) };
        if thread.python_paths.len() > MAX_PYTHON_PATHS {
            thread.python_paths.clear();
        }
        thread.python_paths.insert(key, path);
        Some(path)
    }

    /// The id of a call's path, with up to `depth` frames. It is 0 if there is no room for it, and in a signal handler that
    /// has interrupted this function.
    #[inline(always)]
    pub fn of_call(&self, call: &ValidCall, depth: u16, record: &FrameRecord) -> u32 {
        let find_recent = |thread: &mut ThreadPaths| {
            let is_current = thread.changes == self.changes.load(Relaxed) && thread.python.is_none();
            // SAFETY: the start is this call's, and the cache has been cleared since code was last loaded.
            is_current.then(|| unsafe { thread.cache.find_recent(start_of(call, depth, record)) })?
        };
        let state = self.state.get().filter(|_| !sharing::is_shared(call));
        state
            .and_then(|state| state.threads.try_with_recent(find_recent)?)
            .unwrap_or_else(|| self.of_any_call(call, depth, record))
    }

    #[inline(never)]
    fn of_any_call(&self, call: &ValidCall, depth: u16, record: &FrameRecord) -> u32 {
        let start = start_of(call, depth, record);
        let find = |thread: &mut ThreadPaths| loop {
            if thread.changes != self.changes.load(Relaxed) && self.start_anew(thread).is_none() {
                return 0;
            }
            let path = if thread.python.is_some() {
                self.path_through_python(thread, record, start)
            } else {
                self.native_path(thread, record, start)
            };
            if let Some(path) = path {
                return path;
            }
        };
        sharing::once_for_all_tools(call, depth, || {
            self.state().threads.try_with(ThreadPaths::default, find).unwrap_or(0)
        })
    }

    /// A path's innermost frame.
    pub fn frame(&self, path: u32) -> Option<raw::Frame> {
        self.with_shared(|shared| shared.table.describe(path))?
    }

    /// A sentence about what paths lack, if they do.
    pub fn shortfall(&self) -> Option<&'static CStr> {
        const _: () = assert!(MAX_FRAMES == 131_072);
        self.with_shared(|Shared { code, table, .. }| {
            if table.is_full() {
                return Some(c"call paths have reached their limit of 131,072 frames, so further calls count under their site alone");
            }
            let name = code.unknown_python.as_ref()?;
            Some(table.text(format!("the frames of {name} cannot be read, so paths have only its native frames").as_bytes()))
        })?
    }
}
