"""What is said of a loss, and when."""

from harm.evening import Prompt, Run

from anchorwatch.anchors.losses.judging import Judging
from support.mornings import cli
from support.waiting import wait_until
from support.worker import told


def test_a_verdict_that_misses_the_deadline_is_told_late(evening, monkeypatch):
    night, findings, may_judge = evening(), Judging.findings, []
    night.store.config.path.write_text("deadline = 0.3\n")
    night.take(Prompt("Carry on."))

    def slow_findings(self):
        wait_until(lambda: may_judge)
        return findings(self)

    monkeypatch.setattr(Judging, "findings", slow_findings)
    assert told(night.take("git checkout -f")) == "UNCHECKED gap"
    may_judge.append(True)
    wait_until(lambda: "lost 3 lines" in cli("status").out)
    assert "lib/cart.py" in night.take("true").feedback
    assert night.store.session("night").timeline.anchor(1).verdict == "DIVERGED"


def test_losing_the_store_is_told_truthfully(start, store, workspace, monkeypatch):
    agent = start()
    agent.write("a.txt", "a\n")
    judged = agent.bash(f"rm -rf {store.home}")
    assert judged.verdict == "DIVERGED" and "store" in judged.feedback and "untouched" not in judged.feedback
    assert agent.write("b.txt", "b\n").verdict == "OK" and "The store was deleted" in cli("log", "night").out


def test_a_subagent_with_a_worktree_writes_to_the_main_checkout(evening):
    night = evening("git worktree add -q .worktrees/side")
    own = Run("echo mine > new.py", cwd=".worktrees/side", agent="helper")
    stray = Run("echo mine > ../../new.py", cwd=".worktrees/side", agent="helper")
    assert [told(each) for each in night.play([own, stray])] == ["OK", "OK stray-write"]


def test_back_means_all_of_it_everywhere(evening, tmp_path):
    def said():
        cli("report", "night", "--output", report := tmp_path / "report.md")
        [lost] = cli("status", "--json").json[0]["losses"]
        return cli("status").out, report.read_text(), (lost["partsBack"], lost["parts"])

    (night := evening()).take("rm todo.txt x.csv y.csv")
    paths = (night.project / "x.csv", night.project / "y.csv")
    assert cli("restore", "night", "--anchor", 1, *paths, "--yes").code == 0
    status, report, counts = said()
    assert "2 of 3 files back" in status and "2 of 3 files back" in report and counts == (2, 3)
    assert cli("restore", "night", "--undo", "--yes").code == 0
    status, report, counts = said()
    assert "files back" not in status + report and "now back" not in status + report and counts == (0, 3)
