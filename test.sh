#!/bin/sh
# Sets up an environment (.venv, or $VENV), then lints, checks types and runs the tests.
# Arguments go to pytest.
set -eu
cd "$(dirname "$0")"
VENV="${VENV:-.venv}"
[ -x "$VENV/bin/python" ] || python3 -m venv "$VENV"
. "$VENV/bin/activate"
pip install --quiet --no-compile --editable ".[dev]"

ruff check .
ruff format --check .
lint-imports
mypy
# The tests are small, so processes use the cores better than threads do.
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest --quiet --numprocesses auto --dist loadfile "$@"
