//! What depends on the processor.

/// The `e_machine` of the ELF files that can be loaded beside us.
#[cfg(target_arch = "x86_64")]
pub const ELF_MACHINE: u16 = object::elf::EM_X86_64;
