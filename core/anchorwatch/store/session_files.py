"""One session's folder. Every write to it goes through here, or holds `lock`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import NewerFormat, StoreError
from anchorwatch.model.event_data import AcknowledgementData
from anchorwatch.model.records import Anchor, Change, Head, Intent, Post, Pre, Record, Verdict
from anchorwatch.model.secrets import mask
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import OPERATOR_EVENTS, Event, EventKind
from anchorwatch.store import codec, durable, summary_file
from anchorwatch.store.anchor_tree import AnchorTree, closing_files, folder_for, opening_files
from anchorwatch.store.contents import Contents
from anchorwatch.store.home import Home
from anchorwatch.store.index import CONVERSATION, Index, Progress
from anchorwatch.store.index_writer import IndexWriter
from anchorwatch.store.journal import Journal
from anchorwatch.store.locks import LONGEST_WAIT_SECONDS, READER_SECONDS, Busy, Lock, Patience, waiting_within
from anchorwatch.store.timeline import Timeline
from anchorwatch.store.usage_file import UsageFile


class SessionFiles:
    def __init__(self, home: Home, folder: Path) -> None:
        self._home, self.dir = home, folder
        self._lock = Lock(folder / "lock", f"session {folder.name}")
        self._info_file = folder / "session.json"
        self._info: tuple[bytes, SessionInfo] | None = None
        self._events, self._operator = folder / "events.jsonl", folder / "operator.jsonl"
        self._tree = AnchorTree(folder / "anchors")
        self._conversation = folder / CONVERSATION
        logs = (self._events, self._operator, self._conversation)
        self._index = Index(folder / "cache", self._tree, logs, self.lock_if_free)
        self.timeline, self.usage = Timeline(self._index), UsageFile(folder)
        info = self.info
        self.id, self.workspace = info.id, info.workspace
        self.contents: Contents = home.contents(info.workspace)
        self.journal = Journal(folder, self._tree.path, self.contents, self.lock)
        # What cannot be put back shows as damaged. If another holds the lock, its step is only on its way.
        with contextlib.suppress(OSError, StoreError), waiting_within(Patience(lambda: READER_SECONDS)):
            if self.journal.repair():
                self.timeline.discard_index()
                self.journal.flush()
                self.publish()

    @property
    def info(self) -> SessionInfo:
        path = self._info_file
        try:
            content = path.read_bytes()
            if self._info is None or self._info[0] != content:
                self._info = content, codec.decode(content, SessionInfo)
        except NewerFormat as error:
            raise NewerFormat(f"{path}: {error}. Nothing was changed.") from error
        except (OSError, codec.Damaged) as error:
            raise StoreError(f"{path} cannot be read ({error}). Its anchors and ledger are untouched.") from error
        return self._info[1]

    def settings(self) -> Settings:
        return self._home.settings(self.workspace)

    def lock(self, timeout: float = LONGEST_WAIT_SECONDS) -> contextlib.AbstractContextManager[None]:
        """Hold it briefly: a running agent waits on it, up to its deadline."""
        return self._lock.held(timeout)

    @contextlib.contextmanager
    def lock_if_free(self) -> Iterator[bool]:
        """For readers, who never wait. Yields whether they may write the caches."""
        with contextlib.ExitStack() as stack:
            is_free = True
            try:
                stack.enter_context(self.lock(READER_SECONDS))
            except Busy:
                is_free = False
            except OSError:
                pass  # A read-only store has no writers to wait for.
            yield is_free

    def summary(self, progress: Progress | None = None) -> Summary:
        """The session as its files stand now. This also brings `timeline` up to date."""
        summary = self.timeline.summary(progress)
        summary.info, summary.spent = self.info, self.usage.spent()
        return summary

    def publish(self) -> Summary:
        """Refresh the summary that overviews and the monitor read. If another holds the lock, that is left to it."""
        with self.lock_if_free() as is_free:
            return self._publish(self.summary()) if is_free else self.summary()

    def update_info(self, **fields: Any) -> None:
        with self.lock():
            self._write_info(msgspec.structs.replace(self.info, **fields), packed=self.is_packed)
            self.publish()

    @property
    def is_packed(self) -> bool:
        """A session that was resumed since has anchor folders as well."""
        return bool(self._tree.pack.stamp())

    def has_anchor_folders(self) -> bool:
        return self._tree.has_folders()

    def is_wholly_packed(self) -> bool:
        return self.is_packed and not self.has_anchor_folders()

    def pack(self) -> None:
        """Put the anchor folders into one file. No anchor may be open."""
        with self.lock():
            self.journal.flush()
            self._write_info(self.info, packed=True)
            self._tree.pack_folders()

    def unpack(self) -> list[str]:
        """Returns the anchors' folders that are damaged, and so stay in the pack."""
        with self.lock():
            damaged = self._tree.unpack_folders()
            self._write_info(self.info, packed=bool(damaged))
            return damaged

    def open_anchor(self, intent: Intent, pre: Pre) -> Anchor:
        """Record the next anchor. Its number completes `intent.action`."""
        with self.lock():
            number = self.timeline.summary().last_anchor + 1
            expected = [digest for target in intent.targets for digest in (target.before.hash, target.expect or "")]
            intent = msgspec.structs.replace(intent, action=f"{intent.tool}#{number}")
            anchor, files = Anchor(number, folder_for(number, intent), intent, pre), opening_files(intent, pre)
            with self.journal.adding(anchor.folder, files, [*expected, *_hashes(pre.changes)]):
                self._tree.begin(anchor.folder, files)
            self._publish(self._index.update(lambda writer: writer.add_anchor(anchor)).summary)
            return anchor

    def close_anchor(self, anchor: Anchor, post: Post, verdict: Verdict) -> Anchor:
        with self.lock():
            if anchor.number not in self.timeline.summary().open:
                raise StoreError(f"Anchor {anchor.number} already has its verdict, and verdicts are never rewritten.")
            secured = {target.before.hash for target in anchor.intent.targets} if anchor.intent else set()
            files = closing_files(post, verdict)
            packs = (each.loss.ref.pack for each in post.findings if each.loss and each.loss.ref)
            with self.journal.adding(anchor.folder, files, {*_hashes(post.changes), *packs} - secured):
                self._tree.finish(anchor.folder, files)
            closed = Anchor(anchor.number, anchor.folder, anchor.intent, anchor.pre, post, verdict, anchor.damage)
            self._publish(self._index.update(lambda writer: writer.update_anchor(closed)).summary)
            return closed

    def record(
        self,
        kind: EventKind,
        text: str = "",
        *,
        agent: str | None = None,
        changes: Sequence[Change] = (),
        head: Head | None = None,
        tell: str = "",
        data: Record | None = None,
    ) -> Event:
        """Put an event on the timeline, synced. `text` and `tell` are masked; `data` is stored as given."""
        with self.lock():
            now = self.timeline.summary()
            event = Event(
                kind=kind,
                ts=now_ms(),
                after=now.last_anchor,
                order=now.rows,
                text=mask(text),
                agent=agent,
                changes=tuple(changes),
                head=head,
                tell=mask(tell),
                data=msgspec.to_builtins(data or {}),
            )
            self.contents.secure(_hashes(changes))
            durable.append_line(self._operator if kind in OPERATOR_EVENTS else self._events, codec.encode(event))
            self.publish()
            return event

    def acknowledge(self, anchors: Sequence[int] | None = None) -> list[int]:
        """Mark these divergences, or all, as seen by the operator. Returns the ones that were still open."""
        with self.lock():
            self.summary()
            still_open = {row.anchor for row in self.timeline.open_divergences()}
            numbers = sorted(still_open if anchors is None else still_open.intersection(anchors))
            if numbers:
                text = "Acknowledged " + ", ".join(f"#{number}" for number in numbers)
                self.record(EventKind.ACKNOWLEDGED, text, data=AcknowledgementData(tuple(numbers)))
            return numbers

    def record_conversation(self, events: Sequence[Event]) -> None:
        """Put what `model.conversation` has made on the timeline. It is not synced."""
        with self.lock():
            self._add_conversation(events, lambda _: None)

    def note_free_step(self, action: str, repeats: int, agent: str | None, told: Sequence[Event] = ()) -> None:
        """A call with no anchor shows that the agent is alive, or looping. `told` is what the timeline says of it."""

        def note(summary: Summary) -> None:
            summary.count_step(now_ms(), agent)
            summary.count_repeats(repeats, now_ms())
            summary.last_action = action

        with self.lock():
            self._add_conversation(told, note)

    def _add_conversation(self, events: Sequence[Event], note: Callable[[Summary], None]) -> None:
        now = self.timeline.summary()
        placed = [
            msgspec.structs.replace(event, after=now.last_anchor, order=order)
            for order, event in enumerate(events, now.rows)
        ]
        if placed:
            durable.append_line(self._conversation, b"\n".join(map(codec.encode, placed)), sync=False)

        def add(writer: IndexWriter) -> None:
            size = durable.size_of(self._conversation)
            if writer.state.offsets.get(CONVERSATION, 0) != size:  # Or another thread has read them in already.
                for event in placed:
                    writer.add_event(event)
            writer.state.offsets[CONVERSATION] = size
            note(writer.summary)

        self._publish(self._index.update(add).summary)

    def note_work(self) -> None:
        """A running command has shown that it is at work. Like a call with no anchor, that leaves no record."""

        def note(writer: IndexWriter) -> None:
            writer.summary.busy_at = now_ms()

        with self.lock(timeout=1):
            self.timeline.summary()
            self._publish(self._index.update(note).summary)

    def close(self) -> None:
        self._index.close()

    def _write_info(self, info: SessionInfo, *, packed: bool) -> None:
        version = codec.PACKED_VERSION if packed else codec.FORMAT_VERSION
        durable.write_file(self._info_file, codec.encode(info, version))

    def _publish(self, summary: Summary) -> Summary:
        summary.info, summary.spent = self.info, self.usage.spent()
        with contextlib.suppress(OSError):  # Only a cache: the record itself is already safe.
            summary_file.write(self._home.summary_dir, self.dir.name, summary)
        return summary


def _hashes(changes: Sequence[Change]) -> list[str]:
    return [state.hash for change in changes for state in (change.before, change.after)]
