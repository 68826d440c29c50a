"""An anchor: what was found, the intent beside the result, and the diffs."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from anchorwatch.model.records import ABSENT, Anchor, Change, FileState, Finding, FindingKind, Post, Verdict
from anchorwatch.model.text import for_you, plural
from anchorwatch.monitor.attention import span
from anchorwatch.store.contents import Contents
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.index_writer import by_severity
from anchorwatch_app.views.changes import change_line, changes_page
from anchorwatch_app.views.document import (
    BlankLine,
    Bullets,
    Card,
    Columns,
    Diff,
    Field,
    Heading,
    Page,
    Paragraph,
    Verbatim,
)
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.rows import arguments_in
from anchorwatch_app.views.text import Code, Line, Span, Tone, dotted, when
from anchorwatch_app.views.verdicts import VERDICTS

_TOLD_IN_MS = 2000
_OWN_LOOK = "turn-end"  # No tool ran, so none said or changed anything.
_OUTCOMES = {
    "ok": "success",
    "error": "an error",
    "refused": "the call was turned down",
    "interrupted": "nothing: it was interrupted",
}


def anchor_page(anchor: Anchor, contents: Contents | None, extent: Extent, *, acknowledged: bool) -> Page:
    """All of it. `contents` is None for another plugin's anchor."""
    page: Page = [
        _card(anchor, extent, acknowledged=acknowledged),
        BlankLine(),
        Columns(_intent(anchor), _result(anchor)),
    ]
    if contents and anchor.verdict is Verdict.DIVERGED:
        diffs = [_diff(contents, change, _shortfall_line(change), extent) for change in _shortfalls(anchor)]
        page += [diff for diff in diffs if diff.text.startswith("@@")]
    blamed = {finding.path for finding in anchor.findings if finding.kind.verdict is not Verdict.OK}
    page += changes_page(contents, sorted(anchor.changes, key=lambda change: change.path not in blamed), extent)
    if anchor.post:
        page.append(Verbatim(anchor.post.output, "Output"))
    return page


def divergence_card(
    anchor: Anchor, contents: Contents, extent: Extent, *, action: str, acknowledged: bool, session: str = ""
) -> Card:
    """What was found, with only the diffs that show it."""
    card, evidence = _card(anchor, extent, acknowledged=acknowledged), _evidence(anchor)
    diffs = [_diff(contents, change, caption, extent) for change, caption in evidence[: extent.max_diffs]]
    rest = [change.path for change, _ in evidence[extent.max_diffs :]]
    label = VERDICTS[Verdict.DIVERGED]
    return Card(
        replace(label, tone="muted") if acknowledged else label,
        (f"Action {anchor.number}, {anchor.tool} ", Code(action)),
        dotted(card.facts, "" if acknowledged else "not acknowledged", f"session {session}" if session else ""),
        [*card.blocks, *diffs, Bullets("Also affected" if diffs else "Files", extent.paths(rest))],
    )


def _card(anchor: Anchor, extent: Extent, *, acknowledged: bool) -> Card:
    facts = dotted(
        when(anchor.pre.at) if anchor.pre else "",
        _duration(anchor),
        "by a subagent" if anchor.intent and anchor.intent.agent else "",
        "acknowledged" if acknowledged else "",
    )
    findings = by_severity(anchor.findings)
    blocks: Page = [_finding(finding, anchor) for finding in findings[: extent.max_items]]
    if hidden := len(findings) - len(blocks):
        blocks.append(Paragraph(extent.more(plural(hidden, "more finding"))))
    blocks += [Field("damaged", anchor.damage, "warn"), Field("note", anchor.note)]
    return Card(VERDICTS[anchor.verdict], f"#{anchor.number} {anchor.tool}", facts, blocks)


def _duration(anchor: Anchor) -> str:
    if not (anchor.pre and anchor.post):
        return ""
    took = max(0, anchor.post.at - anchor.pre.at)
    return f"{took} ms" if took < _TOLD_IN_MS else span(took)


def _finding(finding: Finding, anchor: Anchor) -> Paragraph:
    label = VERDICTS[finding.kind.verdict if finding.kind in list(FindingKind) else anchor.verdict]
    kind = f"{finding.kind}, found late" if finding.late else finding.kind
    where = f" ({finding.path})" if finding.path and finding.path not in finding.message else ""
    return Paragraph(
        (Span(f"{kind}: ", label.tone), for_you(finding.message) + where), lead=Span(f"{label.symbol} ", label.tone)
    )


