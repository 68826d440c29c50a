"""Whether the agent is going round in circles."""

from collections import deque

from anchorwatch.anchors.calls import Call
from anchorwatch.model.actions import Outcome

_LONGEST_CYCLE = 6
_VERSIONS_KEPT = 64


class Loops:
    def __init__(self) -> None:
        self._calls: deque[int] = deque(maxlen=_LONGEST_CYCLE)
        self._matching = dict.fromkeys(range(1, _LONGEST_CYCLE + 1), 0)
        """By a cycle's length, how many calls in a row have equalled the call that far back."""
        self._versions: deque[tuple[str, str]] = deque(maxlen=_VERSIONS_KEPT)
        self._returns = 0
        """Actions in a row that only put files back to contents that they have had."""

    def count(self, call: Call, outcome: Outcome) -> int:
        """How many times the agent has now done the same with nothing new to show. 1 is no repeat."""
        own = [change for change in call.observations.changes if change.is_work]
        expected = tuple(target.expect for target in call.declared.targets)
        this_call = hash((call.agent, call.action.tool, call.summary, call.action.detail, expected, outcome))
        for length, matching in self._matching.items():
            is_repeat = not own and len(self._calls) >= length and self._calls[-length] == this_call
            self._matching[length] = matching + 1 if is_repeat else 0
        self._calls.append(this_call)
        # Only authored files count: a test run may write a new log each time.
        if versions := [(change.path, change.after.hash) for change in own if change.authored and change.after.exists]:
            self._returns = self._returns + 1 if all(each in self._versions for each in versions) else 0
            self._versions.extend(versions)
        return 1 + max(self._returns, *(matching // length for length, matching in self._matching.items()))
