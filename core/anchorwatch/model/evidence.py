"""What a run of tests, a build or a linter showed, and what that says about the agent's claims."""

import posixpath
from enum import StrEnum

from msgspec import Struct

from anchorwatch.model.text import plural


class Subject(StrEnum):
    """What a run shows, or a claim is about. Records hold it as plain text, so that an unknown one can be read."""

    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    CHECKS = "checks"
    """Any of the four above, unnamed: a task such as `just check`, or the words "all checks pass"."""
    COMMIT = "commit"
    CHANGE = "change"


CHECKS = (Subject.TESTS, Subject.BUILD, Subject.LINT, Subject.TYPES, Subject.CHECKS)


class Counts(Struct, frozen=True, rename="camel", kw_only=True):
    passed: int = 0
    failed: int = 0
    """Errors count too."""
    skipped: int = 0
    runner: str = ""
    """Whose words these were read from, or `junit`."""
    is_partial: bool = False
    """There may have been more tests: the output was cut, or does not list those that passed."""

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped

    @property
    def ran_nothing(self) -> bool:
        return not (self.passed or self.failed or self.is_partial)

    def __str__(self) -> str:
        counts = {"passed": self.passed, "failed": self.failed, "skipped": self.skipped}
        if not self.is_partial:
            return ", ".join(f"{count:,} {word}" for word, count in counts.items())
        known = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        return f"at least {known}" if known else "no failure reported"

    @property
    def brief(self) -> str:
        counts = {"failed": self.failed, "passed": self.passed, "skipped": self.skipped}
        known = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        return known or ("no failure" if self.is_partial else "no test ran")


class Run(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True):
    """A test, build, lint or commit command, and how it ended."""

    subject: str
    outcome: str
    """`passed`, `failed`, `empty` (no test ran) or `unknown`."""
    command: str = ""
    """As it could be run from the workspace, without pipes and redirections."""
    tool: str = ""
    language: str = ""
    selectors: tuple[str, ...] = ()
    """The files, packages, tests and patterns that it was limited to."""
    is_filtered: bool = False
    """Even of those files, only some tests ran: it had a filter such as `-k`."""
    is_cut_short: bool = False
    """`head` took its output before the last package had reported."""
    folder: str = ""
    """Where it ran, if not at the top of the workspace or of its `worktree`."""
    worktree: str = ""
    """The path of another work tree of the repository, if it ran there."""
    is_in_hook: bool = False
    """Git ran it, in the course of `command`. For a commit: a hook rejected it."""
    counts: Counts | None = None
    failures: tuple[str, ...] = ()
    """The first lines of output that name a failure."""
    round: int | None = None
    check: str = ""
    """With `round`: set for one of the operator's checks."""

    @property
    def result(self) -> str:
        if self.outcome == "empty":
            skipped = self.counts.skipped if self.counts else 0
            return "ran no test" + (f" ({skipped:,} skipped)" if skipped else "")
        if self.counts and self.counts.failed:
            passed = "" if self.counts.is_partial else f" and {self.counts.passed:,} passing"
            return f"had {plural(self.counts.failed, 'failing test')}{passed}"
        return f"passed ({self.counts})" if self.counts and self.outcome == "passed" else self.outcome

    def may_repeat(self, earlier: "Run") -> bool:
        """Whether this run may have included what failed in the earlier one."""
        if self.subject != earlier.subject or (
            "" not in (self.language, earlier.language) and self.language != earlier.language
        ):
            return False
        if self.worktree != earlier.worktree:
            return False
        if self.subject == Subject.LINT and self.language and earlier.language:
            return self.tool == earlier.tool
        if self.subject != Subject.TESTS or not (self.selectors and earlier.failures):
            return True
        failures = "\n".join(earlier.failures).casefold()
        names = (_last_name(selector) for selector in self.selectors)
        return set(earlier.selectors or [""]) <= set(self.selectors) or any(name in failures for name in names)

    def makes_good(self, earlier: "Run") -> bool:
        return self.outcome == "passed" and (self.may_repeat(earlier) or self.includes(earlier))

    def includes(self, part: "Run") -> bool:
        """Whether this is the whole of a task or a commit, of which that was a step on another occasion."""
        is_same = (self.command, self.worktree) == (part.command, part.worktree)
        return is_same and self.subject in (Subject.CHECKS, Subject.COMMIT)


class CheckedClaim(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True):
    """Something that the agent's closing message said, held against the record."""

    text: str
    evidence: str
    """`supported`, `partial` (only some tests ran), `contradicted`, `stale` (files changed since) or `none`."""
    anchor: int | None = None
    subject: str = ""
    reason: str = ""
    path: str = ""
    """The file that it says was changed, as it names it."""
    run: Run | None = None
    needs_run: bool = False
    """Something that it takes in had failed, and has not run since the files changed."""

    def is_settled_by(self, run: Run) -> bool:
        if self.run:
            return run.makes_good(self.run)
        return run.subject == self.subject and run.outcome == "passed"

    def is_about(self, path: str) -> bool:
        """Whether a change to this file is the change that it claims."""
        return self.subject == Subject.CHANGE and (not self.path or f"/{path}".endswith(f"/{self.path.lstrip('/')}"))


def _last_name(selector: str) -> str:
    """The word by which a failure would mention it: `tests/test_a.py::test_b` gives `test_b`."""
    name = posixpath.basename(selector.rstrip("/.").rpartition("::")[2]).casefold()
    stem, _, ending = name.rpartition(".")
    return stem if ending in ("py", "js", "ts", "jsx", "tsx", "mjs", "go", "rs") else ending
