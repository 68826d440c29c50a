"""Playing one git command on the foreseen disk and repository."""

import codecs
import itertools
import os
import re

from anchorwatch.anchors.protection.disk import MOST_AT_STAKE
from anchorwatch.anchors.protection.git_aliases import behind_alias
from anchorwatch.anchors.protection.git_patches import play_patch
from anchorwatch.anchors.protection.git_state import INDEX, ForeseenGit
from anchorwatch.anchors.protection.git_submodules import Play, play_in_submodules, submodules
from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.programs.outputs import arguments_of, option_values
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import BRANCHES, TAGS

_WITH_VALUE = (
    "-e",
    "-s",
    "-b",
    "-B",
    "-c",
    "-C",
    "-m",
    "-am",
    "-qm",
    "-qam",
    "-F",
    "--exclude",
    "--source",
    "--message",
)
_KEEP_COMMITS = ("merge", "cherry-pick", "rebase", "pull", "push", "tag", "bundle", "format-patch")
_WOULD_REMOVE = b"Would remove "
_STASH_ENTRY = re.compile(r"(?:stash@\{)?(\d+)\}?")


def play_git(command: Command, git: ForeseenGit, play: Play) -> None:
    """`play` takes each command that this one runs: in a submodule, or as an alias."""
    if (meant := behind_alias(command, git)) is not None:
        for each in meant:
            play(each)
        return
    _play_in_this_repository(command, git)
    play_in_submodules(command, command.operands(_WITH_VALUE), git, play)


def _play_in_this_repository(command: Command, git: ForeseenGit) -> None:
    assert command.cwd
    action, *operands = command.operands(_WITH_VALUE) or [Word("")]
    is_known = all(word.known for word in operands) and not command.takes_input_as_arguments
    if not is_known:
        supplied = arguments_of(command, git.disk, _WITH_VALUE)[1:]
        if is_known := not set(supplied) <= set(operands):
            operands = supplied
    if action == "branch":
        _branch(command, operands if is_known else [], git)
    elif action == "config" and len(pair := operands[1:] if operands[:1] == ["set"] else operands) == 2:
        git.settings.append("=".join(pair))
    elif action == "reset":
        _reset(command, operands, git)
    elif action in ("add", "commit"):
        _save(command, command.cwd, operands if is_known else [Word(git.top)], git)
    elif action == "tag" and command.has_option("d", "--delete"):
        for tag in operands:
            git.tips.pop(TAGS + tag, None)
    elif action in _KEEP_COMMITS:
        if incoming := _incoming(command, action, operands, git):
            git.bring_in(incoming)
        names = [word.lstrip("+").partition(":")[0] for word in operands]
        for name in names if action in ("merge", "cherry-pick") else (*names, "HEAD"):
            git.keep(git.resolve(name.rpartition("..")[2]))
    elif action == "apply":
        play_patch(command, git.disk, git.top)
    elif not is_known:
        return
    elif action == "read-tree" and command.has_option("u") and command.has_option("", "--reset") and operands:
        _put_back(git.resolve(operands[-1]), git.top, [], git, removes=True)
    elif action == "checkout-index" and command.has_option("f", "--force") and not command.has_option("", "--prefix"):
        everything = [Word(".")] if command.has_option("a", "--all") else []
        if pathspecs := operands or everything:
            _put_back(INDEX, command.cwd, pathspecs, git, removes=False)
    elif action == "stash":
        _stash(command, command.cwd, operands, git)
    elif action in ("checkout", "switch", "restore"):
        _checkout(command, command.cwd, operands, git)
    elif action == "clean":
        _clean(command, command.cwd, git)
    elif action == "rm" and command.has_option("f", "--force") and not command.has_option("n") and operands:
        git.unstage(paths := git.listed(command.cwd, "--cached", "--", *operands))
        git.disk.remove([] if command.has_option("", "--cached") else paths)
    elif action == "worktree" and operands[:1] == ["remove"]:
        by_name = [each.folder for each in git.repository.worktrees() if os.path.basename(each.folder) in operands]
        _remove_checkouts(command, [*git.disk.paths(command, operands[1:]), *by_name], git)
    elif action == "submodule" and operands[:1] == ["deinit"]:
        _remove_checkouts(command, list(submodules(git.top, command.cwd, operands[1:])), git)


def _incoming(command: Command, action: str, operands: list[Word], git: ForeseenGit) -> str | None:
    """The commit whose files a merge, rebase or pull brings, as far as it has been fetched."""
    if action not in ("merge", "rebase", "pull") or command.has_option("", "--abort", "--no-overwrite-ignore"):
        return None
    named = ("/".join(operands[:2]) if operands[1:] else "") if action == "pull" else "".join(operands[:1])
    return git.resolve(named or "@{upstream}")


