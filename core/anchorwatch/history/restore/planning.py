"""Working out from the records how files were at some moment. Nothing here writes."""

from collections.abc import Collection, Sequence
from operator import itemgetter
from unicodedata import normalize

from msgspec.structs import replace

from anchorwatch.history.late_verdicts import wait_for_verdicts
from anchorwatch.history.outages.assessing import (
    assess,
    is_live,
    open_anchors,
    require_seen,
    require_workspace,
    targets_of,
)
from anchorwatch.history.outages.outage import outage_of, past_outages
from anchorwatch.history.outages.unrecorded_changes import is_undeclared, unrecorded_changes
from anchorwatch.history.restore import database_logs, files, history
from anchorwatch.history.restore.others import OthersChanges
from anchorwatch.history.restore.steps import RestorePlan, make_plan, with_folders, with_refs
from anchorwatch.ledger import Ledger, Round
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import ABSENT, Anchor, Change, FileState, Verdict
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.paths import is_inside


def plan_before(log: SessionLog, anchor: int, paths: Sequence[str] = ()) -> RestorePlan:
    """As before this anchor. `paths` are files or folders as records name them; default: what the anchor changed."""
    require_seen(log, anchor)
    wait_for_verdicts(log)
    summary = log.summary()
    found = log.timeline.anchor(anchor) if 0 < anchor <= summary.last_anchor else None
    if not (found and found.post and "" in found.post.folders):  # The action that removed it can bring it back.
        require_workspace(log)
    if found is None:
        held = f"Its anchors run from 1 to {summary.last_anchor}." if summary.anchors else "It has none."
        raise BadRequest(f"Session {log.id} has no action {anchor}. {held} Nothing was changed.")
    if found.damage and not found.changes and not targets_of(found):
        raise BadRequest(f"Action {anchor} is damaged ({found.damage}). Nothing was changed. Try the one before it.")
    # An anchor may list a file twice: as it found it changed, and as it changed it. The second keeps a person's edit.
    own = {change.path: change.before for change in sorted(found.changes, key=lambda each: not each.outside)}
    own |= {target.path: target.before for target in targets_of(found) if target.path in own}
    unrecorded = unanswered_changes(log)
    suspected = first_states([change for number, change in unrecorded if number == anchor])
    goal = f"before anchor {anchor}"
    chosen = _paths_it_changed(found)
    recorded = log.timeline.changes_after(anchor - 1)
    later = [(each.anchor, each.change) for each in recorded] + unrecorded
    # What the anchor found changed was changed before it, and is part of the state to go back to.
    since = [
        change for number, change in later if number >= anchor and not (change.outside and change in found.changes)
    ]
    diverged_over = {change.path for change in found.changes if change.outside} & chosen
    others = OthersChanges(log, since, {*paths, *diverged_over}, doubtful=[change for _, change in unrecorded])
    lost_refs, folders = found.lost_refs, found.post.folders if found.post else {}
    if not paths:
        wanted = {path: state for path, state in own.items() if path in chosen} | suspected
        return with_refs(log, with_folders(log, make_plan(log, goal, wanted, others=others), folders), lost_refs)
    first = first_states([change for number, change in sorted(later, key=itemgetter(0)) if number >= anchor])
    wanted = {record.path: record.state for record in log.timeline.files()} | first | own | suspected
    named_folders = {each: folders[each] for path in paths for each in _at_or_below(path, folders)}
    without_files = [path for path in paths if not _at_or_below(path, wanted)]
    otherwise_known = [path for path in without_files if _at_or_below(path, folders) or (path == "." and lost_refs)]
    with_files = [path for path in paths if path not in otherwise_known]
    plan = make_plan(log, goal, select(log, wanted, with_files) if with_files else {}, others=others)
    return with_refs(log, with_folders(log, plan, named_folders), lost_refs if "." in paths else ())


def plan_to_verified(log: SessionLog, paths: Sequence[str] = ()) -> RestorePlan:
    """As when the last verified round began: the authored files, and others that the agent has changed since."""
    require_seen(log)
    require_workspace(log)
    ledger = Ledger(log)
    entry = next((each for each in reversed(ledger.rounds()) if each.progress), None)
    if entry is None:
        raise BadRequest(f"Session {log.id} has no verified round. Nothing was changed. Restore to an anchor instead.")
    since = _changes_since(entry, ledger.lineage())
    unrecorded = unanswered_changes(log)
    since += [change for number, change in unrecorded if entry.session != log.id or number > entry.last_anchor]
    wanted = {record.path: record.state for record in log.timeline.files(authored_only=True)}
    ours = {*wanted, *(change.path for change in since if not change.outside)}
    wanted |= {path: state for path, state in first_states(since).items() if paths or path in ours}
    # A change can be recorded after a round that had already seen it, so the round's own hashes come first.
    later_states = {(change.path, change.after.hash): change.after for change in since}
    for path, digest in entry.rests_on.items():
        if path in wanted and wanted[path].hash != digest:
            now = files.look(log.workspace, path)[0]
            by_hash = FileState(digest, 0 if digest == ABSENT.hash else wanted[path].mode or 0o644)
            wanted[path] = now if now.hash == digest else later_states.get((path, digest), by_hash)
    authored = [record.path for record in log.timeline.files(authored_only=True)]
    others = OthersChanges(log, since, {*paths, *authored}, doubtful=[change for _, change in unrecorded])
    return make_plan(log, f"at verified round {entry.round}", select(log, wanted, paths), others=others)


