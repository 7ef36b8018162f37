# `make demo`, `make test` and `make bench` first install what they lack: see scripts/setup.sh.

PROFILE ?= release
PREFIX ?= /usr/local
TOOLS := target/tools
FEATURES := --features kerngrad-lattice/mpi
WITH_TOOLS := PATH="$(CURDIR)/$(TOOLS)/venv/bin:$$PATH" OCL_ICD_VENDORS="$(CURDIR)/$(TOOLS)/icd/"
KERNGRAD := cargo run --quiet --locked --profile $(PROFILE) --package kerngrad --
DEMO := examples/pendulum.cl
DEMO_LAUNCH := --global 64 --arg angle=random:64 --arg length=ones:64 --arg height=zeros:64 \
	--arg dt=0.01 --arg steps=100

.PHONY: demo test test-install test-sycl lint bench bench-frameworks install-c setup setup-test

demo: setup
	cargo build --locked --profile $(PROFILE) --package kerngrad
	$(KERNGRAD) devices
	$(KERNGRAD) diff $(DEMO)
	$(KERNGRAD) explain $(DEMO)
	$(KERNGRAD) run $(DEMO) $(DEMO_LAUNCH) --mode reverse --seed height=ones:64
	$(KERNGRAD) check $(DEMO) $(DEMO_LAUNCH)

test: lint
	$(WITH_TOOLS) cargo test --locked --workspace $(FEATURES) --no-fail-fast
	scripts/build-python.sh dev --locked --workspace $(FEATURES) --lib --tests
	$(WITH_TOOLS) env -u PYTHONDONTWRITEBYTECODE pytest

# For example: make test-install ARGS=--debug
test-install: setup
	scripts/test-install.sh $(ARGS)

test-sycl: setup-test
	scripts/test-sycl.sh "$(CURDIR)/$(TOOLS)/dpcpp"

lint: setup-test
	cargo fmt --all --check
	cargo clippy --locked --workspace $(FEATURES) --all-targets -- -D warnings
	$(TOOLS)/venv/bin/ruff check .
	$(TOOLS)/venv/bin/ruff format --check .
	$(TOOLS)/venv/bin/mypy .

# For example: make bench ARGS="--device opencl --size cpu wave spmv"
bench: setup
	cargo run --locked --profile $(PROFILE) --package kerngrad-bench -- $(ARGS)

# Backward passes beside JAX's and PyTorch's own, on a GPU if there is one: see docs/performance.md.
bench-frameworks: setup-test
	scripts/build-python.sh $(PROFILE) --locked --package kerngrad-python
	$(WITH_TOOLS) PYTHONPATH=python python python/benchmarks/frameworks.py $(ARGS)

# The C API, under PREFIX: see docs/c-api.md.
install-c:
	cargo build --locked --release --package kerngrad-capi
	crates/capi/install.sh target/release/libkerngrad_c.so "$(PREFIX)"

setup:
	@scripts/setup.sh

setup-test:
	@scripts/setup.sh --test "$(CURDIR)/$(TOOLS)"
