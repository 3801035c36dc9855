PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

# pip would compile every module of torch and its kin. Python compiles those in use, and has to keep them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test browser lint bundle check-bundle bench

demo: .venv/installed
	$(BIN)/eigenlens demo $(ARGS)

test: browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

browser: .venv/installed-dev
	$(BIN)/python tests/support/chromium.py

# The link gives mypy and import-linter the package under its own name, whatever the checkout is called.
lint: .venv/installed-dev panels/web/node_modules .typing/numpy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	ln -sfn .. .typing/eigenlens
	MYPYPATH=.typing $(BIN)/mypy -p eigenlens
	$(BIN)/lint-imports
	cd panels/web && npm run check

bundle: panels/web/node_modules
	cd panels/web && npm run build

check-bundle: bundle
	@git ls-files --error-unmatch panels/dist/index.umd.js > /dev/null && git diff --quiet HEAD -- panels/dist \
		|| { echo "The committed bundle does not match its source. Run 'make bundle' and commit panels/dist."; exit 1; }

bench: .venv/installed-dev
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Eigenlens needs Python 3.14. Name it: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --no-compile --editable '.[dev]'
	touch $@ .venv/installed

# NumPy 2.6's type stubs take mypy eight minutes longer than those of 2.5. The code itself runs on the latest.
.typing/numpy: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --no-compile --target .typing 'numpy==2.5.*'

panels/web/node_modules: panels/web/package-lock.json
	cd panels/web && npm ci
	touch $@
