# Everything is installed inside this folder, on the Python of .python-version and at the versions in uv.lock.
PYTHON ?= python3
CORES ?= all
BENCHMARKS ?= forests cells boosting study paths scaling numerics estimates
HISTORIES ?= 5
UV := .uv/bin/uv
READY := .venv/.ready
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: setup compiled demo test test-quick soak lint bench api schema

setup: $(READY)

demo: compiled
	.venv/bin/snakemake --cores $(CORES) --config pack=true

# Studies and tests start many interpreters, which may be set not to save bytecode.
compiled: $(READY)
	.venv/bin/python -m compileall -q src

# The tests on SLURM mostly wait, so a third worker keeps two cores busy.
test: compiled
	.venv/bin/pytest -n 3 --dist loadfile

test-quick: $(READY)
	.venv/bin/pytest -n 2 -m "not slow"

soak: $(READY)
	MIXEDWOOD_SOAK=$(HISTORIES) .venv/bin/pytest tests/layout/test_weekend.py

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache --no-logo
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

bench: compiled
	$(UV) sync --locked --group bench
	for name in $(BENCHMARKS); do .venv/bin/python benchmarks/$$name.py || exit; done

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv==0.14.1

$(READY): pyproject.toml uv.lock .python-version | $(UV)
	$(UV) sync --locked
	touch $@

api: $(READY)
	.venv/bin/python docs/make_api.py >docs/api.md

schema: $(READY)
	.venv/bin/python -c 'import json, mixedwood.study.config as c; print(json.dumps(c.Config.model_json_schema()))' \
		| .venv/bin/python -m json.tool --indent 2 >workflow/schemas/config.schema.json
