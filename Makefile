PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint man models
.DELETE_ON_ERROR:

demo: $(READY)
	$(BIN)/vh posteriogram examples/audio/english.wav | $(BIN)/vh rate

test: $(READY)
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

man: $(READY)
	$(BIN)/python -m vhtools.cli.manual docs/formats.md man

# The recipe of the bundled models: see the model card.
models: $(READY)
	$(MAKE) -f tools/models.mk BIN=$(BIN)

$(READY): pyproject.toml | $(BIN)/python$(PYTHON_VERSION)
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --upgrade --compile-bytecode -e '.[dev]'
	touch $@

# This also replaces an environment of another Python version.
$(BIN)/python$(PYTHON_VERSION):
	@$(PYTHON) -V 2>/dev/null | grep -qF 'Python $(PYTHON_VERSION).' || { \
		echo 'Python $(PYTHON_VERSION) is required: run "uv python install $(PYTHON_VERSION)",' \
			'or install it another way and run "make PYTHON=/path/to/python"' >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
