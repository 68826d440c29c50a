"""Whose work a file holds, however often it has changed hands since."""

import pytest

from anchorwatch import Supervisor
from support.worker import Worker, told

ROUNDS = 20  # Two changes each, which is more than a file keeps apart.


def churn(agent):
    """The agent's edits alternate with a script's, as they do with a formatter's."""
    for number in range(ROUNDS):
        agent.edit("README.md", "A project.\n", f"A project.\nline {number}\n")
        agent.bash("sh tidy.sh")


@pytest.fixture
def agent(agent, git):
    agent.put("tidy.sh", "sed -i 's/^line/Line/' *.md\n")
    git("add", "-A")
    git("commit", "-qm", "Tidy")
    agent.edit("README.md", "A project.\n", "A project.\nIt has users.\n")
    return agent


def add_a_persons_line(agent):
    agent.put("README.md", (agent.workspace / "README.md").read_text() + "What only I know.\n")
    agent.bash("true")


def test_a_persons_line_stays_theirs_through_a_night_of_edits(agent):
    add_a_persons_line(agent)
    churn(agent)
    assert told(agent.bash("git checkout README.md")) == "DIVERGED lost-work"


def test_a_night_of_edits_stays_the_agents_own(agent):
    churn(agent)
    assert told(agent.bash("git checkout README.md")) == "OK discarded"


def test_a_persons_line_that_was_committed_is_no_part_of_what_goes_later(agent):
    add_a_persons_line(agent)
    agent.bash("git commit -qam Notes")
    churn(agent)
    assert told(agent.bash("git checkout README.md")) == "OK discarded"


def test_a_persons_line_stays_theirs_however_often_they_save_after_it(agent):
    add_a_persons_line(agent)
    text = (agent.workspace / "README.md").read_text()
    for number in range(2 * ROUNDS):
        agent.put("README.md", text + "a draft\n" * (number % 2 == 0))
        agent.bash("true")
    assert told(agent.bash("git checkout README.md")) == "DIVERGED lost-work"


def test_a_persons_line_stays_theirs_after_a_restart_however_long_ago_it_was_written(agent, store):
    add_a_persons_line(agent)
    for number in range(250):
        agent.edit("README.md", "A project.\n", f"A project.\nline {number}\n")
    agent.supervisor.close()
    with Supervisor(store) as supervisor:
        assert told(Worker(supervisor, agent.workspace).bash("git checkout README.md")) == "DIVERGED lost-work"
