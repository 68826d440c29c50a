"""`anchors.pack`: the files of a session's anchor folders, byte for byte."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from anchorwatch.model.errors import StoreError
from anchorwatch.store.codec import Damaged
from anchorwatch.store.pack_file import Block, PackFile, write_pack

ANCHORS_IN_A_BLOCK = 16
Files = dict[str, bytes]


class AnchorPack:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._opened: tuple[str, PackFile] | None = None

    def stamp(self) -> str:
        """Empty if there is no pack."""
        try:
            status = os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return ""
        return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_size}"

    def names(self) -> list[str]:
        try:
            pack = self._open()
        except Damaged as error:
            raise StoreError(f"{self.path} cannot be read: {error}. Restore it from a backup.") from error
        return [os.fsdecode(name) for name in pack.places] if pack else []

    def files(self, folder: str) -> Files | None:
        """None if that folder is not in the pack. Raises Damaged."""
        with contextlib.suppress(KeyError, FileNotFoundError):
            if pack := self._open():
                return msgspec.msgpack.decode(pack.get(os.fsencode(folder)), type=Files)
        return None

    def add(self, folders: Sequence[str], read: Callable[[str], Files]) -> None:
        """Write the pack anew, with these folders too. A damaged block is kept as it is: someone may yet mend it."""
        pack, replaced = self._open(), set(map(os.fsencode, folders))
        blocks = [block for block in (pack.blocks() if pack else ()) if not replaced.issuperset(block.names)]
        write_pack(self.path, blocks + blocks_of(folders, read))

    def _open(self) -> PackFile | None:
        if not (stamp := self.stamp()):
            return None
        if (opened := self._opened) is None or opened[0] != stamp:
            opened = self._opened = stamp, PackFile(self.path)
        return opened[1]


def blocks_of(folders: Sequence[str], read: Callable[[str], Files]) -> list[Block]:
    runs = (folders[start : start + ANCHORS_IN_A_BLOCK] for start in range(0, len(folders), ANCHORS_IN_A_BLOCK))
    return [Block.of({os.fsencode(name): msgspec.msgpack.encode(read(name)) for name in some}) for some in runs]
