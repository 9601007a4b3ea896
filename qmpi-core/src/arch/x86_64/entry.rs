//! The entries, which turn a call's registers into a `qmpi_call`. The assembler makes one for each form and caller.

use super::invoke::REGISTER_WORDS;
use crate::arch::dispatch::Dispatch;
use crate::arch::packing::{Extension, by_value, is_serviced_helper};
use crate::arch::thread::{ThreadBlock, WrapperCell};
use crate::arch::{Caller, DISPATCH, Progress, Upcalls};
use qmpi_model::{Function, Kind};
use qmpi_sdk::raw;
use std::arch::naked_asm;
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

/// How far into its code an entry is entered. Once handles are known to fill their words, that is after the code that
/// cuts them.
pub fn entry_offset(function: Function) -> usize {
    let handles_fill_words = DISPATCH.known_handle_mask.load(Relaxed) == u64::MAX;
    padding(function) + if handles_fill_words { prefix(function) } else { 0 }
}

/// An entry begins with an `and` of 7 bytes for each handle in a register.
const fn prefix(function: Function) -> usize {
    7 * (by_value(function, Extension::Handle) % (1 << REGISTER_WORDS)).count_ones() as usize
}

/// The bytes before an entry that make the code after its prefix begin a cache line.
const fn padding(function: Function) -> usize {
    prefix(function).wrapping_neg() % 64
}

macro_rules! push {
    ($operand:expr) => {
        concat!("pushq ", $operand, "\n.cfi_adjust_cfa_offset 8")
    };
}

macro_rules! grow {
    ($bytes:literal) => {
        concat!("subq $", $bytes, ", %rsp\n.cfi_adjust_cfa_offset ", $bytes)
    };
}

/// Pushes argument `$i`, extended if it is a 32-bit integer.
#[rustfmt::skip]
macro_rules! pack {
    ($i:literal, $wide:literal, $narrow:literal $(, $load:expr)?) => { concat!(
        ".if {count} > ", $i, "\n",
        $($load, "\n",)?
        ".if ({integers} >> ", $i, ") & 1\n movslq %", $narrow, ", %", $wide, "\n.endif\n",
        push!(concat!("%", $wide)), "\n.endif",
    ) };
}

/// Jumps to `4f` unless argument `$i` is that of the call in `rax`.
#[rustfmt::skip]
macro_rules! compare {
    ($i:literal, $wide:literal, $narrow:literal $(, $load:expr)?) => { concat!(
        ".if {count} > ", $i, "\n",
        $($load, "\n",)?
        ".if ({integers} >> ", $i, ") & 1\n cmpl %", $narrow, ", {args}+8*", $i, "(%rax)\n",
        ".else\n cmpq %", $wide, ", {args}+8*", $i, "(%rax)\n.endif\n",
        "jne 4f\n",
        ".endif",
    ) };
}

/// Cuts argument `$i` to the width of a handle, if it is one.
#[rustfmt::skip]
macro_rules! cut {
    ($i:literal, $register:literal) => {
        concat!(".if ({handles} >> ", $i, ") & 1\n andq {dispatch}+{mask}(%rip), %", $register, "\n.endif")
    };
}

