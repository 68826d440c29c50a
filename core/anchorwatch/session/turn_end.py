"""What happens when a turn ends with work that nobody verified."""

from collections.abc import Callable
from typing import NamedTuple

from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.ledger.rounds.records import MAX_CLAIM
from anchorwatch.ledger.tools import describe_round
from anchorwatch.model.errors import BadRequest, SettingsError
from anchorwatch.model.event_data import ClaimData
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog

MAX_HELD = 3
"""How often, for one prompt, a turn's end may hold the agent: by a rejected round, or by sending it back."""

_UNSPOKEN_CLAIM = "The user's request is done."


class Review(NamedTuple):
    was_rejected: bool = False
    objection: str | None = None
    """What the agent should go back and put right."""


def review_turn(log: SessionLog, message: str | None, run_round: Callable[[Claim], Round] | None) -> Review:
    """Record an unverified claim, or under `verify_on_stop` verify it. With no `run_round`, the cap is reached."""
    ledger = Ledger(log)
    if ledger.projection().verified:
        ledger.write_state()  # The turn may have made rounds stale.
    paths = ledger.unverified_paths()
    if not paths or not _has_changed_since_last_claim(log):
        return Review()
    claim = (message or "").strip()[: MAX_CLAIM // 2] or _UNSPOKEN_CLAIM
    if run_round and log.settings().verifier.verify_on_stop:
        try:
            entry = run_round(Claim(claim, source="turn-end"))
        except (BadRequest, SettingsError) as error:
            log.record(EventKind.NOTICE, f"verify_on_stop: {error}")
        else:
            if entry.progress:
                return Review()
            log.record(EventKind.CLAIM, claim, data=ClaimData(entry.round, tuple(paths[:100])))
            return Review(was_rejected=True, objection=describe_round(entry) if _is_for_the_agent(entry) else None)
    log.record(EventKind.CLAIM, claim, data=ClaimData(paths=tuple(paths[:100])))
    return Review()


def _is_for_the_agent(rejected: Round) -> bool:
    """It can do nothing about a verifier that failed, or tests that wait for the operator."""
    if rejected.verdict == "blocked":
        return not rejected.interrupted and any(check.outcome == "failed" for check in rejected.checks)
    return not (rejected.held and rejected.verdict == "complete")


def _has_changed_since_last_claim(log: SessionLog) -> bool:
    latest = log.timeline.events(EventKind.CLAIM, last=1)
    return not latest or any(each.change.is_work for each in log.timeline.changes_after(latest[0].after))
