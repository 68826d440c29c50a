"""Turning what was observed into anchors: opening one, and closing it with its verdict."""

import time
from collections.abc import Callable

import msgspec

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.bypassed_hooks import find_bypassed_hook
from anchorwatch.anchors.call_records import intent_of, post_of, pre_of
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.closing import Judgement
from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.loops import Loops
from anchorwatch.anchors.losses.wording import alarm_for_operator
from anchorwatch.anchors.observations import Observations
from anchorwatch.anchors.record_writer import RecordWriter
from anchorwatch.anchors.sampling import Sampling
from anchorwatch.anchors.stray_writes import StrayWrites
from anchorwatch.anchors.verdicts import verdict_of
from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.conversation import read_event
from anchorwatch.model.records import Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git_trouble import trouble_since

_BLIND_STRETCH = Action("gap", ActionKind.READ, detail="what happened while nothing could be recorded")


class Anchoring:
    """The caller holds the session's lock."""

    def __init__(
        self,
        baseline: Baseline,
        writer: RecordWriter,
        summary: Summary,
        tell_agent: Callable[[list[str]], None],
        tell_operator: Callable[[str], None],
    ) -> None:
        self._baseline, self._writer = baseline, writer
        self._tell_agent, self._tell_operator = tell_agent, tell_operator
        self._strays = StrayWrites(baseline.observer.root, is_under_run=summary.night is not None)
        self.sampling, self.loops = Sampling(summary), Loops()
        self._last_closed_ns = time.time_ns()
        self.carried = Observations()
        """Found when there was no anchor to put it on."""
        self.unrecorded: Observations | None = None
        """What actions did while the store could not take their anchors."""

    def open(self, call: Call) -> None:
        self.record_blind_stretch()
        if self._writer.failure:
            self.carried.gap(f"an action could not be recorded ({self._writer.failure})")
        self.carried.absorb(call.observations)
        call.observations, self.carried = self.carried, Observations()
        call.anchor = self._writer.open(intent_of(call, self.sampling.steps), pre_of(call, self._baseline))

    def close(self, call: Call, outcome: Outcome, left: list[Process]) -> Judgement:
        observations, sampling = call.observations, self.sampling
        repeats = self.loops.count(call, outcome)
        self._strays.find(call)
        find_bypassed_hook(call, outcome, self._baseline)
        self._note_git_trouble(call)
        if self._baseline.observer.last_settings.feedback:
            self._tell_agent([*self.carried.told, *observations.told])
        self.carried.told = []
        if not call.sampled:
            self.carried.changes += [msgspec.structs.replace(change, late=True) for change in observations.changes]
            losses = [finding for finding in observations.findings if finding.loss]
            self.carried.findings += [msgspec.structs.replace(finding, late=True) for finding in losses]
            step = one_line(mask(f"{call.action.tool} {call.summary[:1000]}"))
            is_read = call.action.kind is ActionKind.READ and not (outcome.todos or call.action.todos)
            told = [read_event(call.action.tool, call.summary, now_ms(), call.agent)] if is_read else []
            self._writer.free_step(step, repeats, call.agent, told)
            return Judgement(panic=sampling.mode.panic)
        if call.anchor is None:
            observations.gap(f"an action could not be recorded ({self._writer.failure})")
            self.unrecorded = stretch = self.unrecorded or Observations()
            stretch.findings += [each for each in observations.findings if each not in stretch.findings]
            stretch.changes += observations.changes
        findings = observations.listed_findings()
        verdict = verdict_of(findings)
        post = post_of(call, outcome, self._baseline, left=left, mode=sampling.mode.after(verdict), repeats=repeats)
        if call.anchor and outcome.running:
            sampling.background[call.id] = call.anchor.number
        if call.anchor and not self._writer.close(call.anchor, post, verdict):
            observations.gap(f"the verdict could not be recorded ({self._writer.failure})")
            findings = observations.listed_findings()
            verdict = verdict_of(findings)
        sampling.mode = sampling.mode.after(verdict)
        if call.anchor and (alarm := alarm_for_operator(findings, self._baseline.log.id, call.anchor.number)):
            self._tell_operator(alarm)
        return Judgement(verdict, findings, post.changes, sampling.mode.panic)

    def anchor_without_a_call(self, action: Action) -> None:
        call = Call("", action, None, "", CommandPaths(self._baseline.observer.root), [], sampled=True)
        self.open(call)
        self.close(call, Outcome(), [])

    def record_blind_stretch(self) -> None:
        """Give what could not be recorded an anchor of its own, so that the next action is not blamed for it."""
        if self.unrecorded:
            later, self.carried, self.unrecorded = self.carried, self.unrecorded, None
            self.anchor_without_a_call(_BLIND_STRETCH)
            self.carried = later

    def _note_git_trouble(self, call: Call) -> None:
        since, self._last_closed_ns = self._last_closed_ns, time.time_ns()
        if call.deed:
            folders = {self._baseline.observer.root, *call.deed.runs_in(Kind.GIT)}
            if trouble := trouble_since(min(since, call.started_ns), folders):
                call.observations.gap(trouble)
