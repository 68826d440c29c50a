"""Runs as `sitecustomize` in the Python of a check, so that an editable install imports the copy, not the original.

That Python is the project's own and may be old, so this uses the standard library alone. The folder is put on its path,
and so holds nothing else.
"""

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

ORIGINALS, COPY = "ANCHORWATCH_ORIGINALS", "ANCHORWATCH_COPY"


class _Finder:
    """Asks the other finders, and moves their answer. Some editable installs use a finder in place of a path."""

    def __init__(self, originals: Any, copy: str) -> None:
        self._copy = os.path.join(copy, "")
        # One checkout may lie inside another, and then the inner one counts.
        self._homes = sorted((os.path.join(each, "") for each in (*originals, copy)), key=len, reverse=True)
        # An environment that is run from where it is keeps its own packages.
        prefixes = {os.path.join(os.path.realpath(each), "") for each in (sys.prefix, sys.base_prefix)}
        self._environments = tuple(each for each in prefixes if not any(home.startswith(each) for home in self._homes))

    def moved(self, path: str) -> str:
        real = os.path.realpath(path)
        if self._copy in (self._home_of(real), self._home_of(os.path.abspath(path))):
            return path
        home = self._home_of(real)
        return self._copy + real[len(home) :] if home and not real.startswith(self._environments) else path

    def _home_of(self, path: str) -> str:
        return next((home for home in self._homes if (path + os.sep).startswith(home)), "")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = (each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None or not spec.has_location or not spec.origin or self.moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(self.moved(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return importlib.util.spec_from_file_location(name, self.moved(spec.origin))


def _install() -> None:
    finder = _Finder(os.environ[ORIGINALS].split(os.pathsep), os.environ[COPY])
    sys.path[:] = [finder.moved(entry) if entry else entry for entry in sys.path]
    sys.meta_path.insert(0, finder)
    elsewhere = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if hidden and hidden.loader:
        hidden.loader.exec_module(importlib.util.module_from_spec(hidden))


if __name__ == "sitecustomize" and ORIGINALS in os.environ:
    _install()
