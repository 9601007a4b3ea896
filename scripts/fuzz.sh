#!/usr/bin/env bash
# Fuzzes the tool-list parser and the records reader, each for FUZZ_SECONDS (ten minutes). Needs cargo-fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p fuzz/corpus/{records,tool_list}
echo 'profile:trace(ranks=0-3+8,on):"./a b.so"(as=x)' >fuzz/corpus/tool_list/seed
for sample in tests/samples/*.tar.gz; do tar -xzf "$sample" -C fuzz/corpus/records; done
for target in ${1:-tool_list records}; do
    cargo fuzz run --sanitizer none --debug-assertions "$target" -- -max_total_time="${FUZZ_SECONDS:-600}"
done
