"""Any number of sessions under supervision. The server and every host adapter go through here."""

import contextlib
import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from anchorwatch import ledger
from anchorwatch.analysis.secrets import mask_within
from anchorwatch.anchors.recorder import Judgement, Recorder
from anchorwatch.epochs import Begun, begin_epoch
from anchorwatch.housekeeping import collect_if_due
from anchorwatch.ledger import Claim, LedgerState, Round, Verifier
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest, StoreError, UnknownSession
from anchorwatch.model.records import EpochSettings, EventKind, Process, SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.monitor.alerts import ensure_monitor
from anchorwatch.recovery.adoption import AdoptionReport, assess
from anchorwatch.session.opening import default_session, find_owner, find_workspace, open_session
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.observers import Observers
from anchorwatch.workspace.processes import is_alive

_DONE = Outcome()


class Started(NamedTuple):
    session: str
    dir: Path | None = None
    """None: supervision is turned off here, and the session's calls do nothing."""
    adoption: AdoptionReport | None = None
    brief: str | None = None
    """To be passed to the agent."""


class OpenCall(NamedTuple):
    call: str
    action: Action
    agent: str | None


@dataclass(frozen=True)
class _Session:
    recorder: Recorder
    owner: Process
    env: Mapping[str, str] | None
    """For checks and verifiers. It holds keys, so it is never stored."""


