PYTHON ?= python3
BIN := .venv/bin
RUN ?= runs/demo

.PHONY: install demo test lint benchmarks faults

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/csiray run office_quick --out $(RUN)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

benchmarks: install
	$(BIN)/python benchmarks/page.py

faults: install
	$(BIN)/pytest tests/cluster/test_faults.py --all-faults
