//! All of the assembly, for the System V x86-64 calling convention.
//!
//! Every MPI argument is an integer or a pointer: six come in registers and the rest on the stack. `r10`, `r11` and
//! `rax` are free on entry. Code that makes a frame describes it, so that exceptions and unwinders pass through.

mod entry;

pub use entry::*;

use crate::symbols::{FORTRAN_COUNT, Form};
use qmpi_sdk::Kind;
use std::arch::{asm, global_asm, naked_asm};
use std::cell::Cell;
use std::mem::offset_of;

pub type Code = unsafe extern "C-unwind" fn();

pub const RELOCATION_JUMP: u32 = object::elf::R_X86_64_JUMP_SLOT;
pub const RELOCATION_ADDRESS: u32 = object::elf::R_X86_64_GLOB_DAT;
pub const RELOCATION_DATA: u32 = object::elf::R_X86_64_64;
pub const PAGE: usize = 4096;
/// libunwind's local and generic `unw_step`, each with its `unw_get_reg`; and its number for the instruction pointer.
pub const UNWINDERS: [[&str; 2]; 2] = [["_ULx86_64_step", "_ULx86_64_get_reg"], ["_Ux86_64_step", "_Ux86_64_get_reg"]];
pub const UNWIND_IP: i32 = 16;

/// Thread-local state of the fast path, in the initial-exec model.
#[repr(C)]
pub struct Thread {
    /// The Fortran call that is on its way through the binding; see `fortran::Thunk`.
    pub note: Cell<u64>,
    pub note_caller: Cell<usize>,
    /// Every note that a gate has taken, or-ed together.
    pub taken: Cell<u64>,
    /// The status of the last blocking receive, if the program ignored it.
    pub ignored_status: Cell<crate::access::received::RawStatus>,
    pub wrapper: crate::adapters::pmpi::RunningCell,
    /// The application's return address, while a PMPI tool's wrapper runs whose call is not awaited.
    pub unawaited_caller: Cell<usize>,
    pub requests: crate::handles::request_pool::Pool,
}

global_asm!(
    ".pushsection .tbss.qmpi_thread,\"awT\",@nobits",
    ".globl qmpi_thread",
    ".hidden qmpi_thread",
    ".type qmpi_thread,@object",
    ".balign 16",
    "qmpi_thread: .zero {size}",
    ".size qmpi_thread, {size}",
    ".popsection",
    size = const size_of::<Thread>(),
);

#[inline(always)]
pub fn thread() -> &'static Thread {
    let address: *const Thread;
    // SAFETY: this is the ABI's sequence for an initial-exec variable. Zeros are a valid `Thread`, which is not
    // `Sync`, so the reference stays on this thread.
    unsafe {
        asm!("movq %fs:0, {0}", "addq qmpi_thread@GOTTPOFF(%rip), {0}", out(reg) address, options(att_syntax, pure, nomem, nostack));
        &*address
    }
}

/// Makes the function that this is inlined into begin a cache line, which stable Rust has no attribute for.
///
/// Each function has a section of its own, and the directive aligns that. Where it stands it pads one byte at most.
#[inline(always)]
pub fn begin_cache_line() {
    // SAFETY: there is no instruction but a possible `nop`.
    unsafe { asm!(".p2align 6, , 1", options(nomem, nostack, preserves_flags)) }
}

/// An exported name. Only objects that are not rebound yet, and function pointers, come this way.
macro_rules! stub {
    ($name:ident, $symbol:expr) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            std::arch::naked_asm!("mov r11d, {symbol}", "jmp {arrive}", symbol = const $symbol, arrive = sym $crate::arch::arrive)
        }
    };
}
pub(crate) use stub;

/// Jumps through the slot of the symbol in `r11` if the caller's page is known, or else to where `arrival` says.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn arrive() {
    naked_asm!(
        ".p2align 6",
        ".cfi_startproc",
        "movl (%rsp), %eax",
        "shrl $12, %eax",
        "movzbl %al, %eax",
        "leaq {known}(%rip), %r10",
        "movq (%r10,%rax,8), %r10",
        "xorq (%rsp), %r10",
        "shrq $12, %r10",
        "jnz 2f",
        "leaq {slots}(%rip), %r10",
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
        known = sym crate::attach::KNOWN_PAGES,
        slots = sym crate::chain::SLOTS,
        arrival = sym crate::attach::arrival,
        options(att_syntax),
    )
}

