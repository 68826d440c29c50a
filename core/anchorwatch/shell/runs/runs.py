"""How the tests, builds and linters in a shell line ended, judged by their output as well as by the exit code."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property

from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import CHECKS, Counts, Run, Subject
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.parsing import Command, parse
from anchorwatch.shell.programs.table import Kind, kind_of
from anchorwatch.shell.runs import diagnostics, tasks
from anchorwatch.shell.runs.commands import Invocation, may_name_a_run, only_describes, recognise
from anchorwatch.shell.runs.commits import read_commit
from anchorwatch.shell.runs.exit_codes import CANNOT_FAIL, NEVER_RAN, PASSES_ALL_ON, ExitCodes
from anchorwatch.shell.runs.output import (
    LANGUAGES,
    failure_lines,
    plain,
    read_counts,
    read_plain_counts,
    shows_a_filter,
    shows_failed_assertion,
)
from anchorwatch.shell.runs.places import Place, place_of

_OUTPUT_READ, _CLOSING_LINES_READ = 200_000, 4_000
_MOST_FAILURES = _MOST_ECHOES = 10
_READERS = PASSES_ALL_ON | {"head", "grep", "egrep", "rg", "less", "sed", "awk", "cut", "sort", "uniq", "wc", "tr"}
_LOOKS = _READERS | CANNOT_FAIL | {"ls", "find", "diff", "git", "gh", "curl", "sleep", "date", "test", "[", "exit"}
_RUNS_HOOKS = [("git", "commit"), ("git", "push"), ("git", "merge")]
_SPEAKS_OF_RESULTS = re.compile(r"\b(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|ok|succe\w+)\b", re.IGNORECASE)


def read_runs(line: str, outcome: Outcome, *, root: str, cwd: str, head_moved: bool = False) -> tuple[Run, ...]:
    """One run for each subject that the line shows something about. `root` is the workspace."""
    if outcome.status == "refused":
        return ()
    commands = parse(line, cwd=posixpath.normpath(posixpath.join(root, cwd)))
    commit = read_commit(line, commands, outcome, root, head_moved)
    runs = list(_Line(line, commands, outcome, root).runs())
    if any(run.outcome == "failed" and run.subject != Subject.CHECKS for run in runs):
        runs = [run for run in runs if run.subject != Subject.CHECKS]  # That says better what is wrong.
    return (*runs, commit) if commit else tuple(runs)


def is_a_run(line: str) -> bool:
    return any(recognise(command.words) or command.words[:2] in _RUNS_HOOKS for command in parse(line))


def may_change_files(command: Command) -> bool:
    """The program itself, whatever its redirections do."""
    if command.name == "git" and command.arguments:
        return command.arguments[0] not in ("status", "diff", "log", "show", "add", "commit", "push", "branch")
    return command.name not in _LOOKS or (command.name == "sed" and command.has_option("i", "--in-place"))


def reads_a_jobs_output(tool: str) -> bool:
    """Such a tool's answer is the only place where the end of a run in the background shows."""
    return tool in ("TaskOutput", "BashOutput", "job_output")


def pipes_tests_to_filter(line: str) -> bool:
    """Whether its only pipes lead from a test runner into programs, such as `tail`, that hide the exit code."""
    fed = [(command, command.piped_from) for command in parse(line) if command.piped_from and command.words]
    sources = [recognise(source.words) for _, source in fed if source.name not in PASSES_ALL_ON]
    is_from_tests = all(each and Subject.TESTS in each.subjects for each in sources)
    return bool(fed) and is_from_tests and all(command.name in PASSES_ALL_ON for command, _ in fed)


