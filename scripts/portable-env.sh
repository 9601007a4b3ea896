# source scripts/portable-env.sh
#
# Makes cargo build with the oldest Rust that QMPI supports, and link for glibc 2.28, whenever it is given
# `--target x86_64-unknown-linux-gnu` or `--target aarch64-unknown-linux-gnu`. `scripts/setup.sh portable` installs both.
toolchain="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/target/toolchain"
if [ ! -x "$toolchain/bin/cargo" ]; then
    echo "$toolchain is missing: run scripts/setup.sh portable" >&2
    return 1
fi
export PATH=$toolchain/bin:$PATH RUSTC=$toolchain/bin/rustc CARGO_TARGET_DIR=${toolchain%/*}/portable
for processor in x86_64 aarch64; do
    sysroot=$toolchain/$processor-conda-linux-gnu/sysroot
    # The compiler's own libgcc_s asks for a newer glibc, which is of no concern to what is linked here.
    flags=(--sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64" -L"$sysroot/lib64" -Wl,--allow-shlib-undefined)
    export "CARGO_TARGET_${processor^^}_UNKNOWN_LINUX_GNU_LINKER=$processor-linux-gnu-gcc"
    export "CARGO_TARGET_${processor^^}_UNKNOWN_LINUX_GNU_RUSTFLAGS=${flags[*]/#/-Clink-arg=}"
done