def _intent(anchor: Anchor) -> Page:
    page: Page = [Heading("Intent")]
    if (intent := anchor.intent) is None:
        return [*page, Paragraph("The record is missing.", "warn")]
    arguments = [] if intent.command or intent.targets else arguments_in(intent.summary)
    page += [Paragraph((Span(f"{name}: ", "muted"), value)) for name, value in arguments]
    if not (intent.targets or arguments):
        page.append(Paragraph(intent.command or intent.summary or anchor.tool))
    for target in intent.targets:
        page.append(Paragraph(Code(target.path)))
        page.append(Field("expected", _short(target.expect) if target.expect else f"unknown: {target.problem}"))
    if not intent.targets and intent.expect != "ok":
        page.append(Field("expected", _short(intent.expect)))
    return page


def _result(anchor: Anchor) -> Page:
    page: Page = [Heading("Result")]
    if (post := anchor.post) is None:
        why = "The tool has not answered." if anchor.verdict is None else "The record is missing."
        return [*page, Paragraph(why, "muted")]
    if anchor.tool != _OWN_LOOK:
        page.append(Field("tool says", _tool_says(post), "warn" if post.exit_code else "plain"))
    page.append(Field("disk", "not seen", "muted") if post.observed == "unseen" else _disk_says(anchor, post))
    for run in post.runs:
        page.append(Field(run.subject, run.result, "plain" if run.outcome in ("passed", "unknown") else "warn"))
    if post.settled:
        page.append(Field("settled", f"{post.settled}, judged from the disk"))
    for process in post.processes:
        ports = "".join(f" :{port}" for port in process.ports)
        page.append(Field("left", f"pid {process.pid}{ports} {process.command}"))
    return page


def _tool_says(post: Post) -> str:
    if post.running:
        return "it goes on in the background"
    return f"exit {post.exit_code}" if post.exit_code is not None else _OUTCOMES.get(post.outcome, post.outcome)


def _disk_says(anchor: Anchor, post: Post) -> Field:
    intent = anchor.intent
    if intent and (intent.expect != "ok" or post.observed != "ok"):
        differs = post.observed != intent.expect
        tone: Tone = "bad" if differs and anchor.verdict is Verdict.DIVERGED else "plain"
        return Field("disk says", f"{_short(post.observed)} {'≠' if differs else '='} expected", tone)
    if anchor.tool == _OWN_LOOK:
        return Field("disk says", f"{plural(len(post.changes), 'file')} changed")
    if post.outcome:
        own = sum(not change.outside for change in post.changes)
        return Field("disk says", f"it changed {plural(own, 'file') if own else 'no file'}")
    return Field("observed", post.observed)


def _shortfalls(anchor: Anchor) -> Iterator[Change]:
    """From what was declared to what was found. A lost write changed nothing, so only this shows what is missing."""
    made = {change.path: change.after for change in anchor.changes if not change.outside}
    for target in anchor.intent.targets if anchor.intent else ():
        found = made.get(target.path, target.before)
        if target.expect and target.expect != found.hash:
            declared = ABSENT if target.expect == ABSENT.hash else FileState(target.expect, found.mode)
            if "secret" in (found.withheld, target.before.withheld):
                declared = msgspec.structs.replace(declared, withheld="secret")
            yield Change(target.path, declared, found)


def _shortfall_line(change: Change) -> Line:
    return dotted(Code(change.path), "declared (-) against the disk (+)")


def _evidence(anchor: Anchor) -> list[tuple[Change, Line]]:
    """The changes that the serious findings are about, each with its caption."""
    serious = [each for each in anchor.findings if each.kind.verdict is Verdict.DIVERGED]
    undelivered = {each.path for each in serious if each.kind in (FindingKind.MISMATCH, FindingKind.TOOL_ERROR)}
    evidence = [(change, _shortfall_line(change)) for change in _shortfalls(anchor) if change.path in undelivered]
    shown = {change.path for change, _ in evidence}
    named = {each.path for each in serious if each.path not in shown or each.kind is FindingKind.DRIFT}
    removed_many = any(each.kind is FindingKind.MASS_DELETE for each in serious)
    for change in anchor.changes:
        if change.outside:
            is_evidence = change.path in named
        else:
            is_one_of_many = removed_many and not change.after.exists
            is_evidence = change.path not in shown and (change.path in named or is_one_of_many)
        if is_evidence:
            evidence.append((change, change_line(change)))
    return evidence


def _diff(contents: Contents, change: Change, caption: Line, extent: Extent) -> Diff:
    return Diff(diff_of(contents, change, extent.max_lines), change.path, caption)


def _short(digest: str) -> str:
    return "no file" if digest == "absent" else digest.removeprefix("blake3:")[:12]
