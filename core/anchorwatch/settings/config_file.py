"""Reading config.toml, with errors that name the setting and what it allows."""

import contextlib
import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from anchorwatch.model.errors import SettingsError
from anchorwatch.settings.schema import Settings
from anchorwatch.settings.scopes import nearest_table

_ALLOWED = {
    bool: "true or false",
    str: "text in quotes",
    tuple: 'a list of texts, such as ["a", "b"]',
    dict: "a table of texts",
}
# A table's heading, a setting, or a stray word. Other lines continue the value above them.
_ENTRY_START = re.compile(r"^(?=\[|[ \t]*[\w-])", re.MULTILINE)


class ConfigFile:
    """The settings as they stand now: the file is read again whenever its bytes change."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: tuple[bytes, dict[str, Settings]] = (b"", {"": Settings()})
        self._salvaged = self._parsed

    def settings(self, workspace: str = "") -> Settings:
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            content = b""
        except OSError as error:
            raise SettingsError(f"{self.path} cannot be read: {error.strerror}.") from error
        if content != self._parsed[0]:
            self._parsed = (content, self.parse(content))
        by_workspace = self._parsed[1]
        return by_workspace[nearest_table(workspace, by_workspace)]

    def usable_settings(self, workspace: str = "") -> Settings:
        """The same, with each line that is wrong left out. For showing things only: a check may be missing."""
        with contextlib.suppress(SettingsError):
            return self.settings(workspace)
        content = b""
        with contextlib.suppress(OSError):
            content = self.path.read_bytes()
        if content != self._salvaged[0]:
            self._salvaged = (content, self._salvage(content))
        by_workspace = self._salvaged[1]
        return by_workspace[nearest_table(workspace, by_workspace)]

    def parse(self, content: bytes) -> dict[str, Settings]:
        """Settings by workspace; the key "" holds the global ones."""
        try:
            table = tomllib.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise SettingsError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from error
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"{self.path} is not valid TOML: {error}.") from error
        overrides = table.pop("workspace", {})
        parsed = {"": self._convert(table, "")}
        if not isinstance(overrides, dict) or not all(isinstance(each, dict) for each in overrides.values()):
            raise SettingsError(f'{self.path}: overrides go in tables such as [workspace."/abs/path"].')
        for folder, override in overrides.items():
            prefix = f'workspace."{folder}".'
            if not os.path.isabs(os.path.expanduser(folder)) or "\0" in folder:
                raise SettingsError(f"{self.path}: [{prefix[:-1]}] must name an absolute path.")
            if "anchor_root" in override:
                raise SettingsError(f"{self.path}: {prefix}anchor_root can only be set at the top of the file.")
            parsed[os.path.realpath(os.path.expanduser(folder))] = self._convert(_merged(table, override), prefix)
        return parsed

    def _salvage(self, content: bytes) -> dict[str, Settings]:
        kept, found, is_in_wrong_table = "", {"": Settings()}, False
        for entry in _ENTRY_START.split(content.decode("utf-8-sig", "replace")):
            is_heading = entry.lstrip().startswith("[")
            if is_in_wrong_table and not is_heading:
                continue
            try:
                found = self.parse((kept + entry).encode())
            except SettingsError:
                is_in_wrong_table = is_heading
            else:
                kept, is_in_wrong_table = kept + entry, False
        return found

    def _convert(self, table: dict[str, Any], prefix: str) -> Settings:
        self._check(table, Settings, prefix)
        return msgspec.convert(table, Settings)

    def _check(self, table: dict[str, Any], section: type[msgspec.Struct], prefix: str) -> None:
        types = {field.name: field.type for field in msgspec.structs.fields(section)}
        for name, value in table.items():
            if name not in types:
                close = difflib.get_close_matches(name, types, n=1)
                hint = f"Did you mean {close[0]}? " if close else ""
                raise SettingsError(f"{self.path}: {prefix}{name} is not a setting. {hint}Allowed: {', '.join(types)}.")
            kind = types[name]
            if isinstance(value, dict) and get_origin(kind) is None and issubclass(kind, msgspec.Struct):
                self._check(value, kind, f"{prefix}{name}.")
                continue
            try:
                msgspec.convert(value, kind)
            except msgspec.ValidationError as error:
                problem = f"{prefix}{name} = {value!r} is wrong. Allowed: {_allowed(kind)}."
                raise SettingsError(f"{self.path}: {problem}") from error


def _allowed(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return ", ".join(f'"{choice}"' for choice in arguments)
    if origin is tuple and get_origin(arguments[0]) is Literal:
        return f"a list out of {_allowed(arguments[0])}"
    if arguments and isinstance(arguments[-1], msgspec.Meta):
        return str(arguments[-1].description)
    return _ALLOWED.get(origin or kind, "a table")


def _merged(base: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    return base | {
        name: base[name] | value if isinstance(value, dict) and isinstance(base.get(name), dict) else value
        for name, value in override.items()
    }
