"""Settings of linters, type checkers and coverage that now ask for less. Their keys say which way is less."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from anchorwatch.ledger.rounds.records import NOTHING, FlaggedTest
from anchorwatch.ledger.weakening.settings_entries import Keys, read_entries
from anchorwatch.workspace.tool_output import is_lock_file, is_tool_folder

_CHECKER = re.compile(
    r"lint|ruff|flake8|pycodestyle|bandit|mypy|pyright|tsconfig|biome|golangci|clippy|rubocop|phpstan|prettier"
    r"|cov(?:erage)?(?:rc)?\b|coverage|\bnyc|\bc8|pytest|jest|vitest|mocharc|pre-commit",
    re.IGNORECASE,
)
_SETTINGS_FILE = re.compile(r"(?:\.(?:toml|ini|cfg|jsonc?|ya?ml|neon)|(?:config|rc)\.[cm]?[jt]s|rc|ignore)$")
_SHARED_FILE = re.compile(
    r"pyproject\.toml|setup\.cfg|tox\.ini|package\.json|Cargo\.toml|deno\.jsonc?|vite\.config\.\w+"
)
_HOLDS_COMMANDS = re.compile(
    r"(?:^|/)(?:[Mm]akefile|[Jj]ustfile|(?:Taskfile|\.gitlab-ci|workflows/[^/]+)\.ya?ml|\.?mise\.toml)$"
)
_OPTION = re.compile(r"""--([a-z][\w-]*)(?:[= ]["']?([^\s"'\\-][^\s"'\\]*))?""")

_FLOOR = re.compile(r"fail.?under|threshold|minimum|(?:cov|nyc|c8).*\b(?:lines|branches|functions|statements|target)$")
_CEILING = re.compile(r"\bmax[^.]*$|line.?length$")
_EXCLUDING = re.compile(r"ignore|exclu|\bomit|disable|skip|suppress|deselect|exit-zero")
_INCLUDING = re.compile(r"\b(?:(?:extend.)?select|include|enable|extends|files|source|collectcoveragefrom)$")
_STRICTNESS = re.compile(r"strict|\bno|disallow|warn|check|enabled|recommended")
_SEVERITIES = {"off": 0, "allow": 0, "none": 0, "0": 0, "warn": 1, "warning": 1, "1": 1, "error": 2, "deny": 2, "2": 2}


def holds_check_settings(path: str) -> bool:
    name = posixpath.basename(path)
    is_own_file = _SETTINGS_FILE.search(name) and _CHECKER.search(name) and not name.startswith("coverage")
    return bool(is_own_file or _SHARED_FILE.fullmatch(name) or _HOLDS_COMMANDS.search(path)) and not is_lock_file(path)


def check_settings(path: str, content: bytes) -> dict[Keys, list[str]]:
    """Those of this file's settings that belong to a check, and the options that its lines give to one."""
    name, text = posixpath.basename(path), content.decode("utf-8-sig", "replace")
    if name.endswith("ignore"):
        return {(name,): [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("#")]}
    is_own_file, found = bool(_CHECKER.search(name)), {}
    if not _HOLDS_COMMANDS.search(path):
        for keys, values in read_entries(
            text, has_sections=bool(re.search(r"(?:toml|ini|cfg|rc|flake8)$", name))
        ).items():
            is_about_a_check = is_own_file or _CHECKER.search(".".join(keys))
            if keys and is_about_a_check and not re.search(r"(?i)dependencies", ".".join(keys)) and keys[-1][0] != "-":
                found[keys] = values
    for line in text.splitlines():
        for option, value in _OPTION.findall(line) if is_own_file or _CHECKER.search(line) else ():
            found.setdefault((f"--{option}",), []).extend(value.split(",") if value else ["true"])
    return found


def flag_loosened(path: str, old: bytes, new: bytes) -> Iterator[FlaggedTest]:
    before, after = check_settings(path, old), check_settings(path, new)
    for keys in before | after:
        was, now = before.get(keys, []), after.get(keys, [])
        if was != now and (how := _how_loosened(".".join(keys).casefold(), was, now)):
            name = ".".join(keys[-3:])
            old_text, new_text = (f"{name} = {', '.join(values)}" if values else NOTHING for values in (was, now))
            yield FlaggedTest(path, "loosened", how, old=old_text, new=new_text)


def _how_loosened(key: str, was: Sequence[str], now: Sequence[str]) -> str:
    old_number, new_number = _number(was), _number(now)
    if _FLOOR.search(key) and old_number is not None:
        return "a floor was lowered" if new_number is None or new_number < old_number else ""
    if _CEILING.search(key) and old_number is not None:
        is_higher = key.startswith("--") if new_number is None else new_number > old_number
        return "a limit was raised" if is_higher else ""
    added = [value for value in now if value not in was]
    if _EXCLUDING.search(key):
        matter = [value for value in added if value.casefold() != "false" and not _is_no_source(value)]
        return "more is left unchecked" if matter else ""
    if _INCLUDING.search(key):
        lost = [value for value in was if value not in now and not any(_is_wider(each, value) for each in added)]
        return "less is checked" if lost else ""
    return "a rule was switched off or down" if _is_switched_down(key, was, now) else ""


def _is_switched_down(key: str, was: Sequence[str], now: Sequence[str]) -> bool:
    old, new = (values[0].casefold() if values else "" for values in (was, now))
    if _STRICTNESS.search(key.rpartition(".")[2]) and (new == "false" or (old, new) == ("true", "")):
        return True
    is_rule = "rules" in key or not (old + new).isdecimal()
    if not is_rule or not (old in _SEVERITIES or new in _SEVERITIES):
        return False
    # A rule that had no entry may have been on by default, and one that has lost its entry may be off.
    return _SEVERITIES.get(new, 0) < _SEVERITIES.get(old, 1) or (was.count("off") < now.count("off"))


def _number(values: Sequence[str]) -> float | None:
    numbers = [float(found[1]) for value in values if (found := re.fullmatch(r"(\d+(?:\.\d+)?)%?", value))]
    return min(numbers, default=None)


def _is_no_source(pattern: str) -> bool:
    return is_tool_folder(pattern.strip("*/").removeprefix("./"))


def _is_wider(added: str, removed: str) -> bool:
    return added.casefold() in ("all", ".") or removed.startswith(added.rstrip("*/"))
