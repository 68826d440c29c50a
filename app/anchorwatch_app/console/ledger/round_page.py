"""One round in full: the claim, the verdict, and everything that led to it."""

from anchorwatch.ledger import Ledger, Round
from anchorwatch.store import codec
from anchorwatch.store.records import Change
from anchorwatch.store.session_log import SessionLog
from anchorwatch.text import plural
from anchorwatch_app.console.diff_page import add_changes
from anchorwatch_app.console.look import BAD, GOOD, MUTED, WARN
from anchorwatch_app.console.widgets.cells import joined, time_of, words
from anchorwatch_app.console.widgets.page import Page

_NET_CHANGES = """
SELECT first.body, last.body
FROM (SELECT min(id) AS a, max(id) AS z FROM changes WHERE anchor BETWEEN ? AND ? GROUP BY path)
JOIN changes AS first ON first.id = a JOIN changes AS last ON last.id = z ORDER BY z DESC
"""


def round_label(entry: Round) -> tuple[str, str]:
    if entry.progress:
        return "★ VERIFIED", GOOD
    return ("⊘ VOIDED", BAD) if entry.workspace_mutated else ("⊘ REJECTED", WARN)


def net_changes(log: SessionLog, first_anchor: int, last_anchor: int) -> list[Change]:
    """What these anchors did to each file, all told. Authored files come first."""
    log.summary()
    found = []
    for bodies in log.timeline.index.query(_NET_CHANGES, (first_anchor, last_anchor)):
        first, last = (codec.loads(body, Change) for body in bodies)
        if not first.before.same_as(last.after):
            found.append(Change(last.path, first.before, last.after, last.authored))
    return sorted(found, key=lambda change: not change.authored)


def round_page(entry: Round, log: SessionLog | None) -> Page:
    """`log` is None for another plugin's round, of which only the ledger's line is known."""
    page, ledger = Page(), Ledger(log) if log else None
    word, style = round_label(entry)
    title = words(f"{word}  ", f"bold {style}") + words(f"round {entry.round}", "bold")
    page.line(joined([title, words(time_of(entry.ts).strip(), MUTED), words(entry.verifier_provider, MUTED)]))
    page.field("claim", entry.claim)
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
    flagged = (f"{test.key}{' (accepted)' * test.accepted}" for test in entry.flagged_tests)
    page.bullets("Flagged tests", flagged, "!", WARN)
    page.bullets("Evidence", entry.evidence)
    page.bullets("Gaps in the evidence", entry.evidence_gaps, "?", WARN)
    page.bullets("Remarks", entry.remarks)
    page.bullets("Excused changes", entry.excused_paths)
    page.section("Verifier error", entry.verifier_error)
    page.section("Task state", entry.task_state)
    page.section("Acceptance", entry.acceptance)
    page.section("Plan item", entry.item_text)
    page.section("The agent's note", "\n".join(filter(None, (entry.note, entry.evidence_hint))))
    if ledger:
        page.section("The verifier's whole report", ledger.report(entry))
        source = next((each for each in ledger.lineage() if each.id == entry.session), ledger.log)
        changes = net_changes(source, entry.first_anchor, entry.last_anchor)
        page.heading("Since the last verified round")
        anchors = f" in anchors #{entry.first_anchor} to #{entry.last_anchor}" * bool(changes)
        page.text(f"{plural(len(changes), 'file')} changed{anchors}.")
        add_changes(page, source.contents, changes)
    return page


def _add_checks(page: Page, entry: Round, is_ours: bool) -> None:
    page.heading("Checks")
    if not entry.checks:
        page.text("no tests run" if is_ours else "unknown: this format does not record them", MUTED)
    for check in entry.checks:
        passed = check.outcome == "passed"
        page.line(check.summary, lead=words("✓ ", GOOD) if passed else words("✗ ", BAD))
        if check.output.strip():
            page.text(check.output, MUTED, lead=words("  "))
