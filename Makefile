PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo test lint bench

install: .venv/.installed

# make demo IMAGES=folder sends that folder's images in place of simulated studies.
demo: install
	$(BIN)/condyle demo $(if $(IMAGES),"$(IMAGES)")

test: .venv/.installed-for-tests
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: .venv/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-for-tests
	$(BIN)/python -m benchmarks

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.installed-for-tests: .venv/.installed
	$(PIP) --editable '.[train,test,lint]'
	touch $@
