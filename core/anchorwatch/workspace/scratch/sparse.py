"""Copying and writing files so that runs of NULs take no room."""

import errno
import os
import shutil
from pathlib import Path
from typing import BinaryIO

_BLOCK = 64 * 1024
_EMPTY_BLOCK = bytes(_BLOCK)
SMALLEST_SPARSE = 2**20


def room_taken(status: os.stat_result) -> int:
    return getattr(status, "st_blocks", status.st_size // 512 + 1) * 512


def copy_file(source: Path, target: Path) -> None:
    """With its mode and times."""
    status = source.stat()
    if status.st_size < SMALLEST_SPARSE or room_taken(status) >= status.st_size:
        shutil.copy2(source, target)
        return
    with source.open("rb", buffering=0) as reader, target.open("wb") as writer:
        position = 0
        while (position := _next_data(reader, position, status.st_size)) < status.st_size:
            reader.seek(position)
            if not (block := reader.read(_BLOCK)):
                break
            _write_block(writer, position, block)
            position += len(block)
        writer.truncate(status.st_size)
    shutil.copystat(source, target)


def write_file(target: Path, content: bytes) -> None:
    with target.open("wb") as writer:
        for position in range(0, len(content), _BLOCK):
            _write_block(writer, position, content[position : position + _BLOCK])
        writer.truncate(len(content))


def _write_block(writer: BinaryIO, position: int, block: bytes) -> None:
    if block != _EMPTY_BLOCK:
        writer.seek(position)
        writer.write(block)


def _next_data(reader: BinaryIO, position: int, size: int) -> int:
    if not hasattr(os, "SEEK_DATA"):
        return position
    try:
        return os.lseek(reader.fileno(), position, os.SEEK_DATA)
    except OSError as error:
        return size if error.errno == errno.ENXIO else position
