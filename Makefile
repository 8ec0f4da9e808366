PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable

# The service and its tests start many Python processes, each of which would compile every import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test quick lint bench

run: .venv/installed
	$(BIN)/widemargin serve $(ARGS)

test: lint
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

quick: .venv/installed-test
	$(BIN)/pytest -n 2 -m "not server" $(ARGS)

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
