"""The warning for an answer that is worked out from a damaged record."""

from anchorwatch.facade.review import damage_in
from anchorwatch.facade.sessions import SessionLog
from anchorwatch_app.cli.output import say


def warn_of_damage(log: SessionLog) -> None:
    for damage in damage_in(log):
        say(f"{damage} `anchorwatch log {damage.session}` shows where.", "yellow", stderr=True)
