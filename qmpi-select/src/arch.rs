//! What depends on the processor.

use object::elf;

/// The `e_machine` of the ELF files that can be loaded beside us.
pub const ELF_MACHINE: u16 = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
