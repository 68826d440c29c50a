"""When `install` must be run again, each real host says so, and `doctor` does too."""

import json
import shutil
import sys

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch_plugin.hooks import client
from anchorwatch_plugin.hosts.dsh import setup
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.terminal import Terminal, stop_daemons, use_default_settings
from support.waiting import wait_until

pytestmark = pytest.mark.host
needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def outdate(rig):
    """What is installed differs from this release's, and still runs."""
    if rig.name in ("dsh", "opencode"):
        folder = setup.bridge_folder(rig.dsh_home) if rig.name == "dsh" else rig.home / "anchorwatch"
        replace_in(folder / "link.mjs", "export class Link", "// Of another release.\nexport class Link")
    else:
        missing_script = client.__file__.removesuffix(".py") + ".pl"
        replace_in(rig.hooks_file, '"command": "', f'"command": "perl {missing_script} || ')


def lose_python(rig):
    if rig.name == "dsh":
        path = setup.patch_path(rig.dsh_home)
    else:
        path = rig.home / "plugins/anchorwatch.js" if rig.name == "opencode" else rig.hooks_file
    replace_in(path, sys.executable, "/nowhere/python")


def advice_of_doctor(rig):
    found = json.loads(rig.cli("doctor", "--json").stdout)
    return "\n".join(each["advice"] for each in found if each["subject"] == rig.name and each["level"] != "ok")


def is_told(rig, text):
    """A terminal may have wrapped the line."""
    return f"anchorwatch install {rig.name}" in " ".join(text.split())


@pytest.mark.parametrize(("change", "is_recorded"), [(outdate, True), (lose_python, False)])
def test_doctor_says_so_and_install_mends_it(each_host, workspace, change, is_recorded):
    rig = each_host
    change(rig)
    rig.trust()
    rig.run(rig.write("a.txt"))
    assert (workspace / "a.txt").exists()
    if is_recorded:
        assert [each.verdict for each in rig.anchors()] == ["OK"]
    else:
        assert rig.store.summaries() == []
    assert is_told(rig, advice_of_doctor(rig))

    assert rig.cli("install", rig.name, "--yes").returncode == 0
    rig.trust()
    done = rig.run(rig.write("b.txt"))
    assert rig.anchors()[-1].verdict == "OK"
    assert not is_told(rig, done.stdout + done.stderr + advice_of_doctor(rig))


@pytest.mark.parametrize("change", [outdate, lose_python])
def test_dsh_prints_it(dsh, change):
    change(dsh)
    assert is_told(dsh, dsh.run(dsh.write("a.txt")).stderr)


@needs_tmux
@pytest.mark.parametrize("change", [outdate, lose_python])
def test_opencode_shows_it_in_its_terminal(opencode, change):
    change(opencode)
    with Terminal(opencode, opencode.program, "--standalone") as terminal:
        terminal.shows("Ask anything")
        terminal.submit("Hello.", until=lambda: opencode.root)
        wait_until(lambda: is_told(opencode, terminal.screen), "the advice to show")
    assert not is_told(opencode, opencode.requests()[-1].text)


@needs_tmux
@pytest.mark.parametrize("change", [outdate, lose_python])
@pytest.mark.parametrize("make_rig", [ClaudeRig, CodexRig])
def test_a_host_with_hooks_shows_it_in_its_terminal(tmp_path, workspace, git, make_rig, change):
    with make_rig(tmp_path, workspace, install=False) as rig:
        use_default_settings(rig)
        rig.install()
        change(rig)
        rig.trust()
        try:
            with Terminal(rig, rig.program) as terminal:
                terminal.shows("Ask Codex to", "mode on", "edits on", "Send a message")
                terminal.submit("Hello.", until=lambda: rig.root)
                wait_until(lambda: is_told(rig, terminal.screen), "the advice to show")
        finally:
            stop_daemons(rig)


def test_a_prompt_that_opencode_could_not_record_waits_for_the_next_server(opencode):
    lose_python(opencode)
    opencode.run(opencode.write("a.txt"), task="The request.")
    opencode.install()
    opencode.run(opencode.write("b.txt"), task="More.", resume=opencode.root)
    assert [each.text for each in opencode.events(EventKind.PROMPT)] == ["The request.", "More."]
    assert "could not be started" in opencode.events(EventKind.GAP)[0].text
