"""The monitor: it looks at every session in turn, until each has ended or been reported dead."""

import contextlib
import copy
import logging
import time
from collections.abc import Callable

import filelock

from anchorwatch.history.outages.assessing import is_live
from anchorwatch.model.clock import now_ms
from anchorwatch.model.event_data import AdoptionData
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.alerts.incidents import Incident, activity_incident, recorded_incidents
from anchorwatch.monitor.alerts.launching import monitor_lock_file
from anchorwatch.monitor.alerts.memory import Told, load_memory, save_memory
from anchorwatch.monitor.alerts.outbox import STALE_AFTER, Outbox
from anchorwatch.monitor.alerts.space import space_problem
from anchorwatch.monitor.alerts.summaries import SummaryReader
from anchorwatch.monitor.attention import Activity, Attention, Marks, assess
from anchorwatch.monitor.attention.assessing import fruitless
from anchorwatch.monitor.attention.surveying import PlanProgress, latest_activity, plan_progress
from anchorwatch.monitor.export.live import LiveExport
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog, Store

_PAUSE_SECONDS = 1
# A host that exits in good order may be gone a moment before its plugin has recorded the end.
_DEATH_GRACE = 5_000
_SPACE_EVERY = 300_000
_logger = logging.getLogger(__name__)

Send = Callable[[Alert, AlertSettings], None]


def run(store: Store) -> None:
    lock = filelock.FileLock(monitor_lock_file(store), mode=0o600)
    while store.home.is_dir():
        try:
            lock.acquire(timeout=1)  # `ensure_monitor` holds it for a moment when it looks.
        except filelock.Timeout:
            return
        try:
            outbox = Outbox(store)
            outbox.take_over()
            monitor = Monitor(store, outbox.send)
            _watch(store, monitor)
        finally:
            lock.release()
        outbox.take_over()  # What a `run` left meanwhile.
        # A session that began just now saw the lock held, and is counting on this process.
        if not monitor.has_new_work():
            return


def _watch(store: Store, monitor: "Monitor") -> None:
    """Until no session is left to watch, and the collector has all that it is owed."""

    def needs_operator(summary: Summary) -> bool:
        settings = store.settings(summary.info.workspace if summary.info else "")
        return assess(summary, settings, now_ms(), looked_at=Marks(store).of(summary).at).needs_operator

    export, quiet_since = LiveExport(store, SummaryReader(store).read, needs_operator), None
    with export.running():
        while True:
            quiet_since = None if monitor.look(now_ms()) else quiet_since or time.monotonic()
            if quiet_since and export.has_sent_all(quiet_since):
                return
            time.sleep(_PAUSE_SECONDS)


