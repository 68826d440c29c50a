"""The [alerts] table."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from anchorwatch.model.settings.values import Count, Seconds, Section

AlertKind = Literal[
    "divergence",
    "claim",
    "contradicted",
    "waiting",
    "stall",
    "loop",
    "stopped-early",
    "crash",
    "store",
    "limit",
    "failure",
    "run",
]
Delay = Annotated[float, Meta(ge=0, le=1_000_000, description="a number of seconds, 0 or more")]


class AlertSettings(Section, frozen=True):
    on: tuple[AlertKind, ...] = get_args(AlertKind)
    summary: bool = False
    """Also say when a session finishes well."""

    desktop: bool = False
    command: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    timeout: Seconds = 20
    max_per_hour: Count = 4
    """For each kind of alert, in each session."""

    stall_after: Seconds = 900
    waiting_after: Delay = 30
    idle_after: Delay = 120
    """How long a person has to prompt again before an idle session counts as stopped early."""
    loop_calls: Count = 5
    rejected_claims: Count = 3
    fruitless_turns: Count = 50
    fruitless_epochs: Count = 10
    """So many in a row, with no change on disk and nothing verified, need the operator."""

    def wants(self, kind: str) -> bool:
        """A limit and a failure are also ways to stop early."""
        return kind in self.on or (kind in ("limit", "failure") and "stopped-early" in self.on)
