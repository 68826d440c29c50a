"""Reading the published summaries again and again, at one stat for each session that has not changed."""

import contextlib
import os

from anchorwatch.model.errors import StoreError
from anchorwatch.model.summary import Summary
from anchorwatch.store.sessions import SessionLog, Store


class SummaryReader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, tuple[tuple[int, ...], Summary]] = {}

    def read(self) -> list[Summary]:
        """Nothing that was imported is worth an alert, or is sent to a collector unasked."""
        earlier, self._known = self._known, {}
        with contextlib.suppress(FileNotFoundError):
            for name in sorted(os.listdir(self._store.sessions_dir)):
                stamp = self._stamp(name)
                if stamp and name in earlier and earlier[name][0] == stamp:
                    self._known[name] = earlier[name]
                elif (summary := self._store.published(name) or self._publish(name)) and summary.info:
                    self._known[name] = stamp, summary
        return [each for _, each in self._known.values() if each.info and not each.info.is_imported]

    def _stamp(self, name: str) -> tuple[int, ...]:
        try:
            status = os.stat(os.path.join(self._store.summary_dir, name))
        except OSError:
            return ()
        return status.st_mtime_ns, status.st_ino, status.st_size

    def _publish(self, name: str) -> Summary | None:
        with (
            contextlib.suppress(StoreError, OSError),
            contextlib.closing(SessionLog(self._store, self._store.sessions_dir / name)) as log,
        ):
            return log.publish()
        return None
