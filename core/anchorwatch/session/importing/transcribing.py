"""From the events in a host's log to a session's records. Nothing here looks at the workspace."""

import contextlib
import ntpath
import os
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from anchorwatch.anchors.call_records import kept_output, outline_of
from anchorwatch.ledger.claims.contradictions import describe_claim
from anchorwatch.model.actions import ActionKind, Outcome
from anchorwatch.model.conversation import Words, message_event, read_event, subagent_event, todos_event
from anchorwatch.model.event_data import ContradictionData, EndData, EpochData, JobData, PromptData
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.records import Anchor, Head, Post, Pre, Record, Verdict
from anchorwatch.model.secrets import mask
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.model.todos import Todo, TodoChange
from anchorwatch.model.usage import Spent, Usage
from anchorwatch.session import events
from anchorwatch.session.conversation import Delegations
from anchorwatch.session.importing.claims import ClaimJudge, Reported
from anchorwatch.session.importing.contract import Logged, OnBranch, Totalled, Unreadable
from anchorwatch.shell.runs.runs import reads_a_jobs_output
from anchorwatch.store.anchor_tree import folder_for
from anchorwatch.store.draft import Draft
from anchorwatch.store.sessions import Store
from anchorwatch.store.spending import priced, usage_line, with_hosts_total, with_usage


