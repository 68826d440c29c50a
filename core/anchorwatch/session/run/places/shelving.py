"""Shelving an item's work in the operator's own folder. It is a restore, so the store keeps all that is taken away."""

from collections.abc import Sequence

from anchorwatch.history.restore import apply, history
from anchorwatch.history.restore.taking_out import plan_reverting
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.records import Change
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.paths import is_inside

_SHELVED, _PICKED_UP = "before the run's item", "before the shelving of the run's item"


def shelve(log: SessionLog, item: str, changes: Sequence[Change]) -> list[str]:
    """Returns the files that stay, since someone else's edits are bound up with the item's."""
    inside = (each for each in changes if is_inside(each.path) and ".git" not in each.path.split("/"))
    work = [each for each in inside if not each.ignored]
    plan, clashes = plan_reverting(log, work, f"{_SHELVED} {item}", f"item {item}")
    apply(log, plan)
    return [clash.path for clash in clashes]


def find_shelf(logs: Sequence[SessionLog], item: str) -> tuple[SessionLog, history.Restore] | None:
    found = [(log, each) for log in logs for each in history.recorded(log) if each.goal == f"{_SHELVED} {item}"]
    return found[-1] if found else None


def pick_up(log: SessionLog, item: str, shelf: history.Restore) -> bool:
    """False, with nothing changed, if the same lines have changed since."""
    plan, clashes = plan_reverting(log, shelf.changes, f"{_PICKED_UP} {item}", f"the shelving of item {item}")
    if not clashes:
        apply(log, plan)
    return not clashes


def changes_but_shelving(log: SessionLog) -> list[Change]:
    """What we move to and fro is nobody's unsaved work."""
    restores = log.timeline.placed_events(EventKind.RESTORED)
    ours = {seq for seq, event in restores if RestoreData.of(event).goal.startswith((_SHELVED, _PICKED_UP))}
    return [each.change for each in log.timeline.changes_after(-1) if each.seq not in ours]
