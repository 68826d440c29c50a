"""What an HTTP status from a model's service means for the session."""

from anchorwatch.model.timeline_events import FailureKind

_KINDS: dict[int, FailureKind] = {401: "auth", 402: "credit", 403: "auth", 408: "outage", 429: "limit"}


def kind_of_status(status: int | None) -> FailureKind:
    """None: the service could not be reached."""
    return "outage" if status is None or status >= 500 else _KINDS.get(status, "other")
