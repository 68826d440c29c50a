"""Taking out one hunk. The judge is the text that the edits were made from."""

import random

import pytest

from anchorwatch.history import restore
from anchorwatch.history.review.hunks import plan_without_hunk_at
from anchorwatch.history.review.net_change import net_change
from anchorwatch.history.review.patches import file_diffs
from anchorwatch.model.errors import BadRequest
from anchorwatch.supervisor import Supervisor
from support.acting import Agent

PLACES = (0, 14, 29)


@pytest.fixture
def agent(store, workspace):
    (workspace / "old.sh").write_text("echo old\n")
    (workspace / "old.sh").chmod(0o755)
    with Supervisor(store) as supervisor:
        agent = Agent(supervisor, workspace, "hunks")
        yield agent
        agent.dispose()


def text_with(edits, ending, last):
    lines = [new for number in range(30) for new in edits.get(number, [f"line {number}"])]
    return ending.join(lines) + last


def plan_at(agent, path, line, **options):
    [file] = (each for each in file_diffs(net_change(agent.log).files) if each.path == path)
    return plan_without_hunk_at(agent.log, file, line, **options)


def test_only_that_hunk_goes_whatever_the_line_endings(agent):
    chance = random.Random(1)
    for number in range(12):
        ending, path, place = chance.choice(("\n", "\r\n")), f"{number}.txt", PLACES[number % 3]
        last = chance.choice((ending, ""))
        edits = {at: chance.choice(([], [f"新 {at}"], [f"line {at}", f"more {at}"])) for at in PLACES}
        agent.put(path, text_with({}, ending, last)).prompt().write(path, text_with(edits, ending, last))
        restore.apply(agent.log, plan_at(agent, path, place + 1, was_removed=True).plan)
        del edits[place]
        assert (agent.workspace / path).read_bytes().decode() == text_with(edits, ending, last)
        agent.turn_end()


def test_your_later_edit_stays_and_one_that_overlaps_stops_it(agent):
    agent.put("a.txt", text_with({}, "\n", "\n")).prompt()
    agent.write("a.txt", text_with({0: ["first"], 29: ["last"]}, "\n", "\n"))
    agent.put("a.txt", text_with({0: ["first"], 14: ["mine"], 29: ["mine too"]}, "\n", "\n"))
    plan, clashes = plan_at(agent, "a.txt", 30)
    assert (plan.steps, [each.path for each in clashes]) == ((), ["a.txt"])
    with pytest.raises(BadRequest, match="in no hunk"):
        plan_at(agent, "a.txt", 15)
    restore.apply(agent.log, plan_at(agent, "a.txt", 1).plan)
    assert agent.text("a.txt") == text_with({14: ["mine"], 29: ["mine too"]}, "\n", "\n")


def test_the_one_hunk_of_a_new_or_deleted_file_is_the_file(agent):
    agent.prompt("Delete old.sh.").write("new.txt", "something else\n").run("rm old.sh")
    restore.apply(agent.log, plan_at(agent, "new.txt", 1).plan)
    restore.apply(agent.log, plan_at(agent, "old.sh", 1, was_removed=True).plan)
    assert not (agent.workspace / "new.txt").exists()
    assert (agent.text("old.sh"), (agent.workspace / "old.sh").stat().st_mode & 0o777) == ("echo old\n", 0o755)
