"""What a later release may write is shown as it is."""

import json

import pytest

from anchorwatch import FindingKind, Store
from anchorwatch.ledger import Ledger
from support.driving import console
from support.mornings import cli


def rewrite(path, change):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    change(records[-1])
    path.write_text("".join(json.dumps(each) + "\n" for each in records))


@pytest.mark.parametrize("verdict", ["OK", "DIVERGED"])
async def test_an_unknown_finding_kind_is_no_damage(agent, verdict):
    log = agent().write("a.py", "a = 1\n").end().log
    [folder] = (log.dir / "anchors").iterdir()

    def from_the_future(post):
        post |= {"findings": [{"kind": "time-travel", "message": "it ran tomorrow"}], "settled": "undone"}
        post["changes"][0]["after"]["withheld"] = "licensed"

    rewrite(folder / "post.json", from_the_future)
    (folder / "verdict").write_text(verdict)
    log.timeline.discard_index()

    [shown] = json.loads(cli("log", "one", "--json").out)
    assert (shown["verdict"], shown["findings"][0]["kind"], "damage" in shown) == (verdict, "time-travel", False)
    assert "time-travel: it ran tomorrow" in cli("log", "one").out
    assert ("time-travel" in cli("report", "one").out) == (verdict == "DIVERGED")
    assert "time-travel" not in list(FindingKind)
    async with console(Store(), "one") as operator:
        await operator.press("g")
        await operator.sees(f"{'✓' if verdict == 'OK' else '✗'} time-travel: it ran tomorrow")


def test_unknown_values_in_a_session_an_epoch_and_a_round_are_no_damage(agent, configure):
    configure('[verifier]\nchecks = ["true"]')
    log = agent().prompt().claim("Done.").compact().end().log
    rewrite(log.dir / "session.json", lambda info: info["epoch"].update(mode="dream", depth=3))
    rewrite(next((log.dir / "epochs").rglob("*2*.json")), lambda epoch: epoch.update(mode="dream"))
    rewrite(
        log.dir / "ledger.jsonl",
        lambda entry: entry.update(source="timer", checks=[{"command": "x", "outcome": "moot"}]),
    )

    ran = cli("report", "one")
    assert all(word in ran.out for word in ("dream", "timer", "moot")) and "damaged" not in ran.out
    assert not Ledger(log).round(1).progress
