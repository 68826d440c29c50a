"""Carrying on after the store was deleted under a running session, as by `rm -rf ~`."""

import contextlib
import os
import shutil

from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.losses.reach import walk
from anchorwatch.model.clock import Deadline
from anchorwatch.model.platform import place_of
from anchorwatch.model.records import Finding, FindingKind, Loss, Owner
from anchorwatch.model.text import plural
from anchorwatch.shell.programs.effects import Verb
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.holds import Hold, hold
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.tree import OutOfTime


class WipedStore:
    def __init__(self, log: SessionLog, observer: Observer) -> None:
        self._log, self._observer, self._info = log, observer, log.info
        self._home = os.path.realpath(log.store.home)
        self._handle = self._open()
        self._held: dict[str, Hold] = {}

    @property
    def has_happened(self) -> bool:
        """Another process may have made the folder anew by now, so the one that we opened is asked."""
        return self._handle is not None and place_of(self._handle) is None

    def guard(self, deed: Deed, deadline: Deadline) -> None:
        """Hold the stored contents, if the command's words would delete them."""
        self._held, shared = {}, f"{self._home}/shared"
        if not any(f"{shared}/".startswith(os.path.join(each.path, "")) for each in deed.of(Verb.DELETE)):
            return
        with contextlib.suppress(OSError):
            self._observer.copier.contents.cipher.save_key()  # So that it is known, should its file go too.
        with contextlib.suppress(OutOfTime):
            for path in (each.path for each in walk(shared, deadline) if not each.is_folder):
                with contextlib.suppress(OSError):
                    self._held[path] = hold(path, os.lstat(path), self._log.store.home, may_link=False)

    def recover(self) -> None:
        """Make the session anew, with what was held. Raises OSError."""
        self._log.store.create(self._info)
        self._log.journal.forget()
        self._log.timeline.discard_index()
        for path, held in self._held.items():
            with contextlib.suppress(OSError), held.reading() as source:
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
                with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as target:
                    shutil.copyfileobj(source, target)
        if self._held:
            self._observer.copier.contents.cipher.save_key()
        self._observer.kept.copy_again()
        self.close()
        self._handle = self._open()

    def finding(self, earlier_actions: int) -> Finding:
        copies = "its copies of files were saved" if self._held else "so are its copies of files"
        message = (
            f"the command removed anchorwatch's store, {self._home}: the records of every session in it are gone"
            f" ({plural(earlier_actions, 'earlier action')} of this one), and {copies}"
        )
        return Finding(FindingKind.LOST_WORK, message, loss=Loss(Owner.OPERATOR, files=0, restorable=False))

    def close(self) -> None:
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None

    def _open(self) -> int | None:
        with contextlib.suppress(OSError):
            return os.open(self._log.dir, os.O_RDONLY)
        return None
