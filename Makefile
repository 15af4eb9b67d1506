PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all test-long lint bench

demo: .venv/installed
	$(BIN)/distvote demo

test: .venv/extra-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

# Also the tests that start servers: Dask, Slurm, MinIO and Kubernetes. See .ci/install-servers.
test-all: test .venv/extra-test-servers
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -m 'servers and not long' \
		tests/runner tests/cluster

test-long: .venv/extra-test .venv/extra-test-servers
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m long

lint: .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/extra-bench
	$(BIN)/python -m benchmarks.vote_model

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "distvote needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/extra-%: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
