PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
REDUCECHECK := $(BIN)/reducecheck
KNOWN := builtin
# Tests run on every core, where numpy's own threads would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal
ACTIONLINT := $(or $(shell command -v actionlint),$(VENV)/actionlint/bin/actionlint)

# For the nightly. Recipes read these from the environment, so that no value is spliced into a line.
export IREE ?=
export SUITE ?= nightly
export SHARDS ?= 1
export SHARD ?= 1
export NIGHT ?= reducecheck-nightly
export LAST ?= $(NIGHT)/report

.PHONY: sweep setup test test-thorough test-slow lint format nightly nightly-shard nightly-conclude
.PHONY: nightly-upstream nightly-vulkan scoreboard benchmark

sweep: $(READY)
	$(REDUCECHECK) sweep --known $(KNOWN)

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt \
		--compile-bytecode --editable '.[dev]'
	touch $@

test: $(READY)
	$(PYTEST) -m 'not thorough and not slow'

test-thorough: $(READY)
	$(PYTEST) -m 'thorough and not slow'

$(VENV)/.frameworks: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[frameworks]'
	touch $@

test-slow: $(VENV)/.frameworks
	$(PYTEST) -m slow

# actionlint is no Python package. If it is not on PATH, it is taken from conda-forge.
$(VENV)/actionlint/bin/actionlint: | $(READY)
	@command -v micromamba >/dev/null || { echo "install actionlint or micromamba" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $(VENV))/actionlint --channel conda-forge \
		actionlint=1.7.12

lint: $(READY) $(ACTIONLINT)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/check-jsonschema --builtin-schema vendor.github-workflows .github/workflows/*.yml
	$(ACTIONLINT) .github/workflows/*.yml

format: $(READY)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

nightly: $(READY)
	for shard in $$(seq "$$SHARDS"); do $(MAKE) nightly-shard SHARD="$$shard" || exit; done
	$(MAKE) nightly-conclude

# Findings are exit 1. They are judged once, after the merge; any other failure stops here.
nightly-shard: $(READY)
	$(REDUCECHECK) sweep --suite "$$SUITE" --iree "$$IREE" --shard "$$SHARD/$$SHARDS" --resume \
		--known $(KNOWN) --out "$$NIGHT/shard-$$SHARD-of-$$SHARDS" || [ $$? -eq 1 ]

nightly-conclude: $(READY)
	$(REDUCECHECK) nightly conclude --known $(KNOWN) --last "$$LAST" --out "$$NIGHT/report" \
		"$$NIGHT"/shard-*-of-"$$SHARDS"

nightly-upstream: $(READY)
	$(REDUCECHECK) sweep --suite "$$SUITE" --mlir 22 --known $(KNOWN) --out "$$NIGHT/upstream"

nightly-vulkan: $(READY)
	$(REDUCECHECK) sweep --target vulkan --known $(KNOWN) --out "$$NIGHT/vulkan"

scoreboard: $(READY)
	$(BIN)/python scoreboard/scoreboard.py

benchmark: $(VENV)/.frameworks
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/oracle.py
	$(BIN)/python benchmarks/models.py
