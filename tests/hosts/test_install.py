"""`install`, `uninstall` and `doctor` for Claude Code and Codex."""

import codecs
import json
import os
import subprocess
import tomllib

import pytest

from anchorwatch.model.clock import now_ms
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import NightState
from anchorwatch.session.run.nights import record_state
from anchorwatch.workspace.processes import identify
from anchorwatch_plugin.hosts.registry import find_host
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.hooked_rig import ANCHORWATCH
from support.mornings import cli

THEIR_HOOKS = (
    '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say é"}]}], "PreToolUse": []},\n "x": 1.50}'
)
THEIR_CONFIG = '# Mine.\nmodel   = "m"  # why\n\n[mcp_servers.theirs]\ncommand = "t"\n\n# The end.\n[tui]\nbell = true'
FILES = {
    "claude-code": {".claude/settings.json": THEIR_HOOKS, ".claude.json": '{\n\t"mcpServers": {},\n\t"seen": 3\n}\n'},
    "codex": {".codex/hooks.json": THEIR_HOOKS, ".codex/config.toml": THEIR_CONFIG},
}
WAYS_OF_SAVING = {
    "plain": str.encode,
    "notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "empty": lambda text: b"",
}


@pytest.fixture(params=FILES)
def host(request):
    return request.param


def save(home, host, encode=str.encode):
    paths = [home / name for name in FILES[host]]
    for path, text in zip(paths, FILES[host].values(), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encode(text))
    return paths


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".bak"}


@pytest.mark.parametrize("saved", WAYS_OF_SAVING)
def test_uninstall_gives_back_the_same_bytes(throwaway_home, host, saved):
    paths = save(throwaway_home, host, WAYS_OF_SAVING[saved])
    before = contents(throwaway_home)
    assert "client.py" in cli("install", host, "--dry-run").out and contents(throwaway_home) == before
    assert cli("install", host, "--yes").code == 0
    for path in paths:
        assert [each.read_bytes() for each in path.parent.glob(f"{path.name}.*.bak")] == [before[path]]
        assert b"anchorwatch_plugin" in path.read_bytes()
    assert "already installed" in cli("install", host, "--yes").out
    assert cli("uninstall", host, "--yes").code == 0
    assert contents(throwaway_home) == before


def test_files_that_install_made_are_removed_again(throwaway_home, host):
    before = contents(throwaway_home)
    cli("install", host, "--yes")
    assert len(contents(throwaway_home)) == len(before) + 2
    cli("uninstall", host, "--yes")
    assert contents(throwaway_home) == before


def test_what_the_user_changes_after_install_survives_uninstall(throwaway_home):
    hooks, config = save(throwaway_home, "codex")
    cli("install", "codex", "--yes")
    assert all(line in config.read_text().splitlines() for line in THEIR_CONFIG.splitlines())
    config.write_text(f"# Added later.\n{config.read_text()}")
    hooks.write_text(hooks.read_text().replace("say é", "say more"))
    cli("uninstall", "codex", "--yes")
    assert config.read_text().split() == f"# Added later.\n{THEIR_CONFIG}".split()
    assert json.loads(hooks.read_text())["hooks"] == {"Stop": [{"hooks": [{"type": "command", "command": "say more"}]}]}


