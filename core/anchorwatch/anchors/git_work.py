"""Telling what git brought during a command from what the agent wrote, and noting its commits and pushes."""

import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call, Charged
from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.git_sources import cloned_files, named_sources
from anchorwatch.model.clock import CLOCK_TICK_NS
from anchorwatch.model.records import ABSENT, Change, Commit, FileState, GitWork
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.programs.effects import WRITES
from anchorwatch.shell.programs.table import Kind
from anchorwatch.store.diffs import LARGEST_SHOWN, stored_content
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import state_in_git, still_holds
from anchorwatch.workspace.paths import is_inside, record_path
from anchorwatch.workspace.reflogs import Step

_LINK = 0o120000
_SUBMODULE = 0o160000


def note_git_work(call: Call, output: str, baseline: Baseline) -> None:
    mark, deed = call.launch.git, call.deed
    if mark is None or deed is None or not (deed.kinds or deed.runs_git("show")):
        return
    own_top, runs_git = str(baseline.observer.repository.top()), Kind.GIT in deed.kinds
    commits: list[Commit] = []
    written: list[Change] = []
    first_heads: dict[str, str] = {}
    for top, is_new, steps in mark.steps():
        if steps and not is_new:
            first_heads[top] = steps[0].old
        if top == own_top or top in call.worktrees or (is_new and deed.runs_git("worktree")):
            # While a build runs, a person may commit.
            made = [step for step in steps if step.is_commit and (runs_git or step.new[:7] in output)]
            commits += map(_as_commit, made)
            tree = _WorkTree(call, deed, baseline, top)
            written += tree.all_written(made) if is_new else tree.separate(steps, made)
            call.charged.work_trees += [top] if is_new else []
    call.charged.work_trees += mark.removed_work_trees()
    if runs_git or (call.charged.files and deed.runs_git("show")):
        tree = _WorkTree(call, deed, baseline, top := next(iter(call.worktrees), own_top))
        written += tree.separate_unmoved(mark.merged_tree(), *mark.stashes())
        written += tree.separate_named(first_heads.get(top, ""), [commit.id for commit in commits])
        _mark_clones(call, baseline)
    pushes = mark.pushes(call.started_ns - CLOCK_TICK_NS) if deed.runs_git("push") else []
    if commits or pushes or written:
        call.charged.git = GitWork(tuple(commits), tuple(map(one_line, pushes)), tuple(as_recorded(written, baseline)))


def as_recorded(changes: Sequence[Change], baseline: Baseline, charged: Charged | None = None) -> Iterator[Change]:
    """Each with its twin, and marked if git made it in the call that was so `charged`."""
    root, repository = baseline.observer.root, baseline.observer.repository
    whole, by_git = (charged.work_trees, charged.by_git) if charged else ([], set())
    tops = sorted({*repository.work_tree_tops().values(), *whole}, key=len, reverse=True) if changes else []
    own_top = str(repository.top()) if tops[1:] else ""
    for change in changes:
        absolute, twin = os.path.join(root, change.path), ""
        top = next((each for each in tops if absolute.startswith(f"{each}/")), "") if own_top else ""
        if top not in ("", own_top):
            twin = record_path(root, own_top + absolute.removeprefix(top))
        is_gits = not change.outside and (change.path in by_git or top in whole)
        yield replace(change, by_git=is_gits, twin=twin if is_inside(twin) else "") if is_gits or twin else change


def _mark_clones(call: Call, baseline: Baseline) -> None:
    root, tops = baseline.observer.root, baseline.observer.repository.work_tree_tops().values()
    paths = {os.path.join(root, path): path for path in call.charged.files.keys() - call.charged.by_git}
    call.charged.by_git.update(paths[each] for each in cloned_files(paths, tops, call.started_ns - CLOCK_TICK_NS))


def _as_commit(step: Step) -> Commit:
    subject = one_line(mask(step.message.partition(": ")[2]), 200)
    return Commit(step.new, subject, one_line(step.branch), step.old if step.verb == "commit (amend)" else "")


