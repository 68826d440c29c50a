"""Which files a command names. Nothing is run: only words that the text itself settles count."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from glob import iglob

from anchorwatch.analysis import shell
from anchorwatch.workspace.paths import record_path

# Inside an inline script, or after an option's "=", a path stands between any of these.
_INNER_SEPARATORS = re.compile(r"""[\s;&|<>()`"'=,:]+""")
_GLOB = re.compile(r"[*?\[]")
_LONGEST_PATH = 1024
_MOST_GLOBS = 100
_MOST_WILDCARDS = 4


def parse_in(text: str, workspace: str, cwd: str = "", *, unroll: bool = False) -> tuple[shell.Command, ...]:
    """The commands in shell text that starts in this folder of the workspace. Their `cwd` is absolute.

    `unroll`: a loop over a wildcard is read once for each file that matches now.
    """
    variables = {"HOME": os.path.expanduser("~")}
    folder = os.path.normpath(os.path.join(workspace, cwd))
    return shell.parse(text, folder, variables, _matching if unroll else None) if text else ()


def _matching(word: shell.Word, folder: str | None) -> list[shell.Word]:
    if folder is None or not word.pattern or not word.known or word.pattern.count("*") > _MOST_WILDCARDS:
        return [word]
    return [shell.Word(name) for name in sorted(iglob(word.pattern, root_dir=folder))] or [word]


class CommandPaths:
    def __init__(self, workspace: str, commands: Iterable[shell.Command] = ()) -> None:
        self.paths: set[str] = set()
        globs: dict[str, None] = {}
        for cwd, word in dict.fromkeys((each.cwd, word) for each in commands for word in _possible_paths(each)):
            if len(word) > _LONGEST_PATH or "\0" in word or not word.strip("*?./\\"):
                continue
            absolute = os.path.normpath(os.path.join(cwd or workspace, word))
            # The workspace itself is just another way to write ".".
            if os.path.join(workspace, "").startswith(os.path.join(absolute.rstrip("*"), "")):
                continue
            tail = re.sub(r"^(\.\./)+", "", os.path.normpath(word).replace(os.sep, "/"))
            spellings = {tail, record_path(workspace, absolute)}
            if "/" in word and os.path.isdir(folder := os.path.dirname(absolute)):
                through_links = os.path.join(os.path.realpath(folder), os.path.basename(absolute))
                spellings.add(record_path(workspace, through_links))
            self.paths |= spellings
            for spelling in spellings:
                if _GLOB.search(spelling) and len(globs) < _MOST_GLOBS:
                    globs.update(dict.fromkeys((spelling, spelling.replace("**/", ""))))
        self._globs = [glob for glob in globs if re.sub(r"\[[^\]]*\]", "", glob).strip("*?./")]

    @classmethod
    def of_text(cls, text: str, workspace: str, cwd: str = "") -> "CommandPaths":
        return cls(workspace, parse_in(text, workspace, cwd))

    @classmethod
    def of_description(cls, text: str, workspace: str, cwd: str = "") -> "CommandPaths":
        """For the arguments of a tool that we do not know, which are not shell text."""
        return cls(workspace, [shell.Command((shell.Word(text),), os.path.join(workspace, cwd))])

    def names_itself(self, path: str) -> bool:
        """Whether the file is named by its path, a tail of its path, or a glob."""
        tails = [path, *(path[at + 1 :] for at, character in enumerate(path) if character == "/")]
        return not self.paths.isdisjoint(tails) or any(_matches(tail, glob) for glob in self._globs for tail in tails)

    def names(self, path: str) -> bool:
        """Whether the file, or a folder above it, is named."""
        folders = (path[:at] for at, character in enumerate(path) if character == "/" and at)
        return self.names_itself(path) or any(map(self.names_itself, folders))


def _possible_paths(command: shell.Command) -> Iterator[str]:
    texts = [*command.words, *(each.target for each in command.redirects)]
    for text in texts:
        yield text
        yield from _INNER_SEPARATORS.split(text)


def _matches(path: str, glob: str) -> bool:
    return ("**" in glob or path.count("/") == glob.count("/")) and fnmatch.fnmatchcase(path, glob)
