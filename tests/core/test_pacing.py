"""Sampling and panic mode."""

from anchorwatch import Action, Supervisor
from anchorwatch.store.row_filter import RowFilter
from support.worker import Worker, told


def test_a_failed_write_anchors_everything_until_three_oks(agent):
    steps = [
        agent.read("README.md"),
        agent.act(Action.write("a.txt", b"new"), status="error"),
        agent.bash("true"),
        agent.read("README.md"),
        agent.read("README.md"),
        agent.read("README.md"),
    ]
    assert [(step.verdict, step.panic) for step in steps] == [
        (None, False),
        ("DIVERGED", True),
        ("OK", True),
        ("OK", True),
        ("OK", False),
        (None, False),
    ]
    assert [anchor.folder for anchor in agent.log.timeline.anchors()] == [
        "00001-write#1",
        "00002-bash#2",
        "00003-read#3",
        "00004-read#4",
    ]
    assert [row.panic for row in agent.log.timeline.rows(RowFilter(kind="panic"))] == [True, False]


def test_unchecked_does_not_count_towards_ending_panic(agent, supervisor):
    agent.write("a.py", "a = 1\n", lands="")
    agent.bash("true")
    agent.bash("true")
    supervisor.gap("night", "lost")
    agent.put("a.py", "a = 2\n")
    unchecked = agent.bash("true")
    assert (unchecked.verdict, unchecked.panic) == ("UNCHECKED", True)
    assert not agent.bash("true").panic


def test_panic_and_its_count_survive_a_restart(agent, supervisor, store, workspace):
    agent.write("a.py", "a = 1\n", lands="")
    agent.bash("true")
    supervisor.close()
    with Supervisor(store) as restarted:
        again = Worker(restarted, workspace)
        assert again.started.brief is None
        assert [(each.verdict, each.panic) for each in (again.read("a.py"), again.read("a.py"))] == [
            ("OK", True),
            ("OK", False),
        ]


def test_thirty_writes_make_thirty_anchors_or_five_when_sparse(start, configure):
    counts = []
    for sampling in ("default", "sparse"):
        configure(f'sampling = "{sampling}"\n')
        agent = start(sampling)
        for number in range(30):
            agent.write(f"{sampling}{number}.txt", "text")
        counts.append(agent.log.summary().anchors)
        assert agent.alarms() == []
    assert counts == [30, 5]


def test_sparse_still_follows_what_an_unanchored_write_authored(start, configure):
    configure('sampling = "sparse"\nmin_gap = 2\n')
    agent = start()
    agent.write("a.txt", "a")
    assert told(agent.write("b.txt", "b")) == "unanchored"
    agent.put("b.txt", "spoilt")
    assert told(agent.write("c.txt", "c")) == "DIVERGED drift"


def test_an_unknown_tool_is_anchored_with_its_changes(agent):
    judged = agent.act(Action("mcp__paint"), lambda: agent.put("picture.svg", "<svg/>"))
    assert (told(judged), [change.path for change in judged.changed]) == ("OK", ["picture.svg"])


def test_only_identical_fruitless_calls_count_as_repeats(agent):
    for _ in range(3):
        agent.bash("false")
    assert agent.log.summary().repeats == 3
    for _ in range(3):
        agent.bash("echo more >> notes")
    assert agent.log.summary().repeats == 1
