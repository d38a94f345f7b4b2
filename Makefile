# Each target does its own set-up; all it needs is Python 3.11 or later.
# ARGS goes to the program it runs: make test ARGS="-k split", make bench ARGS="--scale 0.1".

PYTHON ?= python3
VENV ?= .venv
# The peers may hold pandas back, so they get an environment of their own.
BENCH_VENV ?= .venv-bench
PANDAS2_VENV ?= .venv-pandas2
# The path of uv, to install with that and not with pip.
UV ?=

BIN = $(abspath $(VENV))/bin

.PHONY: demo test test-pandas2 soak lint bench bench-scaling

demo: $(VENV)/.installed-core
	$(BIN)/pit demo $(ARGS)

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n auto $(ARGS)

# The same on pandas 2, and with the tests of zipline and ArcticDB, which need it.
test-pandas2: $(PANDAS2_VENV)/.installed-pandas2
	PIT_TEST_BRIDGES=1 $(abspath $(PANDAS2_VENV))/bin/python -m pytest -n auto $(ARGS)

# Kills, faults, races and fuzzing at their full counts. PIT_SEED=7 picks other moments and mutations.
soak: $(VENV)/.installed-test
	PIT_SOAK=1 $(BIN)/python -m pytest -n auto tests/survive $(ARGS)

# mypy and import-linter cannot follow setuptools' package-dir, so they read a copy laid out as it is installed.
lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@merged=$$(mktemp -d) && trap 'rm -rf "$$merged"' EXIT && \
	cp -Rp pit pyproject.toml "$$merged" && cp -Rp loaders migrations "$$merged/pit" && cd "$$merged" && \
	$(BIN)/mypy --cache-dir "$(CURDIR)/.mypy_cache" pit && $(BIN)/lint-imports --no-cache --no-logo

bench: $(BENCH_VENV)/.installed-bench
	$(BENCH_VENV)/bin/python -m benchmarks.compare $(ARGS)

bench-scaling: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks.scaling $(ARGS)

# $(call install,environment,requirement,another requirement)
define install
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: pass PYTHON=python3.11")'
	test -x $(1)/bin/python || $(PYTHON) -m venv $(1)
	$(if $(UV),$(UV) pip install --python $(1)/bin/python,$(1)/bin/python -m pip install --disable-pip-version-check) \
		--quiet --editable '$(2)' $(3)
	@touch $@
endef

$(VENV)/.installed-core: pyproject.toml
	$(call install,$(VENV),.)

$(VENV)/.installed-test $(VENV)/.installed-lint: $(VENV)/.installed-%: pyproject.toml
	$(call install,$(VENV),.[$*])

PANDAS2_EXTRAS = test,zipline,arcticdb
$(PANDAS2_VENV)/.installed-pandas2: pyproject.toml
	$(call install,$(PANDAS2_VENV),.[$(PANDAS2_EXTRAS)],'pandas<3')

$(BENCH_VENV)/.installed-bench: pyproject.toml
	$(call install,$(BENCH_VENV),.[bench])
