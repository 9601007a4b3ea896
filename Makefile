VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
QMPI ?= target/release/qmpi
DIST ?= target/dist
NAME := qmpi-$(VERSION)-x86_64-linux

.PHONY: build demo test-quick test test-all bench fuzz dist lint

build:
	cargo build --release --locked --package qmpi-cli

demo: build
	PATH="$(CURDIR)/target/release:$$PATH" scripts/demo.sh

test-quick:
	cargo test --workspace --locked --no-fail-fast --lib --bins --test objects --test round_trip --test quick

test:
	scripts/setup.sh
	cargo test --workspace --locked --no-fail-fast

test-all:
	scripts/setup.sh all
	QMPI_TEST_MPIS="mpich openmpi mpich5 abi openmpi5 intel mvapich" QMPI_TEST_ALL=1 QMPI_TEST_STRICT=1 QMPI_SOAK_CALLS=100000000 \
		cargo test --workspace --locked --no-fail-fast

bench: build
	scripts/setup.sh bench
	cargo build --release --locked --package qmpi-bench-tool
	cargo run --release --locked --quiet --package xtask -- bench

fuzz:
	scripts/fuzz.sh

dist: $(filter build,$(QMPI:target/release/qmpi=build))
	rm -rf $(DIST)/$(NAME)
	$(QMPI) install --prefix $(DIST)/$(NAME) >/dev/null
	tar -C $(DIST) --owner=0 --group=0 -czf $(DIST)/$(NAME).tar.gz $(NAME)
	@echo $(DIST)/$(NAME).tar.gz

lint:
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target/fuzz --locked -- -D warnings
	target/venv/bin/ruff check --line-length 120 .
	target/venv/bin/ruff format --line-length 120 --check examples-c tests
	target/venv/bin/mypy --strict examples-c
