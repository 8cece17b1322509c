# Every target but gpu sets up what it needs in .venv.
PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin
INSTALLED := .venv/.installed
BPY_PACKAGES := libegl1 libgl1 libgl1-mesa-dri libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1

.PHONY: test check demo addon test-blender gpu

test: check
	scripts/debian_packages.sh $(BPY_PACKAGES) chromium
	$(BIN)/python -m pytest

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(INSTALLED)
	scripts/debian_packages.sh $(BPY_PACKAGES)
	$(BIN)/shapekin demo --out build/demo

addon: $(INSTALLED)
	$(BIN)/python -m scripts.build_addon

test-blender: $(INSTALLED)
	$(BIN)/python -m scripts.test_blender

# Installs nothing, so that it runs offline: in .venv if there is one, else in the machine's Python.
gpu:
	PYTHONPATH=server:training $(or $(wildcard $(BIN)/python),python3) -m tests.benchmarks.gpu $(ARGS)

# bpy 4.5 is built for Python 3.11 only.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
