"""In a project with no test runner, an agent tests its work by running it. That bears out part of what it claims."""

import re
from collections.abc import Sequence

from anchorwatch.ledger.claims.evidence import Evidence
from anchorwatch.model.records import Anchor
from anchorwatch.model.text import one_line
from anchorwatch.shell.parsing import Command, parse

_RUNS_A_SCRIPT = re.compile(
    r"(?:python[\d.]*|py|node|tsx|ruby|perl|php|Rscript)(?:\.exe)? (?!-m |-V|--version)|go run "
)


def by_own_script(since_last_change: Sequence[Anchor]) -> Evidence | None:
    """From the agent's last command, if that ran a script to its end."""
    last = next((each for each in reversed(since_last_change) if each.intent and each.intent.command), None)
    if last is None or last.intent is None or last.post is None or last.post.exit_code != 0 or last.post.running:
        return None
    script = next(reversed(parse(last.intent.command)), Command(()))
    shown = " ".join((script.name, *script.arguments))
    if script.piped_from or script.in_background or not _RUNS_A_SCRIPT.match(shown):
        return None
    return Evidence("partial", f"`{one_line(shown, 80)}` ended without an error, but reported no tests", last.number)
