"""Folder names. No session id or tool name can steer a path."""

import re

from blake3 import blake3

_PLAIN = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[A-Za-z0-9](?:[\w.-]{0,98}[\w-])?", re.ASCII)


def short_hash(text: str) -> str:
    return blake3(text.encode("utf-8", "surrogatepass")).hexdigest(6)


def slug(text: str, limit: int = 48) -> str:
    return re.sub(r"[^\w.-]", "_", text[:limit], flags=re.ASCII)


def folder_name(identifier: str) -> str:
    """The identifier itself where that is safe on every platform."""
    return identifier if _PLAIN.fullmatch(identifier) else f"_{slug(identifier)}-{short_hash(identifier)}"
