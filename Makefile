PYTHON ?= python3
VENV ?= .venv

.PHONY: install demo test check

install: $(VENV)/trainer.installed

demo: install
	$(VENV)/bin/arenawatch demo $(ARGS)

test: $(VENV)/test.installed
	$(VENV)/bin/pytest -n 2 --dist loadfile $(ARGS)

check: $(VENV)/test.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV)/%.installed: pyproject.toml $(wildcard requirements/*.txt)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name it: make PYTHON=python3.11")'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -r requirements/$*.txt -e .
	touch $@
