"""Whose life a session shares, where the host does not say when it is over."""

import signal
from collections.abc import Iterator
from typing import Any

from anchorwatch.model.timeline_events import Failure
from anchorwatch.session import events
from anchorwatch.session.events import HostEvent
from anchorwatch.workspace.process_exit import ExitWatch
from anchorwatch.workspace.processes import identify, is_alive

_ASKED_TO_END = {-each: each.name for each in signal.Signals if each.name in ("SIGTERM", "SIGINT", "SIGHUP")}


class Ownership:
    def __init__(self, session: str, owner: int, runner: int) -> None:
        """`runner` is the hooks' parent. Under a shared daemon it is not the owner, and outlives it."""
        self._session, self._exit = session, ExitWatch(owner)
        self._owner, self._runner = identify(owner), identify(runner)
        self._is_detached = False

    def news(self, is_in_turn: bool) -> Iterator[HostEvent[Any]]:
        session, runner = self._session, self._runner
        is_shared = self._owner != runner
        if is_alive(self._owner):
            if is_shared and is_in_turn and not is_alive(runner):
                yield events.TurnEnd(session=session, interrupted=True)
                yield events.Failed(session=session, failure=Failure("other", "the host's daemon died in mid-turn"))
        elif runner and is_shared and is_in_turn and is_alive(runner):
            if not self._is_detached:
                self._is_detached = True
                yield events.Configured(session=session, pid=runner.pid)
                yield events.Notice(
                    session=session, text="Its terminal has gone. The turn goes on in the host's daemon."
                )
        elif self._is_detached:
            if not is_in_turn:
                yield events.End(session=session, reason="The turn is over, and its terminal has gone")
        elif (code := self._exit.exit_code()) in _ASKED_TO_END:
            yield events.End(session=session, reason=f"The host was ended by {_ASKED_TO_END[code]}")
        elif is_shared and not code:
            yield events.End(session=session, reason="Its terminal was closed")
