"""The turns that a person has taken back. No hook says so: Codex goes on in a new file, under the same session id."""

import contextlib
import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from anchorwatch_plugin.hosts import log_files
from anchorwatch_plugin.hosts.codex.transcript import meta_of


def rewound_turns(transcript: Path) -> Iterator[str]:
    """Entries are numbered on through a session's files, so this file's numbers replace the same in earlier ones."""
    match meta_of(transcript):
        case {"id": str(session), "history_base": {"end_ordinal_exclusive": int(first_replaced)}}:
            days = transcript.parent.parent.parent.parent
            for earlier in days.glob(f"*/*/*/rollout-*-{glob.escape(session)}*.jsonl*"):
                if earlier.name < transcript.name:
                    yield from _turns_from(first_replaced, earlier)


def _turns_from(ordinal: int, log: Path) -> Iterator[str]:
    with contextlib.suppress(OSError, ValueError):
        for line in log_files.lines_of(log):
            with contextlib.suppress(*log_files.MISSHAPEN):
                if (
                    b'"task_started"' in line
                    and (entry := log_files.decode(line, dict[str, Any]))["ordinal"] >= ordinal
                ):
                    yield entry["payload"]["turn_id"]
