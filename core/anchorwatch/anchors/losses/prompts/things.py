"""What the object of a request stands for."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from anchorwatch.anchors.losses.prompts.tokens import Token
from anchorwatch.model.languages.roles import Role

EVERY = "*"

_EXTENSION = re.compile(r"\.?[A-Za-z0-9]+")
_COMMAND_SEPARATOR = re.compile(r"&&|;")


class Kind(Enum):
    FILES = auto()
    CHANGES = auto()
    BRANCH = auto()
    TAG = auto()
    STASH = auto()
    COMMIT = auto()
    DATABASE = auto()
    TABLE = auto()
    COLUMN = auto()
    COMMAND = auto()


KIND_OF_NOUN = {
    Role.CHANGES: Kind.CHANGES,
    Role.BRANCH: Kind.BRANCH,
    Role.TAG: Kind.TAG,
    Role.STASH: Kind.STASH,
    Role.COMMIT: Kind.COMMIT,
    Role.DATABASE: Kind.DATABASE,
    Role.TABLE: Kind.TABLE,
    Role.COLUMN: Kind.COLUMN,
}
_NOUNS = {*KIND_OF_NOUN, Role.FILE, Role.FILES, Role.FOLDER, Role.FOLDERS, Role.CONTENTS, Role.ROWS}
_PLACE_MARKS = {Role.IN, Role.FROM, Role.OF, Role.TO}
_ADJECTIVES = {Role.THE, Role.THIS, Role.OLD, Role.ALL, Role.UNSAVED, Role.UNTRACKED, Role.LAST}


@dataclass(frozen=True)
class Thing:
    kind: Kind
    name: str = ""
    """May have wildcards. For files it is one part of a path. Empty for the stash, the last commit or the database."""
    folder: str = ""
    at_any_depth: bool = False
    untracked_only: bool = False

    @property
    def path(self) -> str:
        return posixpath.join(self.folder, self.name)

    @property
    def is_many(self) -> bool:
        """Whether it takes in things that the prompt does not name."""
        return EVERY in self.name or self.kind is Kind.DATABASE


@dataclass(frozen=True)
class _Phrase:
    """A noun with its name and adjectives."""

    roles: frozenset[Role]
    name: str
    is_bare: bool
    """Its name is an ordinary word, with nothing to say that it is a name."""

    def has(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)


def things_in(tokens: Sequence[Token], shared: frozenset[Role], *, place_comes_first: bool) -> Iterator[Thing]:
    """The items of a list. `shared` is what the rest of the clause says of each, as in "these branches:"."""
    items = [_head_and_place(item, place_comes_first) for item in split(tokens, {Role.COMMA, Role.AND})]
    if not items:
        return
    # "a and b from x" are both in x, and "the a and b folders" are both folders.
    common_place = items[0 if place_comes_first else -1][1]
    first, last = items[0][0], items[-1][0]
    for head, place in items:
        if head.is_bare and not first.is_bare and not first.has(Role.BRANCH, Role.TAG) and not last.roles & _NOUNS:
            continue  # "Delete a.md and test".
        if head is not first and head.roles == {Role.STASH}:
            continue
        if not head.roles & _NOUNS:
            nouns = (first.roles | last.roles) & {Role.BRANCH, Role.TAG, Role.TABLE}
            head = replace(head, roles=head.roles | nouns)
        if head.name and not place and first.has(Role.CHANGES) and not place_comes_first:
            head, place = first, head  # "The changes to a and b".
        elif head.name and not place and last.has(Role.CHANGES) and place_comes_first:
            head, place = last, head
        elif head.name and not place and common_place and not (first.name and last.name):
            continue  # "Everything in a and b": it may be b, or what is in it.
        if thing := _thing(replace(head, roles=head.roles | shared), place or common_place):
            yield thing


def commands_in(text: str) -> Iterator[Thing]:
    for command in _COMMAND_SEPARATOR.split(text):
        try:
            words = shlex.split(command)
        except ValueError:
            return
        if words:
            yield Thing(Kind.COMMAND, " ".join(map(_with_home, words)).removeprefix("sudo "))


def split(tokens: Sequence[Token], separators: set[Role]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.role in separators:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def as_path(name: str) -> str:
    return posixpath.normpath(_with_home(name))


def _with_home(name: str) -> str:
    first, slash, rest = name.partition("/")
    return os.path.expanduser("~") + slash + rest if first in ("~", "$HOME") else name


def _head_and_place(tokens: Sequence[Token], place_comes_first: bool) -> tuple[_Phrase, _Phrase | None]:
    for at in range(1, len(tokens)):
        if tokens[at].role in _PLACE_MARKS and tokens[at - 1].role not in (*_ADJECTIVES, Role.SUBJECT):
            before, after = _phrase(tokens[:at]), _phrase(tokens[at + 1 :])
            return (after, before) if place_comes_first else (before, after)
    return _phrase(tokens), None


def _phrase(tokens: Sequence[Token]) -> _Phrase:
    roles = frozenset(token.role for token in tokens)
    names = [token.text for token in tokens if token.role in (Role.NAME, Role.WORD)]
    if not names and Role.FOLDER in roles:
        names = [token.text for token in tokens if token.role is Role.OLD]  # "The old folder".
    return _Phrase(roles, " ".join(names), is_bare=roles == {Role.WORD})


def _thing(head: _Phrase, place: _Phrase | None) -> Thing | None:
    picks_some = head.has(Role.OLD, Role.THIS, Role.LAST)
    if head.has(Role.CHANGES):
        return None if picks_some else _changes(head, place)
    if head.has(Role.COLUMN):  # Its table, or a file that it is said to be in, stands as its folder.
        return Thing(Kind.COLUMN, head.name, place.name if place else "") if head.name else None
    if place and not head.name and (head.has(Role.ROWS) or place.has(Role.TABLE, Role.DATABASE)):
        if picks_some:
            return None
        return Thing(Kind.DATABASE if place.has(Role.DATABASE) else Kind.TABLE, place.name)
    if kind := next((kind for noun, kind in KIND_OF_NOUN.items() if head.has(noun)), None):
        return None if place else _of_git_or_database(kind, head)
    if head.has(Role.ROWS) or (place and (not place.name or place.roles.intersection(KIND_OF_NOUN))):
        return None
    files = _files(head, as_path(place.name) if place else "")
    return None if files and files.is_many and picks_some else files


def _changes(head: _Phrase, place: _Phrase | None) -> Thing | None:
    if place:
        files = _files(place, "") if place.name else None
        return replace(files, kind=Kind.CHANGES) if files else None
    # "Undo the changes" most often means the agent's last ones.
    return Thing(Kind.CHANGES, EVERY) if head.has(Role.ALL, Role.UNSAVED) else None


def _of_git_or_database(kind: Kind, head: _Phrase) -> Thing | None:
    if head.name:
        return Thing(kind, head.name)
    if head.has(Role.OLD):
        return None
    if kind is Kind.DATABASE or (kind is Kind.TABLE and head.has(Role.ALL)):
        return Thing(Kind.DATABASE)
    if kind is Kind.STASH:
        return Thing(kind, EVERY if head.has(Role.ALL) else "")
    return Thing(kind) if kind is Kind.COMMIT and head.has(Role.LAST) else None


def _files(head: _Phrase, folder: str) -> Thing | None:
    untracked_only = head.has(Role.UNTRACKED)
    folder = "" if folder == "." else folder
    if not head.name:
        is_one = head.has(Role.FILE, Role.FOLDER) and head.has(Role.THE) and not head.has(Role.ALL)
        if is_one or head.has(Role.UNSAVED) or not (folder or untracked_only):
            return None
        return Thing(Kind.FILES, EVERY, folder, untracked_only=untracked_only)
    is_plural = head.has(Role.FILES, Role.FOLDERS, Role.ALL)
    is_type = head.has(Role.FILES) or (head.has(Role.FILE) and (head.has(Role.ALL) or bool(folder)))
    if is_type and _EXTENSION.fullmatch(head.name) and not head.has(Role.FOLLOWING):
        return Thing(Kind.FILES, f"*.{head.name.lstrip('.').lower()}", folder, True, untracked_only)
    if head.has(Role.ALL) and head.has(Role.WORD) and not head.has(Role.FOLDER, Role.FOLDERS):
        return None
    parent, name = posixpath.split(as_path(posixpath.join(folder, _with_home(head.name))))
    if name in ("", ".", ".."):
        return None
    # A file is commonly called by its name alone. Folders' names, such as `data`, recur too often for that.
    is_file_name = "." in name[1:] and EVERY not in name and not folder
    at_any_depth = "/" not in head.name and (is_plural or is_file_name)
    return Thing(Kind.FILES, name, parent, at_any_depth, untracked_only)
