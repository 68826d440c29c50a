"""What a call would lose: its changes are foreseen, and then judged by the rules for lost work."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from anchorwatch.anchors import file_tools
from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call, Launch
from anchorwatch.anchors.losses.judging import Judging
from anchorwatch.anchors.losses.reach import Reach
from anchorwatch.anchors.losses.scene import RefChange, RemovedRepository, Scene
from anchorwatch.anchors.protection.disk import ForeseenDisk
from anchorwatch.anchors.protection.line import ForeseenLine
from anchorwatch.anchors.scenes import Scenes
from anchorwatch.model.actions import ActionKind
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import ABSENT, Change, Finding, Verdict
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.parsing.syntax import statements
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.tool_output import is_likely_output

_TOO_MUCH = "it touches too many files to look at within the deadline"


class Forecast(NamedTuple):
    findings: Sequence[Finding] = ()
    gap: str = ""
    """Why there may be more."""


def forecast(
    call: Call,
    baseline: Baseline,
    scenes: Scenes,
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
    if (deed := scenes.deed_of(call, deadline)).is_read_only:
        return Forecast()
    reach = scenes.enter(call, deed, deadline)

    def rank(absolute: str) -> int:
        path = record_path(root, absolute)
        if is_likely_output(baseline.observer.coverage.within_project(path), ignored=True):
            return 2
        return 1 if baseline.ownership.was_made_here(path) else 0

    # Half of the time is kept for judging, so that a huge folder is judged by the part that was listed.
    disk = ForeseenDisk(Deadline(deadline.remaining / 2), reach.matters, rank)
    line = ForeseenLine(disk, os.path.join(root, call.cwd), lambda folder: scenes.memory.refs.refs_in(root, folder))
    line.play(call.commands, is_allowed)
    _play_file_tool(call, disk, root)
    findings = []
    if any(disk.before[path].size for path in disk.after) or line.repositories or disk.removed_repositories:
        if call.commands:
            look()
        call.launch = Launch(baseline.head)
        findings = Judging(_scene_of(call, line, reach, baseline, scenes), scenes.memory, is_foreseen=True).findings()
    alarms = [each for each in findings if each.kind.verdict is Verdict.DIVERGED and not _is_allowed(each, line)]
    return Forecast(alarms, "" if disk.is_whole else _TOO_MUCH)


def _scene_of(call: Call, line: ForeseenLine, reach: Reach, baseline: Baseline, scenes: Scenes) -> Scene:
    disk, observer, changes = line.disk, baseline.observer, []
    for absolute, after in disk.after.items():
        path, before = record_path(observer.root, absolute), disk.before[absolute]
        if not before.same_content(after) and absolute not in line.excused:
            changes.append(Change(path, before, after, authored=path in baseline.authored))
            if call.commands and not observer.coverage.sweeps(path):
                baseline.ownership.meet(path, before, reach.is_own(absolute))
    refs = [RefChange(git.repository, git.before, git.after) for git in line.repositories.values()]
    folders = set(disk.removed_repositories) - line.excused
    removed = [RemovedRepository(folder, scenes.is_own_repository(folder)) for folder in folders]
    scene = scenes.make(call, reach.deed, changes, refs, removed)
    survival = scene.survival
    survival.commits = [*survival.commits, *(git.first_head for git in line.repositories.values() if git.first_head)]
    survival.foreseen = dict.fromkeys(disk.passed_over, ABSENT) | disk.after
    survival.foreseen_contents = disk.contents
    survival.foreseen_places, survival.foreseen_saved = line.places_in_git(), line.saved_hashes()
    return scene


def _is_allowed(finding: Finding, line: ForeseenLine) -> bool:
    return bool(finding.loss and finding.loss.ref and finding.loss.ref.commit in line.excused)


def _play_file_tool(call: Call, disk: ForeseenDisk, root: str) -> None:
    for target in call.declared.targets:
        path = os.path.join(root, target.path)
        if target.path in call.declared.contents:
            disk.write(path, call.declared.contents[target.path])
        elif target.expect == ABSENT.hash:
            disk.put(path, ABSENT)
        call.declared.results[target.path] = disk.state(path)
