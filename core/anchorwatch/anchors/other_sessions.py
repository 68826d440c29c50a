"""Finding the other session that changed a file."""

import contextlib
import os
from functools import cached_property

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import Anchor, FileState, Intent
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_alive

_LATEST_CHANGES = 4


class _Other:
    def __init__(self, log: SessionLog, open_numbers: list[int]) -> None:
        self.log, self._open_numbers = log, open_numbers
        self._anchors: dict[int, Anchor | None] = {}
        self._named: dict[Intent, CommandPaths] = {}

    def anchor(self, number: int) -> Anchor | None:
        if number not in self._anchors:
            self._anchors[number] = self.log.timeline.anchor(number)
        return self._anchors[number]

    @cached_property
    def under_way(self) -> list[Intent]:
        return [anchor.intent for anchor in map(self.anchor, self._open_numbers) if anchor and anchor.intent]

    def means(self, intent: Intent, path: str) -> bool:
        if intent not in self._named:
            self._named[intent] = CommandPaths.of_text(intent.command, self.log.workspace, intent.cwd)
        return any(target.path == path for target in intent.targets) or self._named[intent].names_itself(path)


class OtherSessions:
    """The workspace's other sessions that have done anything since `since`, in this process or another."""

    def __init__(self, log: SessionLog, since: int) -> None:
        self._since, self._active, store = since, [], log.store
        with contextlib.suppress(OSError):
            for name in os.listdir(store.workspace_dir(log.workspace) / "sessions"):
                # The published summary needs no lock, and we hold our own.
                summary = None if name == log.dir.name else store.published(name)
                if summary and summary.info and (summary.last_at >= since or summary.open):
                    with contextlib.suppress(StoreError):
                        if other := store.find(summary.info.id):
                            self._active.append(_Other(other, summary.open))

    def __bool__(self) -> bool:
        return bool(self._active)

    def who_made(self, path: str, state: FileState, *, on_purpose: bool = False) -> str | None:
        """The session that gave the file this state. `on_purpose` skips one whose command merely ran meanwhile."""
        for other in self._active:
            with contextlib.suppress(StoreError):
                changes = (each.change for each in other.log.timeline.history(path, _LATEST_CHANGES))
                own = (each for each in changes if not each.outside and (each.authored or not on_purpose))
                is_recorded = any(each.after.same_content(state) for each in own)
                if is_recorded or any(other.means(intent, path) for intent in other.under_way):
                    return other.log.id
        return None

    def who_changed(self, path: str, *, on_purpose: bool) -> str | None:
        """The session that has changed the file since then, or is about to."""
        for other in self._active:
            with contextlib.suppress(StoreError):
                latest = [each for each in other.log.timeline.history(path, _LATEST_CHANGES) if not each.change.outside]
                anchors = filter(None, (other.anchor(each.anchor) for each in latest))
                intents = [each.intent for each in anchors if each.intent and each.post and each.post.at >= self._since]
                if (intents and not on_purpose) or any(
                    other.means(each, path) for each in (*intents, *other.under_way)
                ):
                    return other.log.id
        return None

    def who_runs_a_command(self) -> str | None:
        for other in self._active:
            with contextlib.suppress(StoreError):
                if any(intent.kind in ("command", "other") for intent in other.under_way) and is_alive(
                    other.log.info.owner
                ):
                    return other.log.id
        return None