class _Line:
    def __init__(self, text: str, commands: Sequence[Command], outcome: Outcome, root: str) -> None:
        self._commands, self._outcome, self._root, self._text = commands, outcome, root, text
        found = {command: found for command in commands if (found := recognise(command.words))}
        self._programs = [each for each in commands if each.name not in _LOOKS or each.words[:2] in _RUNS_HOOKS]
        limit = _OUTPUT_READ if found or any(each.name == "git" for each in self._programs) else _CLOSING_LINES_READ
        self._labelled = self._output = plain(outcome.output[-limit:])
        if not all(each in found and found[each].language for each in self._programs):
            self._output = tasks.without_labels(self._labelled)
        self._is_cut = len(outcome.output) > limit or any(each.piped_from for each in commands)
        self._codes = ExitCodes(text, commands, outcome, self._labelled)
        self._programs = [each for each in self._programs if not self._codes.was_never_reached(each)]
        self._found = {
            each: found[each] for each in self._programs if each in found and self._is_borne_out(found[each])
        }

    def runs(self) -> Iterator[Run]:
        for subject in CHECKS:
            own = [command for command, found in self._found.items() if subject in found.subjects]
            places = [place_of(command, self._root) for command in own]
            if None in places:
                yield Run(subject=subject, outcome="unknown")  # It may be this project, by another path.
            elif own:
                yield self._run(subject, own)
            elif run := self._by_output(subject):
                yield run

    def _is_borne_out(self, found: Invocation) -> bool:
        """`createdb test` runs no tests, and says nothing that a test run would."""
        is_distinctive = not {Subject.LINT, Subject.TYPES}.isdisjoint(found.subjects)
        return not found.is_a_guess or is_distinctive or bool(_SPEAKS_OF_RESULTS.search(self._output))

    def _by_output(self, subject: Subject) -> Run | None:
        """What a script, a hook or a task of another name shows that it ran. The age of a log is unknown."""
        counts = read_counts(self._output, is_cut=self._is_cut) if subject is Subject.TESTS else None
        if not self._programs:
            return Run(subject=subject, outcome="unknown") if counts and not counts.failed else None
        opaque = [each for each in self._programs if each not in self._found or not self._found[each].language]
        if not opaque or only_describes(opaque[-1].words):
            return None
        program = opaque[-1]
        place = place_of(program, self._root) if program.cwd else None
        if counts:
            if place is None:
                return None if counts.failed else Run(subject=subject, outcome="unknown")
            return self._run(subject, [program])
        if place is None or subject is Subject.CHECKS or not (ending := self._ending_of_part(subject, opaque)):
            return None
        return Run(
            subject=subject,
            outcome=ending,
            command=self._written(program, place),
            tool=program.name,
            folder=place.folder,
            worktree=place.worktree,
            is_in_hook=program.name == "git",
        )

    def _ending_of_part(self, subject: Subject, programs: Sequence[Command]) -> str:
        """Of one step of these programs, where their output names it. Otherwise empty."""
        if self._outcome.running:
            return ""
        if steps := [passed for name, passed in tasks.hook_steps(self._output) if _step_does(name, subject)]:
            return "passed" if all(steps) else "failed"
        has_passed = self._codes.ending(programs) == "passed"
        was_begun = any(subject in found.subjects for _, found in self._echoed)
        if not (was_begun or diagnostics.is_named(subject, self._output)):
            return ""
        if diagnostics.shows_failure(subject, self._output):
            return "" if has_passed else "failed"
        return "passed" if has_passed or diagnostics.shows_success(subject, self._output) else ""

    def _run(self, subject: Subject, own: list[Command]) -> Run:
        invocations = [self._as_run(self._found.get(command, Invocation((subject,), command.name))) for command in own]
        counts, failures = None, []
        if subject is Subject.TESTS:
            # A runner prints one summary. Any before it came from a test's own output.
            last = len(own) if all(each.language for each in invocations) else None
            counts = read_counts(self._output, last=last, is_cut=self._is_cut) or read_plain_counts(self._output)
            failures = [] if counts and not counts.failed else failure_lines(self._output)
        languages = {each.language for each in invocations}
        language = languages.pop() if len(languages) == 1 else ""
        is_narrow = all(each.selectors for each in invocations)
        places = [place_of(command, self._root) or Place() for command in own]
        return Run(
            subject=subject,
            outcome=self._ending(subject, own, counts, bool(failures)),
            command=self._written(own[-1], places[-1]),
            tool=one_line(" ".join(dict.fromkeys(each.tool for each in invocations))),
            language=language or (LANGUAGES.get(counts.runner, "") if counts and len(own) == 1 else ""),
            selectors=tuple(one_line(mask(name)) for each in invocations for name in each.selectors if is_narrow)[:20],
            is_filtered=subject is Subject.TESTS
            and (all(each.is_filtered for each in invocations) or (len(own) == 1 and shows_a_filter(self._output))),
            is_cut_short=bool(counts and counts.is_partial) and self._fills_head(own[-1]),
            folder=posixpath.commonpath([each.folder for each in places]),
            worktree=places[-1].worktree,
            is_in_hook=own[-1].name == "git",
            counts=counts,
            failures=tuple(one_line(mask(each), 160) for each in failures[:_MOST_FAILURES]),
        )

    @cached_property
    def _echoed(self) -> list[tuple[Command, Invocation]]:
        """The programs that a task runner said it began."""
        lines = filter(may_name_a_run, tasks.echoed_commands(self._output)[:_MOST_ECHOES])
        found = ((command, recognise(command.words)) for line in lines for command in parse(line))
        return [(command, run) for command, run in found if run and run.language]

    def _as_run(self, task: Invocation) -> Invocation:
        """A task's arguments may widen it as well as narrow it, as in `go test ./... ./tools`."""
        for command, program in self._echoed if task.selectors and not task.language else ():
            if set(task.selectors) <= set(command.words):
                return task._replace(selectors=program.selectors)
        return task

    def _ending(self, subject: Subject, own: list[Command], counts: Counts | None, names_failures: bool) -> str:
        if self._outcome.running or self._outcome.status == "interrupted" or any(each.in_background for each in own):
            return "unknown"
        by_code = self._by_exit_code(subject, own)
        if subject is Subject.TESTS:
            shows_failure = bool(counts.failed) if counts else names_failures
            shows_failure |= not counts and by_code != "passed" and shows_failed_assertion(self._output)
            shows_success = counts is not None
        else:
            shows_failure = by_code != "passed" and diagnostics.shows_failure(subject, self._output)
            shows_success = diagnostics.shows_success(subject, self._output) or self._is_silent(own)
        if shows_failure or (by_code == "failed" and not counts):
            return "unknown" if self._changes_files_after(own[0]) or self._may_be_a_retry(own) else "failed"
        if counts and counts.ran_nothing:
            return "empty"
        if by_code == "failed":  # Such as for too little coverage.
            return "unknown"
        return "passed" if shows_success else by_code

    def _by_exit_code(self, subject: Subject, own: list[Command]) -> str:
        """Where the line's own code says nothing, a later command may, and so may a task runner's last words."""
        if own[-1].name == "git":  # Any other hook may have failed it.
            return "unknown"
        if (ending := self._codes.ending(own)) != "unknown":
            return ending
        have_run = [each for each, found in self._found.items() if each not in own and self._shows_any(found.subjects)]
        if all(self._codes.was_passed_on_the_way_to(each, have_run) for each in own):
            return "passed"
        if any(each not in self._found or self._found[each].language for each in own) or NEVER_RAN.search(self._output):
            return "unknown"
        is_alone = len(self._found) == len(own) and all(len(self._found[each].subjects) == 1 for each in own)
        if failures := tasks.reported_failures(self._labelled):
            is_named = any(_step_does(line, subject) for line in failures)
            return "failed" if is_named or (is_alone and len(self._programs) == len(own)) else "unknown"
        sees_the_end = all(each.name in PASSES_ALL_ON for each in self._commands if each.piped_from)
        return "passed" if is_alone and sees_the_end and tasks.reports_success(self._output) else "unknown"

    def _shows_any(self, subjects: Sequence[str]) -> bool:
        """Whether the output holds the results of such a run."""
        if Subject.TESTS in subjects:
            return read_counts(self._output) is not None
        return any(diagnostics.is_named(Subject(each), self._output) for each in subjects)

    def _is_silent(self, own: list[Command]) -> bool:
        """Compilers and linters print nothing when all is well, and `head` or `tail` would have shown anything."""
        filters = [each for each in self._commands if each.piped_from]
        is_hidden = any(each.overwrites or each.appends for command in own for each in command.redirects)
        is_shown = bool(filters) and all(each.name in PASSES_ALL_ON | {"head"} for each in filters) and not is_hidden
        is_unwrapped = "timeout" not in self._text and own[-1].joined_by != "||"
        return is_shown and is_unwrapped and self._outcome.exit_code == 0 and tasks.is_silent(self._output)

    def _fills_head(self, run: Command) -> bool:
        for head in (each for each in self._commands if each.name == "head" and run in each.upstream()):
            limit = re.search(r"\d{1,9}", " ".join(head.arguments))
            if len(self._labelled.splitlines()) >= (int(limit[0]) if limit else 10):
                return True
        return False

    def _changes_files_after(self, run: Command) -> bool:
        """As when a fix is stashed to see the test fail: what ran is then not what is on disk."""
        later = (each for each in self._commands[self._commands.index(run) + 1 :] if each not in self._found)
        return any(may_change_files(each) and kind_of(each) is not Kind.FORMATTER for each in later)

    def _may_be_a_retry(self, own: list[Command]) -> bool:
        """As in `pytest || python -m unittest`, where the first may fail and the second decides."""
        return any(each.joined_by == "||" for each in own) and self._outcome.exit_code == 0

    def _written(self, command: Command, place: Place) -> str:
        if command.name == "git":
            return " ".join(command.words[:2])
        folder = posixpath.join(place.worktree, place.folder).rstrip("/")
        prefix = f"cd {shlex.quote(folder)} && " if folder else ""
        text = " ".join(word if word.pattern else shlex.quote(word) for word in command.words)
        earlier = self._commands[: self._commands.index(command)]
        is_plain = not re.search(r"""[\n"'`(]""", self._text)
        if is_plain and all(each.name in ("cd", "source", ".", "export") for each in earlier):
            # As the agent wrote it, which keeps its variables and its virtual environment.
            steps = [step.strip() for step in re.split(r"&&|;", self._text)][: len(earlier) + 1]
            text = " && ".join(step for step in steps if not step.startswith("cd "))
            text = re.split(r"\s*(?:\b\d>|&?>|\||&$)", text)[0]
        return one_line(mask(prefix + text), 400)


def _step_does(text: str, subject: Subject) -> bool:
    """Whether these words, such as `ruff check` or `[lint] task failed`, name a tool or a task of this subject."""
    words = re.findall(r"\w[\w:-]*\w", text)
    found = recognise(words) or recognise([*words[:1], "check"])
    if found and found.language:
        return subject in found.subjects and "format" not in words
    return any(named[0] is subject for word in words if (named := tasks.read_name(word)))
