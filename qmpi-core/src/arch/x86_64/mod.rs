//! The System V x86-64 calling convention. Six arguments come in registers; `r10`, `r11` and `rax` are free on entry.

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

/// `rbp`, and `rbx`, which Intel's compilers use.
pub const DWARF_BASE_REGISTERS: [u16; 2] = [6, 3];
pub const DWARF_STACK_POINTER: u16 = 7;
pub const DWARF_VENDOR: gimli::Vendor = gimli::Vendor::Default;

/// libunwind's local variant, and its generic one.
pub const UNWINDERS: [UnwinderNames; 2] = [
    UnwinderNames { step: "_ULx86_64_step", get_register: "_ULx86_64_get_reg" },
    UnwinderNames { step: "_Ux86_64_step", get_register: "_Ux86_64_get_reg" },
];

/// libunwind's number for the instruction pointer.
pub const UNWIND_INSTRUCTION_POINTER: c_int = 16;

/// The address of this thread's copy of an initial-exec variable, by the ABI's sequence.
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let address: usize;
        std::arch::asm!(
            "movq %fs:0, {0}",
            concat!("addq ", $symbol, "@GOTTPOFF(%rip), {0}"),
            out(reg) address,
            options(att_syntax, pure, nomem, nostack),
        );
        address
    }};
}
pub(crate) use thread_local_address;
