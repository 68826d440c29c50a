"""The values in a settings file, each under the keys that lead to it.

One lexer reads TOML, INI, JSON, YAML and JavaScript well enough, as they nest by sections, brackets or indents.
"""

import re
from typing import NamedTuple

Keys = tuple[str, ...]
_SECTION = re.compile(r"\[+([\w.:*\"' /-]+)\]+\s*(?:#.*)?")
_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)(?:#|//|;).*)|(?P<mark>[][{}(),])"""
    r"""|(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>[^][{}(),\s"'=:;]+(?::(?!\s|$|[\[{\d'"])[^][{}(),\s"'=;]*)*))"""
    r"""(?P<assigns>\s*[:=]|(?=\())?"""
)
_LONGEST_LINE = 20_000


class _Level(NamedTuple):
    indent: int
    keys: Keys


def read_entries(text: str, *, has_sections: bool) -> dict[Keys, list[str]]:
    found: dict[Keys, list[str]] = {}
    levels = [_Level(-1, ())]
    brackets: list[Keys] = []
    keys: Keys = ()
    for line in (each[:_LONGEST_LINE] for each in text.splitlines() if each.strip()):
        if has_sections and not brackets and (section := _SECTION.fullmatch(line.strip())):
            levels = [_Level(-1, tuple(section[1].split(".")))]
            continue
        indent = len(line) - len(line.lstrip(" \t-"))  # YAML's list items may stand level with their key.
        if not brackets:
            levels = [each for each in levels if each.indent < indent]
            keys = levels[-1].keys
        for token in _TOKEN.finditer(line):
            word = token["double"] or token["single"] or token["bare"]
            if token["mark"] in ("[", "{", "("):
                brackets.append(keys)
            elif token["mark"] and brackets:
                keys = brackets[-1] if token["mark"] == "," else brackets.pop()
            elif word and token["assigns"] is not None:
                keys = (*keys, word)
                levels += [] if brackets else [_Level(indent, keys)]
            elif word and word != "-":
                found.setdefault(keys, []).append(word)
    return found
