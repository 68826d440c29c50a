"""The hook server's sessions: finding the one that an event belongs to, and opening it on first sight."""

import contextlib
import logging
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import psutil

from anchorwatch.ledger import opening_notice
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError, BadRequest, SettingsError
from anchorwatch.model.records import EventKind, Record, SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.store import codec
from anchorwatch.supervisor import Supervisor
from anchorwatch.workspace.processes import identify, is_alive
from anchorwatch_plugin.hooks import spool
from anchorwatch_plugin.hosts.command_hooks.adapter import is_typed, new_adapter
from anchorwatch_plugin.hosts.command_hooks.payload import END, PRE, PROMPT, START, STOP, Event
from anchorwatch_plugin.hosts.command_hooks.translator import CONTEXT_BYTES, Answer, HookedSession

NO_LIMIT = 7 * 24 * 3600  # The ledger has time limits of its own.
_GRACE_SECONDS = 8
_OPENING_SECONDS = 30
_SHOWS_WORK = (START, PROMPT, PRE)
_logger = logging.getLogger(__name__)


class Caller(NamedTuple):
    host: str
    pid: int
    env: Mapping[str, str]


class _Spooled(Record, frozen=True):
    host: str
    owner: int
    env: dict[str, str]
    event: Event
    reason: str


