"""Reading a verifier's report, and what it spent, from the events that a host prints as lines of JSON."""

import contextlib
import json
from collections.abc import Callable
from typing import Any

from anchorwatch.ledger.verifying.verifiers import Audit
from anchorwatch.model.usage import Usage


def audit_in(lines: str, meaning_of: Callable[[Any], str | Usage | None]) -> Audit:
    """The report is the last text. A line that makes no sense is skipped."""
    report, usage = "", []
    for line in lines.split("\n"):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            found = meaning_of(json.loads(line))
            if isinstance(found, str):
                report = found
            elif found is not None:
                usage.append(found)
    return Audit(report, usage)
