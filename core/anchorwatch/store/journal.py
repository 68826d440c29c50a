"""A session's journal, which lets one sync make a step of an anchor durable.

A step's files and small contents go into one synced line. They are then written in their own places, unsynced. `flush`
syncs them later and drops the journal; until then, `repair` can put back whatever a power cut has taken.
"""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Record
from anchorwatch.store import codec, durable
from anchorwatch.store.contents import Contents
from anchorwatch.store.locks import Guard

_PREFIX, _SUFFIX = "journal", ".jsonl"
_FLUSH_AFTER_SECONDS, _FLUSH_AFTER_BYTES = 30, 512 * 1024
_CONTENT_BYTES_IN_A_STEP = 128 * 1024
_SECTOR = 512


class Step(Record, frozen=True):
    folder: str
    files: dict[str, str]
    contents: dict[str, bytes] = {}
    """As they are stored: compressed."""


class Journal:
    def __init__(self, session_folder: Path, anchors: Path, contents: Contents, guard: Guard) -> None:
        """`guard` is the session's lock."""
        self._folder, self._anchors, self._contents, self._guard = session_folder, anchors, contents, guard
        self._path = session_folder / f"{_PREFIX}{_SUFFIX}"
        self._flush_by: Deadline | None = None
        """None until this process has added to the present file."""

    @contextlib.contextmanager
    def adding(self, folder: str, files: dict[str, bytes], digests: Iterable[str]) -> Iterator[None]:
        """Make the step durable, for the caller to write its files. If that fails, the step is taken back.

        The caller holds the guard.
        """
        if self._flush_by is None and durable.size_of(self._path):  # Its writer may have died halfway through a step.
            self.flush()
        texts = {name: content.decode() for name, content in files.items()}
        line, size = codec.encode(Step(folder, texts, self._small_contents(digests))), durable.size_of(self._path)
        try:
            durable.append_line(self._path, line, is_listed=True)
            self._flush_by = self._flush_by or Deadline(_FLUSH_AFTER_SECONDS)
            yield
        except OSError:
            with contextlib.suppress(OSError):
                os.truncate(self._path, size)
            raise

    @property
    def is_due(self) -> bool:
        return self._flush_by is not None and (
            self._flush_by.passed or durable.size_of(self._path) > _FLUSH_AFTER_BYTES
        )

    def flush(self) -> None:
        """The guard is held only to set the file aside, so the session goes on meanwhile."""
        if not self._files():
            return
        with self._guard():
            self._flush_by = None
            with contextlib.suppress(FileNotFoundError):
                os.replace(self._path, self._folder / f"{_PREFIX}-{time.time_ns()}{_SUFFIX}")
            files = self._files()
        steps = _read(files)
        self._contents.secure(digest for step in steps for digest in step.contents)
        written = [self._anchors / step.folder / name for step in steps for name in step.files]
        # One that is gone has been packed, and a pack is synced.
        durable.sync_paths([*written, *{path.parent for path in written}, self._anchors])
        for path in files:
            path.unlink(missing_ok=True)
        durable.sync_path(self._folder)

    def forget(self) -> None:
        """Its folder has been deleted."""
        self._flush_by = None

    def repair(self) -> bool:
        """Put back what a power cut has taken. Returns whether it had taken anything."""
        if not any(self._is_harmed(step) for step in _read(self._files())):
            return False
        with self._guard():  # Without it, a step may only have been on its way.
            harmed = [step for step in _read(self._files()) if self._is_harmed(step)]
            for step in harmed:
                self._put_back(step)
        return bool(harmed)

    def _small_contents(self, digests: Iterable[str]) -> dict[str, bytes]:
        """As many as fit in a step. The others are synced where they lie."""
        small, others, room = {}, [], _CONTENT_BYTES_IN_A_STEP
        for digest in set(digests):
            if stored := self._contents.stored_bytes(digest, at_most=room):
                small[digest], room = stored, room - len(stored)
            else:
                others.append(digest)
        self._contents.secure(others)
        return small

    def _is_harmed(self, step: Step) -> bool:
        return bool(self._lost_files(step) or self._lost_contents(step))

    def _lost_files(self, step: Step) -> dict[str, bytes]:
        files = {name: text.encode() for name, text in step.files.items()}
        return {name: whole for name, whole in files.items() if _was_cut(self._anchors / step.folder / name, whole)}

    def _lost_contents(self, step: Step) -> dict[Path, bytes]:
        paths = {self._contents.path(digest): whole for digest, whole in step.contents.items()}
        return {path: whole for path, whole in paths.items() if path and _was_cut(path, whole)}

    def _put_back(self, step: Step) -> None:
        for path, whole in self._lost_contents(step).items():
            durable.make_folder(path.parent)
            durable.write_file(path, whole, sync=False)
        durable.make_folder(folder := self._anchors / step.folder)
        durable.add_files(str(folder), self._lost_files(step))

    def _files(self) -> list[Path]:
        """Oldest first."""
        return sorted(self._folder.glob(f"{_PREFIX}*{_SUFFIX}"))


def _read(files: Iterable[Path]) -> list[Step]:
    """A torn line was never acknowledged. A damaged one must not lead a repair out of the anchors' folder."""
    steps = (step for path in files for _, step in codec.read_lines(path, Step) if isinstance(step, Step))
    return [step for step in steps if all(map(_is_plain_name, (step.folder, *step.files)))]


def _is_plain_name(name: str) -> bool:
    return name == os.path.basename(name) and name.isprintable() and name[:1] not in ("", ".")


def _was_cut(path: Path, whole: bytes) -> bool:
    """Whether the file is as a power cut leaves one: gone, or lacking whole sectors. Other damage is reported."""
    try:
        found = path.read_bytes()
    except FileNotFoundError:
        return True
    sectors = [(found[at : at + _SECTOR], whole[at : at + _SECTOR]) for at in range(0, len(whole), _SECTOR)]
    return found != whole and all(have == want or not have.strip(b"\0") for have, want in sectors)
