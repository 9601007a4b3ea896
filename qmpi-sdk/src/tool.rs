//! The [`Tool`] trait, and the glue that puts it into the chain.

use crate::{Call, Command, Error, Function, Kind, Result, Role, Setup, Transfer, escape, mpi, raw};
use std::ffi::{CString, c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering::Relaxed};

/// A tool. Its methods may run on many threads at once. A panic ends the job with a message that names it.
pub trait Tool: Sync + Sized + 'static {
    /// What `before` hands to `after`. It is `Copy` because an error handler may jump over both.
    type Carry: Copy;

    /// Set this to false in a tool that does not implement [`finish`](Self::finish). In a program whose threads call
    /// MPI at once, it saves the few nanoseconds that keep those threads out of a tool while it finishes.
    const HAS_FINISH: bool = true;

    /// Set this to true to have [`after`](Self::after) run even if an error handler throws or jumps out of the call. Its
    /// `error` is then `MPI_ERR_TRUNCATE` for a receive that has taken its message, and else `MPI_ERR_UNKNOWN`.
    const SEES_ESCAPES: bool = false;

    /// Makes one instance. MPI is not up yet.
    fn new(setup: &Setup) -> Result<Self>;

    /// Runs once after `new`, when the instance has its lasting address: the place to make attribute keys.
    fn ready(&'static self) -> Result<()> {
        Ok(())
    }

    /// Asked once for each function. Functions that no tool wants cost nothing.
    fn wants(&self, _function: Function) -> bool {
        true
    }

    /// Runs before the call goes on to the next tool, and at last to MPI.
    fn before(&self, call: &Call) -> Self::Carry;

    /// `error` is MPI's code. This does not run if an error handler throws or jumps, unless the tool
    /// [sees escapes](Self::SEES_ESCAPES).
    fn after(&self, _call: &Call, _carry: Self::Carry, _error: i32) {}

    /// Stands between `before` and `after`. Override it to change, replace or repeat the call.
    ///
    /// An error handler may jump over this frame, so what it holds may never be dropped.
    ///
    /// # Safety
    /// An override leaves the program the outputs that MPI promises it. Only the SDK calls this.
    #[inline(always)]
    unsafe fn forward(&self, call: &mut Call, next: Next) -> i32 {
        // SAFETY: the call is unchanged.
        unsafe { next.pass(call) }
    }

    /// A command from `QMPI_Control`. Answer `raw::ERR_UNHANDLED` for one that the tool does not know.
    fn control(&self, _command: Command) -> Result<()> {
        Error::check(raw::ERR_UNHANDLED)
    }

    /// MPI has come up; with sessions, maybe again.
    fn start(&'static self) {}

    /// MPI is about to go down and still works.
    fn stop(&self) {}

    /// Once, at exit or `MPI_Abort`. MPI must not be called.
    fn finish(&self) {}
}

/// The rest of the chain.
#[derive(Clone, Copy)]
pub struct Next(*const raw::Link);

impl Next {
    /// Passes on the call, or a changed [copy](Call::copy) of it.
    ///
    /// # Safety
    /// The call is for the function being intercepted, its arguments are valid, and `forward` is still running.
    #[inline(always)]
    pub unsafe fn pass(self, call: &mut Call) -> i32 {
        // SAFETY: the link is that of the running `forward`, and the call is valid for its function.
        unsafe { raw::next(self.0, call.raw_mut()) }
    }

    /// Sends a call to any function down the rest of the chain.
    ///
    /// # Safety
    /// The arguments are valid for MPI.
    pub unsafe fn submit(self, call: &mut Call) -> i32 {
        // SAFETY: the link is the tool's own, and MPI may be given the call's arguments.
        unsafe { raw::qmpi_submit(self.0, call.raw_mut()) }
    }
}

/// What `intercept` takes in place of a function's number: any that returns an error code, or any that does not.
const ANY: u16 = u16::MAX;
const ANY_WITH_VALUE: u16 = u16::MAX - 1;

/// Runs a hook with a flag set that tells the accessors how far the call has come. No other tool sees the flag, and
/// the compiler drops both stores where the hook asks nothing.
#[inline(always)]
fn flagged<R>(call: &mut Call, flag: c_int, hook: impl FnOnce(&Call) -> R) -> R {
    let flags = call.0.flags;
    call.0.flags = flags | flag as u32;
    let result = hook(call);
    call.0.flags = flags;
    result
}

/// The core's `qmpi_escape_flag`, once a tool that sees escapes is installed.
static ESCAPE_FLAG: AtomicPtr<AtomicI32> = AtomicPtr::new(std::ptr::null_mut());

/// The error that a tool is told of for a call that has been left by an exception or a jump.
fn error_of_escape(call: &Call) -> c_int {
    let has_received = call.received(&mut Transfer::none(call.function()));
    mpi::constant(if has_received { c"MPI_ERR_TRUNCATE" } else { c"MPI_ERR_UNKNOWN" }).unwrap_or(1) as c_int
}

