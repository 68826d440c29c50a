"""A mistake in config.toml costs that setting. Where the setting guards something, the safe side is taken."""

import os
from operator import attrgetter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorwatch import Store
from anchorwatch.model.settings.reading import Reading
from anchorwatch.model.settings.safe_side import SAFE_SIDES
from support.driving import console
from support.hook_driver import HookDriver
from support.mornings import cli

READING = ["status", "log one", "ledger one", "report one", "epochs one", "processes one", "plan", "ack one"]


@pytest.mark.parametrize(
    "mistake", ["min_gapp = 3", 'theme = "pink"', "feedback = ", "oops", "[verifier\nchecks = []", "[alerts]\non = 3"]
)
@pytest.mark.parametrize("is_moved", [False, True])
def test_sessions_are_still_found(agent, configure, tmp_path, mistake, is_moved):
    root = f'anchor_root = "{tmp_path / "elsewhere"}"\n' * is_moved
    configure(root)
    agent().write("a.py", "a = 1\n")
    (Store().home / "cache" / "anchor-root").unlink(missing_ok=True)  # An earlier release left none.
    configure(f"{root}{mistake}\n")

    ran = cli("log", "one")

    assert (ran.code, "a.py" in ran.out, "warning" in ran.err and "config.toml" in ran.err) == (0, True, True)


@pytest.mark.parametrize("line", ['anchor_rot = "{}"', "anchor_root = {}", 'anchor_root = "{}'])
def test_a_mistake_in_anchor_root_itself_hides_nothing(agent, configure, tmp_path, line):
    configure(f'anchor_root = "{tmp_path / "elsewhere"}"')
    agent().write("a.py", "a = 1\n")
    configure(line.format(tmp_path / "elsewhere"))

    assert "a.py" in cli("log", "one").out


async def test_reading_and_recovering_work_while_verifying_refuses(agent, configure):
    night = agent().prompt().write("a.py", "a = 1\n").write("a.py", "a = 2\n").crash()
    configure('[verifier]\ncheks = ["false"]\ncommand = ["true"]\n')

    assert {line: cli(*line.split()).code for line in READING} == dict.fromkeys(READING, 0)
    assert "FAIL" in cli("check", "one").out
    async with console(Store(), "one") as operator:
        await operator.sees("a.py", "verifier.cheks")
    assert "Nothing is verified" in cli("verify", "one", "done").err and cli("gc").code == 0
    assert cli("adopt", "one").code == 0
    assert cli("restore", "one", "--anchor", "2", "--yes").code == 0
    assert night.text("a.py") == "a = 1\n"


def test_the_settings_that_are_right_still_apply(configure):
    configure('theem = 1\ntheme = "light"\n[alert]\ndeadline = 9\n[verifier]\nchecks = [\n  "a",\n]\nstrict = 1\n')
    settings = Store().settings()

    assert (settings.theme, settings.deadline, settings.verifier.checks) == ("light", 2, ("a",))


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ('[protect]\nmode = "dney"', "protect.mode", "deny"),
        ("[protect]\nmode = ask", "protect.mode", "deny"),
        ('[protcet]\nmode = "ask"', "protect.mode", "deny"),
        ('protect = "ask"', "protect.mode", "deny"),
        ('[protect\nmode = "ask"', "protect.mode", "ask"),
        ('[epoch]\nmode = "nope"', "protect.mode", "off"),
        ('[protect]\ndeny = "git push*"', "protect.deny", ("git push*",)),
        ('[protect]\ndeny = ["a", "b\nallow = ["c"]', "protect.deny", ("a", "b")),
        ('[protect]\npause_on = ["lostwork", "loop"]', "protect.pause_on", ("lost-work", "loop")),
        ('[protect]\nallow = ["*"]\n[workspace."/w".protect]\nallow = 3', "protect.allow", ()),
        ('[store]\nkeep_secrets = "yes"', "store.keep_secrets", False),
        ('[store]\nretention_days = 7\n[workspace."/w".store]\nretention_days = "never"', "store.retention_days", 0),
        ('[store]\nquota_mb = "20 GB"', "store.quota_mb", 1e9),
        ('[export]\ncontent = true\n[workspace."/w".export]\ncontent = "no"', "export.content", False),
        ('[export]\notlp = true\nendpoint = "collector:4318"', "export.otlp", False),
        ('[verifier]\nstrict_tests = "on"', "verifier.strict_tests", True),
        ('[workspace."/w"]\nenabled = flase', "enabled", False),
        ('[workspace."/w]\nenabeld = false', "enabled", False),
        ('[workspace."/other"]\nenabled = "no"', "enabled", True),
        ("enabled = True", "enabled", True),
        ("[alerts]\nenabled = false", "enabled", True),
        ('min_gap = 3\n[workspace."/w"]\nmin_gap = 0', "min_gap", 3),
        ('oops\n[verifier]\nchecks = ["""\nmake\ntest"""]', "verifier.checks", ("make\ntest",)),
        ('[keys]\nquit = 3\nhelp = "f1"', "keys", {"help": "f1"}),
    ],
)
def test_what_stands_in_for_a_wrong_setting(store, configure, text, name, value):
    configure(text)
    assert attrgetter(name)(store.settings("/w")) == value and store.config.warning()


@pytest.mark.parametrize(
    "text", ['checks = ["a"]', '[verifier]\nchecks = ["a"', "[verifier]\nchecks = []\nchecks = ['a']"]
)
def test_nothing_is_verified_while_a_check_may_be_missing(agent, configure, text):
    agent().write("a.py", "a = 1\n")
    configure(text)
    assert "Nothing is verified" in cli("verify", "one", "done").err


@pytest.mark.parametrize("text", ["[store]\nquota = 50000", "anchor_root = 3"])
def test_nothing_is_dropped_by_a_wrong_limit(agent, configure, text):
    agent().write("a.py", "a = 1\n")
    configure(text)
    ran = cli("gc")
    assert ran.code == 1 and "Nothing is dropped" in ran.err


@pytest.mark.parametrize("content", [b'theme = "drak"', b"\x89\0\xff[[[=\n" * 50, None])
def test_a_session_starts_and_the_operator_is_told(store, workspace, content):
    store.home.mkdir()
    os.mkfifo(store.config.path) if content is None else store.config.path.write_bytes(content)
    host = HookDriver(store, workspace)
    try:
        assert "config.toml" in host.send("SessionStart", source="startup")["systemMessage"]
        host.write("a.txt")
    finally:
        for server in host.servers():
            server.kill()
    assert host.verdicts() == ["OK"] and sum("config.toml" in text for text in host.texts("notice")) == 1
    assert "config.toml" in cli("status").err and "problem  settings" in cli("doctor").out


def test_each_safe_side_is_that_of_a_setting():
    settings = Reading(unreadable="no").by_workspace[""].settings
    assert settings.enabled and all(attrgetter(name)(settings) is not None for name in SAFE_SIDES)


WORDS = [
    "\n",
    "\n[",
    "]",
    " = ",
    '"',
    "'",
    ".",
    "{}",
    "1",
    "true",
    '"/w"',
    "workspace",
    "keys",
    "store",
    "protect",
    "deny",
]


@given(st.lists(st.sampled_from([*WORDS, "enabled", "pause_on", "export", "headers", "\\u0000", "~"]), max_size=30))
def test_no_text_is_too_wrong_to_read(words):
    assert "" in Reading("".join(words)).by_workspace
