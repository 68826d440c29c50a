"""Whether a line only looks at files, as a host's read and search tools do."""

from collections.abc import Sequence

from anchorwatch.shell.parsing import Command

_LOOK = frozenset(
    {"cat", "bat", "head", "tail", "nl", "sed", "grep", "egrep", "rg", "ag", "ls", "tree", "find", "fd", "wc", "stat"}
)
_GO_WITH_THEM = frozenset({"cd", "pwd", "echo", "printf", "sort", "uniq", "cut", "tr", "true"})
_GIT_LOOKS = frozenset({"status", "diff", "log", "show", "grep", "blame", "ls-files"})


def only_looks(commands: Sequence[Command]) -> bool:
    """By the programs' names. It decides only whether a quiet action shares its row with other reads."""
    main = [each for each in commands if each.name not in _GO_WITH_THEM]
    return bool(main) and all(map(_looks, main))


def _looks(command: Command) -> bool:
    if command.name == "git":
        return next((word for word in command.arguments if not word.startswith("-")), "") in _GIT_LOOKS
    return command.name in _LOOK
