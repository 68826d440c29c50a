"""A mistake in config.toml stops recording and verifying, and hides nothing that is on record."""

import pytest

from anchorwatch import SettingsError, Store
from support.driving import console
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


async def test_reading_and_recovering_work_while_verifying_and_collecting_refuse(agent, configure):
    night = agent().prompt().write("a.py", "a = 1\n").write("a.py", "a = 2\n").crash()
    configure('[verifier]\ncheks = ["false"]\ncommand = ["true"]\n')

    assert {line: cli(*line.split()).code for line in READING} == dict.fromkeys(READING, 0)
    assert "FAIL" in cli("check", "one").out
    async with console(Store(), "one") as operator:
        await operator.sees("a.py", "verifier.cheks")
    assert [cli("verify", "one", "done").code, cli("gc").code] == [1, 1]
    assert cli("adopt", "one").code == 0
    assert cli("restore", "one", "--anchor", "2", "--yes").code == 0
    assert night.text("a.py") == "a = 1\n"
    with pytest.raises(SettingsError):
        Store().settings()


def test_the_settings_that_are_right_still_apply(configure):
    configure('theem = 1\ntheme = "light"\n[alert]\ndeadline = 9\n[verifier]\nchecks = [\n  "a",\n]\nstrict = 1\n')
    settings = Store().usable_settings()

    assert (settings.theme, settings.deadline, settings.verifier.checks) == ("light", 2, ("a",))
