"""A claim from the agent's closing message, beside what the record shows."""

from collections.abc import Sequence

from anchorwatch.model.evidence import CheckedClaim
from anchorwatch_app.console.look import BAD, GOOD, MUTED, WARN
from anchorwatch_app.console.widgets.cells import words
from anchorwatch_app.console.widgets.page import Page

_LABELS = {
    "supported": ("✓ supported", GOOD),
    "contradicted": ("⊘ CONTRADICTED", BAD),
    "stale": ("~ stale", WARN),
    "none": ("? no evidence", MUTED),
}


def claim_label(claim: CheckedClaim) -> tuple[str, str]:
    return _LABELS.get(claim.evidence, (f"? {claim.evidence}", MUTED))


def claim_page(claim: CheckedClaim, standing: str) -> Page:
    page = Page()
    word, style = claim_label(claim)
    page.line(words(word, f"bold {style}") + words(f"  by action #{claim.anchor}" if claim.anchor else "", MUTED))
    page.field("said", claim.text)
    page.field("record", claim.reason)
    page.bullets("", claim.run.failures if claim.run else (), "✗", BAD)
    page.text(standing, MUTED)
    return page


def add_claims(page: Page, claims: Sequence[CheckedClaim]) -> None:
    if claims:
        page.heading("Its claims, against the record")
    for claim in claims:
        word, style = claim_label(claim)
        where = f" (#{claim.anchor})" if claim.anchor else ""
        page.line(claim.text + " ", words(f"{claim.reason}{where}", MUTED), lead=words(f"{word:<15}", style))
