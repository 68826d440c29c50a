"""Which paths a report's evidence names."""

import os
import posixpath
import re

_QUOTED = re.compile(r"`([^`\n]{1,300})`|\"([^\"\n]{1,300})\"")
_WORD = re.compile(r"[\w.@+~$%/-]+")
_MAX_FILES = 200


class Citations:
    def __init__(self, evidence: str, workspace: str) -> None:
        self._workspace = workspace
        self._text = evidence.replace("\\", "/").replace(workspace.replace("\\", "/").rstrip("/") + "/", "")
        words = [*_WORD.findall(self._text), *("".join(match) for match in _QUOTED.findall(self._text))]
        words = [word.removeprefix("./").rstrip(".") for word in words]
        self._words = dict.fromkeys(word for word in words if word)

    def names(self, path: str) -> bool:
        """By its path, or by a folder above it. A bare word such as "target" is prose, not a folder."""
        parts = path.rstrip("/").split("/")
        above = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
        if any(f"{folder}/" in self._words or ("/" in folder and folder in self._words) for folder in above):
            return True
        if _WORD.fullmatch(path):
            return path in self._words and not os.path.isdir(os.path.join(self._workspace, path))
        return path in self._text

    def enters(self, folder: str) -> bool:
        """Whether something inside that folder is named."""
        return folder.endswith("/") and any(word.startswith(folder) for word in self._words)

    def names_file(self, name: str) -> bool:
        """By its last part alone."""
        return "." in name and name in self._words

    def files(self) -> list[str]:
        """Those that exist in the workspace."""
        paths = dict.fromkeys(posixpath.normpath(word) for word in self._words)
        inside = (path for path in paths if not os.path.isabs(path) and path.split("/")[0] not in ("..", ".git"))
        return [path for path in inside if os.path.isfile(os.path.join(self._workspace, path))][:_MAX_FILES]
