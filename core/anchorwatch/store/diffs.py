"""The diff of a recorded change, from the stored contents."""

from anchorwatch.model.formatting import LARGEST_COMPARED, only_layout
from anchorwatch.model.matching import hunks
from anchorwatch.model.records import Change, FileState
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural, printable
from anchorwatch.store.contents import Contents

# Matching is quadratic at worst, if with a small factor.
_MAX_INPUT_LINES = 100_000
LARGEST_SHOWN = 32 * 1024 * 1024
_WITHHELD = {
    "secret": "secret-like, so never shown",
    "output": "the output of a build, so not copied",
    "not-yet": "changed before it could be copied",
    "too-large": "too large to copy",
    "no-space": "not copied, because the store had no room",
    "only-in-git": "committed, and changed before it was copied",
}


def why_not_stored(state: FileState) -> str:
    if state.hash in ("unreadable", "special"):
        return "unreadable" if state.hash == "unreadable" else "a pipe, socket or device"
    if not state.withheld and state.size > LARGEST_SHOWN:
        return "too large to show"
    return _WITHHELD.get(state.withheld, one_line(state.withheld) or "evicted from the store")


def why_no_copy(state: FileState) -> str:
    """For a content that cannot be put back."""
    if state.withheld == "secret":
        return "secret-like, and `keep_secrets` was off, or the copy was dropped"
    return why_not_stored(FileState(state.hash, withheld=state.withheld))


def stored_content(contents: Contents, state: FileState) -> bytes | None:
    """An absent file reads as empty. None: see `why_not_stored`."""
    if not state.exists:
        return b""
    return None if state.withheld == "secret" or state.size > LARGEST_SHOWN else contents.get(state.hash)


def diff_of(contents: Contents, change: Change, max_lines: int = 2000) -> str:
    """A unified diff that is masked and safe to print, or one line in brackets that says why there is none."""
    before, after = stored_content(contents, change.before), stored_content(contents, change.after)
    if before is None or after is None:
        return f"(no diff: {why_not_stored(change.before if before is None else change.after)})"
    if before == after:
        if change.before.exists != change.after.exists:
            return "(empty file)"
        return f"(same content; mode {change.before.mode:o} became {change.after.mode:o})"
    return diff_bytes(before, after, max_lines)


def diff_bytes(before: bytes, after: bytes, max_lines: int = 2000) -> str:
    sizes = f"{len(before):,} bytes became {len(after):,}"
    if b"\0" in before or b"\0" in after:
        return f"(binary: {sizes})"
    if max(before.count(b"\n"), after.count(b"\n")) > _MAX_INPUT_LINES:
        return f"(too long to compare: {sizes})"
    old, new = ([line.decode(errors="replace") for line in content.splitlines()] for content in (before, after))
    lines = list(hunks(old, new))
    if not lines:
        return f"(only line endings or encoding differ: {sizes})"
    if len(lines) > max_lines:
        lines[max_lines:] = [f"… {plural(len(lines) - max_lines, 'more line')}"]
    return printable(mask("\n".join(line[:2000] for line in lines)))


def stored_only_layout(contents: Contents, path: str, old: FileState, new: FileState) -> bool:
    if old.link or new.link or max(old.size, new.size) > LARGEST_COMPARED:
        return False
    before, after = contents.get(old.hash), contents.get(new.hash)
    return before is not None and after is not None and only_layout(path, before, after)