def _remove_checkouts(command: Command, folders: list[str], git: ForeseenGit) -> None:
    is_forced = command.has_option("f", "--force")
    git.disk.remove(each for each in folders if is_forced or not Repository(each).run("status", "--porcelain"))


def _save(command: Command, cwd: str, pathspecs: list[Word], git: ForeseenGit) -> None:
    is_add = command.arguments[0] == "add"
    if pathspecs or command.has_option("Au" if is_add else "a", "--all", "--update"):
        paths = git.differing(INDEX, cwd, pathspecs)
        if is_add and not command.has_option("u", "--update"):
            rules = [] if command.has_option("f", "--force") else ["--exclude-standard"]
            paths += git.untracked(cwd, *rules, "--", *pathspecs or [Word(git.top)])
        git.staged |= git.snapshot(paths)
    if not is_add:
        # What was staged before the line goes into the commit too.
        earlier = git.repository.names("diff-index", "-z", "--name-only", "--cached", git.head) if git.head else []
        git.commits.append(git.snapshot(f"{git.top}/{name}" for name in earlier) | git.staged)
        git.staged = {}


def _stash(command: Command, cwd: str, operands: list[Word], git: ForeseenGit) -> None:
    action = operands[0] if operands and "--" not in command.arguments[:2] else "push"
    if action in ("push", "save"):
        _push_stash(command, cwd, [word for word in operands if word != "push"] if action == "push" else [], git)
    elif action == "clear":
        git.stashes.clear()
    elif action in ("pop", "apply", "drop"):
        named = _STASH_ENTRY.fullmatch(operands[1] if operands[1:] else "0")
        if named is None or (place := int(named[1])) >= len(git.stashes):
            return
        if (action == "drop" or _apply_stash(place, git)) and action != "apply":
            del git.stashes[place]


def _push_stash(command: Command, cwd: str, pathspecs: list[Word], git: ForeseenGit) -> None:
    tracked, untracked = git.differing(git.head, cwd, pathspecs), []
    if command.has_option("ua", "--include-untracked", "--all"):
        untracked = git.untracked(cwd, "--exclude-standard", "--", *pathspecs or [Word(git.top)])
    entry = git.snapshot([*tracked, *untracked])
    git.check_out(git.head, list(entry))
    git.staged, git.keeps_index = {}, False
    if entry := {path: state for path, state in entry.items() if not state.same_content(git.disk.state(path))}:
        git.stashes.insert(0, entry)


def _apply_stash(place: int, git: ForeseenGit) -> bool:
    """False if git would refuse, because a file of the entry has been edited."""
    entry = git.stashes[place]
    if isinstance(entry, dict):
        for path, state in entry.items():
            git.disk.put(path, state)
        return True
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-commit-id")
    names = git.repository.names(*listing, f"{entry}^", entry)
    edited = git.repository.edited()
    if any(name in edited and f"{git.top}/{name}" not in git.disk.after for name in names):
        return False
    git.check_out(entry, [f"{git.top}/{name}" for name in names])
    untracked = (f"{git.top}/{name}" for name in git.repository.names(*listing, "--root", f"{entry}^3"))
    git.check_out(f"{entry}^3", [path for path in untracked if not git.disk.exists(path)])
    return True


def _reset(command: Command, operands: list[Word], git: ForeseenGit) -> None:
    revision = operands[0] if operands else "HEAD"
    is_hard, commit = command.has_option("", "--hard"), git.resolve(revision)
    if commit is None and is_hard:  # It may yet be fetched or computed. Whichever it is, the edits go.
        revision, commit = "HEAD", git.resolve("HEAD")
    if commit is None or len(operands) > 1 or ("--" in command.arguments and not is_hard):
        git.unstage(
            git.listed(command.cwd or git.top, "--cached", "--", *operands[commit is not None :] or [Word(".")])
        )
        return
    paths = git.differing(commit, git.top) if is_hard else []
    if is_hard and commit != git.head:
        git.bring_in(commit, is_forced=True)
    back = git.steps_back(revision)
    git.commits = git.commits[: max(len(git.commits) - back, 0)] if back is not None else []
    git.move_head(commit)
    git.check_out(commit, paths)
    if not command.has_option("", "--soft"):
        git.unstage()


