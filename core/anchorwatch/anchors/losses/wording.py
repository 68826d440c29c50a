"""Losses as findings, in words for the operator and the agent."""

import shlex
from collections.abc import Sequence

from anchorwatch.analysis.secrets import mask
from anchorwatch.anchors.losses.gutting import Gutting
from anchorwatch.anchors.losses.history import RefLoss
from anchorwatch.anchors.losses.rules import FileLoss, Harm
from anchorwatch.model.records import Change, Finding, FindingKind, Loss, Owner
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.contents import Contents
from anchorwatch.store.diffs import why_not_stored
from anchorwatch.workspace.refs import BRANCHES, STASH

_HARMS = {
    Harm.DELETED: "deleted {}",
    Harm.EMPTIED: "emptied {}",
    Harm.REVERTED: "put back an earlier version of {}",
    Harm.REPLACED: "replaced {}",
    Harm.OVERWRITTEN_UNREAD: "overwrote {} without reading it",
}


def file_finding(actor: str, lost: FileLoss, contents: Contents, session: str | None = None) -> Finding:
    path, loss = lost.change.path, _loss(lost.change, Owner.SESSION if session else lost.whose, lost.lines, contents)
    did = f"{actor} {_HARMS[lost.harm].format(path)}"
    if lost.on_purpose:
        return Finding(FindingKind.DISCARDED, f"{did}, discarding {loss}", path, loss=loss)
    if lost.whose is Owner.OWN:
        did += " without naming it"
    return Finding(
        FindingKind.LOST_WORK,
        f"{did}: {loss}, in no commit or stash{_no_copy(lost.change, loss)}",
        path,
        session=session,
        loss=loss,
    )


def gutted_finding(actor: str, gutting: Gutting, whose: Owner, contents: Contents) -> Finding:
    change, loss = gutting.change, _loss(gutting.change, whose, gutting.lines, contents)
    if gutting.elision:
        did = f"put `{one_line(mask(gutting.elision), 80)}` in place of part of {change.path}"
    else:
        did = f"left {change.path} {'nearly ' if change.after.size else ''}empty"
    return Finding(FindingKind.GUTTED, f"{actor} {did}, losing {loss}{_no_copy(change, loss)}", change.path, loss=loss)


def ref_finding(lost: RefLoss) -> Finding:
    ref = lost.ref
    loss = Loss(lost.whose, lines=lost.lines, files=0, restorable=not lost.is_pruned, ref=ref)
    if ref.name == STASH:
        entry = f"the stash entry {ref.commit[:8]} ({one_line(mask(ref.message), 80)})"
        did = f"popped {entry}, which was not its own" if lost.was_popped else f"dropped {entry}"
    else:
        verb = "reset" if lost.still_exists else "deleted"
        did = f"{verb} the branch {ref.name.removeprefix(BRANCHES)}, with {plural(lost.commits, 'unpushed commit')}"
    if lost.is_pruned and lost.whose is Owner.OWN:
        return Finding(FindingKind.GAP, f"the command {did} and had git prune it, so what it held is unknown")
    kind = FindingKind.DISCARDED if lost.whose is Owner.OWN else FindingKind.LOST_WORK
    return Finding(kind, f"the command {did}: {loss}", loss=loss)


def repository_finding(path: str, changes: Sequence[Change], is_whole: bool) -> Finding:
    restorable = is_whole and bool(changes) and not any(change.before.withheld for change in changes)
    size = sum(change.before.size for change in changes)
    loss = Loss(Owner.OPERATOR, size=size, files=0, restorable=restorable)
    message = f"the command removed {path}, and with it the operator's commits, branches and stash"
    return Finding(FindingKind.LOST_WORK, message + ("" if restorable else "; no whole copy was kept"), path, loss=loss)


def mass_delete_finding(paths: Sequence[str]) -> Finding:
    examples = ", ".join(sorted(paths)[:3])
    message = f"the command removed {len(paths):,} files that it did not name and git cannot bring back: {examples}, …"
    return Finding(FindingKind.MASS_DELETE, message, min(paths))


def way_back(session: str, anchor: int) -> str:
    command = f"anchorwatch restore {shlex.quote(session)} --anchor {anchor}"
    return f"A copy was kept. Do not rewrite it from memory: tell the operator, who can bring it back with `{command}`"


def _loss(change: Change, whose: Owner, lines: int, contents: Contents) -> Loss:
    return Loss(whose, lines=lines, size=change.before.size, restorable=contents.has(change.before.hash))


def _no_copy(change: Change, loss: Loss) -> str:
    return "" if loss.restorable else f"; it cannot be restored ({why_not_stored(change.before)})"
