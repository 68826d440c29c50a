"""Where a real host behaves otherwise than its hooks suggest."""

import json
import os
import shlex
import socket

import pytest

from anchorwatch.ledger import Ledger
from anchorwatch.model.timeline_events import EventKind
from anchorwatch_plugin.hosts.registry import find_host
from support import night_command
from support.anthropic_model import Reply, ToolCall
from support.audits import python, report
from support.dsh_rig import do
from support.waiting import wait_until

pytestmark = pytest.mark.host

NOTES = "ring the bank\nask Legal\n"
TEST = "def test_sum():\n    assert 1 + 1 == 2\n    assert 2 + 2 == 4\n"


def run(rig, *arguments, words=()):
    own = [word for path in rig.patches for word in ("--patch", path)] if rig.name == "dsh" else rig.options
    rig.start([*night_command.COMMAND, "run", "--yes", "--json", "Do it", *arguments, "--", *own, *words])
    return rig.finish()


@pytest.fixture
def project(git, workspace):
    (workspace / "test_sum.py").write_text(TEST)
    git("add", "-A")
    git("commit", "-qm", "Start")


def test_a_session_is_followed_into_its_worktree_and_checked_there(claude, project, workspace, configure):
    verifier = json.dumps(python(f"import os; assert os.path.exists('made'); print({report()!r})"))
    configure(f'[verifier]\ncommand = {verifier}\nchecks = ["test -e made"]\n')
    claude.options[-1] += ",EnterWorktree,ExitWorktree"
    steps = [ToolCall("EnterWorktree", {"name": "part"}), claude.bash("touch made; sed -i.bak '$d' test_sum.py")]
    steps += [claude.ledger("longhorizon_verify", claim="It is made.")]
    claude.run(*(do(step, input_tokens=1000) for step in steps), Reply("Done.", input_tokens=1000))
    wait_until(lambda: claude.log().summary().phase == "ended")
    [entry] = Ledger(claude.log()).rounds()
    assert entry.progress and not (workspace / "made").exists()
    assert len(entry.flagged_tests) == 1
    assert claude.log().summary().spent.input == 4000
    assert find_host("claude-code").can_resume(claude.log().info)

    steps = [ToolCall("ExitWorktree", {"action": "keep"}), claude.ledger("longhorizon_verify", claim="And here.")]
    claude.run(*(do(step, input_tokens=1000) for step in steps), Reply("Done.", input_tokens=1000), resume=claude.root)
    wait_until(lambda: claude.log().summary().phase == "ended")
    assert [each.progress for each in Ledger(claude.log()).rounds()] == [True, False]
    assert claude.log().summary().spent.input == 7000


def test_dsh_is_checked_in_the_worktree_that_it_moved_to(dsh, project, git, workspace, configure):
    configure(f'[verifier]\ncommand = {json.dumps(python(f"print({report()!r})"))}\nchecks = ["test -e made"]\n')
    git("worktree", "add", "-q", other := str(workspace.with_name("other")))
    steps = [ToolCall("working_directory", {"cd": other}), dsh.bash("touch made")]
    dsh.run(*steps, dsh.ledger("longhorizon_verify", claim="It is made."))
    assert [each.progress for each in Ledger(dsh.log()).rounds()] == [True] and not (workspace / "made").exists()


def test_opencode_is_followed_when_its_agent_moves_it(opencode, project, git, workspace, configure):
    verifier = json.dumps(python(f"print({report()!r})"))
    configure(f'[protect]\nmode = "deny"\n[verifier]\ncommand = {verifier}\nchecks = ["test -e made"]\n')
    git("worktree", "add", "-q", other := workspace.with_name("other"))
    (other / "notes.txt").write_text(NOTES)

    def move(folder):
        return ToolCall("execute", {"code": f"return await tools.opencode.session_move({{directory: '{folder}'}})"})

    verify = opencode.ledger("longhorizon_verify", claim="It is made.")
    steps = [move(other), opencode.bash("rm notes.txt"), opencode.write("made"), verify]
    steps += [move(workspace), opencode.write("back"), verify]
    opencode.run(*(do(step, input_tokens=1000) for step in steps), Reply("Done.", input_tokens=1000))
    assert (other / "notes.txt").exists() and (other / "made").exists() and (workspace / "back").exists()
    assert [each for each in opencode.verdicts() if each.startswith("write")] == ["write OK"] * 2
    assert [each.progress for each in Ledger(opencode.log()).rounds()] == [True, False]
    assert opencode.events(EventKind.GAP) == [] and len(opencode.events(EventKind.ENDED)) == 1
    assert opencode.log().summary().spent.input == 8000