def _checkout(command: Command, cwd: str, operands: list[Word], git: ForeseenGit) -> None:
    action, arguments = command.arguments[0], command.arguments
    if command.has_option("p", "--patch", "--ours", "--theirs", "--orphan", "--merge"):
        return
    if action == "restore":
        is_staged = command.has_option("S", "--staged")
        source = [*option_values(command, "-s", "--source"), *(["HEAD"] if is_staged else [])]
        if operands and (command.has_option("W", "--worktree") or not is_staged):
            _put_back(git.resolve(source[0]) if source else INDEX, cwd, operands, git, removes=True)
        if operands and is_staged:
            git.unstage(git.listed(cwd, "--cached", "--", *operands))
        return
    new = next((value for option, value in itertools.pairwise(arguments) if _names_a_branch(option)), "")
    if new and new in operands:
        operands.remove(Word(new))
    starts_with_a_path = "--" in arguments and operands[:1] == list(arguments[arguments.index(Word("--")) + 1 :][:1])
    commit = None if starts_with_a_path else git.resolve(operands[0] if operands else "HEAD")
    if commit is None:
        if operands and action == "checkout" and not new:
            _put_back(INDEX, cwd, operands, git, removes=False)
    elif operands[1:]:
        _put_back(commit, cwd, operands[1:], git, removes=False)
        git.unstage(git.listed(cwd, "--cached", "--", *operands[1:]))
    elif not (new and BRANCHES + new in git.tips and not command.has_option("BC")):
        target = operands[0] if operands else git.branch
        branch = new or (target if BRANCHES + target in git.tips else "")
        _switch(branch, commit, git, is_forced=command.has_option("f", "--force", "--discard-changes"))


def _names_a_branch(option: str) -> bool:
    return re.fullmatch(r"-[qf]*[bBcC]", option) is not None


def _put_back(revision: str | None, cwd: str, pathspecs: list[Word], git: ForeseenGit, *, removes: bool) -> None:
    if revision is not None:
        git.check_out(revision, git.differing(revision, cwd, pathspecs), removes=removes)


def _switch(branch: str, commit: str, git: ForeseenGit, *, is_forced: bool) -> None:
    paths = git.differing(commit, git.top) if is_forced or commit != git.head else []
    if paths and not is_forced:  # Edits are carried along, or else git refuses.
        names = git.repository.names("diff-tree", "-r", "-z", "--name-only", git.head, commit)
        edited = {*git.differing(git.head, git.top), *git.untracked(git.top, "--exclude-standard")}
        paths = [path for name in names[:MOST_AT_STAKE] if (path := f"{git.top}/{name}") not in edited]
    if commit != git.head:
        git.bring_in(commit, is_forced=is_forced)
    if branch != git.branch:
        git.kept_elsewhere += git.commits
        git.commits = git.commits if commit == git.head else []
    git.branch = branch
    git.move_head(commit)
    git.check_out(commit, paths)
    if is_forced:
        git.unstage()


def _branch(command: Command, names: list[Word], git: ForeseenGit) -> None:
    is_forced = command.has_option("fDM", "--force")
    if command.has_option("dD", "--delete"):
        for name in names if is_forced and not command.has_option("r", "--remotes") else ():
            if name != git.branch:
                git.tips.pop(BRANCHES + name, None)
    elif names and (is_forced or BRANCHES + names[-1 if command.has_option("m") else 0] not in git.tips):
        if command.has_option("mM", "--move"):
            old = names[0] if names[1:] else git.branch
            if tip := git.tips.pop(BRANCHES + old, None):
                git.tips[BRANCHES + names[-1]] = tip
                git.branch = names[-1] if old == git.branch else git.branch
        elif commit := git.resolve(names[1] if names[1:] else "HEAD"):
            git.tips[BRANCHES + names[0]] = commit
            git.kept_elsewhere += git.commits


def _clean(command: Command, cwd: str, git: ForeseenGit) -> None:
    """Git itself says what it would remove, which is more than its pathspecs suggest."""
    if command.has_option("ni", "--dry-run", "--interactive") or not command.has_option("f", "--force"):
        return
    options = (re.sub(r"^(-[a-zA-Z]*)q", r"\1n", word) for word in command.arguments[1:])
    loud = [word for word in options if not word.startswith(("--q", "--no-", "--i"))]  # None may undo the dry run.
    said = Repository(cwd).run("-c", "core.quotePath=false", "clean", "--dry-run", *loud) or b""
    names = [
        _unquoted(line.removeprefix(_WOULD_REMOVE)) for line in said.split(b"\n") if line.startswith(_WOULD_REMOVE)
    ]
    added = {path for snapshot in (git.staged, *git.commits) for path in snapshot}
    paths = [os.path.normpath(os.path.join(cwd, name)) for name in names]
    git.disk.remove(paths, added.__contains__ if added else None)


def _unquoted(name: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)
