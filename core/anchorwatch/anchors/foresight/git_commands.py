"""Playing one git command on the foreseen disk and repository."""

import itertools
import os
import re

from anchorwatch.analysis.shell import Command, Word
from anchorwatch.anchors.foresight.file_commands import play_copy
from anchorwatch.anchors.foresight.git_state import INDEX, ForeseenGit
from anchorwatch.anchors.foresight.outputs import arguments_of
from anchorwatch.anchors.losses import programs
from anchorwatch.anchors.losses.effects import Verb, effects_of, option_values
from anchorwatch.model.records import ABSENT
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import BRANCHES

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
_KEEP_COMMITS = ("merge", "cherry-pick", "rebase", "push", "tag", "bundle", "format-patch")
_STASH_ENTRY = re.compile(r"(?:stash@\{)?(\d+)\}?")


def play_git(command: Command, git: ForeseenGit) -> None:
    assert command.cwd
    action, *operands = command.operands(_WITH_VALUE) or [Word("")]
    is_known = all(word.known for word in operands) and not command.takes_input_as_arguments
    if not is_known:
        supplied = arguments_of(command, git.disk, _WITH_VALUE)[1:]
        if is_known := not set(supplied) <= set(operands):
            operands = supplied
    if action == "branch":
        _branch(command, operands if is_known else [], git)
    elif action == "reset":
        _reset(command, operands, git)
    elif action in ("add", "commit"):
        _save(command, command.cwd, operands if is_known else [Word(git.top)], git)
    elif action in _KEEP_COMMITS:
        names = [word.lstrip("+").partition(":")[0] for word in operands]
        for name in names if action in ("merge", "cherry-pick") else (*names, "HEAD"):
            git.keep(git.resolve(name.rpartition("..")[2]))
    elif not is_known:
        return
    elif action == "stash":
        _stash(command, command.cwd, operands, git)
    elif action in ("checkout", "switch", "restore"):
        _checkout(command, command.cwd, operands, git)
    elif action == "clean":
        _clean(command, command.cwd, operands, git)
    elif action == "mv":
        play_copy(command, operands, git.disk, moves=True)
    elif action == "rm" and command.has_option("f", "--force") and not command.has_option("n", "--cached"):
        git.outdated.add(INDEX)
        for path in git.listed(command.cwd, "--cached", "--", *operands) if operands else ():
            git.disk.put(path, ABSENT)
    elif action in ("worktree", "submodule"):
        for effect in effects_of([command]).of(Verb.CLEAN):
            if command.has_option("f", "--force") or not Repository(effect.path).run("status", "--porcelain"):
                git.disk.remove(effect.path)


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
    git.reset_index()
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
    edited = git.repository.names("diff", "-z", "--name-only", "--no-ext-diff")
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
        return
    paths = git.differing(commit, git.top) if is_hard else []
    back = git.steps_back(revision)
    git.commits = git.commits[: max(len(git.commits) - back, 0)] if back is not None else []
    git.move_head(commit)
    git.check_out(commit, paths)
    if not command.has_option("", "--soft"):
        git.reset_index()


def _checkout(command: Command, cwd: str, operands: list[Word], git: ForeseenGit) -> None:
    action, arguments = command.arguments[0], command.arguments
    if command.has_option("p", "--patch", "--ours", "--theirs", "--orphan", "--merge"):
        return
    if action == "restore":
        joined = [word.partition("=")[2] for word in arguments if word.startswith("--source=")]
        is_staged = command.has_option("S", "--staged")
        source = [*option_values(command, "-s", "--source"), *joined, *["HEAD"] * is_staged]
        if operands and programs.discards_edits(command):
            _put_back(git.resolve(source[0]) if source else INDEX, cwd, operands, git, removes=True)
            git.outdated |= {INDEX} if is_staged else set()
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
        git.outdated.add(INDEX)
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
        paths = [path for name in names if (path := f"{git.top}/{name}") not in edited]
    if branch != git.branch:
        git.kept_elsewhere += git.commits
        git.commits = git.commits if commit == git.head else []
    git.branch = branch
    git.move_head(commit)
    git.check_out(commit, paths)
    if paths:
        git.reset_index()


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


def _clean(command: Command, cwd: str, pathspecs: list[Word], git: ForeseenGit) -> None:
    if command.has_option("ni", "--dry-run", "--interactive") or not command.has_option("f", "--force"):
        return
    takes_folders = command.has_option("d") or bool(pathspecs)
    rules = [] if command.has_option("x") else ["--exclude-standard"]
    if command.has_option("X"):
        rules.append("--ignored")
    else:
        rules += [f"--exclude={each}" for each in option_values(command, "-e", "--exclude")]
        rules += [word for word in command.arguments if word.startswith("--exclude=")]
    # Listing each ignored file would mean all of node_modules.
    by_folder = ["--directory"] if command.has_option("xX") or not takes_folders else []
    for path in git.untracked(cwd, *by_folder, *rules, "--", *pathspecs):
        if not path.endswith("/") or (takes_folders and not os.path.lexists(f"{path}.git")):
            git.disk.remove(os.path.normpath(path))
