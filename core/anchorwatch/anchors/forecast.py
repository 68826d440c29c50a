"""What a call would lose: its changes are foreseen, and then judged by the rules for lost work."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from anchorwatch.analysis.shell import Command
from anchorwatch.analysis.shell.syntax import statements
from anchorwatch.anchors import file_tools
from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.foresight.disk import ForeseenDisk
from anchorwatch.anchors.foresight.line import ForeseenLine
from anchorwatch.anchors.loss_watch import LossWatch
from anchorwatch.model.actions import ActionKind
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import ABSENT, Finding
from anchorwatch.workspace.tree import OutOfTime

_TOO_MUCH = "it touches too many files to look at within the deadline"


class Forecast(NamedTuple):
    findings: Sequence[Finding] = ()
    gap: str = ""
    """Why there may be more."""


def forecast(
    call: Call,
    baseline: Baseline,
    losses: LossWatch,
    look: Callable[[], None],
    is_allowed: Callable[[Command], bool],
    deadline: Deadline,
) -> Forecast:
    """`look` brings the session up to date on whose each file is. Most calls are judged without it."""
    root = baseline.observer.root
    if call.action.kind is ActionKind.FILES:
        baseline.observer.look(call.paths, deadline)
        look()
        file_tools.predict(call, baseline)
    elif not call.commands:
        is_unread = call.action.command and statements(call.action.command) is None
        return Forecast(gap="its shell text could not be parsed" if is_unread else "")
    deed = call.deed = losses.deed_of(call)
    if deed.effects.is_read_only:
        return Forecast()
    losses.enter(call, deed, deadline)
    reach = losses.reach_of(deed)
    # Half of the time is kept for judging, so that a huge folder is judged by the part that was listed.
    disk = ForeseenDisk(reach, Deadline(deadline.remaining / 2))
    line = ForeseenLine(disk, lambda folder: losses.refs.refs_in(root, folder))
    line.play(call.commands, is_allowed)
    _play_file_tool(call, disk, root)
    findings = []
    if any(disk.before[path].size for path in disk.after) or line.repositories or disk.removed_repositories:
        if call.commands:
            look()
        call.head = baseline.head
        try:
            findings = losses.judge_foreseen(call, reach, line, deadline)
        except OutOfTime:
            return Forecast(gap=_TOO_MUCH)
    return Forecast(findings, "" if disk.is_whole else _TOO_MUCH)


def _play_file_tool(call: Call, disk: ForeseenDisk, root: str) -> None:
    for target in call.targets:
        path = os.path.join(root, target.path)
        if target.path in call.predicted:
            disk.write(path, call.predicted[target.path])
        elif target.expect == ABSENT.hash:
            disk.put(path, ABSENT)
        call.results[target.path] = disk.state(path)
