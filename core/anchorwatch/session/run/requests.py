"""What the operator asks of a night from outside. Each request is a file, which the run finds."""

import contextlib

from anchorwatch.store import durable
from anchorwatch.store.locks import Lock
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.processes import is_driving


class Requests:
    def __init__(self, store: Store, night: str) -> None:
        self._folder = store.run_dir(night)
        self.lock = Lock(self._folder / "requests.lock", "the run")
        """A run holds it from its last look until it has ended, so that no answer falls between the two."""

    def ask_to_stop(self) -> None:
        durable.write_file(self._folder / "stop", b"")

    def take_stop(self) -> bool:
        return self._take("stop") is not None

    def ask_for_jobs(self, count: int) -> None:
        durable.write_file(self._folder / "jobs", b"%d" % count)

    def take_jobs(self) -> int | None:
        return int(asked) if (asked := self._take("jobs")) else None

    def give_answer(self, item: str, text: str) -> None:
        durable.write_file(self._folder / _answer_file(item), text.encode(errors="replace"))

    def answer_to(self, item: str) -> str:
        with contextlib.suppress(FileNotFoundError):
            return (self._folder / _answer_file(item)).read_text(encoding="utf-8")
        return ""

    def forget_answer(self, item: str) -> None:
        self._take(_answer_file(item))

    def _take(self, name: str) -> bytes | None:
        with contextlib.suppress(FileNotFoundError):
            content = (self._folder / name).read_bytes()
            (self._folder / name).unlink()
            return content
        return None


def request_stop(log: SessionLog) -> bool:
    """Ask the run that drives this session to stop. False if there is none."""
    if (state := log.summary().night) is None or not is_driving(state):
        return False
    Requests(log.store, state.id).ask_to_stop()
    return True


def _answer_file(item: str) -> str:
    return f"answer-{folder_name(item)}"
