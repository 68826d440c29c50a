"""Whether two versions of a file differ only in layout: white space, quote style and trailing commas."""

import ast
import contextlib
import re
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

LARGEST_COMPARED = 1_000_000
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.){0,2000}"|(?<!\w)'(?:[^'\\\n]|\\.){0,2000}'|\w+|[-+<>=!&|]+|\S""")
# All but the letters that no formatter touches: b, f, r and u may be a string's prefix.
_MAY_BE_LAYOUT = bytes(set(range(256)) - set(b"acdeghijklmnopqstvwxyz"))
_STRING_OR_COMMENT = re.compile(r"""(\"{3}|'{3}|"|')(?:\\.|(?!\1)[^\\])*+\1?|#+([^\n]*)""", re.DOTALL)
_PYTHON = {".py", ".pyi", ".pyw"}
_INDENTED = {".yaml", ".yml", ".mk", ".coffee", ".pug", ".haml", ".sass", ".nim", ".hs", ".fs", ".elm", ".pyx", ".gd"}
_MAKEFILES = {"makefile", "gnumakefile", "justfile"}
# Here a space, a line break or the kind of quote changes the meaning.
_BY_WORDS = {".sh", ".bash", ".zsh", ".ps1", ".bat", ".csv", ".tsv"}


def only_layout(path: str, old: bytes, new: bytes) -> bool:
    if max(len(old), len(new)) > LARGEST_COMPARED or b"\0" in old or b"\0" in new:
        return False
    if old.lower().translate(None, _MAY_BE_LAYOUT) != new.lower().translate(None, _MAY_BE_LAYOUT):
        return False  # Nearly every real change ends here, with nothing parsed.
    old_text, new_text = (
        content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n") for content in (old, new)
    )
    name = PurePosixPath(path)
    if name.suffix.lower() in _PYTHON:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return _same_python(old_text, new_text)
    meaning = _reader(name)
    return meaning(old_text) == meaning(new_text)


def _reader(path: PurePosixPath) -> Callable[[str], object]:
    suffix = path.suffix.lower()
    if suffix in _INDENTED | _PYTHON:
        return lambda text: _by_lines(text, _tokens)
    if path.name.lower() in _MAKEFILES:
        return lambda text: _by_lines(text, str.split)
    if suffix in _BY_WORDS:
        return lambda text: [line.split() for line in text.split("\n") if line.strip()]
    return _TOKEN.findall if suffix == ".json" else _tokens


def _tokens(text: str) -> list[str]:
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if len(token) > 1 and token[0] in "\"'":
            token = '"' + re.sub(r"\\([\"'])", r"\1", token[1:-1])
        elif token in ")]}" and tokens[-1:] == [","]:
            tokens.pop()
        tokens.append(token)
    return tokens


def _by_lines(text: str, split: Callable[[str], list[str]]) -> list[tuple[str, list[str]]]:
    return [(line[: len(line) - len(line.lstrip())], split(line)) for line in text.split("\n") if line.strip()]


def _same_python(old: str, new: str) -> bool:
    (old_tree, old_indents), (new_tree, new_indents) = _parse(old), _parse(new)
    return (
        old_tree == new_tree
        and _comments(old) == _comments(new)
        and all(one == other or None in (one, other) for one, other in zip(old_indents, new_indents, strict=True))
    )


def _parse(text: str) -> tuple[str, list[int | None]]:
    """The syntax tree, and each statement's indentation. One that follows a colon or semicolon has none."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    lines, indents = text.encode().splitlines(), []
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt):
            indents.append(None if lines[node.lineno - 1][: node.col_offset].strip() else node.col_offset)
        if isinstance(node, ast.Constant):
            node.kind = None  # The u of u"text".
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            node.value.value = " ".join(node.value.value.split())
    return ast.dump(tree), indents


def _comments(text: str) -> list[list[str]]:
    return [comment.split() for quote, comment in _STRING_OR_COMMENT.findall(text) if not quote]