class Dispatcher:
    def __init__(self, supervisor: Supervisor, run_folder: Path) -> None:
        self._supervisor, self._store, self._folder = supervisor, supervisor.store, run_folder
        self._sessions: dict[str, HookedSession] = {}
        self._opening: dict[str, threading.Lock] = {}
        self._draining = threading.Lock()

    @property
    def has_sessions(self) -> bool:
        return bool(self._sessions)

    @property
    def has_open_calls(self) -> bool:
        return any(self._supervisor.knows(each) and self._supervisor.open_calls(each) for each in list(self._sessions))

    def patience(self, event: Event) -> int:
        """How many seconds the hook should wait for this event's answer."""
        if session := self._sessions.get(event.session_id):
            with contextlib.suppress(SettingsError):
                settings = session.log.settings()
                if event.name == STOP and settings.verifier.verify_on_stop:
                    return NO_LIMIT
                return min(round(settings.deadline) + _GRACE_SECONDS, NO_LIMIT)
        return _OPENING_SECONDS

    def handle(self, caller: Caller, event: Event, unknown_fields: list[str], cancel: threading.Event) -> Answer:
        self.drain_spool()
        try:
            session = self._session_for(caller, event)
            return session.handle(event, unknown_fields, cancel) if session else {}
        except Exception as error:
            _logger.exception("%s of session %s was not recorded", one_line(event.name), one_line(event.session_id))
            reason = one_line(str(error) if isinstance(error, AnchorwatchError | OSError) else repr(error), 500)
            with contextlib.suppress(AnchorwatchError, OSError):
                self._supervisor.gap(event.session_id, _describe(caller.host, event, reason))
            # Shown to the person. With no session to hold a gap, nothing else would tell them.
            return {"systemMessage": f"anchorwatch is not recording: {reason}"} if event.name in (START, PROMPT) else {}

    def ledger_tool(self, call: Mapping[str, Any], cancel: threading.Event) -> Answer:
        """Answer an MCP call in its session's environment. Empty if it comes from none of these sessions."""
        for name, session in list(self._sessions.items()):
            if name == call["session"] or call["call"] in session.ledger_calls:
                try:
                    tool, arguments, verifier = call["tool"], call["arguments"], session.verifier()
                    return {
                        "text": self._supervisor.ledger_tool(name, tool, arguments, verifier=verifier, cancel=cancel)
                    }
                except (AnchorwatchError, OSError) as error:
                    return {"error": str(error)}
        return {}

    def notice_interrupts(self) -> None:
        for name, session in list(self._sessions.items()):
            try:
                if self._supervisor.knows(name):
                    session.notice_interrupts()
            except Exception:
                _logger.exception("An interrupt of session %s was not recorded", one_line(name))

    def forget_finished(self) -> None:
        """A session whose host died is left as it is, for adoption."""
        for name, session in list(self._sessions.items()):
            if not (self._supervisor.knows(name) and is_alive(session.owner)):
                with self._opening[name]:
                    if self._sessions.get(name) is session:
                        del self._sessions[name]
                        self._supervisor.release(name)

    def drain_spool(self) -> None:
        with self._draining:
            for path in spool.waiting(self._folder):
                try:
                    self._record_missed(codec.decode(path.read_bytes(), _Spooled))
                except (codec.Damaged, BadRequest) as error:
                    _logger.error(
                        "An event that belongs to no session was lost (%s): %s", error, path.read_text()[:500]
                    )
                except (AnchorwatchError, OSError):
                    continue  # Kept until the store or its settings are mended.
                path.unlink()

    def _record_missed(self, spooled: _Spooled) -> None:
        event, description = spooled.event, _describe(spooled.host, spooled.event, spooled.reason)
        if (session := self._sessions.get(event.session_id)) and self._supervisor.knows(event.session_id):
            session.missed(event, description)
            return
        log = self._store.find(event.session_id)
        workspace = log.workspace if log else _workspace(spooled.host, spooled.owner, event, spooled.env)
        if not self._store.is_enabled(workspace):
            return
        log = log or self._store.create(
            SessionInfo(event.session_id, spooled.host, workspace, now_ms(), identify(spooled.owner))
        )
        log.record(EventKind.GAP, description)
        if event.prompt and is_typed(new_adapter(spooled.host, spooled.owner), event):
            log.record(EventKind.PROMPT, event.prompt)
        if kind := {STOP: EventKind.TURN_END, END: EventKind.ENDED}.get(event.name):
            log.record(kind)

    def _session_for(self, caller: Caller, event: Event) -> HookedSession | None:
        name = event.session_id
        with self._opening.setdefault(name, threading.Lock()):
            session = self._sessions.get(name)
            if session and self._supervisor.knows(name) and session.owner == identify(caller.pid):
                return session
            if session := self._open(caller, event):
                self._sessions[name] = session
            return session

    def _open(self, caller: Caller, event: Event) -> HookedSession | None:
        earlier, owner = self._store.find(event.session_id), identify(caller.pid)
        is_running = earlier is not None and earlier.info.owner == owner and earlier.summary().phase != "ended"
        # A straggler must not bring an ended session back, nor a host that is closing unused make one.
        if owner is None or (not is_running and event.name not in _SHOWS_WORK):
            return None
        workspace = earlier.workspace if earlier else _workspace(caller.host, caller.pid, event, caller.env)
        if not self._store.is_enabled(workspace):
            return None
        adapter, process = new_adapter(caller.host, caller.pid), psutil.Process(caller.pid)
        record = adapter.launch([process.exe(), *process.cmdline()[1:]], process.cwd(), caller.env)
        launch = msgspec.to_builtins(msgspec.structs.replace(record, transcript=event.transcript_path))
        brief = self._supervisor.start(
            workspace,
            caller.host,
            session=event.session_id,
            pid=caller.pid,
            launch=launch,
            env=caller.env,
            budget=CONTEXT_BYTES,
        ).brief
        if (log := self._supervisor.log(event.session_id)) is None:
            return None
        if not log.info.launch:  # It was first seen in the spool, so its agent has been told nothing yet.
            log.update_info(launch=launch)
            brief = opening_notice(log)
        return HookedSession(self._supervisor, log, owner, adapter, brief)


def _workspace(host: str, pid: int, event: Event, env: Mapping[str, str]) -> str:
    if not os.path.isabs(folder := new_adapter(host, pid).workspace(event, env)):
        raise BadRequest("the event names no workspace")
    return os.path.realpath(folder)


def _describe(host: str, event: Event, reason: str) -> str:
    tool = f" of {one_line(event.tool_name, 80)}" if event.tool_name else ""
    return f"{one_line(event.name, 80)}{tool} from {host} went unchecked: {reason}"
