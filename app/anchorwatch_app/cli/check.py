"""`anchorwatch check`."""

import shlex

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Session
from anchorwatch_app.cli.output import print_json, say
from anchorwatch_app.reports.loose_ends import caveats, loose_ends

_SHOWN = 10
_NEXT_STEPS = {
    "divergences": "See them with `anchorwatch log {0} --verdict diverged`, then `anchorwatch ack {0}`.",
    "open-anchors": "If the session is dead, `anchorwatch adopt {0}` settles them from the disk.",
    "contradicted-claims": "A later run that bears it out clears it, and so does `anchorwatch ack {0}`.",
    "flagged-tests": "If you meant them: `anchorwatch verify {0} --accept-tests {1}`.",
    "unverified-changes": "`anchorwatch verify {0}` verifies a claim by hand.",
    "open-items": "`anchorwatch plan` shows and edits the plan.",
}


def check(session: Session = "", /, *, json: Json = False) -> int:
    """Say whether a session has loose ends, for scripts and CI.

    Exits 1 for unacknowledged divergences, actions with no verdict, contradicted claims, flagged tests that are not
    accepted, unverified changes or open plan items; 2 if the session cannot be checked; otherwise 0.
    """
    try:
        log = Store().session(session)
        ends, notes = loose_ends(log), caveats(log)
    except (AnchorwatchError, OSError) as error:
        say(f"anchorwatch: {error}", stderr=True)
        return 2
    if json:
        print_json({"session": log.id, "ok": not ends, "problems": ends, "notes": notes})
        return int(bool(ends))
    for end in ends:
        say(f"FAIL  {end.message}", "bold red")
        shown = [f"#{item}" if isinstance(item, int) else one_line(item, 900) for item in end.items[:_SHOWN]]
        if len(end.items) > _SHOWN:
            shown.append(f"and {len(end.items) - _SHOWN:,} more")
        say("      " + (", " if isinstance(end.items[0], int) else "\n      ").join(shown))
        name = shlex.quote(session if end.session == log.id else end.session)
        say("      " + _NEXT_STEPS[end.kind].format(name, end.round), "dim")
    if not ends:
        say(
            "OK    no unacknowledged divergence, contradicted claim, flagged test, unverified change or open plan item",
            "green",
        )
    for note in notes:
        say(f"note  {one_line(note, 400)}", "yellow")
    return int(bool(ends))
