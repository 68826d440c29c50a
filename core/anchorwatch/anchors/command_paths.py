"""Which files a command names. Nothing is run: only words that the text itself settles count."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator

from anchorwatch.model.file_names import LONGEST_PATH
from anchorwatch.shell import parsing
from anchorwatch.shell.programs.surroundings import parse_in
from anchorwatch.workspace.paths import record_path, stored_path

# Inside an inline script, or after an option's "=", a path stands between any of these.
_INNER_SEPARATORS = re.compile(r"""[\s;&|<>()`"'=,:]+""")
_GLOB = re.compile(r"[*?\[]")
_MOST_GLOBS = 100


class CommandPaths:
    def __init__(self, workspace: str, commands: Iterable[parsing.Command] = ()) -> None:
        self.paths: set[str] = set()
        globs: dict[str, None] = {}
        spoken = (each for each in commands if not each.is_in_script)
        for cwd, word in dict.fromkeys((each.cwd, word) for each in spoken for word in _possible_paths(each)):
            if len(word) > LONGEST_PATH or "\0" in word or not word.strip("*?./\\"):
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
            if os.path.lexists(absolute):
                spellings.add(stored_path(workspace, absolute))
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
        return cls(workspace, [parsing.Command((parsing.Word(text),), os.path.join(workspace, cwd))])

    def names_itself(self, path: str) -> bool:
        """Whether the file is named by its path, a tail of its path, or a glob."""
        tails = [path, *(path[at + 1 :] for at, character in enumerate(path) if character == "/")]
        return not self.paths.isdisjoint(tails) or any(_matches(tail, glob) for glob in self._globs for tail in tails)

    def names(self, path: str) -> bool:
        """Whether the file, or a folder above it, is named."""
        folders = (path[:at] for at, character in enumerate(path) if character == "/" and at)
        return self.names_itself(path) or any(map(self.names_itself, folders))


def _possible_paths(command: parsing.Command) -> Iterator[str]:
    texts = [*command.words, *(each.target for each in command.redirects)]
    # The last turn of a long loop has its items from an `echo`.
    echoes = (source for each in texts if not each.known for source in each.sources if source.name == "echo")
    texts += [word for echo in echoes for word in echo.arguments]
    # What a `$(…)` gives is not the agent's own word, unless it only says where the project is.
    for text in (each for each in texts if not (each.sources and each.known) or os.path.isabs(each)):
        yield text
        yield from _INNER_SEPARATORS.split(text)


def _matches(path: str, glob: str) -> bool:
    return ("**" in glob or path.count("/") == glob.count("/")) and fnmatch.fnmatchcase(path, glob)
