"""ledger.jsonl: reading every line, and appending one at a cost that does not depend on how many there are."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from anchorwatch.ledger.rounds.records import Round, Started, admit
from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.inputs import KIB, open_input, read_lines
from anchorwatch.model.text import one_line
from anchorwatch.store import codec, durable

LEDGER = "ledger.jsonl"
_TAIL_BYTES = 8192

Line = Round | Started


def read_ledger_file(path: Path) -> Iterator[Line | str]:
    """Each round and start in order, and a warning in place of each damaged line."""
    line_ends, end, number = _line_ends(path), 0, 0
    for offset, fields in codec.read_lines(path, dict[str, Any]):
        try:
            if isinstance(fields, codec.Damaged):
                raise fields
            if line := _convert(fields):
                yield line
        except ValueError as error:
            while end < offset:
                end, number = next(line_ends, offset), number + 1
            yield f"{LEDGER} line {number} is damaged and was skipped: {one_line(str(error))}"


def _line_ends(path: Path) -> Iterator[int]:
    with open_input(path) as stream:
        yield from itertools.accumulate(length for _, length in read_lines(stream, KIB))


def last_numbers(path: Path) -> tuple[int, int]:
    """The highest event number and round number. Rounds are numbered as they start, so the last start bounds both."""
    event = highest = 0
    for piece in _pieces_backwards(path):
        try:
            fields = codec.decode(piece, dict[str, Any])
            line = _convert(fields)
        except (ValueError, NewerFormat):
            continue
        serial = str(fields.get("eventId")).rpartition(":")[2]
        event = max(event, int(serial) if serial.isdecimal() and len(serial) < 15 else 0)
        highest = max(highest, line.round if line else 0)
        if isinstance(line, Started):
            break
    return event, highest


def append(path: Path, run: str, line: Line) -> None:
    """The caller holds the session's lock."""
    durable.append_line(path, encode(run, last_numbers(path)[0] + 1, line))


def encode(run: str, serial: int, line: Line) -> bytes:
    kind = {"type": "round"} if isinstance(line, Round) else {"type": "event", "event": "verify_started"}
    opening = {"schemaVersion": codec.FORMAT_VERSION, "eventId": f"{run}:{serial:06d}", "ts": line.ts}
    return codec.dumps(opening | kind | msgspec.to_builtins(line)).encode()


def _convert(fields: dict[str, Any]) -> Line | None:
    fields = {name: value for name, value in fields.items() if value is not None}
    if fields.get("type") == "round":
        return admit(msgspec.convert(fields, Round))
    if fields.get("type") != "event":
        raise codec.Damaged('its `type` is neither "round" nor "event"')
    return msgspec.convert(fields, Started) if fields.get("event") == "verify_started" else None


def _pieces_backwards(path: Path) -> Iterator[bytes]:
    if not path.exists():
        return
    with path.open("rb") as stream:
        end, unfinished = stream.seek(0, os.SEEK_END), b""
        while end:
            start = stream.seek(max(0, end - max(_TAIL_BYTES, len(unfinished))))
            unfinished, *whole = (stream.read(end - start) + unfinished).replace(b"\0", b"\n").split(b"\n")
            yield from filter(None, reversed(whole))
            end = start
        yield unfinished
