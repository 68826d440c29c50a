"""Whatever file a command is handed, it answers at once and in little memory."""

import json
import os
import resource
import subprocess
import sys

import pytest

from anchorwatch.ledger.verifying.checks import run_check


def anchorwatch(*arguments, **options):
    def with_little_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    command = [sys.executable, "-m", "anchorwatch_app", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=with_little_memory, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr


def make(path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "limit of":
        path.touch()
        os.truncate(path, 5 * 2**30)
    elif kind == "a device":
        path.symlink_to("/dev/zero")
    else:
        os.mkfifo(path)
    return path


KINDS = pytest.mark.parametrize("kind", ["limit of", "a device", "a pipe"])


@KINDS
def test_a_plan(workspace, kind):
    code, said = anchorwatch("plan", "import", make(workspace / "plan.md", kind), cwd=workspace)
    assert code == 1 and kind in said and "plan.md" in said


def test_a_plan_through_a_pipe_that_ends(workspace):
    assert "One" in anchorwatch("plan", "import", "/dev/stdin", cwd=workspace, input="- [ ] One\r\n")[1]
    assert "10,000 lines" in anchorwatch("plan", "import", "/dev/stdin", cwd=workspace, input="\n" * 500_000)[1]


@KINDS
def test_the_settings(store, kind):
    make(store.config.path, kind)
    code, said = anchorwatch("status")
    assert code == 0 and kind in said


@KINDS
def test_a_hosts_settings(throwaway_home, kind):
    make(throwaway_home / ".claude/settings.json", kind)
    code, said = anchorwatch("install", "claude-code", "--yes")
    assert code == 1 and kind in said


@KINDS
@pytest.mark.parametrize("name", ["00001-write#1/intent.json", "events.jsonl", "ledger.jsonl"])
def test_a_foreign_folder(workspace, kind, name):
    make(workspace / name, kind)
    (workspace / "00001-write#1").mkdir(exist_ok=True)
    (workspace / "00001-write#1/pre.json").write_text("{}")
    anchorwatch("log", workspace)
    anchorwatch("ledger", workspace)


@pytest.mark.parametrize("server", ["serve", "mcp"])
def test_a_device_as_a_servers_stdin(server):
    with open("/dev/zero", "rb") as zeros:
        assert anchorwatch(server, stdin=zeros) == (1, "anchorwatch: stdin: it is a device, not a pipe or a file\n")


@pytest.mark.parametrize("server", ["serve", "mcp"])
def test_a_request_past_the_limit(server):
    said = anchorwatch(server, input='{"jsonrpc":"2.0","id":7,"method":"' + "x" * 40_000_000 + '"}\n')[1]
    assert "longer than 32 MiB" in said and json.loads(said)["id"] == 7


def test_a_device_as_an_answer(agent):
    agent().write("a.py", "a = 1\n").crash()
    with open("/dev/zero", "rb") as zeros:
        assert anchorwatch("bisect", "one", "--check", "true", stdin=zeros)[1].endswith("Nothing was run.\n")


def test_a_test_report(workspace):
    result = run_check("truncate -s 5G junit.xml", str(workspace), os.environ, 60)
    assert "junit.xml: it is larger than the limit of 50 MiB" in result.output and result.counts is None
