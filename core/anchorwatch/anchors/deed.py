"""What an action says that it does: the effects of all its commands together."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.model.clock import Deadline
from anchorwatch.shell.parsing import Command, Redirect
from anchorwatch.shell.programs import file_effects, table
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.shell.programs.effects import WRITES, Effect, Verb
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.paths import record_path

_MOST_SUSPECTED = 1000
_REMOVERS = {"rm", "rmdir", "unlink", "mv", "cp", "rsync", "tee", "checkout", "restore", "clean", "-delete"}


@dataclass
class Deed:
    root: str
    agent: str | None
    named: CommandPaths
    """The files that the agent evidently meant."""
    commands: Sequence[Command] = ()
    effects: list[Effect] = field(default_factory=list)
    by_hand: list[Effect] = field(default_factory=list)
    """Those of the effects that the agent spelled out, and no script of the project's."""
    folders: dict[Kind, set[str | None]] = field(default_factory=lambda: defaultdict(set))
    """Where programs of each kind run. None is a folder that cannot be told."""
    suspected: list[str] = field(default_factory=list)
    """Each file that any word names, since any program may write. Where arguments cannot be told, each folder too."""
    is_file_tool: bool = False
    own_sources: set[str] = field(default_factory=set)
    """Those sources of its copies and moves that the session made."""

    @classmethod
    def of_commands(
        cls, root: str, agent: str | None, commands: Sequence[Command], named: CommandPaths, deadline: Deadline
    ) -> "Deed":
        """With no commands, such as for text that does not parse, anything may happen."""
        if any(map(_sweeps, commands)):  # Beside these, `ls src` or `cd src` is no sign that losing `src` was meant.
            named = CommandPaths(root, filter(_removes, commands))
        deed, disk = cls(root, agent, named, commands), Disk(deadline)
        for command in commands:
            deed.folders[table.kind_of(command)].add(command.cwd and os.path.realpath(command.cwd))
            for effect in (*file_effects.of_redirects(command, disk), *_effects_making_folders(command, disk)):
                deed.effects.append(effect)
                if not command.is_in_script:
                    deed.by_hand.append(effect)
        writes_anywhere = any(not each.target.known for each in _written_to(commands))
        if writes_anywhere or not commands:
            deed.folders[Kind.UNKNOWN].add(None)
        is_unclear = writes_anywhere or any(
            table.kind_of(each) is Kind.UNKNOWN for each in commands if not each.is_spelled_out
        )
        operands = (path for each in commands for path in disk.paths(each, each.operands()))
        deed.suspected = [path for path in islice(operands, _MOST_SUSPECTED) if is_unclear or not disk.is_folder(path)]
        return deed

    @classmethod
    def of_file_tool(cls, root: str, agent: str | None, effects: list[Effect]) -> "Deed":
        named = CommandPaths(root)
        named.paths.update(record_path(root, effect.path) for effect in effects)
        deed = cls(root, agent, named, effects=effects, by_hand=effects, is_file_tool=True)
        deed.folders[Kind.PLAIN].update(os.path.dirname(effect.path) for effect in effects)
        return deed

    @cached_property
    def kinds(self) -> set[Kind]:
        """Of the programs that may change more than their words say."""
        return {kind for kind, folders in self.folders.items() if folders and kind is not Kind.PLAIN}

    @cached_property
    def is_read_only(self) -> bool:
        """As far as we know its programs."""
        return not self.kinds and all(each.verb in (Verb.READ, Verb.SHOW) for each in self.effects)

    def runs_in(self, *kinds: Kind) -> set[str]:
        return {folder for kind in kinds for folder in self.folders.get(kind, ()) if folder}

    def runs_git(self, *words: str) -> bool:
        """Whether some git command has one of these words."""
        return any(each.name == "git" and not set(words).isdisjoint(each.arguments) for each in self.commands)

    def of(self, *verbs: Verb) -> list[Effect]:
        return [each for each in self.effects if each.verb in verbs and each.path]

    def does(self, path: str, *verbs: Verb) -> bool:
        """Whether its words do one of these to the file, or to a folder above it."""
        return any(effect.verb in verbs for effect in self._on(path))

    def destroys(self, path: str) -> bool:
        return self.does(path, Verb.DELETE) or self._is_sweeping

    def is_meant_for(self, path: str) -> bool:
        """Whether it writes this very file, or hands it or a folder above it to a program."""
        return self.does(path, *WRITES, Verb.MENTION) or os.path.join(self.root, path) in self._moved

    def writes_by_hand(self, path: str) -> bool:
        """Whether the file's new content is the agent's own text, and no program's output."""
        absolute = os.path.join(self.root, path)
        return self.is_file_tool or absolute in self._written_by_hand

    def only_edits(self, path: str) -> bool:
        """Whether an editor or a formatter changes the file in place, and nothing else can have."""
        verbs = {effect.verb for effect in self._on(path)} & {*WRITES}
        if verbs:
            return verbs <= {Verb.EDIT, Verb.APPEND} and Kind.GIT not in self.kinds
        return self.kinds == {Kind.FORMATTER}

    def overwrites(self, path: str) -> bool:
        """Whether it writes the file anew, from something other than the file itself."""
        return self.does(path, Verb.OVERWRITE, Verb.COMPOSE) and not self.does(path, Verb.READ)

    def empties(self, path: str) -> bool:
        """Whether that is all it can mean, as with `: > file`."""
        emptiers = [each for each in self.commands if each.name in ("", ":", "true", "truncate")]
        return self.does(path, Verb.OVERWRITE) and CommandPaths(self.root, emptiers).names_itself(path)

    def copies_over(self, path: str) -> bool:
        """Whether it puts some other file, which the session did not make, in this one's place."""
        sources = {effect.source for effect in self._on(path) if effect.verb is Verb.OVERWRITE and effect.source}
        return not sources <= self.own_sources

    def source_of(self, path: str) -> str | None:
        """The one file that was copied or moved to this path, if nothing else was written over it."""
        absolute = os.path.join(self.root, path)
        writes = [each for each in self._on(path) if each.verb in (Verb.OVERWRITE, Verb.COMPOSE)]
        if not all(each.source for each in writes):
            return None
        nearest = max((len(each.path) for each in writes), default=0)
        sources = {each.source + absolute.removeprefix(each.path) for each in writes if len(each.path) == nearest}
        return record_path(self.root, sources.pop()) if len(sources) == 1 else None

    def _on(self, path: str) -> Iterator[Effect]:
        place = os.path.join(self.root, path)
        while self._by_path:
            yield from self._by_path.get(place, ())
            if self.is_file_tool or (parent := os.path.dirname(place)) == place:
                return
            place = parent

    @cached_property
    def _by_path(self) -> dict[str, list[Effect]]:
        by_path = defaultdict(list)
        for effect in self.effects:
            is_vague = effect.verb is Verb.MENTION and f"{self.root}/".startswith(effect.path.rstrip("/") + "/")
            if not is_vague and (effect.verb in (*WRITES, Verb.MENTION) or not os.path.isdir(effect.path)):
                by_path[effect.path].append(effect)
        return by_path

    @cached_property
    def _is_sweeping(self) -> bool:
        return any(map(_sweeps, self.commands))

    @cached_property
    def _moved(self) -> set[str]:
        return {effect.source for effect in self.effects if effect.moves}

    @cached_property
    def _written_by_hand(self) -> set[str]:
        interpreters = (each for each in self.commands if table.program_of(each).effects is file_effects.interpreting)
        has_script = any(file_effects.inline_script(each) for each in interpreters)
        verbs = (Verb.COMPOSE, Verb.EDIT, Verb.APPEND, *([Verb.MENTION] if has_script else []))
        return {effect.path for effect in self.by_hand if effect.verb in verbs}


def _written_to(commands: Sequence[Command]) -> Iterator[Redirect]:
    return (each for command in commands for each in command.redirects if each.overwrites or each.appends)


def _effects_making_folders(command: Command, disk: Disk) -> Iterator[Effect]:
    for effect in table.effects_of(command, disk):
        if effect.verb is Verb.MAKE_FOLDER:
            disk.make_folder(effect.path)
        yield effect


def _sweeps(command: Command) -> bool:
    """Whether git discards work wherever it finds any."""
    match command.name, command.arguments:
        case "git", ["clean", *_]:
            return True
        case "git", ["reset" | "checkout" | "restore" | "switch", *rest]:
            return not {"--hard", ".", "-f", "--force"}.isdisjoint(rest)
    return False


def _removes(command: Command) -> bool:
    writes = any(each.overwrites and each.target != "/dev/null" for each in command.redirects)
    return writes or not _REMOVERS.isdisjoint(command.words)
