//! The small pieces of code that stand where a function is expected: exported stubs, and thunks.

use crate::arch::dispatch::{Dispatch, FortranThunk, PAGE_BITS};
use crate::arch::thread::ThreadBlock;
use crate::arch::{Arguments, Code, DISPATCH, Returned, Upcalls};
use crate::names::{Form, FortranName};
use std::arch::{asm, naked_asm};
use std::mem::offset_of;

/// Makes the function that this is inlined into begin a cache line, which stable Rust has no attribute for.
///
/// Each function has a section of its own, and the directive aligns that. Where it stands it pads nothing.
#[inline(always)]
pub fn begin_cache_line() {
    // SAFETY: there is no instruction.
    unsafe { asm!(".p2align 6, , 1", options(nomem, nostack, preserves_flags)) }
}

/// Exports an MPI name. Only objects that are not rebound yet, and function pointers, come this way.
macro_rules! export_stub {
    ($name:ident, $symbol:expr, $upcalls:ty) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            std::arch::naked_asm!(
                "bti c",
                "mov w15, #{symbol}",
                "b {arrive}",
                symbol = const $symbol.index(),
                arrive = sym $crate::arch::arrive::<$upcalls>,
            )
        }
    };
}
pub(crate) use export_stub;

/// Exports an indirect function: whenever the loader finds the name, it runs the resolver.
macro_rules! export_indirect_function {
    ($(#[$attribute:meta])* $name:ident, $resolver:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                concat!(".type ", stringify!($name), ", @gnu_indirect_function"),
                "bti c",
                "b {resolver}",
                resolver = sym $resolver,
            )
        }
    };
}
pub(crate) use export_indirect_function;

/// Exports a function without parameters, which hands its return address to `$target`.
macro_rules! export_with_return_address {
    ($(#[$attribute:meta])* $name:ident, $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("bti c", "mov x0, x30", "b {target}", target = sym $target)
        }
    };
}
pub(crate) use export_with_return_address;

/// Exports a function of two parameters, which hands them to `$target` with a [`FrameRecord`](crate::arch::FrameRecord).
macro_rules! export_with_frame_record {
    ($name:ident, $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "bti c",
                "stp x29, x19, [sp, #-32]!",
                ".cfi_adjust_cfa_offset 32",
                "str x30, [sp, #24]",
                ".cfi_offset x30, -8",
                "mov x2, sp",
                "bl {target}",
                "ldr x30, [sp, #24]",
                "add sp, sp, #32",
                ".cfi_adjust_cfa_offset -32",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}
pub(crate) use export_with_frame_record;

/// Jumps through the slot of the symbol in `x15` if the caller's page is known, or else to where `arrival` says.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn arrive<U: Upcalls>() {
    naked_asm!(
        ".p2align 6",
        ".cfi_startproc",
        "bti c",
        "ubfx x9, x30, #{page_bits}, #8",
        address!("{dispatch}+{known_pages}"),
        "add x14, x14, x9, lsl #3",
        "ldar x10, [x14]",
        "eor x10, x10, x30",
        "lsr x10, x10, #{page_bits}",
        "cbnz x10, 2f",
        address!("{dispatch}+{slots}"),
        "add x14, x14, x15, lsl #3",
        "ldar x16, [x14]",
        "cbz x16, 2f",
        "br x16",
        "2:",
        open_frame!("208", "192"),
        eight!("stp", "x", "8", "sp", "0"),
        eight!("stp", "q", "16", "sp", "64"),
        "mov x0, x15",
        "mov x1, x30",
        "bl {arrival}",
        "mov x16, x0",
        eight!("ldp", "x", "8", "sp", "0"),
        eight!("ldp", "q", "16", "sp", "64"),
        close_frame!("208", "192"),
        "br x16",
        ".cfi_endproc",
        dispatch = sym DISPATCH,
        known_pages = const offset_of!(Dispatch, known_pages),
        slots = const offset_of!(Dispatch, slots),
        page_bits = const PAGE_BITS,
        arrival = sym U::arrival,
    )
}

pub const FORTRAN_THUNK_BYTES: usize = 64;

const _: () = assert!(offset_of!(ThreadBlock, fortran_caller) == offset_of!(ThreadBlock, fortran_note) + 8);