class Transcriber:
    def __init__(self, store: Store, info: SessionInfo) -> None:
        self.draft, self._workspace = Draft(info), info.workspace
        self.claims: list[CheckedClaim] = []
        self.unreadable = 0
        self._summary, self._host = self.draft.summary, info.host
        self._judge = ClaimJudge(store, info, self.draft.records)
        self._open: dict[str, tuple[int, events.BeforeCall]] = {}
        self._jobs: dict[str, int] = {}
        self._now = self._steps = 0
        self._head: Head | None = None
        self._todos: dict[str | None, tuple[Todo, ...]] = {}
        self._delegations, self._subagents = Delegations(), set[str | None]()
        self._said: Words | None = None
        """The main agent's latest message, until it is clear whether that closes the turn."""

    def transcribe(self, log: Iterable[Logged]) -> None:
        with contextlib.closing(self._judge):
            for each in log:
                self._take(each)
            self._end_turn(events.TurnEnd(session=""))
            self._close_calls(of_subagents=True)
        if self.unreadable:
            self._record(EventKind.NOTICE, f"{plural(self.unreadable, 'line')} of the host's log could not be read")
        data = msgspec.to_builtins(EndData(imported=True))
        self._add(Event(EventKind.ENDED, self._now, text="The host's log ends here", head=self._head, data=data))

    def _take(self, logged: Logged) -> None:
        at, event = logged
        if isinstance(event, events.Prompt):
            self._end_turn(events.TurnEnd(session=""))
        if not isinstance(event, OnBranch | Totalled):  # A host notes these when it is only opened again, too.
            self._now = at or self._now
        match event:
            case events.Used():
                self._count(event)
            case Totalled() if more := with_hosts_total(self._summary.spent, replace(event.total, at=self._now)):
                self._spend(*more)
            case events.BeforeCall():
                self._begin_call(event)
            case events.AfterCall():
                self._end_call(event.call, event.outcome)
            case events.Spoke():
                for words in event.words:
                    self._hear(words._replace(at=self._now))
            case events.Prompt():
                self._record(EventKind.PROMPT, event.text, PromptData(event.key))
            case events.TurnEnd(agent=None):
                self._end_turn(event)
            case events.JobEnded() if event.call in self._jobs:
                number = self._jobs.pop(event.call)
                self._record(EventKind.JOB_ENDED, f"The background command of #{number} ended", JobData(number))
            case events.Failed(agent=None, failure=failure):
                self._end_turn(events.TurnEnd(session="", interrupted=True))
                failure = replace(failure, cause=one_line(mask(failure.cause), 400), resets_at=0)
                self._record(EventKind.FAILED, failure.cause, failure)
            case events.Compacted(agent=None):
                epoch = self._summary.epoch + 1
                self._record(EventKind.EPOCH, f"Epoch {epoch}: the host compacted", EpochData(epoch))
            case OnBranch():
                self._head = Head(one_line(event.branch))
            case Unreadable():
                self.unreadable += 1

    def _begin_call(self, event: events.BeforeCall) -> None:
        if event.agent is None:
            self._pass_on_message()
        self._steps += 1
        self._end_call(event.call, Outcome("interrupted"))
        self._open[event.call] = self._now, event
        if event.action.kind is ActionKind.WRAPPER:  # Its anchor stands before those of the calls inside it.
            self._end_call(event.call, Outcome())
            self._delegations.note(self._summary.last_anchor, event.action)

    def _end_call(self, call: str, outcome: Outcome) -> None:
        if call not in self._open:
            return
        (began, event), number = self._open.pop(call), self._summary.last_anchor + 1
        action = event.action
        named = [edit.path for edit in action.edits] or action.reads
        paths = [self._recorded(event.cwd or "", each) for each in named]
        if (todos := outcome.todos or action.todos) and outcome.status == "ok":
            self._plan(todos, event.agent)
        if action.kind is ActionKind.READ and not reads_a_jobs_output(action.tool):
            if not todos:
                self._add(read_event(action.tool, action.summary(paths), began, event.agent))
            return
        intent = outline_of(action, paths, call=call, agent=event.agent, cwd=event.cwd or "", step=self._steps)
        intent = replace(intent, action=f"{intent.tool}#{number}")
        post = Post(
            at=self._now,
            observed="unseen",
            outcome=outcome.status,
            exit_code=outcome.exit_code,
            # A file tool's answer quotes the file, which may be a secret one.
            output="" if paths and outcome.status == "ok" else kept_output(outcome),
            running=outcome.running,
            head=self._head,
        )
        self._start(began)
        self.draft.add(
            Anchor(number, folder_for(number, intent), intent, Pre(began, head=self._head), post, Verdict.UNCHECKED)
        )
        if outcome.running:
            self._jobs[call] = number
        self._judge.reported[number] = Reported(action.command, paths, outcome)

    def _recorded(self, cwd: str, path: str) -> str:
        """A log that was written on Windows may be read anywhere."""
        system = ntpath if ntpath.splitdrive(self._workspace)[0] else os.path
        absolute: str = system.normpath(system.join(self._workspace, cwd, path))
        root = system.join(self._workspace, "")
        is_inside = system.normcase(absolute[: len(root)]) == system.normcase(root)  # One log has both E: and e:.
        return (absolute[len(root) :] if is_inside else absolute).replace(system.sep, "/")

    def _close_calls(self, *, of_subagents: bool) -> None:
        for call, (_, event) in list(self._open.items()):
            if of_subagents or event.agent is None:
                self._end_call(call, Outcome("interrupted"))

    def _plan(self, change: TodoChange, agent: str | None) -> None:
        earlier = self._todos.get(agent, ())
        if (todos := change.applied_to(earlier)) != earlier:
            self._todos[agent] = todos
            self._add(todos_event(todos, self._now, agent))

    def _hear(self, words: Words) -> None:
        if not words.text.strip():
            return
        if words.agent is None:
            self._pass_on_message()
            self._said = words
        elif not words.is_task:
            self._add(message_event(words))
        elif words.agent not in self._subagents:
            self._subagents.add(words.agent)
            self._add(subagent_event(words, self._delegations.take(words.text)))

    def _pass_on_message(self) -> None:
        if self._said:
            self._add(message_event(self._said))
        self._said = None

    def _end_turn(self, event: events.TurnEnd) -> None:
        """Not every log says when a turn ends. One with no closing message was cut short."""
        self._close_calls(of_subagents=False)
        if event.interrupted:
            self._pass_on_message()
        (message, at, _, _), self._said = self._said or Words("", self._now), None
        if not message and self._summary.phase != "working":
            return
        is_cut_short = event.interrupted or not message
        claims = [] if is_cut_short else self._judge.judge(message)
        self.claims += claims
        for claim in claims:
            if claim.evidence == "contradicted":
                text = f"Contradicted: {describe_claim(claim)}"
                self._record(EventKind.CONTRADICTED, text, ContradictionData(claim), at)
        self._record(EventKind.TURN_END, message, EndData(is_cut_short, event.by_person, claims=tuple(claims)), at)

    def _count(self, event: events.Used) -> None:
        for answer in event.answers:
            usage = priced(replace(answer, at=answer.at or self._now))
            self._spend(usage, with_usage(self._summary.spent, usage))

    def _spend(self, usage: Usage, spent: Spent) -> None:
        self._summary.spent = spent
        self.draft.usage.append(usage_line(self._summary, usage, spent))

    def _start(self, at: int) -> None:
        if not self.draft.records:
            text = f"Imported from the log of {self._host}. The disk was not seen"
            self.draft.add(Event(EventKind.STARTED, at, text=text))

    def _record(self, kind: EventKind, text: str, data: Record | None = None, at: int = 0) -> None:
        self._add(Event(kind, at or self._now, text=mask(text), data=msgspec.to_builtins(data or {})))

    def _add(self, event: Event) -> None:
        self._start(event.ts)
        self.draft.add(replace(event, after=self._summary.last_anchor, order=self._summary.rows))
