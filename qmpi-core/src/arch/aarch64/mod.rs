//! Arm's calling convention, AAPCS64. Eight arguments come in registers; `x9` to `x17` are free on entry.
//!
//! - A linker may put a veneer into any direct branch, which changes `x16` and `x17`. So stubs pass numbers in `x15`.
//! - Where branch targets are checked (BTI), a function accepts an indirect jump only through `x16` or `x17`, so we jump
//!   through `x16`. Our own code begins with `bti c`, which does nothing on other processors.
//! - A caller that signs return addresses signs its own. The one in `x30` at our entry is plain, and so is a call site.
//! - Loads are not ordered by a branch. A thread that has jumped through a word which was rebound a moment ago may
//!   still see the tables as they were before, which `load_published!` allows for.

/// Loads the word at the address in `x14`, and all that was stored before it. It was set before anything led here, so a
/// zero is stale, and is gone once the load that led here has been ordered before this one.
macro_rules! load_published {
    ($register:literal) => {
        concat!("ldar ", $register, ", [x14]\ncbnz ", $register, ", 7f\ndmb ishld\nldar ", $register, ", [x14]\n7:")
    };
}

/// Puts the address of a place in a static into `x14`.
macro_rules! address {
    ($place:literal) => {
        concat!("adrp x14, ", $place, "\nadd x14, x14, :lo12:", $place)
    };
}

/// Puts the address of the thread block into `x11`, and changes `x10`.
macro_rules! find_thread_block {
    () => {
        "adrp x11, :gottprel:qmpi_thread
        ldr x11, [x11, :gottprel_lo12:qmpi_thread]
        mrs x10, tpidr_el0
        add x11, x11, x10"
    };
}

/// Makes a frame of this many bytes, with the frame record at this offset in it.
#[rustfmt::skip]
macro_rules! open_frame {
    ($bytes:literal, $record:literal) => { concat!(
        "sub sp, sp, #", $bytes, "\n.cfi_def_cfa_offset ", $bytes, "\n",
        "stp x29, x30, [sp, #", $record, "]\n",
        ".cfi_offset x29, ", $record, "-(", $bytes, ")\n.cfi_offset x30, ", $record, "+8-(", $bytes, ")\n",
        "add x29, sp, #", $record,
    ) };
}

#[rustfmt::skip]
macro_rules! close_frame {
    ($bytes:literal, $record:literal) => { concat!(
        "ldp x29, x30, [sp, #", $record, "]\n.cfi_restore x29\n.cfi_restore x30\n",
        "add sp, sp, #", $bytes, "\n.cfi_def_cfa_offset 0",
    ) };
}

/// Stores (`stp`) or loads (`ldp`) the eight argument registers of one kind, each of `$size` bytes, from this place on.
#[rustfmt::skip]
macro_rules! eight {
    ($instruction:literal, $kind:literal, $size:literal, $base:literal, $offset:literal) => { concat!(
        $instruction, " ", $kind, "0, ", $kind, "1, [", $base, ", #", $offset, "]\n",
        $instruction, " ", $kind, "2, ", $kind, "3, [", $base, ", #", $offset, "+2*", $size, "]\n",
        $instruction, " ", $kind, "4, ", $kind, "5, [", $base, ", #", $offset, "+4*", $size, "]\n",
        $instruction, " ", $kind, "6, ", $kind, "7, [", $base, ", #", $offset, "+6*", $size, "]",
    ) };
}

mod entry;
mod invoke;
mod stubs;

pub use entry::{entry, entry_offset};
pub use invoke::{WORD_CLASSES, invoke, invoke_for_value, invoke_variadic};
pub use stubs::{FORTRAN_THUNK_BYTES, fortran_thunks, fortran_watcher};
pub use stubs::{arrive, begin_cache_line, draft_thunk, hooked_dlsym};
pub(crate) use stubs::{export_indirect_function, export_stub, export_with_frame_record, export_with_return_address};

use super::UnwinderNames;
use std::ffi::c_int;

/// `x29` and `x19`.
pub const DWARF_BASE_REGISTERS: [u16; 2] = [29, 19];
pub const DWARF_STACK_POINTER: u16 = 31;
pub const DWARF_VENDOR: gimli::Vendor = gimli::Vendor::AArch64;

/// libunwind's local variant, and its generic one.
pub const UNWINDERS: [UnwinderNames; 2] = [
    UnwinderNames { step: "_ULaarch64_step", get_register: "_ULaarch64_get_reg" },
    UnwinderNames { step: "_Uaarch64_step", get_register: "_Uaarch64_get_reg" },
];

/// libunwind's number for the instruction pointer, which it keeps as `x30`.
pub const UNWIND_INSTRUCTION_POINTER: c_int = 30;

/// The address of this thread's copy of an initial-exec variable, by the ABI's sequence.
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let (thread, offset): (usize, usize);
        std::arch::asm!(
            "mrs {thread}, tpidr_el0",
            concat!("adrp {offset}, :gottprel:", $symbol),
            concat!("ldr {offset}, [{offset}, :gottprel_lo12:", $symbol, "]"),
            thread = out(reg) thread,
            offset = out(reg) offset,
            options(pure, nomem, nostack, preserves_flags),
        );
        thread.wrapping_add(offset)
    }};
}
pub(crate) use thread_local_address;
