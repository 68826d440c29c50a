import csv
import io
import json

import pytest

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.session.epochs import (
    STUCK_AFTER,
    Reply,
    Traits,
    begin_epoch,
    compare_arms,
    current_gate,
    epochs_without_progress,
    measure_epochs,
    open_first_epoch,
    record_reply,
)
from anchorwatch_app.cli.epochs import epochs
from support.epoch_records import act, judge, prompt


@pytest.fixture
def arm(new_log):
    def run(session, *, model="m", call="bash", **settings):
        log = new_log(session, mode="reanchor", **settings)
        prompt(log, "Do [bold]it[/bold].")
        open_first_epoch(log, "reanchor")
        record_reply(log, Reply(model=model, input_tokens=9000, gated=True, first_call="bash"), reasoning="We start.")
        act(log, diverged="it drifted")
        begin_epoch(log, "notes", trigger="pressure", tail=[])
        record_reply(log, Reply(model=model, input_tokens=100, gated=True), reasoning="We think. Then act.")
        assert current_gate(log) == "pair"
        record_reply(log, Reply(model=model, input_tokens=100, gated=True, first_call=call), reasoning="Let’s go")
        assert current_gate(log) == "full"
        record_reply(log, Reply(model=model, input_tokens=200, cache_read_tokens=100), reasoning="Done.")
        act(log)
        act(log, agent="child")
        judge(log, "it works")
        return log

    return run


def test_each_epoch_gets_its_own_figures(arm):
    first, second = measure_epochs(arm("a")).epochs
    assert (first.actions, first.divergences, first.verified, first.catalog_opened) == (1, 1, 0, None)
    assert (second.actions, second.divergences, second.verified, second.catalog_opened) == (2, 0, 1, 3)
    assert (second.trigger, second.tokens_before, second.tokens_after, second.first_call) == (
        "pressure",
        9000,
        100,
        "bash",
    )
    assert (first.cache_read_tokens, second.cache_read_tokens) == (None, 100)
    assert (second.before, second.after) == (Traits(3, 1, 1, 1 / 3, 1 / 3), Traits(1, 0, 0, 0, 0))


@pytest.mark.parametrize(
    ("reasoning", "counts"),
    [
        ("We need x. We'll see!\n- **We** go\n1. let's try", (4, 3, 1)),
        ("Well then. Web pages? Lets no one in. Then we go, so let's.", (4, 0, 0)),
        ("", (0, 0, 0)),
    ],
)
def test_only_a_sentences_first_word_counts(log, reasoning, counts):
    record_reply(log, Reply(), reasoning=reasoning)
    traits = measure_epochs(log).epochs[0].before
    assert (traits.sentences, traits.we, traits.lets) == counts


def test_what_a_host_does_not_report_is_unknown_not_zero(log):
    begin_epoch(log)
    last = measure_epochs(log).epochs[-1]
    assert {last.tokens_before, last.tokens_after, last.first_call, last.before.we_rate, current_gate(log)} == {None}


def test_epochs_in_a_row_with_nothing_newly_verified(log, capsys):
    judge(log, "the lexer works")
    begin_epoch(log)
    for _ in range(STUCK_AFTER):
        epochs("s")
        assert "Nothing was newly verified" not in capsys.readouterr().out
        judge(log, "The lexer works.")
        judge(log, "the parser works", "incomplete")
        begin_epoch(log)
        begin_epoch(log, agent="child")
    epochs("s")
    assert f"Nothing was newly verified in the last {STUCK_AFTER} whole epochs" in capsys.readouterr().out
    judge(log, "the parser works")
    assert epochs_without_progress(log) == 0


