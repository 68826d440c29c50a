"""The anchors/ folder: one folder for each anchor, the verdict written last. Or a pack of those folders."""

import contextlib
import errno
import functools
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.inputs import LARGEST_RECORD, read_input
from anchorwatch.model.records import Anchor, Intent, Post, Pre, Verdict
from anchorwatch.store import codec, durable
from anchorwatch.store.anchor_pack import AnchorPack, Files
from anchorwatch.store.names import slug

_FOLDER = re.compile(r"(\d{1,12})-", re.ASCII)
T = TypeVar("T")


class AnchorTree:
    def __init__(self, path: Path) -> None:
        self.path, self.pack = path, AnchorPack(path.parent / f"{path.name}.pack")

    def stamp(self) -> str:
        """Differs once an anchor was added or removed, without listing the folder."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return self.pack.stamp()
        return f"{status.st_mtime_ns}:{status.st_nlink}:{status.st_size}{self.pack.stamp()}"

    def folders(self) -> list[tuple[int, str]]:
        """Numbers and folder names, in numeric order."""
        # In this order, since packing writes the pack before it takes a folder away.
        names = {*self._unpacked(), *self.pack.names()}
        return sorted((int(match[1]), name) for name in names if (match := _FOLDER.match(name)))

    def has_folders(self) -> bool:
        return bool(self._unpacked())

    def pack_folders(self) -> None:
        """The caller holds the session's lock. A folder counts before the pack, so every step leaves all readable."""
        names = sorted(self._unpacked(), key=lambda name: int(name.partition("-")[0]))
        if names:
            self.pack.add(names, lambda name: {file.name: file.read_bytes() for file in (self.path / name).iterdir()})
        packed = self.path.with_name(f"{durable.TEMPORARY_PREFIX}packed")
        shutil.rmtree(packed, ignore_errors=True)
        packed.mkdir(mode=0o700)
        for name in names:
            os.replace(self.path / name, packed / name)
        durable.sync_path(packed)  # Or a power cut could bring a folder back without its files.
        shutil.rmtree(packed)
        with contextlib.suppress(OSError):  # A folder that was long keeps its size, even once it is empty.
            self.path.rmdir()

    def unpack_folders(self) -> list[str]:
        """Returns the folders that are damaged. If there are any, the pack stays."""
        durable.make_folder(self.path)
        damaged = []
        for name in set(self.pack.names()).difference(self._unpacked()):
            try:
                durable.write_folder(self.path / name, self.pack.files(name) or {})
            except codec.Damaged:
                damaged.append(name)
        if not damaged:
            self.pack.path.unlink(missing_ok=True)
        return sorted(damaged)

    def begin(self, name: str, files: Files) -> None:
        """Unsynced, like `finish`: the journal makes both durable."""
        durable.make_folder(self.path)
        durable.write_folder(os.path.join(self.path, name), files, sync=False)

    def finish(self, name: str, files: Files) -> None:
        durable.add_files(os.path.join(self.path, name), files)

    def has_verdict(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.path, name, "verdict"))

    def read(self, number: int, name: str) -> Anchor:
        folder = os.path.join(self.path, name)

        def from_folder(file: str) -> bytes:
            return read_input(os.path.join(folder, file), LARGEST_RECORD)

        anchor = _decode(number, name, from_folder) if os.path.isdir(folder) else None
        if anchor and (not anchor.damage or os.path.isdir(folder)):  # Or it was packed while it was being read.
            return anchor
        try:
            files = self.pack.files(name)
        except (codec.Damaged, OSError) as error:
            return Anchor(number, name, None, None, None, Verdict.UNCHECKED, f"{self.pack.path.name}: {error}")
        return _decode(number, name, from_folder if files is None else functools.partial(_from_pack, files))

    def _unpacked(self) -> list[str]:
        try:
            return list(filter(_FOLDER.match, os.listdir(self.path)))
        except (FileNotFoundError, NotADirectoryError):
            return []


def folder_for(number: int, intent: Intent) -> str:
    return f"{number:05}-{slug(intent.tool)}#{number}"


def opening_files(intent: Intent, pre: Pre) -> Files:
    return {"intent.json": codec.encode(intent), "pre.json": codec.encode(pre)}


def closing_files(post: Post, verdict: Verdict) -> Files:
    return {"post.json": codec.encode(post), "verdict": verdict.encode()}


def _from_pack(files: Files, file: str) -> bytes:
    if file not in files:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return files[file]


def _decode(number: int, name: str, read_file: Callable[[str], bytes]) -> Anchor:
    damage: list[str] = []

    def content(file: str, required: bool) -> bytes | None:
        try:
            return read_file(file)
        except OSError as error:
            if required or not isinstance(error, FileNotFoundError):
                damage.append(f"{file}: {error.strerror}")
            return None

    def record(file: str, kind: type[T]) -> T | None:
        found = content(file, True)
        try:
            return None if found is None else codec.decode(found, kind)
        except (codec.Damaged, NewerFormat) as error:
            damage.append(f"{file}: {error}")
            return None

    word = content("verdict", False)
    intent, pre = record("intent.json", Intent), record("pre.json", Pre)
    # A post without its verdict was never acknowledged.
    post = None if word is None else record("post.json", Post)
    verdict = None if word is None else Verdict.__members__.get(word.decode("utf-8-sig", "replace").strip())
    if word is not None and verdict is None:
        damage.append("verdict: not OK, DIVERGED or UNCHECKED")
    if word is not None and damage and verdict is not Verdict.DIVERGED:
        verdict = Verdict.UNCHECKED  # Never green without its evidence.
    note = (content("note", False) or b"").decode("utf-8-sig", "replace").strip()
    return Anchor(number, name, intent, pre, post, verdict, "; ".join(damage), note)
