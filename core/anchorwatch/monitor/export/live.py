"""`[export] otlp`: following sessions from the monitor's process, on a thread that no alert waits for."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from anchorwatch.history.outages.assessing import is_live
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError, StoreError
from anchorwatch.model.records import Record
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.settings.schema import ExportSettings
from anchorwatch.model.summary import Summary
from anchorwatch.monitor.export.backlog import SIGNALS, Position, Signal, batches
from anchorwatch.store import codec, durable
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.processes import is_driving

if TYPE_CHECKING:
    from anchorwatch.monitor.export.otlp import Collector

_SENT = "exported.json"
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 60
# A short session may be over before the monitor that it started has looked.
_JUST_BEFORE = 60_000
# After this, what is unsent no longer keeps the process alive. The next monitor sends it.
_PATIENCE = 86_400_000
_logger = logging.getLogger(__name__)


class Sent(Record, frozen=True):
    positions: dict[str, Position] = {}
    """By signal, so that a backend which takes no logs still gets every span."""


class LiveExport:
    def __init__(self, store: Store, summaries: Callable[[], list[Summary]], is_needy: Callable[[Summary], bool]):
        self._store, self._summaries, self._is_needy = store, summaries, is_needy
        self._began = now_ms()
        self._collectors: dict[str, Collector] = {}
        self._caught_up: dict[tuple[str, Signal], object] = {}
        self._beats: dict[str, tuple[float, dict[str, int]]] = {}
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}
        self._complaint = ""
        self._woken, self._stopped, self._progress = threading.Event(), threading.Event(), threading.Condition()
        self._clear_at = 0.0
        """When the latest look that left no backlog began."""

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        threading.Thread(target=self._follow, daemon=True).start()
        try:
            yield
        finally:
            self._stopped.set()

    def has_sent_all(self, recorded_by: float) -> bool:
        """Whether all that was on record at that monotonic time has been sent. It waits a second at most."""
        self._woken.set()
        with self._progress:
            return self._progress.wait_for(lambda: self._clear_at >= recorded_by, 1) or not self._store.home.is_dir()

    def look(self) -> bool:
        """Send what is due. Returns whether anything is left that is worth staying for."""
        groups: dict[str, tuple[ExportSettings, list[Summary]]] = {}
        summaries = self._summaries()
        tables = {each: self._settings_for(each) for each in {each.info.workspace for each in summaries if each.info}}
        for summary in summaries:
            if summary.info and (settings := tables[summary.info.workspace]).otlp and self._is_followed(summary):
                groups.setdefault(codec.dumps(settings), (settings, []))[1].append(summary)
        backlogs = [self._serve(name, settings, members) for name, (settings, members) in groups.items()]
        return any(backlogs)

    def _follow(self) -> None:
        while not self._stopped.is_set():
            began, has_backlog = time.monotonic(), False
            try:
                has_backlog = self.look()
            except Exception as error:  # The next look may go better, and this one must not keep the monitor alive.
                self._complain(repr(error))
            with self._progress:
                self._clear_at = self._clear_at if has_backlog else began
                self._progress.notify_all()
            self._woken.wait(_PAUSE_SECONDS)
            self._woken.clear()

    def _settings_for(self, workspace: str) -> ExportSettings:
        return self._store.settings(workspace).export

    def _is_followed(self, summary: Summary) -> bool:
        """Turning export on does not send the sessions of the past."""
        assert summary.info is not None
        file = self._store.sessions_dir / folder_name(summary.info.id) / _SENT
        if not file.exists() and (summary.last_at >= self._began - _JUST_BEFORE or _is_running(summary)):
            durable.write_file(file, codec.encode(Sent()), sync=False)
        return file.exists()

    def _serve(self, name: str, settings: ExportSettings, members: Sequence[Summary]) -> bool:
        from anchorwatch.monitor.export import otlp

        if name not in self._collectors:
            self._collectors[name] = otlp.Collector(settings)
        collector, has_backlog = self._collectors[name], False
        if otlp.is_enabled("metrics") and not self._attempt(
            name, "metrics", lambda: self._beat(name, settings, members)
        ):
            has_backlog = any(map(_is_recent, members))
        for signal in filter(otlp.is_enabled, SIGNALS):
            for summary in sorted(members, key=lambda each: each.last_at):
                assert summary.info is not None
                is_over = not _is_running(summary)
                version = summary.revision, summary.spent.at, is_over
                if self._caught_up.get((summary.info.id, signal)) == version:
                    continue
                send = functools.partial(self._catch_up, collector, summary.info, signal, is_over)
                if self._attempt(name, signal, send):
                    self._caught_up[summary.info.id, signal] = version
                else:
                    has_backlog |= _is_recent(summary)
        return has_backlog

    def _attempt(self, name: str, signal: str, send: Callable[[], None]) -> bool:
        failures, due = self._failures.get((name, signal), (0, 0.0))
        if time.monotonic() < due:
            return False
        try:
            send()
        except (StoreError, OSError) as error:  # One unreadable session must not hold up the others.
            self._complain(str(error))
        except AnchorwatchError as error:
            pause = min(2 ** min(failures, 10), _LONGEST_PAUSE_SECONDS)
            self._failures[name, signal] = failures + 1, time.monotonic() + pause
            if not failures:
                self._complain(str(error))
            return False
        self._failures.pop((name, signal), None)
        return True

    def _beat(self, name: str, settings: ExportSettings, members: Sequence[Summary]) -> None:
        """A change is sent at once. The last beat of a machine that is merely done therefore says that none is live."""
        gauges = {
            "anchorwatch.sessions.live": sum(map(_is_running, members)),
            "anchorwatch.sessions.needing_operator": sum(self._is_needy(each) for each in members if _is_recent(each)),
        }
        due, earlier = self._beats.get(name, (0.0, {}))
        if time.monotonic() >= due or gauges != earlier:
            self._collectors[name].beat(gauges)
            self._beats[name] = time.monotonic() + settings.heartbeat, gauges

    def _catch_up(self, collector: "Collector", info: SessionInfo, signal: Signal, is_over: bool) -> None:
        from anchorwatch.monitor.export.otlp import Rejected

        with contextlib.closing(SessionLog(self._store, self._store.sessions_dir / folder_name(info.id))) as log:
            sent = Sent()
            with contextlib.suppress(codec.Damaged):  # All is sent again, under the same ids.
                sent = codec.decode((log.dir / _SENT).read_bytes(), Sent)
            for steps, position in batches(log, signal, sent.positions.get(signal, Position()), is_over=is_over):
                try:
                    collector.send(signal, info, steps)
                except Rejected as error:  # It would hold up all that comes after it.
                    self._complain(f"{error} That part of session {info.id} is left out.")
                sent = Sent({**sent.positions, signal: position})
                durable.write_file(log.dir / _SENT, codec.encode(sent), sync=False)

    def _complain(self, text: str) -> None:
        if text != self._complaint:
            self._complaint = text
            _logger.warning("export: %s", text)


def _is_recent(summary: Summary) -> bool:
    return now_ms() - summary.last_at < _PATIENCE or _is_running(summary)


def _is_running(summary: Summary) -> bool:
    return is_live(summary) or is_driving(summary.night)
