import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from anchorwatch import __version__
from anchorwatch_app.cli import build_app
from support.mornings import cli

PROMISED = "demo install uninstall doctor status log ledger verify plan adopt resume restore epochs report check gc"
COMMANDS = [name for name in build_app() if not name.startswith("-")]
MAIN = [sys.executable, "-P", "-m", "anchorwatch_app"]


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *MAIN[1:], *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))


def test_help_lists_every_promised_command_and_the_first_steps():
    shown = cli("--help").out
    assert set(re.findall(r"^│ (\w+)  ", shown, re.MULTILINE)) >= {*PROMISED.split(), "serve", "mcp"}
    assert "New here?" in shown


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_its_help(command):
    ran = cli(command, "--help")
    assert (ran.code, f"Usage: anchorwatch {command}" in ran.out) == (0, True)
    assert not re.search(r"default: *(False|None)?]", ran.out)


def test_version():
    assert cli("--version").out.strip() == __version__


@pytest.mark.parametrize(
    ("arguments", "needed", "not_needed"),
    [
        (["--version"], "cyclopts", {"anchorwatch.store.sessions"}),
        (["--help"], "cyclopts", {"anchorwatch.ledger", "anchorwatch_plugin"}),
        (["status"], "anchorwatch.monitor.attention", {"anchorwatch_app.console", "anchorwatch_plugin"}),
        (["log", "one"], "anchorwatch.store.foreign", {"anchorwatch_app.console", "anchorwatch.session.adoption"}),
    ],
)
def test_start_up_imports_only_what_the_command_needs(night, arguments, needed, not_needed):
    night().run()
    modules = imported_by(*arguments)
    assert needed in modules
    assert not modules & {"textual", "mcp", "apprise", "anchorwatch.anchors.recorder", *not_needed}


def test_a_mistyped_command_is_recognised():
    ran = cli("statsu")
    assert ran.code == 1
    assert "Did you mean `anchorwatch status`?" in ran.err
    assert "Did you mean" not in cli("log", "statsu").err


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize("command", ["log", "check", "status"])
def test_a_reader_that_goes_away_gets_neither_a_traceback_nor_success(night, command, flags):
    night().drift()
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end) as closed:
        done = subprocess.run([*MAIN, command, "one", *flags], stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_name_that_the_terminal_cannot_show_does_not_end_the_listing(night):
    night().write("解析.py").run("make last")
    done = subprocess.run([*MAIN, "log", "one"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"write ??.py" in done.stdout
    assert b"make last" in done.stdout


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sta", ["status"]),
        ("log --fo", ["--follow"]),
        ("report ni", ["night-1"]),
        ("install c", ["claude-code", "codex"]),
    ],
)
def test_bash_completes_commands_options_and_sessions(night, typed, offered, monkeypatch):
    night("night-1")
    night("other")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    press_tab = f"""
        COMP_LINE='anchorwatch {typed}'; COMP_POINT=${{#COMP_LINE}}
        COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        $(complete -p anchorwatch | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        echo "${{COMPREPLY[@]}}"
    """
    script = cli("completion", "bash").out + press_tab
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split() == offered