@pytest.mark.parametrize(
    "text",
    [
        'mcp_optional_startup_grace_ms = 0\nmcp_servers = { theirs = { command = "t" } }\n',
        'mcp_servers.theirs.command = "t"\nmodel = "m"\n',
        'mcp_servers.theirs.command = "t"\nmodel = "m"\nmcp_servers.theirs.args = []\n[tui]\nbell = true\n',
        '[mcp_servers.theirs]\ncommand = "t"\n[tui]\nbell = true\n[mcp_servers.more]\ncommand = "m"\n',
    ],
)
def test_every_way_of_writing_a_toml_table_is_merged(throwaway_home, text):
    _, config = save(throwaway_home, "codex")
    config.write_text(text)
    assert cli("install", "codex", "--yes").code == 0
    merged = tomllib.loads(config.read_text())
    assert "anchorwatch_plugin.mcp_server" in merged["mcp_servers"].pop("anchorwatch")["args"]
    assert merged == {"mcp_optional_startup_grace_ms": 10_000} | tomllib.loads(text)
    cli("uninstall", "codex", "--yes")
    assert config.read_text() == text


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (b'{"hooks": ', "not valid"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[1]", "object"),
        (b'{"hooks": 3}', "table"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_nothing_is_written(throwaway_home, host, broken, cause):
    path, _ = save(throwaway_home, host)
    path.write_bytes(broken)
    before = contents(throwaway_home)
    refused = cli("install", host, "--yes")
    assert refused.code == 1 and str(path) in refused.err and cause in refused.err
    assert contents(throwaway_home) == before


def test_toml_that_does_not_parse_is_refused(throwaway_home):
    hooks, config = save(throwaway_home, "codex")
    config.write_text("model = \n")
    assert "not valid TOML" in cli("install", "codex", "--yes").err and hooks.read_text() == THEIR_HOOKS


def test_a_bare_install_finds_the_hosts_that_are_present(throwaway_home, monkeypatch):
    monkeypatch.setenv("PATH", str(throwaway_home))
    (throwaway_home / ".codex").mkdir()
    out = cli("install", "--yes").out
    assert "codex: installed" in out and "/hooks" in out and "claude-code" not in out


def test_doctor_sees_that_claude_codes_hooks_are_turned_off(throwaway_home, store):
    cli("install", "claude-code", "--yes")
    assert "problem" not in [each.level for each in find_host("claude-code").diagnose(store)]
    settings = throwaway_home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    assert "problem" in [each.level for each in find_host("claude-code").diagnose(store)]


@pytest.mark.host
@pytest.mark.parametrize("make_rig", [ClaudeRig, CodexRig])
def test_another_tools_hooks_still_run_and_its_settings_come_back(tmp_path, workspace, make_rig):
    with make_rig(tmp_path, workspace, install=False) as rig:
        other_tool = rig.add_other_tool()
        before = {path: path.read_bytes() for path in (rig.hooks_file, *rig.home.glob("config.toml"))}
        assert rig.cli("install", rig.name, "--yes").returncode == 0
        rig.trust()
        rig.run(rig.bash("true"))
        assert other_tool.read_text() == "PreToolUse\n" and rig.verdicts() == ["Bash OK"]
        assert rig.cli("uninstall", rig.name, "--yes").returncode == 0
        assert {path: path.read_bytes() for path in before} == before
        rig.run(rig.bash("true"))
        assert other_tool.read_text() == "PreToolUse\n" * 2 and len(rig.store.summaries()) == 1


@pytest.mark.host
def test_a_hook_added_after_ours_keeps_codexs_trust_when_ours_go(codex):
    other_tool = codex.add_other_tool()
    codex.cli("uninstall", "codex", "--yes")
    codex.run(codex.bash("true"))
    assert other_tool.read_text() == "PreToolUse\n" and codex.store.summaries() == []


@pytest.mark.host
def test_doctor_knows_whether_codex_trusts_the_hooks(tmp_path, workspace):
    with CodexRig(tmp_path, workspace, install=False) as rig:
        rig.install()
        untrusted = rig.cli("doctor")
        assert untrusted.returncode == 1 and "Codex skips 11 of our 11 hooks" in untrusted.stdout
        rig.trust()
        trusted = rig.cli("doctor")
        assert trusted.returncode == 0 and "Codex trusts the hooks" in trusted.stdout


def test_install_gives_a_summary_and_the_diff_only_on_request(throwaway_home):
    summary = cli("install", "claude-code", "--yes").out
    assert len(summary.splitlines()) < 20 and "client.py" not in summary
    assert "~/.claude/settings.json" in summary and "costs tokens" in summary
    assert "client.py" in cli("uninstall", "claude-code", "--yes", "--diff").out


def test_on_a_terminal_a_first_install_asks_about_protection_and_alerts(throwaway_home, store, tmp_path):
    for name in ("notify-send", "osascript"):
        (tmp_path / name).touch(0o755)
    ours, theirs = os.openpty()
    os.write(ours, b"d\ny\ny\ny\n")
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    done = subprocess.run(
        [*ANCHORWATCH, "install", "claude-code"], stdin=theirs, env=env, capture_output=True, text=True
    )
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert done.returncode == 0 and "client.py" in done.stdout
    assert (store.settings().protect.mode, store.settings().alerts.desktop) == ("ask", True)


def test_uninstalling_warns_of_a_run_that_is_at_work_in_that_host(store, workspace):
    log = store.create(SessionInfo("night", "codex", str(workspace), now_ms()))
    record_state(log, NightState("run", "working", identify(os.getpid())))
    assert "anchorwatch stop night" in cli("uninstall", "codex", "--dry-run").out
    assert "anchorwatch stop" not in cli("uninstall", "claude-code", "--dry-run").out
