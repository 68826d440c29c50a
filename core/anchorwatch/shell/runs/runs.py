"""How the tests, builds and linters in a shell line ended, judged by their output as well as by the exit code."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Counts, Run, Subject
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.parsing import Command, parse
from anchorwatch.shell.runs.commands import Invocation, only_describes, recognise
from anchorwatch.shell.runs.output import LANGUAGES, failure_lines, plain, read_counts, shows_failed_assertion

_OUTPUT_READ, _CLOSING_LINES_READ = 200_000, 4_000
_MOST_FAILURES = 10
_READERS = {
    "cat",
    "tail",
    "head",
    "grep",
    "egrep",
    "rg",
    "less",
    "sed",
    "awk",
    "cut",
    "sort",
    "uniq",
    "wc",
    "tr",
    "tee",
}
_CANNOT_FAIL = {"cd", "pushd", "popd", "echo", "printf", "export", "source", ".", "set", "true", "pwd", "clear", ""}
_LOOKS = _READERS | _CANNOT_FAIL | {"ls", "find", "diff", "git", "gh", "curl", "sleep", "date", "test", "[", "exit"}
_LEAVES_BRANCH = [("checkout",), ("switch",), ("reset",), ("worktree",), ("init",)]
_PASSES_ALL_ON = {"tail", "tee", "cat"}
# The runner itself did not get going, or was stopped. That says nothing about the code.
_NEVER_RAN_CODES = (124, 126, 127, 130, 137, 141, 143, 9009)
_NEVER_RAN = re.compile(
    r"command not found|: not found$|No such file or directory$|^\S+: No module named|Missing script"
    r"|No rule to make target"
    r"|^(?:ERROR: )?[Uu]sage:|unrecognized arguments|file or directory not found|Permission denied"
    r"|Operation not permitted"
    r"|could not determine executable|could not find `Cargo.toml`|ENOENT|[Cc]ommand timed out",
    re.MULTILINE,
)
_FAILED = {
    Subject.BUILD: (
        r"\berror TS\d+|^error(?:\[E\d+\]|: could not compile)"
        r"|^\S+:\d+(?::\d+)?: (?:fatal )?error:|^\S+\.go:\d+:\d+: |^\S*make\S*: \*\*\* .*Error"
        r"|BUILD FAIL|^[^\w\n]*Build failed|^Failed to compile|^error during build|compiled with \d+ error"
    ),
    Subject.LINT: (
        r"^Found \d+ errors?(?:\.$| \(\d+ fixed, [1-9])|^✖ \d+ problems? \([1-9]|^\S+\.py:\d+:\d+: [A-Z]+\d+\b"
        r"|^error: could not compile"
    ),
    Subject.TYPES: r"\berror TS\d+|^Found \d+ errors? in \d+ file|^[1-9]\d* errors?, \d+ warnings?",
}
_PASSED = {
    Subject.BUILD: (
        r"^ +Finished .* target|✓ built in|[Cc]ompiled successfully|BUILD SUCCESS|^Build succeeded"
        r"|^Successfully built"
    ),
    Subject.LINT: (
        r"^All checks passed!|\(\d+ fixed, 0 remaining\)|^✖ \d+ problems? \(0 errors|No ESLint warnings or errors"
    ),
    Subject.TYPES: r"^Success: no issues found|^0 errors, \d+ warnings?",
}


def read_runs(line: str, outcome: Outcome, *, root: str, cwd: str, head_moved: bool = False) -> tuple[Run, ...]:
    """One run for each subject that the line shows something about. `root` is the workspace."""
    if outcome.status == "refused":
        return ()
    commands = parse(line, cwd=posixpath.join(root, cwd))
    shell_line = _Line(line, commands, outcome, root)
    runs = list(shell_line.runs())
    committing = [each for each in commands if each.words[:2] == ("git", "commit") and "--dry-run" not in each.words]
    if head_moved or committing:
        has_moved_on = any(each.name == "git" and each.arguments[:1] in _LEAVES_BRANCH for each in commands)
        is_here = all(_folder(each, root) == "." for each in committing) and not has_moved_on
        has_failed = is_here and not outcome.running and "nothing to commit" not in outcome.output
        ending = ("passed" if committing else "unknown") if head_moved else "failed" if has_failed else "unknown"
        runs.append(Run(subject=Subject.COMMIT, outcome=ending, command="git commit", tool="git"))
    return tuple(runs)


def is_a_run(line: str) -> bool:
    return any(recognise(command.words) for command in parse(line))


def pipes_tests_to_filter(line: str) -> bool:
    """Whether its only pipes lead from a test runner into programs, such as `tail`, that hide the exit code."""
    fed = [(command, command.piped_from) for command in parse(line) if command.piped_from and command.words]
    sources = [recognise(source.words) for _, source in fed if source.name not in _PASSES_ALL_ON]
    is_from_tests = all(each and Subject.TESTS in each.subjects for each in sources)
    return bool(fed) and is_from_tests and all(command.name in _PASSES_ALL_ON for command, _ in fed)


class _Line:
    def __init__(self, text: str, commands: Sequence[Command], outcome: Outcome, root: str) -> None:
        self._commands, self._outcome, self._root, self._text = commands, outcome, root, text
        self._found = {command: found for command in commands if (found := recognise(command.words))}
        limit = _OUTPUT_READ if self._found else _CLOSING_LINES_READ
        self._output = plain(outcome.output[-limit:])
        self._is_cut = len(outcome.output) > limit or any(each.piped_from for each in commands)

    def runs(self) -> Iterator[Run]:
        for subject in (Subject.TESTS, Subject.BUILD, Subject.LINT, Subject.TYPES):
            own = [command for command, found in self._found.items() if subject in found.subjects]
            if any(_folder(command, self._root) == ".." for command in own):
                yield Run(subject=subject, outcome="unknown")  # It may be this project, by another path.
            elif own:
                yield self._run(subject, own)
            elif subject is Subject.TESTS and (run := self._tests_by_output()):
                yield run

    def _tests_by_output(self) -> Run | None:
        """An unknown program whose output ends as a test run does. If a log was only shown, its age is unknown."""
        if not (counts := read_counts(self._output, is_cut=self._is_cut)):
            return None
        programs = [each for each in self._commands if each.name not in _LOOKS]
        if programs and only_describes(programs[-1].words):
            return None
        if not programs or _folder(programs[-1], self._root) in ("..", None):
            return None if counts.failed else Run(subject=Subject.TESTS, outcome="unknown")
        return self._run(Subject.TESTS, programs[-1:])

    def _run(self, subject: Subject, own: list[Command]) -> Run:
        invocations = [self._found.get(command, Invocation((subject,), command.name)) for command in own]
        counts, failures = None, []
        if subject is Subject.TESTS:
            # A runner prints one summary. Any before it came from a test's own output.
            last = len(own) if all(each.language for each in invocations) else None
            counts = read_counts(self._output, last=last, is_cut=self._is_cut)
            failures = [] if counts and not counts.failed else failure_lines(self._output)
        languages = {each.language for each in invocations}
        language = languages.pop() if len(languages) == 1 else ""
        is_narrow = all(each.selectors for each in invocations)
        return Run(
            subject=subject,
            outcome=self._ending(subject, own, counts, bool(failures)),
            command=self._written(own[-1]),
            tool=one_line(" ".join(dict.fromkeys(each.tool for each in invocations))),
            language=language or (LANGUAGES.get(counts.runner, "") if counts and len(own) == 1 else ""),
            selectors=tuple(one_line(mask(name)) for each in invocations for name in each.selectors if is_narrow)[:20],
            counts=counts,
            failures=tuple(one_line(mask(each), 160) for each in failures[:_MOST_FAILURES]),
        )

    def _ending(self, subject: Subject, own: list[Command], counts: Counts | None, names_failures: bool) -> str:
        if self._outcome.running or self._outcome.status == "interrupted" or any(each.in_background for each in own):
            return "unknown"
        by_code = self._by_exit_code(own)
        if subject is Subject.TESTS:
            shows_failure = bool(counts.failed) if counts else names_failures
            shows_failure |= not counts and by_code != "passed" and shows_failed_assertion(self._output)
            shows_success = counts is not None
        else:
            shows_failure = by_code != "passed" and bool(re.search(_FAILED[subject], self._output, re.MULTILINE))
            shows_success = bool(re.search(_PASSED[subject], self._output, re.MULTILINE))
        if shows_failure or (by_code == "failed" and not counts):
            return "unknown" if self._changes_files_after(own[0]) or self._may_be_a_retry(own) else "failed"
        if counts and counts.ran_nothing:
            return "empty"
        if by_code == "failed":  # Such as for too little coverage.
            return "unknown"
        return "passed" if shows_success else by_code

    def _by_exit_code(self, own: list[Command]) -> str:
        """What the line's exit code says about these commands: often nothing."""
        code, commands = self._outcome.exit_code, self._commands
        if code is None or (any(each.is_piped for each in own) and "pipefail" not in self._text):
            return "unknown"
        start = commands.index(own[0])
        later = [each for each in commands[start + 1 :] if not each.piped_from]
        if any(each.joined_by != "&&" for each in later) or own[0].joined_by == "||":
            return "unknown"
        if code == 0:
            return "passed"
        while start and commands[start].joined_by:
            start -= 1
        others = (
            each for each in commands[start:] if each not in own and each.name not in _CANNOT_FAIL | _PASSES_ALL_ON
        )
        is_unsure = any(others) or code < 0 or code in _NEVER_RAN_CODES or _NEVER_RAN.search(self._output)
        return "unknown" if is_unsure else "failed"

    def _changes_files_after(self, run: Command) -> bool:
        """As when a fix is stashed to see the test fail: what ran is then not what is on disk."""
        for command in self._commands[self._commands.index(run) + 1 :]:
            if command.name == "git" and command.arguments:
                if command.arguments[0] not in ("status", "diff", "log", "show", "add", "commit", "push", "branch"):
                    return True
            elif (command.name == "sed" and command.has_option("i", "--in-place")) or (
                command.name not in _LOOKS and command not in self._found
            ):
                return True
        return False

    def _may_be_a_retry(self, own: list[Command]) -> bool:
        """As in `pytest || python -m unittest`, where the first may fail and the second decides."""
        return any(each.joined_by == "||" for each in own) and self._outcome.exit_code == 0

    def _written(self, command: Command) -> str:
        folder = _folder(command, self._root)
        prefix = "" if folder in (".", None) else f"cd {shlex.quote(folder or '')} && "
        text = " ".join(word if word.pattern else shlex.quote(word) for word in command.words)
        earlier = self._commands[: self._commands.index(command)]
        is_plain = not re.search(r"""[\n"'`(]""", self._text)
        if is_plain and all(each.name in ("cd", "source", ".", "export") for each in earlier):
            # As the agent wrote it, which keeps its variables and its virtual environment.
            steps = [step.strip() for step in re.split(r"&&|;", self._text)][: len(earlier) + 1]
            text = " && ".join(step for step in steps if not step.startswith("cd "))
            text = re.split(r"\s*(?:\b\d>|&?>|\||&$)", text)[0]
        return one_line(mask(prefix + text), 400)


def _folder(command: Command, root: str) -> str | None:
    """Where it runs, from the workspace: `..` for anywhere outside it, and None if that is not known."""
    if command.cwd is None:
        return None
    relative = posixpath.relpath(command.cwd, root)
    return ".." if relative.split("/")[0] == ".." else relative
