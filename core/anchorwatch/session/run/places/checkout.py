"""Working in the operator's own folder, where the record alone tells the agent's changes from theirs."""

import contextlib
import os
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from anchorwatch.history.restore import files
from anchorwatch.ledger import PlanItem
from anchorwatch.ledger.planning.importing import ticked
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.inputs import LARGEST_PLAN
from anchorwatch.model.records import Change, Head
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.run.context import Context
from anchorwatch.session.run.course import checks_up_to
from anchorwatch.session.run.nights import Span
from anchorwatch.session.run.places import commits, shelving
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.places.own_changes import OwnChanges
from anchorwatch.session.run.places.place import Delivered, commit_message, require_passes
from anchorwatch.session.run.places.proving import prove
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed

_START_AFRESH = "Your earlier work on this item no longer fits the files, so it was not put back. Start afresh."


class Checkout:
    """A `Place`."""

    def __init__(self, context: Context) -> None:
        self._context, self._night = context, context.night

    def pick_up(self, item: PlanItem) -> None:
        attempts, logs = self._night.items[item.id], self._logs()
        self._assign_to(self._night.uncommitted)
        shelf = shelving.find_shelf(logs, item.id) if attempts.shelf else None
        if shelf and not shelving.pick_up(logs[-1], item.id, shelf[1]):
            attempts.spans, attempts.awaits_round, attempts.news = [], False, _START_AFRESH

    def checking(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def deliver(self, item: PlanItem, log: SessionLog, passed: Sequence[str]) -> Delivered:
        night, attempts = self._night, self._night.items[item.id]
        checks = checks_up_to(night, self._context.plan.read(), item)
        self._assign_to(attempts.spans)
        require_passes(self._run([each for each in checks if each not in passed]), "for an earlier item")
        delivered = Delivered()
        if night.commits:
            try:
                delivered = self._commit(item, log, checks)
            except (AnchorwatchError, OSError) as error:
                night.commit_problem = str(error)
                self._context.say(f"Not committed: {error}")
            else:
                night.commit_problem, night.uncommitted, attempts.spans = "", [], []
        night.uncommitted, attempts.spans = night.uncommitted + attempts.spans, []
        return delivered

    def settle(self) -> None:
        pass

    def shelve(self, item: PlanItem) -> None:
        attempts, logs = self._night.items[item.id], self._logs()
        self._assign_to(attempts.spans)
        if not logs:
            return
        self._take_back_commits(attempts.spans)
        if staying := shelving.shelve(logs[-1], item.id, self._changes(attempts.spans)):
            self._context.say(f"Not shelved, since other edits are bound up with the agent's: {some(staying)}")
        if shelf := shelving.find_shelf(logs, item.id):
            attempts.shelf = f"anchorwatch restore {shlex.quote(shelf[0].id)} --undo --number {shelf[1].number}"
            self._unstage(shelf[1].changes)

    def failures(self) -> list[CheckResult]:
        own = self._context.store.settings(self._night.workspace).verifier.checks
        results = self._run([*own, *checks_up_to(self._night, self._context.plan.read())])
        return [result for result in results if result.outcome != "passed"]

    def _run(self, checks: Sequence[str]) -> list[CheckResult]:
        workspace, halt = self._night.workspace, self._context.halt
        timeout = self._context.store.settings(workspace).verifier.timeout
        return [run_check(check, workspace, os.environ, timeout, halt) for check in dict.fromkeys(checks)]

    def _commit(self, item: PlanItem, log: SessionLog, checks: Sequence[str]) -> Delivered:
        night, context = self._night, self._context
        spans = [*night.uncommitted, *night.items[item.id].spans]
        done = [each for each in context.plan.items() if each == item or night.items[each.id].verified_by]

        def tick(content: bytes) -> bytes:
            for each in done:
                content = ticked(content, each.key)
            return content

        def approve(made: Delivered) -> None:
            if not made.commit:
                return
            hand_made = [path for path in made.left_out if path not in night.brought]
            proving = partial(prove, worked_in=night.workspace, hand_made=hand_made, cancel=context.halt)
            lacking = some([f"{path} ({why})" for path, why in made.left_out.items()]) or "the operator's unsaved work"
            hint = f". A commit does not hold {lacking}"
            require_passes(proving(context.store, night, made.commit, checks), "on a fresh checkout", hint)

        def amend(own: OwnChanges) -> None:
            own.rewrite(night.plan_file, tick)

        self._take_back_commits(spans)
        logs, changes, message = self._logs(), self._changes(spans), commit_message(item)
        delivered = commits.commit_own_changes(logs, changes, message, amend=amend, approve=approve)
        if delivered.commit:
            self._tick_on_disk(tick)
            self._note_head(log, f"Committed {item.label}")
        return delivered

    def _tick_on_disk(self, tick: Callable[[bytes], bytes]) -> None:
        if path := self._night.plan_file:
            top = str(Git.at_top_of(self._night.workspace).folder)
            state, content = files.look(top, path, LARGEST_PLAN)
            if content and not state.link and tick(content) != content:
                files.put(top, path, state, [tick(content)])

    def _take_back_commits(self, spans: Sequence[Span]) -> None:
        """With --commit, the branch is to hold one commit for each verified item, and no other of the agent's."""
        if self._night.commits and (moves := self._moves_of_head(spans)):
            with contextlib.suppress(GitFailed):
                commits.take_back(Git.at_top_of(self._night.workspace), moves)
            self._note_head(self._logs()[-1], "The run makes the commits")

    def _unstage(self, shelved: Sequence[Change]) -> None:
        """What the agent staged would otherwise go into the operator's next commit."""
        if self._night.commits:
            with contextlib.suppress(GitFailed):
                commits.unstage(Git(Path(self._night.workspace)), shelved)

    def _note_head(self, log: SessionLog, text: str) -> None:
        """The new HEAD is the night's own doing, and no news to the agent."""
        log.record(EventKind.NOTICE, text, head=Repository(log.workspace).head())

    def _logs(self) -> list[SessionLog]:
        return list(filter(None, map(self._context.store.find, self._night.sessions)))

    def _assign_to(self, spans: list[Span]) -> None:
        for log in self._logs():
            after, last = self._night.assigned.get(log.id, 0), log.summary().last_anchor
            if last > after:
                spans.append(Span(log.id, after, last))
                self._night.assigned[log.id] = last

    def _changes(self, spans: Sequence[Span]) -> list[Change]:
        logs = {log.id: log for log in self._logs()}
        return [
            found.change
            for span in spans
            for found in (logs[span.session].timeline.changes_after(span.after) if span.session in logs else ())
            if found.anchor <= span.last and not found.change.outside
        ]

    def _moves_of_head(self, spans: Sequence[Span]) -> list[tuple[Head, Head]]:
        logs, moves = {log.id: log for log in self._logs()}, []
        for span in spans:
            for anchor in logs[span.session].timeline.anchors(span.after) if span.session in logs else ():
                before, after = anchor.pre and anchor.pre.head, anchor.post and anchor.post.head
                if anchor.number <= span.last and before and after and before != after:
                    moves.append((before, after))
        return moves
