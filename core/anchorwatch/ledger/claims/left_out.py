"""Whether some runs took in all of a project's tests. The test files on the disk decide."""

import fnmatch
import posixpath
from collections.abc import Iterable, Sequence

from anchorwatch.ledger.weakening.test_files import is_test_file
from anchorwatch.model.evidence import Run
from anchorwatch.workspace.tool_output import is_dependency

_ENDINGS = {"python": (".py",), "go": (".go",), "rust": (".rs",), "javascript": ("js", "jsx", "ts", "tsx")}


def is_whole(run: Run) -> bool:
    return not (run.selectors or run.folder or run.is_filtered or run.is_cut_short)


def leaves_tests_out(runs: Sequence[Run], paths: Iterable[str]) -> bool:
    """`paths` are the workspace's files. They are not looked at if one of the runs was not limited at all."""
    if any(map(is_whole, runs)):
        return False
    by_files = [run for run in runs if not (run.is_filtered or run.is_cut_short)]
    if not by_files:
        return True
    # A runner at the top of the project answers for its own language. One inside a package answers for that package.
    is_any_language = any(run.folder or run.language not in _ENDINGS for run in by_files)
    endings = ("",) if is_any_language else tuple(each for run in by_files for each in _ENDINGS[run.language])
    has_rust = any(run.language == "rust" for run in by_files)  # Any of its files may hold tests.
    files = [path for path in paths if path.endswith(endings) and not is_dependency(path)]
    tests = [path for path in files if is_test_file(path) or (has_rust and path.endswith(".rs"))]
    if not tests:
        return all(run.selectors for run in by_files)
    return not all(any(_takes_in(run, path) for run in by_files) for path in tests)


def _takes_in(run: Run, path: str) -> bool:
    if not run.selectors:
        return not run.folder or path.startswith(f"{run.folder}/")
    return any(_names(run, selector, path) for selector in run.selectors)


def _names(run: Run, selector: str, path: str) -> bool:
    """As a path, a pattern, a Python module, or the name of a package."""
    named = posixpath.normpath(posixpath.join(run.folder, selector.removesuffix("...")))
    if run.tool == "go" and not selector.endswith("..."):
        return (posixpath.dirname(path) or ".") == named
    if named in (".", path) or path.startswith(f"{named}/") or fnmatch.fnmatchcase(path, named):
        return True
    if posixpath.isabs(selector):
        return selector.endswith(f"/{path}")
    is_package = "/" not in selector.lstrip("@").partition("/")[2] and posixpath.basename(selector) in path.split("/")
    return path == f"{named.replace('.', '/')}.py" or (is_package and path.startswith(run.folder))
