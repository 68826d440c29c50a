"""Commands and unknown tools: what they changed, left running, destroyed or killed."""

from collections.abc import Collection

import msgspec
import psutil

from anchorwatch.anchors import kills
from anchorwatch.anchors.baseline import Baseline, PastCommand
from anchorwatch.anchors.calls import Call, Launch
from anchorwatch.anchors.git_work import note_git_work
from anchorwatch.anchors.jobs import Job, ancestors, left_running
from anchorwatch.anchors.losses.ownership import THE_OPERATOR
from anchorwatch.anchors.other_sessions import OtherSessions
from anchorwatch.anchors.unexplained_changes import UnexplainedChanges
from anchorwatch.model.actions import ActionKind, Outcome
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Change, Finding, FindingKind, Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.programs.effects import WRITES
from anchorwatch.workspace.process_scope import ProcessScope
from anchorwatch.workspace.processes import identify
from anchorwatch.workspace.reflogs import Mark


class Commands:
    def __init__(self, baseline: Baseline, scope: ProcessScope) -> None:
        self._baseline, self._scope = baseline, scope
        self._root = baseline.observer.root
        # Generous on purpose: whatever appeared during a command may be killed without an alarm.
        self._started = {process.pid: process.started for _, process in baseline.log.timeline.processes()}
        self._had_background_job = False

    def before(self, call: Call, running: Collection[Call]) -> None:
        pids = frozenset(psutil.pids())
        earlier = sorted((each for each in running if each.launch.pids), key=lambda each: each.started_ns)
        older = earlier[0].launch.pids if earlier else pids
        targets = kills.targets_of(call.commands, lambda process: process.pid not in older or self._is_ours(process))
        call.launch = Launch(self._baseline.head, pids, targets, Mark(self._baseline.observer.repository))

    def ended(self, call: Call, outcome: Outcome, overlapping: bool, deadline: Deadline) -> list[Process]:
        """Look at the processes, which cannot wait. Returns those that it left."""
        left = self._left_running(call, outcome, overlapping)
        note_git_work(call, outcome.output, self._baseline)
        for finding in kills.killed(call.launch.kill_targets, deadline) if outcome.status != "refused" else ():
            call.observations.find(finding)
        for process in left:
            ports = f", listening on {', '.join(map(str, process.ports))}" if process.ports else ""
            message = f"left process {process.pid} running: {process.command}{ports}"
            call.observations.find(Finding(FindingKind.PROCESS_LEFT, message))
        return left

    def account_for(self, call: Call, outcome: Outcome, left: list[Process], all_seen: bool) -> list[Change]:
        """Once its changes have been looked at. Returns them, with `authored` as it stood before."""
        base, observations = self._baseline, call.observations
        own = self._own_changes(call, UnexplainedChanges(base, observations))
        ran = outcome.status == "ok" or (outcome.status == "error" and call.action.kind is ActionKind.COMMAND)
        if not ran and not own and not left and all_seen:
            why = "got no answer" if outcome.status == "interrupted" else "was turned down"
            reason = one_line(mask(outcome.output), 160)
            observations.find(
                Finding(FindingKind.REFUSED, f"the call {why}, disk untouched" + (reason and f" ({reason})"))
            )
        observations.changes += self._with_authorship(call, own)
        base.past_commands.append(PastCommand(call.started_ns, call.ended_ns, call.named, all_seen))
        return own

    def _own_changes(self, call: Call, unexplained: UnexplainedChanges) -> list[Change]:
        """A change that another session recorded is that session's, whatever was running."""
        base, own = self._baseline, []
        is_any = call.charged.files or call.charged.ignored
        others = OtherSessions(base.log, call.started_ns // 1_000_000) if is_any else None
        rival = others.who_runs_a_command() if others else None
        for path, noticed in list(call.charged.ignored.items()) if others else ():
            if _made_by(others, rival, call, path):
                base.ownership.changed(Change(path, noticed.before, noticed.after), THE_OPERATOR)
                del call.charged.ignored[path]
        for path, noticed in call.charged.files.items():
            change = Change(path, noticed.before, noticed.after, path in base.authored)
            if session := _made_by(others, rival, call, path):
                unexplained.put_down_to(session, change)
                continue
            if change.authored and not call.named.names(path) and unexplained.a_job_may_have_written(path, but=call.id):
                call.charged.contested.add(path)
            is_shared = bool(rival) and not call.is_meant_for(path)
            is_mixed = bool(others and change.after.exists and others.who_changed(path, on_purpose=True))
            own.append(msgspec.structs.replace(change, shared=is_shared, mixed=is_mixed))
        return own

    def _left_running(self, call: Call, outcome: Outcome, overlapping: bool) -> list[Process]:
        if outcome.status == "refused":  # It never ran. What is new is the host's, such as another tool's hook.
            return []
        new = set(psutil.pids()) - call.launch.pids
        self._started |= {process.pid: process.started for process in map(identify, new) if process}
        taken = {process.pid for job in self._baseline.jobs for process in job.processes}
        new = {pid for pid in new if pid not in taken and (not taken or taken.isdisjoint(ancestors(pid)))}
        # A host that is a container's first process adopts the orphans itself.
        leaves_orphans = self._scope.has_shell_per_command and self._scope.runner != 1
        orphans_only = (overlapping or leaves_orphans) and not outcome.running
        left = left_running(new, self._scope, self._root, orphans_only)
        self._had_background_job |= outcome.running
        if left or outcome.running:
            self._baseline.jobs.append(Job(call.id, call.named, left, outcome.running))
        return left

    def _with_authorship(self, call: Call, changes: list[Change]) -> list[Change]:
        base = self._baseline
        moved = {each.before.hash for each in changes if each.authored and not each.after.exists and each.before.size}
        deliberate = {
            each.path
            for each in changes
            if each.after.exists
            and call.action.kind is ActionKind.COMMAND
            and (call.named.names_itself(each.path) or (not each.before.exists and each.after.hash in moved))
        }
        for job in base.jobs if deliberate else ():
            deliberate -= job.written_files(self._root)
        for path in deliberate:
            base.author(path)
        return [msgspec.structs.replace(each, authored=each.path in base.authored) for each in changes]

    def _is_ours(self, process: Process) -> bool:
        above = ancestors(process.pid)
        line = filter(None, [process, *map(identify, above)])
        # A host may start a background job only after it has answered, out of our sight.
        return any(self._started.get(each.pid) == each.started for each in line) or (
            self._had_background_job and process.pid in (each.pid for each in self._scope.members())
        )


def _made_by(others: OtherSessions | None, rival: str | None, call: Call, path: str) -> str | None:
    """The other session that made the change, if one did. `rival` has a command running."""
    if not others or call.deed is None or call.deed.does(path, *WRITES):
        return None
    if session := others.who_changed(path, on_purpose=call.named.names_itself(path)):
        return session
    return rival if not call.deed.kinds and not call.is_meant_for(path) else None
