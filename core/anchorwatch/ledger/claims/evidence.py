"""What the record says about one claim."""

from typing import NamedTuple

from anchorwatch.model.evidence import Run


class Evidence(NamedTuple):
    """Its fields are `CheckedClaim`'s."""

    evidence: str
    reason: str
    anchor: int | None = None
    run: Run | None = None
    needs_run: bool = False
