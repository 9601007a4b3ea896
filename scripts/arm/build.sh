#!/usr/bin/env bash
# Builds the `qmpi` for aarch64 that the tests run under emulation. Its libraries are optimised as they are released,
# or, with the argument `quickly`, not at all.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/portable-env.sh
if [ "${1:-}" = quickly ]; then
    export CARGO_TARGET_DIR=$PWD/target/arm/quick CARGO_PROFILE_RELEASE_{OPT_LEVEL=0,LTO=off,CODEGEN_UNITS=16}
fi
cargo build --release --locked --package qmpi-cli --target aarch64-unknown-linux-gnu
ln -sfr "$CARGO_TARGET_DIR/aarch64-unknown-linux-gnu/release/qmpi" target/arm/qmpi
