"""From the text of config.toml to settings. A mistake costs the setting that it is in, and is described."""

import difflib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from anchorwatch.model.settings.safe_side import SAFE_SIDES
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.settings.toml_text import Entry, Names, Unparsed, read_entries
from anchorwatch.model.text import one_line

_WORKSPACE = "workspace"
_EVERYWHERE = ""
_ALLOWED = {
    bool: "true or false",
    str: "text in quotes",
    tuple: 'a list of texts, such as ["a", "b"]',
    dict: "a table of texts",
}
# These apply only where they are meant to. `enabled` in some other table must not stop all recording.
_NEVER_GUESSED_ELSEWHERE = ("enabled", "protect.mode", "export.otlp")


def _kinds(section: type[msgspec.Struct], above: Names = ()) -> Iterator[tuple[Names, Any]]:
    for field in msgspec.structs.fields(section):
        yield (*above, field.name), field.type
        if _is_table(field.type):
            yield from _kinds(field.type, (*above, field.name))


def _is_table(kind: Any) -> bool:
    return get_origin(kind) is None and issubclass(kind, msgspec.Struct)


_KINDS = dict(_kinds(Settings))


class Applied(NamedTuple):
    """What holds in one workspace."""

    settings: Settings
    doubts: dict[str, str]
    """The settings that guard something and are wrong, each with its mistake."""
    given: frozenset[str]
    """The names of those that are not left to their defaults."""


class Reading:
    def __init__(self, text: str = "", *, unreadable: str = "") -> None:
        """`unreadable` says why the text may not be the file's, which puts every guard in doubt."""
        entries, self.syntax_errors = read_entries(text)
        self.mistakes = [f"{error}." for error in self.syntax_errors]
        self._values: dict[str, dict[Names, Any]] = defaultdict(dict, {_EVERYWHERE: {}})
        self._doubts: dict[str, dict[str, tuple[Any, str]]] = defaultdict(dict)
        for entry in entries:
            self._take(entry)
        if unreadable:
            self._distrust_all(f"it cannot be read: {unreadable}.")
        self.by_workspace = {scope: self._applied(scope) for scope in {*self._values, *self._doubts}}
        """The key "" holds the global ones."""

    def _take(self, entry: Entry) -> None:
        names, value = entry
        first = names[0] if names[:1] in _KINDS else _nearest(names[0], [*_names_below(()), _WORKSPACE])
        if first != _WORKSPACE:
            self._take_setting(_EVERYWHERE, "", names, value)
            return
        if names[0] != _WORKSPACE:
            self.mistakes.append(f"{names[0]} is not a setting. It is read as {_WORKSPACE}.")
        folder = os.path.expanduser(names[1]) if names[1:] and "\0" not in names[1] else ""
        if os.path.isabs(folder) and names[2:]:
            self._take_setting(os.path.realpath(folder), f'workspace."{names[1]}".', names[2:], value)
        elif os.path.isabs(folder) and value == {}:
            self._values.setdefault(os.path.realpath(folder), {})
        elif names[1:] or value != {}:
            mistake = f'{".".join(names)} is wrong: overrides name an absolute path, as in [workspace."/abs/path"].'
            # Nothing tells which folder was meant, so its guards are in doubt everywhere.
            guards = [guard for guard in _guards_meant(names[2:]) if guard != "enabled"] if names[2:] else []
            self._note(_EVERYWHERE, mistake, guards, value)

    def _take_setting(self, scope: str, prefix: str, names: Names, value: Any) -> None:
        is_member = get_origin(_KINDS.get(names[:-1])) is dict  # Of [keys], say.
        setting = names[:-1] if is_member else names
        kind, shown = _KINDS.get(setting), prefix + ".".join(names)
        if kind is None:
            self._note(scope, _unknown(prefix, names), _guards_meant(names), value)
        elif scope and names == ("anchor_root",):
            self._note(scope, f"{shown} can only be set at the top of the file.", [], value)
        elif not _fits({names[-1]: value} if is_member else value, kind):
            self._note(scope, _wrong(shown, value, kind), _guards_meant(setting), value)
        elif is_member:
            self._values[scope].setdefault(setting, {})[names[-1]] = value
        elif _is_table(kind):
            self._values.setdefault(scope, {})
        else:
            self._values[scope][setting] = value

    def _note(self, scope: str, mistake: str, guards: Iterable[str], written: Any) -> None:
        effects = []
        for guard in guards:
            self._doubts[scope][guard] = written, mistake
            effects.append(f"{guard}: {SAFE_SIDES[guard].meanwhile}")
        self.mistakes.append(f"{mistake} Until it is mended, {'; '.join(effects)}." if effects else mistake)

    def _distrust_all(self, mistake: str) -> None:
        self.mistakes.append(f"{mistake} Until it is mended, each setting that guards something takes the safe side.")
        for scope in list(self._values):
            values = self._values[_EVERYWHERE] | self._values[scope]
            for guard in SAFE_SIDES.keys() - {"enabled"}:
                self._doubts[scope][guard] = values.get(tuple(guard.split(".")), []), mistake

    def _applied(self, scope: str) -> Applied:
        own = self._values[scope]
        values = self._values[_EVERYWHERE] | own
        inherited = self._doubts[_EVERYWHERE].items()
        doubts = {guard: each for guard, each in inherited if tuple(guard.split(".")) not in own} | self._doubts[scope]
        for guard, (written, _) in doubts.items():
            for name, value in SAFE_SIDES[guard].values(written).items():
                names = (*guard.split(".")[:-1], name)
                # What a list of dangers rightly holds stays in it.
                values[names] = [*values.get(names, ()), *value] if name in ("deny", "pause_on") else value
        tables: dict[str, Any] = {}
        for names, value in values.items():
            (tables.setdefault(names[0], {}) if names[1:] else tables)[names[-1]] = value
        mistakes = {guard: mistake for guard, (_, mistake) in doubts.items()}
        return Applied(msgspec.convert(tables, Settings), mistakes, frozenset(map(".".join, values)))


