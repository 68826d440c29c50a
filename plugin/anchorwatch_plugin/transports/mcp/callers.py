"""Which session an MCP call comes from, and getting it answered there."""

import contextlib
import json
import os
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.session.events import LedgerTool, Wait
from anchorwatch.session.pipeline import NO_LEDGER
from anchorwatch.store.names import short_hash
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.supervisor import Supervisor
from anchorwatch.workspace.processes import is_alive
from anchorwatch_plugin.hosts.registry import standalone_verifier


class Cancellation(threading.Event):
    """Also hangs up on the hook server, which is how that learns of it."""

    hang_up: Callable[[], None] | None = None

    def set(self) -> None:
        super().set()
        if self.hang_up:
            with contextlib.suppress(OSError):
                self.hang_up()


class Callers:
    def __init__(self, store: Store, workspace: str, session: str | None) -> None:
        self._store, self._workspace = store, workspace
        self._named = store.session(session) if session else None
        self._supervisor, self._mutex = Supervisor(store), threading.Lock()
        self._own: str | None = None

    def answer(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any], cancel: Cancellation) -> str:
        """Codex names the session in `meta`. Claude Code names the call, which our hook has just seen."""
        session = self._named.id if self._named else str(meta.get("sessionId") or "")
        call = str(meta.get("claudecode/toolUseId") or "")
        request = {"session": session, "call": call, "tool": tool, "arguments": dict(arguments)}
        if (session or call) and (text := self._ask_hook_server(request, cancel)):
            return text
        log = (self._store.find(session) if session else None) or self._parents_session() or self._own_session()
        event = LedgerTool(session=log.id, name=tool, arguments=arguments, verifier=standalone_verifier(log.info))
        return self._supervisor.pipeline.handle(event, Wait(cancel)).result

    def close(self) -> None:
        with self._mutex, self._supervisor:
            if self._own and self._supervisor.pipeline.knows(self._own):
                self._supervisor.end(self._own)

    def _ask_hook_server(self, request: dict[str, Any], cancel: Cancellation) -> str | None:
        """It holds the session's environment, most of which Codex withholds from an MCP server."""
        if sys.platform == "win32":
            return None
        from anchorwatch_plugin.hooks import client

        try:
            with contextlib.closing(client.connect(os.fsencode(self._store.home / "run"))) as line:
                cancel.hang_up = lambda: line.shutdown(socket.SHUT_RDWR)
                answer = json.loads(client.exchange(line, request) or "{}")
        except OSError:
            return None
        except EOFError as error:
            raise AnchorwatchError(f"No answer came: {error}. Nothing was certified; try again.") from error
        if "error" in answer:
            raise AnchorwatchError(answer["error"])
        return str(answer.get("text", ""))

    def _parents_session(self) -> SessionLog | None:
        """The running session in this folder whose owner started us, such as an agent that uses `serve`."""
        parents = [parent.pid for parent in psutil.Process().parents()]
        candidates = [
            (parents.index(owner.pid), -each.last_at, each.info.id)
            for each in self._store.summaries()
            if each.info and each.phase != "ended" and (owner := each.info.owner) and owner.pid in parents
            if is_alive(owner) and Path(self._workspace).is_relative_to(each.info.workspace)
        ]
        return self._store.find(min(candidates)[2]) if candidates else None

    def _own_session(self) -> SessionLog:
        """For a client that nothing supervises: a ledger with no anchors, which its next run carries on."""
        with self._mutex:
            if self._own is None:
                name = f"mcp-{short_hash(self._workspace)}"
                if (earlier := self._store.find(name)) and is_alive(earlier.info.owner):
                    name += f"-{os.getpid()}"
                if self._supervisor.start(self._workspace, "mcp", session=name).dir:
                    self._own = name
            if log := self._own and self._supervisor.log(self._own):
                return log
            raise AnchorwatchError(NO_LEDGER)
