#!/usr/bin/env bash
# dist.sh PROCESSOR...
#
# Makes a tarball and a wheel in target/dist for each processor, x86_64 or aarch64. They need only glibc 2.28.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/portable-env.sh
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
mkdir -p target/dist
# maturin puts what lies in qmpi.data/data into the prefix that the wheel is installed in.
trap 'rm -rf qmpi.data' EXIT

for processor in "$@"; do
    target=$processor-unknown-linux-gnu name=qmpi-$version-$processor-linux
    cargo build --release --locked --package qmpi-cli --target "$target"
    emulator=()
    [ "$processor" = "$(uname -m)" ] || emulator=("qemu-$processor" -L "/usr/$processor-linux-gnu")
    rm -rf qmpi.data "target/dist/$name"
    "${emulator[@]}" "$CARGO_TARGET_DIR/$target/release/qmpi" install --prefix "target/dist/$name" >/dev/null
    tar -C target/dist --owner=0 --group=0 -czf "target/dist/$name.tar.gz" "$name"

    mkdir qmpi.data
    mv "target/dist/$name" qmpi.data/data
    rm -r qmpi.data/data/bin
    target/maturin/bin/maturin build --release --target "$target" --compatibility manylinux_2_28 --out target/dist
done
ls target/dist/*
