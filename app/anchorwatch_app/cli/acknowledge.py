"""`anchorwatch ack`."""

import shlex

from msgspec.structs import replace

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Verdict
from anchorwatch.model.text import one_line, plural
from anchorwatch.monitor.attention import Marks, assess
from anchorwatch.monitor.attention.clearing import clear_needs
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.cli.flags import Json, Session
from anchorwatch_app.cli.naming import session_and_numbers
from anchorwatch_app.cli.output import print_json, say


def ack(session: Session = "", /, *anchors: int, json: Json = False) -> None:
    """Acknowledge all that a session needs you for, such as a divergence, a crash or a question. It stays on record.

    Parameters
    ----------
    anchors
        Only the divergences of the actions with these numbers.
    """
    log, chosen = session_and_numbers(session, anchors)
    last = log.summary().last_anchor
    for number in chosen:
        anchor = log.timeline.anchor(number) if 0 < number <= last else None
        if anchor is None or anchor.verdict is not Verdict.DIVERGED:
            problem = "does not exist" if anchor is None else f"is {anchor.verdict or 'still open'}, not DIVERGED"
            listing = f"anchorwatch log {shlex.quote(log.id)} --verdict diverged"
            raise BadRequest(f"Action {number} {problem}. Nothing was acknowledged; `{listing}` lists them.")
    reasons = () if chosen else _other_reasons(log)
    numbers, claims = (log.acknowledge(chosen), 0) if chosen else clear_needs(log, log.summary())
    left = log.summary().unacknowledged
    if json:
        done_to_claims = {"claims": claims} if claims else {}
        print_json({"session": log.id, "acknowledged": numbers, "unacknowledged": left, **done_to_claims})
    else:
        counts = {"divergence": len(numbers), "contradicted claim": claims}
        seen = " and ".join([*(plural(count, noun) for noun, count in counts.items() if count), *reasons])
        done = f"Acknowledged {seen}" if seen else "Nothing new to acknowledge"
        say(f"{done}; {left or 'none'} left.")


def _other_reasons(log: SessionLog) -> list[str]:
    """Besides divergences and claims, which are counted."""
    summary = replace(log.summary(), unacknowledged=0, contradicted={})
    looked = Marks(log.store).of(summary)
    attention = assess(summary, log.settings(), now_ms(), looked_at=looked.at, cleared_at=looked.cleared_at)
    return [f'"{one_line(reason)}"' for reason in attention.reasons]