/// `intercept` for a program whose error handlers may never return.
#[cold]
#[inline(never)]
unsafe extern "C-unwind" fn intercept_guarded<T: Tool>(link: *const raw::Link, call: *mut raw::Call) -> c_int {
    // SAFETY: as in `intercept`. The call's frame is still there during an escape, when `forward` no longer uses it.
    unsafe {
        let (tool, call, flags) = (&*(*link).state.cast::<T>(), call.cast::<Call>(), (*call).flags);
        let will_write_status = (*call).function().parameter(Role::Status).is_some_and(|status| !status.input);
        let carry = flagged(&mut *call, if will_write_status { raw::CALL_BEFORE } else { 0 }, |call| tool.before(call));
        let on_escape = || {
            (*call).0.flags = flags;
            flagged(&mut *call, raw::CALL_AFTER, |call| tool.after(call, carry, error_of_escape(call)));
        };
        let error = escape::guarded(|| tool.forward(&mut *call, Next(link)), on_escape);
        let reported_error = if (*call).function().returns() == Kind::Error { error } else { 0 };
        flagged(&mut *call, raw::CALL_AFTER, |call| tool.after(call, carry, reported_error));
        error
    }
}

unsafe extern "C-unwind" fn intercept<T: Tool, const FUNCTION: u16>(
    link: *const raw::Link,
    call: *mut raw::Call,
) -> c_int {
    // SAFETY: `install` has stored the core's flag, which lasts for ever, before it registered this callback.
    if T::SEES_ESCAPES && unsafe { &*ESCAPE_FLAG.load(Relaxed) }.load(Relaxed) != 0 {
        // SAFETY: the link and the call are those that the chain handed us.
        return unsafe { intercept_guarded::<T>(link, call) };
    }
    // SAFETY: `install` gave a `T` as the state, for this function. `Call` is transparent, and ours until we return.
    let (tool, call) = unsafe {
        std::hint::assert_unchecked((*call).function.index() < Function::COUNT);
        std::hint::assert_unchecked(FUNCTION >= ANY_WITH_VALUE || (*call).function.0 == FUNCTION);
        (&*(*link).state.cast::<T>(), &mut *call.cast::<Call>())
    };
    let will_write_status = call.function().parameter(Role::Status).is_some_and(|status| !status.input);
    let carry = if will_write_status {
        flagged(
            call,
            raw::CALL_BEFORE,
            #[inline(always)]
            |call| tool.before(call),
        )
    } else {
        tool.before(call)
    };
    // SAFETY: the link and the call are those that the chain handed us.
    let error = unsafe { tool.forward(call, Next(link)) };
    if FUNCTION < ANY_WITH_VALUE {
        // Tells the compiler again, and holds even if a tool has changed the call and not a copy.
        call.0.function = Function(FUNCTION);
    }
    let reported_error = if FUNCTION == ANY_WITH_VALUE { 0 } else { error };
    flagged(
        call,
        raw::CALL_AFTER,
        #[inline(always)]
        |call| tool.after(call, carry, reported_error),
    );
    error
}

/// The commonest functions get a copy of the hooks each, from which the compiler drops every question about the function.
fn interceptor<T: Tool>(function: Function) -> raw::Callback {
    match function {
        Function::SEND => intercept::<T, { Function::SEND.0 }>,
        Function::RECV => intercept::<T, { Function::RECV.0 }>,
        Function::ISEND => intercept::<T, { Function::ISEND.0 }>,
        Function::IRECV => intercept::<T, { Function::IRECV.0 }>,
        Function::WAIT => intercept::<T, { Function::WAIT.0 }>,
        Function::TEST => intercept::<T, { Function::TEST.0 }>,
        Function::IPROBE => intercept::<T, { Function::IPROBE.0 }>,
        _ if function.returns() == Kind::Error => intercept::<T, ANY>,
        _ => intercept::<T, ANY_WITH_VALUE>,
    }
}

unsafe extern "C-unwind" fn control<T: Tool>(state: *mut c_void, command: c_int, arg: *mut c_void) -> c_int {
    // SAFETY: `install` gave a `T` as the state, and the program gave the command's argument.
    let (tool, command) = unsafe { (&*state.cast::<T>(), Command::from_raw(command, arg)) };
    match command.map(|command| tool.control(command)) {
        Ok(Ok(())) => raw::SUCCESS,
        Ok(Err(error)) => error.code,
        Err(code) => code,
    }
}

macro_rules! event {
    ($T:ty, $method:ident) => {{
        unsafe extern "C-unwind" fn event<T: Tool>(state: *mut c_void) {
            // SAFETY: `install` gave a leaked `T` as the state.
            unsafe { (*state.cast::<T>()).$method() }
        }
        Some(event::<$T>)
    }};
}

