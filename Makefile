PYTHON ?= python3
BIN := .venv/bin
TOOLS := $(CURDIR)/.venv/tools
RUN ?= runs/demo
export PATH := $(PATH):$(TOOLS)/bin

.PHONY: install tools demo test test-cluster test-rest lint manifests benchmarks faults

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The servers and the client that the cluster tests use. Without them, those tests skip.
tools: $(TOOLS)

$(TOOLS): | install
	micromamba create --quiet --yes --prefix $@ --channel conda-forge seaweedfs etcd kubernetes-server kubernetes-client

demo: install
	$(BIN)/csiray run office_quick --out $(RUN)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The cluster tests take about as long as all the others, so they run beside them.
test: lint
	$(MAKE) --jobs=2 --keep-going --output-sync test-cluster test-rest

test-cluster: install
	$(BIN)/pytest tests/cluster

test-rest: install
	$(BIN)/pytest --ignore=tests/cluster

# With CI set, what is missing fails and does not skip.
manifests: tools
	CI=1 $(BIN)/pytest tests/k8s --verbose

benchmarks: install
	$(BIN)/python benchmarks/page.py

faults: tools
	CI=1 $(BIN)/pytest --all-faults tests/cluster/test_faults.py tests/cluster/test_autoscaler.py tests/cluster/test_waiting.py
