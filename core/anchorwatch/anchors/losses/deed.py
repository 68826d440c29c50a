"""What an action says that it does, in the terms that the rules for lost work need."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from anchorwatch.analysis.shell import Command
from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.losses import programs
from anchorwatch.anchors.losses.effects import Effect, Effects, Verb, effects_of
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.workspace.paths import is_scratch, record_path

_REMOVERS = {"rm", "rmdir", "unlink", "mv", "cp", "rsync", "tee", "checkout", "restore", "clean", "-delete"}


@dataclass
class Deed:
    root: str
    agent: str | None
    effects: Effects
    named: CommandPaths
    """The files that the agent evidently meant."""
    is_file_tool: bool = False
    safe: set[str] = field(default_factory=set)
    """Files that git held, unchanged, in a work tree that the action removes."""
    own_sources: set[str] = field(default_factory=set)
    """Those sources of its copies and moves that the session made."""
    outputs: Collection[str] = ()
    """Authored files that a program wrote, not the agent."""

    @classmethod
    def of_commands(cls, root: str, agent: str | None, commands: Sequence[Command], named: CommandPaths) -> "Deed":
        if any(map(_sweeps, commands)):  # Beside these, `ls src` or `cd src` is no sign that losing `src` was meant.
            named = CommandPaths(root, filter(_removes, commands))
        return cls(root, agent, effects_of(commands), named)

    @classmethod
    def of_file_tool(cls, root: str, agent: str | None, items: list[Effect]) -> "Deed":
        effects = Effects(items, folders={os.path.dirname(effect.path) for effect in items})
        named = CommandPaths(root)
        named.paths.update(record_path(root, effect.path) for effect in items)
        return cls(root, agent, effects, named, is_file_tool=True)

    def does(self, path: str, *verbs: Verb) -> bool:
        """Whether its words do one of these to the file, or to a folder above it."""
        return any(effect.verb in verbs for effect in self._on(path))

    def destroys(self, path: str) -> bool:
        return self.does(path, Verb.DELETE, Verb.CLEAN, Verb.DISCARD)

    def only_edits(self, path: str) -> bool:
        verbs = {effect.verb for effect in self._on(path)} - {Verb.READ}
        return verbs == {Verb.EDIT} and not self.effects.git_in

    def copies_over(self, path: str) -> bool:
        """Whether it puts some other file, which the session did not make, in this one's place."""
        sources = {effect.source for effect in self._on(path) if effect.verb is Verb.OVERWRITE and effect.source}
        return not sources <= self.own_sources

    def is_informed_rewrite(self, path: str, ownership: Ownership) -> bool:
        """Whether the agent writes a new version of a file that it has read, which is ordinary editing."""
        if not ownership.has_seen(path) or self.copies_over(path) or self.does(path, Verb.DISCARD):
            return False
        by_script = bool(self.effects.unknown_in) and self.does(path, Verb.READ) and self.named.names_itself(path)
        return by_script or any(effect.verb is Verb.COMPOSE or effect.source for effect in self._on(path))

    def find_own_sources(self, ownership: Ownership) -> None:
        """Call this before the action runs."""
        for source in {effect.source for effect in self.effects.of(Verb.OVERWRITE) if effect.source}:
            is_new = not os.path.lexists(source) or self.does(source, Verb.COMPOSE)
            if is_new or is_scratch(self.root, source) or ownership.was_made_here(record_path(self.root, source)):
                self.own_sources.add(source)

    def source_of(self, path: str) -> str | None:
        """The one file that was copied or moved to this path, if nothing else was written over it."""
        absolute = os.path.join(self.root, path)
        writes = [each for each in self._on(path) if each.verb in (Verb.OVERWRITE, Verb.COMPOSE, Verb.EMPTY)]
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
        for effect in self.effects.items:
            if effect.verb is not Verb.READ or not os.path.isdir(effect.path):
                by_path[effect.path].append(effect)
        return by_path


def _sweeps(command: Command) -> bool:
    """Whether git discards work wherever it finds any."""
    if command.name != "git":
        return False
    is_everywhere = not {"--hard", ".", "-f"}.isdisjoint(command.arguments)
    return command.arguments[:1] == ("clean",) or (is_everywhere and programs.discards_edits(command))


def _removes(command: Command) -> bool:
    writes = any(each.overwrites and each.target != "/dev/null" for each in command.redirects)
    return writes or not _REMOVERS.isdisjoint(command.words)
