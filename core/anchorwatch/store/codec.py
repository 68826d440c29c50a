"""Records to JSON and back."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from anchorwatch.model import inputs
from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.session_info import SessionInfo

_NULS = re.compile(b"\0+")
FORMAT_VERSION = 1
PACKED_VERSION = 2
"""Only in the session.json of a packed session, so that a release which cannot read the pack refuses it."""
T = TypeVar("T")


class Damaged(ValueError):
    """These bytes are not the record that they should be."""


# msgspec is several times faster, but refuses the lone surrogates of file names that are not UTF-8. The standard
# library's escapes carry them, and keep the text ASCII.
def dumps(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode("ascii")
    except UnicodeError:
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def loads(text: str | bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), kind)


def encode(record: msgspec.Struct, version: int = FORMAT_VERSION) -> bytes:
    return dumps({"schemaVersion": version, **msgspec.to_builtins(record)}).encode()


def decode(content: bytes, kind: type[T]) -> T:
    try:
        fields = json.loads(content.decode("utf-8-sig"))
        version = fields.get("schemaVersion") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > (PACKED_VERSION if kind is SessionInfo else FORMAT_VERSION):
            raise NewerFormat(f"a newer anchorwatch wrote this (format {version}); upgrade to open it")
        return msgspec.convert(fields, kind)
    except UnicodeDecodeError as error:
        raise Damaged("not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise Damaged(str(error)) from error


def read_lines(path: Path, kind: type[T], offset: int = 0) -> Iterator[tuple[int, T | Damaged]]:
    """Each line from `offset` on, with the offset after it. A damaged line costs that line alone."""
    try:
        lines = inputs.open_input(path)
    except FileNotFoundError:
        return
    with lines:
        lines.seek(offset)
        for line, length in inputs.read_lines(lines, inputs.LARGEST_RECORD):
            offset += length
            if length > inputs.LARGEST_RECORD:
                yield offset, Damaged(f"it is longer than the limit of {inputs.in_words(inputs.LARGEST_RECORD)}")
                continue
            # A crash can leave a run of NULs, and whole records may stand on either side of it.
            if b"\0" in line:
                yield offset, Damaged("a run of NUL bytes")
            for piece in _NULS.split(line) if b"\0" in line else [line]:
                if piece.removeprefix(codecs.BOM_UTF8).strip():
                    try:
                        yield offset, decode(piece, kind)
                    except (Damaged, NewerFormat) as error:
                        yield offset, Damaged(str(error))
