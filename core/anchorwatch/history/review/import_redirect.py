"""Runs as `sitecustomize` in the Python of a check, so that an editable install imports the copy, not the original.

That Python is the project's own and may be old, so this uses the standard library alone.
"""

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

ORIGINAL, COPY = "ANCHORWATCH_BISECT_ORIGINAL", "ANCHORWATCH_BISECT_COPY"


class _Finder:
    """Asks the other finders, and moves their answer. Some editable installs use a finder in place of a path."""

    def __init__(self, original: str, copy: str) -> None:
        self._original, self._copy = os.path.join(original, ""), os.path.join(copy, "")

    def moved(self, path: str) -> str:
        real = os.path.realpath(path)
        if real.startswith(self._copy) or os.path.abspath(path).startswith(self._copy):
            return path
        return self._copy + real[len(self._original) :] if (real + os.sep).startswith(self._original) else path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = (each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None or not spec.has_location or not spec.origin or self.moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(self.moved(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return importlib.util.spec_from_file_location(name, self.moved(spec.origin))


def _install() -> None:
    finder = _Finder(os.environ[ORIGINAL], os.environ[COPY])
    sys.path[:] = [finder.moved(entry) if entry else entry for entry in sys.path]
    sys.meta_path.insert(0, finder)
    elsewhere = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if hidden and hidden.loader:
        hidden.loader.exec_module(importlib.util.module_from_spec(hidden))


if __name__ == "sitecustomize" and ORIGINAL in os.environ:
    _install()
