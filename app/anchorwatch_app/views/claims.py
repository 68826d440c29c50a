"""A claim from the agent's closing message, beside what the record shows."""

from collections.abc import Sequence
from dataclasses import replace

from anchorwatch.ledger.claims.contradictions import Contradiction
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch_app.views.document import Bullets, Card, Field, Heading, Page, Paragraph
from anchorwatch_app.views.text import Code, Label, Span, dotted, when

_LABELS = {
    "supported": Label("✓", "supported", "good"),
    "partial": Label("◐", "partial", "warn"),
    "contradicted": Label("⊘", "CONTRADICTED", "bad"),
    "stale": Label("~", "stale", "warn"),
    "none": Label("?", "no evidence", "muted"),
}
_LABEL_WIDTH = 16


def claim_label(claim: CheckedClaim) -> Label:
    return _LABELS.get(claim.evidence, Label("?", claim.evidence, "muted"))


def claim_card(claim: CheckedClaim, standing: str = "", at: int = 0) -> Card:
    failures = [Code(line) for line in claim.run.failures] if claim.run else []
    facts = dotted(f"by action #{claim.anchor}" if claim.anchor else "", when(at))
    blocks = [Field("record", claim.reason), Bullets("", failures, "✗", "bad"), Paragraph(standing, "muted")]
    return Card(claim_label(claim), claim.text, facts, blocks)


def contradiction_card(found: Contradiction) -> Card:
    if found.is_open:
        return claim_card(found.claim, "A later run that bears it out will clear it.", found.at)
    why = "it is from an imported log" if found.is_imported else "it was borne out, claimed again or acknowledged"
    card = claim_card(found.claim, f"No longer open: {why}.", found.at)
    return replace(card, label=replace(card.label, tone="muted"))


def claims_page(title: str, claims: Sequence[CheckedClaim]) -> Page:
    """A line for each."""
    page: Page = [Heading(title)] if claims else []
    for claim in claims:
        reason = f"{claim.reason}, #{claim.anchor}" if claim.anchor else claim.reason
        label = claim_label(claim)
        lead = replace(label, word=f"{label.word}:").span(_LABEL_WIDTH)
        page.append(Paragraph((claim.text, Span(f" ({reason})", "muted")), lead=lead))
    return page
