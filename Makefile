PYTHON ?= python3
SNAKEMAKE = .venv/bin/snakemake $(if $(CORES),--cores $(CORES))
export PATH := $(CURDIR)/.venv/bin:$(PATH)
READY := .venv/.ready

.PHONY: all demo studies test lint bench setup

all: $(READY)
	$(SNAKEMAKE) all

demo: $(READY)
	$(SNAKEMAKE) all --configfile workflow/presets/demo.yaml

studies: $(READY)
	$(SNAKEMAKE) studies

test: lint
	.venv/bin/pytest -n auto --dist loadfile

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/snakefmt --check Snakefile workflow/rules
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: $(READY)
	.venv/bin/python -m benchmarks.run

setup: $(READY)

# In a download with no .git, DVC is told to work without Git.
$(READY): pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,peers]"
	git rev-parse --git-dir >/dev/null 2>&1 || .venv/bin/dvc config --local core.no_scm true
	touch $@
