"""`notes.jsonl`: small facts that no anchor records, such as which files the agent has read.

They outlast a restart of our server. They are not synced: without one, the worst case is one needless alarm.
"""

import contextlib
import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from anchorwatch.model.records import Record
from anchorwatch.store import codec
from anchorwatch.store.sessions import SessionLog

_FILE = "notes.jsonl"


class Topic(StrEnum):
    SEEN = "seen"
    """The parts of a file that the agent has read: for each, the content's hash and the lines."""
    MADE = "made"
    """A file that the session made, and whose making is on no record: an ignored one, say."""
    COMMIT = "commit"
    """Or a tag, that the session made."""
    STASH = "stash"
    """An entry that the session pushed, with the subagent that did."""
    FAILED_POP = "failed-pop"
    """An entry that the session tried to take back, and that stayed."""


class _Note(Record, frozen=True):
    topic: Topic
    values: dict[str, str | None]


class Notes:
    def __init__(self, log: SessionLog, earlier: list[SessionLog]) -> None:
        self._path = log.dir / _FILE
        self._values: dict[Topic, dict[str, str | None]] = {topic: {} for topic in Topic}
        for each in (*earlier, log):
            self._load(each.dir / _FILE)

    def get(self, topic: Topic, key: str) -> str | None:
        return self._values[topic].get(key)

    def put(self, topic: Topic, values: Mapping[str, str | None]) -> None:
        """None takes a note back."""
        if news := {key: value for key, value in values.items() if self.get(topic, key) != value}:
            self._values[topic] |= news
            with contextlib.suppress(OSError), open(self._path, "ab", opener=_owner_only) as stream:
                stream.write(codec.encode(_Note(topic, news)) + b"\n")

    def _load(self, path: Path) -> None:
        with contextlib.suppress(OSError):
            for _, note in codec.read_lines(path, _Note):
                if isinstance(note, _Note):
                    self._values[note.topic] |= note.values


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
