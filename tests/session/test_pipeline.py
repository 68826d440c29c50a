"""Events that are delivered twice, and answers with little room."""

import ast
import shlex
from pathlib import Path

import pytest

import anchorwatch_plugin
from anchorwatch import Action, Outcome
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import events
from anchorwatch.session.pipeline import Pipeline
from support.mornings import cli


@pytest.fixture
def pipeline(store, workspace):
    pipeline = Pipeline(store)
    pipeline.handle(events.Start(session="s", workspace=str(workspace), host="generic"))
    yield pipeline
    pipeline.close()


def before(command, **fields):
    return events.BeforeCall(session="s", call=command, action=Action.shell(command), **fields)


def texts(pipeline, kind):
    return [each.text for each in pipeline.log("s").timeline.events(kind)]


def test_an_event_that_is_delivered_again_is_recorded_once(pipeline):
    prompt, call = events.Prompt(session="s", text="Go."), before("true")
    assert [pipeline.handle(each).result for each in (prompt, call, prompt, call)] == [None, 1, None, 1]
    pipeline.handle(events.Missed(session="s", id=prompt.id, reason="late", host="", pid=1, was="prompt", prompt="Go."))
    assert (texts(pipeline, EventKind.PROMPT), texts(pipeline, EventKind.GAP)) == (["Go."], ["late"])


def test_what_does_not_fit_an_answer_goes_with_the_next(pipeline):
    pipeline.handle(events.BeforeCall(session="s", call="1", action=Action.write("a", b"never lands")))
    pipeline.handle(events.AfterCall(session="s", call="1", outcome=Outcome()))
    handoff = pipeline.handle(events.Compacted(session="s", deliver_later=True)).result.handoff
    first, second, third = (pipeline.handle(events.Poll(session="s", room=10)).context for _ in range(3))
    assert first == handoff and "a does not exist" in second and third is None


def test_the_plugin_writes_nothing_to_a_session():
    writers = {"record", "update_info", "create", "open_anchor", "close_anchor", "begin_epoch", "record_reply"}
    for file in Path(anchorwatch_plugin.__file__).parent.rglob("*.py"):
        calls = [node.func for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call)]
        on_the_store = [each for each in calls if not ast.unparse(each).startswith("byte_rules.")]
        assert not writers & {ast.unparse(each).rpartition(".")[2] for each in on_the_store}, file


def test_the_way_back_that_the_hosts_terminal_shows_can_be_typed_as_it_stands(pipeline, workspace):
    (notes := workspace / "notes.txt").write_text("the only copy\n")
    pipeline.handle(before("rm notes.txt"))
    notes.unlink()
    warning = pipeline.handle(events.AfterCall(session="s", call="rm notes.txt", outcome=Outcome())).warning
    assert "1 line of your work" in warning
    assert cli(*shlex.split(warning.partition("To bring it back: anchorwatch ")[2]), "--yes").code == 0
    assert notes.read_text() == "the only copy\n"
