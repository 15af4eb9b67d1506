PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(PYTEST_OPTIONS)

.PHONY: demo test test-all test-long lint bench

demo: $(VENV)/installed
	$(BIN)/distvote demo

test: $(VENV)/extra-test
	$(PYTEST)

# Also the tests that start servers: Dask, Slurm, MinIO and Kubernetes. See .ci/install-servers.
test-all: test $(VENV)/extra-test-servers
	$(PYTEST) -m 'servers and not long' tests/runner tests/cluster

test-long: $(VENV)/extra-test $(VENV)/extra-test-servers
	$(PYTEST) -m long

lint: $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs the real data, CmdStan and R's eiPack. See docs/performance.md.
bench: $(VENV)/extra-bench .venv-pyei/installed
	$(BIN)/python -m benchmarks.vote_model us2016 one-state five-races ten-houses
	$(BIN)/python -m benchmarks.logisticc
	$(BIN)/python -m benchmarks.ecological .venv-pyei/bin/python
	$(BIN)/python -m benchmarks.synthesis
	$(BIN)/python -m benchmarks.waits

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "distvote needs Python 3.15 or newer: try make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	@touch $@

$(VENV)/extra-%: $(VENV)/installed
	$(PIP) --editable '.[$*]'
	@touch $@

# PyEI holds other libraries back, so it has an environment of its own.
.venv-pyei/installed:
	$(PYTHON) -m venv .venv-pyei
	.venv-pyei/bin/pip install --quiet --disable-pip-version-check pyei
	@touch $@
