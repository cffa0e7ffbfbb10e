PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint generate

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/dacli demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: install
	$(BIN)/dacli completion bash > completions/dacli.bash
	$(BIN)/dacli completion zsh > completions/_dacli
	$(BIN)/dacli completion fish > completions/dacli.fish
	$(BIN)/python docs/write_commands.py > docs/commands.md