class Supervisor:
    """Safe to call from any thread. A session that is never ended is left as crashed, for adoption."""

    def __init__(self, store: Store | None = None) -> None:
        self.store = store or Store()
        self._sessions: dict[str, _Session | None] = {}
        self._observers = Observers(self.store, lambda: collect_if_due(self.store))
        self._starting: dict[str, threading.Lock] = {}

    def start(
        self,
        workspace: str | os.PathLike[str],
        host: str = "generic",
        *,
        session: str | None = None,
        pid: int | None = None,
        adopt: str | None = None,
        launch: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        epoch: EpochSettings | None = None,
        budget: int | None = None,
    ) -> Started:
        """Begin a session, or carry on with it. One whose owner has gone is adopted first.

        `pid` is the owner, by default this process. `budget` bounds the brief, in bytes.
        """
        root, owner = find_workspace(workspace), find_owner(pid)
        session = default_session(root) if session is None else session
        if not session:
            raise BadRequest("The session id is empty. Leave it out to get the workspace's own.")
        with self._starting.setdefault(session, threading.Lock()):
            if not self.store.is_enabled(root):
                self.release(session)
                self._sessions[session] = None
                return Started(session)
            known = self._sessions.get(session)
            if known and known.owner == owner and known.recorder.log.workspace == root and not adopt:
                return Started(session, known.recorder.log.dir, assess(known.recorder.log))
            if known and not is_alive(known.owner):
                self.release(session)
            info = SessionInfo(session, host, root, now_ms(), owner, mask_within(dict(launch or {})), epoch=epoch)
            try:
                opened = open_session(self.store, info, adopt, budget)
                self.release(session)
                recorder = self._recorder(opened.log, owner, opened.was_running)
            except OSError as error:
                raise StoreError(f"{self.store.home} cannot be written ({error}). Nothing is recorded.") from error
            self._sessions[session] = _Session(recorder, owner, dict(os.environ) if pid is None and not env else env)
        ensure_monitor(self.store)
        return Started(session, opened.log.dir, opened.adoption, opened.brief)

    def knows(self, session: str) -> bool:
        return session in self._sessions

    def log(self, session: str) -> SessionLog | None:
        """None if supervision is turned off."""
        return found.recorder.log if (found := self._find(session)) else None

    def prompt(self, session: str, text: str) -> None:
        """What a person typed."""
        if found := self._find(session):
            found.recorder.prompt(text)

    def pre(
        self, session: str, call: str | int, action: Action, *, agent: str | None = None, cwd: str | None = None
    ) -> int | None:
        """Just before the tool runs. Returns the anchor's number, if the call gets one."""
        return found.recorder.pre(str(call), action, agent, cwd) if (found := self._find(session)) else None

    def post(self, session: str, call: str | int, outcome: Outcome = _DONE) -> Judgement:
        return found.recorder.post(str(call), outcome) if (found := self._find(session)) else Judgement()

    def open_calls(self, session: str) -> list[OpenCall]:
        calls = list(found.recorder.calls.values()) if (found := self._find(session)) else []
        return [OpenCall(call.id, call.action, call.agent) for call in calls]

    def job_ended(self, session: str, call: str) -> None:
        """The command that this call left running in the background is over."""
        if found := self._find(session):
            found.recorder.job_ended(call)

    def waiting(self, session: str, reason: str = "") -> None:
        """The host is waiting for a person's permission."""
        if found := self._find(session):
            found.recorder.record(EventKind.WAITING, reason)

    def gap(self, session: str, reason: str) -> None:
        """Events were lost, so what changed since the last look proves nothing against the agent."""
        if found := self._find(session):
            found.recorder.gap(reason)

    def notice(self, session: str, text: str) -> None:
        if found := self._find(session):
            found.recorder.record(EventKind.NOTICE, text)

    def verify(
        self, session: str, claim: Claim, *, verifier: Verifier | None = None, cancel: threading.Event | None = None
    ) -> Round:
        found = self._enabled(session)
        found.recorder.look_now()
        with _recording("A verification", found.recorder):
            return ledger.verify(found.recorder.log, claim, verifier=verifier, env=found.env, cancel=cancel)

    def ledger_state(self, session: str) -> LedgerState:
        return ledger.Ledger(self._enabled(session).recorder.log).state()

    def ledger_tool(
        self,
        session: str,
        name: str,
        arguments: Mapping[str, Any],
        *,
        verifier: Verifier | None = None,
        cancel: threading.Event | None = None,
    ) -> str:
        """The answer to one of the model's three ledger tools."""
        log = self._enabled(session).recorder.log
        return ledger.answer_tool(
            log, name, arguments, lambda claim: self.verify(session, claim, verifier=verifier, cancel=cancel)
        )

    def turn_end(
        self,
        session: str,
        message: str | None = None,
        *,
        interrupted: bool = False,
        verifier: Verifier | None = None,
        cancel: threading.Event | None = None,
    ) -> str | None:
        """Settle unanswered calls and take a last look. Returns what should send the agent back to work."""
        if (found := self._find(session)) is None:
            return None
        recorder = found.recorder
        told = [recorder.checkpoint(can_tell=not interrupted)]
        with contextlib.suppress(StoreError), _recording("The turn's claim", recorder):
            if not interrupted:
                told.append(ledger.review_turn(recorder.log, message, verifier=verifier, env=found.env, cancel=cancel))
        recorder.hand_to_person(message or "", interrupted)
        return "\n\n".join(filter(None, told)) or None

    def hand_over(self, session: str) -> None:
        """The turn was interrupted a while ago, and the host says so only now. What changed since is the person's."""
        if found := self._find(session):
            found.recorder.hand_to_person("", interrupted=True)

    def epoch_begin(
        self,
        session: str,
        summary: str | None = None,
        *,
        agent: str | None = None,
        budget: int | None = None,
        **details: Any,
    ) -> Begun:
        """The host has compacted the conversation."""
        if (found := self._find(session)) is None:
            return Begun(1, None)
        with _recording("A new epoch", found.recorder):
            return begin_epoch(found.recorder.log, summary, agent=agent, budget=budget, **details)

    def end(self, session: str) -> None:
        if found := self._find(session):
            found.recorder.checkpoint(whole_session=True, can_tell=False)
            found.recorder.record(EventKind.ENDED, "The host closed the session")
        self.release(session)

    def release(self, session: str) -> None:
        """Stop following a session without ending it."""
        if found := self._sessions.pop(session, None):
            found.recorder.close()
            self._observers.release(found.recorder.log.workspace)

    def close(self) -> None:
        for session in list(self._sessions):
            self.release(session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _recorder(self, log: SessionLog, owner: Process, was_running: bool) -> Recorder:
        observer = self._observers.acquire(log.workspace)
        try:
            return Recorder(log, observer, owner.pid, was_running)
        except BaseException:
            self._observers.release(log.workspace)
            raise

    def _find(self, session: str) -> _Session | None:
        try:
            found = self._sessions[session]
        except KeyError:
            raise UnknownSession(f"Session {one_line(session)!r} has not been started here, or has ended.") from None
        return found if found and found.recorder.is_enabled() else None

    def _enabled(self, session: str) -> _Session:
        if found := self._find(session):
            return found
        raise BadRequest("anchorwatch is turned off for this workspace, so there is no ledger.")


@contextlib.contextmanager
def _recording(what: str, recorder: Recorder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{what} could not be recorded ({error.strerror or error})"
        recorder.record(EventKind.GAP, message)
        raise StoreError(f"{message}. Earlier records are safe; `anchorwatch doctor` checks the store.") from error
