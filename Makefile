PYTHON ?= python3
NBCREW_MODEL ?= local

# Each target makes the virtual environment that it needs.
DEMO := .venv-demo
DEV := .venv-dev
PEERS := .venv-peers
PROXY := .venv-proxy
OLLAMA ?= $(or $(shell command -v ollama),.venv-ollama/bin/ollama)

.PHONY: demo lab test lint bench soak servers installs

demo: $(DEMO)/ready
	NBCREW_MODEL="$(NBCREW_MODEL)" $(DEMO)/bin/python notebooks/execute.py notebooks/quickstart.ipynb notebooks/review.ipynb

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
	for name in describe wide worker delegation audit audit_live numbers_traced card store review; do $(DEV)/bin/python benchmarks/$$name.py || exit; done

soak: $(DEV)/ready
	$(DEV)/bin/python benchmarks/soak.py

servers: $(DEV)/ready $(PROXY)/ready $(OLLAMA)
	TEST_OLLAMA="$(abspath $(OLLAMA))" TEST_LITELLM="$(abspath $(PROXY))/bin/litellm" $(DEV)/bin/pytest tests/servers

installs: $(DEV)/ready
	PATH="$$PATH:$(DEV)/bin" $(DEV)/bin/python tests/install/matrix.py

$(DEMO)/ready $(DEV)/ready: .venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --editable ".[$*]"
	touch $@

$(PEERS)/ready: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@

$(PROXY)/ready:
	$(PYTHON) -m venv $(PROXY)
	$(PROXY)/bin/pip install --quiet "litellm[proxy]>=1.84"
	touch $@

.venv-ollama/bin/ollama:
	@command -v micromamba >/dev/null || { echo "Found no ollama. Install it, or micromamba to fetch it."; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv-ollama" --channel conda-forge "ollama=*=cpu*"
