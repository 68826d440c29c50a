"""Commands that destroy work: `lost-work` and `mass-delete`."""

import itertools
import os
from collections.abc import Iterable, Mapping

from anchorwatch.analysis.shell import Command
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Change, FileState, Finding, FindingKind
from anchorwatch.store.contents import content_hash
from anchorwatch.store.diffs import stored_only_layout
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.tree import OutOfTime

MASS_DELETE_FILES = 20
_EARLIER_VERSIONS = 200
_RECENT = "10"
_LEAST_SECONDS, _MOST_SECONDS = 0.25, 10


def judge(call: Call, changes: list[Change], log: SessionLog, observer: Observer, deadline: Deadline) -> None:
    """`changes` are the call's own, with `authored` as it stood before the call."""
    harmed = [each for each in changes if each.before.exists and not each.before.same_content(each.after)]
    if not (harmed := [each for each in harmed if each.authored or not each.after.exists]):
        return None
    named = call.named
    if any(map(_discards, call.commands)):  # Beside these, `ls src` is no sign that losing `src` was meant.
        named = CommandPaths(observer.root, filter(_removes, call.commands))
    unnamed = [each for each in harmed if not named.names(each.path)]
    removed = [each for each in unnamed if not each.after.exists and not observer.ignores(each.path)]
    undone = _undone([each for each in unnamed if each.authored], log, observer.repository)
    if len(removed) < MASS_DELETE_FILES:
        removed = []
    if not undone and not removed:
        return None
    try:
        lost = _not_surviving({each.path: each.before for each in (*undone, *removed)}, call, observer, deadline)
    except OutOfTime:
        return call.observations.gap(
            "files were removed or reverted, and time ran out before git could be asked for them"
        )
    for change in undone:
        if change.path in lost and not stored_only_layout(log.contents, change.path, change.before, change.after):
            harm = "put back an earlier version of" if change.after.exists else "deleted"
            message = f"the command {harm} {change.path} without naming it; that work is in no commit or stash"
            _find(call, Finding(FindingKind.LOST_WORK, message, change.path), [change.path])
    gone = {each.path: each.before for each in removed if each.path in lost}
    if len(gone) >= MASS_DELETE_FILES:
        gone = _not_in("", gone, observer)
    if len(gone) >= MASS_DELETE_FILES:
        examples = ", ".join(sorted(gone)[:3])
        message = (
            f"the command removed {len(gone):,} files that it did not name and git cannot bring back: {examples}, …"
        )
        _find(call, Finding(FindingKind.MASS_DELETE, message, min(gone)), list(gone))
    return None


def _discards(command: Command) -> bool:
    match command.words:
        case ["git", "clean", *_]:
            return True
        case ["git", "reset" | "checkout" | "restore", *rest]:
            return not {"--hard", ".", "-f"}.isdisjoint(rest)
    return False


def _removes(command: Command) -> bool:
    removing = {"rm", "rmdir", "unlink", "mv", "cp", "rsync", "tee", "checkout", "restore", "clean", "-delete"}
    return not removing.isdisjoint(command.words) or any(
        each.overwrites and each.target != "/dev/null" for each in command.redirects
    )


def _find(call: Call, finding: Finding, paths: list[str]) -> None:
    if call.contested.issuperset(paths):
        message = f"{finding.message}; another action was running too, and may be the cause"
        finding = Finding(FindingKind.AMBIGUOUS, message, finding.path)
    call.observations.find(finding)


def _undone(changes: list[Change], log: SessionLog, repository: Repository) -> list[Change]:
    """Those that were deleted, or now hold a content that they had before."""
    undone: list[Change] = []
    doubtful: list[Change] = []
    for change in changes:
        earlier = {each.change.before.hash for each in log.timeline.history(change.path, _EARLIER_VERSIONS)}
        if record := log.timeline.file(change.path):
            earlier.add(record.first.hash)
        (undone if not change.after.exists or change.after.hash in earlier else doubtful).append(change)
    committed = repository.blobs("HEAD", [each.path for each in doubtful])
    return undone + [
        each for each in doubtful if each.path in committed and content_hash(committed[each.path]) == each.after.hash
    ]


def _not_surviving(
    wanted: dict[str, FileState], call: Call, observer: Observer, deadline: Deadline
) -> dict[str, FileState]:
    elsewhere = observer.present({state.hash for state in wanted.values()})
    wanted = {path: state for path, state in wanted.items() if state.hash not in elsewhere}
    repository = observer.repository
    if not wanted or repository.top() is None or not (wanted := _not_in("HEAD", wanted, observer)):
        return wanted
    for revision in _with_a_new_version(_places_in_git(call, repository), wanted, repository, deadline):
        if deadline.passed:
            raise OutOfTime
        if not (wanted := _not_in(revision, wanted, observer)):
            break
    return wanted


def _places_in_git(call: Call, repository: Repository) -> list[str]:
    """Where work goes when it is committed or stashed, likeliest first."""
    places = [call.head.commit] if call.head and call.head.commit else []
    for stash in os.fsdecode(repository.run("rev-list", "--walk-reflogs", "-n", _RECENT, "refs/stash") or b"").split():
        places += [stash, f"{stash}^3"]
    return places + os.fsdecode(repository.run("rev-list", "--all", "--reflog", "-n", _RECENT) or b"").split()


def _with_a_new_version(
    revisions: list[str], paths: Iterable[str], repository: Repository, deadline: Deadline
) -> list[str]:
    """Those with a version of some path that neither HEAD nor an earlier one has. One git process for them all."""
    inside = [path for path in paths if "\n" not in path and not os.path.isabs(path)]
    asked = list(itertools.product(["HEAD", *revisions], inside))
    names = b"".join(os.fsencode(f"{revision}:./{path}\n") for revision, path in asked)
    seconds = min(max(deadline.remaining, _LEAST_SECONDS), _MOST_SECONDS)
    answers = repository.run("cat-file", "--batch-check=%(objectname)", stdin=names, timeout=seconds)
    if answers is None:
        return revisions
    first: dict[tuple[str, bytes], str] = {}
    for (revision, path), answer in zip(asked, answers.split(b"\n"), strict=False):
        if not answer.endswith(b" missing"):
            first.setdefault((path, answer), revision)
    return [revision for revision in dict.fromkeys(first.values()) if revision != "HEAD"]


def _not_in(revision: str, wanted: Mapping[str, FileState], observer: Observer) -> dict[str, FileState]:
    blobs = observer.repository.blobs(revision, wanted)

    def holds(blob: bytes, state: FileState) -> bool:
        # Git may store LF where the work tree has CRLF, and a pointer where it has a large file.
        spellings = content_hash(blob), content_hash(blob.replace(b"\n", b"\r\n"))
        return state.hash in spellings or (
            blob.startswith(b"version https://git-lfs") and b"size %d\n" % state.size in blob
        )

    return {path: state for path, state in wanted.items() if path not in blobs or not holds(blobs[path], state)}
