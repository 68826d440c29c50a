"""One turn of a night: starting the host, watching it, and telling how it ended."""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from anchorwatch.model.clock import Deadline, now_ms
from anchorwatch.model.inputs import read_end
from anchorwatch.model.records import Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.settings.protect import PROTECT_VARIABLE
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import Failure
from anchorwatch.session import adoption
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.run.contract import Assessor, Headless
from anchorwatch.session.run.host_process import HostProcess
from anchorwatch.session.run.nights import NIGHT_VARIABLE, Night, night_folder
from anchorwatch.store.sessions import SessionLog, Store

_POLL_SECONDS = 0.1
_SECONDS_TO_APPEAR = 120
_SECONDS_TO_CLOSE = 5


class TurnEnd(NamedTuple):
    how: Literal["finished", "crashed", "hung", "failed", "unrecorded", "halted"]
    why: str = ""
    failure: Failure | None = None


class Turns:
    def __init__(
        self,
        store: Store,
        night: Night,
        host: Headless,
        assessor: Assessor,
        halt: threading.Event,
        save: Callable[[], None],
    ) -> None:
        self._store, self._night, self._host, self._halt, self._save = store, night, host, halt, save
        self._assessor = assessor
        self._output = night_folder(store, night.id) / "host.log"
        self.on_session: Callable[[SessionLog], None] = lambda _: None
        """Called once the host's session is known."""

    def take(self, words: Sequence[str], prompt: str, log: SessionLog | None, *, fresh: bool) -> TurnEnd:
        """Carry on `log`, or with `fresh` start a session that continues it."""
        night = self._night
        is_resumed = log is not None and not fresh and self._host.can_resume(log.info)
        if log and not is_resumed:
            adoption.adopt(log)
        command = self._host.command(words, prompt, log.id if log and is_resumed else None)
        env = {**night.env, NIGHT_VARIABLE: night.id, **({PROTECT_VARIABLE: night.protect} if night.protect else {})}
        if self._store.home != Store().home:
            env["ANCHORWATCH_HOME"] = str(self._store.home)
        return self.watch(HostProcess.start(Launch(command, night.workspace, env), self._output, self._remember))

    def watch(self, host: HostProcess) -> TurnEnd:
        log, stuck, to_appear, next_census = None, "", Deadline(_SECONDS_TO_APPEAR), Deadline(0)
        try:
            while host.is_running and not (self._halt.is_set() or stuck or (log is None and to_appear.passed)):
                log = log or self._find_session(host)
                if log and next_census.passed:
                    host.note_descendants()
                    stuck, next_census = self._assessor.why_stuck(log), Deadline(0.5)
                self._halt.wait(_POLL_SECONDS)
        finally:
            host.stop()
        if (log := log or self._find_session(host)) is None:
            return TurnEnd("halted") if self._halt.is_set() else TurnEnd("unrecorded", self._last_words(host))
        # A plugin's server may record the end a moment after its host has gone.
        closing = Deadline(_SECONDS_TO_CLOSE if (host.exit_code or 0) >= 0 or stuck or self._halt.is_set() else 0)
        while (summary := log.summary()).phase != "ended" and not closing.passed:
            time.sleep(_POLL_SECONDS)
        was_cut_off = summary.phase in ("working", "waiting") or (host.exit_code or 0) < 0
        if was_cut_off or stuck or self._halt.is_set():
            host.end_unfinished_commands(summary.left)
        if self._halt.is_set():
            return TurnEnd("halted")
        if stuck:
            return TurnEnd("hung", stuck)
        if summary.failure:
            return TurnEnd("failed", summary.failure.cause, summary.failure)
        return TurnEnd("crashed", "the host crashed") if was_cut_off else TurnEnd("finished")

    def _remember(self, host: Process) -> None:
        self._night.host_process, self._night.turn_began = host, now_ms()
        self._save()

    def _find_session(self, host: HostProcess) -> SessionLog | None:
        for log in self._store.sessions_in(self._night.workspace):
            summary = self._store.published(log.dir.name)
            is_ours = summary and summary.night and summary.night.id == self._night.id
            if summary and is_ours and summary.started_at >= self._night.turn_began:
                self.on_session(log)
                return log
        return None

    def _last_words(self, host: HostProcess) -> str:
        said = ""
        with contextlib.suppress(OSError):
            said = one_line(mask(read_end(self._output, 4000))[-400:], 400)
        return (
            f"the host ended with code {host.exit_code}, and no session of it was recorded: {said or 'it said nothing'}"
        )
