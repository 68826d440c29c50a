"""Playing `git apply` and `patch`: git applies the patch to copies of its files, in a temporary folder."""

import contextlib
import os
import tempfile
from pathlib import Path

from anchorwatch.anchors.protection.disk import MOST_AT_STAKE, ForeseenDisk
from anchorwatch.model.records import ABSENT
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.programs.outputs import input_of, option_values
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed
from anchorwatch.workspace.merging import scratch_git

_LEAVE_FILES_ALONE = ("--check", "--cached", "--stat", "--numstat", "--summary", "--dry-run", "--backup", "--output")
_NARROWING = ("--include", "--exclude", "--directory")
# These choose what a diff holds, and run no program.
_HARMLESS_IN_A_DIFF = (
    *("-R", "-U", "-p", "-w", "-b", "-M", "--unified", "--patch", "--binary", "--cached", "--staged", "--no-"),
    *("--full-index", "--diff-filter", "--ignore-", "--relative", "--src-prefix", "--dst-prefix", "--color=never"),
)


def play_patch(command: Command, disk: ForeseenDisk, top: str = "") -> None:
    """`top` is the work tree of a `git apply`, whose patches name files from there."""
    if not command.cwd or (command.has_option("", *_LEAVE_FILES_ALONE) and not command.has_option("", "--apply")):
        return
    options = ["--unidiff-zero", *(["--reverse"] if command.has_option("R", "--reverse") else [])]
    options += [word for word in command.arguments if word.startswith("-p") and word[2:].isdigit()]
    options += [f"-p{value}" for value in option_values(command, "-p", "--strip")]
    options += [f"{name}={value}" for name in _NARROWING if top for value in option_values(command, name)]
    for patch in _patches_of(command, disk, is_git=bool(top)):
        with tempfile.TemporaryDirectory(prefix="anchorwatch-") as scratch, contextlib.suppress(GitFailed):
            base = top if top and b"diff --git " in patch else command.cwd
            _apply(patch, options, base, command.cwd, Path(scratch), disk)


def _patches_of(command: Command, disk: ForeseenDisk, is_git: bool) -> list[bytes]:
    files = command.operands(("-p", *_NARROWING))[1:] if is_git else option_values(command, "-i", "--input")
    if paths := disk.paths(command, [word for word in files if word.known]):
        return list(filter(None, map(disk.content, paths)))
    diffs = [_diff_by(each) for each in command.upstream()]
    return list(filter(None, diffs if any(diffs) else [input_of(command, disk)]))


def _diff_by(command: Command) -> bytes | None:
    if command.name != "git" or command.arguments[:1] != ("diff",) or not command.cwd:
        return None
    words = command.arguments[1:]
    kept = [each for each in words if each == "--" or not each.startswith("-") or each.startswith(_HARMLESS_IN_A_DIFF)]
    known = [each for each in kept if each.known]
    return Repository(command.cwd).run("diff", "--no-ext-diff", "--no-textconv", "--no-color", *known)


def _apply(patch: bytes, options: list[str], base: str, cwd: str, scratch: Path, disk: ForeseenDisk) -> None:
    """Raises GitFailed if the patch does not fit, and then the real command changes nothing either."""
    # A renamed file has two names, and each direction lists one.
    listings = (scratch_git(str(scratch), "apply", "--numstat", "-z", *each, stdin=patch)[1] for each in _both(options))
    names = {os.fsdecode(entry.split(b"\t", 2)[-1]) for listing in listings for entry in listing.split(b"\0") if entry}
    if len(names) > MOST_AT_STAKE:
        disk.is_whole = False
        return
    copies = {os.path.join(base, name): scratch / name for name in names}
    if any(not copy.resolve().is_relative_to(scratch.resolve()) for copy in copies.values()):
        return
    for path, copy in copies.items():
        if not disk.exists(path):
            continue
        if (content := disk.content(path)) is None:
            disk.is_whole = False
            return
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    scratch_git(str(scratch), "apply", *options, stdin=patch)
    for path, copy in copies.items():
        if copy.is_symlink() or not os.path.realpath(path).startswith(f"{os.path.realpath(cwd)}/"):
            continue
        if copy.is_file():
            disk.write(path, copy.read_bytes())
        else:
            disk.put(path, ABSENT)


def _both(options: list[str]) -> tuple[list[str], list[str]]:
    forwards = [each for each in options if each != "--reverse"]
    return forwards, [*forwards, "--reverse"]
