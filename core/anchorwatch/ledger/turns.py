"""What the agent is told at the start, and what happens when its turn ends with work that nobody verified."""

import contextlib
import threading
from collections.abc import Mapping

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.rounds.records import Claim, Round
from anchorwatch.ledger.tools import describe_round
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.ledger.verifying.verification import MAX_CLAIM, verify
from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.errors import BadRequest, SettingsError, StoreError
from anchorwatch.model.records import EventKind
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog

MAX_SENT_BACK = 3
_MAX_ITEMS = 40
_UNSPOKEN_CLAIM = "The user's request is done."
_WHEN_TO_VERIFY = (
    "This session is supervised by anchorwatch, and work counts as done only once it is verified. When you finish a "
    "piece of work, and before you tell the user that it is done, call longhorizon_verify with a claim that can be "
    "checked from the files. longhorizon_state tells you what is verified and what is left."
)


def opening_notice(log: SessionLog) -> str:
    """When to verify, then the plan and what is left of it."""
    lines, plan = [_WHEN_TO_VERIFY], []
    with contextlib.suppress(StoreError):  # The state's warnings and `doctor` report a damaged plan.
        plan = Ledger(log).plan.status()
    left = [item for item, verified_by in plan if verified_by is None]
    done = [one_line(item.label, 80) for item, verified_by in plan if verified_by]
    if left:
        lines.append("Left of the operator's plan (pass an item's number as `item` when you verify it):")
        lines += [f"- {one_line(item.label, 400)}" for item in left[:_MAX_ITEMS]]
    if len(left) > _MAX_ITEMS:
        lines.append(f"- and {len(left) - _MAX_ITEMS} more")
    if done:
        lines.append(f"Plan items already verified: {some(done)}")
    return "\n".join(lines)


def review_turn(
    log: SessionLog,
    message: str | None,
    *,
    verifier: Verifier | None = None,
    env: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> str | None:
    """Record an unverified claim, or under `verify_on_stop` verify it. Returns what sends the agent back to work."""
    ledger = Ledger(log)
    if ledger.projection().verified:
        ledger.write_state()  # The turn may have made rounds stale.
    paths = ledger.unverified_paths()
    if not paths:
        return None
    claim = (message or "").strip()[: MAX_CLAIM // 2] or _UNSPOKEN_CLAIM
    if log.settings().verifier.verify_on_stop and _is_worth_a_round(log):
        try:
            entry = verify(log, Claim(claim, source="turn-end"), verifier=verifier, env=env, cancel=cancel)
        except (BadRequest, SettingsError) as error:
            log.record(EventKind.NOTICE, f"verify_on_stop: {error}")
        else:
            if entry.progress:
                return None
            log.record(EventKind.CLAIM, claim, data={"paths": paths[:100], "round": entry.round})
            return describe_round(entry) if _is_for_the_agent(entry) else None
    if _has_changed_since_last_claim(log):
        log.record(EventKind.CLAIM, claim, data={"paths": paths[:100]})
    return None


def _is_for_the_agent(rejected: Round) -> bool:
    """It can do nothing about a verifier that failed, or tests that wait for the operator."""
    if rejected.verdict == "blocked":
        return not rejected.interrupted and any(check.outcome == "failed" for check in rejected.checks)
    return not (rejected.held and rejected.verdict == "complete")


def _is_worth_a_round(log: SessionLog) -> bool:
    """WorkspaceContents the agent is bounded: never twice over the same files, and only a few times for one prompt."""
    prompts = log.timeline.rows("kind = 'prompt'", limit=1, newest_first=True)
    claims = log.timeline.events(EventKind.CLAIM, after_seq=prompts[0].seq if prompts else 0)
    return sum("round" in claim.data for claim in claims) < MAX_SENT_BACK and _has_changed_since_last_claim(log)


def _has_changed_since_last_claim(log: SessionLog) -> bool:
    latest = log.timeline.events(EventKind.CLAIM, last=1)
    return not latest or any(not each.change.outside for each in log.timeline.changes_after(latest[0].after))
