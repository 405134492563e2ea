# Each target sets up what it needs in .venv. Only Python 3.14 or later and Rust are assumed.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export VIRTUAL_ENV := $(CURDIR)/.venv

.PHONY: demo test lint docs bench dist check-dist build

demo: build .venv/demo.group
	python examples/demo.py

test: build .venv/test.group
	cargo test
	pytest

lint: .venv/lint.group .venv/test.group
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	ruff format --check
	ruff check
	mypy

docs: .venv/docs.group
	RUSTDOCFLAGS="-D warnings" cargo doc --no-deps
	mkdocs build --strict

bench: build .venv/bench.group
	rm -rf target/criterion
	cargo bench --bench rust
	python benches/python/report.py

dist: .venv/dist.group
	bash .ci/build-dist

check-dist: dist
	bash .ci/check-dist

build: .venv/build.group
	maturin develop --release --locked

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/%.group
.venv/%.group: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
