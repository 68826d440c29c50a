"""The messages that DSH retained after a compaction, as the handoff's records."""

from collections.abc import Iterator, Sequence
from typing import Any

from anchorwatch.session.epochs import TailRecord
from anchorwatch_plugin.hosts.dsh.epochs.surface import WITHHELD

Block = dict[str, Any]
_NOT_CONVERSATION = {*WITHHELD, "compact-checkpoint", "runtime-context", "anchorwatch-handoff"}


def read_tail(messages: Sequence[dict[str, Any]]) -> tuple[list[TailRecord], list[Block]]:
    """The records in order, and the image blocks that they refer to."""
    records, images = list[TailRecord](), list[Block]()
    for message in messages:
        role, source = message.get("role"), message.get("source", {}).get("kind")
        if role in ("system", "developer") or source in _NOT_CONVERSATION:
            continue
        if role == "tool":
            speaker = "error" if message.get("isError") else "result"
        else:
            speaker = "assistant" if role == "assistant" else "user" if source == "user" else "notice"
        records += _records(speaker, message.get("content") or [{"type": "text", "text": ""}], images)
    return records, images


def image_label(number: int) -> str:
    return f"image {number}"


def _records(speaker: str, blocks: Sequence[Block], images: list[Block]) -> Iterator[TailRecord]:
    for block in blocks:
        match block.get("type"):
            case "text":
                yield TailRecord(speaker, block["text"])
            case "reasoning":
                yield TailRecord("reasoning", block["text"])
            case "tool-call":
                yield TailRecord(f"call {block['name']}", block["arguments"])
            case "image":
                images.append(block)
                yield TailRecord(image_label(len(images)), "attached after this text")
            case kind:
                name = block.get("attachment", {}).get("name", "")
                yield TailRecord(speaker, f"(a {kind} block, not shown) {name}".rstrip())
