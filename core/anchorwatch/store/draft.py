"""A session that is put together in memory and stored in one step, already packed."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from anchorwatch.model.records import Anchor, Record
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import CONVERSATION_EVENTS, Event
from anchorwatch.store import codec, durable, summary_file
from anchorwatch.store.anchor_pack import blocks_of
from anchorwatch.store.anchor_tree import AnchorTree, closing_files, opening_files
from anchorwatch.store.copies import on_disk
from anchorwatch.store.index import CONVERSATION, Index
from anchorwatch.store.index_writer import IndexWriter
from anchorwatch.store.names import folder_name
from anchorwatch.store.pack_file import pack_bytes
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.space import Meter
from anchorwatch.store.timeline import Timeline
from anchorwatch.store.usage_file import UsageLine

_STAGING = f"{durable.TEMPORARY_PREFIX}import"


class Draft:
    def __init__(self, info: SessionInfo) -> None:
        self.summary = Summary(info=info, revision=1, changed_paths="")
        self.records: list[Anchor | Event] = []
        self.usage: list[UsageLine] = []

    def add(self, record: Anchor | Event) -> None:
        """An anchor must be closed, and have the next number."""
        self.records.append(record)
        self.summary.rows += 1
        if isinstance(record, Event):
            self.summary.count_event(record)
        else:
            self.summary.count_opened(record)
            self.summary.count_closed(record)

    def save(self, store: Store, info: SessionInfo) -> Path | None:
        """Returns its folder. It replaces an earlier import, but never a session that we recorded."""
        self.summary.info, folder, files = info, store.sessions_dir / folder_name(info.id), self._files(info)
        if earlier := store.find(info.id):
            with contextlib.closing(earlier), earlier.lock():
                if not earlier.info.is_imported or self._is_behind(store.published(folder.name) or earlier.summary()):
                    return None
                for name, content in files.items():
                    Meter(store.home).add(len(content) - durable.size_of(folder / name))
                    durable.write_file(folder / name, content)
                earlier.timeline.discard_index()
                earlier.publish()
            return folder
        staging = store.sessions_dir / _STAGING / str(os.getpid())
        durable.make_folder(staging, sync=False)
        durable.write_folder(staging / folder.name, files)
        try:
            os.replace(staging / folder.name, folder)
        except OSError:
            if not folder.exists():
                raise
            return None  # Its host has just resumed it.
        Meter(store.home).add(sum(on_disk(len(content)) for content in files.values()))
        summary_file.write(store.summary_dir, folder.name, self.summary)
        return folder

    def _is_behind(self, stored: Summary) -> bool:
        """As an old copy of a log is."""
        return self.summary.last_at < stored.last_at

    def _files(self, info: SessionInfo) -> dict[str, bytes]:
        anchors = {
            each.folder: opening_files(each.intent, each.pre) | closing_files(each.post, each.verdict)
            for each in self.records
            if isinstance(each, Anchor) and each.intent and each.pre and each.post and each.verdict
        }
        events = [each for each in self.records if isinstance(each, Event)]
        # session.json is last: until it is replaced, an import that was cut off is done again.
        return {
            "anchors.pack": pack_bytes(blocks_of(list(anchors), anchors.__getitem__)),
            "events.jsonl": _lines(each for each in events if each.kind not in CONVERSATION_EVENTS),
            CONVERSATION: _lines(each for each in events if each.kind in CONVERSATION_EVENTS),
            "usage.jsonl": _lines(self.usage),
            "session.json": codec.encode(info, codec.PACKED_VERSION),
        }


def finish_saving(store: Store) -> None:
    """Make the new sessions' names durable, and clear away what a kill left. Nobody else may be saving."""
    shutil.rmtree(store.sessions_dir / _STAGING, ignore_errors=True)
    durable.sync_path(store.sessions_dir)


class _AnchorsInMemory(AnchorTree):
    def __init__(self) -> None:
        self.anchors: dict[int, Anchor] = {}

    def stamp(self) -> str:
        return ""

    def read(self, number: int, name: str) -> Anchor:
        return self.anchors[number]


class LogInMemory(SessionLog):
    """For asking a timeline's questions of records that are not stored."""

    def __init__(self, store: Store, info: SessionInfo) -> None:
        self._given = info
        super().__init__(store, store.sessions_dir / _STAGING / "nowhere")
        self._anchors = _AnchorsInMemory()
        self._index = Index(None, self._anchors)
        self.timeline = Timeline(self._index)

    @property
    def info(self) -> SessionInfo:
        return self._given

    def extend(self, records: Sequence[Anchor | Event]) -> None:
        def add(writer: IndexWriter) -> None:
            for each in records:
                if isinstance(each, Event):
                    writer.add_event(each)
                else:
                    self._anchors.anchors[each.number] = each
                    writer.add_anchor(each)

        self._index.update(add)


def _lines(records: Iterable[Record]) -> bytes:
    return b"".join(codec.encode(each) + b"\n" for each in records)
