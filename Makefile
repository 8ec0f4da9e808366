PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable

# The service and its tests start many Python processes, each of which would compile every import.
unexport PYTHONDONTWRITEBYTECODE

# Idle BLAS threads would spin on the cores that other tests are waiting for.
test quick: export OPENBLAS_THREAD_TIMEOUT = 4

.PHONY: run test quick compiled lint bench

run: .venv/installed
	$(BIN)/widemargin serve $(ARGS)

test: .venv/installed-test
	$(MAKE) -j2 --output-sync lint compiled
	$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

quick: compiled
	$(BIN)/pytest -n 2 -m "not server" $(ARGS)

# Once, and not by each of the processes that the tests start together.
compiled: .venv/installed-test
	$(BIN)/python -c "import solver.train; solver.train.warm_up()"

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[$*]'
	touch $@ .venv/installed
