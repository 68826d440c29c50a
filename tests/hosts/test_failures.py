"""A model's service that turns the real hosts down, and a host that is told to stop."""

import json
import re
import time
from pathlib import Path

import pytest

from anchorwatch.workspace.process_exit import ExitWatch
from support.anthropic_model import Reply, usage_limit
from support.states import alerts_due, becomes
from support.waiting import wait_until

pytestmark = pytest.mark.host


NO_CREDIT = {
    "opencode": Reply(error=(402, "Insufficient Balance")),
    "dsh": Reply(error=(402, "Insufficient Balance")),
    "claude-code": Reply(error=(400, "Your credit balance is too low to access the Anthropic API.")),
    "codex": Reply(error=(429, "No quota"), error_fields={"type": "insufficient_quota", "code": "insufficient_quota"}),
}


def test_a_limit_a_bad_key_and_no_credit_are_told_apart(each_host):
    rig, resets_at = each_host, int(time.time()) + 3000
    if rig.name == "claude-code":  # Only a subscription has a reset time.
        rig.env["CLAUDE_CODE_OAUTH_TOKEN"] = rig.env.pop("ANTHROPIC_API_KEY")

    if rig.name == "opencode":  # Otherwise it waits, and tries again by itself.
        rig.env["ANCHORWATCH_RUN"] = "none"

    def fails_with(reply, activity):
        rig.script[:] = [reply] * 30
        rig.headless()
        rig.finish()
        wait_until(lambda: rig.log().summary().phase == "ended")
        return becomes(rig.store, rig.root, activity)

    limited = fails_with(usage_limit(resets_at), "limited")
    assert abs(limited.summary.failure.resets_at / 1000 - resets_at) < 120 and "resets at" in limited.attention.detail
    assert json.loads(rig.cli("status", "--json").stdout)[0]["resetsAt"] == limited.summary.failure.resets_at
    assert alerts_due(rig.store) == ["limit"]
    assert fails_with(Reply(error=(401, "Bad key")), "failed").summary.failure.kind == "auth"
    assert "credit" in fails_with(NO_CREDIT[rig.name], "failed").attention.reasons[0]
    assert alerts_due(rig.store) == ["failure"] * 2

    rig.script.clear()
    rig.run(rig.bash("echo 'API Error: 429 rate_limit usage_limit_exceeded'"), "I hit a usage limit: 429.")
    becomes(rig.store, rig.root, "ended")
    assert alerts_due(rig.store) == []


@pytest.mark.parametrize("kind", ["limit", "outage"])
def test_claude_codes_failure_is_known_though_its_hook_never_arrives(claude, kind):
    settings = json.loads(claude.hooks_file.read_text())
    del settings["hooks"]["StopFailure"]
    claude.hooks_file.write_text(json.dumps(settings))
    claude.env["CLAUDE_CODE_OAUTH_TOKEN"] = claude.env.pop("ANTHROPIC_API_KEY")
    resets_at = int(time.time()) + 3000 if kind == "limit" else 0
    claude.script += [claude.bash("true"), usage_limit(resets_at) if resets_at else Reply(error=(529, "Overloaded"))]
    claude.headless()
    claude.finish()
    wait_until(lambda: claude.log().summary().phase == "ended")
    failure = claude.log().summary().failure
    assert (failure.kind, failure.resets_at) == (kind, resets_at * 1000)


def test_sigterm_to_codex_is_no_crash_where_the_system_tells(codex):
    codex.script += [codex.bash("sleep 60")]
    watch = ExitWatch(codex.headless().pid)
    wait_until(lambda: codex.root and codex.store.find(codex.root) and codex.log().summary().open)
    codex.host.terminate()
    codex.finish()
    becomes(codex.store, codex.root, "stopped early" if watch.exit_code() else "crashed")


def test_claude_codes_stamp_on_a_memory_is_no_mismatch(claude):
    def remember(request):
        note = Path(re.search(r"/[\w/.-]+/projects/[\w.-]+/memory", json.dumps(request.body))[0], "note.md")
        claude.script += [claude.edit(note, "Body", "More"), claude.once(lambda: note.write_text("tidied\n"))]
        claude.script.append(claude.bash("true"))
        return claude.write(note, "---\nname: note\ndescription: a thing\ntype: project\n---\n\nBody\n")

    claude.run(claude.bash("true"), remember)
    assert [each.verdict for each in claude.anchors()] == ["OK"] * 4
    written = claude.anchors()[1]
    assert b"metadata:" in claude.log().contents.get(written.changes[0].after.hash)
