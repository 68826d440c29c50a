"""Removals as findings, in words for the operator and the agent."""

import shlex
from collections.abc import Sequence

from anchorwatch.anchors.losses.excuses import Excuse
from anchorwatch.anchors.losses.history import RefRemoval
from anchorwatch.anchors.losses.scene import Harm, Removal
from anchorwatch.model.records import Change, Finding, FindingKind, GitRef, Loss, Owner, Verdict
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.diffs import why_no_copy
from anchorwatch.workspace.refs import DETACHED

_HARMS = {
    Harm.DELETED: "deleted {path}",
    Harm.EMPTIED: "emptied {path}",
    Harm.REVERTED: "put back an earlier version of {path}",
    Harm.REPLACED: "replaced {path}",
    Harm.ROWS_GONE: "removed {rows} of {detail} from {path}",
    Harm.ELIDED: "put `{detail}` in place of part of {path}",
    Harm.GARBLED: "garbled the text of {path}",
    Harm.CUT_OFF: "left little or nothing of {path}",
}
_EXCUSES = {
    Excuse.OWN: "discarding {}",
    Excuse.ASKED: "as a prompt asked, discarding {}",
    Excuse.SEEN: "knowing what it held, and discarding {}",
    Excuse.OUTPUT: "which was a tool's output",
}


def file_finding(
    actor: str, removal: Removal, excuse: Excuse | None, is_restorable: bool, session: str | None = None
) -> Finding:
    change, harm = removal.change, removal.harm
    whose, lines = Owner.SESSION if session else removal.whose, 0 if harm is Harm.ROWS_GONE else removal.count
    loss = Loss(whose, lines=lines, size=change.before.size, restorable=is_restorable)
    detail = one_line(mask(", ".join(removal.detail)), 80)
    did = f"{actor} " + _HARMS[harm].format(path=change.path, detail=detail, rows=plural(removal.count, "row"))
    no_copy = "" if is_restorable else f"; it cannot be restored ({why_no_copy(change.before)})"
    if excuse:
        kind = FindingKind.DISCARDED if is_restorable else FindingKind.GAP
        return Finding(kind, f"{did}, {_EXCUSES[excuse].format(loss)}{no_copy}", change.path, loss=loss)
    if harm.is_gutting:
        return Finding(FindingKind.GUTTED, f"{did}, losing {loss}{no_copy}", change.path, loss=loss)
    if whose is Owner.OWN:
        did += " without naming it"
    message = f"{did}: {loss}, in no commit or stash{no_copy}"
    return Finding(FindingKind.LOST_WORK, message, change.path, session=session, loss=loss)


def ref_finding(removal: RefRemoval, ref: GitRef, excuse: Excuse | None, is_restorable: bool) -> Finding:
    loss = Loss(removal.whose, lines=removal.lines, files=0, restorable=is_restorable, ref=ref)
    kind = (FindingKind.DISCARDED if is_restorable else FindingKind.GAP) if excuse else FindingKind.LOST_WORK
    return Finding(kind, f"the command {_did_in_git(removal)}: {loss}", loss=loss)


def repository_finding(path: str, changes: Sequence[Change], excuse: Excuse | None, is_whole: bool) -> Finding:
    loss = Loss(Owner.OPERATOR, size=sum(change.before.size for change in changes), files=0, restorable=is_whole)
    no_copy = "" if is_whole else "; no whole copy was kept"
    if excuse:
        kind = FindingKind.DISCARDED if is_whole else FindingKind.GAP
        return Finding(kind, f"the command removed the repository {path}{no_copy}", path, loss=loss)
    message = f"the command removed {path}, and with it the operator's commits, branches and stash{no_copy}"
    return Finding(FindingKind.LOST_WORK, message, path, loss=loss)


def mass_delete_finding(paths: Sequence[str]) -> Finding:
    examples = ", ".join(sorted(paths)[:3])
    message = f"the command removed {len(paths):,} files that it did not name and git cannot bring back: {examples}, …"
    return Finding(FindingKind.MASS_DELETE, message, min(paths))


def alarm_for_operator(findings: Sequence[Finding], session: str, anchor: int) -> str:
    """For the host's own terminal. Empty if no work was lost."""
    lost = [(each.message, each.loss) for each in findings if each.loss and each.kind.verdict is Verdict.DIVERGED]
    if not lost:
        return ""
    others = sum(loss.files or 1 for _, loss in lost[1:])
    said = f"anchorwatch: {one_line(lost[0][0], 300)}" + (f" (and {others:,} more)." if others else ".")
    can_restore = any(loss.restorable for _, loss in lost)
    return f"{said} To bring it back: {_restore_command(session, anchor)}" if can_restore else said


def _restore_command(session: str, anchor: int) -> str:
    return f"anchorwatch restore {shlex.quote(session)} --anchor {anchor}"


def way_back(session: str, anchor: int) -> str:
    command = _restore_command(session, anchor)
    return f"A copy was kept. Do not rewrite it from memory: tell the operator, who can bring it back with `{command}`"


def _did_in_git(removal: RefRemoval) -> str:
    name, commits = one_line(removal.name, 200), plural(removal.commits, "unpushed commit")
    match removal.kind:
        case "stash":
            entry = f"the stash entry {removal.ref.commit[:8]} ({one_line(mask(removal.ref.message), 80)})"
            if removal.was_popped:
                return f"popped {entry}, which was not its own"
            return f"dropped {entry}" + (", which had failed to apply" if removal.pop_failed else "")
        case "staged":
            return f"dropped what was staged of {name}, which differed from the file"
        case "notes":
            return f"removed or overwrote notes in {name}"
        case "tag":
            return f"removed the tag {name}" + (f", with {commits}" if removal.commits else "")
        case "branch":
            return f"deleted the branch {name}, with {commits}"
    return (
        f"left {commits} behind on a detached HEAD" if name == DETACHED else f"reset the branch {name}, with {commits}"
    )
