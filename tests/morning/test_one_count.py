"""`status` and `report` count rounds alike."""

import re

import pytest

from anchorwatch.ledger import Claim, Ledger
from anchorwatch.store.sessions import Store
from support.acting import report
from support.mornings import cli


def counts(text):
    return [int(found[1]) if (found := re.search(rf"(\d+) {word}", text)) else 0 for word in ("reviewed", "rejected")]


@pytest.mark.parametrize(
    ("is_strict", "status", "expected"),
    [(True, "complete", [1, 0]), (False, "complete", [1, 0]), (True, "incomplete", [0, 1])],
)
def test_a_round_whose_tests_are_accepted_is_still_one_round(agent, configure, tmp_path, is_strict, status, expected):
    configure(f"[verifier]\nstrict_tests = {str(is_strict).lower()}\n")
    (tmp_path / "projects/one").mkdir(parents=True)
    (tmp_path / "projects/one/test_a.py").write_text("def test_a():\n    assert f() == 2\n")
    night = agent().prompt().write("test_a.py", "def test_a():\n    pass\n").claim("Done.", report(status))
    cli("verify", "one", "--accept-tests", "1", "--yes")

    assert counts(cli("status").out) == counts(cli("report", "one").out.partition("Claims:")[2]) == expected
    night.log.timeline.discard_index()
    summary = Store().session("one").summary()
    assert [summary.verified, summary.rejected] == [summary.reviewed, summary.rejected] == expected


def test_a_round_whose_process_died_counts_as_rejected_in_both(agent):
    night = agent().prompt()
    Ledger(night.log).begin(Claim("Done."))
    (night.log.dir / "verifying" / "1.json").unlink()

    assert counts(cli("status").out) == counts(cli("report", "one").out.partition("Claims:")[2]) == [0, 1]
