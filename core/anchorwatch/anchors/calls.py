"""A tool call between its pre and its post."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.observations import Observations
from anchorwatch.model.actions import Action, ActionKind
from anchorwatch.model.records import Anchor, FileState, GitWork, Head, Process, Target
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.programs.effects import Effect
from anchorwatch.shell.programs.surroundings import parse_in
from anchorwatch.workspace.paths import resolve
from anchorwatch.workspace.pending_changes import Noticed
from anchorwatch.workspace.reflogs import Mark


@dataclass
class Declared:
    """What a file tool says that it will do, and what came of that."""

    targets: list[Target] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    results: dict[str, FileState] = field(default_factory=dict)


@dataclass(frozen=True)
class Launch:
    """How things stood when a command began."""

    head: Head | None = None
    pids: frozenset[int] = frozenset()
    kill_targets: list[Process] = field(default_factory=list)
    git: Mark | None = None


@dataclass
class Charged:
    """The changes that were made while a call ran, and that are put down to it."""

    files: dict[str, Noticed] = field(default_factory=dict)
    ignored: dict[str, Noticed] = field(default_factory=dict)
    """These go on record only where they took something away."""
    nearby: dict[str, Noticed] = field(default_factory=dict)
    """Those in a work tree that it did not enter, which are likelier to be someone else's."""
    contested: set[str] = field(default_factory=set)
    """The files that another action could have changed."""
    folders: dict[str, int] = field(default_factory=dict)
    """Those that it removed or gave another mode, each with its earlier mode."""
    by_git: set[str] = field(default_factory=set)
    """The files that git replaced from commits that existed."""
    work_trees: list[str] = field(default_factory=list)
    """Those that it made or removed."""
    git: GitWork | None = None


@dataclass(eq=False)
class Call:
    id: str
    action: Action
    agent: str | None
    cwd: str
    named: CommandPaths
    paths: list[str]
    """What it declares it will change, or read."""
    sampled: bool
    """Due an anchor."""
    commands: tuple[Command, ...] = ()
    """Its shell text, parsed."""
    anchor: Anchor | None = None
    deed: Deed | None = None
    worktrees: set[str] = field(default_factory=set)
    """The other work trees that it enters."""
    declared: Declared = field(default_factory=Declared)
    launch: Launch = field(default_factory=Launch)
    charged: Charged = field(default_factory=Charged)
    observations: Observations = field(default_factory=Observations)
    started_ns: int = 0
    ended_ns: int = 0
    was_denied: bool = False
    """Its host may run it all the same."""

    @classmethod
    def of(
        cls,
        root: str,
        call_id: str,
        action: Action,
        agent: str | None,
        cwd: str | None,
        env: Mapping[str, str] | None = None,
        *,
        unroll: bool = False,
    ) -> "Call":
        try:
            resolve(root, ".", cwd)
        except ValueError:  # No folder has such a name.
            cwd = None
        try:
            paths = [resolve(root, path, cwd) for path in [edit.path for edit in action.edits] or action.reads]
        except ValueError:  # No file has such a name, so the host can only turn the call down.
            paths, action = [], Action(action.tool, detail=action.detail)
        commands = parse_in(action.command, root, cwd or "", env, unroll=unroll, run_by=action.run_by)
        if action.command:
            named = CommandPaths(root, commands)
        else:
            named = CommandPaths.of_description(action.detail, root, cwd or "")
        return cls(call_id, action, agent, cwd or "", named, paths, sampled=False, commands=commands)

    @property
    def is_free_ranging(self) -> bool:
        """It may change anything, and declares nothing."""
        return self.action.kind in (ActionKind.COMMAND, ActionKind.OTHER)

    @property
    def is_read_only(self) -> bool:
        """Its words show that it changes nothing."""
        return self.deed is not None and self.deed.is_read_only

    def destroys(self, path: str) -> bool:
        return self.deed is not None and self.deed.destroys(path)

    def is_meant_for(self, path: str) -> bool:
        return self.deed is not None and self.deed.is_meant_for(path)

    def declares(self, path: str) -> bool:
        if self.action.kind is not ActionKind.FILES:
            return False
        return path in self.paths or any(target.path == path for target in self.declared.targets)

    @property
    def summary(self) -> str:
        return self.action.summary(self.paths)
