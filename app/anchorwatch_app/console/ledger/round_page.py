"""One round in full: the claim, the verdict, and everything that led to it."""

from anchorwatch.ledger import Ledger, Round
from anchorwatch.ledger.rounds.records import FlaggedTest
from anchorwatch.ledger.verifying.review import changes_of
from anchorwatch.model.text import plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.diff_page import add_changes
from anchorwatch_app.console.look import BAD, GOOD, MUTED, WARN, round_label
from anchorwatch_app.console.widgets.cells import joined, time_of, words
from anchorwatch_app.console.widgets.page import Page

_NO_TESTS = "no tests run"
_PASSED_LINES, _FAILED_LINES = 2, 12


def round_page(entry: Round, log: SessionLog | None) -> Page:
    """`log` is None for another plugin's round, of which only the ledger's line is known."""
    page, ledger = Page(), Ledger(log) if log else None
    word, style = round_label(progress=entry.progress, voided=entry.integrity == "violation")
    title = words(f"{word}  ", f"bold {style}") + words(f"round {entry.round}", "bold")
    page.line(joined([title, words(time_of(entry.ts).strip(), MUTED), words(entry.verifier_provider, MUTED)]))
    page.field("claim", entry.claim)
    for check in entry.checks:
        page.field("tests", str(check.counts or ""))
        page.field("at start", str(check.counts_at_start or ""), MUTED)
    for flag in entry.flagged_tests:
        _add_flag(page, flag)
    controls = (
        ("Status", entry.verdict, "complete"),
        ("Integrity", entry.integrity, "clean"),
        ("Contract", entry.contract, "aligned"),
    )
    page.line(
        joined(
            (
                words(f"{name}: ", MUTED) + (words(f"✓ {said}", GOOD) if said == needed else words(f"✗ {said}", BAD))
                for name, said, needed in controls
            ),
            "  ",
        )
    )
    page.bullets("", entry.reasons, "⊘", WARN)
    if ledger and not entry.progress:
        later = ledger.made_good_by(entry)
        page.text(f"Made good by round {later.round}." if later else "Not made good since.", GOOD if later else MUTED)
    if ledger and entry.progress:
        page.bullets("Changed since", ledger.stale().get(entry.round, ()), "~", WARN)
    page.bullets("Missing", entry.missing, "○", WARN)
    page.bullets("Paths that voided it", entry.changed_paths, "✗", BAD)
    _add_checks(page, entry, is_ours=log is not None)
    page.bullets("Evidence", entry.evidence)
    page.bullets("Gaps in the evidence", entry.evidence_gaps, "?", WARN)
    page.bullets("Remarks", (remark for remark in entry.remarks if remark != _NO_TESTS))
    page.bullets("Excused changes", entry.excused_paths)
    page.section("Verifier error", entry.verifier_error)
    page.section("Task state", entry.task_state)
    page.section("Acceptance", entry.acceptance)
    page.section("Plan item", entry.item_text)
    page.section("The agent's note", "\n".join(filter(None, (entry.note, entry.evidence_hint))))
    if ledger:
        page.section("The verifier's whole report", ledger.report(entry))
        changes = changes_of(ledger.log, entry)
        page.heading("Since the last verified round")
        anchors = f" in anchors #{entry.first_anchor} to #{entry.last_anchor}" * (
            entry.first_anchor <= entry.last_anchor
        )
        page.text(f"{plural(len(changes), 'file')} changed{anchors}.")
        add_changes(page, ledger.log.contents, changes)
    return page


def _add_flag(page: Page, flag: FlaggedTest) -> None:
    mark = words("✓ ", MUTED) if flag.accepted else words("! ", f"bold {WARN}")
    page.text(f"{flag.path}: {flag.detail}{' (accepted)' * flag.accepted}", MUTED if flag.accepted else WARN, lead=mark)
    if flag.old:
        page.text(flag.old, lead=words("  was ", MUTED))
        page.text(flag.new, "bold", lead=words("  now ", MUTED))


def _add_checks(page: Page, entry: Round, is_ours: bool) -> None:
    page.heading("Checks")
    if not entry.checks:
        page.text(_NO_TESTS if is_ours else "unknown: this format does not record them", MUTED)
    for check in entry.checks:
        passed = check.outcome == "passed"
        page.line(check.summary, lead=words("✓ ", GOOD) if passed else words("✗ ", BAD))
        if not check.counts:
            page.text(check.tally, MUTED, lead=words("  "))
        page.output(check.output, _PASSED_LINES if passed else _FAILED_LINES)
