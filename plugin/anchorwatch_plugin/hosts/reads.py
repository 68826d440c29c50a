"""Which lines a host's reading tool shows."""

import sys
from collections.abc import Mapping
from typing import Any

SHOWN_UNASKED = 2000
"""In Claude Code, DSH and opencode alike."""


def lines_shown(arguments: Mapping[str, Any], unasked: int = SHOWN_UNASKED) -> range:
    """By `offset` and `limit`, or by `view_range`. Lines count from 1."""
    match arguments:
        case {"view_range": [int(first), int(last)]}:
            return range(first, last + 1 if last > 0 else sys.maxsize)
    offset, limit = arguments.get("offset"), arguments.get("limit")
    first = max(offset, 1) if isinstance(offset, int) else 1
    return range(first, first + (limit if isinstance(limit, int) and limit > 0 else unasked))
