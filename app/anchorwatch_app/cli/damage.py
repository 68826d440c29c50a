"""The warnings for an answer that is worked out from damaged or incomplete records."""

from anchorwatch.facade.review import damage_in
from anchorwatch.facade.sessions import SessionLog
from anchorwatch_app.cli.output import say


def warn_of_damage(log: SessionLog) -> None:
    for damage in damage_in(log):
        say(f"{damage} `anchorwatch log {damage.session}` shows where.", "yellow", stderr=True)


def warn_of_gaps(log: SessionLog, from_anchor: int = 0) -> None:
    if numbers := log.timeline.gaps(from_anchor):
        which = ", ".join(f"#{number}" for number in numbers[:5]) + ", …" * (len(numbers) > 5)
        say(f"Not everything was seen during {which}, so some changes may be missing here.", "yellow", stderr=True)
