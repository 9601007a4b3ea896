# On conda-forge its own pinning takes the place of this file.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
