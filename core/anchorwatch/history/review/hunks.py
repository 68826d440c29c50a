"""Taking one hunk of a session's net change out of its file."""

from anchorwatch.history.restore.taking_out import Removal, plan_without_hunk
from anchorwatch.history.review.patches import FileDiff
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.matching import LineMatcher
from anchorwatch.model.records import FileState
from anchorwatch.store.sessions import SessionLog

_MODES = {"100755": 0o755, "100644": 0o644}


def plan_without_hunk_at(log: SessionLog, file: FileDiff, line: int, *, was_removed: bool = False) -> Removal:
    """The hunk that shows this line of the new version, or with `was_removed` of the old."""
    old, new = (version.content.splitlines(keepends=True) if version else [] for version in (file.before, file.after))
    # Matched as the shown diff matches them, so that what goes is the hunk on screen.
    shown = [[each.rstrip(b"\r\n").decode(errors="replace") for each in lines] for lines in (old, new)]
    for hunk in [] if file.binary else LineMatcher(*shown).get_grouped_opcodes():
        start, stop = (hunk[0][1], hunk[-1][2]) if was_removed else (hunk[0][3], hunk[-1][4])
        if start < line <= stop:
            break
    else:
        raise BadRequest(f"Line {line} of {file.path} is in no hunk of the session's change. Nothing was changed.")
    lines = list(new)
    for step, old_start, old_stop, new_start, new_stop in reversed(hunk):
        if step != "equal":
            lines[new_start:new_stop] = old[old_start:old_stop]
    # A last line that had no ending needs its old one once lines follow it again.
    ending = b"\r\n" if old and old[0].endswith(b"\r\n") else b"\n"
    lines[:-1] = [each if each.endswith((b"\n", b"\r")) else each + ending for each in lines[:-1]]
    if lines and old and hunk[-1][2] == len(old) and lines[-1].rstrip(b"\r\n") == old[-1].rstrip(b"\r\n"):
        lines[-1] = old[-1]
    mode = (file.before or file.after or ("", ""))[1]
    state = FileState("", _MODES.get(mode, 0), link=mode not in _MODES)
    content = b"".join(lines) if file.before else None
    return plan_without_hunk(log, file.path, file.after and file.after.content, state, content)
