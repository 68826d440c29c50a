"""Times as people type them."""

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line

_LONGEST = 100


def read_time(text: str) -> int:
    """In milliseconds. It is local time, and a time of day is the latest that has passed."""
    import dateparser  # Slow to load.

    is_readable = len(text) <= _LONGEST and not text.strip().isdecimal()  # A bare 3 would be taken for March.
    languages = ["en", "zh", "ja"]
    found = dateparser.parse(text, languages=languages, settings={"PREFER_DATES_FROM": "past"}) if is_readable else None
    if found is None or found.year < 1971:
        raise BadRequest(f'{one_line(text)!r} is not a time. Try 14:00, "20 min ago" or "2027-01-02 14:00".')
    if (at := round(found.timestamp() * 1000)) > now_ms() + 1:
        raise BadRequest(f"{found:%Y-%m-%d %H:%M} is still to come.")
    return at