def test_a_limit_on_tokens_holds_in_a_worktree(claude, project, workspace):
    claude.options[-1] += ",EnterWorktree"
    claude.run(ToolCall("EnterWorktree", {"name": "part"}))
    wait_until(lambda: claude.log().summary().phase == "ended")
    claude.script += [do(claude.bash(f"sleep 1.{number}"), input_tokens=100_000) for number in range(13)]
    limited = ["--check", "false", "--max-tokens", "250000", "--yes", "--json"]
    claude.start([*night_command.COMMAND, "run", "--continue", claude.root, *limited])
    result = json.loads(claude.finish().stdout)
    assert result["outcome"] == "out-of-budget" and result["tokens"] >= 250_000 and len(claude.script) >= 6
    assert f"This run checks only {workspace}." in claude.requests()[-1].text


def test_a_runs_agent_stays_in_the_tree_that_is_checked(claude, project, workspace):
    claude.options[-1] += ",EnterWorktree"
    claude.script += [ToolCall("EnterWorktree", {"name": "part"}), claude.bash("touch made")]
    claude.child_script += [report()]
    assert json.loads(run(claude, "--check", "test -e made").stdout)["outcome"] == "verified"
    assert (workspace / "made").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["--bare"],
        ["--setting-sources", "project"],
        ["--safe-mode"],
        ["--restricted"],
        ["--settings", '{"disableAllHooks": true}'],
        ["--settings", '{"env": {"ANCHORWATCH_OFF": "1"}}'],
        ["--managed-settings", '{"allowManagedHooksOnly": true}'],
        ["--managed-settings", '{"strictPluginOnlyCustomization": true}'],
        ["--no-session-persistence"],
        ["--worktree=part"],
        ["--settings", '{"env": {"ANCHORWATCH_PROTECT": "off"}}'],
        ["--settings", '{"env": {"ANCHORWATCH_HOME": "elsewhere"}}'],
    ],
    ids=" ".join,
)
def test_a_run_that_would_be_blind_does_not_start(claude, words):
    done = run(claude, "--check", "true", words=words)
    assert done.returncode == 2 and "does not work blind" in done.stderr
    assert claude.model.requests == []


def test_a_run_ends_once_its_agent_has_switched_the_hooks_off(claude, project, workspace):
    (workspace / ".claude").mkdir()
    (workspace / "check.sh").write_text(
        "test -e made && echo '{\"disableAllHooks\": true}' > .claude/settings.json\nexit 1\n"
    )
    claude.script += [claude.bash("touch made")]
    result = json.loads(run(claude, "--check", "sh check.sh").stdout)
    assert (result["outcome"], result["rounds"]) == ("failed", 1) and "without anchorwatch" in result["reason"]


def test_doctor_says_that_the_hooks_are_dropped_and_runs_none_of_the_projects(claude, workspace):
    (workspace / ".claude").mkdir()
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {workspace}/ran"}]}]}
    (workspace / ".claude/settings.json").write_text(json.dumps({"hooks": hook}))
    assert "the host ran anchorwatch" in claude.cli("doctor").stdout and not (workspace / "ran").exists()
    claude.env["CLAUDE_CODE_SAFE_MODE"] = "1"
    done = claude.cli("doctor")
    assert done.returncode == 1 and "starts without anchorwatch" in done.stdout


def test_the_end_of_long_output_is_read(each_host):
    each_host.run(each_host.bash("seq 1 40000; echo 1 failed, 3 passed"))
    assert "1 failed, 3 passed" in each_host.anchors()[-1].post.output


@pytest.mark.parametrize(
    ("model", "terms"),
    [
        ("claude-opus-5-6", {"speed": "fast"}),
        ("claude-opus-5-6", {"inference_geo": "us", "server_tool_use": {"web_search_requests": 3}}),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}),
        ("anthropic/claude-sonnet-4.5", {}),
    ],
)
def test_an_answer_is_priced_as_the_host_prices_it(claude, model, terms):
    """A limit cannot wait for the host's total, which comes when it exits."""
    written = {"ephemeral_1h_input_tokens": 100_000, "ephemeral_5m_input_tokens": 20_000}
    usage = {"cache_creation_input_tokens": 120_000, "cache_creation": written, "cache_read_input_tokens": 5000}
    claude.options += ["--model", model, "--output-format", "json"]
    total = json.loads(claude.run(Reply("Done.", input_tokens=70, usage=usage | terms)).stdout)["total_cost_usd"]
    assert wait_until(claude.log().usage.lines)[0].usage.cost == pytest.approx(total)


def test_an_account_that_needs_its_owner_is_named_as_the_cause(claude):
    fields = {"type": "permission_error", "details": {"error_code": "verification_required"}}
    claude.script += [Reply(error=(403, "See your console"), error_fields=fields)] * 30
    result = json.loads(run(claude, "--check", "false").stdout)
    assert (result["outcome"], result["restarts"]) == ("failed", 0) and "verification required" in result["reason"]


