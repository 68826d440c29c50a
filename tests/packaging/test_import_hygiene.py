"""What importing a package drags in, seen from a fresh interpreter. The import rules see only static imports."""

import re
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

from anchorwatch import Action, Supervisor
from anchorwatch.monitor.alerts.launching import monitor_lock_file

DRAWING = {"textual", "rich", "cyclopts"}
# What `status` has no use for, unless a session has died.
RECORDING = (
    "anchorwatch.anchors",
    "anchorwatch.supervisor",
    "anchorwatch.session.pipeline",
    "anchorwatch.history.restore",
    "anchorwatch.history.upkeep",
    "anchorwatch.shell.parsing",
    "psutil",
    "anchorwatch_plugin",
    "watchfiles",
    "inotify_simple",
)
RUN = "import sys; from anchorwatch_app.cli import main; sys.argv[1:] = {!r}; main()"
IMPORT_WHOLE = """
import importlib, pkgutil
for module in pkgutil.walk_packages(importlib.import_module({0!r}).__path__, {0!r} + "."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


def loaded_by(code):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n" + code
    done = subprocess.run([sys.executable, "-Pc", code], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.split())


@pytest.mark.parametrize(
    ("package", "deep_module", "forbidden"),
    [
        (
            "anchorwatch",
            "anchorwatch.ledger.guard.inspection",
            DRAWING | {"anchorwatch_plugin", "anchorwatch_app", "mcp"},
        ),
        ("anchorwatch_plugin", "anchorwatch_plugin.hosts.dsh.setup", {"textual", "cyclopts", "anchorwatch_app"}),
        ("anchorwatch_app", "textual", {"pytest", "hypothesis", "deepseek_harness", "claude_agent_sdk", "apprise"}),
    ],
)
def test_every_module_imports_without_the_layers_above_it(package, deep_module, forbidden):
    loaded = loaded_by(IMPORT_WHOLE.format(package))

    assert deep_module in loaded
    assert not loaded & forbidden


def test_importing_the_library_loads_the_supervisor_only_on_use():
    assert "anchorwatch.supervisor" not in loaded_by("import anchorwatch")
    assert "anchorwatch.supervisor" in loaded_by("from anchorwatch import Supervisor")


@pytest.mark.parametrize(
    "module", ["anchorwatch_app.cli.status", "anchorwatch_app.cli.log", "anchorwatch_app.cli.demo"]
)
def test_commands_that_only_print_do_not_load_textual(module):
    assert not loaded_by(f"import {module}") & {"textual", "mcp"}


@pytest.mark.parametrize("words", [[], ["--json"], ["--all", "live"]])
def test_status_loads_no_console_and_nothing_that_records(store, workspace, monkeypatch, words):
    with Supervisor(store) as supervisor:
        for session in ("over", "live"):
            supervisor.start(workspace, session=session)
            supervisor.pre(session, "call", Action.write("a.txt", session.encode()))
            (workspace / "a.txt").write_text(session)
            supervisor.post(session, "call")
        supervisor.end("over")
    monkeypatch.delenv("ANCHORWATCH_MONITOR")
    with filelock.FileLock(monitor_lock_file(store)):  # As if a monitor ran.
        loaded = loaded_by(RUN.format(["status", *words]))

    assert "anchorwatch_app.views.morning" in loaded and not (store.home / "alerts/monitor.log").exists()
    assert "textual" not in loaded
    assert not {name for name in loaded if name.startswith(RECORDING)}


def test_telling_a_dead_sessions_state_loads_neither_the_recorder_nor_restoring():
    loaded = loaded_by("import anchorwatch.session.adoption")

    assert not loaded & {"anchorwatch.anchors.recorder", "anchorwatch.history.restore"}


def test_serve_loads_no_console():
    loaded = loaded_by(RUN.format(["serve"]))

    assert "anchorwatch.supervisor" in loaded and "textual" not in loaded


def test_only_the_store_holds_sql():
    root = Path(__file__).parents[2]
    sql = re.compile(r"(?:import|from) sqlite3\b|\b(?:SELECT|WHERE|INDEXED BY|INSERT INTO)\b|timeline\._")
    sources = [path for folder in ("core", "plugin", "app") for path in (root / folder).rglob("*.py")]

    # These read a project's own databases, and opencode's.
    ours = [
        path for path in sources if not path.match("losses/databases.py") and not path.match("opencode/own_logs.py")
    ]

    assert {path.parent for path in ours if sql.search(path.read_text())} == {root / "core/anchorwatch/store"}
