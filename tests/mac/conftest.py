"""These tests need a Mac, or the stand-in that run.py sets up."""

import sys
from pathlib import Path

import pytest

from anchorwatch.model import platform

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
collect_ignore_glob = [] if platform.NAME == "darwin" else ["test_*.py"]


@pytest.fixture
def evening(tmp_path):
    from harm.evening import Evening

    made = []

    def begin(setup="", config=""):
        made.append(Evening(tmp_path, f"git config core.ignorecase true; {setup}", config, "zsh"))
        return made[-1]

    yield begin
    for each in made:
        each.supervisor.close()
