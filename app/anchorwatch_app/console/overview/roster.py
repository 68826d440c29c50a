"""Keeping the list of sessions current, at next to no cost while nothing happens."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.app import App

from anchorwatch.attention import Activity, survey
from anchorwatch.attention.surveying import Entry
from anchorwatch.clock import now_ms
from anchorwatch.errors import AnchorwatchError
from anchorwatch.processes import is_alive
from anchorwatch.store.home import Store
from anchorwatch.text import plural
from anchorwatch_app.console.widgets.loader import Loader

# A survey reads every session, so the pauses between surveys grow with what the last one cost.
_BUSY_SHARE, _IDLE_SHARE = 0.1, 0.002
_INCIDENTS = (Activity.WAITING, Activity.STALLED, Activity.LOOPING, Activity.CRASHED, Activity.STOPPED_EARLY)


class Survey(NamedTuple):
    entries: Sequence[Entry] = ()
    problems: Sequence[str] = ()


class Roster:
    """`changed` is given each new survey, and the one before it."""

    def __init__(self, app: App[None], store: Store, changed: Callable[[Survey, Survey | None], object]) -> None:
        self._app, self._store, self._changed = app, store, changed
        self.latest: Survey | None = None
        self._loader, self._owners = Loader(app), Loader(app)
        self._cost = self._surveyed_at = 0.0
        self._is_due = False

    def survey_now(self) -> None:
        self._is_due = False
        self._loader.request(self._read, self._arrived)

    def survey_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._app.set_timer(max(0.1, self._cost / _BUSY_SHARE), self.survey_now)

    def tick(self) -> None:
        """Neither a death nor a stall writes anything, so no watch can tell of them."""
        if time.monotonic() - self._surveyed_at > max(5, self._cost / _IDLE_SHARE):
            self.survey_soon()
        elif self.latest and (owners := {each.info.owner for each in self.latest.entries if each.attention.live}):
            self._owners.request(lambda: all(map(is_alive, owners)), lambda alive: alive or self.survey_now())

    def _read(self) -> Survey:
        problems: list[str] = []
        began = time.thread_time()
        try:
            return Survey(survey(self._store, now_ms(), problems), problems)
        except (AnchorwatchError, OSError) as error:
            return Survey(self.latest.entries if self.latest else (), [str(error)])
        finally:
            self._cost, self._surveyed_at = time.thread_time() - began, time.monotonic()

    def _arrived(self, found: Survey) -> None:
        earlier, self.latest = self.latest, found
        if found != earlier:
            self._changed(found, earlier)


def incidents(now: Survey, earlier: Survey) -> list[tuple[str, str]]:
    """What has newly gone wrong, by session id."""
    before = {each.info.id: each for each in earlier.entries}
    found = []
    for each in now.entries:
        old, activity = before.get(each.info.id), each.attention.activity
        if (more := each.summary.diverged - (old.summary.diverged if old else 0)) > 0:
            found.append((each.info.id, plural(more, "new divergence")))
        if activity in _INCIDENTS and (old is None or old.attention.activity is not activity):
            found.append((each.info.id, f"{activity}: {each.attention.detail}"))
    return found
