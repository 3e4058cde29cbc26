PYTHON ?= python3
NBCREW_MODEL ?= local

# Each target makes the virtual environment that it needs.
DEMO := .venv-demo
DEV := .venv-dev
PEERS := .venv-peers

.PHONY: demo lab test lint bench

demo: $(DEMO)/ready
	NBCREW_MODEL="$(NBCREW_MODEL)" $(DEMO)/bin/python notebooks/execute.py notebooks/quickstart.ipynb

lab: $(DEMO)/ready
	NBCREW_MODEL="$(NBCREW_MODEL)" $(DEMO)/bin/jupyter lab notebooks/quickstart.ipynb

test: $(DEV)/ready
	$(DEV)/bin/pytest --nbval-lax --nbval-current-env tests notebooks

lint: $(DEV)/ready
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

bench: $(DEV)/ready $(PEERS)/ready
	$(DEV)/bin/python benchmarks/peers.py $(PEERS)/bin/python
	for name in describe worker delegation audit; do $(DEV)/bin/python benchmarks/$$name.py || exit; done

$(DEMO)/ready $(DEV)/ready: .venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --editable ".[$*]"
	touch $@

$(PEERS)/ready: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
