"""The [alerts] table."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from anchorwatch.settings.values import Count, Seconds, Section

AlertKind = Literal["divergence", "claim", "waiting", "stall", "loop", "stopped-early", "crash", "store"]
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
