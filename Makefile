# Each target sets up what it needs: in .venv, or in the conda environment if that one is active.
.DEFAULT_GOAL := help
.PHONY: help setup reproduce reproduce-full lint check test lab report bench data

EXTRAS ?= dev
ifneq ($(and $(HAMNET_CONDA),$(CONDA_PREFIX)),)
PREFIX := $(CONDA_PREFIX)
else
PREFIX := .venv
endif
NEW_ENOUGH := import sys; assert sys.version_info >= (3, 14)
# The first interpreter that runs and is new enough; python3 if there is none, for the error message.
PYTHON ?= $(shell for name in python$$(cat .python-version) python3.15 python3; do \
	$$name -c '$(NEW_ENOUGH)' 2>/dev/null && break; done; echo $$name)
RUN := "$(PREFIX)/bin/python" -m
# One process for each core. BLAS's own threads would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(RUN) pytest --numprocesses logical

# Installs the project with the extras $(1), unless that has been done for these very files.
define install
@"$(PREFIX)/bin/python" -c '$(NEW_ENOUGH); import pip' 2>/dev/null || { \
	test "$(PREFIX)" = .venv || { echo "The conda environment is unusable: create it again." >&2; exit 1; }; \
	$(PYTHON) -c '$(NEW_ENOUGH)' 2>/dev/null || { \
		echo "hamnet needs Python 3.14 or later, but $(PYTHON) is: $$($(PYTHON) --version 2>&1)" >&2; \
		echo "Install it, or name it, as in: make PYTHON=/opt/bin/python3.15" >&2; exit 1; }; \
	$(PYTHON) -m venv --clear .venv; }
@wanted="$$(pwd) $$(cat pyproject.toml constraints.txt | cksum)"; stamp="$(PREFIX)/.hamnet-$(1)"; \
test "$$wanted" = "$$(cat "$$stamp" 2>/dev/null)" || { \
	echo "Installing hamnet[$(1)] into $(PREFIX)"; \
	$(RUN) pip install --quiet --constraint constraints.txt --editable ".[$(1)]" && \
	echo "$$wanted" > "$$stamp"; }
endef

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile

setup: ## Install the pinned packages; the other targets do this themselves
	$(call install,$(EXTRAS))

reproduce: setup ## Run every notebook, or ONLY=06, and rebuild results/
	$(RUN) hamnet reproduce --out . $(if $(ONLY),--only $(ONLY))

reproduce-full: setup ## Train on all of Fashion-MNIST and on pretrained features; rebuild results-full/
	$(call install,pretrained)
	$(RUN) benchmarks.encoders results-full
	$(RUN) benchmarks.full_fashion results-full

lint: setup
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	"$(PREFIX)/bin/lint-imports" --no-logo

check: lint ## Lint, check types and run the quick tests, in under a minute
	$(PYTEST) --quiet -m "not slow"

test: lint ## The same with all the tests, and then the notebooks under nbval
	$(PYTEST)
	HAMNET_CHECK=1 $(PYTEST) --dist loadfile --nbval --nbval-current-env notebooks/0*.ipynb

lab: setup ## Open the notebooks in JupyterLab
	$(RUN) jupyterlab --ServerApp.root_dir=. notebooks/00_start_here.ipynb

report: setup ## Build the study as HTML; open report/index.html
	$(RUN) hamnet.study.report report

bench: setup ## Time hamnet beside its peers, and rebuild benchmarks/results/
	$(call install,bench)
	$(RUN) benchmarks $(ONLY)

data: setup ## Rebuild data/ from its sources
	$(RUN) data.build $(TRASHNET)
