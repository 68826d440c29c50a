"""The ledger's part of a report: what was verified, what was rejected, and what is left."""

from anchorwatch.ledger import Ledger, Round
from anchorwatch.ledger.claims.contradictions import contradictions, latest_claims
from anchorwatch.model.progress import REVIEWED
from anchorwatch_app.reports.document import Section
from anchorwatch_app.views.claims import claims_page, contradiction_card
from anchorwatch_app.views.document import Bullets, Card, Page, Paragraph, Verbatim
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.rounds import aftermath_of, round_card


def progress_sections(ledger: Ledger, extent: Extent) -> list[Section]:
    rounds, stale = ledger.rounds(), ledger.stale()
    verified = [entry for entry in rounds if entry.progress]
    rejected = [entry for entry in rounds if not entry.progress]

    def card(entry: Round) -> Card:
        return round_card(entry, aftermath_of(entry, verified, stale.get(entry.round, ())), extent)

    proofs = extent.cards([entry for entry in verified if not entry.is_only_reviewed], card, "verified round")
    readings = extent.cards([entry for entry in verified if entry.is_only_reviewed], card, "reviewed round")
    failures = extent.cards(rejected, card, "rejected claim")
    failures += extent.cards(contradictions(ledger.log), contradiction_card, "contradicted claim")
    return [
        Section("Verified", proofs or [Paragraph("Nothing has been verified.")]),
        *([Section(REVIEWED.capitalize(), readings)] if readings else []),
        Section("Rejected claims", failures or [Paragraph("None.")]),
        Section("What is left", _left(ledger, extent)),
    ]


def _left(ledger: Ledger, extent: Extent) -> Page:
    plan = ledger.plan.status_for(ledger.log.summary())
    remaining = [item for item, verified_by in plan if verified_by is None]
    texts = {item.text for item in remaining}
    missing = [text for text in ledger.state().open_items if text not in texts]
    blocks: Page = [
        Paragraph(f"Plan items done: {len(plan) - len(remaining)} of {len(plan)}." if plan else "There is no plan."),
        Bullets("Open plan items", extent.lines([item.label for item in remaining])),
        Bullets("Found missing by a verifier", extent.lines(missing)),
        Bullets("Changed, and covered by no verified round", extent.paths(sorted(ledger.unverified_paths()))),
    ]
    if (claim := ledger.unverified_claim()) and claim.text:
        blocks.append(Verbatim(extent.head(claim.text), "The agent's last message, which nothing has verified"))
    return [*blocks, *claims_page("The last message's claims, against the record", latest_claims(ledger.log))]
