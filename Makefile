# `make demo` and `make test` set up what they need in .venv. They take Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

demo: .venv/demo.stamp
	@$(BIN)/python examples/demo.py

test: .venv/test.stamp
	$(BIN)/pytest -n auto $(ARGS)

# mypyc checks types at run time and has faults of its own, so the compiled package is tested too.
test-compiled: .venv/test.stamp
	rm -rf build .venv/compiled
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target .venv/compiled .
	$(BIN)/python -m harness.temporaries build/ops.txt
	PYTHONPATH=$(CURDIR)/.venv/compiled $(BIN)/pytest -n auto --compiled -m 'not patches' $(ARGS)

lint: .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/%.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

.PHONY: demo test test-compiled lint
