"""Whether two versions of a file differ only in what its language treats as layout."""

import ast
import contextlib
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

LARGEST_COMPARED = 1_000_000
# All but what no formatter touches. b, f, r and u may be a string's prefix, and a number may gain a zero.
_MAY_BE_LAYOUT = bytes(set(range(256)) - set(b"acdeghijklmnopqstvwxyz123456789"))
_STRING_OR_COMMENT = re.compile(r"""(\"{3}|'{3}|"|')(?:\\.|(?!\1)[^\\])*+\1?|#+([^\n]*)""", re.DOTALL)
_PYTHON = {".py", ".pyi", ".pyw"}
# No string starts at an escaped quote, so a quote that is never closed costs one pass over its line and no more.
_STRING = r"""\"{3}[\s\S]*?\"{3}|`[^`]*`|(?<!\\)"(?:[^"\\\n]|\\.)*+"|(?<![\w&<\\])'(?:[^'\\\n]|\\.)*+'"""
_BEFORE_DESCENDANT = re.compile(r"(?<=[\w)\]])(?=\s+[.#\[])")
_REGEX_LITERAL = r"(?:(?<=[=(,:])|(?<=[=(,:] ))/(?![/*])(?:[^/\\\n]|\\.)++/"
_JOINS_THE_LINE_BEFORE = tuple("([`+-/")
_CODE = r"\w+|[-+<>=!&|]+|\S|\n[ \t]*"


@dataclass(frozen=True)
class _Language:
    comment: str = ""
    """What starts a comment, or a directive, that runs to the end of the line."""
    either_quote: bool = False
    trailing_commas: bool = False
    line_breaks_count: bool = False
    """Other than those inside brackets or next to an operator."""
    indents_count: bool = False
    ends_at_line_break: tuple[str, ...] = ()
    has_selectors: bool = False
    optional_semicolons: bool = False
    has_tuples_of_one: bool = False
    verbatim: str = "(?!)"
    """Other than strings, what must stay to the letter."""


_LANGUAGES = {
    suffix: language
    for suffixes, language in {
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .dart": _Language(
            "//",
            either_quote=True,
            trailing_commas=True,
            ends_at_line_break=("return", "throw", "yield"),
            optional_semicolons=True,
            verbatim=_REGEX_LITERAL,
        ),
        ".css .scss .less": _Language("//", either_quote=True, has_selectors=True, optional_semicolons=True),
        ".html .htm .xml .svg": _Language(either_quote=True, verbatim=r"<pre\b[\s\S]*?(?:</pre>|\Z)"),
        ".json .jsonc": _Language("//"),
        ".c .h .cc .cpp .hpp .cs .java .php .proto": _Language("//|#", trailing_commas=True),
        ".rs .zig": _Language("//", trailing_commas=True, has_tuples_of_one=True),
        ".go .kt .kts .swift .scala .groovy": _Language("//", trailing_commas=True, line_breaks_count=True),
        ".rb .ex .exs .r .jl .tf .toml": _Language("#", trailing_commas=True, line_breaks_count=True),
        ".sql .lua": _Language("--"),
        ".yaml .yml .py .pyi .pyw": _Language("#", either_quote=True, indents_count=True),
    }.items()
    for suffix in suffixes.split()
}
_SHELL_SCRIPTS = {".sh", ".bash", ".zsh", ".ps1", ".bat"}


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
    suffix = name.suffix.lower()
    return _meaning(suffix, old_text) == _meaning(suffix, new_text)


def _meaning(suffix: str, text: str) -> object:
    """What is left of the text without its layout."""
    if suffix in _LANGUAGES:
        return _tokens(text, _LANGUAGES[suffix])
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    if suffix in _SHELL_SCRIPTS:
        return [re.findall(rf"(?:{_STRING}|\S)+", line) for line in lines]
    if suffix in (".md", ".markdown"):
        return [(line.startswith(" "), line.split()) for line in lines]
    return lines


def _tokens(text: str, language: _Language) -> list[str]:
    comment = f"(?:{language.comment}).*" if language.comment else "(?!)"
    if language.has_selectors:  # `a .b` and `a.b` select different elements, so that space becomes a token.
        text = _BEFORE_DESCENDANT.sub("\0", text)
    tokens: list[str] = []
    found = re.findall(f"({comment})|({language.verbatim})|({_STRING})|({_CODE})", f"\n{text.rstrip()}")
    for place, (remark, verbatim, string, code) in enumerate(found):
        if code == ";" and language.optional_semicolons and _is_implied(found, place):
            continue
        last = tokens[-1] if tokens else "\n"
        if remark:
            tokens.append(" ".join(re.findall(r"\w+|\S", remark)))
        elif verbatim:
            tokens.append(verbatim)
        elif string:
            is_plain = language.either_quote and string[0] != "`" and not (language.indents_count and "\\" in string)
            tokens.append('"' + re.sub(r"\\([\"'])", r"\1", string[1:-1]) if is_plain else string)
        elif code[0] != "\n":
            while code in ")]}" and not language.indents_count and tokens[-1:] == ["\n"]:
                tokens.pop()
            makes_a_tuple = code == ")" and language.has_tuples_of_one and _closes_a_tuple_of_one(tokens)
            if code in ")]}" and language.trailing_commas and tokens[-1:] == [","] and not makes_a_tuple:
                tokens.pop()
            tokens.append(code)
        elif language.indents_count:
            tokens[len(tokens) - (last[0] == "\n") :] = [code]
        elif last in language.ends_at_line_break or (language.line_breaks_count and last[-1] not in "\n([{,.=+&|"):
            tokens.append("\n")
    return tokens


def _is_implied(found: Sequence[tuple[str, ...]], semicolon: int) -> bool:
    """Whether the statement would end here without its semicolon."""
    has_line_break = False
    for place in range(semicolon + 1, len(found)):
        remark, *_ = found[place]
        token = "".join(found[place])
        if token.startswith("\n"):
            has_line_break = True
        elif not remark:
            return token == "}" or (has_line_break and not token.startswith(_JOINS_THE_LINE_BEFORE))
    return True


def _closes_a_tuple_of_one(tokens: Sequence[str]) -> bool:
    """As `(a,` does, and neither `f(a,` nor `(a, b,`."""
    depth = 0
    for place in range(len(tokens) - 2, -1, -1) if tokens[-1:] == [","] else ():
        token = tokens[place]
        depth += (token in (")", "]", "}")) - (token in ("(", "[", "{"))
        if depth < 0:
            before = tokens[place - 1] if place else ""
            return before in ("return", "let", "in") or not re.fullmatch(r"\w+|[!>)]", before)
        if token == "," and not depth:
            return False
    return False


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