def test_arms_stand_side_by_side_with_their_sample_sizes(arm, capsys):
    logs = [arm("a1"), arm("a2"), arm("b1", tail_reasoning=True)]
    comparison = compare_arms([measure_epochs(log) for log in logs])
    assert [(each.name, each.sessions, each.epochs, each.before.sentences) for each in comparison.arms] == [
        ("reanchor", 2, 2, 6),
        ("reanchor-reasoning", 1, 1, 3),
    ]
    epochs("a1", "a2", "b", "a1")
    shown = capsys.readouterr().out
    assert ["Sessions", "2", "1"] in [line.split() for line in shown.splitlines()] and "33% of 6" in shown
    assert "not proof of better reasoning" in shown and "may be chance" in shown and "differ in" not in shown


def test_unlike_sessions_are_warned_of(arm, capsys):
    arm("a")
    arm("b", tail_reasoning=True, model="other", facts=False)
    epochs("a", "b", json=True)
    printed = json.loads(capsys.readouterr().out)
    assert printed["warnings"][:2] == [
        "These sessions differ in facts: false, true.",
        "These sessions differ in model: m, other.",
    ]
    assert printed["sessions"][0]["epochs"][1]["tokensBefore"] == 9000 and "not proof" in printed["caveat"]


@pytest.mark.parametrize(
    "name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", ' "=1', "x;=1", 'a,"b"\r\n=c', "\x1b[2J\udc80"]
)
def test_hostile_text_stays_text(arm, capsys, name):
    arm("a", call=name, model=name)
    epochs("a", csv=True)
    text = capsys.readouterr().out
    rows = list(csv.DictReader(io.StringIO(text)))
    assert text.count("\n") == 3 and (rows[1]["tokensBefore"], rows[1]["before.we"], rows[0]["tokensBefore"]) == (
        "9000",
        "1",
        "",
    )
    cells = [cell for row in rows for value in row.values() for cell in value.split(";")]
    assert not any(cell.lstrip(' "\t').startswith(("=", "+", "-", "@")) for cell in cells)
    epochs("a")
    assert "\x1b" not in text + capsys.readouterr().out


def test_damage_is_reported_and_costs_only_itself(arm):
    log = arm("a")
    folder = log.dir / "epochs" / "main"
    (folder / "00002.json").write_text("{")
    (folder / "00002.replies.jsonl").write_bytes(b"torn\n" + (folder / "00002.replies.jsonl").read_bytes())
    measured = measure_epochs(log)
    assert len(measured.warnings) == 2 and (measured.epochs[1].replies, measured.epochs[1].actions) == (3, 2)


def test_the_handoff_is_printed_as_sent(arm, capsys):
    log = arm("a")
    epochs("a", handoff=2)
    assert capsys.readouterr().out == (log.dir / "epochs" / "main" / "00002.handoff.txt").read_text() + "\n"


@pytest.mark.parametrize(
    ("sessions", "options", "message"),
    [
        ((), {}, "No session has worked in"),
        (("nope",), {}, "no session"),
        (("s",), {"handoff": 1}, "has no handoff"),
        (("s",), {"csv": True, "json": True}, "Choose one"),
        (("s",), {"agent": "x"}, "needs --handoff"),
    ],
)
def test_bad_requests_say_what_to_do(log, sessions, options, message):
    with pytest.raises(AnchorwatchError, match=message):
        epochs(*sessions, **options)


def test_a_subagent_counts_its_own_actions_and_is_shown_once_compacted(log, capsys):
    for agent in ("brief", "long"):
        open_first_epoch(log, "handoff", agent=agent)
    for agent in ("long", None, "brief", "long"):
        act(log, agent=agent)
    begin_epoch(log, agent="long")
    act(log, agent="long", diverged="it drifted")
    figures = [(each.agent, each.epoch, each.actions, each.divergences) for each in measure_epochs(log).epochs]
    assert figures == [(None, 1, 5, 1), ("brief", 1, 1, 0), ("long", 1, 2, 0), ("long", 2, 1, 1)]
    epochs("s")
    shown = capsys.readouterr().out
    assert "Its subagent long" in shown and "brief" not in shown and "Not shown: 1 subagent with one epoch" in shown
