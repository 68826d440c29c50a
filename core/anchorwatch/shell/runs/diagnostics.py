"""How a compiler, a linter or a type checker ended, by what it printed."""

import re

from anchorwatch.model.evidence import Subject
from anchorwatch.model.sieve import sieved

# These could come from nothing else, so they show such a run whatever the command was called.
_OWN_FAILURES = {
    Subject.LINT: r"^Found \d+ errors?(?:\.$| \(\d+ fixed, [1-9])|^✖ \d+ problems? \([1-9]|^[1-9]\d* issues:$",
    Subject.TYPES: r"\berror TS\d+|^Found \d+ errors? in \d+ file|^[1-9]\d* errors?, \d+ warnings?, \d+ inform",
}
_OWN_SUCCESSES = {
    Subject.LINT: r"^All checks passed!$|\(\d+ fixed, 0 remaining\)|^✖ \d+ problems? \(0 errors|^0 issues\.$"
    r"|No ESLint warnings or errors",
    Subject.TYPES: r"^Success: no issues found|^0 errors, \d+ warnings?, \d+ inform",
}
_FAILURES = {
    Subject.BUILD: r"\berror TS\d+|^error(?:\[E\d+\]|: could not compile)"
    r"|^\S+:\d+(?::\d+)?: (?:fatal )?error:|^\S+\.go:\d+:\d+: |^\S*make\S*: \*\*\* .*Error"
    r"|BUILD FAIL|^[^\w\n]*Build failed|^Failed to compile|^error during build|compiled with \d+ error",
    Subject.LINT: r"^\S+\.py:\d+:\d+: [A-Z]+\d+\b|^error: could not compile|^(?:vet: )?\S+\.go:\d+:\d+: ",
    Subject.TYPES: r"^[1-9]\d* errors?, \d+ warnings?",
}
_SUCCESSES = {
    Subject.BUILD: r"^ +Finished .* target|✓ built in|[Cc]ompiled successfully|BUILD SUCCESS|^Build succeeded"
    r"|^Successfully built|Build success in",
    Subject.LINT: r"^ +Finished .* target",
    Subject.TYPES: r"^0 errors, \d+ warnings?",
}


def shows_failure(subject: Subject, output: str) -> bool:
    return _shows(subject, output, _OWN_FAILURES, _FAILURES)


def shows_success(subject: Subject, output: str) -> bool:
    return _shows(subject, output, _OWN_SUCCESSES, _SUCCESSES)


def is_named(subject: Subject, output: str) -> bool:
    """Whether the output alone shows that this was run."""
    if subject is Subject.LINT and "error TS" in output:  # TypeScript counts its errors in ruff's words.
        return False
    return _shows(subject, output, _OWN_FAILURES, _OWN_SUCCESSES)


def _shows(subject: Subject, output: str, *tables: dict[Subject, str]) -> bool:
    patterns = [table[subject] for table in tables if subject in table]
    return bool(patterns) and any(sieved("|".join(patterns), re.MULTILINE).finditer(output))
