import io

import pytest

from support.mornings import cli
from support.trees import LINES, tree


def test_it_keeps_later_edits_tells_the_agent_and_can_be_undone(start, workspace):
    agent = start(files={"a.txt": LINES}).edit("a.txt", "line 10\n", "broken\n").edit("a.txt", "line 20\n", "good\n")
    agent.turn_end().put("a.txt", agent.text("a.txt") + "the operator's\n")
    before = tree(workspace)
    ran = cli("undo", "night", 1, "--yes")
    assert ran.code == 0 and "-broken\n+line 10" in ran.out and "Took action #1 out of 1 file" in ran.out
    assert agent.text("a.txt") == LINES.replace("line 20\n", "good\n") + "the operator's\n"
    patch = cli("diff", "night").out
    assert "+good" in patch and "broken" not in patch and "operator" not in patch
    assert "Nothing to take out" in cli("undo", "night", 1, "--yes").out
    assert cli("restore", "night", "--undo", "--yes").code == 0 and tree(workspace) == before


def test_a_running_agent_is_told_and_raises_no_alarm(start):
    agent = start(files={"a.txt": LINES}).edit("a.txt", "line 10\n", "broken\n").edit("a.txt", "line 20\n", "good\n")
    cli("undo", "night", 1, "--yes")
    judgement = agent.run("true").judgements[-1]
    assert judgement.verdict == "OK" and "took the changes of action #1 out of a.txt" in repr(judgement)


def test_a_conflict_changes_nothing_at_all_and_shows_where(start, workspace):
    agent = start(files={"a.txt": LINES}).run("sed -i 's/line 10/broken/' a.txt; echo new > b.txt")
    agent.edit("a.txt", "broken", "built on")
    before = tree(workspace)
    ran = cli("undo", "night", 1, "--yes")
    assert ran.code == 1 and tree(workspace) == before
    assert all(text in ran.out for text in ("a.txt:10", "built on", "line 10", "Changed later by #2"))
    [conflict] = cli("undo", "night", 1, "--yes", "--json").json["conflicts"]
    assert (conflict["path"], conflict["lines"], conflict["later"]) == ("a.txt", [10], [2])


def test_a_range_with_every_kind_of_change(start, workspace):
    agent = start(files={"a.txt": LINES, "gone": "kept\n", "run.sh": "echo\n", "crlf": LINES.replace("\n", "\r\n")})
    expected = tree(workspace)
    agent.run("rm gone; chmod +x run.sh; ln -s a.txt link").run("mv a.txt b.txt; printf '\\0' > new.bin")
    agent.run("sed -i 's/line 3\\r/bad\\r/' crlf").run("printf last >> crlf; echo later >> run.sh")
    assert cli("undo", "night", "1-3", "--yes").code == 0
    expected |= {"crlf": (expected["crlf"][0] + b"last", False), "run.sh": (b"echo\nlater\n", False)}
    assert tree(workspace) == expected


def test_a_range_that_brings_lost_work_back_ends_the_advice_to_restore_it(start):
    start(files={"notes": "the operator's\n"}).write("a.txt", "a\n").run("rm notes")
    assert "restore night --anchor 2" in cli("status").out
    assert cli("undo", "night", "1-2", "--yes").code == 0
    assert "restore night --anchor 2" not in cli("status").out


def test_it_follows_a_file_that_was_moved_since(start):
    agent = start(files={"a.txt": LINES}).edit("a.txt", "line 10\n", "broken\n").run("mv a.txt b.txt")
    assert cli("undo", "night", 1, "--yes").code == 0 and agent.text("b.txt") == LINES


def test_a_new_file_that_was_edited_since_is_not_deleted(start):
    agent = start().write("a.txt", LINES).edit("a.txt", "line 10\n", "good\n")
    assert cli("undo", "night", 1, "--yes").code == 1 and "good" in agent.text("a.txt")


@pytest.mark.parametrize("arguments", [["1"], ["1", "--dry-run"], ["0"], ["2"], ["2-1"], ["first"]])
def test_nothing_changes_without_a_yes_to_a_real_action(start, monkeypatch, arguments):
    agent = start().write("a.txt", "new\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert cli("undo", "night", *arguments).code == ("--dry-run" not in arguments)
    assert agent.text("a.txt") == "new\n"


def test_work_that_was_brought_back_stays_back_when_another_action_is_taken_out(start):
    agent = start(files={"a.txt": LINES}).edit("a.txt", "line 10\n", "broken\n").run("rm a.txt")
    assert cli("restore", "night", "--anchor", 2, "--yes").code == 0
    assert cli("undo", "night", 1, "--yes").code == 0
    assert "now back" in (shown := cli("status").out) and "--anchor 2" not in shown
    assert cli("restore", "night", "--undo", "--yes").code == 0 and "now back" in cli("status").out
    assert cli("restore", "night", "--undo", "--yes").code == 0 and "not back" in cli("status").out
    assert not (agent.workspace / "a.txt").exists()


def test_lost_lines_that_undo_merges_with_later_edits_are_back(start, git):
    agent = start(files={"a.txt": LINES})
    git("add", ".")
    git("commit", "-qm", "Begin")
    agent.put("a.txt", f"my only thought\n{LINES}").run("git reset --hard").edit("a.txt", "line 20\n", "good\n")
    assert "not back" in cli("status").out
    assert cli("undo", "night", 1, "--yes").code == 0 and "my only thought" in agent.text("a.txt")
    assert "now back" in cli("status").out
    assert cli("restore", "night", "--undo", "--yes").code == 0 and "not back" in cli("status").out


def test_a_loss_names_each_owners_share(start):
    start(files={"notes": "mine\nmine too\n"}).write("a.txt", "its own\n").run("find . -type f -delete")
    assert "#2 lost 2 lines of your work and 1 line of the agent's own work, in 2 files" in cli("status").out