def _fits(value: Any, kind: Any) -> bool:
    if isinstance(value, Unparsed) or (isinstance(value, str) and "\0" in value):
        return False
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return False
    return True


def _names_below(table: Names) -> list[str]:
    return [names[-1] for names in _KINDS if names[:-1] == table]


def _nearest(name: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(name[:40].lower(), list(names), n=1, cutoff=cutoff)), None)


def _guards_meant(names: Names) -> list[str]:
    """The guards that these names may stand for: misspelt, or in the wrong table."""
    meant: Names = ()
    for name in names:
        if meant and not _is_table(_KINDS[meant]):
            break
        if (found := _nearest(name, _names_below(meant))) is None:
            meant = ()
            break
        meant = (*meant, found)
    if meant:
        return [guard for guard in SAFE_SIDES if tuple(guard.split("."))[: len(meant)] == meant]
    elsewhere = (guard for guard in SAFE_SIDES if guard not in _NEVER_GUESSED_ELSEWHERE)
    return [guard for guard in elsewhere if _nearest(names[-1], [guard.rpartition(".")[2]], cutoff=0.85)]


def _unknown(prefix: str, names: Names) -> str:
    depth = next(depth for depth in range(len(names)) if names[: depth + 1] not in _KINDS)
    above, allowed = names[:depth], _names_below(names[:depth])
    if not allowed:
        return _wrong(prefix + ".".join(above), {}, _KINDS[above])
    hint = f"Did you mean {close}? " if (close := _nearest(names[depth], allowed)) else ""
    return (
        f"{prefix}{one_line('.'.join(names[: depth + 1]), 80)} is not a setting. {hint}Allowed: {', '.join(allowed)}."
    )


def _wrong(name: str, value: Any, kind: Any) -> str:
    """Free text is not repeated, since it may be an address or a header with a secret in it."""
    is_free_text = any(each in (str, dict) for each in (kind, get_origin(kind), *get_args(kind)))
    shown = "" if is_free_text or isinstance(value, Unparsed | dict) else f" = {one_line(repr(value), 80)}"
    return f"{name}{shown} is wrong. Allowed: {_allowed(kind)}."


def _allowed(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return ", ".join(f'"{choice}"' for choice in arguments)
    if origin is tuple and get_origin(arguments[0]) is Literal:
        return f"a list out of {_allowed(arguments[0])}"
    if arguments and isinstance(arguments[-1], msgspec.Meta):
        return str(arguments[-1].description)
    return _ALLOWED.get(origin or kind, "a table")
