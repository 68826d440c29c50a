import contextlib
import tempfile

import psutil
import pytest


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where the demo's temporary folder goes."""
    folder = tmp_path.resolve() / "scratch space"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def survivors(scratch):
    """The processes that work in the demo's folder."""

    def find():
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                found += [process] if process.cwd().startswith(str(scratch)) else []
        return found

    return find
