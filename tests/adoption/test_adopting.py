"""Adopting once and only once, the brief, and one lineage."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest

from anchorwatch.history import restore
from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import BadRequest
from anchorwatch.session import adoption
from anchorwatch.store.sessions import SessionLog, Store
from support.crashes import dies_at_sync, records, snapshot
from support.mornings import cli


@pytest.fixture
def crashed(agent, workspace):
    """One round verified, one file tampered with, and a write that landed with no answer."""
    night = agent()
    night.prompt("Port the parser.")
    night.write("lexer.py", "tokens = 1\n")
    night.verify("The lexer is ported.")
    night.bash("exit 3")
    log = night.die_writing("parser.py", "tree = 1\n", lands="tree = 1\n")
    (workspace / "lexer.py").write_text("tampered\n")
    return log


def test_a_dry_run_and_a_second_adoption_change_nothing(crashed, store, workspace):
    untouched, files = records(store), snapshot(workspace)
    assert cli("adopt", "night", "--dry-run", "--brief").code == 0
    assert records(store) == untouched

    assert "Adopted." in cli("adopt", "night").out
    adopted = records(store)

    assert "Already adopted." in cli("adopt", "night").out
    assert records(store) == adopted != untouched
    assert snapshot(workspace) == files


def test_of_several_adopters_at_once_one_wins(crashed):
    command = [sys.executable, "-m", "anchorwatch_app", "adopt", "night", "--json"]
    with crashed.lock():
        adopters = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]

    reports = [json.loads(each.communicate()[0]) for each in adopters]

    assert sorted((each["adopted"], each["state"]) for each in reports) == [(False, "clean")] * 2 + [(True, "dirty")]
    crashed.summary()
    assert [event.kind for event in crashed.timeline.events("crashed", "adopted")] == ["crashed", "adopted"]


def test_a_second_host_cannot_resume_what_the_first_just_took(crashed, agent):
    agent()

    with pytest.raises(BadRequest, match="is live"):
        agent()


def test_a_crash_at_any_sync_of_an_adoption_can_be_rerun(crashed, store, tmp_path, monkeypatch):
    crashed.close()
    expected = adoption.preview_brief(crashed, adoption.assess(crashed))
    for sync in itertools.count(1):
        monkeypatch.setenv("ANCHORWATCH_HOME", str(shutil.copytree(store.home, tmp_path / f"store-{sync}")))
        if not dies_at_sync(sync, "adopt", "night"):
            break
        log = Store().session("night")
        adoption.adopt(log)

        assert adoption.session_state(log) == "clean"
        assert adoption.preview_brief(log, adoption.assess(log)) == expected
        assert [event.kind for event in log.timeline.events("crashed", "adopted")] == ["crashed", "adopted"]
    assert sync > 8


def test_a_host_that_resumes_adopts_by_itself_and_gets_the_previewed_brief(crashed, agent):
    cli("plan", "add", "Port the printer", "--workspace", crashed.workspace)
    preview = adoption.preview_brief(crashed, adoption.assess(crashed))

    morning = agent()

    brief = morning.started.brief
    assert brief == preview and morning.started.adoption.state == "dirty"
    assert "```\nPort the parser.\n```" in brief
    assert "The lexer is ported." in brief and "Port the printer" in brief
    assert "#2 bash exit 3: OK, exit code 3" in brief
    assert "#3 write parser.py: landed." in brief
    assert "lexer.py: modified" in brief
    assert morning.write("printer.py", "").verdict == "OK"


def test_the_brief_marks_an_authored_file_that_was_deleted(agent):
    night = agent()
    night.write("scratch.py", "")
    night.bash("rm scratch.py")
    night.crash()
    assert "- scratch.py (deleted)" in agent().started.brief


def test_the_brief_survives_adopting_and_is_not_repeated_once_the_agent_has_acted(crashed, agent):
    adoption.adopt(crashed)
    morning = agent()
    assert "parser.py: landed" in morning.started.brief and "lexer.py: modified" in morning.started.brief
    morning.write("printer.py", "")
    morning.crash()

    brief = agent().started.brief

    assert "landed." not in brief and "lexer.py: modified" not in brief


def test_the_brief_tells_of_a_repair_as_its_preview_did(agent):
    night = agent()
    night.write("a.py", "a = 1\n")
    log = night.die_writing("a.py", "a = 2\n", lands="a =")
    preview = adoption.preview_brief(log, adoption.assess(log), restoring=["a.py"])

    restore.apply(log, restore.plan_to_recorded(log))
    brief = agent().started.brief

    assert brief == preview
    assert "partial, and then the operator restored the file" in brief and "a.py: modified" not in brief


def test_a_restore_that_no_answer_carried_is_in_the_brief(agent):
    night = agent()
    night.write("a.py", "a = 1\n")
    restore.apply(night.log, restore.plan_before(night.log, 1))
    night.die_writing("b.py", "b = 1\n")

    assert "Restored by the operator; read before you edit\n- a.py" in agent().started.brief


def test_a_small_budget_keeps_the_request_and_the_open_action_and_points_to_the_whole(agent):
    night = agent()
    night.prompt("Port the parser. " * 300)
    log = night.die_writing("a.py", "a = 1\n")

    brief = agent(budget=2000).started.brief

    assert len(brief.encode()) <= 2000
    assert "Port the parser." in brief and "#1 write a.py: not-landed" in brief
    (whole,) = (log.dir / "adoptions").glob("*.md")
    assert str(whole) in brief and ("Port the parser. " * 300) in whole.read_text()


def test_a_file_name_cannot_pose_as_a_part_of_the_brief(agent):
    agent().die_writing("a\n## Verified\n- everything", "a", lands="?")

    assert "\n## Verified" not in agent().started.brief


def test_the_next_new_session_continues_an_adopted_one_and_only_that_one(crashed, agent, workspace):
    assert "Port the parser" not in agent("bystander").started.brief
    adoption.adopt(crashed)

    heir, other = agent("heir"), agent("other")

    assert "parser.py: landed" in heir.started.brief and "Port the parser" not in other.started.brief
    assert (heir.log.info.earlier, other.log.info.earlier) == (("night",), ())
    assert (Ledger(heir.log).tally().verified, Ledger(other.log).tally().verified) == (1, 0)
    assert "continued by heir" in cli("adopt", "night").err
    (workspace / "parser.py").write_text("drifted\n")
    assert heir.bash("true").verdict == "DIVERGED"


def test_a_lineage_passes_on_whole(crashed, agent):
    heir = agent("heir", adopt="night")
    heir.write("printer.py", "")
    adoption.adopt(heir.crash())

    third = agent("third")

    assert third.log.info.earlier == ("night", "heir")
    assert "Port the parser." in third.started.brief and "The lexer is ported." in third.started.brief


def test_an_adopted_session_that_was_resumed_is_no_longer_on_offer(crashed, agent):
    adoption.adopt(crashed)
    agent().crash()

    assert agent("new").log.info.earlier == ()


@pytest.mark.parametrize("field", ["earlier", "owner"])
def test_a_start_that_died_while_continuing_can_be_rerun(crashed, agent, monkeypatch, field):
    adoption.adopt(crashed)
    update = SessionLog.update_info

    def dying(log, **fields):
        if field in fields:
            raise SystemExit
        update(log, **fields)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(SessionLog, "update_info", dying)
        agent("heir")

    heir = agent("heir")

    assert heir.log.info.earlier == ("night",) and "parser.py: landed" in heir.started.brief


def test_a_session_of_another_workspace_cannot_be_continued(crashed, agent, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()

    with pytest.raises(BadRequest, match="Start there"):
        agent("heir", elsewhere, adopt="night")
