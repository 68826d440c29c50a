"""Which of an imported session's commands only looked at files.

Parsing them all would double the time of an import, so it is done for the session that someone opens.
"""

from collections.abc import Sequence

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.deed import Deed
from anchorwatch.model.clock import Deadline
from anchorwatch.shell.parsing import parse, parsing_ahead
from anchorwatch.shell.programs.looking import only_looks
from anchorwatch.store.sessions import SessionLog

_SECONDS_FOR_WILDCARDS = 0.01


class ImportedReads:
    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._known: dict[int, bool] = {}

    def among(self, numbers: Sequence[int]) -> set[int]:
        anchors = {each: self._log.timeline.anchor(each) for each in numbers if each not in self._known}
        lines = {number: each.intent.command if each and each.intent else "" for number, each in anchors.items()}
        with parsing_ahead(lines.values()):
            self._known |= {number: self._only_reads(line) for number, line in lines.items()}
        return {each for each in numbers if self._known[each]}

    def _only_reads(self, line: str) -> bool:
        root = self._log.workspace
        if not only_looks(commands := parse(line, cwd=root)):
            return False
        return Deed.of_commands(root, None, commands, CommandPaths(root), Deadline(_SECONDS_FOR_WILDCARDS)).is_read_only
