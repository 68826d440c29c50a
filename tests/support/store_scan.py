"""Everything that someone who has a store, and not its key, can read in it."""

import base64
import binascii
import contextlib
import re
import sqlite3
import zlib

import zstandard

_BASE64 = re.compile(rb"[A-Za-z0-9+/]{16,}={0,2}")
_ZLIB = re.compile(rb"\x78[\x01\x5e\x9c\xda]")


def places_of(words, folder):
    """For each word that can be read, the files that give it away."""
    found = {}
    for path in sorted(folder.rglob("*")):
        for text in _readable(path):
            for word in words:
                if word.encode() in text:
                    found.setdefault(word, set()).add(path.relative_to(folder).as_posix())
    return found


def _readable(path):
    yield str(path).encode()
    with contextlib.suppress(FileNotFoundError):  # A live session replaces its files.
        content = path.read_bytes() if path.is_file() else b""
        yield from _layers(content)
        if content.startswith(b"SQLite format 3\0"):
            for cell in _cells(content):
                yield from _layers(cell)


def _layers(content, depth=4):
    yield content
    for inner in _inside(content) if depth else ():
        yield from _layers(inner, depth - 1)


def _inside(content):
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), content):
        with contextlib.suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(content[frame.start() :])
    for stream in _ZLIB.finditer(content) if content.startswith(b"PACK") else ():  # Git's objects.
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj().decompress(content[stream.start() :])
    for run in _BASE64.findall(content):
        with contextlib.suppress(binascii.Error):
            yield base64.b64decode(run)


def _cells(content):
    """A long value lies in several pages, so its bytes are not side by side in the file."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content[:18] + b"\1\1" + content[20:])  # In memory there is no write-ahead log.
        database.text_factory = bytes
        for (table,) in database.execute("select name from sqlite_master where type = 'table'").fetchall():
            rows = database.execute(f'select * from "{table.decode()}"')
            yield from (cell for row in rows for cell in row if isinstance(cell, bytes))
