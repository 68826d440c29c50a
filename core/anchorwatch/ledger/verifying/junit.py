"""The JUnit XML reports that a check has just written."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator

from anchorwatch.model.evidence import Counts
from anchorwatch.model.inputs import LARGEST_TEST_REPORT, RefusedInput, read_input
from anchorwatch.shell.runs.output import add_up
from anchorwatch.workspace.tool_output import is_dependency

_NAMED = re.compile(r"""[^\s"'=]+\.xml\b""")
_USUAL_PLACE = re.compile(
    r"junit|surefire|failsafe|test[-_]?(?:results?|reports?)|(?:^|/)(?:TEST-|reports?\b|results?\b)"
)
_NOT_SEARCHED = {"venv", "__pycache__", "deps", "incremental", "fixtures", "testdata"}
_MOST_FOLDERS = 5000

Stamps = dict[str, tuple[int, int]]


def find_reports(command: str, workspace: str) -> Stamps:
    """The XML files that the command names, or that lie where runners put reports, each with its time and inode."""
    named = (os.path.join(workspace, name) for name in _NAMED.findall(command))
    found = {}
    for path in itertools.chain(named, _usual_reports(workspace)):
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(path)
            if os.path.isfile(path):
                found[os.path.realpath(path)] = status.st_ctime_ns, status.st_ino
    return found


def read_new_reports(command: str, workspace: str, before: Stamps, refusals: list[str]) -> Counts | None:
    """The sum of the reports that were written since `before`. One that an earlier run left proves nothing.

    If any is past the limit there is no sum, and `refusals` says why.
    """
    fresh = [path for path, stamp in find_reports(command, workspace).items() if before.get(path) != stamp]
    try:
        return add_up([counts for path in fresh if (counts := read_report(path))])
    except RefusedInput as refusal:
        refusals.append(f"anchorwatch did not read the test report {refusal}.")
        return None


def read_report(path: str) -> Counts | None:
    """None if the file is not a JUnit report. Raises RefusedInput."""
    from junitparser import JUnitXml, JUnitXmlError, TestCase  # Few checks write one, and it is slow to load.

    try:
        report = JUnitXml.fromstring(read_input(path, LARGEST_TEST_REPORT))
        # Node puts tests straight under the root, in no suite.
        cases = [*report.iterchildren(TestCase), *(case for suite in report for case in suite)]  # type: ignore[no-untyped-call]
    except RefusedInput:
        raise
    except (JUnitXmlError, OSError, SyntaxError, ValueError, LookupError, RecursionError):
        return None
    # GoogleTest and CTest mark a disabled test with an attribute alone.
    not_run = [case for case in cases if case.is_skipped or case._elem.get("status") in ("notrun", "disabled")]
    skipped = sum(not (case.is_failure or case.is_error) for case in not_run)
    failed = sum(case.is_failure or case.is_error for case in cases)
    return Counts(passed=len(cases) - failed - skipped, failed=failed, skipped=skipped, runner="junit")


def _usual_reports(workspace: str) -> Iterator[str]:
    for folder, inner, names in itertools.islice(os.walk(workspace), _MOST_FOLDERS):
        inner[:] = [name for name in inner if name not in _NOT_SEARCHED and name[0] != "." and not is_dependency(name)]
        paths = (os.path.join(folder, name) for name in names if name.endswith(".xml"))
        yield from (path for path in paths if _USUAL_PLACE.search(os.path.relpath(path, workspace)))
