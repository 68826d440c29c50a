"""`anchorwatch diff`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size

from anchorwatch.history.gaps import Damage, Gaps, damage_in
from anchorwatch.history.outages.assessing import require_seen
from anchorwatch.history.review.net_change import NetChange, Since, net_change
from anchorwatch.history.review.patches import FileDiff, file_diffs, patch_of
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.file_names import real_path
from anchorwatch.model.progress import REVIEWED
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.cli.damage import warn_of_damage
from anchorwatch_app.cli.flags import Json, Session, Switch
from anchorwatch_app.cli.naming import announce, session_and_paths
from anchorwatch_app.cli.output import print_json, say
from anchorwatch_app.cli.printer import print_diff, print_page
from anchorwatch_app.views.document import Paragraph
from anchorwatch_app.views.text import Line, Span, Tone

_PROOF_TONES: dict[str, Tone] = {"verified": "good", "reviewed": "warn", "changed since": "warn", "unverified": "muted"}
_WIDEST_NAME = 60


def diff(
    session: Session = "", /, *paths: str, stat: Switch = False, since: str | None = None, json: Json = False
) -> None:
    """Print all that a session changed, across commits and without your own edits, as a patch for `git apply`.

    Files that cannot be shown are named on stderr.

    Parameters
    ----------
    paths
        Only these files or folders: from here if you are in the workspace, else from its root.
    stat
        List the files with their counts, and whether each is verified.
    since
        `verified` for what changed after the last verified round, or a number for what changed after that action.
    """
    log, names = session_and_paths(session, paths)
    require_seen(log)
    change = net_change(log, names, _since(since))
    is_named = bool(session) and log.id.startswith(session)
    is_elsewhere = not Path(real_path(".")).is_relative_to(log.workspace)
    if not (json or is_named) and (is_elsewhere or not change.files):
        announce(log, stderr=True)  # It may not be the session that was meant.
    if json:
        print_json(_as_json(log, change, with_patch=not stat))
    elif stat:
        _print_stat(file_diffs(change.files))
    elif sys.stdout.isatty():
        print_diff(mask(patch_of(change.files, log.workspace).decode(errors="replace")))
    else:
        sys.stdout.buffer.write(patch_of(change.files, log.workspace))
        sys.stdout.buffer.flush()
    for path, reason in change.omitted:
        say(f"not shown: {one_line(path, 500)}: {reason}", "yellow", stderr=True)
    if change.brought:
        listed = one_line(", ".join(change.brought), 200)
        say(f"not shown: {plural(len(change.brought), 'file')} that git brought: {listed}", "dim", stderr=True)
    for file in change.files:
        if file.mixed:
            note = "includes someone else's edits, which cannot be told from the session's"
            say(f"{one_line(file.path, 500)}: {note}", "yellow", stderr=True)
    warn_of_damage(log)
    if unfinished := log.summary().open:
        say(f"not shown: whatever action #{unfinished[0]} changed, since it has no verdict yet", "yellow", stderr=True)


def _since(text: str | None) -> Since:
    if text is None:
        return None
    if text == "verified":
        return "verified"
    if not text.removeprefix("#").isdecimal():
        raise BadRequest(f"--since takes `verified` or an action's number, not {one_line(text)!r}.")
    return int(text.removeprefix("#"))


def _print_stat(files: Sequence[FileDiff]) -> None:
    names = [
        one_line(f"{each.old_path} → {each.path}" if each.status == "renamed" else each.path, 500) for each in files
    ]
    width, lines = min(max(map(cell_len, names), default=0), _WIDEST_NAME), []
    for file, name in zip(files, names, strict=True):
        counts = [Span(f"{f'+{file.added}':>6}", "good"), Span(f"{f'-{file.removed}':>6}", "bad")]
        line: Line = (
            Span(f"{file.status:<9}", "muted"),
            set_cell_size(name, max(width, cell_len(name))),
            *([Span(f"{'binary':>12}", "muted")] if file.binary else counts),
            Span(f"  {REVIEWED if file.proof == 'reviewed' else file.proof}", _PROOF_TONES[file.proof]),
        )
        lines.append(Paragraph(line))
    print_page(lines)
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    say(f"{plural(len(files), 'file')} changed, +{added:,} -{removed:,}", "bold")


def _as_json(log: SessionLog, change: NetChange, *, with_patch: bool) -> dict[str, Any]:
    files = [
        {
            "path": each.path,
            "from": each.old_path if each.status == "renamed" else None,
            "status": each.status,
            "added": each.added,
            "removed": each.removed,
            "binary": each.binary,
            "proof": each.proof,
            "mixed": each.mixed,
        }
        for each in file_diffs(change.files)
    ]
    damage = damage_in(log)
    answer = {
        "session": log.id,
        "files": files,
        "omitted": [each._asdict() for each in change.omitted],
        "brought": change.brought,
        "damaged": [each._asdict() for each in damage if isinstance(each, Damage)],
        "gaps": [each._asdict() for each in damage if isinstance(each, Gaps)],
    }
    if with_patch:
        answer["patch"] = patch_of(change.files, log.workspace).decode(errors="surrogateescape")
    return answer
