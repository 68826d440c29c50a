"""`shared/packs/`: the contents that only ended sessions use."""

import bisect
import contextlib
import functools
import os
import time
import uuid
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.clock import is_too_new
from anchorwatch.store import durable
from anchorwatch.store.codec import Damaged
from anchorwatch.store.copies import Copy, drop
from anchorwatch.store.pack_file import Block, PackFile, compress, expand, write_pack

_PREFIX, _ENTRY = 8, 12
"""An entry of the lookup is the start of a hash, then the number of the pack that holds it."""
"""Until a folder has been still for this long, another change could leave its time as it is."""


class _Lookup(NamedTuple):
    packs: tuple[str, ...]
    entries: bytes


def name_of(digest: str) -> bytes:
    return bytes.fromhex(digest.removeprefix("blake3:"))


class ContentPacks:
    """Only a holder of the housekeeping lock changes them."""

    def __init__(self, folder: Path, lookup_cache: Path) -> None:
        self.folder, self._lookup_cache = folder, lookup_cache
        self._listed: tuple[object, tuple[str, ...]] = (None, ())

    def has(self, digest: str) -> bool:
        """Asking marks the pack as in use, so that a collection under way leaves it."""
        for pack in self._holders(name_of(digest)):
            with contextlib.suppress(OSError):
                os.utime(pack.path)
                return True
        return False

    def versions(self, digest: str) -> Iterator[bytes]:
        """The content, from each pack that holds it undamaged."""
        for pack in self._holders(name := name_of(digest)):
            with contextlib.suppress(OSError, Damaged):
                yield pack.get(name)

    def add(self, blocks: Sequence[Block], used_ns: int) -> Path:
        durable.make_folder(self.folder)
        write_pack(path := self.folder / f"{uuid.uuid4().hex}.pack", blocks)
        os.utime(path, ns=(used_ns, used_ns))
        return path

    def copies(self) -> Iterator[Copy]:
        for path in sorted(self.folder.glob("*")):
            with contextlib.suppress(FileNotFoundError, Damaged):
                status = path.stat()
                if path.suffix != ".pack":
                    yield Copy(status.st_mtime_ns, "", status.st_size, str(path))
                    continue
                for names, length in _opened(path).table:
                    share = length // len(names) + 2 * len(names[0])
                    yield from (
                        Copy(status.st_mtime_ns, f"blake3:{name.hex()}", share, str(path), True) for name in names
                    )

    def drop(self, copies: Collection[Copy], *, even_if_used: bool = False) -> list[Copy]:
        """Write their packs again without them. Returns those that are gone."""
        by_pack: dict[str, list[Copy]] = {}
        for copy in copies:
            by_pack.setdefault(copy.path, []).append(copy)
        gone = []
        for path, doomed in by_pack.items():
            names, used_ns = {name_of(copy.digest) for copy in doomed}, doomed[0].used_ns
            kept = [block for each in PackFile(Path(path)).blocks() if (block := _without(each, names))]
            successor = self.add(kept, used_ns) if kept else None
            if even_if_used:
                os.unlink(path)
            if even_if_used or drop(doomed[0]):
                gone += doomed
            elif successor:
                successor.unlink()
        return gone

    def _listing(self) -> tuple[str, ...]:
        status = os.stat(self.folder)
        version = status.st_ino, status.st_mtime_ns
        listed_version, listing = self._listed
        if version != listed_version:
            is_settled = not is_too_new(status.st_mtime_ns, time.time_ns())
            listing = tuple(sorted(each for each in os.listdir(self.folder) if each.endswith(".pack")))
            self._listed = version if is_settled else None, listing
        return listing

    def _holders(self, name: bytes) -> Iterator[PackFile]:
        searched = None
        for _ in range(2):  # A pack may be replaced between the listing and the reading.
            try:
                listing = self._listing()
            except OSError:
                return
            if listing == searched:
                return
            searched = listing
            entries, start = _lookup(self.folder, listing, self._lookup_cache), name[:_PREFIX]
            at = _ENTRY * bisect.bisect_left(
                range(0, len(entries), _ENTRY), start, key=lambda n: entries[n : n + _PREFIX]
            )
            if not entries.startswith(start, at):
                return
            while entries.startswith(start, at):
                with contextlib.suppress(OSError, Damaged):
                    pack = _opened(self.folder / listing[int.from_bytes(entries[at + _PREFIX : at + _ENTRY])])
                    if name in pack.places:
                        yield pack
                at += _ENTRY


@functools.lru_cache(maxsize=8)
def _opened(path: Path) -> PackFile:
    return PackFile(path)


@functools.lru_cache(maxsize=1)
def _lookup(folder: Path, listing: tuple[str, ...], cache: Path) -> bytes:
    """Sorted entries, so that a question costs the same however much is packed."""
    with contextlib.suppress(OSError, Damaged):
        known, cached = expand(cache.read_bytes(), _Lookup)
        if known == listing:
            return cached
    found = []
    for number, pack in enumerate(listing):
        with contextlib.suppress(OSError, Damaged):
            found += [name[:_PREFIX] + number.to_bytes(_ENTRY - _PREFIX) for name in PackFile(folder / pack).places]
    entries = b"".join(sorted(found))
    with contextlib.suppress(OSError):
        durable.write_file(cache, compress(_Lookup(listing, entries)), sync=False)
    return entries


def _without(block: Block, names: set[bytes]) -> Block | None:
    if names.isdisjoint(block.names):
        return block
    with contextlib.suppress(Damaged):
        if kept := {name: value for name, value in block.values().items() if name not in names}:
            return Block.of(kept)
    return None