/// Packs a call on the stack and hands it to the first link, or to `call_from_tool`.
///
/// Two kinds of a tool's call are not packed. One that no wrapper and no service waits for goes straight to MPI. One that
/// is word for word the call that the running wrapper got lets that call go on down the chain.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry<U: Upcalls, const FUNCTION: u16, const LARGE: bool, const CALLER: u8>() {
    naked_asm!(
        ".p2align 6",
        ".cfi_startproc",
        ".fill {padding}, 1, 0xcc",
        cut!(0, "rdi"),
        cut!(1, "rsi"),
        cut!(2, "rdx"),
        cut!(3, "rcx"),
        cut!(4, "r8"),
        cut!(5, "r9"),
        ".if {tool}",
        "movq qmpi_thread@GOTTPOFF(%rip), %r11",
        "cmpq $0, %fs:{wrapper}(%r11)",
        "jne 3f",
        "movq {dispatch}+{unserviced}+16*{function}+8*{large}(%rip), %r10",
        "testq %r10, %r10",
        "jz 4f",
        "jmp *%r10",
        "3:",
        ".if !{value} && !{variadic}",
        "movq %fs:{wrapper}+{running_call}(%r11), %rax",
        "cmpq ${passed_on}, %fs:{wrapper}+{progress}(%r11)",
        "je 4f",
        "cmpw ${function}, (%rax)",
        "jne 4f",
        "cmpb ${large}, {is_large}(%rax)",
        "jne 4f",
        compare!(0, "rdi", "edi"),
        compare!(1, "rsi", "esi"),
        compare!(2, "rdx", "edx"),
        compare!(3, "rcx", "ecx"),
        compare!(4, "r8", "r8d"),
        compare!(5, "r9", "r9d"),
        ".irp i,6,7,8,9,10,11,12,13",
        compare!("\\i", "r10", "r10d", concat!("movq 8*(\\i-5)(%rsp), %r10\n", cut!("\\i", "r10"))),
        ".endr",
        "movq %fs:{wrapper}(%r11), %r10",
        "movq $0, %fs:{wrapper}(%r11)",
        ".irp register,r10,rax,r11",
        "pushq %\\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "movq {next}(%r10), %rdi",
        "movq %rax, %rsi",
        "call *(%rdi)",
        ".irp register,r11,rsi,r10",
        "popq %\\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "movq %r10, %fs:{wrapper}(%r11)",
        "movq %rsi, %fs:{wrapper}+{running_call}(%r11)",
        "movq ${passed_on}, %fs:{wrapper}+{progress}(%r11)",
        "ret",
        ".endif",
        "4:",
        ".endif",
        ".if {gate}",
        "movq qmpi_thread@GOTTPOFF(%rip), %r11",
        "movq %fs:{note}(%r11), %r10",
        "cmpw ${function}+1, %r10w",
        "jne 2f",
        ".endif",
        // Pushes are short enough to keep a common entry within one cache line.
        grow!("{frame}-{args}-8*{count}"),
        ".irp i,13,12,11,10,9,8,7,6",
        pack!("\\i", "rax", "eax", concat!("movq {frame}-{args}-48(%rsp), %rax\n", cut!("\\i", "rax"))),
        ".endr",
        pack!(5, "r9", "r9d"),
        pack!(4, "r8", "r8d"),
        pack!(3, "rcx", "ecx"),
        pack!(2, "rdx", "edx"),
        pack!(1, "rsi", "esi"),
        pack!(0, "rdi", "edi"),
        grow!("{args}-16"),
        ".if {gate}", // the caller, and then the header
        "movq $0, %fs:{note}(%r11)",
        "orq %r10, %fs:{taken}(%r11)",
        "leal ({large}<<24)-1(%r10), %eax",
        push!("%fs:{note_caller}(%r11)"),
        push!("%rax"),
        ".else",
        push!("{frame}-16(%rsp)"),
        push!("${function}+({large}<<24)"),
        ".endif",
        ".if {variadic}", // MPI_Pcontrol: the slots after the six integers hold the eight vector registers
        ".irp n,0,1,2,3,4,5,6,7",
        "movq %xmm\\n, {args}+48+8*\\n(%rsp)",
        ".endr",
        ".if {gate}",
        "movq $0, {args}+8(%rsp)",
        ".endif",
        ".endif",
        ".if {value}",
        "movq $0, {result}(%rsp)",
        ".endif",
        ".if {tool}",
        "movq %rsp, %rdi",
        "call {from_tool}",
        ".else",
        "movq {dispatch}+{heads}+8*{function}(%rip), %rdi",
        "movq %rsp, %rsi",
        "call *(%rdi)",
        ".endif",
        ".if {value}",
        "movq {result}(%rsp), %rax",
        "movq %rax, %xmm0",
        ".endif",
        "addq ${frame}, %rsp",
        ".cfi_adjust_cfa_offset -{frame}",
        "ret",
        ".if {gate}",
        "2:",
        ".if {serviced_helper}",
        "jmp {as_tool}+{padding}",
        ".else",
        "jmp *{dispatch}+{real}+16*{function}+8*{large}(%rip)",
        ".endif",
        ".endif",
        ".cfi_endproc",
        function = const FUNCTION,
        padding = const padding(Function(FUNCTION)),
        large = const LARGE as u8,
        gate = const (CALLER == Caller::Binding as u8) as u8,
        tool = const (CALLER == Caller::Tool as u8) as u8,
        variadic = const (FUNCTION == Function::PCONTROL.0) as u8,
        value = const !matches!(Function(FUNCTION).returns(), Kind::Error) as u8,
        count = const if FUNCTION == Function::PCONTROL.0 { REGISTER_WORDS } else { Function(FUNCTION).parameters().len() },
        integers = const by_value(Function(FUNCTION), Extension::Integer { large: LARGE }),
        handles = const by_value(Function(FUNCTION), Extension::Handle),
        frame = const size_of::<raw::Call>() + 8,
        result = const offset_of!(raw::Call, result),
        args = const offset_of!(raw::Call, args),
        note = const offset_of!(ThreadBlock, fortran_note),
        note_caller = const offset_of!(ThreadBlock, fortran_caller),
        taken = const offset_of!(ThreadBlock, taken_notes),
        wrapper = const offset_of!(ThreadBlock, wrapper.link),
        running_call = const offset_of!(WrapperCell, call),
        progress = const offset_of!(WrapperCell, progress),
        passed_on = const Progress::PassedOn as u8,
        is_large = const offset_of!(raw::Call, large),
        next = const offset_of!(raw::Link, next),
        dispatch = sym DISPATCH,
        mask = const offset_of!(Dispatch, handle_mask),
        unserviced = const offset_of!(Dispatch, unserviced),
        heads = const offset_of!(Dispatch, heads),
        real = const offset_of!(Dispatch, real),
        from_tool = sym U::call_from_tool,
        serviced_helper = const is_serviced_helper(Function(FUNCTION)) as u8,
        as_tool = sym entry::<U, FUNCTION, LARGE, { Caller::Tool as u8 }>,
        options(att_syntax),
    )
}
