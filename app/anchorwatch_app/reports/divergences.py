"""The divergences of a report, each with the diffs that show it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from anchorwatch.model.records import ABSENT, Anchor, Change, FileState, FindingKind, Verdict
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.index_writer import by_severity
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import Row
from anchorwatch_app.reports.document import Block, Bullets, Card, Code, Line, Paragraph, Section, Verbatim
from anchorwatch_app.reports.extent import Extent, utc_time


def divergence_section(lineage: Sequence[SessionLog], extent: Extent) -> Section:
    found = [(log, row) for log in lineage for row in log.timeline.rows(RowFilter(verdicts=["DIVERGED"]))]
    if len(found) > extent.max_cards:  # Those that nobody has seen are the last to be left out.
        found.sort(key=lambda each: not each[1].acknowledged)
    cards = extent.cards(found, lambda each: _card(*each, extent, name_session=len(lineage) > 1), "divergence")
    return Section("Divergences", cards or [Paragraph("None.")])


def _card(log: SessionLog, row: Row, extent: Extent, name_session: bool) -> Card:
    anchor = log.timeline.anchor(row.anchor) or Anchor(row.anchor, "")
    facts = [
        utc_time(row.at),
        name_session and f"session {log.id}",
        row.agent and f"subagent {row.agent}",
        "acknowledged" if row.acknowledged else "not acknowledged",
        anchor.damage and f"damaged record: {anchor.damage}",
    ]
    findings: list[Line] = [
        (Code(each.kind), f" {each.message or each.path or ''}{' (found late)' * each.late}")
        for each in by_severity(anchor.findings)
    ]
    blocks: list[Block] = [Paragraph(" · ".join(fact for fact in facts if fact)), Bullets("", extent.lines(findings))]
    evidence = list(_evidence(anchor))
    for change, caption in evidence[: extent.max_diffs]:
        diff = diff_of(log.contents, change, extent.max_lines)
        blocks.append(Verbatim(diff, (Code(change.path), f" {caption}"), is_diff=True))
    rest = [change.path for change, _ in evidence[extent.max_diffs :]]
    blocks.append(Bullets("Also affected" if extent.max_diffs else "Files", extent.paths(rest)))
    title = (f"Anchor {row.anchor}, {row.tool} ", Code(row.text))
    return Card("DIVERGED", "plain" if row.acknowledged else "bad", title, blocks)


def _evidence(anchor: Anchor) -> Iterator[tuple[Change, str]]:
    serious = [each for each in anchor.findings if each.kind.verdict is Verdict.DIVERGED]
    undelivered = {each.path for each in serious if each.kind in (FindingKind.MISMATCH, FindingKind.TOOL_ERROR)}
    made = {change.path: change.after for change in anchor.changes if not change.outside}
    for target in anchor.intent.targets if anchor.intent else ():
        found = made.get(target.path, target.before)
        if target.path in undelivered and target.expect not in (None, found.hash):
            assert target.expect is not None
            declared = ABSENT if target.expect == ABSENT.hash else FileState(target.expect)
            secret = "secret" in (found.withheld, target.before.withheld)
            declared = replace(declared, withheld="secret") if secret else declared
            yield Change(target.path, declared, found), "as declared (-) and as found on disk (+)"
            made.pop(target.path, None)
            serious = [each for each in serious if each.path != target.path or each.kind is FindingKind.DRIFT]
    named = {each.path for each in serious}
    removed_many = any(each.kind is FindingKind.MASS_DELETE for each in serious)
    for change in anchor.changes:
        if change.outside and change.path in named:
            yield change, "as last recorded (-) and as found (+)"
        elif (
            change.path in made
            and not change.outside
            and (change.path in named or (removed_many and not change.after.exists))
        ):
            yield change, "before (-) and after (+)"
