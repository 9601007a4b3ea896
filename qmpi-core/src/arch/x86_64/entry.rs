//! The entries, which turn a call's registers into a `qmpi_call`. The assembler makes one for each form and caller.

use super::Thread;
use crate::adapters::pmpi::{Progress, Running};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Function, Kind, raw};
use std::arch::naked_asm;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The bits of a handle argument that count: the upper half of a 32-bit argument is garbage.
pub static HANDLE_MASK: AtomicU64 = AtomicU64::new(u64::MAX);

pub const FROM_PROGRAM: u8 = 0;
/// A gate: a Fortran binding's call enters the chain if it is the noted one, and else goes straight to MPI.
pub const FROM_BINDING: u8 = 1;
pub const FROM_TOOL: u8 = 2;

/// One bit for each argument passed as a 32-bit integer, or as a handle whose width depends on the MPI.
const fn extended(function: Function, large: bool, handles: bool) -> u32 {
    let (parameters, mut bits, mut i) = (function.parameters(), 0, 0);
    while i < parameters.len() {
        let kind = parameters[i].kind;
        let wanted = if handles { kind.is_handle() && !matches!(kind, Kind::File) } else { kind.is_narrow(large) };
        bits |= ((wanted && matches!(parameters[i].shape, Shape::Value)) as u32) << i;
        i += 1;
    }
    bits
}

/// Whether handles fill their words, as all but MPICH's do. Before MPI is found, that is not known.
pub static WIDE_HANDLES: AtomicBool = AtomicBool::new(false);

/// An entry begins with an `and` of 7 bytes for each handle in a register. The rest begins a cache line.
const fn prefix(function: Function, large: bool) -> usize {
    7 * (extended(function, large, true) & 0x3f).count_ones() as usize
}

const fn padding(function: Function, large: bool) -> usize {
    prefix(function, large).wrapping_neg() % 64
}

/// How far from its symbol one of a form's entries begins. Wide handles skip the prefix.
pub fn entry_offset(function: Function, large: bool) -> usize {
    padding(function, large) + if WIDE_HANDLES.load(Relaxed) { prefix(function, large) } else { 0 }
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

const _: () = assert!(offset_of!(raw::Call, caller) == 8 && prefix(Function::TYPE_FREE, false) == 0);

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
macro_rules! cut {
    ($i:literal, $register:literal) => {
        concat!(".if ({handles} >> ", $i, ") & 1\n andq {mask}(%rip), %", $register, "\n.endif")
    };
}

/// Packs a call on the stack and hands it to the first link, or to `adapters::from_tool`.
///
/// Two kinds of a tool's call are not packed. One that no wrapper and no service waits for goes straight to MPI. One that
/// is word for word the call that the running wrapper got lets that call go on, as `pmpi::go_on` would.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn entry<const FUNCTION: u16, const LARGE: bool, const FROM: u8>() {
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
        "movq {unserviced}+16*{function}+8*{large}(%rip), %r10",
        "testq %r10, %r10",
        "jz 4f",
        "jmp *%r10",
        "3:",
        ".if !{value} && !{variadic}",
        "movq %fs:{wrapper}+{running_call}(%r11), %rax",
        "cmpq ${continued}, %fs:{wrapper}+{progress}(%r11)",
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
        "movq ${continued}, %fs:{wrapper}+{progress}(%r11)",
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
        "movq {heads}+8*{function}(%rip), %rdi",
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
        // A binding makes a datatype for an array section. A tool's attributes must end with it.
        ".if {function} == {type_free}",
        "jmp {free_as_tool}",
        ".else",
        "jmp *{real}+16*{function}+8*{large}(%rip)",
        ".endif",
        ".endif",
        ".cfi_endproc",
        function = const FUNCTION,
        padding = const padding(Function(FUNCTION), LARGE),
        large = const LARGE as u8,
        gate = const (FROM == FROM_BINDING) as u8,
        tool = const (FROM == FROM_TOOL) as u8,
        variadic = const (FUNCTION == Function::PCONTROL.0) as u8,
        value = const !matches!(Function(FUNCTION).returns(), Kind::Error) as u8,
        count = const if FUNCTION == Function::PCONTROL.0 { 6 } else { Function(FUNCTION).parameters().len() },
        integers = const extended(Function(FUNCTION), LARGE, false),
        handles = const extended(Function(FUNCTION), LARGE, true),
        frame = const size_of::<raw::Call>() + 8,
        result = const offset_of!(raw::Call, result),
        args = const offset_of!(raw::Call, args),
        note = const offset_of!(Thread, note),
        note_caller = const offset_of!(Thread, note_caller),
        taken = const offset_of!(Thread, taken),
        wrapper = const offset_of!(Thread, wrapper),
        running_call = const offset_of!(Running, call),
        progress = const offset_of!(Running, progress),
        continued = const Progress::Continued as u8,
        is_large = const offset_of!(raw::Call, large),
        next = const offset_of!(raw::Link, next),
        mask = sym HANDLE_MASK,
        unserviced = sym crate::chain::UNSERVICED,
        heads = sym crate::chain::HEADS,
        real = sym crate::mpi::REAL,
        from_tool = sym crate::adapters::from_tool,
        type_free = const Function::TYPE_FREE.0,
        free_as_tool = sym entry::<{ Function::TYPE_FREE.0 }, false, FROM_TOOL>,
        options(att_syntax),
    )
}

/// What `entry` does to an argument passed by value.
pub fn extend(kind: Kind, large: bool, word: u64) -> u64 {
    match kind {
        _ if kind.is_narrow(large) => word as i32 as u64,
        _ if kind.is_handle() && kind != Kind::File => word & HANDLE_MASK.load(Relaxed),
        _ => word,
    }
}
