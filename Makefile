PROCESSORS ?= x86_64 aarch64
CASES := cargo test --workspace --locked --no-fail-fast --test cases --
# Those of the suite that need nothing but C, C++, Fortran and the bundled tools.
ARM_CASES := chain:: fortran:: handles:: pmpi:: arguments:: matching:: survival:: paths::
# These need other libraries for aarch64, or too much memory, or fail under the emulator without QMPI too.
NOT_ON_ARM := rust python mpi4py both_languages panic eztrace every_style otf2 the_exports leak_checkers gibibytes bigcount_gives
# These start a program without a launcher, and so without the emulator.
NOT_ON_ARM += no_longer_fits a_bad_tool on_another_mpi for_another_mpi past_their_limits

.PHONY: build demo test-quick test test-arm-short test-arm test-dist test-all bench instructions fuzz dist lint

build:
	cargo build --release --locked --package qmpi-cli

demo: build
	PATH="$(CURDIR)/target/release:$$PATH" scripts/demo.sh

test-quick:
	cargo test --workspace --locked --no-fail-fast --lib --bins --test objects --test round_trip --test quick

test:
	scripts/setup.sh
	cargo test --workspace --locked --no-fail-fast

test-arm-short:
	scripts/setup.sh arm
	scripts/arm/build.sh quickly
	$(CASES) --ignored arm::short::

test-arm:
	scripts/setup.sh arm
	scripts/arm/build.sh
	$(CASES) --ignored arm::
	QMPI_TEST_MPIS="mpich-arm openmpi-arm" $(CASES) $(ARM_CASES) $(NOT_ON_ARM:%=--skip %)

test-dist: dist
	scripts/setup.sh all
	$(CASES) --ignored packages::

test-all: export QMPI_TEST_STRICT = 1
test-all: test-arm test-dist
	QMPI_TEST_MPIS="mpich openmpi mpich5 abi openmpi5 intel mvapich" QMPI_TEST_ALL=1 QMPI_SOAK_CALLS=100000000 \
		cargo test --workspace --locked --no-fail-fast -- --include-ignored --skip arm:: --skip packages::

bench: build
	scripts/setup.sh bench
	cargo build --release --locked --package qmpi-bench-tool
	cargo run --release --locked --quiet --package xtask -- bench

instructions:
	cargo build --workspace --locked --bins --examples
	target/debug/xtask bench instructions

fuzz:
	scripts/fuzz.sh

dist:
	scripts/setup.sh portable
	scripts/dist.sh $(PROCESSORS)

lint:
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target/fuzz --locked -- -D warnings
	target/venv/bin/ruff check .
	target/venv/bin/ruff format --check --exclude '*.md' .
	target/venv/bin/mypy --strict python/qmpi bench examples-c
	npm run --silent --prefix web lint
