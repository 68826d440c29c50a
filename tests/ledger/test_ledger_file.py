import json
import subprocess

import pytest

from anchorwatch.ledger import Round, read_run
from anchorwatch.ledger.rounds import ledger_file
from anchorwatch.model.timeline_events import EventKind
from support.audits import Audited, python, report
from support.waiting import wait_until

OPEN = (
    "from anchorwatch.ledger import *; from anchorwatch.store.sessions import Store\n"
    "from anchorwatch.session.rounds import run_round\n"
    "log = Store().session('night'); ledger = Ledger(log)\n"
)


def good(number, claim="ok"):
    return Round(number, claim, verdict="complete", integrity="clean", contract="aligned")


def test_the_files_have_the_documented_shape(session):
    session.verify("a", report("incomplete", missing="the b part"), acceptance="b too", note="n")
    session.verify("c", report(evidence="c.txt"))
    start, first, *_ = lines = [
        json.loads(line) for line in (session.log.dir / "ledger.jsonl").read_text().splitlines()
    ]
    assert [line["eventId"] for line in lines] == [f"s-night:00000{number}" for number in (1, 2, 3, 4)]
    assert start.items() >= {"schemaVersion": 1, "type": "event", "event": "verify_started", "round": 1}.items()
    assert first.keys() >= {
        "ts",
        "claim",
        "note",
        "acceptance",
        "verdict",
        "integrity",
        "contract",
        "downgraded",
        "downgradeReasons",
        "evidence",
        "missing",
        "taskState",
        "changedPaths",
        "evidenceGaps",
        "verifierProvider",
        "verifierError",
        "workspaceMutated",
    }
    state = json.loads((session.log.dir / "state.json").read_text())
    assert state.pop("updatedAt").endswith("Z")
    assert state == {
        "schemaVersion": 1,
        "runId": "s-night",
        "rounds": 2,
        "verifiedRounds": [2],
        "rejectedRounds": [1],
        "taskState": "Audited.",
        "openItems": ["the b part"],
        "evidence": ["c.txt"],
        "warnings": [],
        "staleRounds": [],
        "pendingClaims": [{"claim": "a", "reasons": ["the verifier reported the work as incomplete"], "round": 1}],
    }


def test_a_ledger_cut_at_any_byte_loses_that_line_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    path = tmp_path / "ledger.jsonl"
    for number in (1, 2):
        ledger_file.append(path, "run", good(number, "naïve \u2028 claim"))
    whole = path.read_bytes()
    ends = [whole.index(b"\n"), len(whole) - 1]
    for cut in range(len(whole) + 1):
        path.write_bytes(whole[:cut])
        ledger_file.append(path, "run", good(9))
        state, _, warnings = read_run(tmp_path)
        assert state.verified_rounds == [*(number for number, end in enumerate(ends, 1) if cut >= end), 9]
        assert len(warnings) == (cut not in (0, *ends, ends[0] + 1, ends[1] + 1))


@pytest.mark.parametrize(
    ("damage", "verified", "warned"),
    [
        (lambda text: text.replace(b"\n", b"\r\n"), [1, 2], False),
        (lambda text: b"\xef\xbb\xbf" + text.rstrip(), [1, 2], False),
        (lambda text: text.replace(b"first", "fi\u2028rst".encode()), [1, 2], False),
        (lambda text: text + b"\0" * 20_000, [1, 2], True),
        (lambda text: text.replace(b"\n", b"\0" * 99), [1, 2], True),
        (lambda text: text.replace(b'"note"', b"\0\0\0\0\0\0", 1), [2], True),
        (lambda text: b"[" * 100_000 + b"\n\xff\xfe\n7\n" + text, [1, 2], True),
        (lambda text: text + b'{"type":"round","round":1,"\\ud800":0}\n', [1, 2], True),
        (lambda text: text + b'{"schemaVersion":2,"type":"round","round":1}\n', [1, 2], True),
    ],
)
def test_a_damaged_ledger_takes_the_next_round_whole(session, damage, verified, warned):
    session.verify("first")
    session.verify("second")
    path = session.log.dir / "ledger.jsonl"
    path.write_bytes(damage(path.read_bytes()))
    assert session.verify("third").round == 3
    for state in (session.ledger.state(), read_run(session.log.dir)[0]):
        assert (state.verified_rounds, bool(state.warnings)) == ([*verified, 3], warned)


def test_a_warning_names_the_line(tmp_path):
    (tmp_path / "ledger.jsonl").write_text('\n{"type":"round","round":1}\n\n{"type":"round","round":"x"}\nnonsense')
    assert [warning.split(" is ")[0] for warning in read_run(tmp_path)[2]] == [f"ledger.jsonl line {n}" for n in (4, 5)]


def test_concurrent_writers_get_distinct_numbers(session):
    code = OPEN + "for _ in range(15): ledger.finish(Round(ledger.begin(Claim('c')).round))"
    writers = [subprocess.Popen(python(code)) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert [entry.round for entry in session.ledger.rounds()] == list(range(1, 61))
    lines = (session.log.dir / "ledger.jsonl").read_text().splitlines()
    assert len({json.loads(line)["eventId"] for line in lines}) == 120
    assert json.loads((session.log.dir / "state.json").read_text())["rounds"] == 60


def test_a_crash_leaves_an_interrupted_round(session):
    code = OPEN + (
        "import time\nclass Slow:\n provider = 'slow'\n def run(self, *_, **__): time.sleep(600)\n"
        "run_round(log, Claim('all done'), verifier=Slow())"
    )
    with subprocess.Popen(python(code)) as process:
        try:
            (running,) = wait_until(lambda: [each for each in session.ledger.running() if each.stage == "verifier"])
            assert (running.round, running.claim, session.ledger.rounds()) == (1, "all done", [])
            assert running.started > 0
        finally:
            process.kill()
    (entry,) = session.ledger.rounds()
    assert (entry.interrupted, entry.progress, session.ledger.running()) == (True, False, [])
    assert session.ledger.state().rejected_rounds == session.log.summary().verifying == [1]
    assert session.verify("all done").round == 2
    assert session.log.summary().verifying == session.ledger.state().pending_claims == []


def test_an_error_of_ours_leaves_an_interrupted_round(session):
    with pytest.raises(ZeroDivisionError):
        session.verify(does=lambda: 1 / 0)
    assert [entry.interrupted for entry in session.ledger.rounds()] == [True]
    assert session.log.summary().verifying == []


def test_rounds_are_marked_on_the_timeline(session):
    session.verify(does=lambda: session.put("forged", ""))
    markers = session.log.timeline.events(EventKind.VERIFYING, EventKind.ROUND)
    outcome = {"progress": False, "voided": True, "interrupted": False, "runs": [], "reviewed": False}
    assert [event.data for event in markers] == [{"round": 1}, {"round": 1, **outcome}]


def test_a_successor_includes_and_continues_the_rounds(session, store, workspace):
    session.write("a.py", "a")
    session.verify("a")
    session.write("b.py", "b")
    successor = Audited(store, workspace, "morning", earlier=("night",))
    assert successor.ledger.unverified_paths() == ["b.py"]
    second = successor.verify("b")
    assert (second.round, list(second.rests_on), successor.ledger.unverified_paths()) == (2, ["b.py"], [])
    assert session.verify("late, on the old session").round == 3
    assert successor.ledger.state().verified_rounds == [1, 2, 3]
    assert successor.ledger.report(successor.ledger.round(1)) == report()
    assert Audited(store, workspace, "stranger").ledger.rounds() == []
