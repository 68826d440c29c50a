"""The ledger's part of a report: what was verified, what was rejected, and what is left."""

from collections.abc import Sequence

from anchorwatch.ledger import Ledger, Round, makes_good
from anchorwatch.ledger.claims.contradictions import Contradiction, contradictions, latest_claims
from anchorwatch_app.reports.document import Block, Bullets, Card, Code, Line, Paragraph, Section, Verbatim
from anchorwatch_app.reports.extent import Extent, utc_time

_NO_TESTS = "no tests run"
_ASKED_BY = {
    "agent": "claimed by the agent",
    "operator": "claimed by the operator",
    "turn-end": "a turn's last message",
}


def progress_sections(ledger: Ledger, extent: Extent) -> list[Section]:
    rounds, stale = ledger.rounds(), ledger.stale()
    verified = [entry for entry in rounds if entry.progress]
    rejected = [entry for entry in rounds if not entry.progress]
    proofs = extent.cards(
        verified, lambda entry: _verified(entry, stale.get(entry.round, []), extent), "verified round"
    )
    failures = extent.cards(rejected, lambda entry: _rejected(entry, verified, extent), "rejected claim")
    failures += extent.cards(contradictions(ledger.log), _contradicted, "contradicted claim")
    return [
        Section("Verified", proofs or [Paragraph("Nothing has been verified.")]),
        Section("Rejected claims", failures or [Paragraph("None.")]),
        Section("What is left", _left(ledger, extent)),
    ]


def _verified(entry: Round, stale: Sequence[str], extent: Extent) -> Card:
    blocks = [*_about(entry, extent), Bullets("Changed since it was verified", extent.paths(stale))]
    if stale:
        return Card("VERIFIED, CHANGED SINCE", "warn", entry.claim, blocks)
    return Card("VERIFIED", "good", entry.claim, blocks)


def _rejected(entry: Round, verified: Sequence[Round], extent: Extent) -> Card:
    later = next((each for each in verified if makes_good(each, entry)), None)
    heading, *details = _about(entry, extent)
    blocks = [heading, Bullets("Why", extent.lines(entry.reasons)), *details]
    blocks.append(Bullets("Changed during the audit", extent.paths(entry.changed_paths)))
    blocks += [
        Verbatim(extent.tail(check.output), ("Output of ", Code(check.command)))
        for check in entry.checks
        if check.outcome != "passed" and check.output.strip()
    ]
    if later:
        blocks.append(Paragraph(f"Made good by round {later.round}."))
    return Card("VOIDED" if entry.workspace_mutated else "REJECTED", "plain" if later else "bad", entry.claim, blocks)


def _contradicted(found: Contradiction) -> Card:
    claim = found.claim
    facts = ["A turn's last message", utc_time(found.at), f"anchor {claim.anchor}" if claim.anchor else ""]
    blocks: list[Block] = [
        Paragraph(" · ".join(filter(None, facts))),
        Bullets("Why", [claim.reason]),
        Bullets("Failing", [(Code(line),) for line in claim.run.failures] if claim.run else []),
    ]
    if not found.is_open:
        blocks.append(Paragraph("No longer open: it was borne out, claimed again or acknowledged."))
    return Card("CONTRADICTED", "bad" if found.is_open else "plain", claim.text, blocks)


def _about(entry: Round, extent: Extent) -> list[Block]:
    facts = [
        f"Round {entry.round}",
        utc_time(entry.ts),
        entry.control_lines,
        _ASKED_BY.get(entry.source, entry.source),
        entry.verifier_provider and f"verifier: {entry.verifier_provider}",
        entry.item and f"plan item {entry.item}",
        not entry.checks and _NO_TESTS,
    ]
    checks: list[Line] = [
        (Code(check.command), f" {check.outcome.replace('-', ' ')}", f": {check.tally}" if check.tally else "")
        for check in entry.checks
    ]
    flagged: list[Line] = [
        (
            Code(test.path),
            f": {test.detail}",
            *((": ", Code(test.old), " → ", Code(test.new)) if test.old else ()),
            " (accepted by the operator)" * test.accepted,
        )
        for test in entry.flagged_tests
    ]
    return [
        Paragraph(" · ".join(fact for fact in facts if fact)),
        Bullets("Acceptance", [entry.acceptance] if entry.acceptance else []),
        Bullets("Checks", checks),
        Bullets("Evidence", extent.lines(entry.evidence)),
        Bullets("Missing", extent.lines(entry.missing)),
        Bullets("Gaps in the evidence", extent.lines(entry.evidence_gaps)),
        Bullets("Weakened tests", extent.lines(flagged)),
        Bullets("Remarks", extent.lines([each for each in entry.remarks if each != _NO_TESTS])),
    ]


def _left(ledger: Ledger, extent: Extent) -> list[Block]:
    plan = ledger.plan.status()
    remaining = [item for item, verified_by in plan if verified_by is None]
    texts = {item.text for item in remaining}
    missing = [text for text in ledger.state().open_items if text not in texts]
    blocks: list[Block] = [
        Paragraph(
            f"Plan items verified: {len(plan) - len(remaining)} of {len(plan)}." if plan else "There is no plan."
        ),
        Bullets("Open plan items", extent.lines([item.label for item in remaining])),
        Bullets("Found missing by a verifier", extent.lines(missing)),
        Bullets("Changed, and covered by no verified round", extent.paths(sorted(ledger.unverified_paths()))),
    ]
    if (claim := ledger.unverified_claim()) and claim.text:
        blocks.append(Verbatim(extent.head(claim.text), "The agent's last message, which nothing has verified"))
    claims = [f"{each.evidence}: {each.text} ({each.reason})" for each in latest_claims(ledger.log)]
    return [*blocks, Bullets("The last message's claims, against the record", claims)]
