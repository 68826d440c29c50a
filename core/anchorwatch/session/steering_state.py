"""What the operator's steering amounts to now. Readers need this, and not the weight of `steering`."""

from anchorwatch.model.steering import HeldCall, Pause
from anchorwatch.model.summary import Summary
from anchorwatch.workspace.processes import is_alive, is_driving


def pause_of(summary: Summary) -> Pause | None:
    """The pause that is in force."""
    found = summary.steering.pause
    return found if found and (found.console is None or is_alive(found.console)) else None


def held_calls(summary: Summary) -> list[HeldCall]:
    """Those that still wait, oldest first. A call whose server has died has gone on."""
    return [each for each in summary.steering.held if is_alive(each.server)]


def is_running(summary: Summary) -> bool:
    is_hosted = summary.info is not None and summary.phase != "ended" and is_alive(summary.info.owner)
    return is_hosted or is_driving(summary.night)