/// For each Fortran name: notes the call and its caller in the thread block, and jumps on.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn fortran_thunks() {
    naked_asm!(
        ".balign {bytes}",
        ".set .Lthunk, 0",
        ".rept {count}",
        "bti c",
        address!("{dispatch}+{thunk_target}+{stride}*.Lthunk"),
        load_published!("x16"),
        "ldur x9, [x14, #{thunk_note}-{thunk_target}]",
        find_thread_block!(),
        "stp x9, x30, [x11, #{note}]",
        "br x16",
        ".balign {bytes}",
        ".set .Lthunk, .Lthunk+1",
        ".endr",
        bytes = const FORTRAN_THUNK_BYTES,
        count = const FortranName::COUNT,
        note = const offset_of!(ThreadBlock, fortran_note),
        dispatch = sym DISPATCH,
        thunk_note = const offset_of!(Dispatch, fortran_thunks) + offset_of!(FortranThunk, note),
        thunk_target = const offset_of!(Dispatch, fortran_thunks) + offset_of!(FortranThunk, target),
        stride = const size_of::<FortranThunk>(),
    )
}

/// A function's body that stores the eight argument registers right below the arguments on the stack, so that all lie
/// in one row. It calls `$target` with that row and with `x15`, and returns the result in both `x0` and `d0`.
macro_rules! with_arguments_in_a_row {
    ($target:path) => {
        naked_asm!(
            ".cfi_startproc",
            "bti c",
            open_frame!("80", "0"),
            eight!("stp", "x", "8", "sp", "16"),
            "add x0, sp, #16",
            "mov x1, x15",
            "bl {target}",
            "fmov d0, x1",
            close_frame!("80", "0"),
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}

/// The address of a function that takes any Fortran routine's arguments, and hands them to `watch_fortran_call`.
pub fn fortran_watcher<U: Upcalls>() -> usize {
    unsafe extern "C-unwind" fn watch<U: Upcalls>(arguments: *const Arguments) -> Returned {
        // SAFETY: only a Fortran thunk jumps to the watcher, with the program's arguments untouched. They are copied,
        // because the words past the last are the caller's own, which the routine may change.
        unsafe { U::watch_fortran_call(&arguments.read()) }
    }
    #[unsafe(naked)]
    unsafe extern "C-unwind" fn watcher<U: Upcalls>() {
        with_arguments_in_a_row!(watch::<U>)
    }
    watcher::<U> as Code as usize
}

const DRAFT_THUNK_BYTES: usize = 16;

/// For each form: puts the form's index into `x15`, and jumps on.
#[unsafe(naked)]
unsafe extern "C-unwind" fn draft_thunks<U: Upcalls>() {
    naked_asm!(
        ".balign {bytes}",
        ".set .Lform, 0",
        ".rept {count}",
        "bti c",
        "movz w15, #.Lform",
        "b {next}",
        ".balign {bytes}",
        ".set .Lform, .Lform+1",
        ".endr",
        bytes = const DRAFT_THUNK_BYTES,
        count = const Form::COUNT,
        next = sym after_draft_thunk::<U>,
    )
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn after_draft_thunk<U: Upcalls>() {
    with_arguments_in_a_row!(continue_draft_call::<U>)
}

unsafe extern "C-unwind" fn continue_draft_call<U: Upcalls>(arguments: *const Arguments, form: usize) -> Returned {
    let form = Form::at(form).expect("only the thunks of existing forms are handed out");
    // SAFETY: the tool has called this form's thunk, with a context, its 32-bit id and the form's arguments.
    unsafe {
        let mut arguments = arguments.read();
        arguments[1] &= u64::from(u32::MAX);
        U::continue_draft_call(form, &arguments)
    }
}

/// The address of a function that takes a draft tool's call to this form, and hands it to `continue_draft_call`.
pub fn draft_thunk<U: Upcalls>(form: Form) -> usize {
    draft_thunks::<U> as Code as usize + DRAFT_THUNK_BYTES * form.index()
}

/// Stands for `dlsym` in a tool, or else in the application. What we do not answer goes on by a jump, because
/// `RTLD_NEXT` depends on the return address.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn hooked_dlsym<U: Upcalls, const IS_TOOLS: bool>() {
    naked_asm!(
        ".cfi_startproc",
        "bti c",
        open_frame!("32", "16"),
        "stp x0, x1, [sp]",
        "mov w2, #{is_tools}",
        "bl {answer}",
        "mov x9, x0",
        "ldp x0, x1, [sp]",
        close_frame!("32", "16"),
        "cbnz x9, 2f",
        "adrp x16, :got:{dlsym}",
        "ldr x16, [x16, :got_lo12:{dlsym}]",
        "br x16",
        "2: mov x0, x9",
        "ret",
        ".cfi_endproc",
        is_tools = const IS_TOOLS as u8,
        answer = sym U::answer_dlsym,
        dlsym = sym libc::dlsym,
    )
}