class _WorkTree:
    """Paths are from its top, as git gives them, except in what is returned."""

    def __init__(self, call: Call, deed: Deed, baseline: Baseline, top: str) -> None:
        self._call, self._deed, self._baseline, self._top = call, deed, baseline, top
        self._git, self._root = Repository(top), baseline.observer.root

    def separate(self, steps: Sequence[Step], made: Sequence[Step]) -> list[Change]:
        """Mark the files that a move of HEAD replaced. Returns what the command also wrote in them."""
        own = [step for step in made if step.verb != "commit (merge)"]
        moves = [step for step in steps if step.old != step.new and not step.is_commit]
        brought, dropped = set[str](), set[str]()
        for step in moves:
            paths = self._paths(step.old, step.new)
            if self._throws_away(step):  # And with the commits, whatever the session had written there.
                own_paths = set(filter(self._has_own, paths))
                if self._git.run("merge-base", "--is-ancestor", step.new, step.old) is None:
                    dropped |= own_paths
                else:
                    paths = [path for path in paths if path not in own_paths]
            brought.update(paths)
        self._call.charged.by_git.update(map(self._recorded, brought))
        taken_back, writable = self._taken_back(dropped), set(filter(self._may_write, brought))
        if not writable:
            return taken_back
        committed = [change for step in own for change in self._changes(step.old, step.new, writable)]
        changed = (path for path in self._git.edited() if self._recorded(path) in self._call.charged.files)
        return [*taken_back, *committed, *self._unsaved(writable.intersection(changed))]

    def separate_unmoved(self, merged: str, stashed: Iterable[str], popped: Iterable[str]) -> list[Change]:
        """The same for a merge that stopped short of a commit, and for the stash."""
        written, brought = [], self._paths("HEAD", merged) if merged else []
        for entry in (*stashed, *popped):
            untracked = self._git.names("ls-tree", "-rz", "--name-only", f"{entry}^3") if self._has_more(entry) else []
            brought += [*self._paths(f"{entry}^", entry), *untracked]
        by_hand = {path for path in brought if self._deed.writes_by_hand(self._recorded(path))}
        for entry in stashed if by_hand else ():
            written += self._changes(f"{entry}^", entry, by_hand)
        self._call.charged.by_git.update(self._recorded(path) for path in brought if stashed or path not in by_hand)
        return written

    def separate_named(self, first_head: str, made: Sequence[str]) -> list[Change]:
        """The same for files that were taken from another line of commits, as by `git checkout other -- file`."""
        charged, head = self._call.charged, self._git.head()
        changed, taken = charged.files.keys() - charged.by_git, set[str]()
        if not (changed and head):
            return []
        for source in named_sources(self._git, self._deed.commands, first_head or head.commit, made):
            paths = [path for path in self._paths(source.fork, source.commit) if self._recorded(path) in changed]
            theirs = self._states(source.commit, paths)
            for path in paths:
                if self._holds(path, theirs.get(path, ABSENT)) or (source.is_merged and self._is_left_to_git(path)):
                    taken.add(path)
        charged.by_git.update(map(self._recorded, taken))
        return self._taken_back(taken)

    def all_written(self, made: Sequence[Step]) -> list[Change]:
        """In a work tree that the command itself made, and that was therefore not followed yet."""
        untracked = self._git.names("ls-files", "-z", "--others", "--exclude-standard")
        committed = [change for step in made for change in self._changes(step.old, step.new)]
        return [*committed, *self._unsaved([*self._git.edited(), *untracked])]

    def _throws_away(self, step: Step) -> bool:
        return step.verb == "reset" and not self._git.lines("for-each-ref", "--count=1", "--contains", step.old)

    def _has_own(self, path: str) -> bool:
        return self._baseline.log.timeline.changes.has_own(self._recorded(path))

    def _taken_back(self, paths: Iterable[str]) -> list[Change]:
        """The reverse of the session's changes to these files, where the version that git put there lacks them."""
        log, reversals = self._baseline.log, []
        for path in sorted(filter(self._has_own, paths)):
            state, content = read_file(self._top, path, LARGEST_SHOWN)
            now = content if state.exists else b""
            for stretch in reversed(log.timeline.changes.stretches(self._recorded(path))):
                before, after = (stored_content(log.contents, each) for each in (stretch.before, stretch.after))
                if stretch.own and _is_undone(before, after, now):
                    reversals.append(self._change(path, stretch.after, stretch.before))
        return reversals

    def _holds(self, path: str, state: FileState) -> bool:
        return still_holds(self._top, path, state) if state.exists else not os.path.lexists(f"{self._top}/{path}")

    def _is_left_to_git(self, path: str) -> bool:
        """Whether no formatter ran, and no other command names it."""
        return Kind.FORMATTER not in self._deed.kinds and not self._deed.is_meant_for(self._recorded(path))

    def _may_write(self, path: str) -> bool:
        return bool(self._deed.kinds - {Kind.GIT}) or self._deed.does(self._recorded(path), *WRITES)

    def _has_more(self, stash_entry: str) -> bool:
        return self._git.has_object(f"{stash_entry}^3")

    def _paths(self, old: str, new: str) -> list[str]:
        if not old.strip("0"):
            return self._git.names("ls-tree", "-rz", "--name-only", new)
        return self._git.names("diff-tree", "-r", "-z", "--name-only", "--end-of-options", old, new)

    def _changes(self, old: str, new: str, among: set[str] | None = None) -> list[Change]:
        paths = [path for path in self._paths(old, new) if among is None or path in among]
        before, after = self._states(old, paths), self._states(new, paths)
        return [self._change(path, before.get(path, ABSENT), after.get(path, ABSENT)) for path in paths]

    def _unsaved(self, paths: Iterable[str]) -> Iterator[Change]:
        committed = self._states("HEAD", paths := sorted(paths))
        for path in paths:
            noticed = self._call.charged.files.get(self._recorded(path))
            now = noticed.after if noticed else read_file(self._top, path, 0)[0]
            yield self._change(path, committed.get(path, ABSENT), now)

    def _states(self, revision: str, paths: Sequence[str]) -> dict[str, FileState]:
        states, wanted = {}, set(paths)
        for entry in self._git.names("ls-tree", "-rzl", revision) if paths and revision.strip("0") else ():
            fields, _, path = entry.partition("\t")
            mode, _, blob, size = fields.split()
            if path in wanted and int(mode, 8) not in (_LINK, _SUBMODULE):
                states[path] = state_in_git(blob, int(mode, 8) & 0o777, int(size))
        return states

    def _change(self, path: str, before: FileState, after: FileState) -> Change:
        return Change(self._recorded(path), before, after)

    def _recorded(self, path: str) -> str:
        return record_path(self._root, os.path.join(self._top, path))


def _is_undone(before: bytes | None, after: bytes | None, now: bytes | None) -> bool:
    """Whether nothing of a change is left. With a version missing, the change is taken to stand."""
    if before is None or after is None or now is None:
        return False
    old, new, lines = (set(each.splitlines()) for each in (before, after, now))
    return old != new and lines.isdisjoint(new - old) and bool(new - old or old - new <= lines)
