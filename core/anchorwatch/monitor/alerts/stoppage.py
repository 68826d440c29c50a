"""The alert that recording has stopped. The monitor cannot send it, since the monitor lives in the store."""

import contextlib
import sys

from anchorwatch.model.clock import now_ms
from anchorwatch.monitor.alerts.channels import Alert, deliver
from anchorwatch.store.sessions import Store
from anchorwatch.store.spare import TOLD, spare_folder


def report_stoppage(store: Store, problem: str) -> None:
    """Once for each stoppage. An empty problem says that it is over."""
    marker = (folder := spare_folder(store.home, make=bool(problem))) and folder / TOLD
    with contextlib.suppress(OSError):
        if marker and not problem:
            marker.unlink()
        elif marker:
            marker.touch(0o600, exist_ok=False)
        settings = store.settings().alerts
        if problem and settings.wants("store"):
            message = f"{problem}. Agents go on, and nothing that they do is checked."
            deliver(Alert("store", "anchorwatch: recording has stopped", message, now_ms()), settings)


if __name__ == "__main__":
    report_stoppage(Store(), sys.argv[1])
