"""`handle(event) -> Response`, and the sessions that this process follows."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from anchorwatch.anchors.closing import Judgement
from anchorwatch.history.upkeep import collect_if_due
from anchorwatch.ledger.tools import answer_tool
from anchorwatch.model.actions import Action
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError, BadRequest, StoreError, UnknownSession
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import events, opening
from anchorwatch.session.adoption import assess
from anchorwatch.session.epochs import Begun
from anchorwatch.session.events import HostEvent, Response, Result, Started, Wait
from anchorwatch.session.rounds import run_round
from anchorwatch.session.run import nights
from anchorwatch.session.spool import record_missed
from anchorwatch.session.supervised import Supervised
from anchorwatch.store.locks import READER_SECONDS, Busy, Patience, present_patience, waiting_within
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.spare import write_problem
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import use_settings_of_host
from anchorwatch.workspace.observers import Observers
from anchorwatch.workspace.processes import is_alive

_WATCH_SECONDS = 0.5
NO_LEDGER = "anchorwatch is turned off for this workspace, so there is no ledger."


class OpenCall(NamedTuple):
    call: str
    action: Action
    agent: str | None


class Pipeline:
    """Safe to call from any thread. A session that is never ended is left as crashed, for adoption."""

    def __init__(
        self,
        store: Store,
        on_start: Callable[[], None] = lambda: None,
        on_stoppage: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`on_stoppage` is told why the store cannot be written, and an empty text once it can again."""
        self.store, self._on_start, self._on_stoppage = store, on_start, on_stoppage
        self._watcher: threading.Thread | None = None
        self._watching = threading.Lock()
        self._sessions: dict[str, Supervised | None] = {}
        """None for one that was started with supervision turned off."""
        self._observers = Observers(store, self._do_chores)
        self._locked_out: set[str] = set()
        self._settings_warnings: dict[str, str] = {}
        self._starting: dict[str, threading.Lock] = {}

    def handle(self, event: HostEvent[Result], wait: Wait | None = None) -> Response[Result]:
        workspace = event.workspace if isinstance(event, events.Start) else ""
        with self.within_deadline(event.session, workspace):
            response = self._route(event, wait or Wait())
            if isinstance(event, events.Start | events.BeforeCall) and not response.warning:
                return replace(response, warning=self._new_settings_warning(event))
            return response

    def within_deadline(self, session: str, workspace: str = "") -> contextlib.AbstractContextManager[None]:
        """For all that is done while the session's agent waits: locks may take its deadline, and no more."""

        def deadline() -> float:
            found = self._sessions.get(session)
            return self.store.settings(found.log.workspace if found else os.path.realpath(workspace)).deadline

        return waiting_within(present_patience() or Patience(deadline))

    def _new_settings_warning(self, event: events.Start | events.BeforeCall) -> str | None:
        """The mistakes in config.toml, at the start and whenever they change. They also go on the timeline."""
        found, warning = self._sessions.get(event.session), self.store.config.warning()
        if found is None:  # It is turned off, perhaps by the mistake.
            root = os.path.realpath(event.workspace) if isinstance(event, events.Start) else None
            return f"anchorwatch: {warning}" if root and self.store.config.is_in_doubt("enabled", root) else None
        warning = " ".join(filter(None, (warning, found.gate.warning)))
        earlier, self._settings_warnings[event.session] = self._settings_warnings.get(event.session), warning
        if not warning or warning == earlier:
            return None
        found.recorder.record(EventKind.NOTICE, warning)
        return f"anchorwatch: {warning}"

    def _route(self, event: HostEvent[Any], wait: Wait) -> Response[Any]:
        response: Response[Any]
        if isinstance(event, events.Start):
            with self._starting.setdefault(event.session, threading.Lock()):
                response = self._start_unless_locked(event)
        elif not self.knows(event.session):
            response = Response(self._handle_from_outside(event, wait))
        elif found := self._enabled(event.session):
            response = found.handle(event, wait)
        else:
            response = Response(_result_when_off(event))
        if isinstance(event, events.End) or (isinstance(event, events.Missed) and event.was == "end"):
            self.release(event.session)
        return response

    def knows(self, session: str) -> bool:
        return session in self._sessions

    def log(self, session: str) -> SessionLog | None:
        """For reading. None if supervision is turned off."""
        return found.log if (found := self._enabled(session)) else None

    def open_calls(self, session: str) -> list[OpenCall]:
        found = self._sessions.get(session)
        calls = list(found.recorder.calls.values()) if found else []
        return [OpenCall(call.id, call.action, call.agent) for call in calls]

    def end_holds(self, session: str) -> None:
        """The session is about to end, so its held calls need wait no longer."""
        if found := self._sessions.get(session):
            found.gate.close()

    def release(self, session: str) -> None:
        """Stop following a session without ending it."""
        self._settings_warnings.pop(session, None)
        if found := self._sessions.pop(session, None):
            found.close()
            self._observers.release(found.log.workspace)

    def has_lost_its_owner(self, session: str) -> bool:
        found = self._sessions.get(session)
        return found is not None and not is_alive(found.owner)

    def close(self) -> None:
        for session in list(self._sessions):
            self.release(session)

    def _start_unless_locked(self, event: events.Start) -> Response[Started]:
        """A host tries again at each event. Only its first try waits for the lock."""
        is_retry = event.session in self._locked_out
        self._locked_out.discard(event.session)
        try:
            with waiting_within(Patience(lambda: READER_SECONDS) if is_retry else present_patience()):
                return self._start(event)
        except Busy:
            self._locked_out.add(event.session)
            raise

    def _start(self, event: events.Start) -> Response[Started]:
        session, root, owner = event.session, opening.find_workspace(event.workspace), opening.find_owner(event.pid)
        if not session:
            raise BadRequest("The session id is empty. Leave it out to get the workspace's own.")
        if event.only_if_running and not opening.is_running_under(self.store.find(session), owner):
            return Response(Started(session))
        if not self.store.is_enabled(root):
            self.release(session)
            self._sessions[session] = None
            return Response(Started(session))
        known = self._sessions.get(session)
        if known and known.owner == owner and known.log.workspace == root and not event.adopt:
            return Response(Started(session, known.log.dir, assess(known.log)))
        if known and not is_alive(known.owner):
            self.release(session)
        repository = Repository(root)
        use_settings_of_host(str(repository.top() or root), event.env or {})
        launch = opening.launch_fields(event.launch)
        info = SessionInfo(
            session,
            event.host,
            root,
            now_ms(),
            owner=owner,
            launch=launch,
            epoch=event.epoch,
            came_from=event.came_from,
            repository=repository.main_top(),
            work_tree=str(repository.top() or ""),
        )
        try:
            night = nights.state_at_start(self.store, (event.env or os.environ).get(nights.NIGHT_VARIABLE, ""), owner)
            opened = opening.open_session(self.store, info, event.adopt, event.budget, night)
            self.release(session)
            found = self._sessions[session] = self._follow(opened, event)
        except OSError as error:
            self._on_stoppage(write_problem(self.store.sessions_dir))
            raise StoreError(f"{self.store.home} cannot be written ({error}). Nothing is recorded.") from error
        self._on_start()
        self._on_stoppage("")
        self._keep_watching()
        if (earlier := self._sessions.get(event.came_from)) and earlier.owner == owner and not earlier.recorder.calls:
            self.handle(
                events.End(session=event.came_from, reason=f"Its terminal went on to {session}", by_person=True)
            )
        started = Started(session, opened.log.dir, opened.adoption, opened.brief)
        if event.deliver_later:
            found.outbox.add(None, opened.brief)
            return Response(started)
        return Response(started, context=opened.brief)

    def _follow(self, opened: opening.Opened, event: events.Start) -> Supervised:
        observer = self._observers.acquire(opened.log.workspace)
        try:
            return Supervised(opened, observer, event, self._on_stoppage)
        except BaseException:
            self._observers.release(opened.log.workspace)
            raise

    def _do_chores(self) -> None:
        with waiting_within(Patience(lambda: _WATCH_SECONDS)):  # A session that ends waits for its observer.
            collect_if_due(self.store)

    def _keep_watching(self) -> None:
        with self._watching:
            if self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="anchorwatch-liveness", daemon=True)
                self._watcher.start()

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._watching:
                if not (sessions := list(filter(None, list(self._sessions.values())))):
                    self._watcher = None
                    return
            for each in sessions:
                with contextlib.suppress(AnchorwatchError, OSError), self.within_deadline(each.log.id):
                    each.look_for_life()
                    if each.log.journal.is_due:
                        each.log.journal.flush()

    def _handle_from_outside(self, event: HostEvent[Any], wait: Wait) -> str | None:
        """For a session that another process follows, or none."""
        if isinstance(event, events.Missed):
            record_missed(self.store, event)
            return None
        if isinstance(event, events.LedgerTool) and (log := self.store.find(event.session)):
            options: dict[str, Any] = {"verifier": event.verifier, "env": os.environ, "cancel": wait.cancel}
            return answer_tool(log, event.name, event.arguments, lambda claim: run_round(log, claim, **options))
        raise _unknown(event.session)

    def _enabled(self, session: str) -> Supervised | None:
        try:
            found = self._sessions[session]
        except KeyError:
            raise _unknown(session) from None
        return found if found and found.recorder.is_enabled() else None


def _unknown(session: str) -> UnknownSession:
    return UnknownSession(f"Session {one_line(session)!r} has not been started here, or has ended.")


def _result_when_off(event: HostEvent[Any]) -> Judgement | Begun | None:
    match event:
        case events.AfterCall():
            return Judgement()
        case events.Compacted():
            return Begun(1, None)
        case events.Verify() | events.LedgerTool():
            raise BadRequest(NO_LEDGER)
    return None
