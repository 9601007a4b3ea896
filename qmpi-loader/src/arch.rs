//! What depends on the processor.

use crate::RelocationKind;
use object::elf;

/// The unit in which memory is protected.
pub fn page_size() -> usize {
    // SAFETY: `getauxval` takes any number, and allocates nothing.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// The kind of a relocation that puts a symbol's plain address somewhere.
#[cfg(target_arch = "x86_64")]
pub fn relocation_kind(number: u32) -> Option<RelocationKind> {
    match number {
        elf::R_X86_64_JUMP_SLOT => Some(RelocationKind::JumpSlot),
        elf::R_X86_64_GLOB_DAT => Some(RelocationKind::GotEntry),
        elf::R_X86_64_64 => Some(RelocationKind::Data),
        _ => None,
    }
}

/// The kind of a relocation that puts a symbol's plain address somewhere.
#[cfg(target_arch = "aarch64")]
pub fn relocation_kind(number: u32) -> Option<RelocationKind> {
    match number {
        elf::R_AARCH64_JUMP_SLOT => Some(RelocationKind::JumpSlot),
        elf::R_AARCH64_GLOB_DAT => Some(RelocationKind::GotEntry),
        elf::R_AARCH64_ABS64 => Some(RelocationKind::Data),
        _ => None,
    }
}
