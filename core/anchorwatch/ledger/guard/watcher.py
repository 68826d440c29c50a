"""The guard's watcher. Nothing else can name a file that was made and removed again."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import watchfiles

from anchorwatch.model.clock import Deadline
from anchorwatch.model.text import one_line, printable
from anchorwatch.workspace.paths import record_path

_DRAIN_SECONDS = 10


class AuditWatcher:
    """Events pile up in the watcher's own thread from construction until `paths` is called."""

    def __init__(self, workspace: str, folders: Iterable[str]) -> None:
        self.problem = ""
        self._workspace = workspace
        self._own = tempfile.TemporaryDirectory(prefix="anchorwatch-guard-")
        self._sentinel = os.path.join(os.path.realpath(self._own.name), "drained")
        self._seen: set[str] = set()
        # inotify takes one watch for each folder either way, and recursing would follow links and enter .git.
        recursive = sys.platform != "linux"
        watched = [""] if recursive else [folder for folder in folders if printable(folder) == folder]
        self._events = watchfiles.watch(
            os.path.dirname(self._sentinel),
            *(os.path.join(workspace, folder).rstrip("/") for folder in watched),
            watch_filter=None,
            step=1,
            debounce=20,
            rust_timeout=1,
            yield_on_timeout=True,
            recursive=recursive,
            force_polling=False,
            ignore_permission_denied=True,
        )
        with _on_one_processor():
            self._collect()

    def paths(self) -> set[str]:
        """Every path that an event named, once the sentinel shows that the queue has drained."""
        give_up = Deadline(_DRAIN_SECONDS)
        while self._sentinel not in self._seen and not self.problem:
            Path(self._sentinel).touch()  # Each time, since watchfiles can drop an event as it hands a batch over.
            self._collect()
            if give_up.passed:
                self.problem = "its events did not all arrive"
        inside = (path for path in self._seen if path.startswith(os.path.join(self._workspace, "")))
        return {record_path(self._workspace, path) for path in inside if path != self._sentinel}

    def close(self) -> None:
        self._events.close()
        self._own.cleanup()

    def _collect(self) -> None:
        try:
            self._seen.update(path for _, path in next(self._events))
        except (OSError, RuntimeError, ValueError) as error:
            self.problem = one_line(str(error))


@contextlib.contextmanager
def _on_one_processor() -> Iterator[None]:
    """Each watch is a round trip to the watcher's thread, and waking another processor is most of what that costs."""
    with contextlib.ExitStack() as stack:
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                allowed = os.sched_getaffinity(0)  # Of this thread alone, and of those that it starts.
                os.sched_setaffinity(0, {max(allowed)})
                stack.callback(os.sched_setaffinity, 0, allowed)
        yield
