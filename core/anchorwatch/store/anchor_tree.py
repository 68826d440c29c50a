"""The anchors/ folder: one folder for each anchor, the verdict written last."""

import os
import re
from pathlib import Path
from typing import TypeVar

from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.records import Anchor, Intent, Post, Pre, Verdict
from anchorwatch.store import codec, durable
from anchorwatch.store.names import slug

_FOLDER = re.compile(r"(\d{1,12})-", re.ASCII)
T = TypeVar("T")


class AnchorTree:
    def __init__(self, path: Path) -> None:
        self.path = path

    def stamp(self) -> str:
        """Differs once an anchor was added or removed, without listing the folder."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_mtime_ns}:{status.st_nlink}:{status.st_size}"

    def folders(self) -> list[tuple[int, str]]:
        """Numbers and folder names, in numeric order."""
        names = os.listdir(self.path) if self.path.is_dir() else []
        return sorted((int(match[1]), name) for name in names if (match := _FOLDER.match(name)))

    def begin(self, number: int, intent: Intent, pre: Pre) -> Anchor:
        name = f"{number:05}-{slug(intent.tool)}#{number}"
        durable.write_folder(self.path / name, {"intent.json": codec.encode(intent), "pre.json": codec.encode(pre)})
        return Anchor(number, name, intent, pre)

    def finish(self, anchor: Anchor, post: Post, verdict: Verdict) -> Anchor:
        folder = self.path / anchor.folder
        durable.write_file(folder / "post.json", codec.encode(post))
        durable.write_file(folder / "verdict", verdict.encode())
        return Anchor(anchor.number, anchor.folder, anchor.intent, anchor.pre, post, verdict, anchor.damage)

    def read(self, number: int, name: str) -> Anchor:
        folder = os.path.join(self.path, name)
        damage: list[str] = []

        def content(file: str, required: bool) -> bytes | None:
            try:
                with open(os.path.join(folder, file), "rb") as stream:
                    return stream.read()
            except OSError as error:
                if required or not isinstance(error, FileNotFoundError):
                    damage.append(f"{file}: {error.strerror}")
                return None

        def record(file: str, kind: type[T], required: bool) -> T | None:
            found = content(file, required)
            try:
                return None if found is None else codec.decode(found, kind)
            except (codec.Damaged, NewerFormat) as error:
                damage.append(f"{file}: {error}")
                return None

        word = content("verdict", False)
        intent, pre = record("intent.json", Intent, True), record("pre.json", Pre, True)
        # A post without its verdict was never acknowledged.
        post = None if word is None else record("post.json", Post, True)
        verdict = None if word is None else Verdict.__members__.get(word.decode("utf-8-sig", "replace").strip())
        if word is not None and verdict is None:
            damage.append("verdict: not OK, DIVERGED or UNCHECKED")
        if word is not None and damage and verdict is not Verdict.DIVERGED:
            verdict = Verdict.UNCHECKED  # Never green without its evidence.
        note = (content("note", False) or b"").decode("utf-8-sig", "replace").strip()
        return Anchor(number, name, intent, pre, post, verdict, "; ".join(damage), note)
