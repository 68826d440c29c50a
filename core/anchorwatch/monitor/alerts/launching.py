"""Starting the store's one monitor, apart from whoever asked for it."""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

from anchorwatch.store import durable
from anchorwatch.store.sessions import Store

# The go-between exits at once. That leaves the monitor outside the host's process tree, whose death it must outlive.
_GO_BETWEEN = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"


def alerts_dir(store: Store) -> Path:
    return store.home / "alerts"


def monitor_lock_file(store: Store) -> Path:
    return alerts_dir(store) / "monitor.lock"


def is_monitor_allowed() -> bool:
    return os.environ.get("ANCHORWATCH_MONITOR") != "0"


def is_monitor_running(store: Store) -> bool:
    try:
        with monitor_lock_file(store).open("r+b") as lock:
            if sys.platform == "win32":
                from filelock import lock_descriptor, unlock_descriptor

                if not lock_descriptor(lock.fileno(), blocking=False):
                    return True
                unlock_descriptor(lock.fileno())
            else:
                import fcntl  # As filelock does, which would add an eighth to the time of `status`.

                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def ensure_monitor(store: Store) -> None:
    """Call this once the session is published. It never waits and never raises; `doctor` reports a missing monitor."""
    with contextlib.suppress(OSError):
        if not is_monitor_allowed() or is_monitor_running(store):
            return
        durable.make_folder(alerts_dir(store))
        monitor = [sys.executable, "-P", "-m", "anchorwatch.monitor.alerts", str(store.home), str(store.config.path)]
        errors = alerts_dir(store) / "monitor.log"
        errors.touch(0o600)
        with errors.open("ab") as stream:
            go_between = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _GO_BETWEEN, *monitor],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stream,
                cwd=store.home,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        threading.Thread(target=go_between.wait, daemon=True).start()
