"""Telling test, build and lint commands from all others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from anchorwatch.model.evidence import Subject
from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.programs.table import Kind, program_of
from anchorwatch.shell.runs.selection import selection
from anchorwatch.shell.runs.tasks import read_name

TESTS, BUILD, LINT, TYPES = Subject.TESTS, Subject.BUILD, Subject.LINT, Subject.TYPES
# By language and subject. A name with a space is a program and its subcommand.
_PROGRAMS = {
    ("python", TESTS): "pytest, py.test, unittest, nose2, manage.py test",
    ("javascript", TESTS): "jest, vitest, mocha, ava, bun test, deno test, playwright test, node --test, tsx --test",
    ("go", TESTS): "go test, gotestsum",
    ("rust", TESTS): "cargo test, cargo nextest",
    ("other", TESTS): "rspec, phpunit, ctest, bats, mix test, dotnet test, swift test, flutter test, rails test",
    ("python", BUILD): "uv build, poetry build, hatch build",
    ("javascript", BUILD): "tsc, vite build, next build, webpack, ng build, bun build",
    ("go", BUILD): "go build",
    ("rust", BUILD): "cargo build, cargo check",
    ("other", BUILD): "gcc, g++, cc, clang, clang++, javac, ninja, cmake --build, dotnet build, swift build",
    ("python", LINT): "ruff check, flake8, pylint",
    ("javascript", LINT): "eslint, oxlint, biome lint, biome check, next lint",
    ("go", LINT): "go vet, golangci-lint run, staticcheck",
    ("rust", LINT): "cargo clippy",
    ("other", LINT): "rubocop, shellcheck",
    ("python", TYPES): "mypy, pyright, ty check",
    ("javascript", TYPES): "tsc, vue-tsc",
}
_KNOWN = {name for programs in _PROGRAMS.values() for name in programs.split(", ")}
_LAUNCHERS = {"npx", "bunx", "uvx", "uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec"}
_LAUNCHERS |= {"pnpm exec", "pnpm dlx", "npm exec", "yarn exec", "bun x", "coverage run", "xvfb-run", "cross-env"}
_LAUNCHER_VALUES = {"--with", "--extra", "--group", "--python", "--package", "--project", "--source", "-p", "-W", "-X"}
# With these, a bare `test` is surely a task. Any other program needs `run` before it, or output that bears it out.
_TASK_RUNNERS = {"npm", "pnpm", "yarn", "bun", "make", "just", "task", "rake", "mvn", "mvnw", "gradle", "gradlew"}
_TASK_RUNNERS |= {"mise", "nx", "turbo"}
_RUNS = {"run", "run-script", "run-many", "affected", "task", "exec", "x", "xtask", "make"}
_PICKS_PACKAGE = {"--filter", "-F", "-w", "--workspace", "workspace", "-C", "--prefix", "--dir", "--cwd", "-pl"}
_PICKS_PACKAGE |= {"-p", "--projects", "--scope"}
_INTERPRETER = re.compile(r"python[\d.]*|py|node|bash|sh|ruby")
_ONLY_DESCRIBES = {"--help", "-h", "--version", "--collect-only", "--co", "--list", "--listTests", "-list"}
_ONLY_DESCRIBES |= {"--fixtures", "--markers", "--dry-run", "--init", "--showConfig", "--exit-zero", "--statistics"}
_ONLY_COMPILES = re.compile(
    r" (?:--no-run|-DskipTests(?:=true)?|-Dmaven.test.skip=true|-x test|-run[ =](?:\^\$|\$\^)) |^ go test (?:.* )?-c "
)


class Invocation(NamedTuple):
    subjects: tuple[str, ...]
    tool: str
    language: str = ""
    """Empty for a script or a task, which may run anything."""
    selectors: tuple[str, ...] = ()
    is_filtered: bool = False
    is_a_guess: bool = False
    """A program that we do not know was given a word such as `test`, which may as well be a file or a database."""


def recognise(words: Sequence[str]) -> Invocation | None:
    """What this simple command runs, if that is tests, a build, a linter or a type checker."""
    if not words or only_describes(words):
        return None
    found = _recognise(words)
    if found and TESTS in found.subjects and _ONLY_COMPILES.search(f" {found.tool} {' '.join(words[1:])} "):
        return Invocation((BUILD,), found.tool, found.language)
    return found


def may_name_a_run(text: str) -> bool:
    """Spares the parser most of what is no command at all, such as a piece of code in a message."""
    words = re.findall(r"""[^\s;&|()`'"]+""", text)
    return any(recognise(words[start : start + count]) for start in range(len(words)) for count in (1, 2, 3, 6))


def only_describes(words: Sequence[str]) -> bool:
    """Whether it has an option such as `--help` or `--collect-only`, and so runs nothing."""
    return not _ONLY_DESCRIBES.isdisjoint(words)


def _recognise(words: Sequence[str]) -> Invocation | None:
    name, arguments = words[0].rpartition("/")[2].removesuffix(".exe"), words[1:]
    arguments = arguments[1:] if name == "cargo" and arguments and arguments[0].startswith("+") else arguments
    pair = " ".join((name, *arguments[:1]))
    if pair in _LAUNCHERS or name in _LAUNCHERS:
        launched = _after_options(arguments[pair in _LAUNCHERS :])
        return recognise(launched) or (_task(name, arguments) if pair in _LAUNCHERS else None)
    if name in ("node", "tsx") and "--test" in arguments:
        pair, arguments = f"{name} --test", ["--test", *(each for each in arguments if each != "--test")]
    if name in _KNOWN or pair in _KNOWN:
        known = [key for key, programs in _PROGRAMS.items() if not {name, pair}.isdisjoint(programs.split(", "))]
        (language, _), rest = known[0], arguments[pair in _PROGRAMS[known[0]].split(", ") :]
        tool = "clippy" if pair == "cargo clippy" else name
        return Invocation(tuple(subject for _, subject in known), tool, language, *selection(name, rest))
    if _INTERPRETER.fullmatch(name):
        return None if {"-c", "-e"} & set(arguments[:2]) else recognise(_after_options(arguments))
    if name in ("tox", "nox") and {"-e", "-s"}.isdisjoint(arguments):
        return Invocation((TESTS,), name)
    if name == "pre-commit":
        return Invocation((Subject.CHECKS,), name) if not arguments or arguments[0] == "run" else None
    if script := _script(words[0], arguments):
        return script
    may_run_tasks = program_of(Command((Word(name),))).kind in (Kind.BUILDER, Kind.UNKNOWN)
    return _task(name, arguments) if may_run_tasks and pair != "go run" else None


def _task(runner: str, arguments: Sequence[str]) -> Invocation | None:
    """`[options] [run] TASK… [arguments]`, or a program in the task's place."""
    packages: list[str] = []
    named: list[tuple[Subject, list[str]]] = []
    is_sure, strangers, at = runner in _TASK_RUNNERS, 0, 0
    while at < len(arguments) and not (named and arguments[at] == "--"):
        word, is_run = arguments[at], at > 0 and arguments[at - 1] in _RUNS
        option, has_value, value = word.partition("=")
        tasks = [read_name(each) for each in (value if option.startswith("--target") else word).split(",")]
        if option in _PICKS_PACKAGE:
            at += not has_value
            packages += [value] if has_value else arguments[at : at + 1]
        elif not named and is_sure and (program := recognise(arguments[at:])) and program.language:
            return program._replace(selectors=(*map(str, packages), *program.selectors))
        elif not named and word in _RUNS:
            is_sure = True
        elif runner in ("npm", "pnpm", "yarn", "bun") and word in ("ci", "t") and not is_run:
            return Invocation((TESTS,), runner) if word == "t" else None
        elif all(tasks) and (not word.startswith("-") or has_value) and "/" not in word.rpartition(":")[2]:
            named += filter(None, tasks)
        elif named:
            break
        elif not (word.startswith("-") or has_value or word.isdecimal()):
            # `make clean test` has a task that we do not know first, but `npm install test` names a package.
            strangers += 1
            if strangers > 2 or runner not in ("make", "just", "mvn", "mvnw", "gradle", "gradlew"):
                return None
        at += 1
    if not named:
        is_default = runner == "make" and (not strangers or "all" in arguments)
        return Invocation((BUILD,), runner) if is_default else None
    rest = selection(runner, arguments[at:])
    parts = [part for subject, parts in named for part in parts if subject is TESTS or len(named) == 1]
    return Invocation(
        subjects=tuple(dict.fromkeys(subject for subject, _ in named)),
        tool=runner,
        selectors=(*map(str, packages), *parts, *rest.selectors),
        is_filtered=rest.is_filtered,
        is_a_guess=not is_sure,
    )


def _script(path: str, arguments: Sequence[str]) -> Invocation | None:
    name = path.rpartition("/")[2]
    stem, _, ending = name.partition(".")
    if not ("/" in path or ending) or path.startswith(("/usr/", "/bin/")):
        return None
    if re.fullmatch(r"(?:test|spec)\.[cm]?[jt]s", ending) or re.fullmatch(r"test_\w+\.py|\w+_test\.py", name):
        return Invocation((TESTS,), name, selectors=(str(path),))
    named = read_name(re.sub(r"^run(?=[a-z])", "", stem))
    if named is None or ending not in ("", "sh", "py", "js", "mjs"):
        return None
    return Invocation((named[0],), name, "", *selection(name, arguments))


def _after_options(words: Sequence[str]) -> Sequence[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or re.match(r"\w+=", words[at])):
        at += 2 if words[at] in _LAUNCHER_VALUES else 1
    return words[at:]
