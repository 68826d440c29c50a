"""The part of a project's file that decides what a check runs."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from anchorwatch.ledger.weakening.test_files import may_hold_tests
from anchorwatch.shell import parsing

_PACKAGE_RUNNERS = {"npm", "pnpm", "yarn", "bun", "npx", "jest", "vitest", "mocha"}
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_WHOLE_FILES = {
    r"\.?pytest\.(ini|toml)": {"pytest"},
    r"tox\.(ini|toml)": {"tox"},
    r"noxfile\.py": {"nox"},
    r"[Jj]ustfile": {"just"},
    r"(jest|vitest|playwright)\.config\.\w+|\.mocharc\.\w+": _PACKAGE_RUNNERS,
}
_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1", ".bat", ".cmd")
# Their arguments are what is being checked, not the check.
_INSPECTORS = {"test", "[", "grep", "cmp", "diff", "cat", "ls", "ruff", "mypy", "eslint", "tsc", "shellcheck"}
_RULE = re.compile(r"^([\w./ -]++)::?(?!=)(.*(?:\n(?:\t.*|))*)", re.MULTILINE)


def is_run_by(path: str, checks: Sequence[str]) -> bool:
    return part_run(path, b"", checks) is not None


def part_run(path: str, content: bytes, checks: Sequence[str]) -> tuple[str, Any] | None:
    """What to call that part, and something to compare it by. None if no check depends on the file."""
    name, words = posixpath.basename(path), _words(checks)
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    tools = {posixpath.basename(word) for word in words}
    # What `make test` or a script runs in turn is not known, and is often pytest or a package script.
    tools |= (
        {"pytest", "jest"} if tools & {"make", "tox", "nox", "just"} or any(".sh" in each for each in tools) else set()
    )
    try:
        if name == "package.json" and tools & _PACKAGE_RUNNERS:
            package = json.loads(text or "{}")
            scripts = _reached(package.get("scripts", {}), words, hooks=("pre", "post"))
            return "the test script or its settings", [scripts, package.get("jest"), package.get("mocha")]
        if name in _MAKEFILES and "make" in tools:
            return "the rule", _make_rules(text, words)
        if name == "pyproject.toml" and "pytest" in tools:
            return "[tool.pytest]", tomllib.loads(text).get("tool", {}).get("pytest")
        if name in ("setup.cfg", "tox.ini") and "pytest" in tools and "tox" not in tools:
            parser = configparser.RawConfigParser()
            parser.read_string(text)
            return "the pytest section", [dict(parser[each]) for each in parser if each.endswith("pytest")]
        if name == "Cargo.toml" and "cargo" in tools:
            manifest = tomllib.loads(text)
            switches = [manifest.get("package", {}).get("autotests"), manifest.get("lib", {}).get("test")]
            return "the test targets", [manifest.get("test"), *switches]
    except (ValueError, AttributeError, TypeError, RecursionError, configparser.Error):
        return "the file", text
    is_script = path in words and posixpath.splitext(name)[1] in _SCRIPT_SUFFIXES
    if is_script and may_hold_tests(path) and tools & {"pytest", "--test", "jest", "vitest", "mocha"}:
        return None  # Adding a test to it is no edit of the check; it is judged as a test file.
    if is_script or any(re.fullmatch(pattern, name) and tools & users for pattern, users in _WHOLE_FILES.items()):
        return "the file", text.rstrip()
    return None


def _words(checks: Sequence[str]) -> set[str]:
    """The words of the checks. One that may be a path is also given as seen from the workspace."""
    words: set[str] = set()
    for command in (each for check in checks for each in parsing.parse(check) if each.name not in _INSPECTORS):
        inputs = [each.target for each in command.redirects if each.operator == "<"]
        for word in (*command.words, *inputs):
            for part in word.replace("=", " ").split():
                words |= {part.removeprefix("./"), posixpath.normpath(posixpath.join(command.cwd or "", part))}
    return words


def _reached(bodies: dict[str, str], words: set[str], hooks: tuple[str, ...] = ()) -> dict[str, str]:
    """The scripts or rules that these words name, and those that they name in turn."""
    reached: dict[str, str] = {}
    waiting = list(words)
    while waiting:
        name = waiting.pop()
        if name in bodies and name not in reached:
            reached[name] = bodies[name].strip()
            waiting += [*re.findall(r"[\w:./-]+", bodies[name]), *(hook + name for hook in hooks)]
    return reached


def _make_rules(text: str, words: set[str]) -> dict[str, str]:
    rules = {target: body for targets, body in _RULE.findall(text) for target in targets.split() if target[0] != "."}
    variables = dict(re.findall(r"^(\w+) *[:?+]*=(.*)", text, re.MULTILINE))
    return _reached(variables | rules, words & rules.keys() or set(list(rules)[:1]))