fn install<T: Tool>(setup: &Setup) -> Result<()> {
    let tool: &'static T = Box::leak(Box::new(T::new(setup)?));
    tool.ready()?;
    if T::SEES_ESCAPES {
        ESCAPE_FLAG.store(raw::qmpi_escape_flag().cast_mut().cast(), Relaxed);
    }
    let state = std::ptr::from_ref(tool).cast_mut().cast();
    // SAFETY: the instance is alive, and each callback is made for this state's type.
    unsafe {
        for function in Function::all().filter(|&function| tool.wants(function)) {
            let callback = interceptor::<T>(function);
            Error::check(raw::qmpi_intercept(setup.raw, function.0.into(), Some(callback), state))?;
        }
        raw::qmpi_on_control(setup.raw, Some(control::<T>), state);
        raw::qmpi_on_start(setup.raw, event!(T, start), state);
        raw::qmpi_on_stop(setup.raw, event!(T, stop), state);
        if T::HAS_FINISH {
            raw::qmpi_on_finish(setup.raw, event!(T, finish), state);
        }
    }
    Ok(())
}

/// The constructor of [`define_tool!`](crate::define_tool). It does the SDK's lookups while this thread holds the
/// loader's lock anyway, so that `init` need not take that lock.
pub extern "C" fn construct() {
    std::sync::LazyLock::force(&raw::OPTIONAL);
}

/// The `init` of [`define_tool!`](crate::define_tool): makes a `T`, and puts it into the chain.
///
/// # Safety
/// `tool` is the instance that the core passed.
pub unsafe fn init<T: Tool>(tool: *mut raw::Tool, name: &'static str) -> c_int {
    // A panic must not unwind into the program, and `catch_unwind` would also stop C++ exceptions, which must pass.
    // Each tool's library has its own copy of this hook.
    std::panic::set_hook(Box::new(move |panic| {
        let _ = std::io::stderr().write_all(format!("qmpi: the tool `{name}` {panic}\n").as_bytes());
        std::process::abort()
    }));
    // SAFETY: the core has passed this instance to the `init` that is running.
    let setup = unsafe { Setup::from_raw(tool, name) };
    let Err(error) = install::<T>(&setup) else { return raw::SUCCESS };
    let cause = error.cause.and_then(|cause| CString::new(cause).ok());
    // SAFETY: the instance is alive, and the message is null or terminated.
    unsafe { raw::qmpi_tool_fail(tool, error.code, cause.as_ref().map_or(std::ptr::null(), |cause| cause.as_ptr())) }
}

/// Exports a [`Tool`] from a `cdylib`. Each option is `(key, default, help)`.
#[macro_export]
macro_rules! define_tool {
    ($tool:ty, name = $name:literal, $($description:tt)*) => {
        $crate::describe_tool!(constructor = $crate::construct, init = $crate::init::<$tool>, name = $name, $($description)*);
    };
}

/// [`define_tool!`] for a library that starts its tool in a way of its own. The constructor runs as the library is loaded.
/// `init` has the signature of [`init`], and runs for each instance.
#[macro_export]
macro_rules! describe_tool {
    (constructor = $constructor:expr, init = $init:expr, name = $name:literal, help = $help:literal
     $(, options = [$(($key:literal, $default:literal, $about:literal)),* $(,)?])? $(,)?) => {
        const _: () = {
            #[used]
            #[unsafe(link_section = ".init_array")]
            static CONSTRUCTOR: extern "C" fn() = $constructor;
        };

        #[unsafe(no_mangle)]
        #[allow(non_upper_case_globals)]
        pub static qmpi_tool_descriptor: $crate::raw::Descriptor = {
            unsafe extern "C-unwind" fn init_instance(tool: *mut $crate::raw::Tool) -> ::std::ffi::c_int {
                let init = $init;
                // SAFETY: only the core calls this.
                unsafe { init(tool, $name) }
            }
            const OPTIONS: &[$crate::raw::OptionSpec] = &[
                $($($crate::raw::OptionSpec {
                    key: concat!($key, "\0").as_ptr().cast(),
                    fallback: concat!($default, "\0").as_ptr().cast(),
                    help: concat!($about, "\0").as_ptr().cast(),
                },)*)?
                $crate::raw::OptionSpec { key: ::std::ptr::null(), fallback: ::std::ptr::null(), help: ::std::ptr::null() },
            ];
            $crate::raw::Descriptor {
                size: size_of::<$crate::raw::Descriptor>() as u32,
                api_version: $crate::raw::API_VERSION as u16,
                abi: $crate::raw::ABI_ANY as u16,
                name: concat!($name, "\0").as_ptr().cast(),
                init: Some(init_instance),
                options: OPTIONS.as_ptr(),
                help: concat!($help, "\0").as_ptr().cast(),
            }
        };
    };
}