def plan_to_recorded(log: SessionLog, paths: Sequence[str] = ()) -> RestorePlan:
    """Undo what changed since the last record. Adopting does not forfeit this; the agent's next action does."""
    require_seen(log)
    wanted = {change.path: change.before for change in outage_of(log, assess(log)).changed}
    known = {record.path: record.state for record in log.timeline.files(authored_only=True)} if paths else {}
    return make_plan(log, "when last recorded", select(log, known | wanted, paths), excused=wanted)


def plan_undo(log: SessionLog, number: int | None = None, paths: Sequence[str] = ()) -> RestorePlan:
    """As before one restore. The default is the latest that still stands, so each undo goes one further back."""
    require_seen(log)
    require_workspace(log)
    if number is None:
        choices = history.standing(log)
    else:
        restores = filter(None, [*history.recorded(log), history.interrupted(log)])
        choices = [each for each in restores if each.number == number]
    if not choices:
        which = "left to undo" if number is None else number
        raise BadRequest(f"Session {log.id} has no restore {which}. Nothing was changed.")
    restore = choices[-1]
    plan = make_plan(log, f"before restore {restore.number}", select(log, first_states(restore.changes), paths))
    return replace(plan, undoes=None if paths else restore.number)


def _paths_it_changed(anchor: Anchor) -> set[str]:
    """The files that the action changed, and those that it diverged over. What others changed is not ours to undo."""
    innocent = {finding.path for finding in anchor.findings if finding.kind.verdict is not Verdict.DIVERGED}
    blamed = anchor.verdict in (Verdict.DIVERGED, None)
    return {target.path for target in targets_of(anchor)} | {
        change.path
        for change in anchor.changes
        if not change.outside or (blamed and change.authored and change.path not in innocent)
    }


def unanswered_changes(log: SessionLog) -> list[tuple[int, Change]]:
    """What actions that got no answer may have changed, each after its anchor. Only the `before` is certain."""
    summary = log.summary()
    anchors = open_anchors(log, summary)
    found = [
        (anchor.number, Change(target.path, target.before, target.before, authored=True))
        for anchor in anchors
        for target in targets_of(anchor)
    ]
    if not is_live(summary):
        found += _by_command(anchors, unrecorded_changes(log, anchors))
    for outage in past_outages(log):
        settled = filter(None, (log.timeline.anchor(each.anchor) for each in outage.open if outage.casualties))
        found += _by_command(list(settled), outage.casualties)
    return found


def _by_command(anchors: Sequence[Anchor], changes: Sequence[Change]) -> list[tuple[int, Change]]:
    declared = {target.path for anchor in anchors for target in targets_of(anchor)}
    commands = [anchor.number for anchor in anchors if is_undeclared(anchor)]
    return [(number, change) for number in commands for change in changes if change.path not in declared]


def first_states(changes: Sequence[Change]) -> dict[str, FileState]:
    return {change.path: change.before for change in reversed(changes)}


def _changes_since(entry: Round, lineage: Sequence[SessionLog]) -> list[Change]:
    changes: list[Change] = []
    for log in reversed(lineage):
        log.summary()
        if log.id == entry.session:
            began = log.timeline.search.event(EventKind.VERIFYING, "round", entry.round) or 0
            after = log.timeline.changes_after(entry.last_anchor - bool(began))
            return [each.change for each in after if each.seq > began] + changes
        changes = [each.change for each in log.timeline.changes_after(-1)] + changes
    return changes


def select(log: SessionLog, wanted: dict[str, FileState], paths: Sequence[str]) -> dict[str, FileState]:
    chosen: dict[str, FileState] = {}
    for path in paths:
        found = _at_or_below(path, wanted)
        if not found:
            raise BadRequest(
                f"Session {log.id} has no earlier version of {one_line(path)} to go back to here. Nothing was changed. "
                "`anchorwatch log` lists the files that each anchor changed."
            )
        chosen |= {each: wanted[each] for each in found}
    return chosen if paths else wanted


def _at_or_below(path: str, known: Collection[str]) -> list[str]:
    if path == ".":
        return [each for each in known if is_inside(each)]
    with_logs = {path, *(path + ending for ending in database_logs.ENDINGS)}
    if found := [each for each in known if each in with_logs or each.startswith(f"{path}/")]:
        return found
    # Finder stores an accent apart from its letter, and a keyboard does not.
    return [each for each in known if normalize("NFC", f"{each}/").startswith(normalize("NFC", f"{path}/"))]
