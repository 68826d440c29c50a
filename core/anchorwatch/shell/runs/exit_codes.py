"""What a shell line's shape and exit code say about one of its commands: often nothing."""

import re
from collections.abc import Sequence

from anchorwatch.model.actions import Outcome
from anchorwatch.shell.parsing import Command

PASSES_ALL_ON = {"tail", "tee", "cat"}
CANNOT_FAIL = {"cd", "pushd", "popd", "echo", "printf", "export", "source", ".", "set", "true", "pwd", "clear", ""}
# The runner itself did not get going, or was stopped. That says nothing about the code.
_NEVER_RAN_CODES = (124, 126, 127, 130, 137, 141, 143, 9009)
NEVER_RAN = re.compile(
    r"command not found|: not found$|No such file or directory$|^\S+: No module named|Missing script"
    r"|No rule to make target|(?i:\b(?:no|unknown) (?:such )?(?:task|recipe|command)\b)"
    r"|(?i:(?:task|command) \S+ (?:not found|does not exist))"
    r"|does not contain recipe|Could not find task|Cannot find configuration for task"
    r"|^(?:ERROR: )?[Uu]sage:|unrecognized arguments|file or directory not found|Permission denied"
    r"|Operation not permitted"
    r"|could not determine executable|could not find `Cargo.toml`|ENOENT|[Cc]ommand timed out",
    re.MULTILINE,
)


class ExitCodes:
    def __init__(self, text: str, commands: Sequence[Command], outcome: Outcome, output: str) -> None:
        self._commands, self._code, self._output = commands, outcome.exit_code, output
        self._pipes_keep_codes = "pipefail" in text
        self._text = text

    def ending(self, own: Sequence[Command]) -> str:
        """`passed`, `failed` or `unknown`."""
        if any(each.is_piped for each in own) and not self._pipes_keep_codes:
            return "unknown"
        if len(own) == 1 and (echoed := self._echoed_code(own[0])) is not None:
            return self._ending_of(echoed)
        commands, start = self._commands, self._commands.index(own[0])
        later = [each for each in commands[start + 1 :] if not each.piped_from]
        if self._code is None or any(each.joined_by != "&&" for each in later) or own[0].joined_by == "||":
            return "unknown"
        if self._code == 0:
            return "passed"
        while start and commands[start].joined_by:
            start -= 1
        others = (each for each in commands[start:] if each not in own and each.name not in CANNOT_FAIL | PASSES_ALL_ON)
        return "unknown" if any(others) else self._ending_of(self._code)

    def was_passed_on_the_way_to(self, command: Command, later: Sequence[Command]) -> bool:
        """Whether one of these, which are known to have run, could only run once it had succeeded."""
        echoes = (each for each in self._commands if each.name == "echo" and self._has_printed(each))
        has_own_code = self._pipes_keep_codes or not command.is_piped
        return has_own_code and any(command in _passed_before(each) for each in (*later, *echoes))

    def was_never_reached(self, command: Command) -> bool:
        """As after `cd missing &&`. Every shell names `cd` and the folder, in whatever language it complains."""
        steps = [each for each in _passed_before(command) if each.name in ("cd", "pushd")]
        complaints = (
            rf"\b{each.name}\b.*:.* {re.escape(each.arguments[-1])}(?::|$)" for each in steps if each.arguments
        )
        return any(re.search(each, self._output, re.MULTILINE) for each in complaints)

    def _ending_of(self, code: int) -> str:
        if code == 0:
            return "passed"
        return "unknown" if code < 0 or code in _NEVER_RAN_CODES or NEVER_RAN.search(self._output) else "failed"

    def _has_printed(self, echo: Command) -> bool:
        return bool(echo.arguments) and " ".join(echo.arguments) in self._output.splitlines()

    def _echoed_code(self, command: Command) -> int | None:
        """From `…; echo "exit: $?"`."""
        following = self._commands[self._commands.index(command) + 1 :][:1]
        labels = re.findall(r"""echo ["']?([^"'$;&|\n]*)\$\?""", self._text)
        if len(labels) != 1 or not following or following[0].name != "echo" or following[0].is_spelled_out:
            return None
        codes = re.findall(rf"(?m)^{re.escape(labels[0])}(\d{{1,3}})$", self._output)
        return int(codes[-1]) if codes else None


def _passed_before(command: Command) -> set[Command]:
    """The commands that must have succeeded for this one to run."""
    found: set[Command] = set()
    waiting = [command]
    while waiting:
        earlier = {each for each, must_pass in waiting.pop().runs_if if must_pass} - found
        found |= earlier
        waiting += earlier
    return found
