"""`anchorwatch ack`."""

import shlex

from anchorwatch.ledger.claims.contradictions import acknowledge_claims
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Verdict
from anchorwatch.model.text import plural
from anchorwatch_app.cli.flags import Json, Session
from anchorwatch_app.cli.naming import session_and_numbers
from anchorwatch_app.cli.output import print_json, say


def ack(session: Session = "", /, *anchors: int, json: Json = False) -> None:
    """Acknowledge divergences and contradicted claims: they stay on record, and stop asking for attention.

    Parameters
    ----------
    anchors
        The numbers of the anchors. Default: every divergence and contradicted claim of the session.
    """
    log, chosen = session_and_numbers(session, anchors)
    last = log.summary().last_anchor
    for number in chosen:
        anchor = log.timeline.anchor(number) if 0 < number <= last else None
        if anchor is None or anchor.verdict is not Verdict.DIVERGED:
            problem = "does not exist" if anchor is None else f"is {anchor.verdict or 'still open'}, not DIVERGED"
            listing = f"anchorwatch log {shlex.quote(log.id)} --verdict diverged"
            raise BadRequest(f"Anchor {number} {problem}. Nothing was acknowledged; `{listing}` lists them.")
    numbers = log.acknowledge(chosen or None)
    claims = 0 if chosen else acknowledge_claims(log)
    left = log.summary().unacknowledged
    if json:
        done_to_claims = {"claims": claims} if claims else {}
        print_json({"session": log.id, "acknowledged": numbers, "unacknowledged": left, **done_to_claims})
    else:
        counts = {"divergence": len(numbers), "contradicted claim": claims}
        seen = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
        done = f"Acknowledged {seen}" if seen else "Nothing new to acknowledge"
        say(f"{done}; {left or 'none'} left.")
