PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs speed

demo: .venv/plain.stamp
	@env -u AFFECTBENCH_DATABASE_URL $(BIN)/affectbench demo

test: .venv/development.stamp
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/development.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/development.stamp
	$(BIN)/mkdocs build

speed: .venv/development.stamp
	$(BIN)/python -m benchmark.speed $(TOPICS)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "affectbench needs Python 3.11 or later. Name one with: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/plain.stamp: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable .
	@touch $@

.venv/development.stamp: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable '.[all,dev]'
	@touch $@ .venv/plain.stamp
