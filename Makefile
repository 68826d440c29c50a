# Short names for the tasks of dev.py, which works without make.
PYTHON ?= python3

.PHONY: check demo test lint probe setup
.NOTPARALLEL:

check: lint test probe

demo test lint probe setup:
	@$(PYTHON) dev.py $@ $(ARGS)
