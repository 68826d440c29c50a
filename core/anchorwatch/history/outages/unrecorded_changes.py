"""What a command may have changed if it never got its answer, and so never its list of changes."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from anchorwatch.model.clock import CLOCK_TICK_NS
from anchorwatch.model.records import ABSENT, Anchor, Change, FileState
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace import fingerprint_cache
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.fingerprint import read_like, signature_of
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import read_from_git, still_holds
from anchorwatch.workspace.ignore import IgnoreRules
from anchorwatch.workspace.paths import is_too_broad, record_path


def is_undeclared(anchor: Anchor) -> bool:
    """Whether it could have changed any file."""
    return anchor.intent is not None and anchor.intent.kind not in ("files", "read")


def unrecorded_changes(log: SessionLog, unanswered: Sequence[Anchor]) -> list[Change]:
    """The files that are new, or no longer as last seen. A person may have done it too, so this is only a lead.

    Unchanged files have no record, so they come from the first look. That is a cache: without it fewer are found.
    """
    if not any(map(is_undeclared, unanswered)):
        return []
    cached = fingerprint_cache.entries(log.store.workspace_dir(log.workspace) / "fingerprints")
    first_look = cached or {}
    known: dict[str, FileState] = {
        path: seen.state for path, seen in first_look.items() if _signature(log.workspace, path) != seen.signature
    }
    records = {record.path: record for record in log.timeline.files()}
    known |= {path: record.state for path, record in records.items()}
    for anchor in unanswered:
        newer = (
            each for each in anchor.changes if each.path not in records or records[each.path].anchor < anchor.number
        )
        known |= {change.path: change.after for change in newer}
    rules = IgnoreRules(Repository(log.workspace), [record_path(log.workspace, os.path.realpath(log.store.home))])
    began_ms = min(anchor.pre.at if anchor.pre else 0 for anchor in unanswered)
    if cached is not None:
        written = _written_since(log.workspace, rules, began_ms * 1_000_000 - CLOCK_TICK_NS)
        known |= {path: ABSENT for path in written if path not in first_look and path not in known}
    authored = {path for path, record in records.items() if record.authored}
    found = (
        Change(path, state, read_like(log.workspace, path, state), authored=path in authored)
        for path, state in sorted(known.items())
    )
    return [
        change
        for change in found
        if not _is_unchanged(log.workspace, change)
        and (change.authored or not change.after.exists or not rules.ignores(change.path))
    ]


def with_copies_from_git(log: SessionLog, changes: Sequence[Change]) -> tuple[Change, ...]:
    """The session may have died before it had copied every committed file. This makes up for it."""
    copier, states = Copier(log.store, log.workspace), {change.path: change.before for change in changes}
    found = read_from_git(Repository(log.workspace), states)
    copied = {path: copier.take_in(path, content, states[path].mode) for path, content in found}
    return tuple(replace(change, before=copied.get(change.path, change.before)) for change in changes)


def _is_unchanged(workspace: str, change: Change) -> bool:
    before, after = change.before, change.after
    return before.same_as(after) or (before.mode == after.mode and still_holds(workspace, change.path, before))


def _written_since(workspace: str, rules: IgnoreRules, moment_ns: int) -> Iterator[str]:
    for folder, folders, names in os.walk(workspace) if not is_too_broad(workspace) else ():
        folders[:] = [name for name in folders if rules.walks(record_path(workspace, os.path.join(folder, name)))]
        for absolute in (os.path.join(folder, name) for name in names):
            with contextlib.suppress(OSError):
                if os.lstat(absolute).st_ctime_ns >= moment_ns:
                    yield record_path(workspace, absolute)


def _signature(workspace: str, path: str) -> int | None:
    try:
        return signature_of(os.lstat(os.path.join(workspace, path)))
    except OSError:
        return None