/// For each Fortran name: notes the call and its caller, and jumps on.
#[unsafe(naked)]
unsafe extern "C-unwind" fn fortran_thunks() {
    naked_asm!(
        ".p2align 6",
        ".set .Lthunk, 0",
        ".rept {count}",
        "movq qmpi_thread@GOTTPOFF(%rip), %r11",
        "movq {thunks}+16*.Lthunk(%rip), %rax",
        "movq %rax, %fs:{note}(%r11)",
        "movq (%rsp), %rax",
        "movq %rax, %fs:{note_caller}(%r11)",
        "jmp *{thunks}+16*.Lthunk+8(%rip)",
        ".p2align 6",
        ".set .Lthunk, .Lthunk+1",
        ".endr",
        count = const FORTRAN_COUNT,
        note = const offset_of!(Thread, note),
        note_caller = const offset_of!(Thread, note_caller),
        thunks = sym crate::fortran::THUNKS,
        options(att_syntax),
    )
}

pub fn fortran_thunk(index: usize) -> usize {
    fortran_thunks as Code as usize + 64 * index
}

/// For each form: puts the form above the 32-bit tool id of a draft tool's call, and jumps to `draft::next`.
#[unsafe(naked)]
unsafe extern "C-unwind" fn draft_thunks() {
    naked_asm!(
        ".p2align 5",
        ".set .Lform, 0",
        ".rept {count}",
        "movl %esi, %esi",
        "movabsq $(.Lform << 32), %r11",
        "orq %r11, %rsi",
        "jmp {next}",
        ".p2align 5",
        ".set .Lform, .Lform+1",
        ".endr",
        count = const Form::COUNT,
        next = sym crate::adapters::draft::next,
        options(att_syntax),
    )
}

pub fn draft_thunk(form: Form) -> usize {
    draft_thunks as Code as usize + 32 * form.0
}

/// A tool's `dlsym`. What we do not answer goes on by a jump, because `RTLD_NEXT` depends on the return address.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn tool_dlsym() {
    naked_asm!(
        ".cfi_startproc",
        ".irp register,rdi,rsi,rsi",
        "pushq %\\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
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
        answer = sym crate::adapters::pmpi::answer_dlsym,
        dlsym = sym libc::dlsym,
        options(att_syntax),
    )
}

/// See `loader::holding`.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn qmpi_hold_loader_() {
    naked_asm!(".type qmpi_hold_loader_, @gnu_indirect_function", "jmp {work}", work = sym crate::loader::do_held_work)
}

/// The start-up code that compilers put into an object calls this, if it exists, after the object is relocated and
/// before its constructors run.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __gmon_start__() {
    naked_asm!("mov rdi, [rsp]", "jmp {next}", next = sym crate::attach::before_constructors)
}

/// What a function returns, whichever of the two registers it uses.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Returned {
    pub word: u64,
    pub real: f64,
}

impl Returned {
    pub fn bits(self, kind: Kind) -> u64 {
        match kind {
            Kind::Real => self.real.to_bits(),
            _ => extend(kind, false, self.word),
        }
    }

    pub fn from_bits(word: u64) -> Returned {
        Returned { word, real: f64::from_bits(word) }
    }
}

/// An argument that the callee may or may not take.
pub type Word = std::mem::MaybeUninit<u64>;

/// Calls `target` with `count` words, of which there are at most 20. A callee ignores any that it does not take.
///
/// # Safety
/// `target` is a function that takes these words and returns `R`.
#[inline(always)]
#[rustfmt::skip]
pub unsafe fn invoke<R>(target: usize, words: *const u64, count: usize) -> R {
    type W = Word;
    // SAFETY: the caller's promise.
    unsafe {
        let w = |i: usize| if i < count { words.cast::<W>().add(i).read() } else { W::uninit() };
        if count <= 6 {
            std::mem::transmute::<usize, unsafe extern "C-unwind" fn(W, W, W, W, W, W) -> R>(target)(w(0), w(1), w(2), w(3), w(4), w(5))
        } else {
            type Wide<R> = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> R;
            std::mem::transmute::<usize, Wide<R>>(target)(
                w(0), w(1), w(2), w(3), w(4), w(5), w(6), w(7), w(8), w(9),
                w(10), w(11), w(12), w(13), w(14), w(15), w(16), w(17), w(18), w(19),
            )
        }
    }
}

/// Calls a variadic function with six integer words and eight vector words.
///
/// # Safety
/// `target` takes what `words`, 14 of them, hold.
pub unsafe fn invoke_variadic(target: usize, words: *const u64) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        let (w, v) = (|i: usize| *words.add(i), |i: usize| f64::from_bits(*words.add(6 + i)));
        let target = std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, ...) -> i32>(target);
        target(w(0), w(1), w(2), w(3), w(4), w(5), v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7))
    }
}

/// The words that a caller left on the stack, after its six register arguments. Those past its last are garbage.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct StackWords(pub [u64; 14]);
