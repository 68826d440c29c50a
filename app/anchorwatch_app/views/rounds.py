"""A round: its outline in a list, and all that led to its verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from anchorwatch.ledger import Ledger, Round, makes_good
from anchorwatch.ledger.rounds.records import CheckResult, FlaggedTest
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.ledger.verifying.review import changes_of
from anchorwatch.model.text import one_line, plural
from anchorwatch_app.views.changes import changes_page
from anchorwatch_app.views.document import Bullets, Card, Field, Heading, Output, Page, Paragraph, Verbatim
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.round_labels import round_label, round_line
from anchorwatch_app.views.text import Code, Line, Part, Span, dotted, when

_NO_TESTS = "no tests run"
_OUTLINED = 3
_ASKED_BY = {
    "agent": "by the agent",
    "operator": "by you",
    "turn-end": "a turn's last message",
    "run": "by the run",
}


class Aftermath(NamedTuple):
    """What has become of a round."""

    made_good_by: Round | None = None
    changed_since: Sequence[str] = ()


def aftermath_of(entry: Round, verified: Iterable[Round], changed_since: Sequence[str] = ()) -> Aftermath:
    """`verified` has the earliest first."""
    if entry.progress:
        return Aftermath(changed_since=changed_since)
    return Aftermath(next((each for each in verified if makes_good(each, entry)), None))


def round_remark(entry: Round, made_good_by: Round | None, *, is_stale: bool) -> str:
    """The one thing to know about it, in a few words."""
    counts = entry.counts
    if made_good_by:
        return f"made good by {made_good_by.round}"
    if is_stale:
        return "changed since"
    if counts and (entry.progress or counts.failed):
        return counts.brief
    if entry.progress:
        return _NO_TESTS if entry.is_only_reviewed else ""
    return "no test ran" if counts and counts.ran_nothing else entry.reasons[0]


def round_outline(entry: Round, aftermath: Aftermath) -> Page:
    notes = [entry.suppressions] if entry.suppressions else []
    notes += [one_line(reason, 400) for reason in entry.reasons]
    if not entry.progress:
        notes += [f"missing: {one_line(each)}" for each in entry.missing[:_OUTLINED]]
    if aftermath.changed_since:
        notes.append(f"stale, changed since: {some(aftermath.changed_since)}")
    notes += [
        f"`{one_line(check.command, 80)}`: {check.tally}" for check in entry.checks if check.counts or check.original
    ]
    notes += [f"flagged: {one_line(flag.key, 900)}" for flag in entry.flagged_tests if not flag.accepted]
    notes += [f"evidence gap: {one_line(gap)}" for gap in entry.evidence_gaps[:_OUTLINED]]
    if aftermath.made_good_by:
        notes.append(f"made good by round {aftermath.made_good_by.round}")
    return [Paragraph(round_line(entry)), *(Paragraph(note, lead="    ") for note in notes)]


def round_card(entry: Round, aftermath: Aftermath | None, extent: Extent) -> Card:
    """With no `aftermath`, nothing is said of what came later."""
    label = round_label(entry)
    if entry.is_only_reviewed:
        label = replace(label, word=f"{label.word}, {_NO_TESTS}")
    if aftermath and aftermath.made_good_by:
        label = replace(label, tone="muted")
    elif aftermath and aftermath.changed_since:
        label = replace(label, word=f"{label.word}, CHANGED SINCE", tone="warn")
    facts = dotted(
        f"Round {entry.round}",
        when(entry.ts),
        _ASKED_BY.get(entry.source, entry.source),
        f"verifier: {entry.verifier_provider}" if entry.verifier_provider else "",
    )
    blocks: Page = [
        *_test_counts(entry),
        Paragraph(entry.suppressions, "muted"),
        *_flags(entry.flagged_tests, extent),
        Paragraph(_control_lines(entry)),
        Bullets("", extent.lines(entry.reasons), "⊘", "warn"),
        *(_aftermath(entry, aftermath, extent) if aftermath else ()),
        Bullets("Missing", extent.lines(entry.missing), "○", "warn"),
        Bullets("Changed during the audit", extent.paths(entry.changed_paths), "✗", "bad"),
        *_checks(entry, extent),
        Bullets("Evidence", extent.lines(entry.evidence)),
        Bullets("Gaps in the evidence", extent.lines(entry.evidence_gaps), "?", "warn"),
        Bullets("Remarks", extent.lines([remark for remark in entry.remarks if remark != _NO_TESTS])),
        Bullets("Changed during the audit, and excused", extent.paths(entry.excused_paths)),
        Bullets("Acceptance", [entry.acceptance] if entry.acceptance else []),
        Bullets("Plan item", [f"[{entry.item}] {entry.item_text}"] if entry.item else []),
        Verbatim(extent.head(entry.verifier_error), "Verifier error"),
        Verbatim(extent.head(entry.task_state), "Task state"),
        Verbatim(extent.head(f"{entry.note}\n{entry.evidence_hint}"), "The agent's note"),
    ]
    return Card(label, entry.claim, facts, blocks)


def round_page(entry: Round, ledger: Ledger | None, extent: Extent) -> Page:
    """The card, the verifier's report and the diffs. Of another plugin's round, with no `ledger`, only the card."""
    if ledger is None:
        return [round_card(entry, None, extent)]
    changed_since = ledger.stale().get(entry.round, []) if entry.progress else []
    changes = changes_of(ledger.log, entry)
    amount = f"{plural(len(changes), 'file')} changed"
    if 0 < entry.first_anchor <= entry.last_anchor:
        amount += f" in actions #{entry.first_anchor} to #{entry.last_anchor}"
    if entry.session and entry.session != ledger.log.id:
        amount += f" of session {entry.session}"
    return [
        round_card(entry, Aftermath(ledger.made_good_by(entry), changed_since), extent),
        Verbatim(ledger.report(entry), "The verifier's whole report"),
        Heading("Since the last verified round"),
        Paragraph(f"{amount}."),
        *changes_page(ledger.log.contents, changes, extent),
    ]


def _test_counts(entry: Round) -> Page:
    page: Page = []
    for check in entry.checks:
        page.append(Field("tests", str(check.counts or "")))
        page.append(Field("at start", str(check.counts_at_start or ""), "muted"))
        if check.original:
            page.append(
                Field("old tests", str(check.original), "plain" if check.original.outcome == "passed" else "warn")
            )
    return page


def _flags(flags: Sequence[FlaggedTest], extent: Extent) -> Page:
    page: Page = []
    for flag in flags[: extent.max_items]:
        what = (Code(flag.path), f": {flag.detail}")
        if flag.accepted:
            page.append(Paragraph((*what, " (accepted)"), "muted", lead=Span("✓ ", "muted")))
        else:
            page.append(Paragraph((*what, " (flagged)"), "warn", lead=Span("! ", "warn", bold=True)))
        if flag.old:
            page.append(Paragraph(Code(flag.old), lead=Span("  was ", "muted")))
            page.append(Paragraph(Code(flag.new), "strong", lead=Span("  now ", "muted")))
    if hidden := flags[extent.max_items :]:
        page.append(Paragraph(extent.more(plural(len(hidden), "more flagged test"))))
    return page


def _control_lines(entry: Round) -> Line:
    def control(name: str, said: str, needed: str) -> tuple[Part, ...]:
        return Span(f"{name}: ", "muted"), Span(f"✓ {said}", "good") if said == needed else Span(f"✗ {said}", "bad")

    return dotted(
        control("Status", entry.verdict, "complete"),
        control("Integrity", entry.integrity, "clean"),
        control("Contract", entry.contract, "aligned"),
    )


def _aftermath(entry: Round, aftermath: Aftermath, extent: Extent) -> Page:
    if entry.progress:
        return [Bullets("Changed since it was verified", extent.paths(aftermath.changed_since), "~", "warn")]
    if aftermath.made_good_by:
        return [Paragraph(f"Made good by round {aftermath.made_good_by.round}.", "good")]
    return [Paragraph("Not made good since.", "muted")]


def _checks(entry: Round, extent: Extent) -> Page:
    page: Page = [Heading("Checks")]
    if not entry.checks:
        page.append(Paragraph(_NO_TESTS if entry.session else "unknown: this format does not record them", "muted"))
    for check in entry.checks:
        passed = check.outcome == "passed"
        # The counts of a single check stand at the top of the card.
        line = _check_line(check, with_tally=len(entry.checks) > 1 or not check.counts)
        page.append(Paragraph(line, lead=Span("✓ ", "good") if passed else Span("✗ ", "bad")))
        page.append(Output(check.output, extent.max_passed_output if passed else extent.max_failed_output))
    return page


def _check_line(check: CheckResult, with_tally: bool) -> Line:
    line = (Code(check.command, quoted=True), check.summary.removeprefix(f"`{check.command}`"))
    return (*line, Span(f": {check.tally}", "muted")) if with_tally and check.tally else line
