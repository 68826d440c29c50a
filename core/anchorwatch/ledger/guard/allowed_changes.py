"""Changes during an audit that are nobody's forgery: scratch, caches, and what was already changing."""

import contextlib
import os
import time
from collections.abc import Collection, Iterable
from pathlib import Path

import pathspec
import psutil

from anchorwatch.ledger.guard.snapshot import CTIME, Snapshot, Status, folder_of, status_of
from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import SettingsError
from anchorwatch.model.inputs import LARGEST_PROJECT_FILE, read_input
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore_patterns import ignore_spec
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.tool_output import CHECKS_CACHES, DESKTOP_FILES, is_tool_folder

_LATELY_NS = 600 * 10**9
_AFTERWARDS_SECONDS = 3


class AllowedChanges:
    """Made just before the audit. A folder is named with a final slash."""

    def __init__(self, workspace: str, before: Snapshot, scratch: Iterable[str], authored: Collection[str]) -> None:
        self._workspace, self._before, self._authored = workspace, before, authored
        self._repository = Repository(workspace)
        self._scratch = scratch_patterns(scratch)
        self._older_processes = psutil.pids()

    def for_paths(self, paths: Collection[str]) -> dict[str, str]:
        """Why each excused path is excused."""
        excused = dict.fromkeys(filter(self._scratch.match_file, paths), "scratch")
        caches = set(ignore_spec(CHECKS_CACHES).match_files(paths)).difference(excused, self._authored)
        if caches:
            # HEAD too, since a verifier could take a file out of git's index without leaving a trace.
            committed = self._repository.run("ls-tree", "-r", "-z", "--name-only", "HEAD", timeout=60) or b""
            caches -= self._repository.tracked().union(os.fsdecode(committed).split("\0"))
        excused |= dict.fromkeys(caches, "cache")
        # Even a tracked one: many a repository has a .DS_Store by accident, and Finder goes on writing it.
        excused |= {path: "cache" for path in paths if path.rpartition("/")[2] in DESKTOP_FILES}
        ignored = self.ignored(path for path in paths if path not in excused)
        return excused | dict.fromkeys(self._already_changing(ignored), "already changing")

    def ignored(self, paths: Iterable[str]) -> set[str]:
        asked = [path for path in paths if path and not path.startswith(".git/")]
        if asked and self._repository.top():
            names = b"".join(os.fsencode(f"./{path}\0") for path in asked)
            answer = self._repository.run("check-ignore", "-z", "--stdin", stdin=names, timeout=60) or b""
            return {name.removeprefix("./") for name in os.fsdecode(answer).split("\0") if name}
        with contextlib.suppress(OSError, ValueError):
            content = read_input(Path(self._workspace, ".gitignore"), LARGEST_PROJECT_FILE)
            rules = content.decode("utf-8-sig", "replace").splitlines()
            return set(filter(ignore_spec(rules).match_file, asked))
        return set()

    def scratch_for(self, paths: Collection[str]) -> list[str]:
        """The `scratch` patterns that would excuse the build output among these paths."""
        above = {path: [path[: end + 1] for end, each in enumerate(path) if each == "/"] for path in paths}
        candidates = {*paths, *(folder for folders in above.values() for folder in folders)}
        output = self.ignored(candidates)
        output |= {each for each in candidates if each.endswith("/") and is_tool_folder(each.split("/")[-2])}
        tracked = self._repository.tracked() if output else set()
        own = (path for path in paths if path not in tracked and path not in self._authored)
        return sorted({next((each for each in (*above[path], path) if each in output), "") for path in own} - {""})

    def _already_changing(self, ignored: set[str]) -> set[str]:
        """Having changed lately is not enough, for that is also true of output that was built and then forged.

        Something other than the verifier has to be seen at work: it holds the file open, or goes on writing.
        """
        held = ignored & self._held_open() if ignored else set()
        # For a file that did not exist, such as a rotated log or a journal, it is the folder that was changing.
        signs = {path: (path if self._status_before(path) else folder_of(path.rstrip("/"))) for path in ignored - held}
        lately = self._before.taken_ns - _LATELY_NS
        quiet = {
            sign: self._status_now(sign)
            for sign in set(signs.values())
            if (status := self._status_before(sign)) and status[CTIME] >= lately
        }
        watched, deadline = set(quiet), Deadline(_AFTERWARDS_SECONDS)
        while quiet and not deadline.passed:
            time.sleep(0.05)
            quiet = {sign: status for sign, status in quiet.items() if self._status_now(sign) == status}
        return held | {path for path, sign in signs.items() if sign in watched and sign not in quiet}

    def _held_open(self) -> set[str]:
        paths: set[str] = set()
        for pid in self._older_processes:
            with contextlib.suppress(psutil.Error, OSError):
                written = (file for file in psutil.Process(pid).open_files() if getattr(file, "mode", "w") != "r")
                paths.update(record_path(self._workspace, file.path) for file in written)
        return paths

    def _status_before(self, path: str) -> Status | None:
        return self._before.status(path.rstrip("/"))

    def _status_now(self, path: str) -> Status | None:
        try:
            status: Status = status_of(os.lstat(os.path.join(self._workspace, path)))
        except OSError:
            return None
        return status


def scratch_patterns(patterns: Iterable[str]) -> pathspec.GitIgnoreSpec:
    try:
        return ignore_spec((each[1:] if each.startswith("./") else each for each in patterns), strict=True)
    except ValueError as error:
        raise SettingsError(f"[verifier] scratch takes patterns as in .gitignore: {error}.") from error
