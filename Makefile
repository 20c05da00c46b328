PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# JAX's CUDA build, where there is an NVIDIA GPU.
EXTRAS := dev$(shell nvidia-smi -L 2>/dev/null | grep -q GPU && echo ,cuda)
INSTALLED := $(VENV)/.installed-$(EXTRAS)
DEMO := runs/dreamer-krull-seed0-demo

.PHONY: install demo demo-leak lint test test-slow

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

demo: install
	$(BIN)/wmaudit train --game=krull --preset=demo --run=$(DEMO)
	$(BIN)/wmaudit mia --run=$(DEMO)

demo-leak: install
	$(BIN)/wmaudit testbed --name=scenes
	$(BIN)/wmaudit mia --run=runs/scenes-seed0

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --quiet --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

test-slow: install
	$(BIN)/pytest --quiet -m slow
