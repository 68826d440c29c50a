"""A worktree of our own in which to commit. Whatever the hooks stage or change there, none of it is the operator's."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.records import Head
from anchorwatch.model.text import one_line
from anchorwatch.session.run.places.operators_git import NO_HOOKS, NO_UPKEEP, PATHS_ON_STDIN, Git, literally
from anchorwatch.workspace.git_command import GitFailed
from anchorwatch.workspace.scratch.folder import MARK, remove_folder, scratch_folder

_OWN_REF = "refs/worktree/anchorwatch"
_GIT_FOLDERS = "anchorwatch-commits"
# Hooks may ask which branch this is, to refuse `main` or to name a ticket. So HEAD names the operator's branch until
# git calls its editor, which is this. The commit then lands on a ref that only our tree has.
_LEAVE_THE_BRANCH = f"git symbolic-ref HEAD {_OWN_REF} && :"


class Version(NamedTuple):
    mode: str
    """As git writes it."""
    content: bytes


def merge_in_own_tree(operators: Git, head: Head, other: str, message: str) -> tuple[str, list[str]]:
    """A merge commit that is on no branch, or else the files that conflict."""
    with _own_tree(operators, Head("", head.commit)) as ours:
        options = ("--quiet", "--no-ff", "--no-commit", "--no-squash", "--no-rerere-autoupdate")
        ours.quietly("merge", *options, other, good_exits=(0, 1))
        if conflicts := ours.listed("diff", "--name-only", "--diff-filter=U", "-z"):
            return "", conflicts
        ours.run(*NO_UPKEEP, *NO_HOOKS, "commit", "--quiet", "--file=-", stdin=os.fsencode(message))
        return ours.find("HEAD"), []


def commit_in_own_tree(operators: Git, head: Head, files: Mapping[str, Version | None], message: str) -> str | None:
    """A commit on top of `head` that changes just these files, and is on no branch. None if they change nothing."""
    with _own_tree(operators, head) as ours:
        _stage(ours, files)
        staged = ours.listed(*NO_UPKEEP, "diff", "--cached", "--name-only", "--no-renames", "-z")
        if strays := [path for path in staged if path not in files]:
            raise GitFailed(f"it would also have changed {one_line(', '.join(strays))}")
        if not staged:
            return None
        wanted = ours.text(*NO_HOOKS, "write-tree")
        _lend_ignored_files(operators, ours.folder)
        hooks = ("-c", f"core.hooksPath={operators.path_of('hooks')}")
        options = ("--quiet", "--edit", "--no-status", "--cleanup=whitespace", "--file=-")
        ours.run(*hooks, *NO_UPKEEP, "commit", *options, stdin=os.fsencode(message))
        commit, *parents = ours.text("rev-list", "--parents", "--max-count=1", _OWN_REF).split()
        if changed := ours.listed("diff-tree", "-r", "--name-only", "-z", wanted, commit):
            raise GitFailed(f"a commit hook changed what was verified: {one_line(', '.join(changed))}")
        if parents != head.commit.split():
            raise GitFailed("a commit hook made a commit of its own")
        return commit


@contextlib.contextmanager
def _own_tree(operators: Git, head: Head) -> Iterator[Git]:
    common = (operators.folder / operators.text("rev-parse", "--git-common-dir")).resolve()
    with scratch_folder(outside=operators.folder) as folder:
        ours = Git(folder / "tree" / operators.folder.name, _environment(folder))
        # A worktree needs a commit to start from, even where the branch has none.
        start = head.commit or operators.text("commit-tree", "-m", "Empty", operators.text("mktree"))
        operators.run(*NO_HOOKS, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(ours.folder), start)
        try:
            _unregister(ours, common / _GIT_FOLDERS / folder.name)
            if Path(ours.text("rev-parse", "--show-toplevel")) != ours.folder:
                raise GitFailed("core.worktree points every worktree of this repository at your files")
            ours.run(*NO_HOOKS, *NO_UPKEEP, "reset", "--quiet", "--hard", "--no-recurse-submodules")
            if head.commit:
                ours.run(*NO_HOOKS, "update-ref", _OWN_REF, head.commit)
            ours.run(*NO_HOOKS, "symbolic-ref", "HEAD", head.branch or _OWN_REF)
            yield ours
        finally:
            _remove_git_folders(common, folder.name)


def _environment(folder: Path) -> dict[str, str]:
    return {"GIT_EDITOR": _LEAVE_THE_BRANCH, MARK: str(folder)}


def _unregister(ours: Git, place: Path) -> None:
    """Move its git folder out of `worktrees`. Left there by a kill, it would keep the operator off the branch."""
    registered = Path(ours.text("rev-parse", "--absolute-git-dir"))
    (registered / "gitdir").write_bytes(os.fsencode(f"{ours.folder / '.git'}\n"))
    place.parent.mkdir(exist_ok=True)
    registered.rename(place)
    (ours.folder / ".git").write_bytes(os.fsencode(f"gitdir: {place}\n"))
    with contextlib.suppress(OSError):
        registered.parent.rmdir()


def _remove_git_folders(common: Path, own: str) -> None:
    """Ours, and those that a kill has left without their trees."""
    for pointer in (common / _GIT_FOLDERS).glob("*/gitdir"):
        with contextlib.suppress(OSError):
            if pointer.parent.name == own or not os.path.exists(pointer.read_bytes().removesuffix(b"\n")):
                remove_folder(pointer.parent)
    with contextlib.suppress(OSError):
        (common / _GIT_FOLDERS).rmdir()


def _stage(ours: Git, files: Mapping[str, Version | None]) -> None:
    git = (*NO_HOOKS, *NO_UPKEEP)
    written = {path: version for path, version in files.items() if version}
    # All go first, with any folder that they leave empty: a file may take a folder's place, or a link's.
    if present := files.keys() & ours.listed("ls-files", "-z"):
        ours.run(*git, "rm", "--quiet", "--force", *PATHS_ON_STDIN, stdin=literally(present))
    for path, version in written.items():
        target = ours.folder / path
        if target.parent.resolve() != target.parent or os.path.lexists(target):
            raise GitFailed(f"something that is committed stands in the way of {one_line(path)}")
        target.parent.mkdir(parents=True, exist_ok=True)
        if version.mode == "120000":
            target.symlink_to(os.fsdecode(version.content))
        else:
            target.write_bytes(version.content)
            target.chmod(int(version.mode[-3:], 8))
    for mode, options in (("100644", ["--chmod=-x"]), ("100755", ["--chmod=+x"]), ("120000", [])):
        if paths := [path for path, version in written.items() if version.mode == mode]:
            ours.run(*git, "add", "--force", *options, *PATHS_ON_STDIN, stdin=literally(paths))


def _lend_ignored_files(operators: Git, tree: Path) -> None:
    """Hooks need `node_modules`, `.venv` and the like. A folder stays a folder, so that `name/` still ignores it."""
    for path in operators.listed("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        source = operators.folder / path
        with contextlib.suppress(OSError):
            for each in list(source.iterdir()) if path.endswith("/") else [source]:
                link = tree / each.relative_to(operators.folder)
                if link.parent.resolve() == link.parent and not os.path.lexists(link):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(each)
