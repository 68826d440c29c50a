import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorwatch.ledger import Round, read_run
from anchorwatch.ledger.rounds.records import CONTRACTS, INTEGRITIES, STATUSES, admit
from anchorwatch.ledger.verifying.judging import with_checks, with_report
from anchorwatch.ledger.verifying.report import parse_report
from support.audits import report

GOOD = ("complete", "clean", "aligned")


def judged(text):
    return with_checks(with_report(Round(1), parse_report(text)), strict_tests=False)


@pytest.mark.parametrize("lines", list(itertools.product(STATUSES, INTEGRITIES, CONTRACTS)), ids="-".join)
def test_every_combination_of_control_lines(lines):
    status, integrity, contract = lines
    entry = judged(report(*lines))
    lowered = status == "complete" and (integrity == "violation" or contract != "aligned")
    assert entry.progress == (lines == GOOD)
    assert entry.downgraded == lowered
    assert entry.verdict == ("incomplete" if lowered else status)
    assert bool(entry.reasons) != entry.progress


@pytest.mark.parametrize(
    "opening",
    [
        "**Status:** Complete\n**Integrity:** CLEAN\n**Contract Audit:** aligned",
        "- **Status**: `complete`\n- __Integrity__: _clean_\n* Contract audit: **aligned**",
        "\ufeffSTATUS: complete\r\nINTEGRITY: clean\r\nCONTRACT AUDIT: aligned\r",
        "I have looked.\n\n```\n1. Status: complete.\n2. Integrity: clean (no stubs)\n3. Contract audit: aligned\n```",
        "## Status: complete\n## Integrity: clean - nothing odd\n**Contract audit: aligned**",
    ],
)
def test_decoration_does_not_matter(opening):
    entry = judged(f"{opening}\n**Evidence:** a.py exists\n  * b.py too\n### Missing\nNone.\nTask state: All done.")
    assert entry.progress
    assert (entry.evidence, entry.missing, entry.task_state) == (("a.py exists", "b.py too"), (), "All done.")


@pytest.mark.parametrize(
    "status",
    [
        "",
        "Status:",
        "Status: done",
        "Status: not complete",
        "Status: completed?",
        "Status: complete | incomplete | blocked",
        "Status: complete except for the tests",
        "Status: complete (but the parser is a stub)",
        "Status: complete\nStatus: incomplete",
        "> Status: complete",
        "The file says Status: complete",
    ],
)
def test_an_unclear_status_reads_as_incomplete(status):
    entry = judged(f"{status}\nIntegrity: clean\nContract audit: aligned")
    assert (entry.verdict, entry.progress) == ("incomplete", False)
    assert "Status:" in entry.reasons[0]


def test_a_report_full_of_punctuation_does_not_stall_the_reading():
    assert len(judged(report(evidence=("!" * 990 + "a\n") * 1000)).evidence) == 100


def test_missing_lines_read_as_suspect_and_unknown():
    assert judged("Status: complete").control_lines == "incomplete / suspect / unknown"


def test_lines_inside_a_section_can_contradict_but_never_certify():
    assert not judged("Evidence:\nNOTES.md says\n" + report()).progress
    assert not judged(report() + "Status: incomplete").progress
    assert judged(report(evidence="Status: 200 comes back from /health")).progress


LABELS = ("Status", "Integrity", "Contract audit", "Evidence")
WORDS = st.sampled_from([*STATUSES, *INTEGRITIES, *CONTRACTS]) | st.text("abc |*?", max_size=6)


@given(
    st.lists(st.tuples(st.sampled_from(LABELS), WORDS), max_size=3), st.sets(st.integers(0, 2), max_size=1), st.data()
)
def test_no_report_is_progress_without_all_three(extra, dropped, data):
    good = [pair for index, pair in enumerate(zip(LABELS, GOOD, strict=False)) if index not in dropped]
    lines = data.draw(st.permutations(good + extra))
    entry = judged("\n".join(f"{label}: {value}" for label, value in lines))
    if not extra and not dropped:
        assert entry.progress
    if entry.progress:
        opening = list(itertools.takewhile(lambda line: line[0] != "Evidence", lines))
        for label, wanted in zip(LABELS, GOOD, strict=False):
            assert {value for name, value in opening if name == label and value.strip(" *")} == {wanted}


EDITS = st.dictionaries(
    st.sampled_from(["verdict", "integrity", "contract", "progress", "downgraded", "held", "workspaceMutated"]),
    WORDS | st.booleans() | st.none(),
    max_size=2,
)


@given(edited=st.lists(st.tuples(st.integers(1, 3), EDITS), max_size=6))
def test_no_sequence_of_lines_is_progress_without_all_three(tmp_path, edited):
    good = {"type": "round", "verdict": "complete", "integrity": "clean", "contract": "aligned"}
    lines = [good | {"round": number} | edits for number, edits in edited]
    (tmp_path / "ledger.jsonl").write_text("\n".join(map(json.dumps, lines)))
    state, rounds, warnings = read_run(tmp_path)
    whole = [line for index, line in enumerate(lines, 1) if not any(f"line {index} " in each for each in warnings)]
    winners = {line["round"]: line for line in whole}
    assert state.verified_rounds == sorted(
        number
        for number, line in winners.items()
        if (line["verdict"], line["integrity"], line["contract"]) == GOOD and not line.get("workspaceMutated")
    )
    assert [entry.round for entry in rounds if entry.progress] == state.verified_rounds


def test_editing_a_rejection_into_progress_is_not_enough(session, verifier_settings):
    session.verify(does=lambda: session.put("forged.txt", "x"))
    verifier_settings(checks=["exit 1"])
    session.verify()
    path = session.log.dir / "ledger.jsonl"
    edit = dict(zip(("verdict", "integrity", "contract"), GOOD, strict=True))
    path.write_text("".join(json.dumps(json.loads(line) | edit) + "\n" for line in path.read_text().splitlines()))
    (session.log.dir / "state.json").write_text('{"verifiedRounds": [1, 2]}')
    assert session.ledger.state().verified_rounds == []


@pytest.mark.parametrize("word", ["Complete", "complete.", " complete "])
def test_a_misspelt_word_in_a_record_is_no_progress_and_is_named(word):
    entry = admit(Round(1, verdict=word, integrity="clean", contract="aligned"))
    assert entry.reasons == (f"the record says {word!r}, which is none of complete, incomplete, blocked",)
