//! Which processors are supported. Each crate with code for a processor depends on this one, so a build for any other ends here.

#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_endian = "little",
    target_pointer_width = "64",
    target_os = "linux",
    target_env = "gnu"
)))]
compile_error!(
    "QMPI runs on x86-64 and aarch64 Linux with glibc; another processor needs its own folder in qmpi-core/src/arch"
);
