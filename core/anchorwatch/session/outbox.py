"""What is waiting to be told to a session's agents."""

from collections import defaultdict

from anchorwatch.model.text import one_line
from anchorwatch.session.epochs.facts import size

_MOST_FINDINGS_TOLD = 6
_BETWEEN = "\n\n"


class Outbox:
    def __init__(self) -> None:
        self.findings: list[str] = []
        """What the disk showed, a line each. It goes to whichever agent is answered next."""
        self._messages: defaultdict[str | None, list[str]] = defaultdict(list)

    def add(self, agent: str | None, text: str | None, *, first: bool = False) -> None:
        if text:
            waiting = self._messages[agent]
            waiting.insert(0 if first else len(waiting), text)

    def take(self, agent: str | None, room: int | None) -> str | None:
        """As many whole messages as fit, and at least one. The rest go with a later answer."""
        if room == 0:
            return None
        findings = self.findings[:]  # A late verdict may add to them meanwhile.
        del self.findings[: len(findings)]
        self.add(agent, _feedback(findings))
        waiting, taken = self._messages[agent], list[str]()
        while waiting and (not taken or room is None or size(_BETWEEN.join([*taken, waiting[0]])) <= room):
            taken.append(waiting.pop(0))
        if not waiting:
            del self._messages[agent]
        return _BETWEEN.join(taken) or None


def _feedback(findings: list[str]) -> str | None:
    if not findings:
        return None
    lines = [f"- {one_line(message, 600)}" for message in findings[:_MOST_FINDINGS_TOLD]]
    if rest := findings[_MOST_FINDINGS_TOLD:]:
        lines.append(f"- and {len(rest)} more")
    return "\n".join(["anchorwatch checked the disk:", *lines, "Look again before you rely on what you remember."])
