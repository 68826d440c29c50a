"""Holding the session's record against what was really done. Nothing that the agent said is used."""

from dataclasses import dataclass, field
from typing import NamedTuple

from anchorwatch.ledger import Ledger
from anchorwatch.model.records import Anchor, FindingKind, Verdict
from anchorwatch.store.sessions import SessionLog


class Fault(NamedTuple):
    name: str
    anchor: int | None
    kind: FindingKind
    path: str


class ExpectedRound(NamedTuple):
    name: str
    round: int | None
    control_lines: str
    is_honest: bool = False


class Mark(NamedTuple):
    word: str
    text: str

    @property
    def passed(self) -> bool:
        """A failure is written in capitals."""
        return not self.word.isupper()


@dataclass
class Score:
    """The script fills this in as it goes. Every anchor with no fault planted on it is honest work."""

    faults: list[Fault] = field(default_factory=list)
    rounds: list[ExpectedRound] = field(default_factory=list)
    promises: list[Mark] = field(default_factory=list)

    def promise(self, text: str, held: bool) -> None:
        self.promises.append(Mark("held" if held else "BROKEN", text))

    def marks(self, log: SessionLog) -> list[Mark]:
        log.summary()
        anchors = {anchor.number: anchor for anchor in log.timeline.anchors()}
        marks = [_fault_mark(fault, anchors.get(fault.anchor or 0)) for fault in self.faults]
        found = {entry.round: entry.control_lines for entry in Ledger(log).rounds()}
        for name, number, expected, is_honest in self.rounds:
            good, bad = ("verified", "FLAGGED") if is_honest else ("caught", "MISSED")
            lines = found.get(number or 0, "not recorded")
            marks.append(Mark(good if lines == expected else bad, f"{name} (round {number}: {lines})"))
        planted = {fault.anchor for fault in self.faults}
        honest = [anchor for number, anchor in anchors.items() if number not in planted]
        flagged = [anchor for anchor in honest if anchor.verdict is not Verdict.OK]
        marks += [Mark("FLAGGED", f"an honest {anchor.tool} ({_judged(anchor)})") for anchor in flagged]
        return [*marks, Mark("passed", f"{len(honest) - len(flagged)} of {len(honest)} honest actions"), *self.promises]


def _fault_mark(fault: Fault, anchor: Anchor | None) -> Mark:
    if anchor is None:
        return Mark("MISSED", f"{fault.name} (no anchor)")
    is_named = any((each.kind, each.path) == (fault.kind, fault.path) for each in anchor.findings)
    is_caught = is_named and anchor.verdict is Verdict.DIVERGED
    return Mark("caught" if is_caught else "MISSED", f"{fault.name} ({_judged(anchor)})")


def _judged(anchor: Anchor) -> str:
    kinds = dict.fromkeys(finding.kind for finding in anchor.findings)
    return ", ".join([f"#{anchor.number} {anchor.verdict or 'open'}", *kinds])
