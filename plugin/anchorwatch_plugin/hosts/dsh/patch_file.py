"""Our rows in a DSH patch file. They stand between marker comments, and every other byte stays the user's."""

import codecs
import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import SequenceNode

from anchorwatch.model.text import one_line
from anchorwatch_plugin.installing import InstallError

_EMPTY_LIST = re.compile(r"^\[[ \t]*\](?=[ \t]*(?:#.*)?\r?$)", re.MULTILINE)
_EMPTY_LIST_SET_ASIDE = "# [] (set aside by anchorwatch)"


def with_block(path: Path, content: bytes | None, name: str, rows: list[Any]) -> bytes:
    """The file with the block called `name` holding these rows. `path` is for messages."""
    mark, text = _decode(path, content)
    newline = "\r\n" if "\r\n" in text else "\n"
    existing = _rows(path, text)
    if existing is not None and existing.flow_style:
        if existing.value or not _EMPTY_LIST.search(text):
            advice = "Write it with one `- ` item for each row, and run this again."
            raise InstallError(
                f"{path} is a list in [brackets], which cannot be added to. Nothing was changed. {advice}"
            )
        text = _EMPTY_LIST.sub(_EMPTY_LIST_SET_ASIDE, text)
    indent = " " * existing.start_mark.column if existing is not None and existing.value else ""
    body = [indent + line for line in _dump(rows).splitlines()]
    block = newline.join([f"# >>> {name} (managed by anchorwatch)", *body, f"# <<< {name}"])
    if found := _find(path, text, name):
        text = text[: found.start("block")] + block + text[found.end("block") :]
    elif text and not text.endswith("\n"):
        text += newline + block  # Still no final newline, so that removing the block gives back the same bytes.
    else:
        text += block + newline
    _rows(path, text)
    return mark + text.encode()


def without_block(path: Path, content: bytes | None, name: str) -> bytes | None:
    """The file without that block; None if nothing else was in it."""
    mark, text = _decode(path, content)
    found = _find(path, text, name)
    if found is None:
        return content
    before, after = text[: found.start()], text[found.end() :]
    text = before + after if found["end"] else before.removesuffix("\n").removesuffix("\r")
    if not text:
        return None
    if _rows(path, text) is None:
        text = text.replace(_EMPTY_LIST_SET_ASIDE, "[]")
    return mark + text.encode()


def read_block(path: Path, content: bytes | None, name: str) -> list[Any] | None:
    """The rows of that block, if the file has it."""
    text = _decode(path, content)[1]
    _rows(path, text)
    found = _find(path, text, name)
    return (YAML().load(found["block"]) or []) if found else None


def _decode(path: Path, content: bytes | None) -> tuple[bytes, str]:
    content = content or b""
    try:
        return codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b"", content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InstallError(f"{path} is not UTF-8 text. Nothing was changed. Save it as UTF-8.") from error


def _find(path: Path, text: str, name: str) -> re.Match[str] | None:
    opening, closing = rf"^# >>> {re.escape(name)} \(", rf"^# <<< {re.escape(name)}"
    found = re.search(rf"(?P<block>{opening}.*?{closing})[ \t]*(?P<end>\r?\n|\Z)", text, re.MULTILINE | re.DOTALL)
    if found is None and re.search(rf"{opening}|{closing}\s*$", text, re.MULTILINE):
        advice = "Remove what is left of that block, and run this again."
        raise InstallError(f"{path} has only one of the two marker lines of {name}. Nothing was changed. {advice}")
    return found


def _rows(path: Path, text: str) -> SequenceNode | None:
    try:
        document = YAML().compose(text)  # Nodes only: DSH's own tags, such as !!js, are never evaluated.
    except (YAMLError, RecursionError) as error:
        raise InstallError(f"{path} is not valid YAML: {one_line(str(error), 300)}. Nothing was changed.") from error
    if document is None or (document.tag == "tag:yaml.org,2002:null" and document.value == ""):
        return None
    if not isinstance(document, SequenceNode):
        raise InstallError(f"{path} is not a list of rows, as DSH expects. Nothing was changed.")
    return document


def _dump(rows: list[Any]) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 2**16
    yaml.dump(rows, stream)
    return stream.getvalue()
