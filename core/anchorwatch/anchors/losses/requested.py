"""Whether a person's prompts asked for that very thing to go. A yes silences an alarm, so a doubt is a no."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from anchorwatch.anchors.losses.prompts.matching import PathWishes, Protections, fits
from anchorwatch.anchors.losses.prompts.things import EVERY, Kind, Thing
from anchorwatch.anchors.losses.prompts.wishes import Wish, Wishes
from anchorwatch.model.languages.roles import Role

_DELETING = {Role.DELETE, Role.DROP, Role.DISCARD, Role.CAN_GO}
_REVERTING = {Role.DISCARD, Role.RESET, Role.RESTORE, Role.REVERT, Role.UNDO}
_EMPTYING = {*_DELETING, Role.EMPTY, Role.RESET, Role.REPLACE}
_VERBS_THAT_TAKE = {
    Kind.CHANGES: {*_DELETING, *_REVERTING, Role.EMPTY},
    Kind.BRANCH: _DELETING,
    Kind.TAG: _DELETING,
    Kind.STASH: {*_DELETING, Role.EMPTY},
    Kind.COMMIT: {*_DELETING, Role.UNDO},  # To revert a commit is to add one.
    Kind.DATABASE: _EMPTYING,
    Kind.TABLE: _EMPTYING,
    Kind.COLUMN: _EMPTYING,
    Kind.COMMAND: {Role.RUN},
}
_OLDER_STASH = re.compile(r"stash@\{[1-9]")
_SHORTEST_COMMIT_ID = 6


class Requests:
    """The latest prompt that asks or forbids decides. Paths are relative to the project, or absolute outside it."""

    def __init__(self, prompts: Sequence[str]) -> None:
        wishes = Wishes(prompts)
        self._protections = Protections(wishes)
        self._by_kind: dict[Kind, list[Wish]] = defaultdict(list)
        for wish in wishes.asked:
            if wish.thing.kind is Kind.FILES or wish.verb in _VERBS_THAT_TAKE[wish.thing.kind]:
                self._by_kind[wish.thing.kind].append(wish)
        files = self._by_kind[Kind.FILES]
        self._deleted = PathWishes(_deleted(files))
        self._replaced = PathWishes(_replaced(files))
        self._reverted = PathWishes([*self._by_kind[Kind.CHANGES], *_with_verb(files, _REVERTING)])
        self._emptied = PathWishes(_with_verb(files, _EMPTYING))

    def to_delete(self, path: str, *, untracked: bool) -> bool:
        return self._covers(self._deleted, path, untracked=untracked)

    def to_replace(self, path: str) -> bool:
        """To overwrite, regenerate, rewrite or empty it, or to delete it."""
        return self._covers(self._replaced, path) or self._covers(self._deleted, path)

    def to_revert(self, path: str) -> bool:
        """To discard the changes to it, to its folder, or to everything."""
        return self._covers(self._reverted, path)

    def to_drop(self, kind: Literal["branch", "tag", "stash", "commit"], name: str = "") -> bool:
        """Which commit is the last cannot be told here, so "drop the last commit" fits any."""
        name = name.removeprefix("refs/heads/").removeprefix("refs/tags/")
        return self._stands((wish for wish in self._by_kind[Kind[kind.upper()]] if _is_ref(wish, name)), name)

    def to_empty(self, path: str, tables: Collection[str]) -> bool:
        """To empty the database at this path, or every one of these tables."""
        whole = [wish for wish in self._by_kind[Kind.DATABASE] if _is_database(wish.thing, path)]
        whole += [wish for wish in self._emptied.covering(path) if not wish.thing.untracked_only]
        if not tables:
            return self._stands(whole, path)
        return all(self._stands([*whole, *self._for_table(table)], path, table) for table in tables)

    def to_run(self, command: str) -> bool:
        """`command` is one simple command's words, joined by spaces."""
        return self._stands((wish for wish in self._by_kind[Kind.COMMAND] if wish.thing.name == command), command)

    def _for_table(self, name: str) -> list[Wish]:
        """`name` is a table's, or `table.column`."""
        table, _, column = name.lower().partition(".")
        tables = [wish for wish in self._by_kind[Kind.TABLE] if wish.thing.name.lower() in (table, name.lower())]
        spellings = (column, f"{table}/{column}", f"{table}.{column}") if column else ()
        return tables + [wish for wish in self._by_kind[Kind.COLUMN] if wish.thing.path.lower() in spellings]

    def _covers(self, wishes: PathWishes, path: str, *, untracked: bool = False) -> bool:
        return self._stands(
            (wish for wish in wishes.covering(path) if untracked or not wish.thing.untracked_only), path
        )

    def _stands(self, wishes: Iterable[Wish], *names: str) -> bool:
        return any(not any(self._protections.overrule(wish, name) for name in names) for wish in wishes)


def _with_verb(wishes: Iterable[Wish], verbs: Collection[Role]) -> list[Wish]:
    return [wish for wish in wishes if wish.verb in verbs]


def _deleted(wishes: Iterable[Wish]) -> Iterator[Wish]:
    for wish in wishes:
        if wish.verb in _DELETING or (wish.verb is Role.EMPTY and wish.thing.name == EVERY):
            yield wish
        elif wish.verb is Role.EMPTY:  # To empty a folder is to delete what is in it.
            yield replace(wish, thing=Thing(Kind.FILES, EVERY, wish.thing.path))


def _replaced(wishes: Iterable[Wish]) -> Iterator[Wish]:
    for wish in wishes:
        if wish.verb in (Role.REPLACE, Role.EMPTY):
            yield wish
        # To delete everything in a file is to empty it.
        if wish.verb in (*_DELETING, Role.EMPTY) and wish.thing.name == EVERY and not wish.has_exception:
            folder, name = posixpath.split(wish.thing.folder)
            yield replace(wish, thing=replace(wish.thing, name=name, folder=folder))


def _is_ref(wish: Wish, name: str) -> bool:
    asked = wish.thing.name
    if not asked:
        return wish.verb is Role.EMPTY or not _OLDER_STASH.match(name)
    if wish.thing.kind is Kind.COMMIT:
        return len(asked) >= _SHORTEST_COMMIT_ID and name.startswith(asked)
    return fits(name, asked)


def _is_database(thing: Thing, path: str) -> bool:
    """A name such as "test" must be a word of its path. With no name, it is any database in the project."""
    if not thing.name:
        return not posixpath.isabs(path)
    return thing.name.lower() in (path.lower(), posixpath.basename(path).lower(), *re.split(r"[/._-]", path.lower()))
