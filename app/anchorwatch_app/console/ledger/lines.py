"""The rows of the ledger view: what is under way, what is left, and every round."""

from typing import Any, NamedTuple

from anchorwatch.facade.ledger import (
    Claim,
    Ledger,
    LedgerState,
    PlanItem,
    Round,
    Running,
    claim_of,
    makes_good,
    read_run,
)
from anchorwatch.facade.sessions import ForeignFolder
from anchorwatch.model.text import plural
from anchorwatch_app.console.look import INFO, MUTED, WARN, round_label
from anchorwatch_app.console.session.standing import Subject


class Line(NamedTuple):
    label: tuple[str, str]
    text: str
    remark: str = ""
    claim: Claim | None = None
    """What verifying this row would claim."""
    source: Round | Running | PlanItem | tuple[str, ...] | None = None
    """A tuple holds the files with unverified changes."""
    is_trouble: bool = True


def ledger_lines(subject: Subject) -> dict[Any, Line]:
    """Rounds come last, the latest first. A round keeps its key from running to finished."""
    if isinstance(subject, ForeignFolder):
        state, rounds, _ = read_run(subject.run or subject.dir)
        return _left(state, []) | _rounds(rounds, state)
    ledger = Ledger(subject)
    running, state = ledger.running(), ledger.state()
    lines: dict[Any, Line] = {
        ("round", each.round): Line(("… verifying", INFO), each.claim, each.stage, source=each, is_trouble=False)
        for each in running
    }
    if paths := ledger.unverified_paths():
        said = ledger.unverified_claim()
        text = said.text if said else "The changes since the last verified round do what was asked."
        claim = Claim(text)
        shown = said.text if said else "changes that no round covers"
        lines["unverified"] = Line(("? unverified", WARN), shown, plural(len(paths), "file"), claim, tuple(paths))
    # A damaged plan is already among the state's warnings.
    items = ledger.plan.remaining() if state.open_items and not state.warnings else []
    return lines | _left(state, items) | _rounds(ledger.rounds(), state)


def _left(state: LedgerState, items: list[PlanItem]) -> dict[Any, Line]:
    lines: dict[Any, Line] = {("warning", text): Line(("! damaged", WARN), text) for text in state.warnings}
    planned = {item.text: item for item in items}
    for text in state.open_items:
        if item := planned.get(text):
            claim = Claim(text, item=item.id)
            lines["left", text] = Line(("○ left", MUTED), text, f"plan item {item.id}", claim, item, False)
        else:
            lines["left", text] = Line(("○ left", MUTED), text, "found missing", is_trouble=False)
    return lines


def _rounds(rounds: list[Round], state: LedgerState) -> dict[Any, Line]:
    lines: dict[Any, Line] = {}
    verified: list[Round] = []
    for entry in reversed(rounds):
        if entry.progress:
            verified.append(entry)
            is_stale = entry.round in state.stale_rounds
            remark = "changed since" if is_stale else "no tests run" if entry.session and not entry.checks else ""
        else:
            later = next((each for each in reversed(verified) if makes_good(each, entry)), None)
            remark = f"made good by {later.round}" if later else entry.reasons[0]
        label = round_label(progress=entry.progress, voided=entry.integrity == "violation")
        lines["round", entry.round] = Line(label, entry.claim, remark, claim_of(entry), entry, not entry.progress)
    return lines
