//! The small pieces of code that stand where a function is expected: exported stubs, and thunks.

use super::invoke::StackWords;
use crate::arch::dispatch::{Dispatch, FortranThunk, PAGE_BITS};
use crate::arch::thread::ThreadBlock;
use crate::arch::{Code, DISPATCH, Returned, Upcalls};
use crate::names::{Form, FortranName};
use std::arch::{asm, naked_asm};
use std::mem::offset_of;

/// Makes the function that this is inlined into begin a cache line, which stable Rust has no attribute for.
///
/// Each function has a section of its own, and the directive aligns that. Where it stands it pads one byte at most.
#[inline(always)]
pub fn begin_cache_line() {
    // SAFETY: there is no instruction but a possible `nop`.
    unsafe { asm!(".p2align 6, , 1", options(nomem, nostack, preserves_flags)) }
}

/// Exports an MPI name. Only objects that are not rebound yet, and function pointers, come this way.
macro_rules! export_stub {
    ($name:ident, $symbol:expr, $upcalls:ty) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            std::arch::naked_asm!(
                "mov r11d, {symbol}",
                "jmp {arrive}",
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
                "jmp {resolver}",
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
            std::arch::naked_asm!("mov rdi, [rsp]", "jmp {target}", target = sym $target)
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
                "sub rsp, 24",
                ".cfi_adjust_cfa_offset 24",
                "mov [rsp], rbp",
                "mov [rsp + 8], rbx",
                "mov rdx, rsp",
                "call {target}",
                "add rsp, 24",
                ".cfi_adjust_cfa_offset -24",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}
pub(crate) use export_with_frame_record;

/// Jumps through the slot of the symbol in `r11` if the caller's page is known, or else to where `arrival` says.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn arrive<U: Upcalls>() {
    naked_asm!(
        ".p2align 6",
        ".cfi_startproc",
        "movl (%rsp), %eax",
        "shrl ${page_bits}, %eax",
        "movzbl %al, %eax",
        "leaq {dispatch}+{known_pages}(%rip), %r10",
        "movq (%r10,%rax,8), %r10",
        "xorq (%rsp), %r10",
        "shrq ${page_bits}, %r10",
        "jnz 2f",
        "leaq {dispatch}+{slots}(%rip), %r10",
        "movq (%r10,%r11,8), %r10",
        "testq %r10, %r10",
        "jz 2f",
        "3: movl $8, %eax", // for MPI_Pcontrol: an upper bound on the vector registers in use
        "jmp *%r10",
        "2:",
        ".irp register,rdi,rsi,rdx,rcx,r8,r9",
        "pushq %\\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "subq $136, %rsp",
        ".cfi_adjust_cfa_offset 136",
        ".irp n,0,1,2,3,4,5,6,7",
        "movups %xmm\\n, 16*\\n(%rsp)",
        ".endr",
        "movq %r11, %rdi",
        "movq 184(%rsp), %rsi",
        "call {arrival}",
        "movq %rax, %r10",
        ".irp n,0,1,2,3,4,5,6,7",
        "movups 16*\\n(%rsp), %xmm\\n",
        ".endr",
        "addq $136, %rsp",
        ".cfi_adjust_cfa_offset -136",
        ".irp register,r9,r8,rcx,rdx,rsi,rdi",
        "popq %\\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp 3b",
        ".cfi_endproc",
        dispatch = sym DISPATCH,
        known_pages = const offset_of!(Dispatch, known_pages),
        slots = const offset_of!(Dispatch, slots),
        page_bits = const PAGE_BITS,
        arrival = sym U::arrival,
        options(att_syntax),
    )
}

pub const FORTRAN_THUNK_BYTES: usize = 64;

/// For each Fortran name: notes the call and its caller in the thread block, and jumps on.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn fortran_thunks() {
    naked_asm!(
        ".balign {bytes}",
        ".set .Lthunk, 0",
        ".rept {count}",
        "movq qmpi_thread@GOTTPOFF(%rip), %r11",
        "movq {dispatch}+{thunk_note}+{stride}*.Lthunk(%rip), %rax",
        "movq %rax, %fs:{note}(%r11)",
        "movq (%rsp), %rax",
        "movq %rax, %fs:{note_caller}(%r11)",
        "jmp *{dispatch}+{thunk_target}+{stride}*.Lthunk(%rip)",
        ".balign {bytes}",
        ".set .Lthunk, .Lthunk+1",
        ".endr",
        bytes = const FORTRAN_THUNK_BYTES,
        count = const FortranName::COUNT,
        note = const offset_of!(ThreadBlock, fortran_note),
        note_caller = const offset_of!(ThreadBlock, fortran_caller),
        dispatch = sym DISPATCH,
        thunk_note = const offset_of!(Dispatch, fortran_thunks) + offset_of!(FortranThunk, note),
        thunk_target = const offset_of!(Dispatch, fortran_thunks) + offset_of!(FortranThunk, target),
        stride = const size_of::<FortranThunk>(),
        options(att_syntax),
    )
}

/// The address of a function that takes any Fortran routine's arguments, and hands them to `watch_fortran_call`.
pub fn fortran_watcher<U: Upcalls>() -> usize {
    unsafe extern "C-unwind" fn watcher<U: Upcalls>(
        a: u64,
        b: u64,
        c: u64,
        d: u64,
        e: u64,
        f: u64,
        stack: StackWords,
    ) -> Returned {
        // SAFETY: only a Fortran thunk jumps here, with the program's arguments untouched.
        unsafe { U::watch_fortran_call(&stack.after([a, b, c, d, e, f])) }
    }
    watcher::<U> as *const () as usize
}

const DRAFT_THUNK_BYTES: usize = 32;

/// For each form: puts the form's index above the 32-bit tool id of a draft tool's call, and jumps on.
#[unsafe(naked)]
unsafe extern "C-unwind" fn draft_thunks<U: Upcalls>() {
    naked_asm!(
        ".balign {bytes}",
        ".set .Lform, 0",
        ".rept {count}",
        "movl %esi, %esi",
        "movabsq $(.Lform << 32), %r11",
        "orq %r11, %rsi",
        "jmp {next}",
        ".balign {bytes}",
        ".set .Lform, .Lform+1",
        ".endr",
        bytes = const DRAFT_THUNK_BYTES,
        count = const Form::COUNT,
        next = sym after_draft_thunk::<U>,
        options(att_syntax),
    )
}

unsafe extern "C-unwind" fn after_draft_thunk<U: Upcalls>(
    context: u64,
    form_and_id: u64,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    stack: StackWords,
) -> Returned {
    let form = Form::at((form_and_id >> 32) as usize).expect("only the thunks of existing forms are handed out");
    let id = u64::from(form_and_id as u32);
    // SAFETY: the tool has called this form's thunk, with a context, its id and the form's arguments.
    unsafe { U::continue_draft_call(form, &stack.after([context, id, a, b, c, d])) }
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
        ".irp register,rdi,rsi,rsi",
        "pushq %\\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "movl ${is_tools}, %edx",
        "call {answer}",
        ".irp register,rsi,rsi,rdi",
        "popq %\\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "testq %rax, %rax",
        "jnz 2f",
        "jmp *{dlsym}@GOTPCREL(%rip)",
        "2: ret",
        ".cfi_endproc",
        is_tools = const IS_TOOLS as u8,
        answer = sym U::answer_dlsym,
        dlsym = sym libc::dlsym,
        options(att_syntax),
    )
}
