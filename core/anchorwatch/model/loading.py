"""Keeping the start of a program short. Nearly all of it goes on imports."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any


def on_first_use(package: str, names: Collection[str], *homes: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, which looks for each of these names in its submodules `homes`, in that order."""

    def find(name: str) -> Any:
        for home in homes if name in names else ():
            if found := getattr(importlib.import_module(f"{package}.{home}"), name, None):
                return found
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find


@contextlib.contextmanager
def lasting_imports() -> Iterator[None]:
    """For a program's start. What it imports is never garbage, so the collector need not search it, even at exit."""
    loaded = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > loaded:
            gc.freeze()
        gc.enable()
