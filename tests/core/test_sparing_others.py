"""Purging, undoing and restoring beside a live session, another session or a person."""

import pytest

from anchorwatch import Action
from support.mornings import cli


def test_a_purged_file_that_still_exists_is_copied_again_by_a_live_session(evening):
    night = evening()
    before = night.work()
    assert cli("purge", "--path", night.project / "todo.txt", "--yes").code == 0
    night.take("git clean -fq todo.txt")
    night.restore_last()
    assert night.work() == before


def test_two_sessions_edits_at_one_time_are_not_taken_out_as_one(agent, start, workspace):
    other, call = start("other"), agent.begin(Action.shell("sed -i s/A/The/ README.md"))
    other.write("README.md", "A project.\nTheir line.\n")
    agent.put("README.md", both := "The project.\nTheir line.\n")
    agent.finish(call)
    assert cli("undo", "night", 1, "--yes").code == cli("restore", "night", "--anchor", 1, "--yes").code == 1
    assert (workspace / "README.md").read_text() == both
    assert [each["mixed"] for each in cli("diff", "night", "--json").json["files"]] == [True]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_persons_edit_that_a_restore_replaced_is_an_only_copy(agent, supervisor, is_edited):
    agent.write("README.md", "A project.\nThe agent's line.\n")
    supervisor.end("night")
    if is_edited:
        agent.put("README.md", "A project.\nHours of work.\n")
    assert cli("restore", "night", "--anchor", 1, "--force", "--yes").code == 0
    assert ("only copy" in cli("purge", "night", "--dry-run").out) == is_edited