@pytest.mark.parametrize("code", ["account_on_hold", "cloud_credential_error"])
def test_causes_that_only_a_real_account_brings_about(hooks, code):
    hooks.send("UserPromptSubmit", prompt="Go on.")
    hooks.send("StopFailure", error=code, last_assistant_message="API Error")
    failure = hooks.log.summary().failure
    assert (failure.kind, failure.cause) == ("auth", f"{code.replace('_', ' ')}: API Error")


def test_a_dead_network_is_waited_out(codex, configure):
    configure(f"[verifier]\ncommand = {json.dumps(python(f'print({report()!r})'))}\n")
    working = codex.config_file.read_text()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        codex.config_file.write_text(working.replace(codex.model.url, f"http://127.0.0.1:{closed.getsockname()[1]}"))
        codex.script += [codex.bash("touch made")]
        arguments = ["--yes", "--json", "Do it", "--check", "test -e made", "--max-restarts", "0"]
        codex.start([*night_command.COMMAND, "run", *arguments, "--", *codex.options])
        wait_until(lambda: any(each.failure for each in codex.store.summaries()) or codex.host.poll() is not None)
        (mended := codex.home / "mended").write_text(working)
        mended.replace(codex.config_file)
        done = codex.finish()
    assert json.loads(done.stdout)["outcome"] == "verified" and "is down" in done.stderr


@pytest.mark.parametrize(("source", "verdict"), [("user", "OK discarded"), ("schedule_wakeup", "DIVERGED lost-work")])
def test_the_source_of_a_prompt_decides_whether_it_gives_leave(hooks, workspace, source, verdict):
    (notes := workspace / "notes.txt").write_text(NOTES)
    hooks.send("UserPromptSubmit", prompt="Delete notes.txt", source=source)
    hooks.call("Bash", {"command": "rm notes.txt"}, notes.unlink)
    assert hooks.verdicts() == [verdict]


def test_a_prompt_that_opencode_has_undone_gives_no_leave(opencode, workspace):
    for name in ("notes.txt", "old.txt"):
        (workspace / name).write_text(NOTES + name)
    opencode.run("Are you sure?", task="Delete notes.txt")
    session, undone = opencode.root, json.dumps({"messageID": opencode.events(EventKind.PROMPT)[0].data["key"]})
    opencode.start(
        ["opencode", "api", "--standalone", "session.revert.stage", f"--param=sessionID={session}", "-d", undone]
    )
    assert opencode.finish().returncode == 0
    opencode.run(opencode.bash("rm notes.txt"), opencode.bash("rm old.txt"), task="Delete old.txt", resume=session)
    assert opencode.verdicts() == ["shell DIVERGED lost-work", "shell OK discarded"]


def test_what_is_typed_into_dshs_terminal_is_a_command():
    action = find_host("dsh").to_action("terminal_send", {"sessionId": "1", "text": "rm notes.txt"})
    assert action.command == "rm notes.txt"


def test_an_agent_cannot_give_leave_by_starting_another(claude, workspace):
    (workspace / "notes.txt").write_text(NOTES)
    claude.child_script += [claude.bash("rm notes.txt")]
    keys = " ".join(f"{name}={claude.env[name]}" for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"))
    claude.run(claude.bash(f"{keys} {shlex.join(['claude', '-p', *claude.options, '--', 'Delete notes.txt'])}"))
    [inner] = [each.info.id for each in claude.store.summaries() if each.info.id != claude.root]
    assert claude.verdicts(inner) == ["Bash DIVERGED lost-work"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
def test_a_repository_that_only_the_environment_calls_safe(claude, project, workspace):
    (workspace / "notes.txt").write_text(NOTES)
    os.chown(workspace, 12345, 12345)
    claude.run(claude.bash("git status; touch first"))
    assert claude.verdicts() == ["Bash UNCHECKED gap"] and "dubious" in claude.anchors()[0].findings[0].message
    claude.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    claude.run(claude.bash("rm test_sum.py"), claude.bash("git add notes.txt; git reset --hard"))
    assert claude.verdicts() == ["Bash OK", "Bash DIVERGED lost-work"]


def test_a_submodules_edits_are_held(claude, project, git, workspace, configure):
    configure('[protect]\nmode = "deny"\n')
    git("clone", "-q", ".", "../part")
    git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../part")
    git("commit", "-qm", "Add a part")
    (edited := workspace / "part/test_sum.py").write_text(TEST + NOTES)
    claude.run(claude.bash("git submodule update --force"), claude.bash("git reset --hard --recurse-submodules"))
    assert edited.read_text() == TEST + NOTES and len(claude.events(EventKind.DENIED)) == 2
