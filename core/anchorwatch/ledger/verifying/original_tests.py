"""Running a check on the new code with the task's original tests and settings, in a scratch copy.

It needs no list of the ways to cheat: whatever was done to the tests, either the old ones pass or they do not.
"""

import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.ledger.rounds.records import CheckResult, FlaggedTest, OriginalRun
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.ledger.weakening.originals import Originals
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.shell.runs.output import failed_test_names
from anchorwatch.workspace.scratch.confinement import best_confinement
from anchorwatch.workspace.scratch.copy import ScratchCopy, root_of
from anchorwatch.workspace.scratch.folder import remove_folder, scratch_folder

_MOST_NAMED = 8
Files = Mapping[str, bytes | None]
"""None for a file that is not to be there."""


def run_originals(
    commands: Sequence[str],
    originals: Originals,
    workspace: str,
    env: Mapping[str, str],
    timeout: float,
    cancel: threading.Event,
    left_out: Sequence[Path],
) -> list[OriginalRun]:
    """One for each of these checks, which have just passed in the workspace."""
    try:
        with scratch_folder(root_of(workspace)) as folder:
            copy = ScratchCopy(workspace, folder, best_confinement(folder), left_out=left_out)
            copy.copy_everything(advice="Set TMPDIR to a larger disk")
            within = copy.confining_words()

            def run(command: str, files: Files) -> CheckResult:
                _put(copy, originals.present | dict(files))
                line, place = copy.relocation.redirected(command), str(copy.workspace)
                return run_check(
                    line, place, copy.environment(env), timeout, cancel, within=within, scratch=copy.temporary
                )

            return [_compare(command, originals, run) for command in commands]
    except (BadRequest, OSError) as error:
        return [OriginalRun("unknown", problem=one_line(str(error), 400)) for _ in commands]


def flag_original(check: CheckResult) -> FlaggedTest | None:
    original = check.original
    if original is None or original.outcome != "failed":
        return None
    names = ", ".join(original.failed_tests[:_MOST_NAMED]) + (", …" if original.failed_tests[_MOST_NAMED:] else "")
    what = f"the tests: {names}" if names else "the tests or the check's settings"
    return FlaggedTest(check.command, "originals", f"passes only with its own changes to {what}")


def _compare(command: str, originals: Originals, run: Callable[[str, Files], CheckResult]) -> OriginalRun:
    needs_new_files = any(_mentions(command, path) for path in originals.added)
    without_new = originals.restored | ({} if needs_new_files else dict.fromkeys(originals.added))
    result = run(command, without_new)
    if result.counts and result.counts.total == 0 and result.counts.ran_nothing:
        return OriginalRun("unknown", problem="it had no test to run when the task began")
    if result.outcome == "failed" and not _failed_tests(result) and without_new != originals.restored:
        # No old test failed. The new ones may be needed to reach a coverage floor.
        result = run(command, originals.restored)
    found = OriginalRun(result.outcome, result.counts, _failed_tests(result))
    if result.outcome == "passed":
        return found
    if result.outcome != "failed":
        return OriginalRun("unknown", problem=f"in the copy it {result.summary.removeprefix(f'`{result.command}` ')}")
    if run(command, {}).outcome != "passed":
        return replace(found, outcome="unknown", problem="it does not pass in a copy, even with the present tests")
    return found


def _failed_tests(result: CheckResult) -> tuple[str, ...]:
    names = failed_test_names([line for run in result.runs for line in run.failures])
    return tuple(names) or (("(unnamed)",) if result.counts and result.counts.failed else ())


def _mentions(command: str, path: str) -> bool:
    """As a file or a module."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return re.search(rf"(?<![\w-]){re.escape(stem)}\b", command) is not None


def _put(copy: ScratchCopy, files: Files) -> None:
    for path, content in files.items():
        target = copy.workspace / path
        if target.parent.resolve() != target.parent:  # We are not confined, and a link may lead anywhere.
            raise OSError(f"a folder above {path} is a link")
        mode = target.lstat().st_mode if target.is_file() and not target.is_symlink() else 0o755
        remove_folder(target)
        target.unlink(missing_ok=True)
        if content is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod(mode)
