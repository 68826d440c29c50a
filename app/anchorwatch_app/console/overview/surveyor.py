"""Keeping the list of sessions current, at next to no cost while nothing happens."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import NamedTuple

from textual.app import App

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.alerts.space import space_problem
from anchorwatch.monitor.attention import Entry, survey
from anchorwatch.monitor.attention.surveying import Plans
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.processes import is_alive
from anchorwatch_app.console.keys import settings_warning
from anchorwatch_app.console.overview.alarms import Alarms
from anchorwatch_app.console.widgets.loader import Loader

# A survey reads every session, so the pauses between surveys grow with what the last one cost.
_BUSY_SHARE, _IDLE_SHARE = 0.1, 0.001
_SPACE_EVERY_SECONDS = 300
_OPENED_BEFORE_FIRST_PAINT = 10
_HEAD_START_SECONDS = 0.2


class Survey(NamedTuple):
    entries: Sequence[Entry] = ()
    problems: Sequence[str] = ()
    partial: bool = False
    """The plans of older workspaces have yet to be read, so more sessions may turn out to need the operator."""


class Surveyor:
    """`changed` is given each survey that differs from the last, and `alarmed` whatever has newly gone wrong."""

    def __init__(
        self,
        app: App[None],
        store: Store,
        changed: Callable[[Survey], object],
        alarmed: Callable[[list[Alert]], object],
    ) -> None:
        self._app, self._store, self._changed, self._alarmed = app, store, changed, alarmed
        self._alarms, self._alarm_loader = Alarms(store), Loader(app, lambda _: None)  # The survey reports it too.
        self._space_problem, self._space_due = "", 0.0
        self.latest: Survey | None = None
        self._loader, self._owners = Loader(app), Loader(app)
        self._plans = Plans(store)
        self._cost = self._surveyed_at = 0.0
        self._is_due = False

    def survey_first(self) -> None:
        """Read the sessions before drawing starts: beside a thread that draws, each file costs a wait for the GIL."""
        pool = futures.ThreadPoolExecutor(1)
        reading = pool.submit(self._read)
        pool.shutdown(wait=False)
        futures.wait([reading], _HEAD_START_SECONDS)
        self._loader.request(reading.result, self._arrived)

    def survey_now(self) -> None:
        self._is_due = False
        self._loader.request(self._read, self._arrived)

    def survey_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            soonest = 0.1 if self.latest else 0.5  # The first paint comes first.
            self._app.set_timer(max(soonest, self._cost / _BUSY_SHARE), self.survey_now)

    def tick(self) -> None:
        """Look for crashed and stalled sessions, which write nothing that a watch could see."""
        if time.monotonic() - self._surveyed_at > min(60, max(5, self._cost / _IDLE_SHARE)):
            self.survey_soon()
        elif self.latest and (owners := {each.info.owner for each in self.latest.entries if each.attention.live}):
            self._owners.request(lambda: all(map(is_alive, owners)), lambda alive: None if alive else self.survey_now())

    def _read(self) -> Survey:
        problems = [warning] if (warning := settings_warning(self._store)) else []
        began = time.thread_time()
        self._plans.allowance = math.inf if self.latest else _OPENED_BEFORE_FIRST_PAINT
        try:
            return Survey(survey(self._store, now_ms(), problems, self._plans), problems, self._plans.is_partial)
        except (AnchorwatchError, OSError) as error:
            return Survey(self.latest.entries if self.latest else (), [str(error)])
        finally:
            self._cost, self._surveyed_at = time.thread_time() - began, time.monotonic()

    def _arrived(self, found: Survey) -> None:
        earlier, self.latest = self.latest, found
        if found != earlier:
            self._changed(found)
        if found.partial:  # Old trouble that only the plans show must not ring as new.
            self.survey_soon()
            return
        self._alarm_loader.request(lambda: self._alarms.raised_by(found.entries) + self._space_alerts(), self._alarmed)

    def _space_alerts(self) -> list[Alert]:
        if time.monotonic() < self._space_due or not self._store.home.is_dir():
            return []
        self._space_due, was_told = time.monotonic() + _SPACE_EVERY_SECONDS, bool(self._space_problem)
        self._space_problem = space_problem(self._store, already_told=was_told)
        is_due = self._space_problem and not was_told and "store" in self._store.settings().alerts.on
        return [Alert("store", "the store is nearly full", self._space_problem, now_ms())] if is_due else []
