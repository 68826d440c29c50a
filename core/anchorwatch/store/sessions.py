"""Finding and creating sessions."""

import contextlib
import os
import threading
import weakref
from pathlib import Path

from anchorwatch.model.errors import StoreError, UnknownSession
from anchorwatch.model.file_names import real_path
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch.store import codec, durable
from anchorwatch.store.home import Home
from anchorwatch.store.locks import Lock
from anchorwatch.store.names import folder_name
from anchorwatch.store.projects import described, folders_called, latest, of_project
from anchorwatch.store.session_files import SessionFiles


class SessionLog(SessionFiles):
    """A session's files, and the store in which to find its relatives."""

    def __init__(self, store: "Store", folder: Path) -> None:
        super().__init__(store, folder)
        self.store = store


class Store(Home):
    """Opening a store writes nothing. `home` defaults to ANCHORWATCH_HOME, then to the platform's user folders."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        super().__init__(home)
        self._logs: weakref.WeakValueDictionary[Path, SessionLog] = weakref.WeakValueDictionary()
        self._mutex = threading.Lock()

    def create(self, info: SessionInfo) -> SessionLog:
        """The session with that id, made from `info` if it is new."""
        folder = self.sessions_dir / folder_name(info.id)
        members = self.workspace_dir(info.workspace) / "sessions"
        durable.make_folder(folder / "anchors")
        durable.make_folder(members)
        self.link_contents(info.workspace)
        self.remember_sessions_dir()
        durable.write_file(members / folder.name, b"")
        if not (folder / "session.json").exists():
            with Lock(folder / "lock", f"session {folder.name}").held():
                if not (folder / "session.json").exists():
                    durable.write_file(folder / "session.json", codec.encode(info))
        return self._log(folder)

    def find(self, session: str) -> SessionLog | None:
        """The session with exactly this id."""
        folder = self.sessions_dir / folder_name(session)
        return self._log(folder) if (folder / "session.json").exists() else None

    def session(self, name: str = "") -> SessionLog:
        """By its id, or the start of that. A folder or a project's name gives that project's latest session.

        So do `last` and no name, for the current folder.
        """
        if log := self.find(name):
            return log
        summaries, folder = self.summaries(), "." if name in ("", "last") else os.path.expanduser(name)
        is_folder = os.path.isdir(folder)
        found = of_project(summaries, real_path(folder)) if is_folder else []
        if not found and folder != ".":
            found = _named(summaries, name)
        if found and (info := latest(found).info) and (log := self.find(info.id)):
            return log
        if is_folder:
            where = one_line(real_path(folder), 400)
            raise UnknownSession(f"No session has worked in {where}. Name one: `anchorwatch status` lists them.")
        raise UnknownSession(f"There is no session {name!r} in {self.sessions_dir}. `anchorwatch status` lists them.")

    def sessions_in(self, workspace: str) -> list[SessionLog]:
        """The readable sessions that we recorded in one workspace, oldest first. Imported ones are not among them."""
        logs = []
        for name in _names(self.workspace_dir(workspace) / "sessions"):
            with contextlib.suppress(StoreError):
                logs.append(self._log(self.sessions_dir / name))
        return sorted((log for log in logs if log.workspace == workspace), key=lambda log: log.info.created)

    def summaries(self, problems: list[str] | None = None) -> list[Summary]:
        """Every session as last published, without opening any. Unreadable ones are described in `problems`."""
        found = []
        sessions_dir = self.sessions_dir
        for name in _names(sessions_dir):
            try:
                found.append(self.published(name) or self._log(sessions_dir / name).publish())
            except StoreError as error:
                if problems is not None:
                    problems.append(str(error))
        return found

    def session_folders(self) -> list[str]:
        return _names(self.sessions_dir)

    def session_in_folder(self, name: str) -> SessionLog:
        return self._log(self.sessions_dir / name)

    def _log(self, folder: Path) -> SessionLog:
        # One object for each session, so that its lock is re-entrant throughout the process.
        with self._mutex:
            log = self._logs.get(folder)
            if log is None:
                log = self._logs[folder] = SessionLog(self, folder)
            return log


def _named(summaries: list[Summary], name: str) -> list[Summary]:
    """The one session whose id starts this way, or else those of the one project that is called so."""
    fitting = [each for each in summaries if each.info and each.info.id.startswith(name)]
    if len(fitting) > 1:
        raise UnknownSession(f"{name!r} fits {len(fitting)} sessions: {described(fitting)}. Give one of these ids.")
    if fitting:
        return fitting
    folders = folders_called(summaries, name)
    if len(folders) > 1:
        raise UnknownSession(f"{name!r} fits {len(folders)} projects: {one_line(', '.join(folders), 400)}. Name one.")
    return of_project(summaries, folders[0]) if folders else []


def _names(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except FileNotFoundError:
        return []
