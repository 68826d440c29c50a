"""Where else a content can be found: at another path, in git, or in a copy or archive that the agent made."""

import contextlib
import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from anchorwatch.anchors.losses import archives
from anchorwatch.anchors.losses.rewrites import Lines, lines_of
from anchorwatch.model.records import Change, FileState
from anchorwatch.shell.programs.effects import Effect
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace.fingerprint import LARGEST_READ, is_stand_in, read_file, read_like
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import blob_names, is_blob_of, is_only_in_git
from anchorwatch.workspace.observer import Observer

_MOST_FILES_READ = 100
_MOST_NAMES_ASKED = 20
_COMMITS_SEARCHED = 50
_GIT_SECONDS = 120


class PlacesInGit(NamedTuple):
    """Where work goes when it is committed, stashed or staged."""

    tips: Sequence[str]
    has_index: bool = True


class Saved(NamedTuple):
    """What git has of a file."""

    versions: list[bytes]
    is_whole: bool
    """It has the very content that was asked about."""


@dataclass
class Survival:
    """The world as it is once `changes` are made."""

    observer: Observer
    changes: Sequence[Change]
    commits: Sequence[str] = ()
    """Where HEAD was before the action and when the session began, and what was being merged."""
    written: Sequence[Effect] = ()
    """What the session's latest commands copied, packed or wrote, wherever that was."""
    recently_written: Sequence[str] = ()
    cloned: Mapping[str, Repository] = field(default_factory=dict)
    """By their former top: the removed repositories whose commits were all pushed."""
    foreseen: Mapping[str, FileState] = field(default_factory=dict)
    """By absolute path: the changes that are yet to be made, so that the disk does not show them."""
    foreseen_contents: Mapping[str, bytes] = field(default_factory=dict)
    foreseen_places: Mapping[str, PlacesInGit] = field(default_factory=dict)
    foreseen_saved: Collection[str] = ()
    """The hashes that the line would commit, stash or pack."""
    packed_in: dict[str, str] = field(default_factory=dict)
    """By hash: the archive in which `elsewhere` found a content."""

    def content(self, state: FileState) -> bytes | None:
        """None if it is large, or was not kept."""
        known = self.foreseen_contents.get(state.hash)
        return self.observer.copier.content(state) if known is None else known

    def content_at(self, folder: str, path: str) -> bytes | None:
        """None if there is no such file, or it is too large."""
        if state := self.foreseen.get(os.path.join(folder, path)):
            return self.content(state) if state.exists else None
        return read_file(folder, path, LARGEST_READ, LARGEST_READ)[1]

    def is_version(self, blob: bytes, state: FileState) -> bool:
        """Git may store LF where the work tree has CRLF, and a pointer where it has a large file."""
        if len(blob) <= state.size and state.hash in (content_hash(blob), content_hash(blob.replace(b"\n", b"\r\n"))):
            return True
        if blob.startswith(b"version https://git-lfs") and b"size %d\n" % state.size in blob:
            return is_stand_in(state) or self._sha256_of(state).encode() in blob
        return is_blob_of(state, blob) or (is_stand_in(state) and bool(self.foreseen) and len(blob) == state.size)

    def committed(self, files: Mapping[str, FileState]) -> dict[str, Saved]:
        """At HEAD, and where it was before. This is the quick first question."""
        found: dict[str, Saved] = {}
        for repository, names in self._by_repository(files):
            places = self.foreseen_places.get(repository.workspace)
            versions = repository.versions([*([] if places else ["HEAD"]), *self.commits], names, _GIT_SECONDS) or {}
            for name, path in names.items():
                found[path] = self._saved(versions.get(name, []), files[path])
        return defaultdict(lambda: Saved([], False), found)

    def in_git(self, files: Mapping[str, FileState]) -> dict[str, Saved]:
        """In the index, the stash, or the latest commits that anything reaches. The content counts under any name."""
        found: dict[str, Saved] = {}
        for repository, names in self._by_repository(files):
            places = self.foreseen_places.get(repository.workspace) or _places_in(repository)
            as_blobs = {path: blob_names(self.content(files[path]) or None) for path in names.values()}
            sought = set[str]().union(*as_blobs.values())
            # Listing every name takes as long as the project is large, and finds only what git has an object of.
            lists_all = len(names) > _MOST_NAMES_ASKED or repository.missing(sought) != sought
            blobs = _blobs_in(repository, places, only=() if lists_all else names)
            asked = [(name, blob) for name, blob in blobs if name in names]
            contents = repository.read_objects([blob for _, blob in asked], _GIT_SECONDS) or []
            versions: dict[str, list[bytes]] = defaultdict(list)
            for (name, _), content in zip(asked, contents, strict=False):
                versions[name] += [] if content is None else [content]
            known = {blob for _, blob in blobs}
            for name, path in names.items():
                saved = self._saved(versions[name], files[path])
                found[path] = saved._replace(is_whole=saved.is_whole or bool(as_blobs[path] & known))
        return defaultdict(lambda: Saved([], False), found)

    def elsewhere(self, files: Mapping[str, FileState]) -> set[str]:
        """Those of the files whose content another one has now, or an archive."""
        missing = {state.hash: state for state in files.values()}
        for digest in (*self.foreseen_saved, *(change.after.hash for change in self.changes)):
            missing.pop(digest, None)
        sizes, root = {state.size: state for state in missing.values()}, self.observer.root
        changed = {change.path for change in self.changes}
        others = [each for each in self.observer.coverage.of_size(sizes) if each[0] not in changed] if sizes else []
        for path, state in (*others, *((each.path, each.after) for each in self.changes if each.after.size in sizes)):
            is_unread = (is_stand_in(state) or is_only_in_git(state)) and os.path.join(root, path) not in self.foreseen
            missing.pop(read_like(root, path, sizes[state.size]).hash if is_unread else state.hash, None)
        for path, state in files.items():
            if state.hash in missing and self._was_copied(path, state):
                del missing[state.hash]
        for archive in self._recent_paths if missing else ():
            for digest in archives.hashes_in(archive, sizes):
                if missing.pop(digest, None):
                    self.packed_in[digest] = archive
        return {path for path, state in files.items() if state.hash not in missing}

    def lines_elsewhere(self, but: str) -> Lines:
        """Work that was merged, split or saved as a patch turns up in the files that were written last."""
        return self._other_lines(but) if but in self._recent_lines else self._all_recent_lines

    def files_with(self, lines: Lines, but: str) -> dict[str, Lines]:
        """Those that have a good part of these lines, by absolute path, each with all its own."""
        having = {path: own for path, own in self._recent_lines.items() if 10 * len(lines & own) >= len(lines)}
        return {os.path.join(self.observer.root, path): own for path, own in having.items() if path != but}

    def lines_just_written(self) -> Lines:
        return frozenset().union(*(self._recent_lines.get(change.path, ()) for change in self.changes))

    @cached_property
    def _all_recent_lines(self) -> Lines:
        return self._other_lines("")

    def _other_lines(self, but: str) -> Lines:
        return frozenset().union(*(lines for path, lines in self._recent_lines.items() if path != but))

    @cached_property
    def _recent_paths(self) -> list[str]:
        """Absolute, and as the disk has them now."""
        made = [change.path for change in self.changes if change.after.exists][:_MOST_FILES_READ]
        written = [effect.path for effect in self.written][-_MOST_FILES_READ:]
        paths = (os.path.join(self.observer.root, path) for path in (*made, *self.recently_written, *written))
        return [path for path in dict.fromkeys(paths) if path not in self.foreseen]

    @cached_property
    def _recent_lines(self) -> dict[str, Lines]:
        root, found = self.observer.root, {}
        changed = {os.path.join(root, change.path) for change in self.changes}
        for change in [each for each in self.changes if each.after.exists][:_MOST_FILES_READ]:
            found[change.path] = _lines_or_patch(self.content(change.after) or b"")
        for path in self._recent_paths:
            if path not in changed:
                found[path] = _lines_or_patch(self.content_at("", path) or b"")
        return found

    def _was_copied(self, path: str, state: FileState) -> bool:
        """Whether a command put it somewhere that nothing follows, and it is still there."""
        absolute = os.path.join(self.observer.root, path)
        copies = (
            effect.path + absolute.removeprefix(effect.source)
            for effect in self.written
            if effect.source and f"{absolute}/".startswith(f"{effect.source}/")
        )
        return any(copy not in self.foreseen and read_like("", copy, state).hash == state.hash for copy in copies)

    def _saved(self, versions: list[bytes], state: FileState) -> Saved:
        return Saved(versions, any(self.is_version(blob, state) for blob in versions))

    def _sha256_of(self, state: FileState) -> str:
        hasher, known = hashlib.sha256(), self.foreseen_contents.get(state.hash)
        with contextlib.suppress(OSError):
            for piece in [known] if known else self.observer.copier.contents.pieces(state.hash):
                hasher.update(piece)
        return hasher.hexdigest()

    def _by_repository(self, paths: Iterable[str]) -> list[tuple[Repository, dict[str, str]]]:
        """Each with the paths by their names in it."""
        groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        homes: dict[str, tuple[str, str] | None] = {}
        for path in paths:
            absolute = os.path.join(self.observer.root, path)
            if (folder := os.path.dirname(absolute)) not in homes:
                homes[folder] = self._home_of(folder)
            if home := homes[folder]:
                groups[home][absolute.removeprefix(os.path.join(home[1], ""))] = path
        return [(Repository(asked), names) for (asked, _), names in groups.items()]

    def _home_of(self, folder: str) -> tuple[str, str] | None:
        """The repository to ask about files in this folder, and the top of their work tree."""
        worktrees = self.observer.coverage.worktrees
        gone = {top: str(self.observer.repository.top()) for top in worktrees if not os.path.isdir(top)}
        gone |= {top: repository.workspace for top, repository in self.cloned.items()}
        if above := [top for top in gone if f"{folder}/".startswith(f"{top}/")]:
            return gone[max(above, key=len)], max(above, key=len)
        repository = Repository(folder)
        if (top := repository.top()) is None:
            return None
        return _emptied_submodule(repository, top, Path(folder)) or (str(top), str(top))


