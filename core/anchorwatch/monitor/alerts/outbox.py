"""Alerts that are owed. Each stays on disk until every channel has taken it, so no kill or short outage loses one."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.monitor.alerts.channels import Alert, deliver
from anchorwatch.monitor.alerts.launching import alerts_dir, ensure_monitor
from anchorwatch.monitor.alerts.memory import Delivery, save_delivery
from anchorwatch.store import codec, durable
from anchorwatch.store.locks import Busy, Lock
from anchorwatch.store.sessions import Store

PAUSES = (0, 5, 30, 120, 600, 3000)
STALE_AFTER = 86_400_000
"""A monitor that starts on an old store has no business waking anyone over last week."""


class _Owed(Struct):
    alert: Alert
    taken_by: list[str] = []


class Outbox:
    def __init__(self, store: Store, pauses: Sequence[float] = PAUSES) -> None:
        self._store, self._pauses = store, pauses
        self._folder = alerts_dir(store) / "owed"
        self._unsaved: set[Path] = set()

    def send(self, alert: Alert, settings: AlertSettings) -> None:
        """In the background."""
        self._start(*self._owe(alert), settings)

    def send_now(self, alert: Alert, settings: AlertSettings) -> None:
        """For a command that is about to end. It tries once, and leaves any further tries to a monitor."""
        file, owed = self._owe(alert)
        with contextlib.suppress(Busy), _alone_with(file):
            if self._attempt(file, owed, settings):
                _forget(file)
                return
        ensure_monitor(self._store)

    def take_over(self) -> None:
        """Send what an earlier monitor left."""
        for file in self._folder.glob("*.json"):
            with contextlib.suppress(OSError, codec.Damaged, NewerFormat):
                owed = codec.decode(file.read_bytes(), _Owed)
                if now_ms() - owed.alert.at > STALE_AFTER:
                    _forget(file)
                else:
                    self._start(file, owed, self._store.settings(owed.alert.workspace).alerts)

    def _owe(self, alert: Alert) -> tuple[Path, _Owed]:
        file, owed = self._folder / f"{uuid.uuid4().hex}.json", _Owed(alert)
        self._save(file, owed)
        return file, owed

    def _start(self, file: Path, owed: _Owed, settings: AlertSettings) -> None:
        # Not a daemon thread: the process stays for its last alerts.
        threading.Thread(target=self._see_through, args=(file, owed, settings)).start()

    def _see_through(self, file: Path, owed: _Owed, settings: AlertSettings) -> None:
        with contextlib.suppress(Busy), _alone_with(file):
            for pause in self._pauses if file.exists() or file in self._unsaved else ():
                time.sleep(pause)
                if not self._store.home.is_dir() or self._attempt(file, owed, settings):
                    break
            _forget(file)

    def _attempt(self, file: Path, owed: _Owed, settings: AlertSettings) -> bool:
        outcomes = deliver(owed.alert, settings, leaving_out=owed.taken_by)
        owed.taken_by += [name for name, problem in outcomes.items() if not problem]
        if has_failed := any(outcomes.values()):
            self._save(file, owed)
        save_delivery(self._store, Delivery(owed.alert, dict.fromkeys(owed.taken_by, "") | outcomes))
        return not has_failed

    def _save(self, file: Path, owed: _Owed) -> None:
        try:
            durable.make_folder(self._folder)
            durable.write_file(file, codec.encode(owed))
        except OSError:  # A full disk is itself an incident, and must still be told.
            self._unsaved.add(file)


@contextlib.contextmanager
def _alone_with(file: Path) -> Iterator[None]:
    """Raises Busy while someone else is sending it."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(Lock(file.with_suffix(".lock")).held(timeout=0))
        yield


def _forget(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink(missing_ok=True)
        file.with_suffix(".lock").unlink(missing_ok=True)
