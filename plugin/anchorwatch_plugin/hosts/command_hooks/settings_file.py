"""Editing a host's settings file so that uninstalling gives back the bytes that were there."""

import codecs
import copy
import glob
import json
import re
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from anchorwatch_plugin.installing import InstallError, Replacement, read_existing

Document = MutableMapping[str, Any]
Edit = Callable[[Document], None]


class WrongShape(ValueError):
    """The file parses, but is not laid out as the host expects."""


def section(parent: Document, name: str, kind: type[dict[str, Any]] | type[list[Any]]) -> Any:
    """The table or list of that name, which is made if it is missing."""
    if not isinstance(parent.setdefault(name, kind()), kind):
        raise WrongShape(f"`{name}` is not {'a list' if kind is list else 'a table'}")
    return parent[name]


def drop_if_empty(parent: Document, name: str) -> None:
    if name in parent and not parent[name]:
        del parent[name]


def read_document(path: Path) -> Document:
    return _parse(path, _text(path, read_existing(path)))


def plan_adding(path: Path, add: Edit) -> Replacement:
    before = read_existing(path)
    return Replacement(path, before, _edited(path, before, add))


def plan_removing(path: Path, add: Edit, remove: Edit) -> Replacement:
    """If nothing but our entries has changed since a backup was made, that backup's bytes come back."""
    before = read_existing(path)
    after = _edited(path, before, remove)
    if after is None or after == before:
        return Replacement(path, before, before)
    for backup in sorted(path.parent.glob(f"{glob.escape(path.name)}.anchorwatch-*.bak"), reverse=True):
        original = read_existing(backup)
        try:
            round_trip = _edited(path, _edited(path, original, add), remove) or b""
            if _edited(path, original, remove) == original and round_trip.split() == after.split():
                return Replacement(path, before, original)
        except InstallError:
            continue
    return Replacement(path, before, None if after.strip() in (b"", b"{}") else after)


def _edited(path: Path, content: bytes | None, edit: Edit) -> bytes | None:
    text = _text(path, content)
    document = _parse(path, text)
    unedited = copy.deepcopy(document)
    try:
        edit(document)
    except WrongShape as error:
        raise _refusal(path, str(error)) from error
    if document == unedited:
        return content
    edited = tomlkit.dumps(document) if path.suffix == ".toml" else _json_like(text, document)
    # tomlkit can leave an existing key under a new table's header.
    if isinstance(document, tomlkit.TOMLDocument) and tomlkit.parse(edited).unwrap() != document.unwrap():
        raise _refusal(path, "it is laid out in a way that cannot be edited safely")
    if "\r\n" in text:
        edited = re.sub(r"\r?\n", "\r\n", edited)
    mark = codecs.BOM_UTF8 if (content or b"").startswith(codecs.BOM_UTF8) else b""
    return mark + edited.encode(errors="backslashreplace")  # Which is also how JSON writes a lone surrogate.


def _json_like(text: str, document: Document) -> str:
    indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    ending = "\n" if text.endswith("\n") or not text else ""
    return json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + ending


def _text(path: Path, content: bytes | None) -> str:
    try:
        return (content or b"").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _refusal(path, "it is not UTF-8 text") from error


def _parse(path: Path, text: str) -> Document:
    try:
        document = tomlkit.parse(text) if path.suffix == ".toml" else json.loads(text if text.strip() else "{}")
    except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
        raise _refusal(path, f"it is not valid {path.suffix[1:].upper()} ({error})") from error
    if not isinstance(document, dict):
        raise _refusal(path, "it does not hold a JSON object")
    return document


def _refusal(path: Path, problem: str) -> InstallError:
    return InstallError(f"{path} cannot be used: {problem}. Nothing was changed. Mend it and run the command again.")
