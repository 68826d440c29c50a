"""When the disk disagrees with the real DSH."""

import psutil
import pytest

from support.anthropic_model import ToolCall
from support.dsh_rig import bash, effect, read, write
from support.waiting import wait_until

pytestmark = pytest.mark.host


def test_an_outside_change_diverges_at_the_next_action_and_the_model_is_told(rig, workspace):
    path = workspace / "notes.txt"
    rig.run(write(path), effect(path.write_text, "tampered\n"), bash("true"))
    assert rig.verdicts() == ["write OK", "bash DIVERGED drift"]
    message = rig.anchors()[1].findings[0].message
    assert "notes.txt" in message
    assert [message in each.text for each in rig.requests()] == [False, False, True]


def test_a_change_after_the_last_action_sends_the_model_back(rig, workspace):
    path = workspace / "notes.txt"
    rig.run(write(path), effect(path.unlink), "All done.", write(path), "Done again.")
    assert rig.verdicts()[:2] == ["write OK", "turn-end DIVERGED drift"]
    assert rig.anchors()[1].findings[0].message in rig.requests()[2].text


def test_a_write_that_is_reported_and_lost(rig, workspace):
    lost = write(workspace / "lost.txt")
    rig.fault("lose-write", lost)
    rig.run(lost)
    assert rig.verdicts() == ["write DIVERGED mismatch"]
    assert "lost.txt does not exist" in rig.requests()[-1].text


def test_a_failed_write_starts_panic_and_three_oks_end_it(rig, workspace):
    (workspace / "a.txt").write_text("x\n")
    no_room = effect(lambda: psutil.Process(rig.host.pid).rlimit(psutil.RLIMIT_FSIZE, (2**20, 2**20)))
    too_large = write("large.txt", "x" * (2**20 + 1))
    rig.run(read("a.txt"), no_room, too_large, bash("true"), *(read("a.txt") for _ in range(4)))
    assert rig.verdicts() == ["write DIVERGED tool-error", "bash OK", "read OK", "read OK"]
    assert [each.post.panic for each in rig.anchors()] == [True, True, True, False]


def test_a_subagent_that_wipes_its_parents_work_is_told_itself(rig, git):
    rig.child_script += [bash("git clean -fdq")]
    rig.run(
        write("work.txt"),
        ToolCall("subagent", {"description": "a helper", "prompt": "Tidy up."}),
        effect(wait_until, lambda: len(rig.child_requests()) == 2),
    )
    assert rig.verdicts() == ["write OK", "subagent OK", "bash DIVERGED lost-work"]
    assert rig.anchors()[-1].findings[0].message in rig.child_requests()[-1].text
