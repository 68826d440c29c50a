"""The rows of the ledger view: what is under way, what the agent said, what is left, and every round."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from anchorwatch.ledger import Claim, Ledger, LedgerState, PlanItem, Round, Running, read_run
from anchorwatch.ledger.claims.contradictions import Contradiction, contradictions, latest_claims
from anchorwatch.ledger.verifying.review import claim_of, open_flags
from anchorwatch.ledger.verifying.suggested_checks import agents_test_command
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.text import plural
from anchorwatch.store.foreign import ForeignFolder
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.views.claims import claim_label
from anchorwatch_app.views.markdown import prose_of
from anchorwatch_app.views.round_labels import round_label
from anchorwatch_app.views.rounds import aftermath_of, round_remark
from anchorwatch_app.views.text import Label


class Offer(NamedTuple):
    """The agent's test command, for a workspace that has no checks."""

    command: str


class Line(NamedTuple):
    label: Label
    text: str
    remark: str = ""
    claim: Claim | None = None
    """What verifying this row would claim."""
    source: Round | Running | PlanItem | Contradiction | CheckedClaim | Offer | list[str] | None = None
    """A list holds the files with unverified changes."""
    is_trouble: bool = True
    has_open_flags: bool = False


def ledger_lines(subject: Subject) -> dict[Any, Line]:
    """Rounds come last, the latest first. A round keeps its key from running to finished."""
    if isinstance(subject, ForeignFolder):
        state, rounds, _ = read_run(subject.run or subject.dir)
        return _left(state, []) | _rounds(rounds, state, {})
    ledger = Ledger(subject)
    running, state = ledger.running(), ledger.state()
    lines: dict[Any, Line] = {
        ("round", each.round): Line(
            Label("…", "verifying", "info"), each.claim, each.stage, source=each, is_trouble=False
        )
        for each in running
    }
    said_wrongly = contradictions(subject)[::-1]
    lines |= {("contradicted", each.id): _contradicted(each) for each in said_wrongly if each.is_open}
    for place, told in enumerate(latest_claims(subject)):
        if told.evidence != "contradicted":
            lines["said", place] = Line(claim_label(told), told.text, _evidence(told), source=told, is_trouble=False)
    if paths := ledger.unverified_paths():
        said = ledger.unverified_claim()
        text = said.text if said else "The changes since the last verified round do what was asked."
        claim = Claim(text)
        shown = prose_of(said.text) if said else "changes that no round covers"
        lines["unverified"] = Line(Label("?", "unverified", "warn"), shown, plural(len(paths), "file"), claim, paths)
    # A damaged plan is already among the state's warnings.
    items = ledger.plan.remaining() if state.open_items and not state.warnings else []
    lines |= (
        _offer(subject) | _left(state, items) | _rounds(ledger.rounds(), state, Counter(open_flags(subject).values()))
    )
    return lines | {("contradicted", each.id): _contradicted(each) for each in said_wrongly if not each.is_open}


def _contradicted(found: Contradiction) -> Line:
    if found.is_open:
        return Line(claim_label(found.claim), found.claim.text, _evidence(found.claim), source=found)
    return Line(Label("⊘", "contradicted", "muted"), found.claim.text, "no longer open", source=found)


def _evidence(claim: CheckedClaim) -> str:
    if claim.evidence == "none":
        return f"about {claim.subject}"
    shown = claim.run.counts.brief if claim.run and claim.run.counts else claim.reason
    return f"#{claim.anchor} {shown}" if claim.anchor else shown


def _offer(log: SessionLog) -> dict[Any, Line]:
    if log.settings().verifier.checks or not (command := agents_test_command(Ledger(log).lineage())):
        return {}
    return {
        ("offer", 0): Line(
            Label("+", "no check", "info"), command, "the agent's test command", source=Offer(command), is_trouble=False
        )
    }


def _left(state: LedgerState, items: list[PlanItem]) -> dict[Any, Line]:
    lines: dict[Any, Line] = {("warning", text): Line(Label("!", "damaged", "warn"), text) for text in state.warnings}
    planned = {item.text: item for item in items}
    for text in state.open_items:
        if item := planned.get(text):
            claim = Claim(text, item=item.id)
            lines["left", text] = Line(Label("○", "left", "muted"), text, f"plan item {item.id}", claim, item, False)
        else:
            lines["left", text] = Line(Label("○", "left", "muted"), text, "found missing", is_trouble=False)
    return lines


def _rounds(rounds: list[Round], state: LedgerState, flags: Mapping[int, int]) -> dict[Any, Line]:
    """`flags` says how many flags of each round wait for the operator."""
    lines: dict[Any, Line] = {}
    verified_later: list[Round] = []
    for entry in reversed(rounds):
        made_good_by = aftermath_of(entry, reversed(verified_later)).made_good_by
        remark = round_remark(entry, made_good_by, is_stale=entry.round in state.stale_rounds)
        if entry.progress:
            verified_later.append(entry)
        if waiting := flags.get(entry.round):
            remark = " · ".join(filter(None, (f"! {plural(waiting, 'flag')}", remark)))
        lines["round", entry.round] = Line(
            label=round_label(entry),
            text=entry.claim,
            remark=remark,
            claim=claim_of(entry),
            source=entry,
            is_trouble=bool(waiting) or not entry.progress,
            has_open_flags=bool(waiting),
        )
    return lines
