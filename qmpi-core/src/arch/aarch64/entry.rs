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

/// How far into its code an entry is entered.
pub fn entry_offset(_: Function) -> usize {
    0
}

/// Loads the mask for handles into `x9`, if the function takes a handle.
macro_rules! load_mask {
    () => {
        ".if {handles}\nadrp x9, {dispatch}+{mask}\nldr x9, [x9, :lo12:{dispatch}+{mask}]\n.endif"
    };
}

/// Does `$action` for each argument `\i`, which is then in the register numbered `\r`, extended or cut to its word.
/// The arguments that are on the stack begin at this offset, and pass through `x15`.
#[rustfmt::skip]
macro_rules! for_each_argument {
    ($stack:literal, $action:literal) => { concat!(
        ".irp i,0,1,2,3,4,5,6,7\n",
        ".if {count} > \\i\n",
        for_each_argument!(@in "\\i", $action),
        ".endif\n",
        ".endr\n",
        ".irp i,8,9,10,11,12,13\n",
        ".if {count} > \\i\n",
        "ldr x15, [sp, #", $stack, "+8*(\\i-8)]\n",
        for_each_argument!(@in "15", $action),
        ".endif\n",
        ".endr",
    ) };
    (@in $register:literal, $action:literal) => { concat!(
        ".irp r,", $register, "\n",
        ".if ({integers} >> \\i) & 1\n sxtw x\\r, w\\r\n.endif\n",
        ".if ({handles} >> \\i) & 1\n and x\\r, x\\r, x9\n.endif\n",
        $action, "\n",
        ".endr\n",
    ) };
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
        "bti c",
        ".if {tool}",
        find_thread_block!(),
        "ldr x12, [x11, #{wrapper}]",
        "cbnz x12, 3f",
        address!("{dispatch}+{unserviced}+16*{function}+8*{large}"),
        "ldar x16, [x14]",
        "cbz x16, 4f",
        "br x16",
        "3:",
        ".if !{value} && !{variadic}",
        "ldr x13, [x11, #{wrapper}+{running_call}]",
        "ldr x14, [x11, #{wrapper}+{progress}]",
        "cmp x14, #{passed_on}",
        "b.eq 4f",
        "ldrh w14, [x13]",
        "cmp w14, #{function}",
        "b.ne 4f",
        "ldrb w14, [x13, #{is_large}]",
        "cmp w14, #{large}",
        "b.ne 4f",
        load_mask!(),
        for_each_argument!("0", "ldr x14, [x13, #{args}+8*\\i]\ncmp x14, x\\r\nb.ne 4f"),
        "str xzr, [x11, #{wrapper}]",
        open_frame!("48", "32"),
        "stp x11, x12, [sp]",
        "str x13, [sp, #16]",
        "ldr x0, [x12, #{next}]",
        "mov x1, x13",
        "ldr x16, [x0]",
        "blr x16",
        "ldp x11, x12, [sp]",
        "ldr x13, [sp, #16]",
        "mov x14, #{passed_on}",
        "str x12, [x11, #{wrapper}]",
        "str x13, [x11, #{wrapper}+{running_call}]",
        "str x14, [x11, #{wrapper}+{progress}]",
        close_frame!("48", "32"),
        "ret",
        ".endif",
        "4:",
        ".endif",
        ".if {gate}",
        find_thread_block!(),
        "ldr x10, [x11, #{note}]",
        "and w12, w10, #0xffff",
        "cmp w12, #{function}+1",
        "b.ne 2f",
        ".endif",
        ".if !{tool}", // first, because the mask was published before the chain
        address!("{dispatch}+{heads}+8*{function}"),
        load_published!("x17"),
        ".endif",
        load_mask!(),
        open_frame!("{call}+16", "{call}"),
        for_each_argument!("{call}+16", "str x\\r, [sp, #{args}+8*\\i]"),
        ".if {gate}", // the header and the caller
        "str xzr, [x11, #{note}]",
        "ldr x12, [x11, #{taken}]",
        "orr x12, x12, x10",
        "str x12, [x11, #{taken}]",
        "sub w12, w10, #1",
        "ldr x30, [x11, #{note_caller}]",
        ".else",
        "mov w12, #{function}",
        ".endif",
        ".if {large}",
        "orr w12, w12, #1<<24",
        ".endif",
        "stp x12, x30, [sp]",
        ".if {variadic}", // MPI_Pcontrol: the slots after the eight integers hold the eight vector registers
        eight!("stp", "d", "8", "sp", "{args}+64"),
        ".if {gate}",
        "str xzr, [sp, #{args}+8]",
        ".endif",
        ".endif",
        ".if {value}",
        "str xzr, [sp, #{result}]",
        ".endif",
        ".if {tool}",
        "mov x0, sp",
        "bl {from_tool}",
        ".else",
        "mov x0, x17",
        "mov x1, sp",
        "ldr x16, [x0]",
        "blr x16",
        ".endif",
        ".if {value}",
        "ldr x0, [sp, #{result}]",
        "fmov d0, x0",
        ".endif",
        close_frame!("{call}+16", "{call}"),
        "ret",
        ".if {gate}",
        "2:",
        ".if {serviced_helper}",
        "b {as_tool}",
        ".else",
        address!("{dispatch}+{real}+16*{function}+8*{large}"),
        load_published!("x16"),
        "br x16",
        ".endif",
        ".endif",
        ".cfi_endproc",
        function = const FUNCTION,
        large = const LARGE as u8,
        gate = const (CALLER == Caller::Binding as u8) as u8,
        tool = const (CALLER == Caller::Tool as u8) as u8,
        variadic = const (FUNCTION == Function::PCONTROL.0) as u8,
        value = const !matches!(Function(FUNCTION).returns(), Kind::Error) as u8,
        count = const if FUNCTION == Function::PCONTROL.0 { REGISTER_WORDS } else { Function(FUNCTION).parameters().len() },
        integers = const by_value(Function(FUNCTION), Extension::Integer { large: LARGE }),
        handles = const by_value(Function(FUNCTION), Extension::Handle),
        call = const size_of::<raw::Call>().next_multiple_of(16),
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
    )
}
