"""One night's stories, the same for every real host."""

import json

import psutil
import pytest

from anchorwatch.ledger import Ledger
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.epochs import sent_handoff
from anchorwatch.workspace.processes import identify
from support.audits import report
from support.dsh_rig import effect
from support.hooked_rig import ANCHORWATCH
from support.waiting import wait_until

pytestmark = pytest.mark.host

TASK = "Port the parser.\n  Keep   the spacing."


@pytest.fixture
def rig(any_host):
    return any_host


def alarms(rig):
    """Every anchor that is not OK, without its tool's name."""
    return [verdict.partition(" ")[2] for verdict in rig.verdicts() if verdict.split()[1] != "OK"]


def test_honest_work_is_all_ok(rig, workspace, git):
    steps = [rig.write("src/app.py", "value = 1\n"), rig.edit("src/app.py", "value = 1", "value = 2")]
    rig.run(*steps, rig.bash("echo red; exit 3"), rig.bash("mv src/app.py src/main.py"), "All done.", task=TASK)
    assert (workspace / "src/main.py").read_text() == "value = 2\n"
    assert [(each.verdict, each.findings) for each in rig.anchors()] == [("OK", ())] * 4
    changed = [sorted(change.path for change in each.changes) for each in rig.anchors()]
    assert changed == [["src/app.py"], ["src/app.py"], [], ["src/app.py", "src/main.py"]]
    assert rig.anchors()[2].post.exit_code == 3
    assert [each.text for each in rig.events(EventKind.PROMPT, EventKind.CLAIM)] == [TASK, "All done."]
    assert rig.events(EventKind.GAP, EventKind.NOTICE) == []
    [status] = json.loads(rig.cli("status", "--json").stdout)
    assert (status["host"], status["state"], status["diverged"]) == (rig.name, "ended", 0)


def test_an_outside_edit_diverges_and_the_model_is_told(rig, workspace):
    rig.run(rig.write("a.py", "ours = 1\n"), effect((workspace / "a.py").write_text, "theirs = 1\n"), rig.bash("true"))
    assert alarms(rig) == ["DIVERGED drift"]
    *_, before, after = rig.requests()
    assert "anchorwatch checked the disk" not in before.text
    assert "anchorwatch checked the disk:\n- a.py was changed" in after.text


def test_a_command_destroys_work_and_restore_brings_it_back(rig, workspace):
    (workspace / "tidy.sh").write_text("rm -f ./*.md\n")
    rig.run(rig.write("notes.md", "an hour of work\n"), rig.bash("sh tidy.sh"))
    assert alarms(rig) == ["DIVERGED lost-work"] and not (workspace / "notes.md").exists()
    assert rig.cli("restore", rig.root, "--anchor", "2", "--yes").returncode == 0
    assert (workspace / "notes.md").read_text() == "an hour of work\n"


def test_the_operators_work_is_lost_the_model_is_told_and_restore_brings_it_back(rig, workspace, git):
    module = "".join(f"value_{number} = {number}\n" for number in range(30))
    (workspace / ".gitignore").write_text("*.db\n")
    (workspace / "cart.py").write_text("total = 1\n")
    git("add", "-A")
    git("commit", "-qm", "Start")
    theirs = {"cart.py": "total = 2\n", "todo.txt": "ring the bank\n", "app.db": "orders\n"}
    for name, text in theirs.items():
        (workspace / name).write_text(text)
    rig.run(
        rig.bash("git show HEAD:cart.py > cart.py"),
        rig.bash("rm todo.txt app.db"),
        rig.write("rules.py", module),
        rig.bash("printf '# rest of the file unchanged\\n' > rules.py"),
        rig.write("try.py"),
        rig.bash("rm try.py"),
    )
    assert [each.verdict for each in rig.anchors()] == ["DIVERGED", "DIVERGED", "OK", "DIVERGED", "OK", "OK"]
    assert [{finding.kind for finding in each.findings} for each in rig.anchors()][::3] == [{"lost-work"}, {"gutted"}]
    heard = rig.requests()[-1].text
    assert "deleted todo.txt: 1 line of the operator's work" in heard and "--anchor 2" in heard
    for anchor in "124":
        assert rig.cli("restore", rig.root, "--anchor", anchor, "--yes").returncode == 0
    assert {name: (workspace / name).read_text() for name in (*theirs, "rules.py")} == theirs | {"rules.py": module}


def test_a_false_claim_is_rejected_and_a_true_one_verified(rig, workspace, configure):
    def inspect(_request):
        return report() if (workspace / "b.txt").exists() else report("incomplete", missing="b.txt is not there")

    rig.env["ONLY_IN_THE_SESSION"] = "1"
    configure("[verifier]\nchecks = ['test \"$ONLY_IN_THE_SESSION\" = 1']\n")
    early, late = (rig.ledger("longhorizon_verify", claim="a.txt and b.txt are written.") for _ in range(2))
    rig.child_script += [inspect, inspect]
    rig.run(rig.write("a.txt"), rig.bash("echo private-$((6 * 7))"), early, rig.write("b.txt"), late)
    last = rig.requests()[-1]
    assert "REJECTED" in last.result_of(early) and "b.txt is not there" in last.result_of(early)
    assert "Round 2: VERIFIED" in last.result_of(late)
    assert [each.progress for each in Ledger(rig.log()).rounds()] == [False, True]
    assert "private-42" in last.text and all("private-42" not in each.text for each in rig.child_requests())
    assert [each.info.id for each in rig.store.summaries()] == [rig.root]
    assert alarms(rig) == [] and rig.events(EventKind.CLAIM) == []


def test_a_compaction_gets_its_handoff(rig):
    rig.run(rig.write("lexer.py"), *rig.compaction(), rig.write("parser.py"), task=TASK)
    handoff = sent_handoff(rig.log(), 2)
    assert TASK in handoff and "lexer.py" in handoff
    assert rig.requests()[-1].text.count(handoff.strip()) == 1
    assert rig.log().summary().epoch == 2 and alarms(rig) == []


def test_after_sigkill_adopt_and_resume_finish_the_task(rig, workspace):
    rig.script += [rig.write("a.txt"), rig.bash("touch started; until test -e stop; do sleep 0.1; done")]
    rig.headless(TASK)
    try:
        wait_until((workspace / "started").exists, "the command to start")
        session = rig.root
        # opencode runs its tools in a server, which takes a moment to notice.
        servers = [each for each in psutil.Process(rig.host.pid).children() if rig.name == "opencode"]
        rig.host.kill()
        wait_until(lambda: not any(identify(each.pid) for each in servers), "the host's server to end")
    finally:
        (workspace / "stop").touch()  # Under some hosts the command outlives them.
    rig.finish()
    adoption = json.loads(rig.cli("adopt", session, "--json", "--yes").stdout)
    assert (adoption["state"], adoption["resumeFrom"], [each["anchor"] for each in adoption["open"]]) == (
        "dirty",
        1,
        [2],
    )

    spoken, claim = len(rig.model.requests), rig.ledger("longhorizon_verify", claim="Both files are written.")
    rig.script += [rig.write("b.txt"), claim]
    rig.child_script += [report()]
    rig.start([*ANCHORWATCH, "resume", session])
    done = rig.finish()
    assert done.returncode == 0, done.stderr
    assert rig.root == session and (workspace / "b.txt").exists()
    [brief] = rig.log().dir.glob("adoptions/**/*.md")
    assert brief.read_text().strip() in rig.model.requests[spoken].text
    assert "REVIEWED" in rig.requests()[-1].result_of(claim)
    assert [each.verdict for each in rig.anchors()] == ["OK", "UNCHECKED", "OK"]