class Monitor:
    def __init__(self, store: Store, send: Send) -> None:
        self._store, self._send = store, send
        self._memory = load_memory(store)
        self._saved = copy.deepcopy(self._memory)
        self._last_good: dict[str, Settings] = {}
        self._summaries = SummaryReader(store)
        self._read_up_to: dict[str, int] = {}
        self._plans: dict[str, tuple[int, PlanProgress]] = {}
        self._complaints: set[str] = set()
        self._space_checked: int | None = None
        self._due: list[tuple[Alert, AlertSettings]] = []

    def look(self, now: int) -> bool:
        """Send what is due. Returns whether there is anything left to watch."""
        summaries = self._summaries.read()
        latest = latest_activity(summaries)
        watching = False
        for summary in summaries:
            assert summary.info is not None
            if self._is_done_with(summary):
                continue
            try:
                watching |= self._look_at(summary, now, is_latest=summary.last_at == latest[summary.info.workspace])
            except Exception as error:  # One session's trouble must not silence the others.
                self._complain(f"session {summary.info.id!r}: {error!r}")
                watching |= is_live(summary)
        if watching:
            self._look_at_space(now)
        # Sent before it is remembered: a monitor that is killed in between repeats an alert, and never loses one.
        while self._due:
            self._send(*self._due.pop(0))
        if self._memory != self._saved:
            self._forget_purged()
            save_memory(self._store, self._memory)
            self._saved = copy.deepcopy(self._memory)
        return watching

    def has_new_work(self) -> bool:
        return any(map(is_live, self._summaries.read()))

    def _is_done_with(self, summary: Summary) -> bool:
        told = self._memory.sessions.get(summary.info.id) if summary.info else None
        return told is not None and told.over == _life(summary)

    def _look_at(self, summary: Summary, now: int, is_latest: bool) -> bool:
        info = summary.info
        assert info is not None
        settings = self._settings_for(info.workspace)
        told = self._memory.sessions.setdefault(info.id, Told())
        attention = self._assess(summary, settings, now, is_latest)
        if attention.activity is not Activity.CRASHED:
            told.found_dead = 0
        else:
            told.found_dead = told.found_dead or now
            if 0 <= now - told.found_dead < _DEATH_GRACE:
                return True
        incidents: list[Incident] = []
        has_records = self._read_up_to.get(info.id) != summary.rows
        if (has_records or not attention.live) and (log := self._store.find(info.id)):
            with contextlib.closing(log):
                if attention.activity is Activity.CRASHED:
                    _record_crash(log)
                summary = log.summary()  # A host that was killed may not have published its last record.
                attention = self._assess(summary, settings, now, is_latest)
                incidents += recorded_incidents(log, summary, told.incidents, settings.alerts)

        if summary.repeats < max(settings.alerts.loop_calls, 2) and not fruitless(summary, settings.alerts):
            told.incidents.pop("loop", None)
        if attention.activity is Activity.WORKING:
            told.incidents.pop("stopped-early", None)
        if incident := activity_incident(summary, attention, settings.alerts, now):
            incidents.append(incident)
        if not attention.live and now - summary.last_at > STALE_AFTER and info.id not in self._read_up_to:
            incidents.clear()
        held = [each for each in incidents if not self._tell(told, each, each.alert(info, now), settings.alerts)]
        self._read_up_to[info.id] = -1 if held else summary.rows
        told.over = "" if attention.live or held else _life(summary)
        return not told.over

    def _assess(self, summary: Summary, settings: Settings, now: int, is_latest: bool) -> Attention:
        info, owed = summary.info, 0
        has_stopped = summary.phase == "idle" and now - summary.last_at >= settings.alerts.idle_after * 1000
        if info and is_latest and (has_stopped or summary.phase == "ended"):
            # A session may sit idle for days, and the plan's progress is read from every ledger of the workspace.
            if self._plans.get(info.id, (-1,))[0] != summary.rows:
                self._plans[info.id] = summary.rows, plan_progress(self._store, info.workspace)
            owed = self._plans[info.id][1].owed_by(summary, is_latest=is_latest)
        return assess(summary, settings, now, open_items=owed)

    def _tell(self, told: Told, incident: Incident, alert: Alert, limits: AlertSettings) -> bool:
        """False when the rate limit holds it back. It is then found again, for as long as it stands."""
        if told.incidents.get(incident.kind) == incident.identity:
            return True
        if limits.wants(incident.kind) or incident.kind == "summary":
            if not told.may_send(incident.kind, alert.at, limits.max_per_hour):
                return False
            told.count_sent(incident.kind, alert.at)
            self._due.append((alert, limits))
        told.incidents[incident.kind] = incident.identity
        return True

    def _look_at_space(self, now: int) -> None:
        if self._space_checked is not None and 0 <= now - self._space_checked < _SPACE_EVERY:
            return
        self._space_checked = now
        told = self._memory.store = self._memory.store or Told()
        settings = self._settings_for("")
        try:
            problem = space_problem(self._store, already_told="store" in told.incidents)
        except Exception as error:  # It must not silence the sessions.
            self._complain(f"the store cannot be measured: {error!r}")
            return
        if problem:
            alert = Alert("store", "anchorwatch: the store is nearly full", problem, now)
            self._tell(told, Incident("store", "full", "", problem), alert, settings.alerts)
        else:
            told.incidents.clear()

    def _forget_purged(self) -> None:
        folder, sessions = self._store.sessions_dir, self._memory.sessions
        self._memory.sessions = {name: told for name, told in sessions.items() if (folder / folder_name(name)).exists()}

    def _settings_for(self, workspace: str) -> Settings:
        """A slip in config.toml does not turn the alerts off: the last good settings stand, if there were any."""
        settings = self._store.settings(workspace)
        if self._store.config.mistakes():
            self._complain(f"{self._store.config.path} has a mistake; run `anchorwatch doctor`")
        else:
            self._last_good[workspace] = settings
        return self._last_good.get(workspace, settings)

    def _complain(self, text: str) -> None:
        if text not in self._complaints:
            self._complaints.add(text)
            _logger.warning("%s", text)


def _life(summary: Summary) -> str:
    """Differs once a session that was over has run again."""
    owner = summary.info.owner if summary.info else None
    return f"{owner.pid if owner else 0}:{summary.phase_since}:{summary.anchors}"


def _record_crash(log: SessionLog) -> None:
    with contextlib.suppress(OSError), log.lock():  # A full disk may be why it died; the alert must still go.
        summary = log.summary()
        latest = log.timeline.events(EventKind.STARTED, EventKind.CRASHED, EventKind.ADOPTED, last=1)
        recorded = latest and latest[0].kind != EventKind.STARTED and not AdoptionData.of(latest[0]).continues
        if summary.phase != "ended" and not is_live(summary) and not recorded:
            log.record(EventKind.CRASHED, "The host died without closing the session")
