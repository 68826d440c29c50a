"""One agent's folder under `epochs/`. Writers hold the session's lock.

00002.json           how epoch 2 began; written after its texts
00002.handoff.txt    the handoff exactly as sent
00002.whole.txt      the handoff before it was cut, if it was
00002.replies.jsonl  one line for each answer of the model
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.session.epochs.records import Epoch, Reply
from anchorwatch.store import codec, durable
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog

_RECORD = re.compile(r"(\d+)\.json")


class EpochFiles:
    def __init__(self, log: SessionLog, agent: str | None = None) -> None:
        self.folder = log.dir / "epochs" / ("main" if agent is None else f"agent-{folder_name(agent)}")

    def path(self, number: int, suffix: str) -> Path:
        return self.folder / f"{number:05}.{suffix}"

    def numbers(self) -> list[int]:
        try:
            return sorted(int(found[1]) for name in os.listdir(self.folder) if (found := _RECORD.fullmatch(name)))
        except FileNotFoundError:
            return []

    def current(self) -> int:
        return max(self.numbers(), default=1)

    def read(self, number: int, problems: list[str] | None = None) -> Epoch | None:
        path = self.path(number, "json")
        try:
            return codec.decode(path.read_bytes(), Epoch)
        except FileNotFoundError:
            return None
        except codec.Damaged as error:
            if problems is not None:
                problems.append(f"{path} is damaged ({error}); how that epoch began is unknown.")
            return None

    def handoff(self, number: int) -> str | None:
        with contextlib.suppress(FileNotFoundError):
            return self.path(number, "handoff.txt").read_bytes().decode("utf-8", "replace")
        return None

    def replies(self, number: int, problems: list[str] | None = None) -> Iterator[Reply]:
        path = self.path(number, "replies.jsonl")
        for _, line in codec.read_lines(path, Reply):
            if isinstance(line, Reply):
                yield line
            elif problems is not None:
                problems.append(f"{path} has a damaged line ({line}); that reply is not counted.")

    def write(self, epoch: Epoch, handoff: str | None = None, whole: str | None = None) -> None:
        durable.make_folder(self.folder)
        for suffix, text in (("whole.txt", whole), ("handoff.txt", handoff)):
            if text is not None:
                durable.write_file(self.path(epoch.epoch, suffix), text.encode())
        durable.write_file(self.path(epoch.epoch, "json"), codec.encode(epoch))

    def add_reply(self, reply: Reply) -> None:
        durable.make_folder(self.folder)
        durable.append_line(self.path(self.current(), "replies.jsonl"), codec.encode(reply))


def subagents(log: SessionLog) -> list[str]:
    """The subagents that have epochs of their own, oldest first."""
    first: dict[str, int] = {}
    for path in (log.dir / "epochs").glob("agent-*/*.json"):
        with contextlib.suppress(codec.Damaged):
            epoch = codec.decode(path.read_bytes(), Epoch)
            if epoch.agent is not None:
                first[epoch.agent] = min(epoch.at, first.get(epoch.agent, epoch.at))
    return sorted(first, key=lambda agent: (first[agent], agent))
