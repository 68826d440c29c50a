"""The syntax tree of shell text, from shfmt. Of the parsers on PyPI, it alone read every hard line that we tried."""

import contextlib
import functools
import itertools
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import msgspec

from anchorwatch.model.clock import Deadline
from anchorwatch.workspace.helpers import run_helper

Node = dict[str, Any]

_LONGEST_TEXT = 1_000_000
_SECONDS = 2
_MOST_NODES = 20_000
"""Following more would outlast an action's deadline."""
_PLAIN_WORDS = re.compile(
    r"(?!(?:time|repeat|export|declare|local|readonly)\b)[\w./-]+(?: +[\w./:=@%+,-]+)* *", re.ASCII
)
_MISREAD_LOOPS = re.compile(r"(?m)(?:^|[;&|])[ \t]*(?:foreach|repeat) ")
_REPEAT = re.compile(r"(?m)^\t*repeat .*$")
_SPELL_OUT = "functions[text]=$1 && print -r -- $functions[text]"
"""The text is parsed, and nothing in it runs."""
_TEXT_AT_ONCE = 30_000
_ahead: ContextVar[dict[str, list[Node]] | None] = ContextVar("ahead", default=None)


def statements(text: str, is_zsh: bool = False) -> list[Node] | None:
    """The top-level statements, or None if the text parses in neither shell. The result is shared: do not change it."""
    known = None if is_zsh else (_ahead.get() or {}).get(text)
    return _statements(text, is_zsh) if known is None else known


@contextlib.contextmanager
def parsing_ahead(texts: Iterable[str]) -> Iterator[None]:
    """For many texts that are about to be parsed. Starting shfmt costs more than its work, so they share a start."""
    known, some, size = dict(_ahead.get() or {}), list[str](), 0
    for text in sorted(set(texts), key=lambda text: "<<" in text):  # Here-documents take longer to read.
        if text and text not in known and not _PLAIN_WORDS.fullmatch(text):
            some.append(text)
            if (size := size + len(text)) >= _TEXT_AT_ONCE:
                known |= _parsed_together(some)
                some, size = [], 0
    token = _ahead.set(known | _parsed_together(some))
    try:
        yield
    finally:
        _ahead.reset(token)


def _parsed_together(texts: Sequence[str]) -> dict[str, list[Node]]:
    """Each in a block of its own. A text that does not fill exactly its block is left to be parsed alone."""
    if len(texts) < 2:
        return {}
    blocks = [f"{{\n{text}\n}}\n" for text in texts]
    ends = itertools.accumulate(len(block.encode(errors="replace")) for block in blocks)
    parsed = _parsed("".join(blocks), "bash", Deadline(_SECONDS)) or []
    if [each["End"]["Offset"] + 1 for each in parsed] == list(ends):
        return {text: each["Cmd"].get("Stmts", []) for text, each in zip(texts, parsed, strict=True)}
    middle = len(texts) // 2
    return _parsed_together(texts[:middle]) | _parsed_together(texts[middle:])


@functools.lru_cache(maxsize=32)
def _statements(text: str, is_zsh: bool) -> list[Node] | None:
    if _PLAIN_WORDS.fullmatch(text):  # Saves starting a process for lines such as `git status`.
        words = [{"Parts": [{"Type": "Lit", "Value": word}]} for word in text.split()]
        return [{"Cmd": {"Type": "CallExpr", "Args": words}}]
    if len(text) > _LONGEST_TEXT:
        return None
    deadline = Deadline(_SECONDS)
    for as_zsh in (is_zsh, not is_zsh):
        if (parsed := _as_zsh(text, deadline) if as_zsh else _parsed(text, "bash", deadline)) is not None:
            return parsed
    return None


def _as_zsh(text: str, deadline: Deadline) -> list[Node] | None:
    """shfmt does not know zsh's short loops and conditions. zsh spells them out, as the body of a function."""
    if not _MISREAD_LOOPS.search(text) and (parsed := _parsed(text, "zsh", deadline)) is not None:
        return parsed
    try:
        done = run_helper(["zsh", "-f", "-c", _SPELL_OUT, "zsh", text], timeout=deadline.remaining)
        done.check_returncode()
        spelled = done.stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError, ValueError):
        return _parsed(text, "zsh", deadline)
    return _parsed(_REPEAT.sub("for _ in 1", spelled.replace("} always {", "}; {")), "zsh", deadline) or None


def _parsed(text: str, dialect: str, deadline: Deadline) -> list[Node] | None:
    source = text.encode(errors="replace")
    try:
        done = run_helper([_shfmt(), "--to-json", f"--language-dialect={dialect}"], source, deadline.remaining)
        done.check_returncode()
        if done.stdout.count(b'"Type"') > _MOST_NODES:
            return None
        tree = msgspec.json.decode(done.stdout)
        return list((_with_documents(tree, source) if b"<<" in source else tree).get("Stmts", ()))
    except (OSError, subprocess.SubprocessError, ValueError, RecursionError):
        return None


def _with_documents(tree: Node, source: bytes) -> Node:
    """Gives each here-document its text."""
    nodes: list[Any] = [tree]
    while nodes:
        if isinstance(node := nodes.pop(), list):
            nodes += node
        elif isinstance(node, dict) and "Offset" not in node:
            if document := node.get("Hdoc"):
                written = source[document["Pos"]["Offset"] : document["End"]["Offset"]].decode(errors="replace")
                node["Text"] = written[: written.rfind("\n") + 1]  # The last line is the delimiter.
            nodes += node.values()
    return tree


@functools.cache
def _shfmt() -> str:
    """The program that was installed with us. A hook's PATH seldom includes our environment."""
    import importlib.metadata  # Slow to load, and commands that only read the store never get here.

    try:
        files = importlib.metadata.files("shfmt-py") or ()
    except importlib.metadata.PackageNotFoundError:
        files = ()
    return next((str(file.locate()) for file in files if file.stem == "shfmt"), "shfmt")
