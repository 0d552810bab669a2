# `make book` and `make test` set up .venv themselves.
#   PYTHON=python3.12   the interpreter to make it from (3.11 or newer)
#   TORCH=cuda          the package index's own torch, not the CPU build
#   VENV=$CONDA_PREFIX  use an environment made from environment.yml
PYTHON ?= python3
TORCH ?= cpu
VENV ?= .venv

BIN := $(VENV)/bin
READY := $(VENV)/.privtab-$(TORCH)
CPU_WHEELS := --find-links https://download.pytorch.org/whl/cpu/torch/
ONE_THREAD := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: book test lint unit nbval quick variants browser lab benchmarks
.NOTPARALLEL:

book: $(READY)
	$(BIN)/privtab run --stored-only
	$(BIN)/privtab build

test: lint unit nbval quick variants browser

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

unit: $(READY)
	$(ONE_THREAD) $(BIN)/pytest -q -n 2

nbval: $(READY)
	$(ONE_THREAD) $(BIN)/pytest -q -n 2 --dist loadfile --nbval --nbval-current-env notebooks

# A stored result must not hide broken code, so each page that has one also runs with nothing stored.
quick: $(READY)
	$(BIN)/privtab run --profile quick --fresh $$(grep -l page.stored notebooks/*/*.py)

variants: $(READY)
	$(BIN)/python tests/variants.py --sample 6

browser: $(READY)
	$(BIN)/privtab build
	$(BIN)/pytest -q -n 2 tests/browser

lab: $(READY)
	$(BIN)/python -m pip install --quiet -c constraints.txt jupyterlab
	$(BIN)/jupyter lab notebooks

# Two peers need environments of their own, named by AIM_PYTHON and SDNIST_PYTHON. Without one, its
# benchmark says how to make it, and the rest go on.
benchmarks: $(READY)
	$(BIN)/python -m pip install --quiet -c constraints.txt syntheval
	for each in benchmarks/[a-z]*.py; do $(ONE_THREAD) $(BIN)/python $$each || exit; done

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
ifeq ($(TORCH),cpu)
	$(BIN)/python -m pip install --quiet --retries 1 -c constraints.txt $(CPU_WHEELS) torch
else
	$(BIN)/python -m pip uninstall --quiet --yes torch
endif
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[book,test]"
	rm -f $(VENV)/.privtab-*
	touch $@
