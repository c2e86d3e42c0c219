PYTHON ?= $(shell command -v python3.11 >/dev/null && python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin
NEWEST := .venv/newest
RUNTIME ?= fabric-1.3
export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: install demo test test-newest test-runtime soak lint bench dist lock

install: .venv/.installed

.venv/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target .venv/gss-bi-udfs-5.2.0 gss-bi-udfs==5.2.0
	$(BIN)/python -m compileall -q gss_assets
	touch $@

demo: install
	$(BIN)/gss demo

# Two workers; the tests that share a JVM or a UI server stay on one of them.
test: install
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

# The orchestration tests on the newest Dagster, even beyond our range, in an environment of their own.
# Its libraries each pin one patch of it and may lag, so they are upgraded apart from it.
test-newest:
	$(PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --no-deps -r requirements.txt
	$(NEWEST)/bin/python -m pip install --quiet --no-deps --no-build-isolation -e .
	$(NEWEST)/bin/python -m pip install --quiet --no-deps --upgrade $$(grep -o '^dagster-[a-z-]*' requirements.txt)
	$(NEWEST)/bin/python -m pip install --quiet --no-warn-conflicts --upgrade dagster
	$(NEWEST)/bin/dagster --version
	$(NEWEST)/bin/pytest gss_assets_tests/orchestration $(ARGS)

# The notebook tests on the light wheel, installed over the libraries of one of notebook_package/runtimes.
test-runtime: dist
	notebook_package/test-runtime $(RUNTIME) $(ARGS)

# Random lives of a dataset, and killed loads, compared with a model.
soak: install
	$(BIN)/python -m gss_assets_tests.oracle $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

dist: install
	rm -rf dist
	$(BIN)/python -m build --no-isolation --outdir dist .
	$(BIN)/python -m build --no-isolation --outdir dist --wheel notebook_package

# Needs uv. Keeps the locked versions, unless ARGS=--upgrade.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -q -o requirements.txt $(ARGS)
