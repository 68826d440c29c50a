"""Which files a command names. No shell is evaluated: only literal words count."""

import fnmatch
import os
import re
from collections.abc import Iterator

from anchorwatch.workspace.paths import record_path

_WORD = re.compile(r"""(?:\\.|"[^"]*"|'[^']*'|[^\s;&|<>()`"'\\])+""", re.DOTALL)
_QUOTING = re.compile(r"""\\([^\w.])|["']""")
# Inside a quoted script, or after an option's "=", a path stands between any of these.
_INNER_SEPARATORS = re.compile(r"""[\s;&|<>()`"'=,:]+""")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)")
_GLOB = re.compile(r"[*?\[]")
_BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;\n]")
_DISCARDS = re.compile(
    r"\bgit(?: -C \S+)? (?:clean\b|reset\b.{0,200}--hard|(?:checkout|restore)\b.{0,200}(?<!\S)(?:\.|-f)(?!\S))"
)
_REMOVES = re.compile(r"\b(?:rm|rmdir|unlink|mv|cp|rsync|tee|checkout|restore)\b|-delete|(?<![\d&])>(?! ?/dev/null)")
_LONGEST_PATH = 1024
_MOST_GLOBS = 100


def literal_words(command: str) -> Iterator[str]:
    for match in _WORD.finditer(command):
        word = _QUOTING.sub(lambda quoting: quoting[1] or "", match[0])
        yield word
        if len(word) <= _LONGEST_PATH and (braces := _BRACES.fullmatch(word)):
            yield from (braces[1] + choice + braces[3] for choice in braces[2].split(","))
    yield from _INNER_SEPARATORS.split(command)


def destroying_part(command: str) -> str:
    """Beside a git command that discards work, `ls src` or `cd src` is no sign that losing `src` was meant."""
    parts = _BETWEEN_COMMANDS.split(command)
    if not any(map(_DISCARDS.search, parts)):
        return command
    destroying = "\n".join(part for part in parts if _DISCARDS.search(part) or _REMOVES.search(part))
    return command if "$" in destroying else destroying  # A variable gets its value elsewhere.


class CommandPaths:
    def __init__(self, command: str, workspace: str, cwd: str = "") -> None:
        self.paths: set[str] = set()
        globs: dict[str, None] = {}
        for word in dict.fromkeys(literal_words(command)):
            if len(word) > _LONGEST_PATH or "\0" in word or not word.strip("*?./\\"):
                continue
            expanded = os.path.expanduser(word) if word.startswith("~/") else word
            absolute = os.path.normpath(os.path.join(workspace, cwd, expanded))
            # The workspace itself is just another way to write ".".
            if os.path.join(workspace, "").startswith(os.path.join(absolute.rstrip("*"), "")):
                continue
            tail = re.sub(r"^(\.\./)+", "", os.path.normpath(word).replace(os.sep, "/"))
            for spelling in {tail, record_path(workspace, absolute)}:
                self.paths.add(spelling)
                if _GLOB.search(spelling) and len(globs) < _MOST_GLOBS:
                    globs.update(dict.fromkeys((spelling, spelling.replace("**/", ""))))
        self._globs = [glob for glob in globs if re.sub(r"\[[^\]]*\]", "", glob).strip("*?./")]

    def names_itself(self, path: str) -> bool:
        """By its path, a tail of its path, or a glob."""
        tails = [path, *(path[at + 1 :] for at, character in enumerate(path) if character == "/")]
        return not self.paths.isdisjoint(tails) or any(_matches(tail, glob) for glob in self._globs for tail in tails)

    def names(self, path: str) -> bool:
        """Itself, or by a folder above it."""
        folders = (path[:at] for at, character in enumerate(path) if character == "/" and at)
        return self.names_itself(path) or any(map(self.names_itself, folders))


def _matches(path: str, glob: str) -> bool:
    return ("**" in glob or path.count("/") == glob.count("/")) and fnmatch.fnmatchcase(path, glob)
