PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench docs

demo: .venv/installed
	$(BIN)/themery demo

test: .venv/installed
	$(BIN)/python -m tests.browser
	$(BIN)/pytest -q -n 2 --dist loadfile

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/pip install -q -e ".[peers]"
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/installed
	$(BIN)/pip install -q -e ".[docs]"
	$(BIN)/python -m docs.generate
	$(BIN)/sphinx-build -q -W docs site

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
