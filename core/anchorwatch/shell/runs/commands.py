"""Telling test, build and lint commands from all others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from anchorwatch.model.evidence import Subject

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
_LAUNCHERS = {"npx", "bunx", "uvx", "uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec"}
_LAUNCHERS |= {"pnpm exec", "pnpm dlx", "npm exec", "yarn exec", "bun x", "coverage run", "xvfb-run", "cross-env"}
_LAUNCHER_VALUES = {"--with", "--extra", "--group", "--python", "--package", "--project", "--source", "-p", "-W", "-X"}
_TASK_RUNNERS = {"npm", "pnpm", "yarn", "bun", "make", "just", "task", "rake", "mvn", "mvnw", "gradle", "gradlew"}
_TASKS = {
    TESTS: re.compile(r"(?:run[-_]?)?(?:all[-_])?(?:t|tests?|specs?|unit)(?:[-_:].*)?|\w+_test"),
    BUILD: re.compile(r"(?:build|compile|assemble|all)(?:[-_:].*)?"),
    LINT: re.compile(r"lint(?:[-_:].*)?"),
    TYPES: re.compile(r"type-?checks?|types|check[-:]types|tsc|mypy"),
}
_INTERPRETER = re.compile(r"python[\d.]*|py|node|bash|sh|ruby")
_ONLY_DESCRIBES = {"--help", "-h", "--version", "--collect-only", "--co", "--list", "--listTests", "-list", "--no-run"}
_ONLY_DESCRIBES |= {"--fixtures", "--markers", "--dry-run", "--init", "--showConfig", "--exit-zero", "--statistics"}
_SELECTING = {
    "-k",
    "-m",
    "-t",
    "-g",
    "-run",
    "--grep",
    "--testNamePattern",
    "--test-name-pattern",
    "--filter",
    "--test",
}
_SELECTING |= {"--deselect", "--ignore", "--skip", "--exclude"}
_TAKES_VALUE = {"-n", "-p", "-c", "-o", "-W", "-s", "-j", "--tb", "--maxfail", "--timeout", "--reporter", "--config"}
_TAKES_VALUE |= {"--junitxml", "--junit-xml", "--cov", "--color", "--durations", "-count", "-timeout", "--features"}
_EVERYTHING = {"", ".", "...", "run", "discover", "test", "tests", "src", "spec", "__tests__"}


class Invocation(NamedTuple):
    subjects: tuple[str, ...]
    tool: str
    language: str = ""
    """Empty for a script or a task, which may run anything."""
    selectors: tuple[str, ...] = ()


def recognise(words: Sequence[str]) -> Invocation | None:
    """What this simple command runs, if that is tests, a build, a linter or a type checker."""
    if not words or only_describes(words):
        return None
    name, arguments = words[0].rpartition("/")[2].removesuffix(".exe"), words[1:]
    arguments = arguments[1:] if name == "cargo" and arguments and arguments[0].startswith("+") else arguments
    pair = " ".join((name, *arguments[:1]))
    if pair in _LAUNCHERS or name in _LAUNCHERS:
        return recognise(_after_options(arguments[pair in _LAUNCHERS :]))
    if name in ("node", "tsx") and "--test" in arguments:
        pair, arguments = f"{name} --test", ["--test", *(each for each in arguments if each != "--test")]
    known = [key for key, programs in _PROGRAMS.items() if not {name, pair}.isdisjoint(programs.split(", "))]
    if known:
        (language, _), rest = known[0], arguments[pair in _PROGRAMS[known[0]].split(", ") :]
        tool = "clippy" if pair == "cargo clippy" else name
        return Invocation(tuple(subject for _, subject in known), tool, language, _selectors(name, rest))
    if _INTERPRETER.fullmatch(name):
        return None if {"-c", "-e"} & set(arguments[:2]) else recognise(_after_options(arguments))
    if name in _TASK_RUNNERS:
        return _task(name, arguments)
    if name in ("tox", "nox"):
        return None if {"-e", "-s"} & set(arguments) else Invocation((TESTS,), name)
    return _script(words[0], arguments)


def only_describes(words: Sequence[str]) -> bool:
    """Whether it has an option such as `--help` or `--collect-only`, and so runs nothing."""
    return not _ONLY_DESCRIBES.isdisjoint(words)


def _task(runner: str, arguments: Sequence[str]) -> Invocation | None:
    operands = [each for each in arguments if not each.startswith("-") and "=" not in each and not each.isdecimal()]
    if {"install", "i", "add", "remove", "uninstall", "view", "info", "ls", "init", "create"} & set(operands[:1]):
        return None
    if runner == "make" and not operands:
        return Invocation((BUILD,), runner)
    tasks = [each for each in operands[:3] if any(pattern.fullmatch(each) for pattern in _TASKS.values())]
    if not tasks:
        return recognise(arguments) if runner in ("pnpm", "yarn") else None
    subjects = tuple(subject for subject, pattern in _TASKS.items() if any(map(pattern.fullmatch, tasks)))
    part = re.split(r"[-_:]", tasks[-1])[1:]
    rest = arguments[list(arguments).index(tasks[-1]) + 1 :]
    return Invocation(subjects, runner, selectors=(*part, *_selectors(runner, rest)))


def _script(path: str, arguments: Sequence[str]) -> Invocation | None:
    name = path.rpartition("/")[2]
    stem, _, ending = name.partition(".")
    if not ("/" in path or ending) or path.startswith(("/usr/", "/bin/")):
        return None
    if re.fullmatch(r"(?:test|spec)\.[cm]?[jt]s", ending) or re.fullmatch(r"test_\w+\.py|\w+_test\.py", name):
        return Invocation((TESTS,), name, selectors=(path,))
    subjects = tuple(each for each, pattern in _TASKS.items() if pattern.fullmatch(stem) and stem not in ("t", "all"))
    is_program = ending in ("", "sh", "py", "js", "mjs")
    return Invocation(subjects, name, selectors=_selectors(name, arguments)) if subjects and is_program else None


def _after_options(words: Sequence[str]) -> Sequence[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or re.match(r"\w+=", words[at])):
        at += 2 if words[at] in _LAUNCHER_VALUES else 1
    return words[at:]


def _selectors(tool: str, arguments: Sequence[str]) -> tuple[str, ...]:
    found, words = [], iter(arguments)
    for word in words:
        option, has_value, value = word.partition("=")
        if option in _SELECTING:
            found.append(value if has_value else next(words, ""))
        elif word in ("--lf", "--last-failed"):
            found.append("failed")
        elif word in _TAKES_VALUE and (tool, word) != ("pytest", "-s"):
            next(words, None)
        elif not word.startswith("-") and not has_value:
            found.append(word)
    return tuple(str(each) for each in found if each.removeprefix("./").rstrip("/") not in _EVERYTHING)
