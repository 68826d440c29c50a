"""A task of `npm`, `just`, `turbo` or any other runner: what its name says that it does, and what its output shows."""

import re
from collections.abc import Iterator

from anchorwatch.model.evidence import Subject

_NAMES = {
    Subject.BUILD: r"build|compile|assemble",
    Subject.LINT: r"lint|eslint|clippy|vet",
    Subject.TYPES: r"type-?checks?|types|tsc|mypy",
    Subject.TESTS: r"tests?|specs?|unit|e2e",
    Subject.CHECKS: r"checks?|ci|verify|validate|precommit|qa",
}
# After the name, as in `test:ci`, these say how it runs. Any other word picks a part.
_MANNERS = {"", "run", "all", "full", "ci", "once", "cov", "coverage", "race", "verbose", "quiet", "debug", "parallel"}
# What a runner puts before each line when it runs several tasks: `[lint] `, `web:lint: ` and `apps/web lint: `.
_LABEL = re.compile(
    r"(?:\[[a-z][\w:./@#-]*\]|[@\w/.-]+:[a-z][\w:-]*:|[\w/.-]+ (?:test|lint|build|type)[\w:-]*:)(?: |$)"
)
_ECHO = re.compile(r"^(?:[$>+]|task: \[\S+\]) (.+)$", re.MULTILINE)
_A_TASK = r"(?:tasks?|targets?|recipe|script|command|run)"
_FAILED = re.compile(
    rf"^[^a-z\n]{{0,40}}(?:\S+ ){{0,3}}?(?:{_A_TASK}\b.{{0,80}}\bfailed|failed (?:to run )?{_A_TASK})\b.*"
    r"|^\S*make\S*: \*\*\* .*Error.*",
    re.MULTILINE | re.IGNORECASE,
)
_PASSED = re.compile(
    rf"^[^\w\n]{{0,40}}(?:\S+ +)?(?:successfully ran {_A_TASK}|tasks: +(\d+) successful, \1 total)"
    r"|^(?:Finished|Done) in [\d.]+m?s",
    re.MULTILINE | re.IGNORECASE,
)
_HOOK_STEP = re.compile(r"^(\w[^\n]*?)\.{3,}(Passed|Failed)$", re.MULTILINE)
# Its other lines count files after a dash, or tell of a step that it killed.
_STAGED_STEP = re.compile(r"^\[(?:COMPLETED\] ([a-z][^—\n]*)|FAILED\] (.+) \[FAILED\])$", re.MULTILINE)


def read_name(name: str) -> tuple[Subject, list[str]] | None:
    """What a task of this name does, and the words that limit it: `web:test:unit` runs tests, of `web` and `unit`."""
    words = re.split(r"[-_:#]", re.sub(r"(?i)type[-_]check", "typecheck", name).casefold())
    # In this order, `test:build` only compiles and `check:types` checks types.
    for subject, pattern in _NAMES.items():
        for place, word in enumerate(words):
            is_last_of_package = place == len(words) - 1 and bool(re.search(r"[:#_]\w+$", name))
            is_placed = place == 0 or is_last_of_package or _is_a_name(words[0]) or words[0] in _MANNERS
            if not (is_placed and re.fullmatch(pattern, word)):
                continue
            rest = [each for each in (*words[:place], *words[place + 1 :]) if each not in _MANNERS]
            if subject is Subject.CHECKS and rest:
                return None  # `format:check` and `check-links` are not the project's checks.
            return subject, [*rest, word] if word in ("unit", "e2e") else rest
    return None


def without_labels(output: str) -> str:
    """Each task's lines together, as its own program printed them. The runner's own lines come last."""
    by_task: dict[str, list[str]] = {}
    for line in output.splitlines():
        label = _LABEL.match(line)
        by_task.setdefault(label[0].strip() if label else "", []).append(line[label.end() if label else 0 :])
    return "\n".join(line for label in sorted(by_task, key=lambda label: not label) for line in by_task[label])


def echoed_commands(output: str) -> list[str]:
    """The lines that a runner printed as it began them."""
    return _ECHO.findall(output)


def is_silent(output: str) -> bool:
    return not _ECHO.sub("", output).strip()


def reported_failures(output: str) -> list[str]:
    """The lines in which a runner says that a task failed."""
    return [line for line in _FAILED.findall(output) if not re.search(r"\b0 failed", line)]


def reports_success(output: str) -> bool:
    return _PASSED.search(output) is not None


def hook_steps(output: str) -> Iterator[tuple[str, bool]]:
    """The name of each step that `pre-commit` or `lint-staged` ran, and whether it passed."""
    for name, ending in _HOOK_STEP.findall(output):
        yield name.casefold(), ending == "Passed"
    for passed, failed in _STAGED_STEP.findall(output):
        yield (passed or failed).casefold(), bool(passed)


def _is_a_name(word: str) -> bool:
    return any(re.fullmatch(pattern, word) for pattern in _NAMES.values())