def _emptied_submodule(repository: Repository, top: Path, folder: Path) -> tuple[str, str] | None:
    """Its commits stay with the repository above it."""
    modules = (repository.git_folders() or (top, top))[0] / "modules"
    for each in (folder, *folder.parents) if modules.is_dir() else ():
        if each.is_relative_to(top) and (kept := modules / each.relative_to(top)).joinpath("HEAD").exists():
            return str(kept), str(each)
    return None


def _places_in(repository: Repository) -> PlacesInGit:
    stashes = repository.lines("rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--") or []
    return PlacesInGit([*stashes, *(repository.lines("rev-parse", "--all", "HEAD") or ["HEAD"])])


def _blobs_in(repository: Repository, places: PlacesInGit, only: Iterable[str]) -> set[tuple[str, str]]:
    """With no names in `only`, those of every file."""
    pathspecs = [f":(top,literal){name}" for name in only]
    listed = repository.names("ls-files", "-z", "--stage", "--", *pathspecs) if places.has_index else []
    staged = {(name, entry.split()[1]) for entry, _, name in (each.partition("\t") for each in listed)}
    return staged | repository.recent_blobs(places.tips, _COMMITS_SEARCHED, pathspecs)


def _lines_or_patch(content: bytes) -> Lines:
    lines = lines_of(content)
    return lines | {line[1:] for line in lines if line.startswith(b"+")} if b"\n@@ " in content else lines
