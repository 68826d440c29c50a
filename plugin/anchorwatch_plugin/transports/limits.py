"""The limits that every transport checks before it parses anything."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO

MAX_REQUEST_BYTES = 32 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 500_000
MAX_WAITING_BYTES = 128 * 2**20
_LEADING_ID = re.compile(rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(0|[1-9]\d{0,17}|"[\w .:-]*")\s*,')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class TooComplex(ValueError):
    """Its message completes "The request …"."""


def read_requests(stream: IO[bytes]) -> Iterator[bytes]:
    """The lines that are not blank. Of one that is too long, only enough to refuse it is kept."""
    while line := stream.readline(MAX_REQUEST_BYTES + 1):
        is_cut = len(line) > MAX_REQUEST_BYTES
        if is_cut or (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            yield line
        while is_cut and line and not line.endswith(b"\n"):
            line = stream.readline(2**20)


def leading_id(line: bytes) -> int | str | None:
    """A line past a limit is never parsed, but a client that puts its id first can still match the refusal to it."""
    found = _LEADING_ID.match(line[:200])
    return json.loads(found[1]) if found else None


def count_values(line: bytes) -> int:
    """About how many values this JSON text holds."""
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * MAX_VALUES:  # A member has at most two strings.
        raise TooComplex(f"holds more than {MAX_VALUES:,} values")
    structure = b"".join(unescaped.split(b'"')[::2])
    values = sum(structure.count(mark) for mark in (b",", b"[", b"{"))
    brackets = structure.translate(None, _NOT_BRACKETS)[: 2 * MAX_VALUES]
    if any(depth > MAX_DEPTH for depth in itertools.accumulate(1 if each in b"[{" else -1 for each in brackets)):
        raise TooComplex(f"is nested more than {MAX_DEPTH} deep")
    if values > MAX_VALUES:
        raise TooComplex(f"holds more than {MAX_VALUES:,} values")
    return values
